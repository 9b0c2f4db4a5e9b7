/* The main screen's fields and keys; layout.c draws it. */
#include "core/text.h"
#include "tui/panels.h"

void erg__tui_fields(erg_fields *fields)
{
    static const int gpu_metrics[] = {
        ERG_GPU_INDEX,         ERG_GPU_NAME,           ERG_GPU_DRIVER_VERSION,
        ERG_GPU_CUDA_VERSION,  ERG_GPU_STATE,          ERG_GPU_ACTIVITY,
        ERG_GPU_ACTIVITY_TIME, ERG_GPU_UTIL,           ERG_GPU_MEMORY_USED,
        ERG_GPU_MEMORY_TOTAL,  ERG_GPU_MEMORY_UNIFIED, ERG_GPU_TEMPERATURE,
        ERG_GPU_FAN,           ERG_GPU_SM_CLOCK,       ERG_GPU_MAX_SM_CLOCK,
        ERG_GPU_THROTTLE,      ERG_GPU_POWER,          ERG_GPU_POWER_INCLUDES,
        ERG_GPU_POWER_LIMIT,   ERG_GPU_ENERGY,         ERG_GPU_XID_COUNT,
        ERG_GPU_PROCESS_COUNT, ERG_GPU_MIG_MODE,       ERG_GPU_IDLE_POWER,
        ERG_GPU_IDLE_ENERGY,   ERG_GPU_PROCESS_ENERGY, ERG_GPU_UNATTRIBUTED_ENERGY,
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
    for (int i = 0; i < ERG_ORDER_COUNT; i++) {
        erg__put_format(erg__span(&view->line, view->theme.key, 0), " %c", erg__orders[i].key);
        erg__put_format(erg__span(&view->line, view->theme.faint, 0), " %s", erg__orders[i].name);
    }
    erg__span_text(&view->line, view->theme.faint, 1, "  (a capital inverts)");
}

static void add_filter_hints(erg_view *view)
{
    erg__span_text(&view->line, view->theme.title, 0, " Filter: ");
    erg__put_visible(erg__span(&view->line, 0, 0), view->grouping.filter, view->look.ascii);
    erg__span_text(&view->line, ERG_REVERSE, 0, " ");
    erg__add_hint(view, 1, "Enter", "keep");
    erg__add_hint(view, 1, "Esc", "clear");
}

/* Those for the selected line, if there is one. */
static void add_list_hints(erg_view *view)
{
    const erg_list_line *line = erg__selected(&view->processes);
    if (!line && view->processes.tags.count == 0) {
        erg__add_hint(view, 2, view->theme.glyphs.up_down, "select");
        erg__add_hint(view, 4, "o", "sort");
        erg__add_hint(view, 6, "g", "group");
        erg__add_hint(view, 5, "F4", "filter");
        erg__add_hint(view, 3, "t", "tree");
        return;
    }
    erg__add_hint(view, 2, "Enter", "graphs");
    erg__add_hint(view, 2, "t", "tree");
    erg__add_hint(view, 2, "e", "env");
    if (line && line->group)
        erg__add_hint(view, 2, "z", line->group->folded ? "unfold" : "fold");
    if (!view->player)
        erg__add_hint(view, 2, "Space", "tag");
    if (!view->readonly)
        erg__add_hint(view, 2, "T/K/I", "signal");
}

static void add_hints(erg_view *view)
{
    if (view->typing != ERG_TYPING_NOTHING) {
        (view->typing == ERG_TYPING_ORDER ? add_order_hints : add_filter_hints)(view);
        return;
    }
    erg__add_hint(view, 1, "h", "help");
    if (!view->boxed && view->gpu_scroll.last > 0)
        erg__add_hint(view, 1, "[ ]", "more GPUs");
    if (view->processes.count > 0)
        add_list_hints(view);
    if (view->frame && erg__count(view, ERG_GPUS) > 0) {
        erg__add_hint(view, 3, "w", "energy");
        erg__add_hint(view, 7, "d", "GPU details");
        erg__add_hint(view, 8, "E", "events");
        erg__add_hint(view, 9, "a/f/c", "layout");
    }
    erg__add_hint(view, 0, "q", "quit");
}

/* After a change of order or of content, a list without a cursor shows its beginning. */
static void relist_from_top(erg_view *view)
{
    erg__view_relist(view);
    if (!view->processes.selected)
        view->processes.cursor = view->processes.top = 0;
}

static void sort(erg_view *view, int order, bool inverted)
{
    view->grouping.order = (order + ERG_ORDER_COUNT) % ERG_ORDER_COUNT;
    view->grouping.inverted = inverted;
    relist_from_top(view);
}

/* ---- Keys that are not in the table: the letter of an order, and a filter's text ---- */

static bool type_order(erg_view *view, erg_key key)
{
    view->typing = ERG_TYPING_NOTHING;
    for (int i = 0; i < ERG_ORDER_COUNT; i++) {
        if (key == erg__orders[i].key || key == erg__orders[i].key - 'a' + 'A') {
            sort(view, i, key != erg__orders[i].key);
            return true;
        }
    }
    /* Whatever else was meant, it was not a signal. */
    return key == ERG_KEY_ESCAPE || key == 'k' || key == 'K' || key == 'I';
}

static bool type_filter(erg_view *view, erg_key key)
{
    char *filter = view->grouping.filter;
    if (!erg__edit_text(filter, sizeof view->grouping.filter, key)) {
        view->typing = ERG_TYPING_NOTHING;
        if (key != ERG_KEY_ESCAPE)
            return key == ERG_KEY_ENTER;
        filter[0] = '\0';
    }
    relist_from_top(view);
    return true;
}

static bool take_key(erg_view *view, erg_key key)
{
    return view->typing != ERG_TYPING_NOTHING &&
           (view->typing == ERG_TYPING_ORDER ? type_order : type_filter)(view, key);
}

/* ---- Actions ---- */

/* The cursor goes to the line that heads its group. Returns that group, or NULL. */
static const erg_group *leave_member(erg_process_list *list)
{
    while (list->selected && list->lines[list->cursor].depth > 0)
        erg__list_select(list, list->cursor - 1);
    return list->selected ? list->lines[list->cursor].group : NULL;
}

static void fold(erg_view *view)
{
    const erg_group *group = leave_member(&view->processes);
    if (!group)
        return;
    if (!erg__ids_set(&view->grouping.opened, group->id, group->folded) ||
        !erg__ids_set(&view->grouping.closed, group->id, !group->folded))
        view->failed = true;
    erg__view_relist(view);
}

static void fold_all(erg_view *view, erg_folding folding)
{
    if (folding == ERG_FOLD_ALL)
        leave_member(&view->processes);
    view->grouping.folding = folding;
    view->grouping.opened.count = view->grouping.closed.count = 0;
    erg__view_relist(view);
}

/* On a heading it sorts, and on a selected group it folds. */
static bool click(erg_view *view)
{
    const erg_process_list *list = &view->processes;
    const erg_grouping *grouping = &view->grouping;
    for (int order = 0; order < ERG_ORDER_COUNT; order++) {
        if (erg__holds(view->order_headings[order], view->pointer_x, view->pointer_y)) {
            sort(view, order, order == grouping->order && !grouping->inverted);
            return true;
        }
    }
    if (!erg__heads_group(erg__selected(list)) ||
        !erg__holds(erg__row_of(list->area, list->cursor - list->top), view->pointer_x,
                    view->pointer_y))
        return false;
    fold(view);
    return true;
}

/* The GPUs and the processes page as if they were one long screen. */
static bool page_gpus(erg_view *view, erg_action action)
{
    erg_scroll *gpus = &view->gpu_scroll;
    bool down = action == ERG_DO_PAGE_DOWN;
    if (down ? gpus->top == gpus->last : gpus->top == 0 || view->processes.top > 0)
        return false;
    erg__scroll_by(gpus, erg__action_step(action, gpus->page));
    return true;
}

static bool arrange(erg_view *view, erg_action action)
{
    erg_grouping *grouping = &view->grouping;
    if (action == ERG_DO_SORT || action == ERG_DO_FILTER) {
        view->typing = action == ERG_DO_SORT ? ERG_TYPING_ORDER : ERG_TYPING_FILTER;
    } else if (action == ERG_DO_SORT_PREVIOUS || action == ERG_DO_SORT_NEXT) {
        sort(view, grouping->order + (action == ERG_DO_SORT_NEXT ? 1 : -1), false);
    } else if (action == ERG_DO_INVERT) {
        sort(view, grouping->order, !grouping->inverted);
    } else if (action == ERG_DO_GROUP) {
        grouping->by = (grouping->by + 1) % ERG_BY_COUNT;
        relist_from_top(view);
    } else if (action == ERG_DO_FOLD) {
        fold(view);
    } else if (action == ERG_DO_FOLD_ALL || action == ERG_DO_UNFOLD_ALL) {
        fold_all(view, action == ERG_DO_FOLD_ALL ? ERG_FOLD_ALL : ERG_FOLD_NONE);
    } else if (action == ERG_DO_CLEAR) {
        grouping->filter[0] = '\0';
        erg__view_relist(view);
    } else {
        return false;
    }
    return true;
}

static bool act(erg_view *view, erg_action action)
{
    if (action == ERG_DO_AUTO || action == ERG_DO_FULL || action == ERG_DO_COMPACT) {
        view->layout = action == ERG_DO_AUTO   ? ERG_LAYOUT_AUTO
                       : action == ERG_DO_FULL ? ERG_LAYOUT_FULL
                                               : ERG_LAYOUT_COMPACT;
        view->gpu_scroll.top = 0;
        return true;
    }
    bool paging = action == ERG_DO_PAGE_UP || action == ERG_DO_PAGE_DOWN;
    return (paging && page_gpus(view, action)) || (action == ERG_DO_CLICK && click(view)) ||
           erg__list_act(view, &view->processes, action) || arrange(view, action);
}

const erg_screen erg__main_screen = {.place = ERG_ON_MAIN,
                                     .draw = erg__draw_main,
                                     .add_hints = add_hints,
                                     .take_key = take_key,
                                     .act = act,
                                     .needs_frame = true};
