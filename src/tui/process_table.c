/* The lines of a process list. Only those on show are formatted. */
#include "core/text.h"
#include "tui/columns.h"
#include "tui/panels.h"

static const struct {
    int metric;
    int width;           /* it fits any ordinary value */
    int rank, tree_rank; /* -1 leaves it out */
} specs[] = {
    {ERG_PROCESS_GPU, 3, 3, 2},        {ERG_PROCESS_PID, 5, 0, 0},
    {ERG_PROCESS_USER, 5, 2, 1},       {ERG_PROCESS_TYPE, 4, 11, -1},
    {ERG_PROCESS_GPU_MEMORY, 7, 1, 3}, {ERG_PROCESS_GPU_MEMORY_PERCENT, 5, 13, -1},
    {ERG_PROCESS_SM, 4, 4, 7},         {ERG_PROCESS_MEMORY_UTIL, 4, 12, -1},
    {ERG_PROCESS_ENCODER, 4, 14, -1},  {ERG_PROCESS_DECODER, 4, 15, -1},
    {ERG_PROCESS_POWER, 4, 5, 8},      {ERG_PROCESS_ENERGY, 7, 8, -1},
    {ERG_PROCESS_CPU, 5, 6, 4},        {ERG_PROCESS_RSS, 7, 10, 5},
    {ERG_PROCESS_ELAPSED, 6, 9, 6},    {ERG_PROCESS_JOB, 3, 7, -1},
    {ERG_PROCESS_COMMAND, 0, 0, 0},
};

enum {
    COLUMN_COUNT = ERG_LENGTH(specs),
    PID = 1,
    COMMAND = COLUMN_COUNT - 1,
    WIDEST_CELL = 14,
    WIDEST_JOB = 19, /* a runtime and a short id */
    DEEPEST = 32,
    AIRY = 110,
    BYTES_PER_CELL = 12, /* at most: a character and two marks */
    WHOLE = 1 << 20,
};

/* A command may run to kilobytes. */
static void put_command(erg_view *view, const erg_value *process, int cells)
{
    erg__put_process(&view->text, &view->raw, view->frame, process,
                     ((size_t)cells + 2) * BYTES_PER_CELL, &view->look);
}

const char *erg__command_text(erg_view *view, const erg_value *process, int cells)
{
    erg__buffer_clear(&view->text);
    put_command(view, process, cells);
    return erg__buffer_text(&view->text);
}

/* Leaves the command in view->text, after its branch or its group's mark; returns their cells. */
static int put_line(erg_view *view, const erg_list_line *line, int cells)
{
    const erg_glyphs *glyphs = &view->theme.glyphs;
    erg__buffer_clear(&view->text);
    for (int level = 0, depth = erg__min(line->depth, DEEPEST); level < depth; level++) {
        bool goes_on = line->rails >> level & 1;
        if (level == depth - 1)
            erg__put(&view->text, goes_on ? glyphs->branch : glyphs->last_branch);
        else
            erg__put(&view->text, goes_on ? glyphs->rail : " ");
        erg__put_char(&view->text, ' ');
    }
    bool heads = erg__heads_group(line);
    if (heads)
        erg__put_format(&view->text, "%s %d", line->group->folded ? glyphs->folded : glyphs->open,
                        line->summary->processes);
    if (heads && view->grouping.by == ERG_BY_USER) {
        erg__put(&view->text, line->summary->processes > 1 ? " processes" : " process");
        return WHOLE;
    }
    if (heads)
        erg__put_format(&view->text, "%s ", glyphs->times);
    int before = (int)erg__text_width(erg__buffer_text(&view->text));
    put_command(view, line->values, cells);
    return before;
}

void erg__add_gpus_of(erg_view *view, int rank, const erg_list_line *line)
{
    const erg_value *process = line->values;
    if (line->summary && line->summary->gpu_count > 1) {
        erg__put_summary_gpus(erg__span(&view->line, 0, rank), line->summary);
        return;
    }
    erg__add_value(view, 0, rank, ERG_PROCESSES, process, ERG_PROCESS_GPU);
    if (erg__known(process[ERG_PROCESS_INSTANCE])) {
        erg__put_char(&view->line.text, ':');
        erg__put_integer(&view->line.text, process[ERG_PROCESS_INSTANCE].integer);
    }
}

