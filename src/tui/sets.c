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

static uint64_t hash_of(const char *id)
{
    return erg__hash(0, id, (size_t)erg__min((int)strlen(id), ERG_ID_SIZE - 1));
}

static size_t place_of(const erg_ids *ids, const char *id)
{
    size_t at = ids->count > 0 ? erg__index_find(&ids->places, hash_of(id)) : ERG_NO_PLACE;
    return at < ids->count && strncmp(ids->at[at], id, ERG_ID_SIZE - 1) == 0 ? at : ERG_NO_PLACE;
}

bool erg__ids_have(const erg_ids *ids, const char *id)
{
    return place_of(ids, id) != ERG_NO_PLACE;
}

bool erg__ids_set(erg_ids *ids, const char *id, bool member)
{
    size_t at = place_of(ids, id);
    if ((at != ERG_NO_PLACE) == member)
        return true;
    if (!member) {
        memmove(ids->at[at], ids->at[--ids->count], sizeof *ids->at);
        return erg__index_put(&ids->places, hash_of(ids->at[at]), at);
    }
    if (ids->count == 0)
        erg__index_clear(&ids->places);
    if (!ERG_RESERVE(ids->at, ids->capacity, ids->count + 1) ||
        !erg__index_put(&ids->places, hash_of(id), ids->count))
        return false;
    erg__copy_text(ids->at[ids->count++], ERG_ID_SIZE, id);
    return true;
}

void erg__ids_free(erg_ids *ids)
{
    free(ids->at);
    erg__index_free(&ids->places);
    *ids = (erg_ids){0};
}
