/* Cards: three gauges side by side, each over its graph. Also the host in one row. */
#include "export/energy_text.h"
#include "tui/columns.h"
#include "tui/panels.h"

enum { GAP = 2, SHORTEST_BAR = 3 };

/* Room for the widest figure, so that the bar after it holds still. */
static int figure_width(erg_view *view, const erg_gauge *gauge)
{
    erg_gauge full = *gauge;
    if (erg__known(gauge->now) && erg__known(gauge->whole) && gauge->whole.real > gauge->now.real)
        full.now = gauge->whole;
    erg__add_gauge(view, &full, true);
    return erg__line_measure(&view->line);
}

static int meter_width(erg_view *view, const erg_gauge *gauge)
{
    return (int)strlen(gauge->label) + 1 + figure_width(view, gauge);
}

static void draw_figure(erg_view *view, erg_area row, const erg_gauge *gauge)
{
    erg__span_text(&view->line, view->theme.heading, 1, gauge->label);
    erg__put_char(&view->line.text, ' ');
    erg__add_gauge(view, gauge, true);
    if (erg__known(gauge->now))
        erg__span_style(&view->line, view->theme.title);
    erg__line_draw(&view->line, row, ERG_LEFT);
}

/* What the figure leaves. A card's MIG devices differ in size, yet their bars should line up. */
static erg_area bar_area(erg_view *view, erg_area row, const erg_gauge *gauge)
{
    int least = gauge->unit == ERG_UNIT_BYTES ? (int)strlen("MEM 00.0/00.0GiB") : 0;
    erg__cut_left(&row, erg__max(meter_width(view, gauge), least) + 1);
    return row;
}

/* Equal widths where that fits, so that the graphs of a card span the same time. */
static void share_width(erg_view *view, const erg_gauges *gauges, int width, erg_column *columns)
{
    bool has_third = gauges->of[ERG_GAUGE_THIRD].now.status != ERG_NONE;
    int count = has_third ? ERG_GAUGES : ERG_GAUGES - 1, equal = (width + GAP) / count - GAP;
    bool fits = true;
    for (int i = 0; i < ERG_GAUGES; i++) {
        columns[i] = (erg_column){.width = i < count ? meter_width(view, &gauges->of[i]) : 0};
        fits = fits && columns[i].width <= equal;
    }
    for (int i = 0; i < count; i++) {
        columns[i].width = fits ? equal : columns[i].width;
        columns[i].growth = fits ? 0 : width;
    }
    erg__fit_columns(columns, ERG_GAUGES, width, GAP);
}

static void draw_gauges(erg_view *view, erg_box *box, const erg_gauges *gauges)
{
    erg_column columns[ERG_GAUGES];
    share_width(view, gauges, box->inside.width, columns);
    erg_area bars[ERG_GAUGES];
    bool barred = true;
    for (int i = 0; i < ERG_GAUGES; i++) {
        erg_area area = erg__column_of(box->inside, &columns[i]), row = erg__cut_top(&area, 1);
        draw_figure(view, row, &gauges->of[i]);
        erg__draw_graph(view, area, &gauges->of[i]);
        bars[i] = bar_area(view, row, &gauges->of[i]);
        barred = barred && (row.width == 0 || bars[i].width >= SHORTEST_BAR);
    }
    for (int i = 0; barred && i < ERG_GAUGES; i++)
        erg__draw_bar(view, bars[i], &gauges->of[i]);
    if (columns[0].width != columns[1].width)
        return;
    erg__span_text(&view->line, view->theme.faint, 1, "last ");
    erg__put_graph_span(&view->line.text, view, columns[0].width, box->inside.height - 1);
    erg__draw_label(view, &box->bottom, ERG_RIGHT);
}

static void draw_instance(erg_view *view, erg_area row, const erg_value *gpu,
                          const erg_value *instance, bool last)
{
    const erg_glyphs *glyphs = &view->theme.glyphs;
    int third = (row.width + GAP) / ERG_GAUGES;
    erg__span_text(&view->line, view->theme.faint, 1, last ? glyphs->last_branch : glyphs->branch);
    erg__put_char(&view->line.text, ' ');
    erg__add_value(view, view->theme.title, 0, ERG_INSTANCES, instance, ERG_INSTANCE_INDEX);
    erg__put_char(&view->line.text, ' ');
    erg__add_instance_name(view, instance);
    erg__line_draw(&view->line, erg__cut_left(&row, third), ERG_LEFT);

    erg_gauge memory = erg__instance_gauge(instance);
    erg_area meter = erg__cut_left(&row, erg__max(third - GAP, meter_width(view, &memory)));
    erg_area bar = bar_area(view, meter, &memory);
    draw_figure(view, meter, &memory);
    if (bar.width >= SHORTEST_BAR)
        erg__draw_bar(view, bar, &memory);
    erg__cut_left(&row, GAP);
    erg__add_users(view, 0, gpu, instance);
    erg__line_draw(&view->line, row, ERG_LEFT);
}