static erg_style style_of(const erg_view *view, const erg_value *process, int metric)
{
    const erg_metric *about = erg__metric(ERG_PROCESSES, metric);
    if (metric == ERG_PROCESS_TYPE)
        return view->theme.faint;
    if (!erg__known(process[metric]) || about->unit == ERG_UNIT_PLAIN)
        return 0;
    double figure = erg__as_real(about, process[metric]);
    if (figure < 0.5)
        return view->theme.faint;
    if (metric == ERG_PROCESS_POWER)
        return view->theme.shades[ERG_HUE_POWER][ERG_SHADES - 2];
    return metric == ERG_PROCESS_SM ? erg__load_style(view, figure, view->look.util_thresholds) : 0;
}

static void add_cell(erg_view *view, const erg_list_line *line, int metric)
{
    if (metric == ERG_PROCESS_GPU)
        erg__add_gpus_of(view, 0, line);
    else
        erg__add_sum(view, style_of(view, line->values, metric), ERG_PROCESSES, line->values,
                     metric, erg__is_partial(line, metric));
}

static int needed_width(erg_view *view, const erg_list_line *line, int metric)
{
    add_cell(view, line, metric);
    return erg__min(erg__line_measure(&view->line),
                    metric == ERG_PROCESS_JOB ? WIDEST_JOB : WIDEST_CELL);
}

static bool is_tree(const erg_view *view, const erg_process_list *list)
{
    return list == &view->tree_list;
}

static int sorted_metric(const erg_view *view, const erg_process_list *list)
{
    return is_tree(view, list) ? -1 : erg__orders[view->grouping.order].metric;
}

static int end_of_page(const erg_process_list *list)
{
    return erg__min(list->top + list->page, list->count);
}

static bool shows_a_stranger(const erg_process_list *list)
{
    for (int at = list->top; at < end_of_page(list); at++)
        if (!erg__is_true(erg__list_row(list, at)[ERG_PROCESS_LOCAL]))
            return true;
    return false;
}

static void fit(erg_view *view, const erg_process_list *list, erg_column *columns, int width)
{
    bool tree = is_tree(view, list);
    for (int i = 0; i < COMMAND; i++) {
        int metric = specs[i].metric, rank = tree ? specs[i].tree_rank : specs[i].rank;
        columns[i] = (erg_column){0};
        if (rank < 0 || (metric == ERG_PROCESS_JOB && !erg__list_has_jobs(list)))
            continue;
        columns[i].width = specs[i].width + (metric == ERG_PROCESS_GPU && width >= AIRY);
        columns[i].rank = metric == sorted_metric(view, list) ? erg__min(rank, 1) : rank;
        for (int position = list->top; position < end_of_page(list); position++)
            columns[i].width =
                erg__max(columns[i].width, needed_width(view, &list->lines[position], metric));
    }
    int least = tree ? width * 2 / 5 : width < AIRY ? width / 4 : width / 3;
    columns[COMMAND] = (erg_column){.width = erg__max(least, 7), .growth = width};
    int star = width < AIRY && shows_a_stranger(list); /* it needs a cell after the PID */
    columns[PID].width += star;
    erg__fit_columns(columns, COLUMN_COUNT, width, width >= AIRY ? 2 : 1);
    columns[PID].width -= star;
}

static erg_align alignment(int metric)
{
    return erg__holds_text(erg__metric(ERG_PROCESSES, metric)) ? ERG_LEFT : ERG_RIGHT;
}

static void draw_headings(erg_view *view, const erg_process_list *list, erg_area row,
                          const erg_column *columns)
{
    const erg_glyphs *glyphs = &view->theme.glyphs;
    for (int i = 0; i < COLUMN_COUNT; i++) {
        int metric = specs[i].metric;
        erg_area cell = erg__column_of(row, &columns[i]);
        bool sorted = metric == sorted_metric(view, list) && columns[i].width > 0;
        erg_style style = sorted ? view->theme.accent : view->theme.heading;
        const char *heading = erg__metric(ERG_PROCESSES, metric)->heading;
        erg__span_text(&view->line, style, 0, metric == ERG_PROCESS_POWER ? "~W" : heading);
        int taken = erg__line_draw(&view->line, cell, alignment(metric));
        int end = columns[i].x + (alignment(metric) == ERG_LEFT ? taken : columns[i].width);
        if (sorted)
            erg__draw_char(row, end, 0, style,
                           erg__order_falls(&view->grouping) ? glyphs->falling : glyphs->rising);
        for (int order = 0; order < ERG_ORDER_COUNT; order++)
            if (erg__orders[order].metric == metric)
                view->order_headings[order] = cell;
    }
}

