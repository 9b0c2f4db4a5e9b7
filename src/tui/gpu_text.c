/* The words about a GPU that its row and its card share. */
#include "core/rows.h"
#include "core/text.h"
#include "tui/panels.h"

enum { WARM_C = 80, HOT_C = 87, MOST_USERS = 3, MOST_FREE_NAMED = 8 };

void erg__add_gpu_name(erg_view *view, erg_style style, int rank, const erg_value *gpu)
{
    if (!erg__known(gpu[ERG_GPU_NAME])) {
        erg__add_value(view, style, rank, ERG_GPUS, gpu, ERG_GPU_NAME);
        return;
    }
    const char *name = erg__short_gpu_name(gpu[ERG_GPU_NAME].text);
    erg__put_visible(erg__span(&view->line, style, rank), name, view->look.ascii);
}

void erg__add_instance_name(erg_view *view, const erg_value *instance)
{
    erg_buffer *text = erg__span(&view->line, 0, 0);
    erg_value name = instance[ERG_INSTANCE_NAME];
    const char *profile = erg__known(name) ? strstr(name.text, "MIG ") : NULL;
    erg__put_visible(text, profile ? profile : "MIG", view->look.ascii);
}

erg_style erg__gpu_index_style(const erg_view *view, erg_style usual, const erg_value *gpu)
{
    const erg_list_line *line = erg__selected(&view->processes);
    int64_t index = gpu[ERG_GPU_INDEX].integer;
    bool is_on = line && (line->summary ? erg__summary_has_gpu(line->summary, index)
                                        : view->processes.gpu == index);
    return is_on ? view->theme.cursor : usual;
}

bool erg__gpus_are_alike(const erg_view *view)
{
    erg_value first = erg__at(view, ERG_GPUS, 0)[ERG_GPU_NAME];
    for (int row = 0; row < erg__count(view, ERG_GPUS); row++)
        if (!erg__known(first) ||
            !erg__is_word(erg__at(view, ERG_GPUS, row)[ERG_GPU_NAME], first.text))
            return false;
    return true;
}

int erg__instances_of(const erg_view *view, const erg_value *gpu, int *first)
{
    int count = 0;
    *first = 0;
    for (int row = 0; row < erg__count(view, ERG_INSTANCES); row++)
        if (erg__same_number(erg__at(view, ERG_INSTANCES, row)[ERG_INSTANCE_GPU],
                             gpu[ERG_GPU_INDEX]) &&
            count++ == 0)
            *first = row;
    return count;
}

void erg__add_temperature(erg_view *view, int rank, const erg_value *gpu)
{
    erg_value temperature = gpu[ERG_GPU_TEMPERATURE];
    erg_tone tone = ERG_TONE_PLAIN;
    if (erg__known(temperature) && temperature.integer >= WARM_C)
        tone = temperature.integer >= HOT_C ? ERG_TONE_BAD : ERG_TONE_WARNING;
    erg__add_value(view, view->theme.tones[tone], rank, ERG_GPUS, gpu, ERG_GPU_TEMPERATURE);
}

static void add_latest_xid(erg_view *view, const erg_value *gpu)
{
    const erg_value *latest = NULL;
    for (int row = 0; row < erg__count(view, ERG_XIDS); row++) {
        const erg_value *xid = erg__at(view, ERG_XIDS, row);
        if (erg__same_number(xid[ERG_XID_GPU], gpu[ERG_GPU_INDEX]) &&
            (!latest || xid[ERG_XID_LAST_TIME].integer >= latest[ERG_XID_LAST_TIME].integer))
            latest = xid;
    }
    if (!latest)
        return;
    erg_style style = view->theme.tones[ERG_TONE_BAD] | ERG_BOLD;
    erg__span_text(&view->line, style, 0, " Xid ");
    erg__add_value(view, style, 0, ERG_XIDS, latest, ERG_XID_CODE);
}

