/* The compact layout: a row for each GPU and each MIG device. */
#include "core/overlap.h"
#include "tui/columns.h"
#include "tui/panels.h"

enum {
    INDEX,
    NAME,
    UTIL,
    UTIL_BAR,
    UTIL_PAST,
    MEMORY,
    MEMORY_BAR,
    POWER,
    POWER_PAST,
    TEMPERATURE,
    FAN,
    CLOCK,
    ENERGY,
    USERS,
    STATE,
    STATE_DETAIL,
    COLUMN_COUNT
};

typedef enum { WORDS, NUMBER, FIGURE, BAR, PAST } kind;

static const struct {
    const char *heading;
    kind kind;
    int source; /* a gauge; for a number, a metric */
    erg_column size;
} specs[COLUMN_COUNT] = {
    [INDEX] = {"GPU", NUMBER, ERG_GPU_INDEX, {.width = 3}},
    [NAME] = {"NAME", WORDS, 0, {.width = 4, .rank = 14}},
    [UTIL] = {"UTIL", FIGURE, ERG_GAUGE_WORK, {.width = 4}},
    [UTIL_BAR] = {"", BAR, ERG_GAUGE_WORK, {.width = 6, .rank = 12, .growth = 14, .tight = true}},
    [UTIL_PAST] = {"", PAST, ERG_GAUGE_WORK, {.width = 8, .rank = 6, .growth = 52, .tight = true}},
    [MEMORY] = {"MEM GiB", FIGURE, ERG_GAUGE_MEMORY, {.width = 9, .rank = 2}},
    [MEMORY_BAR] = {"",
                    BAR,
                    ERG_GAUGE_MEMORY,
                    {.width = 5, .rank = 8, .growth = 15, .tight = true}},
    [POWER] = {"POWER W", FIGURE, ERG_GAUGE_THIRD, {.width = 7, .rank = 3}},
    [POWER_PAST] = {"",
                    PAST,
                    ERG_GAUGE_THIRD,
                    {.width = 8, .rank = 9, .growth = 52, .tight = true}},
    [TEMPERATURE] = {"TEMP", NUMBER, ERG_GPU_TEMPERATURE, {.width = 4, .rank = 4}},
    [FAN] = {"FAN", NUMBER, ERG_GPU_FAN, {.width = 4, .rank = 10}},
    [CLOCK] = {"CLOCK", NUMBER, ERG_GPU_SM_CLOCK, {.width = 7, .rank = 10}},
    [ENERGY] = {"ENERGY", NUMBER, ERG_GPU_ENERGY, {.width = 7, .rank = 7}},
    [USERS] = {"WHO", WORDS, 0, {.width = 5, .rank = 5}},
    [STATE] = {"STATE", WORDS, 0, {.width = 7, .rank = 1}},
    [STATE_DETAIL] = {"", WORDS, 0, {.rank = 13, .tight = true}},
};

enum {
    MIXED_NAME_RANK = 5,
    WIDEST_NAME = 24,
    WIDEST_USERS = 16,
    BLOCK_COLUMNS = 48,
    BLOCK_GAP = 3,
    AIRY = 110
};

static void add_cell(erg_view *view, int column, const erg_value *gpu, const erg_gauges *gauges)
{
    int source = specs[column].source;
    if (column == ENERGY && erg__is_integrated(gpu) && erg__known(gpu[source]))
        erg__span_text(&view->line, view->theme.faint, 0, "~");
    if (specs[column].kind == FIGURE)
        erg__add_gauge(view, &gauges->of[source], false);
    else if (column == TEMPERATURE)
        erg__add_temperature(view, 0, gpu);
    else if (specs[column].kind == NUMBER)
        erg__add_value(view, column == INDEX ? view->theme.title : 0, 0, ERG_GPUS, gpu, source);
    else if (column == NAME)
        erg__add_gpu_name(view, 0, 0, gpu);
    else if (column == USERS)
        erg__add_users(view, 0, gpu, NULL);
    else if (column == STATE)
        erg__add_gpu_state(view, 1, gpu);

    if (column == UTIL)
        erg__span_style(&view->line, erg__gauge_style(view, &gauges->of[source]));
}

static void widen_for(erg_view *view, erg_column *columns, const erg_value *gpu, int *whole_state)
{
    erg_gauges gauges = erg__gpu_gauges(gpu);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        add_cell(view, column, gpu, &gauges);
        if (column == STATE) {
            *whole_state = erg__max(*whole_state, erg__line_fit(&view->line, AIRY));
            erg__line_fit(&view->line, 0);
        }
        int width = erg__line_measure(&view->line);
        if (column == NAME || column == USERS)
            width = erg__min(width, column == NAME ? WIDEST_NAME : WIDEST_USERS);
        columns[column].width = erg__max(columns[column].width, width);
    }
}

