/* The rows of the process list. Only those on show are formatted. */
#include "core/text.h"
#include "tui/columns.h"
#include "tui/panels.h"

static const struct {
    int metric;
    int width, rank; /* the width fits any ordinary value */
} specs[] = {
    {ERG_PROCESS_GPU, 3, 3},        {ERG_PROCESS_PID, 5, 0},
    {ERG_PROCESS_USER, 5, 2},       {ERG_PROCESS_TYPE, 4, 11},
    {ERG_PROCESS_GPU_MEMORY, 7, 1}, {ERG_PROCESS_GPU_MEMORY_PERCENT, 5, 13},
    {ERG_PROCESS_SM, 4, 4},         {ERG_PROCESS_MEMORY_UTIL, 4, 12},
    {ERG_PROCESS_ENCODER, 4, 14},   {ERG_PROCESS_DECODER, 4, 15},
    {ERG_PROCESS_POWER, 4, 5},      {ERG_PROCESS_ENERGY, 7, 7},
    {ERG_PROCESS_CPU, 5, 6},        {ERG_PROCESS_RSS, 7, 10},
    {ERG_PROCESS_ELAPSED, 6, 9},    {ERG_PROCESS_JOB, 3, 8},
    {ERG_PROCESS_COMMAND, 0, 0},
};

enum {
    COLUMN_COUNT = ERG_LENGTH(specs),
    COMMAND = COLUMN_COUNT - 1,
    WIDEST_USER = 14,
    WIDEST_JOB = 19, /* a runtime and a short id */
    AIRY = 96,
    BYTES_PER_CELL = 12, /* at most: a character and two marks */
    WHOLE = 1 << 20,
};

const char *erg__command_text(erg_view *view, const erg_value *process, int cells)
{
    /* A command may run to kilobytes. */
    erg__buffer_clear(&view->text);
    erg__put_process(&view->text, &view->raw, view->frame, process,
                     ((size_t)cells + 2) * BYTES_PER_CELL, &view->look);
    return erg__buffer_text(&view->text);
}

static erg_style style_of(const erg_view *view, const erg_value *process, int metric)
{
    const erg_metric *about = erg__metric(ERG_PROCESSES, metric);
    if (metric == ERG_PROCESS_TYPE)
        return view->theme.faint;
    if (about->unit != ERG_UNIT_PERCENT || !erg__known(process[metric]))
        return 0;
    double percent = erg__as_real(about, process[metric]);
    if (percent < 0.5)
        return view->theme.faint;
    return metric == ERG_PROCESS_SM ? erg__load_style(view, percent, view->look.util_thresholds)
                                    : 0;
}

static void add_cell(erg_view *view, const erg_value *process, int metric)
{
    erg__add_sum(view, style_of(view, process, metric), ERG_PROCESSES, process, metric,
                 metric == ERG_PROCESS_ENERGY && erg__is_true(process[ERG_PROCESS_ENERGY_PARTIAL]));
    if (metric == ERG_PROCESS_GPU && erg__known(process[ERG_PROCESS_INSTANCE])) {
        erg__put_char(&view->line.text, ':');
        erg__put_integer(&view->line.text, process[ERG_PROCESS_INSTANCE].integer);
    }
}

static int needed_width(erg_view *view, const erg_value *process, int metric)
{
    if (!erg__known(process[metric]))
        return (int)strlen(erg__reason_word(process[metric].status));
    if (metric == ERG_PROCESS_JOB) {
        add_cell(view, process, metric);
        return erg__min(erg__line_measure(&view->line), WIDEST_JOB);
    }
    if (metric != ERG_PROCESS_GPU && metric != ERG_PROCESS_PID && metric != ERG_PROCESS_USER &&
        metric != ERG_PROCESS_TYPE && metric != ERG_PROCESS_CPU && metric != ERG_PROCESS_ELAPSED &&
        metric != ERG_PROCESS_POWER && metric != ERG_PROCESS_ENERGY)
        return 0;
    add_cell(view, process, metric);
    return erg__min(erg__line_measure(&view->line), WIDEST_USER);
}

/* In the whole list, so that scrolling does not make the column come and go. */
static bool has_jobs(const erg_process_list *list)
{
    for (int position = 0; position < list->count; position++)
        if (erg__known(erg__list_row(list, position)[ERG_PROCESS_JOB]))
            return true;
    return false;
}

