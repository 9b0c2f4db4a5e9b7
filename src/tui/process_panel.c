/* The box round the process list: what the list lacks, and details of the selected process. */
#include "core/text.h"
#include "export/energy_text.h"
#include "tui/panels.h"

enum { LEAST_ROWS_WITH_DETAILS = 3, MOST_COMMAND_ROWS = 6, MOST_NAMED = 8 };

/* A list that could not be read must not pass for an empty one. */
static void add_unknown_lists(erg_view *view)
{
    int unknown = 0;
    erg_status reason = ERG_OK;
    erg_buffer *text = NULL;
    for (int row = 0; row < erg__count(view, ERG_GPUS); row++) {
        const erg_value *gpu = erg__at(view, ERG_GPUS, row);
        if (erg__known(gpu[ERG_GPU_PROCESS_COUNT]))
            continue;
        if (!text) {
            text = erg__span(&view->line, view->theme.tones[ERG_TONE_WARNING], 0);
            erg__put(text, "Processes unknown on GPU ");
            reason = gpu[ERG_GPU_PROCESS_COUNT].status;
        }
        if (gpu[ERG_GPU_PROCESS_COUNT].status != reason)
            reason = ERG_OK;
        if (unknown++ < MOST_NAMED)
            erg__put_format(text, "%s%d", unknown > 1 ? "," : "", (int)gpu[ERG_GPU_INDEX].integer);
    }
    if (unknown > MOST_NAMED)
        erg__put_format(text, " and %d more", unknown - MOST_NAMED);
    if (erg__is_reason(reason))
        erg__put_format(erg__span(&view->line, view->theme.tones[ERG_TONE_WARNING], 1), " (%s)",
                        erg_status_name(reason));
}

void erg__draw_no_processes(erg_view *view, erg_area area)
{
    add_unknown_lists(view);
    int parts;
    erg_value listed = erg__gpu_sum(view->frame, ERG_GPU_PROCESS_COUNT, &parts);
    if (view->line.count == 0) {
        erg_buffer *text = erg__span(&view->line, view->theme.faint, 0);
        if (erg__count(view, ERG_PROCESSES) > 0)
            erg__put(text, "No process matches the filter; Esc clears it");
        else if (erg__known(listed) && listed.real > 0)
            erg__put_format(text, "No process passes the filter; the driver lists %d",
                            (int)listed.real);
        else
            erg__put(text, "No process is using a GPU");
    }
    erg__line_draw(&view->line, erg__row_of(area, (area.height - 1) / 2), ERG_CENTER);
}

void erg__add_line_title(erg_view *view, const erg_list_line *line)
{
    if (erg__heads_group(line)) {
        int count = line->summary->processes;
        erg__put_format(erg__span(&view->line, view->theme.accent, 0), "%s%d process%s",
                        view->grouping.by == ERG_BY_JOB ? "Job of " : "", count,
                        count > 1 ? "es" : "");
    } else {
        erg__add_value(view, view->theme.accent, 0, ERG_PROCESSES, line->values, ERG_PROCESS_PID);
        erg__add_fact(view, 2, "name", ERG_PROCESSES, line->values, ERG_PROCESS_NAME);
    }
    erg__add_fact(view, 1, "user", ERG_PROCESSES, line->values, ERG_PROCESS_USER);
}

static void add_facts(erg_view *view, const erg_list_line *line)
{
    static const struct {
        const char *label;
        int metric, rank;
    } facts[] = {
        {"started", ERG_PROCESS_START_TIME, 1},
        {"parent", ERG_PROCESS_PPID, 3},
        {"type", ERG_PROCESS_TYPE, 4},
        {"CPU time", ERG_PROCESS_CPU_TIME, 2},
        {"RSS", ERG_PROCESS_RSS, 5},
        {"memory bandwidth", ERG_PROCESS_MEMORY_UTIL, 6},
        {"encoder", ERG_PROCESS_ENCODER, 7},
        {"decoder", ERG_PROCESS_DECODER, 7},
    };
    const erg_value *process = line->values;
    if (!line->summary && !erg__is_true(process[ERG_PROCESS_LOCAL])) {
        erg_style style = view->theme.tones[ERG_TONE_WARNING];
        erg__span_text(&view->line, style, 0, "The driver's PID names no process of ours");
        erg__span_text(&view->line, style, 1, "; do not signal it.");
        return;
    }
    for (size_t i = 0; i < ERG_LENGTH(facts); i++)
        if (!erg__is_partial(line, facts[i].metric))
            erg__add_fact(view, facts[i].rank, facts[i].label, ERG_PROCESSES, process,
                          facts[i].metric);
}

