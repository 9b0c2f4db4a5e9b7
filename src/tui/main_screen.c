/* The main screen's fields and keys; layout.c draws it. */
#include "tui/panels.h"

enum { SHIFT_CELLS = 8, LONGEST_SHIFT = 1 << 20 };

void erg__tui_fields(erg_fields *fields)
{
    static const int gpu_metrics[] = {
        ERG_GPU_INDEX,
        ERG_GPU_NAME,
        ERG_GPU_DRIVER_VERSION,
        ERG_GPU_CUDA_VERSION,
        ERG_GPU_STATE,
        ERG_GPU_ACTIVITY,
        ERG_GPU_ACTIVITY_TIME,
        ERG_GPU_UTIL,
        ERG_GPU_MEMORY_USED,
        ERG_GPU_MEMORY_TOTAL,
        ERG_GPU_MEMORY_UNIFIED,
        ERG_GPU_TEMPERATURE,
        ERG_GPU_FAN,
        ERG_GPU_SM_CLOCK,
        ERG_GPU_MAX_SM_CLOCK,
        ERG_GPU_THROTTLE,
        ERG_GPU_POWER,
        ERG_GPU_POWER_LIMIT,
        ERG_GPU_ENERGY,
        ERG_GPU_XID_COUNT,
        ERG_GPU_PROCESS_COUNT,
        ERG_GPU_MIG_MODE,
        ERG_GPU_IDLE_POWER,
        ERG_GPU_IDLE_ENERGY,
        ERG_GPU_PROCESS_ENERGY,
        ERG_GPU_UNATTRIBUTED_ENERGY,
        ERG_GPU_ENERGY_METHOD,
    };
    for (size_t i = 0; i < ERG_LENGTH(gpu_metrics); i++)
        erg__fields_add(fields, ERG_GPUS, gpu_metrics[i]);
    /* The CPUs' rows come unasked. Asking would add a lasting notice where they cannot be read. */
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        for (int id = 0;
             table != ERG_GPUS && table != ERG_CPUS && id < (int)erg__tables[table].width; id++)
            if (erg__metric(table, id)->cadence <= ERG_READ_ONCE)
                erg__fields_add(fields, table, id);
}

static void add_order_hints(erg_view *view)
{
    erg__span_text(&view->line, view->theme.title, 1, " Sort:");
    for (int i = 0; i < ERG_ORDER_COUNT; i++)
        erg__add_hint(view, 0, (const char[]){erg__orders[i].key, '\0'}, erg__orders[i].name);
    erg__span_text(&view->line, view->theme.faint, 2, "  (a capital inverts)");
}

static void add_hints(erg_view *view)
{
    if (view->choosing_order) {
        add_order_hints(view);
        return;
    }
    erg__add_hint(view, 1, "h", "help");
    if (!view->boxed && view->gpu_scroll.last > 0)
        erg__add_hint(view, 1, "[ ]", "more GPUs");
    if (view->processes.count > 0) {
        erg__add_hint(view, 3, view->theme.glyphs.up_down, "select");
        erg__add_hint(view, 7, view->theme.glyphs.left_right, "scroll");
        erg__add_hint(view, 4, "o", "sort");
        erg__add_hint(view, 6, "/", "invert");
    }
    if (view->frame && erg__count(view, ERG_GPUS) > 0) {
        erg__add_hint(view, 2, "d", "GPU details");
        erg__add_hint(view, 2, "w", "energy");
        erg__add_hint(view, 5, "a/f/c", "layout");
    }
    erg__add_hint(view, 0, "q", "quit");
}

static bool choose_order(erg_process_list *list, erg_key key)
{
    for (int i = 0; i < ERG_ORDER_COUNT; i++) {
        if (key == erg__orders[i].key || key == erg__orders[i].key - 'a' + 'A') {
            erg__list_sort(list, i, key != erg__orders[i].key);
            return true;
        }
    }
    return key == ERG_KEY_ESCAPE;
}

static bool on_list_key(erg_process_list *list, erg_key key)
{
    int step = erg__key_step(key, list->page);
    if (step != 0)
        erg__list_move(list, step);
    else if (key == ERG_KEY_ESCAPE)
        list->selected = false;
    else if (key == '/')
        erg__list_sort(list, list->order, !list->inverted);
    else if (key == ',' || key == '<')
        erg__list_sort(list, (list->order + ERG_ORDER_COUNT - 1) % ERG_ORDER_COUNT, false);
    else if (key == '.' || key == '>')
        erg__list_sort(list, (list->order + 1) % ERG_ORDER_COUNT, false);
    else if (key == ERG_KEY_LEFT || key == (ERG_KEY_ALT | 'h'))
        list->shift = erg__max(list->shift - SHIFT_CELLS, 0);
    else if (key == ERG_KEY_RIGHT || key == (ERG_KEY_ALT | 'l'))
        list->shift = erg__min(list->shift + SHIFT_CELLS, LONGEST_SHIFT);
    else if (key == '^' || key == ERG_KEY_CTRL('A'))
        list->shift = 0;
    else if (key == '$' || key == ERG_KEY_CTRL('E'))
        list->shift = LONGEST_SHIFT;
    else
        return false;
    return true;
}

static void set_layout(erg_view *view, erg_layout layout)
{
    view->layout = layout;
    view->gpu_scroll.top = 0;
}

/* On the selected process's GPU, if there is one. */
static void open_details(erg_view *view)
{
    for (int row = 0; view->processes.selected && row < erg__count(view, ERG_GPUS); row++)
        if (erg__at(view, ERG_GPUS, row)[ERG_GPU_INDEX].integer == view->processes.gpu)
            view->details_gpu = row;
    erg__view_open(view, &erg__details_screen);
}

static bool on_key(erg_view *view, erg_key key)
{
    bool choosing = view->choosing_order;
    view->choosing_order = key == 'o';
    if (key == 'o' || (choosing && choose_order(&view->processes, key)))
        return true;

    if (key == 'a')
        set_layout(view, ERG_LAYOUT_AUTO);
    else if (key == 'f')
        set_layout(view, ERG_LAYOUT_FULL);
    else if (key == 'c')
        set_layout(view, ERG_LAYOUT_COMPACT);
    else if (key == '[' || key == (ERG_KEY_ALT | 'K'))
        erg__scroll_by(&view->gpu_scroll, -view->gpu_scroll.page);
    else if (key == ']' || key == (ERG_KEY_ALT | 'J'))
        erg__scroll_by(&view->gpu_scroll, view->gpu_scroll.page);
    else if (key == 'd')
        open_details(view);
    else if (key == 'w')
        erg__view_open(view, &erg__energy_screen);
    else if (key == 'n')
        erg__view_open(view, &erg__notices_screen);
    else
        return on_list_key(&view->processes, key);
    return true;
}

const erg_screen erg__main_screen = {
    .draw = erg__draw_main, .add_hints = add_hints, .key = on_key, .needs_frame = true};
