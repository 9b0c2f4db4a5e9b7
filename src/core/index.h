/* Finds a place in the caller's array by a number, in a time that does not grow with the array.
 * Emptying keeps the room, so steady use allocates nothing. */
#ifndef ERG_CORE_INDEX_H
#define ERG_CORE_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ERG_NO_PLACE SIZE_MAX

/* Zeroed is empty. */
typedef struct {
    size_t count;

    /* The rest is index.c's. */
    struct erg_index_slot *slots;
    size_t slot_count;
} erg_index;

/* Makes room for `count` keys in all. False, with nothing changed, if memory has run out. */
bool erg__index_reserve(erg_index *index, size_t count);

/* Replaces any place that the key had. It cannot fail within the room that was reserved. */
bool erg__index_put(erg_index *index, uint64_t key, size_t place);

/* ERG_NO_PLACE for a key that was not put. */
size_t erg__index_find(const erg_index *index, uint64_t key);

void erg__index_clear(erg_index *index);
void erg__index_free(erg_index *index);

#endif
