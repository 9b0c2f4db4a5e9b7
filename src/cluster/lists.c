#include "cluster/lists.h"

#include "core/words.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
const erg_list_form erg__lists[] = {
    [ERG_LIST_NODES] = {"Nodes", "No node", ERG_SHOW_STATE, {
        {"NODE", ERG_SHOW_NAME, 0, 12}, {"STATE", ERG_SHOW_STATE, 0, 0}, {"GPUS", ERG_SHOW_MAP, 2, 0},
        {"FREE", ERG_SHOW_FREE, 1, 0}, {"HELD", ERG_SHOW_HELD, 4, 0}, {"UTIL", ERG_SHOW_UTIL, 5, 0},
        {"MEMORY", ERG_SHOW_MEMORY, 7, 0}, {"POWER", ERG_SHOW_POWER, 3, 0},
        {"MODEL", ERG_SHOW_MODEL, 8, 10}, {"USERS", ERG_SHOW_USER, 6, 12}}},
    [ERG_LIST_FREE] = {"Free GPUs", "No GPU is free", ERG_SHOW_NODE_FREE, {
        {"NODE", ERG_SHOW_NAME, 0, 12}, {"GPU", ERG_SHOW_INDEX, 0, 0}, {"MODEL", ERG_SHOW_MODEL, 2, 10},
        {"FREE MEMORY", ERG_SHOW_UNUSED, 1, 0}, {"FREE ON NODE", ERG_SHOW_NODE_FREE, 3, 0},
        {"POWER", ERG_SHOW_POWER, 4, 0}}},
    [ERG_LIST_HELD] = {"Held GPUs", "No GPU is held idle", ERG_SHOW_HELD_FOR, {
        {"NODE", ERG_SHOW_NAME, 0, 9}, {"GPU", ERG_SHOW_INDEX, 0, 0}, {"USER", ERG_SHOW_USER, 1, 8},
        {"IDLE", ERG_SHOW_HELD_FOR, 2, 0}, {"MEMORY", ERG_SHOW_USED, 3, 0}, {"POWER", ERG_SHOW_POWER, 4, 0},
        {"MODEL", ERG_SHOW_MODEL, 5, 10}}},
    [ERG_LIST_USERS] = {"Top users", "Nobody is on a GPU", ERG_SHOW_GPUS, {
        {"USER", ERG_SHOW_NAME, 0, 8}, {"GPUS", ERG_SHOW_GPUS, 0, 0}, {"HELD", ERG_SHOW_HELD, 2, 0},
        {"NODES", ERG_SHOW_NODES, 3, 0}, {"UTIL", ERG_SHOW_UTIL, 5, 0}, {"MEMORY", ERG_SHOW_USED, 4, 0},
        {"~POWER", ERG_SHOW_POWER, 1, 0}}},
    [ERG_LIST_GPUS] = {"All GPUs", "No GPU", ERG_SHOW_NAME, {
        {"NODE", ERG_SHOW_NAME, 0, 12}, {"GPU", ERG_SHOW_INDEX, 0, 0}, {"STATE", ERG_SHOW_STATE, 0, 0},
        {"UTIL", ERG_SHOW_UTIL, 2, 0}, {"MEMORY", ERG_SHOW_MEMORY, 4, 0}, {"POWER", ERG_SHOW_POWER, 3, 0},
        {"MODEL", ERG_SHOW_MODEL, 5, 10}, {"USERS", ERG_SHOW_USER, 1, 12}}},
    [ERG_LIST_MODELS] = {"Free by model", "No GPU", ERG_SHOW_FREE, {
        {"MODEL", ERG_SHOW_NAME, 0, 10}, {"FREE", ERG_SHOW_FREE, 0, 0}, {"OF", ERG_SHOW_GPUS, 1, 0},
        {"ON ONE NODE", ERG_SHOW_MOST_FREE, 2, 0}, {"HELD", ERG_SHOW_HELD, 3, 0},
        {"POWER", ERG_SHOW_POWER, 4, 0}}},
};
/* clang-format on */

