#include "tui/sets.h"

#include "core/text.h"
#include "tui/grid.h"

#include <stdlib.h>
#include <string.h>

bool erg__indices_reset(erg_indices *indices, size_t most)
{
    indices->count = 0;
    return ERG_RESERVE(indices->at, indices->capacity, 2 * most);
}

void erg__indices_free(erg_indices *indices)
{
    free(indices->at);
    *indices = (erg_indices){0};
}

/* Not qsort, which allocates, takes no context, and may shuffle equal rows from frame to frame. */
void erg__indices_sort(erg_indices *indices, int first, int count, erg_precedes *precedes,
                       const void *context)
{
    if (count < 2)
        return;
    int *items = indices->at + first, *spare = indices->at + indices->count;
    for (int run = 1; run < count; run *= 2) {
        for (int from = 0; from + run < count; from += 2 * run) {
            int right = from + run, end = erg__min(right + run, count);
            if (!precedes(context, items[right], items[right - 1]))
                continue;
            memcpy(spare, items + from, (size_t)run * sizeof *items);
            for (int left = 0, at = from; left < run; at++) {
                bool take_right = right < end && precedes(context, items[right], spare[left]);
                items[at] = take_right ? items[right++] : spare[left++];
            }
        }
    }
}

/* Where it is, or would be. */
static size_t place_of(const erg_ids *ids, const char *id, bool *found)
{
    size_t low = 0, high = ids->count;
    *found = false;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int sign = strncmp(ids->at[middle], id, ERG_ID_SIZE - 1);
        *found = *found || sign == 0;
        if (sign < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool erg__ids_have(const erg_ids *ids, const char *id)
{
    bool found;
    place_of(ids, id, &found);
    return found;
}

bool erg__ids_set(erg_ids *ids, const char *id, bool member)
{
    bool found;
    size_t at = place_of(ids, id, &found);
    if (found == member)
        return true;
    if (!member) {
        memmove(ids->at + at, ids->at + at + 1, (--ids->count - at) * sizeof *ids->at);
        return true;
    }
    if (!ERG_RESERVE(ids->at, ids->capacity, ids->count + 1))
        return false;
    memmove(ids->at + at + 1, ids->at + at, (ids->count++ - at) * sizeof *ids->at);
    erg__copy_text(ids->at[at], ERG_ID_SIZE, id);
    return true;
}

void erg__ids_free(erg_ids *ids)
{
    free(ids->at);
    *ids = (erg_ids){0};
}