static void add_job(erg_view *view, const erg_value *process)
{
    static const struct {
        const char *label;
        int metric, rank;
    } facts[] = {
        {"Slurm job", ERG_PROCESS_SLURM_JOB, 0},       {"step", ERG_PROCESS_SLURM_STEP, 2},
        {"SLUID", ERG_PROCESS_SLURM_SLUID, 4},         {"pod", ERG_PROCESS_POD, 0},
        {"namespace", ERG_PROCESS_POD_NAMESPACE, 2},   {"container", ERG_PROCESS_CONTAINER, 1},
        {"runtime", ERG_PROCESS_CONTAINER_RUNTIME, 3}, {"id", ERG_PROCESS_CONTAINER_ID, 5},
        {"pod UID", ERG_PROCESS_POD_UID, 6},
    };
    for (size_t i = 0; i < ERG_LENGTH(facts); i++)
        erg__add_fact(view, facts[i].rank, facts[i].label, ERG_PROCESSES, process, facts[i].metric);
}

/* Takes spare rows for a long command, but never the list's last few. */
static void draw_details(erg_view *view, erg_box *box)
{
    const erg_process_list *list = &view->processes;
    if (!list->selected || box->inside.height < 1 + LEAST_ROWS_WITH_DETAILS + ERG_DETAIL_ROWS)
        return;
    const erg_value *process = erg__list_row(list, list->cursor);
    if (erg__heads_group(erg__selected(list)) && view->grouping.by == ERG_BY_USER)
        return;
    const char *command = erg__command_text(view, process, MOST_COMMAND_ROWS * box->inside.width);
    int needed = erg__draw_wrapped(view, erg__row_of(box->inside, -1), 0, 0, command);
    int spare = erg__max(box->inside.height - list->count - 3, box->inside.height / 7);
    int rows = erg__clamp(needed, 1, erg__min(spare, MOST_COMMAND_ROWS));
    bool job_row = erg__known(process[ERG_PROCESS_JOB]) &&
                   box->inside.height > 1 + LEAST_ROWS_WITH_DETAILS + ERG_DETAIL_ROWS;

    erg_box details = erg__split_box(view, box, 1 + job_row + rows);
    erg__add_line_title(view, erg__selected(list));
    erg__draw_label(view, &details.top, ERG_LEFT);
    add_facts(view, erg__selected(list));
    erg__line_draw(&view->line, erg__cut_top(&details.inside, 1), ERG_LEFT);
    if (job_row) {
        add_job(view, process);
        erg__line_draw(&view->line, erg__cut_top(&details.inside, 1), ERG_LEFT);
    }
    erg__draw_wrapped(view, details.inside, 0, 0, command);
    if (needed > rows)
        erg__draw_char(details.inside, details.inside.width - 1, rows - 1, view->theme.faint,
                       view->theme.glyphs.cut);
}

static void add_idle_caveat(erg_view *view)
{
    erg__buffer_clear(&view->text);
    if (erg__put_gpus_without_idle(&view->text, view->frame) == 0)
        return;
    erg__span_text(&view->line, view->theme.faint, 1, "~ includes idle draw");
    erg__put_format(erg__span(&view->line, view->theme.faint, 2), " on GPU %s",
                    erg__buffer_text(&view->text));
}

static void add_title(erg_view *view)
{
    static const char *const by[ERG_BY_COUNT] = {"", " by user", ", ungrouped"};
    const erg_grouping *grouping = &view->grouping;
    erg__span_text(&view->line, view->theme.title, 0, "Processes");
    erg__span_text(&view->line, view->theme.title, 1, by[grouping->by]);
    if (grouping->filter[0]) {
        erg_buffer *text = erg__span(&view->line, view->theme.tones[ERG_TONE_WARNING], 0);
        erg__put(text, "  filter: ");
        erg__put_visible(text, grouping->filter, view->look.ascii);
        erg__put_format(text, " (%d of %d)", grouping->members.count,
                        erg__count(view, ERG_PROCESSES));
    }
    erg__add_tag_count(view, &view->processes);
    if (view->readonly)
        erg__span_text(&view->line, view->theme.faint, 2, "  read-only");
}

/* Groups fold by themselves when their lines do not all fit, and would push others out. */
static void fold_to_fit(erg_view *view, int rows)
{
    bool cramped = view->grouping.unfolded_lines > rows && view->grouping.tops.count > 1;
    if (cramped == view->grouping.cramped)
        return;
    view->grouping.cramped = cramped;
    erg__view_relist(view);
}

void erg__draw_processes(erg_view *view, erg_area area)
{
    erg_box box = erg__draw_box(view, area);
    fold_to_fit(view, box.inside.height - 1);
    add_title(view);
    erg__draw_label(view, &box.top, ERG_LEFT);
    if (view->processes.count == 0) {
        erg__draw_no_processes(view, box.inside);
        return;
    }
    add_unknown_lists(view);
    erg__draw_label(view, &box.top, ERG_RIGHT);
    draw_details(view, &box);
    erg__draw_process_table(view, &view->processes, area, &box);
    add_idle_caveat(view);
    erg__draw_label(view, &box.bottom, ERG_LEFT);
}