void erg__add_gpu_state(erg_view *view, int rank, const erg_value *gpu)
{
    erg__buffer_clear(&view->text);
    erg_tone tone = erg__put_verdict(&view->text, view->frame, gpu, &view->look);
    erg_style style = view->theme.tones[tone] | (tone == ERG_TONE_PLAIN ? 0 : ERG_BOLD);
    const char *verdict = erg__buffer_text(&view->text);
    size_t brief = strcspn(verdict, ",");
    erg__put_bytes(erg__span(&view->line, style, 0), verdict, brief);
    erg__span_text(&view->line, view->theme.tones[tone], rank, verdict + brief);
    add_latest_xid(view, gpu);
}

static bool is_among(const char *user, const char *const *users, int count)
{
    for (int i = 0; i < count; i++)
        if (strcmp(users[i], user) == 0)
            return true;
    return false;
}

void erg__add_users(erg_view *view, int rank, const erg_value *gpu, const erg_value *instance)
{
    const char *users[MOST_USERS + 1];
    int count = 0;
    erg_rows rows = erg__processes_on(view->frame, gpu[ERG_GPU_INDEX].integer);
    for (size_t row = rows.first; row < rows.end && count <= MOST_USERS; row++) {
        const erg_value *process = erg__row(view->frame, ERG_PROCESSES, row);
        if (instance &&
            !erg__same_number(process[ERG_PROCESS_INSTANCE], instance[ERG_INSTANCE_INDEX]))
            continue;
        erg_value user = process[ERG_PROCESS_USER];
        const char *name = erg__known(user) ? user.text : "?";
        if (!is_among(name, users, count))
            users[count++] = name;
    }
    erg_buffer *text = erg__span(&view->line, 0, rank);
    for (int i = 0; i < count; i++) {
        erg__put(text, i > 0 ? " " : "");
        erg__put_visible(text, i < MOST_USERS ? users[i] : "+", view->look.ascii);
    }
}

static int count_with(const erg_view *view, int id, const char *word)
{
    int count = 0;
    for (int row = 0; row < erg__count(view, ERG_GPUS); row++)
        count += erg__is_word(erg__at(view, ERG_GPUS, row)[id], word);
    return count;
}

static void add_free(erg_view *view, int rank)
{
    int count = count_with(view, ERG_GPU_ACTIVITY, "free");
    if (count == 0)
        return;
    erg_buffer *text = erg__span(&view->line, view->theme.tones[ERG_TONE_GOOD], rank);
    erg__put(text, view->line.count > 1 ? "  " : "");
    if (count > MOST_FREE_NAMED) {
        erg__put_format(text, "%d free", count);
        return;
    }
    for (int row = 0, named = 0; row < erg__count(view, ERG_GPUS); row++) {
        const erg_value *gpu = erg__at(view, ERG_GPUS, row);
        if (erg__is_word(gpu[ERG_GPU_ACTIVITY], "free")) {
            erg__put(text, named++ > 0 ? "," : "free: ");
            erg__put_integer(text, gpu[ERG_GPU_INDEX].integer);
        }
    }
}

/* So that trouble on a GPU that is scrolled out of sight is still seen. */
void erg__add_gpu_summary(erg_view *view)
{
    static const struct {
        const char *word;
        int id;
        erg_tone tone;
    } kinds[] = {
        {"lost", ERG_GPU_STATE, ERG_TONE_BAD},
        {"stalled", ERG_GPU_STATE, ERG_TONE_BAD},
        {"slow", ERG_GPU_ACTIVITY, ERG_TONE_BAD},
        {"held", ERG_GPU_ACTIVITY, ERG_TONE_WARNING},
    };
    int rank = 1;
    for (size_t i = 0; i < ERG_LENGTH(kinds); i++, rank++) {
        int count = count_with(view, kinds[i].id, kinds[i].word);
        if (count == 0)
            continue;
        erg_buffer *text = erg__span(&view->line, view->theme.tones[kinds[i].tone], rank);
        erg__put_format(text, "%s%d %s", view->line.count > 1 ? "  " : "", count, kinds[i].word);
    }
    add_free(view, rank);
}