/* What is not on a GPU, or whose command is unknown, stands back. */
static void draw_command(erg_view *view, erg_area cell, const erg_list_line *line, int shift)
{
    int before = put_line(view, line, shift + cell.width);
    bool plain =
        erg__known(line->values[ERG_PROCESS_COMMAND]) && erg__known(line->values[ERG_PROCESS_GPU]);
    erg__draw_shifted(view, cell, shift, plain ? 0 : view->theme.faint,
                      erg__buffer_text(&view->text));
    erg__restyle(erg__part(cell, 0, 0, before - shift, 1), 0,
                 erg__heads_group(line) ? view->theme.heading : view->theme.border);
}

/* A member does not repeat the user and the job that head its group. */
static bool repeats_group(const erg_list_line *line, int metric)
{
    return line->group && line->depth > 0 && erg__known(line->group->summary.values[metric]) &&
           (metric == ERG_PROCESS_USER || metric == ERG_PROCESS_JOB);
}

static void draw_line(erg_view *view, erg_area row, const erg_column *columns,
                      const erg_list_line *line, int shift)
{
    for (int i = 0; i < COMMAND; i++) {
        int metric = specs[i].metric;
        if (columns[i].width == 0)
            continue;
        add_cell(view, line, metric);
        if (repeats_group(line, metric))
            erg__span_style(&view->line, view->theme.faint);
        erg__line_draw(&view->line, erg__column_of(row, &columns[i]), alignment(metric));
        if (metric == ERG_PROCESS_PID && !erg__is_true(line->values[ERG_PROCESS_LOCAL]))
            erg__draw_char(row, columns[i].x + columns[i].width, 0,
                           view->theme.tones[ERG_TONE_WARNING] | ERG_BOLD, '*');
    }
    draw_command(view, erg__column_of(row, &columns[COMMAND]), line, shift);
    if (erg__heads_group(line))
        erg__restyle(row, ~(erg_style)ERG_DIM, ERG_BOLD);
}

/* No further than the end of the longest command on show. */
static void limit_shift(erg_view *view, erg_process_list *list, int width)
{
    int longest = 0;
    for (int position = list->top; list->shift > 0 && position < end_of_page(list); position++) {
        put_line(view, &list->lines[position], WHOLE);
        longest = erg__max(longest, (int)erg__text_width(erg__buffer_text(&view->text)));
    }
    list->shift = erg__clamp(list->shift, 0, longest - width);
}

static void mark(erg_view *view, erg_area row, bool selected, bool tagged)
{
    const erg_theme *theme = &view->theme;
    if (!selected && !tagged)
        return;
    erg__draw_char(row, 0, 0, 0, tagged ? theme->glyphs.tag : theme->glyphs.cursor);
    erg__restyle(row, 0, !tagged ? theme->cursor : theme->tagged | (selected ? ERG_REVERSE : 0));
}

static void draw_labels(erg_view *view, const erg_process_list *list, erg_box *box)
{
    erg__add_position(view, list->top, list->page, list->count, NULL);
    erg__draw_label(view, &box->bottom, ERG_RIGHT);
    if (!shows_a_stranger(list))
        return;
    erg__span_text(&view->line, view->theme.tones[ERG_TONE_WARNING] | ERG_BOLD, 1, "*");
    erg__span_text(&view->line, view->theme.faint, 1, " not a PID of ours");
    erg__draw_label(view, &box->bottom, ERG_LEFT);
}

void erg__draw_process_table(erg_view *view, erg_process_list *list, erg_area outside, erg_box *box)
{
    /* The cursor stands in the margin. */
    int margin = box->top.height;
    erg_area area =
        erg__part(outside, margin, margin, outside.width - 2 * margin, box->inside.height);
    erg_area headings = erg__cut_top(&area, area.height > 1);
    erg_area rows = erg__part(area, 1, 0, area.width - 1 - view->boxed, area.height);
    erg__list_fit(list, area.height);
    list->area = area;

    erg_column columns[COLUMN_COUNT];
    fit(view, list, columns, rows.width);
    limit_shift(view, list, erg__column_of(rows, &columns[COMMAND]).width);
    draw_headings(view, list, erg__part(headings, 1, 0, rows.width, 1), columns);
    for (int position = list->top; position < end_of_page(list); position++) {
        const erg_list_line *line = &list->lines[position];
        draw_line(view, erg__row_of(rows, position - list->top), columns, line, list->shift);
        mark(view, erg__row_of(area, position - list->top), line == erg__selected(list),
             erg__is_tagged(list, line));
    }
    draw_labels(view, list, box);
}
