/* The variables that a process started with. What looks secret is masked until it is asked for. */
#include "core/inspect.h"
#include "core/text.h"
#include "tui/panels.h"

/* Reading can block for good, and keys wait for it. */
enum { PATIENCE_MS = 150, TITLE_BYTES = 512 };

static const char *variable_at(const erg_environment *environment, int position)
{
    return erg__buffer_text(&environment->variables) + environment->starts.at[position];
}

static bool precedes(const void *text, int a, int b)
{
    return strcmp((const char *)text + a, (const char *)text + b) < 0;
}

static bool find_variables(erg_environment *environment)
{
    const char *text = erg__buffer_text(&environment->variables);
    size_t length = environment->variables.length, most = 1;
    for (size_t at = 0; at < length; at++)
        most += text[at] == '\0';
    erg_indices *starts = &environment->starts;
    if (!erg__indices_reset(starts, most))
        return false;
    for (size_t at = 0; at < length; at += strlen(text + at) + 1) {
        if (!text[at])
            continue;
        starts->at[starts->count++] = (int)at;
        environment->secrets += erg__looks_secret(text + at);
    }
    erg__indices_sort(starts, 0, starts->count, precedes, text);
    return true;
}

static void read_variables(erg_view *view)
{
    erg_environment *environment = &view->environment;
    environment->starts.count = environment->secrets = 0;
    erg__buffer_clear(&view->raw);
    erg__buffer_clear(&environment->remark);
    if (!environment->id[0]) {
        erg__put(&environment->remark, "There is no process to show.");
    } else if (erg__feed_environment(view->feed, environment->id, PATIENCE_MS,
                                     &environment->variables, &view->raw) != ERG_OK) {
        erg__put(&environment->remark, "Cannot read it: ");
        erg__put_visible(&environment->remark, erg__buffer_text(&view->raw), view->look.ascii);
    } else if (!find_variables(environment)) {
        view->failed = true;
    } else if (environment->starts.count == 0) {
        erg__put(&environment->remark, "It has no variables.");
    }
}

static void opened(erg_view *view)
{
    erg_environment *environment = &view->environment;
    erg_process_list *list = erg__view_list(view);
    /* The graphs stay those of one process, even when it has left. */
    if (!list->selected && !erg__view_has_open(view, &erg__graphs_screen))
        erg__list_move(list, 0);
    const erg_list_line *line = erg__selected(list);
    environment->revealed = false;
    environment->shift = 0;
    environment->id[0] = '\0';
    erg__buffer_clear(&environment->title);
    if (line) {
        const erg_value *process =
            erg__heads_group(line) ? erg__member(&view->grouping, line->group, 0) : line->values;
        erg__copy_text(environment->id, sizeof environment->id, erg__id_of(process));
        erg__put_format(&environment->title, "  %lld  ",
                        (long long)process[ERG_PROCESS_PID].integer);
        erg__put_process(&environment->title, &view->raw, view->frame, process, TITLE_BYTES,
                         &view->look);
    }
    read_variables(view);
}

/* Leaves it in view->text, and returns the cells of its name and the sign after that. */
static int put_variable(erg_view *view, const char *variable, bool masked)
{
    size_t name_length = strcspn(variable, "=");
    name_length = variable[name_length] ? name_length + 1 : 0;
    erg__buffer_clear(&view->raw);
    erg__buffer_clear(&view->text);
    erg__put_bytes(&view->raw, variable, name_length);
    erg__put_visible(&view->text, erg__buffer_text(&view->raw), view->look.ascii);
    int cells = (int)erg__text_width(erg__buffer_text(&view->text));
    erg__put_visible(&view->text, masked ? "********" : variable + name_length, view->look.ascii);
    return cells;
}

static bool is_masked(const erg_environment *environment, const char *variable)
{
    return !environment->revealed && erg__looks_secret(variable);
}

static void limit_shift(erg_view *view, int width, int top, int end)
{
    erg_environment *environment = &view->environment;
    int longest = 0;
    for (int position = top; environment->shift > 0 && position < end; position++) {
        const char *variable = variable_at(environment, position);
        put_variable(view, variable, is_masked(environment, variable));
        longest = erg__max(longest, (int)erg__text_width(erg__buffer_text(&view->text)));
    }
    environment->shift = erg__clamp(environment->shift, 0, longest - width);
}

static int draw_variables(erg_view *view, erg_area area, int top)
{
    erg_environment *environment = &view->environment;
    int end = erg__min(top + area.height, environment->starts.count);
    if (area.height > 0)
        limit_shift(view, area.width, top, end);
    for (int position = top; position < end; position++) {
        const char *variable = variable_at(environment, position);
        bool masked = is_masked(environment, variable);
        erg_area row = erg__row_of(area, position - top);
        int name_cells = put_variable(view, variable, masked);
        erg__draw_shifted(view, row, environment->shift,
                          masked ? view->theme.tones[ERG_TONE_WARNING] : 0,
                          erg__buffer_text(&view->text));
        erg__restyle(erg__part(row, 0, 0, name_cells - environment->shift, 1), 0,
                     view->theme.heading);
    }
    return environment->starts.count;
}

static void draw(erg_view *view, erg_area body)
{
    const erg_environment *environment = &view->environment;
    erg_box box = erg__draw_box(view, body);
    erg__span_text(&view->line, view->theme.title, 0, "Environment");
    erg__span_text(&view->line, 0, 0, erg__buffer_text(&environment->title));
    erg__draw_label(view, &box.top, ERG_LEFT);
    erg__draw_page(view, &box, draw_variables);
    erg__draw_wrapped(view, box.inside, 0, view->theme.tones[ERG_TONE_WARNING],
                      erg__buffer_text(&environment->remark));
    if (environment->secrets > 0)
        erg__put_format(erg__span(&view->line, view->theme.tones[ERG_TONE_WARNING], 0), "%d %s",
                        environment->secrets, environment->revealed ? "revealed" : "masked");
    erg__draw_label(view, &box.bottom, ERG_LEFT);
}

static void add_hints(erg_view *view)
{
    erg__add_hint(view, 2, "h", "help");
    if (view->environment.secrets > 0)
        erg__add_hint(view, 1, "v", view->environment.revealed ? "mask" : "reveal");
    erg__add_hint(view, 4, view->theme.glyphs.left_right, "scroll");
    erg__add_hint(view, 3, "r", "read again");
    erg__add_hint(view, 0, "q", "back");
}

static bool act(erg_view *view, erg_action action)
{
    erg_environment *environment = &view->environment;
    environment->shift = erg__action_shift(action, environment->shift);
    if (action == ERG_DO_REVEAL)
        environment->revealed = !environment->revealed;
    if (action == ERG_DO_REFRESH)
        read_variables(view);
    return false;
}

const erg_screen erg__environment_screen = {.place = ERG_ON_ENVIRONMENT,
                                            .opened = opened,
                                            .draw = draw,
                                            .add_hints = add_hints,
                                            .act = act};
