/* Graphs of one process or group. They begin when the cursor comes to it. */
#include "tui/panels.h"

static const struct {
    const char *label;
    int metric;
    erg_hue hue;
} graphs[2 * ERG_GAUGES] = {
    {"GPU use", ERG_PROCESS_SM, ERG_HUE_WORK},
    {"GPU memory", ERG_PROCESS_GPU_MEMORY, ERG_HUE_MEMORY},
    {"~Power", ERG_PROCESS_POWER, ERG_HUE_POWER},
    {"Memory bandwidth", ERG_PROCESS_MEMORY_UTIL, ERG_HUE_WORK},
    {"CPU", ERG_PROCESS_CPU, ERG_HUE_HOST},
    {"Host memory", ERG_PROCESS_RSS, ERG_HUE_MEMORY},
};

enum { GRAPH_COUNT = ERG_LENGTH(graphs), FIRST_SERIES = ERG_OF_SUBJECT * ERG_GAUGES };

/* A round figure, no less than the peak. */
static double top_for(const erg_metric *metric, double peak)
{
    double top = metric->unit == ERG_UNIT_BYTES ? (double)ERG_MIB : 100;
    while (top < peak)
        top *= 2;
    return top;
}

static erg_gauge gauge_of(const erg_view *view, int graph, const erg_list_line *line)
{
    const erg_metric *metric = erg__metric(ERG_PROCESSES, graphs[graph].metric);
    erg_value now = line ? line->values[graphs[graph].metric] : erg__missing(ERG_GONE);
    double peak = erg__history_peak(&view->history, FIRST_SERIES + graph);
    if (erg__known(now)) {
        now = erg__real(erg__as_real(metric, now));
        peak = now.real > peak ? now.real : peak;
    }
    return (erg_gauge){.unit = metric->unit,
                       .hue = graphs[graph].hue,
                       .now = now,
                       .whole = erg__real(top_for(metric, peak)),
                       .parts = 1,
                       .series = FIRST_SERIES + graph};
}

bool erg__record_subject(erg_view *view)
{
    const erg_process_list *list = &view->processes;
    const erg_list_line *line = erg__selected(list);
    erg_subject *subject = &view->subject;
    if (!line)
        return true;
    if (strcmp(subject->id, list->id) != 0 || (!line->summary && subject->gpu != list->gpu)) {
        memcpy(subject->id, list->id, sizeof subject->id);
        subject->gpu = list->gpu;
        erg__history_forget(&view->history, FIRST_SERIES, GRAPH_COUNT);
    }
    erg__buffer_clear(&subject->command);
    erg__put(&subject->command, erg__command_text(view, line->values, view->grid.columns));
    bool room = true;
    for (int graph = 0; room && graph < GRAPH_COUNT; graph++) {
        erg_gauge gauge = gauge_of(view, graph, line);
        room = erg__history_record(&view->history, &gauge);
    }
    return room;
}

static void opened(erg_view *view)
{
    if (!view->processes.selected)
        erg__list_move(&view->processes, 0);
    if (!view->processes.selected) {
        erg__view_back(view);
        erg__put(&view->message, "There is no process to show.");
    }
    view->failed = !erg__record_subject(view) || view->failed;
}

static void put_figure(erg_view *view, erg_buffer *out, int graph, double figure)
{
    erg_metric metric = *erg__metric(ERG_PROCESSES, graphs[graph].metric);
    metric.type = ERG_TYPE_REAL;
    erg__put_human(out, &metric, erg__real(figure), &view->look);
}

static void draw_graph(erg_view *view, erg_area area, int graph, const erg_list_line *line)
{
    erg_box box = erg__draw_box(view, area);
    erg_gauge gauge = gauge_of(view, graph, line);
    erg__span_text(&view->line, view->theme.heading, 0, graphs[graph].label);
    erg__put_char(&view->line.text, ' ');
    if (line)
        erg__add_sum(view, view->theme.title, ERG_PROCESSES, line->values, graphs[graph].metric,
                     erg__is_partial(line, graphs[graph].metric));
    if (box.top.height == 0)
        erg__line_draw(&view->line, erg__cut_top(&box.inside, 1), ERG_LEFT);
    erg__draw_label(view, &box.top, ERG_LEFT);
    erg__draw_graph(view, box.inside, &gauge);

    double peak = erg__history_peak(&view->history, gauge.series);
    if (peak < 0)
        return;
    erg__span_text(&view->line, view->theme.faint, 1, "top ");
    put_figure(view, &view->line.text, graph, gauge.whole.real);
    erg__draw_label(view, &box.top, ERG_RIGHT);
    erg__span_text(&view->line, view->theme.faint, 1, "peak ");
    put_figure(view, erg__span(&view->line, 0, 1), graph, peak);
    erg__draw_label(view, &box.bottom, ERG_LEFT);
    erg__span_text(&view->line, view->theme.faint, 1, "last ");
    erg__put_graph_span(&view->line.text, view, box.inside.width, box.inside.height);
    erg__draw_label(view, &box.bottom, ERG_RIGHT);
}

static void draw_subject(erg_view *view, erg_area area, const erg_list_line *line)
{
    erg_box box = erg__draw_box(view, area);
    if (line) {
        erg__add_line_title(view, line);
        erg__span_text(&view->line, view->theme.faint, 2, "  on GPU ");
        erg__add_gpus_of(view, 2, line);
        erg__add_fact(view, 4, "job", ERG_PROCESSES, line->values, ERG_PROCESS_JOB);
        erg__add_fact(view, 3, "age", ERG_PROCESSES, line->values, ERG_PROCESS_ELAPSED);
    } else {
        erg__span_text(&view->line, view->theme.tones[ERG_TONE_WARNING] | ERG_BOLD, 0,
                       "It is no longer listed");
    }
    if (box.top.height == 0)
        erg__line_draw(&view->line, erg__cut_top(&box.inside, 1), ERG_LEFT);
    erg__draw_label(view, &box.top, ERG_LEFT);
    erg__span_text(&view->line, 0, 0, erg__buffer_text(&view->subject.command));
    erg__line_draw(&view->line, box.inside, ERG_LEFT);
}

static void draw(erg_view *view, erg_area body)
{
    const erg_list_line *line = erg__selected(&view->processes);
    draw_subject(view, erg__cut_top(&body, view->boxed ? 3 : 2), line);
    for (int graph = 0; graph < GRAPH_COUNT; graph += 2) {
        erg_area row = erg__cut_top(&body, body.height / ((GRAPH_COUNT - graph) / 2));
        draw_graph(view, erg__cut_left(&row, row.width / 2), graph, line);
        draw_graph(view, row, graph + 1, line);
    }
}

static void add_hints(erg_view *view)
{
    erg__add_hint(view, 1, "h", "help");
    erg__add_hint(view, 3, "e", "env");
    if (!view->readonly)
        erg__add_hint(view, 2, "T/K/I", "signal");
    erg__add_hint(view, 0, "q", "back");
}

const erg_screen erg__graphs_screen = {.place = ERG_ON_GRAPHS,
                                       .opened = opened,
                                       .draw = draw,
                                       .add_hints = add_hints,
                                       .needs_frame = true};
