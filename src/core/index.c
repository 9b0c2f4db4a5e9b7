#include "core/index.h"

#include <stdlib.h>
#include <string.h>

typedef struct erg_index_slot {
    uint64_t key;
    size_t next_place; /* one more than the place, so that zeroed is vacant */
} slot;

enum { FEWEST_SLOTS = 16 };

/* The key's slot, or the vacant one that it would take. Their number is a power of two. */
static slot *slot_of(const erg_index *index, uint64_t key)
{
    /* Mixed, as keys such as Windows's PIDs are all multiples of one number. */
    size_t at = (size_t)((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    for (;; at++) {
        slot *one = &index->slots[at & (index->slot_count - 1)];
        if (one->next_place == 0 || one->key == key)
            return one;
    }
}

static size_t room_in(size_t slot_count)
{
    return slot_count / 4 * 3;
}

bool erg__index_reserve(erg_index *index, size_t count)
{
    if (count <= room_in(index->slot_count))
        return true;
    erg_index grown = {.slot_count = FEWEST_SLOTS};
    while (room_in(grown.slot_count) < count && grown.slot_count <= SIZE_MAX / 2)
        grown.slot_count *= 2;
    grown.slots = calloc(grown.slot_count, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < index->slot_count; i++)
        if (index->slots[i].next_place != 0)
            *slot_of(&grown, index->slots[i].key) = index->slots[i];
    free(index->slots);
    index->slots = grown.slots;
    index->slot_count = grown.slot_count;
    return true;
}

bool erg__index_put(erg_index *index, uint64_t key, size_t place)
{
    bool is_new = erg__index_find(index, key) == ERG_NO_PLACE;
    if (!erg__index_reserve(index, index->count + is_new))
        return false;
    *slot_of(index, key) = (slot){key, place + 1};
    index->count += is_new;
    return true;
}

size_t erg__index_find(const erg_index *index, uint64_t key)
{
    return index->count > 0 ? slot_of(index, key)->next_place - 1 : ERG_NO_PLACE;
}

void erg__index_clear(erg_index *index)
{
    if (index->count > 0)
        memset(index->slots, 0, index->slot_count * sizeof *index->slots);
    index->count = 0;
}

void erg__index_free(erg_index *index)
{
    free(index->slots);
    *index = (erg_index){0};
}