static void draw_gpu_labels(erg_view *view, erg_box *box, const erg_value *gpu)
{
    erg_line *line = &view->line;
    erg_area right = erg__part(box->top, 10, 0, box->top.width, 1);
    int before = right.width;
    erg__add_gpu_state(view, 1, gpu);
    erg__draw_label(view, &right, ERG_RIGHT);
    erg__cut_right(&box->top, before - right.width);

    erg_style style = erg__gpu_index_style(view, view->theme.accent, gpu);
    erg__span_text(line, style, 0, "GPU ");
    erg__add_value(view, style, 0, ERG_GPUS, gpu, ERG_GPU_INDEX);
    erg__span_text(line, 0, 1, "  ");
    erg__add_gpu_name(view, view->theme.title, 1, gpu);
    erg__draw_label(view, &box->top, ERG_LEFT);
    erg__add_users(view, 1, gpu, NULL);
    erg__draw_label(view, &box->top, ERG_RIGHT);

    erg__span_text(line, view->theme.faint, 0, "temp ");
    erg__add_temperature(view, 0, gpu);
    erg__add_fact(view, 3, "fan", ERG_GPUS, gpu, ERG_GPU_FAN);
    erg__add_fact(view, 2, "clock", ERG_GPUS, gpu, ERG_GPU_SM_CLOCK);
    erg__add_fact(view, 1, erg__is_integrated(gpu) ? "integrated energy" : "energy", ERG_GPUS, gpu,
                  ERG_GPU_ENERGY);
    erg__draw_label(view, &box->bottom, ERG_LEFT);
}

void erg__draw_gpu_card(erg_view *view, erg_area area, const erg_value *gpu)
{
    erg_box box = erg__draw_box(view, area);
    draw_gpu_labels(view, &box, gpu);
    int first, count = erg__instances_of(view, gpu, &first);
    erg_area below = erg__cut_bottom(&box.inside, erg__min(count, box.inside.height - 1));
    for (int i = 0; i < count; i++)
        draw_instance(view, erg__row_of(below, i), gpu, erg__at(view, ERG_INSTANCES, first + i),
                      i == count - 1);
    erg_gauges gauges = erg__gpu_gauges(gpu);
    draw_gauges(view, &box, &gauges);
}

/* Says which totals lack a GPU. */
static void add_coverage(erg_view *view, const erg_gauges *totals)
{
    int count = erg__count(view, ERG_GPUS);
    const erg_gauge *of = totals->of;
    bool alike = of[0].parts == of[1].parts && of[1].parts == of[2].parts;
    for (int i = 0; i < (alike ? 1 : ERG_GAUGES); i++) {
        if (of[i].parts == 0 || of[i].parts == count)
            continue;
        erg_buffer *text = erg__span(&view->line, view->theme.tones[ERG_TONE_WARNING], 0);
        erg__put_format(text, "%s%s %d of %d", view->line.count > 1 ? ", " : "",
                        alike ? "only" : of[i].label, of[i].parts, count);
    }
    if (view->line.count > 0)
        erg__span_text(&view->line, view->theme.tones[ERG_TONE_WARNING], 1, " GPUs");
}

void erg__draw_total_card(erg_view *view, erg_area area)
{
    erg_box box = erg__draw_box(view, area);
    erg_gauges totals = erg__total_gauges(view->frame);
    erg__span_text(&view->line, view->theme.accent, 0, "All GPUs");
    erg__draw_label(view, &box.top, ERG_LEFT);
    add_coverage(view, &totals);
    erg__draw_label(view, &box.bottom, ERG_LEFT);
    draw_gauges(view, &box, &totals);
}

static void add_load(erg_view *view, int rank)
{
    const erg_value *host = erg__at(view, ERG_HOST, 0);
    erg__add_fact(view, 0, "load", ERG_HOST, host, ERG_HOST_LOAD_1);
    for (int id = ERG_HOST_LOAD_5; id <= ERG_HOST_LOAD_15 && erg__known(host[id]); id++) {
        erg__span_text(&view->line, 0, rank, " ");
        erg__add_value(view, 0, rank, ERG_HOST, host, id);
    }
}

