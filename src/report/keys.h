/* Gives each distinct text a place, 0, 1, 2..., and keeps an item of the caller's at each. */
#ifndef ERG_REPORT_KEYS_H
#define ERG_REPORT_KEYS_H

#include "core/buffer.h"

/* Zeroed is empty. */
typedef struct {
    size_t count;

    /* The rest is keys.c's. */
    struct erg_keyed **entries, **slots;
    size_t capacity, slot_count;
} erg_keys;

/* The item under these bytes. One that is new is zeroed, and `count` grows. Items never move.
 * NULL if memory has run out. */
void *erg__keyed(erg_keys *keys, const char *key, size_t length, size_t item_size);

/* The same, but NULL where it would be new. */
void *erg__keyed_already(const erg_keys *keys, const char *key, size_t length);

void *erg__keyed_at(const erg_keys *keys, size_t place);

/* A copy of the item's key, terminated. */
const char *erg__key_of(const void *item);

/* Adds the text as a key with no item, and returns the copy; or NULL. */
const char *erg__keys_keep(erg_keys *keys, const char *text);

/* Drops the items that `keep` refuses. The others keep their order. */
void erg__keys_sift(erg_keys *keys, bool (*keep)(const void *item, const void *context),
                    const void *context);
void erg__keys_free(erg_keys *keys);

#endif
