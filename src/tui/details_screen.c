/* Every metric of one GPU, straight from the metric table. */
#include "core/text.h"
#include "tui/panels.h"

#include <stdlib.h>

enum {
    LABEL_CELLS = 23,
    NARROW_COLUMN = 36,
    ROOMY_COLUMN = 46, /* a UUID fits */
    GAP = 3,
    EXPLANATION_ROWS = 3,
    TALLEST_CARD = 40,
};

/* The slow ones too, which is why they are asked for only while this screen is open. */
static void add_fields(erg_fields *fields)
{
    for (int id = 0; id < ERG_GPUS_WIDTH; id++)
        erg__fields_add(fields, ERG_GPUS, id);
}

static void put_numbers(erg_view *view, erg_buffer *out, const erg_metric *metric, const char *list)
{
    erg_metric item = *metric;
    item.type = ERG_TYPE_INTEGER;
    for (;;) {
        char *end;
        long long number = strtoll(list, &end, 10);
        erg__put_human(out, &item, end > list ? erg__integer(number) : erg__missing(ERG_NONE),
                       &view->look);
        if (*end != ';')
            return;
        erg__put_char(out, ' ');
        list = end + 1;
    }
}

static void put_value(erg_view *view, erg_buffer *out, const erg_value *gpu, int id)
{
    const erg_metric *metric = erg__metric(ERG_GPUS, id);
    if (metric->type == ERG_TYPE_NUMBERS && erg__known(gpu[id]))
        put_numbers(view, out, metric, gpu[id].text);
    else
        erg__put_human(out, metric, gpu[id], &view->look);
}

/* The key as words, without its unit: the value has its own, which may be another. */
static void put_label(erg_buffer *out, const erg_metric *metric)
{
    const char *end = metric->key + strlen(metric->key);
    if (metric->unit == ERG_UNIT_BYTES_PER_S)
        end = strstr(metric->key, "_bytes");
    else if (metric->unit != ERG_UNIT_PLAIN)
        end = strrchr(metric->key, '_');
    for (const char *at = metric->key; *at && at != end; at++)
        erg__put_bytes(out, *at == '_' ? " " : at, 1);
}

static void draw_metric(erg_view *view, erg_area row, const erg_value *gpu, int id)
{
    erg_area rest = row;
    put_label(erg__span(&view->line, view->theme.heading, 0), erg__metric(ERG_GPUS, id));
    int key_cells = erg__line_draw(&view->line, rest, ERG_LEFT);

    erg_style style = erg__known(gpu[id]) ? 0 : erg__reason_style(view, gpu[id].status);
    put_value(view, erg__span(&view->line, style, 0), gpu, id);
    int room = row.width - erg__line_fit(&view->line, row.width);
    erg__cut_left(&rest, erg__clamp(room, key_cells + 1, LABEL_CELLS));
    erg__line_draw(&view->line, rest, ERG_LEFT);
    if (id == view->details_metric)
        erg__restyle(row, 0, view->theme.cursor);
}

static int count_columns(int width)
{
    int narrow = erg__clamp((width + GAP) / (NARROW_COLUMN + GAP), 1, 2);
    return erg__max((width + GAP) / (ROOMY_COLUMN + GAP), narrow);
}

/* Down the columns, a page at a time. */
static void draw_metrics(erg_view *view, erg_box *box, const erg_value *gpu)
{
    int columns = count_columns(box->inside.width), step = (box->inside.width + GAP) / columns;
    int rows = erg__clamp(erg__divide_up(ERG_GPUS_WIDTH, columns), 1, box->inside.height);
    int page = view->scroll.page = rows * columns, top = view->details_metric / page * page;
    for (int at = 0; at < page && top + at < ERG_GPUS_WIDTH; at++)
        draw_metric(view, erg__part(box->inside, at / rows * step, at % rows, step - GAP, 1), gpu,
                    top + at);
    erg__add_position(view, top, page, ERG_GPUS_WIDTH, "PgDn");
    erg__draw_label(view, &box->bottom, ERG_RIGHT);
}