static void add_cpu_power(erg_view *view)
{
    erg_style style = view->theme.shades[ERG_HUE_POWER][ERG_SHADES - 2] | ERG_BOLD;
    erg__put_cpu_power(erg__span(&view->line, style, 1), view->frame);
}

void erg__draw_host_card(erg_view *view, erg_area area)
{
    const erg_value *host = erg__at(view, ERG_HOST, 0);
    erg_box box = erg__draw_box(view, area);
    erg_gauges gauges = erg__host_gauges(view->frame);
    erg__span_text(&view->line, view->theme.accent, 0, "Host");
    if (erg__known(host[ERG_HOST_CPU_COUNT]))
        erg__put_format(erg__span(&view->line, view->theme.title, 1), "  %d CPU%s",
                        (int)host[ERG_HOST_CPU_COUNT].integer,
                        host[ERG_HOST_CPU_COUNT].integer == 1 ? "" : "s");
    erg__draw_label(view, &box.top, ERG_LEFT);
    erg__span_text(&view->line, view->theme.faint, 1, "CPU ");
    add_cpu_power(view);
    if (erg__line_fit(&view->line, box.top.width) <= (int)strlen("CPU "))
        erg__line_clear(&view->line);
    erg__draw_label(view, &box.top, ERG_RIGHT);

    add_load(view, 2);
    erg__add_fact(view, 1, "up", ERG_HOST, host, ERG_HOST_UPTIME);
    if (gauges.of[ERG_GAUGE_THIRD].now.status == ERG_NONE)
        erg__span_text(&view->line, view->theme.faint, 3, "  no swap");
    erg__draw_label(view, &box.bottom, ERG_LEFT);
    draw_gauges(view, &box, &gauges);
}

void erg__draw_host_row(erg_view *view, erg_area row)
{
    enum { CPU, CPU_POWER, CPU_BAR, CPU_PAST, RAM, RAM_BAR, SWAP, LOAD, UPTIME, COUNT };
    const erg_value *host = erg__at(view, ERG_HOST, 0);
    erg_gauges gauges = erg__host_gauges(view->frame);
    const erg_gauge *cpu = &gauges.of[0], *ram = &gauges.of[1], *swap = &gauges.of[2];
    add_cpu_power(view);
    int power_cells = erg__line_measure(&view->line);
    erg_column columns[COUNT] = {
        [CPU] = {.width = meter_width(view, cpu)},
        [CPU_POWER] = {.width = power_cells ? erg__max(power_cells, 4) : 0,
                       .rank = 2,
                       .tight = true},
        [CPU_BAR] = {.width = 6, .rank = 7, .growth = 14, .tight = true},
        [CPU_PAST] = {.width = 6, .rank = 3, .growth = 54, .tight = true},
        [RAM] = {.width = meter_width(view, ram), .rank = 1},
        [RAM_BAR] = {.width = 5, .rank = 4, .growth = 15, .tight = true},
        [SWAP] = {.width = swap->now.status == ERG_NONE ? 0 : meter_width(view, swap), .rank = 5},
        [LOAD] = {.width = row.width >= 110 ? 25 : 11, .rank = 2},
        [UPTIME] = {.width = 10, .rank = 6},
    };
    erg__fit_columns(columns, COUNT, row.width, GAP);

    draw_figure(view, erg__column_of(row, &columns[CPU]), cpu);
    add_cpu_power(view);
    erg__line_draw(&view->line, erg__column_of(row, &columns[CPU_POWER]), ERG_LEFT);
    erg__draw_bar(view, erg__column_of(row, &columns[CPU_BAR]), cpu);
    erg__draw_graph(view, erg__column_of(row, &columns[CPU_PAST]), cpu);
    draw_figure(view, erg__column_of(row, &columns[RAM]), ram);
    erg__draw_bar(view, erg__column_of(row, &columns[RAM_BAR]), ram);
    draw_figure(view, erg__column_of(row, &columns[SWAP]), swap);
    add_load(view, 1);
    erg__line_draw(&view->line, erg__column_of(row, &columns[LOAD]), ERG_LEFT);
    erg__add_fact(view, 0, "up", ERG_HOST, host, ERG_HOST_UPTIME);
    erg__line_draw(&view->line, erg__column_of(row, &columns[UPTIME]), ERG_LEFT);
}