static void fit(erg_view *view, erg_column *columns, int width)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        columns[column] = specs[column].size;
    int whole_state = 0;
    bool fans = false;
    for (int row = 0; row < erg__count(view, ERG_GPUS); row++) {
        const erg_value *gpu = erg__at(view, ERG_GPUS, row);
        widen_for(view, columns, gpu, &whole_state);
        fans = fans || erg__known(gpu[ERG_GPU_FAN]);
    }
    columns[STATE_DETAIL].width = erg__max(whole_state - columns[STATE].width, 0);
    if (erg__count(view, ERG_PROCESSES) == 0)
        columns[USERS].width = 0;
    if (!fans)
        columns[FAN].width = 0;
    if (!erg__gpus_are_alike(view))
        columns[NAME].rank = MIXED_NAME_RANK;
    if (erg__count(view, ERG_INSTANCES) > 0)
        columns[INDEX].width = 4;
    erg__fit_columns(columns, COLUMN_COUNT, width, width >= AIRY ? 2 : 1);
    if (columns[STATE_DETAIL].width > 0)
        columns[STATE].width += 1 + columns[STATE_DETAIL].width;
}

static erg_align alignment(int column)
{
    return specs[column].kind == NUMBER || specs[column].kind == FIGURE ? ERG_RIGHT : ERG_LEFT;
}

static bool has_unified_memory(const erg_view *view)
{
    for (int row = 0; row < erg__count(view, ERG_GPUS); row++)
        if (erg__is_true(erg__at(view, ERG_GPUS, row)[ERG_GPU_MEMORY_UNIFIED]))
            return true;
    return false;
}

static void draw_headings(erg_view *view, erg_area row, const erg_column *columns)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (specs[column].kind == PAST) {
            erg__span_text(&view->line, view->theme.faint, 1, "last ");
            erg__put_graph_span(erg__span(&view->line, view->theme.faint, 0), view,
                                columns[column].width, 1);
        } else {
            erg__span_text(&view->line, view->theme.heading, 0, specs[column].heading);
        }
        erg__line_draw(&view->line, erg__column_of(row, &columns[column]), alignment(column));
    }
}

static void draw_gpu(erg_view *view, erg_area row, const erg_column *columns, const erg_value *gpu)
{
    erg_gauges gauges = erg__gpu_gauges(gpu);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        erg_area cell = erg__column_of(row, &columns[column]);
        if (cell.width == 0)
            continue;
        if (specs[column].kind == BAR) {
            erg__draw_bar(view, cell, &gauges.of[specs[column].source]);
        } else if (specs[column].kind == PAST) {
            erg__draw_graph(view, cell, &gauges.of[specs[column].source]);
        } else {
            add_cell(view, column, gpu, &gauges);
            erg__line_draw(&view->line, cell, alignment(column));
        }
    }
    erg_style selected = erg__gpu_index_style(view, 0, gpu);
    if (selected)
        erg__restyle(erg__part(row, 0, 0, columns[INDEX].width + 1, 1), 0, selected);
}

static void draw_instance(erg_view *view, erg_area row, const erg_column *columns,
                          const erg_value *gpu, const erg_value *instance)
{
    erg_line *line = &view->line;
    erg__add_value(view, view->theme.faint, 0, ERG_GPUS, gpu, ERG_GPU_INDEX);
    erg__put_char(&line->text, ':');
    erg__add_value(view, view->theme.faint, 0, ERG_INSTANCES, instance, ERG_INSTANCE_INDEX);
    erg__line_draw(line, erg__column_of(row, &columns[INDEX]), ERG_RIGHT);

    /* The driver gives no use for a MIG device, so its profile takes those columns. */
    int from = columns[columns[NAME].width > 0 ? NAME : UTIL].x;
    int to = columns[UTIL_PAST].x + columns[UTIL_PAST].width;
    erg__add_instance_name(view, instance);
    erg__line_draw(line, erg__part(row, from, 0, to - from, 1), ERG_LEFT);

    erg_gauge memory = erg__instance_gauge(instance);
    erg__add_gauge(view, &memory, false);
    erg__line_draw(line, erg__column_of(row, &columns[MEMORY]), ERG_RIGHT);
    erg__draw_bar(view, erg__column_of(row, &columns[MEMORY_BAR]), &memory);
    erg__add_users(view, 0, gpu, instance);
    erg__line_draw(line, erg__column_of(row, &columns[columns[USERS].width > 0 ? USERS : STATE]),
                   ERG_LEFT);
}

