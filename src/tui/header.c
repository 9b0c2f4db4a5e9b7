/* The top row: which machine, what its GPUs draw, and whether the figures are current. */
#include "export/cost.h"
#include "tui/panels.h"
#include "tui/playback.h"

/* In the order in which they are kept as the window narrows. */
enum {
    ALWAYS,
    SIMULATED,
    POWER,
    COST,
    HOST,
    SECOND_COST,
    CLOCK,
    ENERGY,
    PROGRAM,
    MODEL,
    DRIVER,
    WATCHED,
    CUDA
};

static void add_version(erg_view *view, int rank, const char *label, int id)
{
    for (int row = 0; row < erg__count(view, ERG_GPUS); row++) {
        const erg_value *gpu = erg__at(view, ERG_GPUS, row);
        if (erg__known(gpu[id])) {
            erg__span_text(&view->line, view->theme.faint, rank, label);
            erg__add_value(view, view->theme.faint, rank, ERG_GPUS, gpu, id);
            return;
        }
    }
}

static void add_machine(erg_view *view)
{
    int count = erg__count(view, ERG_GPUS);
    erg__span_text(&view->line, 0, HOST, " ");
    erg__add_value(view, view->theme.title, HOST, ERG_HOST, erg__at(view, ERG_HOST, 0),
                   ERG_HOST_NAME);
    if (count == 0)
        return;
    erg_buffer *text = erg__span(&view->line, 0, MODEL);
    erg__put(text, "  ");
    if (!erg__gpus_are_alike(view)) {
        erg__put_format(text, "%d GPU%s", count, count > 1 ? "s" : "");
    } else {
        if (count > 1)
            erg__put_format(text, "%d %s ", count, view->theme.glyphs.times);
        erg__add_gpu_name(view, 0, MODEL, erg__at(view, ERG_GPUS, 0));
    }
    add_version(view, DRIVER, "  driver ", ERG_GPU_DRIVER_VERSION);
    add_version(view, CUDA, "  CUDA ", ERG_GPU_CUDA_VERSION);
}

/* Returns whether it is known. */
static bool add_total(erg_view *view, int rank, const char *label, int id)
{
    int parts, count = erg__count(view, ERG_GPUS);
    erg_value sum = erg__gpu_sum(view->frame, id, &parts);
    erg_style style = view->theme.shades[ERG_HUE_POWER][ERG_SHADES - 2] | ERG_BOLD;
    if (erg__view_is_stale(view) || !erg__known(sum))
        style = view->theme.faint;

    erg_buffer *text = erg__span(&view->line, style, rank);
    erg__put(text, "  ");
    erg__put(text, erg__known(sum) ? "" : label);
    erg__put_human(text, erg__metric(ERG_GPUS, id), sum, &view->look);
    if (parts > 0 && parts < count)
        erg__put_format(erg__span(&view->line, view->theme.tones[ERG_TONE_WARNING], rank),
                        " (%d of %d GPUs)", parts, count);
    return erg__known(sum);
}

static void add_totals(erg_view *view)
{
    add_total(view, POWER, "power ", ERG_GPU_POWER);
    erg_value watched_s = erg__at(view, ERG_FRAME, 0)[ERG_FRAME_ELAPSED];
    if (add_total(view, ENERGY, "energy ", ERG_GPU_ENERGY) && erg__known(watched_s)) {
        erg__span_text(&view->line, view->theme.faint, WATCHED, " in ");
        erg__put_duration(&view->line.text, watched_s.real);
    }
}

/* It was asked for, so it outlasts most of the row. */
static void add_costs(erg_view *view)
{
    static const int amounts[] = {ERG_FRAME_COST, ERG_FRAME_CO2E};
    const erg_value *about = erg__at(view, ERG_FRAME, 0);
    bool any = false;
    int rank = COST, devices_rank = COST;
    for (size_t i = 0; i < ERG_LENGTH(amounts); i++) {
        erg_value amount = about[amounts[i]];
        if (amount.status == ERG_NONE || amount.status == ERG_UNREAD)
            continue;
        bool current = erg__known(amount) && !erg__view_is_stale(view);
        erg__span_text(&view->line, current ? ERG_BOLD : view->theme.faint, rank, "  ");
        erg__put_cost(&view->line.text, about, amounts[i], &view->look);
        if (!any && erg__known(amount))
            devices_rank = rank;
        any = any || erg__known(amount);
        rank = SECOND_COST;
    }
    if (any && erg__known(about[ERG_FRAME_COST_INCLUDES])) {
        erg__span_text(&view->line, view->theme.faint, devices_rank, " for ");
        erg__put_devices(&view->line.text, about[ERG_FRAME_COST_INCLUDES].text);
    }
}

static void add_status(erg_view *view)
{
    erg_line *line = &view->line;
    const erg_style *tones = view->theme.tones;
    const erg_value *about = erg__at(view, ERG_FRAME, 0);
    bool stale = erg__view_is_stale(view);
    if (erg__is_true(about[ERG_FRAME_SIMULATED])) {
        erg__span_text(line, 0, SIMULATED, "  ");
        erg__span_text(line, tones[ERG_TONE_WARNING] | ERG_REVERSE, stale ? SIMULATED : ALWAYS,
                       " SIMULATED ");
    }
    erg__span_text(line, 0, SIMULATED, "  ");
    if (view->player) {
        erg__add_playback_state(view, ALWAYS);
    } else if (stale) {
        erg__span_text(line, tones[ERG_TONE_BAD] | ERG_REVERSE | ERG_BOLD, ALWAYS, " STALE ");
        erg_buffer *age = erg__span(line, tones[ERG_TONE_BAD] | ERG_REVERSE | ERG_BOLD, POWER);
        erg__put_duration(age, (double)(view->now_ns - view->frame->at_ns) / 1e9);
        erg__put_char(age, ' ');
    } else {
        erg__span_text(line, tones[ERG_TONE_GOOD] | ERG_BOLD, SIMULATED, "LIVE");
    }
    if (erg__known(about[ERG_FRAME_TIME])) {
        erg__span_text(line, stale ? view->theme.faint : 0, CLOCK, " ");
        erg__put_clock(&line->text, about[ERG_FRAME_TIME].integer, &view->look);
    }
}

void erg__draw_header(erg_view *view, erg_area row)
{
    erg_line *line = &view->line;
    erg__span_text(line, view->theme.accent, PROGRAM, " ergtop ");
    if (view->frame)
        add_machine(view);
    size_t split = line->count;
    if (view->frame && erg__count(view, ERG_GPUS) > 0)
        add_totals(view);
    if (view->frame) {
        add_costs(view);
        add_status(view);
    } else {
        erg__span_text(line, view->theme.faint, ALWAYS, "STARTING");
    }
    erg__span_text(line, 0, HOST, " ");
    erg__line_draw_apart(line, row, split);
}