/* What the selected metric means, and its value in full. */
static void draw_explanation(erg_view *view, erg_box *box, const erg_value *gpu)
{
    const erg_metric *metric = erg__metric(ERG_GPUS, view->details_metric);
    erg_box below = erg__split_box(view, box, EXPLANATION_ROWS);
    erg__span_text(&view->line, view->theme.accent, 0, metric->key);
    erg__draw_label(view, &below.top, ERG_LEFT);

    erg__buffer_clear(&view->text);
    for (const char *at = metric->help; *at; at++)
        erg__put_repeat(&view->text, *at, *at != '`');
    int y =
        erg__draw_wrapped(view, below.inside, 0, view->theme.faint, erg__buffer_text(&view->text));
    erg__buffer_clear(&view->text);
    put_value(view, &view->text, gpu, view->details_metric);
    erg__draw_wrapped(view, below.inside, y, 0, erg__buffer_text(&view->text));
}

static void draw_card(erg_view *view, erg_area *body, const erg_value *gpu)
{
    int first, instances = erg__instances_of(view, gpu, &first);
    int rows = erg__divide_up(ERG_GPUS_WIDTH, count_columns(erg__inside_width(view, body->width)));
    int spare = body->height - rows - EXPLANATION_ROWS - 3;
    if (view->boxed && body->width >= ERG_CARD_COLUMNS && spare >= ERG_CARD_ROWS + instances)
        erg__draw_gpu_card(view, erg__cut_top(body, erg__min(spare, TALLEST_CARD + instances)),
                           gpu);
}

static void draw(erg_view *view, erg_area body)
{
    int count = erg__count(view, ERG_GPUS);
    if (count == 0) {
        erg__draw_notices(view, body);
        return;
    }
    view->details_gpu = erg__min(view->details_gpu, count - 1);
    const erg_value *gpu = erg__at(view, ERG_GPUS, view->details_gpu);
    draw_card(view, &body, gpu);

    erg_box box = erg__draw_box(view, body);
    erg__span_text(&view->line, view->theme.title, 0, "Details of GPU ");
    erg__add_value(view, view->theme.title, 0, ERG_GPUS, gpu, ERG_GPU_INDEX);
    erg__draw_label(view, &box.top, ERG_LEFT);
    erg__add_gpu_state(view, 1, gpu);
    erg__draw_label(view, &box.top, ERG_RIGHT);
    if (view->boxed)
        draw_explanation(view, &box, gpu);
    draw_metrics(view, &box, gpu);
}

static void add_hints(erg_view *view)
{
    erg__add_hint(view, 3, "h", "help");
    if (view->frame && erg__count(view, ERG_GPUS) > 1)
        erg__add_hint(view, 1, view->theme.glyphs.left_right, "other GPU");
    erg__add_hint(view, 2, view->theme.glyphs.up_down, "explain a figure");
    erg__add_hint(view, 0, "q", "back");
}

/* On the selected process's GPU, if there is one. */
static void opened(erg_view *view)
{
    for (int row = 0; view->processes.selected && row < erg__count(view, ERG_GPUS); row++)
        if (erg__at(view, ERG_GPUS, row)[ERG_GPU_INDEX].integer == view->processes.gpu)
            view->details_gpu = row;
}

static bool act(erg_view *view, erg_action action)
{
    int count = view->frame ? erg__max(erg__count(view, ERG_GPUS), 1) : 1;
    int step = erg__action_step(action, view->scroll.page);
    if (step != 0)
        view->details_metric = erg__clamp(view->details_metric + step, 0, ERG_GPUS_WIDTH - 1);
    else if (action == ERG_DO_RIGHT)
        view->details_gpu = (view->details_gpu + 1) % count;
    else if (action == ERG_DO_LEFT)
        view->details_gpu = (view->details_gpu + count - 1) % count;
    else
        return false;
    return true;
}

const erg_screen erg__details_screen = {.place = ERG_ON_PAGE,
                                        .opened = opened,
                                        .add_fields = add_fields,
                                        .draw = draw,
                                        .add_hints = add_hints,
                                        .act = act,
                                        .needs_frame = true};