static int count_lines(const erg_view *view)
{
    return erg__count(view, ERG_GPUS) + erg__count(view, ERG_INSTANCES);
}

static int count_blocks(const erg_view *view, int inside_width, int rows)
{
    return erg__clamp(erg__divide_up(count_lines(view), erg__max(rows, 1)), 1,
                      (inside_width + BLOCK_GAP) / (BLOCK_COLUMNS + BLOCK_GAP));
}

int erg__gpu_table_height(const erg_view *view, int width, int most_rows)
{
    int chrome = erg__border_rows(view) + 1;
    int blocks = count_blocks(view, erg__inside_width(view, width), most_rows - chrome);
    return erg__min(chrome + erg__divide_up(count_lines(view), blocks), most_rows);
}

typedef struct {
    erg_area body;
    int width, top, page;
} blocks;

/* Empty for a line that is scrolled out of sight. */
static erg_area place_of(const blocks *table, int line)
{
    int at = line - table->top, rows = table->body.height;
    if (at < 0 || at >= table->page)
        return erg__part(table->body, 0, 0, 0, 0);
    return erg__part(table->body, at / rows * (table->width + BLOCK_GAP), at % rows, table->width,
                     1);
}

static void draw_lines(erg_view *view, const blocks *table, const erg_column *columns)
{
    for (int row = 0, line = 0; row < erg__count(view, ERG_GPUS); row++) {
        const erg_value *gpu = erg__at(view, ERG_GPUS, row);
        draw_gpu(view, place_of(table, line++), columns, gpu);
        int first, count = erg__instances_of(view, gpu, &first);
        for (int i = 0; i < count; i++)
            draw_instance(view, place_of(table, line++), columns, gpu,
                          erg__at(view, ERG_INSTANCES, first + i));
    }
}

static void draw_labels(erg_view *view, erg_box *box, const blocks *table)
{
    erg__span_text(&view->line, view->theme.title, 0, "GPUs");
    erg__draw_label(view, &box->top, ERG_LEFT);
    erg__add_gpu_summary(view);
    erg__draw_label(view, &box->top, ERG_RIGHT);
    erg__add_position(view, table->top, table->page, count_lines(view), "[ ]");
    erg__draw_label(view, &box->bottom, ERG_RIGHT);
    for (int row = 0, said = 0; row < erg__count(view, ERG_GPUS); row++) {
        const erg_value *gpu = erg__at(view, ERG_GPUS, row);
        if (!erg__shares_power(gpu))
            continue;
        erg_buffer *text = erg__span(&view->line, view->theme.tones[ERG_TONE_WARNING], said > 0);
        erg__put(text, said++ > 0 ? "; " : "");
        erg__put_sharing(text, gpu);
    }
    erg__draw_label(view, &box->bottom, ERG_LEFT);
    if (has_unified_memory(view))
        erg__span_text(&view->line, view->theme.faint, 0, "unified memory: shared with the host");
    erg__draw_label(view, &box->bottom, ERG_LEFT);
    for (int row = 0; row < erg__count(view, ERG_GPUS) && view->line.count == 0; row++)
        if (erg__is_integrated(erg__at(view, ERG_GPUS, row)))
            erg__span_text(&view->line, view->theme.faint, 1, "~ energy integrated from power");
    erg__draw_label(view, &box->bottom, ERG_LEFT);
}

void erg__draw_gpu_table(erg_view *view, erg_area area)
{
    erg_box box = erg__draw_box(view, area);
    erg_area headings = erg__cut_top(&box.inside, box.inside.height > 1);
    int count = count_blocks(view, box.inside.width, box.inside.height);
    blocks table = {.body = box.inside,
                    .width = (box.inside.width + BLOCK_GAP) / count - BLOCK_GAP,
                    .page = count * box.inside.height};
    table.top = erg__scroll_fit(&view->gpu_scroll, count_lines(view), table.page);

    erg_column columns[COLUMN_COUNT];
    fit(view, columns, table.width);
    for (int block = 0; block < count; block++) {
        int x = block * (table.width + BLOCK_GAP);
        draw_headings(view, erg__part(headings, x, 0, table.width, 1), columns);
        erg__fill(erg__part(box.inside, x - 2, 0, 1, box.inside.height), view->theme.border,
                  view->theme.glyphs.down);
    }
    draw_lines(view, &table, columns);
    draw_labels(view, &box, &table);
}