static void fit(erg_view *view, erg_column *columns, int width)
{
    const erg_process_list *list = &view->processes;
    int end = erg__min(list->top + list->page, list->count);
    for (int i = 0; i < COMMAND; i++) {
        bool sorted = specs[i].metric == erg__orders[list->order].metric;
        columns[i] = (erg_column){.width = specs[i].width, .rank = sorted ? 1 : specs[i].rank};
        for (int position = list->top; position < end; position++)
            columns[i].width =
                erg__max(columns[i].width,
                         needed_width(view, erg__list_row(list, position), specs[i].metric));
        if (specs[i].metric == ERG_PROCESS_JOB && !has_jobs(list))
            columns[i].width = 0;
    }
    columns[COMMAND] = (erg_column){.width = erg__max(width / 4, 7), .growth = width};
    erg__fit_columns(columns, COLUMN_COUNT, width, width >= AIRY ? 2 : 1);
}

static erg_align alignment(int metric)
{
    return erg__holds_text(erg__metric(ERG_PROCESSES, metric)) ? ERG_LEFT : ERG_RIGHT;
}

static void draw_headings(erg_view *view, erg_area row, const erg_column *columns)
{
    const erg_process_list *list = &view->processes;
    const erg_glyphs *glyphs = &view->theme.glyphs;
    for (int i = 0; i < COLUMN_COUNT; i++) {
        int metric = specs[i].metric;
        bool sorted = metric == erg__orders[list->order].metric && columns[i].width > 0;
        erg_style style = sorted ? view->theme.accent : view->theme.heading;
        erg__span_text(&view->line, style, 0,
                       metric == ERG_PROCESS_POWER ? "~W"
                                                   : erg__metric(ERG_PROCESSES, metric)->heading);
        int taken =
            erg__line_draw(&view->line, erg__column_of(row, &columns[i]), alignment(metric));
        int end = columns[i].x + (alignment(metric) == ERG_LEFT ? taken : columns[i].width);
        if (sorted)
            erg__draw_char(row, end, 0, style,
                           erg__list_falls(list) ? glyphs->falling : glyphs->rising);
    }
}

static void draw_command(erg_view *view, erg_area cell, const erg_value *process)
{
    int shift = view->processes.shift;
    const char *text = erg__command_text(view, process, shift + cell.width);
    erg_style style = erg__known(process[ERG_PROCESS_COMMAND]) ? 0 : view->theme.faint;
    int end = erg__draw_text(cell, -shift, style, text);
    if (end >= cell.width - 1 && text[erg__text_fit(text, (size_t)shift + (size_t)cell.width)])
        erg__draw_char(cell, cell.width - 1, 0, view->theme.faint, view->theme.glyphs.cut);
    if (shift > 0)
        erg__draw_char(cell, 0, 0, view->theme.faint,
                       view->look.ascii ? '<' : view->theme.glyphs.cut);
}

static void draw_row(erg_view *view, erg_area row, const erg_column *columns,
                     const erg_value *process)
{
    for (int i = 0; i < COMMAND; i++) {
        if (columns[i].width == 0)
            continue;
        add_cell(view, process, specs[i].metric);
        erg__line_draw(&view->line, erg__column_of(row, &columns[i]), alignment(specs[i].metric));
        if (specs[i].metric == ERG_PROCESS_PID && !erg__is_true(process[ERG_PROCESS_LOCAL]))
            erg__draw_char(row, columns[i].x + columns[i].width, 0,
                           view->theme.tones[ERG_TONE_WARNING] | ERG_BOLD, '*');
    }
    draw_command(view, erg__column_of(row, &columns[COMMAND]), process);
}

/* No further than the end of the longest command on show. */
static void limit_shift(erg_view *view, int width)
{
    erg_process_list *list = &view->processes;
    int longest = 0, end = erg__min(list->top + list->page, list->count);
    for (int position = list->top; list->shift > 0 && position < end; position++) {
        const char *text = erg__command_text(view, erg__list_row(list, position), WHOLE);
        longest = erg__max(longest, (int)erg__text_width(text));
    }
    list->shift = erg__clamp(list->shift, 0, longest - width);
}

static void mark_cursor(erg_view *view, erg_area row)
{
    erg__draw_char(row, 0, 0, 0, view->theme.glyphs.cursor);
    erg__restyle(row, 0, view->theme.cursor);
}

void erg__draw_process_table(erg_view *view, erg_area area)
{
    erg_process_list *list = &view->processes;
    erg_area headings = erg__cut_top(&area, area.height > 1);
    erg_area rows = erg__part(area, 1, 0, area.width - 1 - view->boxed, area.height);
    erg__list_fit(list, area.height);

    erg_column columns[COLUMN_COUNT];
    fit(view, columns, rows.width);
    limit_shift(view, erg__column_of(rows, &columns[COMMAND]).width);
    draw_headings(view, erg__part(headings, 1, 0, rows.width, 1), columns);
    for (int y = 0; y < rows.height && list->top + y < list->count; y++)
        draw_row(view, erg__row_of(rows, y), columns, erg__list_row(list, list->top + y));
    if (list->selected)
        mark_cursor(view, erg__row_of(area, list->cursor - list->top));
}
