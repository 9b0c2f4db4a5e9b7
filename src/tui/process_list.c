#include "tui/process_list.h"

#include "core/text.h"
#include "tui/grid.h"

#include <stdlib.h>
#include <string.h>

const erg_order erg__orders[ERG_ORDER_COUNT] = {
    {'n', ERG_PROCESS_GPU, false, "GPU"},      {'p', ERG_PROCESS_PID, false, "PID"},
    {'u', ERG_PROCESS_USER, false, "user"},    {'g', ERG_PROCESS_GPU_MEMORY, true, "GPU-mem"},
    {'s', ERG_PROCESS_SM, true, "SM"},         {'b', ERG_PROCESS_MEMORY_UTIL, true, "MBW"},
    {'c', ERG_PROCESS_CPU, true, "CPU"},       {'m', ERG_PROCESS_RSS, true, "RSS"},
    {'t', ERG_PROCESS_ELAPSED, true, "time"},  {'w', ERG_PROCESS_POWER, true, "watts"},
    {'e', ERG_PROCESS_ENERGY, true, "energy"},
};

/* What is unknown comes last in both directions. */
static bool precedes(const erg_process_list *list, int row, int other_row)
{
    int id = erg__orders[list->order].metric;
    erg_value a = erg__row(list->frame, ERG_PROCESSES, (size_t)row)[id];
    erg_value b = erg__row(list->frame, ERG_PROCESSES, (size_t)other_row)[id];
    if (!erg__known(a) || !erg__known(b))
        return erg__known(a);
    int sign = erg__compare(erg__metric(ERG_PROCESSES, id), a, b);
    return erg__list_falls(list) ? sign > 0 : sign < 0;
}

static void merge(erg_process_list *list, int from, int middle, int to)
{
    int *rows = list->rows, *spare = list->rows + list->count;
    if (!precedes(list, rows[middle], rows[middle - 1]))
        return;
    memcpy(spare + from, rows + from, (size_t)(middle - from) * sizeof *rows);
    for (int left = from, right = middle, at = from; left < middle; at++) {
        bool take_right = right < to && precedes(list, rows[right], spare[left]);
        rows[at] = take_right ? rows[right++] : spare[left++];
    }
}

/* Not qsort, which allocates, takes no context, and may shuffle equal rows from frame to frame. */
static void sort(erg_process_list *list)
{
    for (int position = 0; position < list->count; position++)
        list->rows[position] = position;
    for (int run = 1; run < list->count; run *= 2)
        for (int from = 0; from + run < list->count; from += 2 * run)
            merge(list, from, from + run, erg__min(from + 2 * run, list->count));
}

static int64_t number_of(erg_value value)
{
    return erg__known(value) ? value.integer : -1;
}

static const char *id_of(const erg_value *row)
{
    return erg__known(row[ERG_PROCESS_ID]) ? row[ERG_PROCESS_ID].text : "";
}

static void select_at(erg_process_list *list, int position)
{
    const erg_value *row = erg__list_row(list, position);
    list->selected = true;
    list->cursor = position;
    erg__copy_text(list->id, sizeof list->id, id_of(row));
    list->pid = number_of(row[ERG_PROCESS_PID]);
    list->gpu = number_of(row[ERG_PROCESS_GPU]);
    list->instance = number_of(row[ERG_PROCESS_INSTANCE]);
}

/* A process may have a row on several GPUs: the same one is best, and any other will do. */
static void follow(erg_process_list *list)
{
    int found = -1;
    for (int position = 0; position < list->count; position++) {
        const erg_value *row = erg__list_row(list, position);
        if (number_of(row[ERG_PROCESS_PID]) != list->pid ||
            strncmp(id_of(row), list->id, sizeof list->id - 1) != 0)
            continue;
        if (found < 0 || (number_of(row[ERG_PROCESS_GPU]) == list->gpu &&
                          number_of(row[ERG_PROCESS_INSTANCE]) == list->instance))
            found = position;
    }
    list->selected = found >= 0;
    if (list->selected)
        select_at(list, found);
}

void erg__list_sort(erg_process_list *list, int order, bool inverted)
{
    list->order = order;
    list->inverted = inverted;
    sort(list);
    if (list->selected)
        follow(list);
    else
        list->cursor = list->top = 0;
}

bool erg__list_update(erg_process_list *list, const erg_frame *frame)
{
    size_t count = erg__rows(frame, ERG_PROCESSES);
    bool room = ERG_RESERVE(list->rows, list->capacity, 2 * count);
    list->frame = frame;
    list->count = room ? (int)count : 0;
    sort(list);
    if (list->selected)
        follow(list);
    return room;
}

void erg__list_move(erg_process_list *list, int by)
{
    if (list->count == 0)
        return;
    /* The first step only brings the cursor out, on the page that is showing. */
    if (!list->selected) {
        list->cursor = erg__clamp(list->cursor, list->top, list->top + list->page - 1);
        by = abs(by) == 1 ? 0 : by;
    }
    select_at(list, erg__clamp(list->cursor + by, 0, list->count - 1));
}

void erg__list_fit(erg_process_list *list, int page)
{
    list->page = erg__max(page, 1);
    if (list->selected)
        list->top = erg__clamp(list->top, list->cursor - list->page + 1, list->cursor);
    list->top = erg__clamp(list->top, 0, list->count - list->page);
}

void erg__list_free(erg_process_list *list)
{
    free(list->rows);
    *list = (erg_process_list){0};
}