bool erg__tallies_add(erg_tallies *list, const erg_tally *row)
{
    if (!erg__reserve((void *)&list->rows, &list->capacity, list->count + 1, sizeof(erg_tally *)))
        return false;
    list->rows[list->count++] = row;
    return true;
}

static double trouble_of(const erg_tally *row)
{
    if (row->node)
        return row->standing;
    return row->state != ERG_NODE_UP ? 2 + ERG_NODE_STATES - row->state
                                     : row->standings[ERG_STANDING_FAULTY] > 0;
}

erg_value erg__shown_figure(const erg_tally *row, erg_shown shown)
{
    const erg_value *figures = row->figures, used = figures[ERG_TALLY_USED_BYTES];
    if (shown == ERG_SHOW_STATE)
        return erg__real(trouble_of(row));
    if (row->state != ERG_NODE_UP && row->parts == 0)
        return erg__missing(ERG_NONE);
    switch (shown) {
    case ERG_SHOW_INDEX:
        return erg__real(row->index);
    case ERG_SHOW_FREE:
        return erg__real(row->standings[ERG_STANDING_FREE]);
    case ERG_SHOW_HELD:
        return erg__real(row->standings[ERG_STANDING_HELD]);
    case ERG_SHOW_MOST_FREE:
        return erg__real(row->most_free);
    case ERG_SHOW_NODE_FREE:
        return erg__real(row->node ? row->node->most_free : 0);
    case ERG_SHOW_NODES:
        return erg__real(row->nodes);
    case ERG_SHOW_UTIL:
        return erg__tally_util_percent(row);
    case ERG_SHOW_MEMORY:
    case ERG_SHOW_USED:
        return used;
    case ERG_SHOW_UNUSED:
        return erg__known(used) ? erg__real(figures[ERG_TALLY_TOTAL_BYTES].real - used.real) : used;
    case ERG_SHOW_POWER:
        return figures[ERG_TALLY_POWER_W];
    case ERG_SHOW_HELD_FOR:
        return figures[ERG_TALLY_HELD_S];
    default:
        return erg__real(row->gpus);
    }
}

/* qsort passes no context, so each item has its own key. */
typedef struct {
    const erg_tally *row;
    erg_value key;
    bool is_text;
    int sign;
} sort_item;

static int by_key(const void *left, const void *right)
{
    const sort_item *a = left, *b = right;
    int order = erg__known(b->key) - erg__known(a->key);
    if (order == 0 && erg__known(a->key))
        order = a->sign * (a->is_text ? erg__compare_names(a->key.text, b->key.text)
                                      : (a->key.real < b->key.real) - (a->key.real > b->key.real));
    if (order == 0)
        order = erg__compare_names(a->row->name, b->row->name);
    return order ? order : a->row->index - b->row->index;
}

bool erg__tallies_sort(erg_tallies *list, erg_shown by, bool inverted)
{
    sort_item *items = calloc(list->count + 1, sizeof *items);
    if (!items)
        return false;
    for (size_t i = 0; i < list->count; i++) {
        const erg_tally *row = list->rows[i];
        const char *text = by == ERG_SHOW_NAME    ? row->name
                           : by == ERG_SHOW_MODEL ? row->model
                                                  : row->user;
        bool is_text = by == ERG_SHOW_NAME || by >= ERG_SHOW_MODEL;
        erg_value key = !is_text ? erg__shown_figure(row, by)
                        : text   ? erg__text(text)
                                 : erg__missing(ERG_NONE);
        items[i] = (sort_item){row, key, is_text, inverted ? -1 : 1};
    }
    qsort(items, list->count, sizeof *items, by_key);
    for (size_t i = 0; i < list->count; i++)
        list->rows[i] = items[i].row;
    free(items);
    return true;
}
