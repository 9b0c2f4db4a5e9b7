#include "report/keys.h"

#include "core/text.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* One block holds this, the item and the key. */
struct erg_keyed {
    struct erg_keyed *next; /* in its slot */
    uint64_t hash;
    const char *key;
    size_t length;
    alignas(double) char item[];
};

static void link_all(erg_keys *keys)
{
    if (keys->slot_count == 0)
        return;
    for (size_t i = 0; i < keys->slot_count; i++)
        keys->slots[i] = NULL;
    for (size_t i = 0; i < keys->count; i++) {
        struct erg_keyed **slot = &keys->slots[keys->entries[i]->hash % keys->slot_count];
        keys->entries[i]->next = *slot;
        *slot = keys->entries[i];
    }
}

static bool make_room(erg_keys *keys)
{
    size_t size = sizeof(struct erg_keyed *);
    if (!erg__reserve((void *)&keys->entries, &keys->capacity, keys->count + 1, size))
        return false;
    if (keys->count < keys->slot_count)
        return true;
    if (!erg__reserve((void *)&keys->slots, &keys->slot_count, 2 * keys->count + 31, size))
        return false;
    link_all(keys);
    return true;
}

static void *find(const erg_keys *keys, uint64_t hash, const char *key, size_t length)
{
    struct erg_keyed *entry = keys->count > 0 ? keys->slots[hash % keys->slot_count] : NULL;
    for (; entry; entry = entry->next)
        if (entry->hash == hash && entry->length == length && memcmp(entry->key, key, length) == 0)
            return entry->item;
    return NULL;
}

void *erg__keyed_already(const erg_keys *keys, const char *key, size_t length)
{
    return find(keys, erg__hash(0, key, length), key, length);
}

void *erg__keyed(erg_keys *keys, const char *key, size_t length, size_t item_size)
{
    uint64_t hash = erg__hash(0, key, length);
    void *item = find(keys, hash, key, length);
    if (item)
        return item;
    struct erg_keyed *entry =
        make_room(keys) ? calloc(1, sizeof *entry + item_size + length + 1) : NULL;
    if (!entry)
        return NULL;
    struct erg_keyed **slot = &keys->slots[hash % keys->slot_count];
    entry->next = *slot;
    entry->hash = hash;
    entry->key = memcpy(entry->item + item_size, key, length);
    entry->length = length;
    *slot = keys->entries[keys->count++] = entry;
    return entry->item;
}

void *erg__keyed_at(const erg_keys *keys, size_t place)
{
    return keys->entries[place]->item;
}

const char *erg__key_of(const void *item)
{
    const void *entry = (const char *)item - offsetof(struct erg_keyed, item);
    return ((const struct erg_keyed *)entry)->key;
}

const char *erg__keys_keep(erg_keys *keys, const char *text)
{
    const void *item = erg__keyed(keys, text, strlen(text), 0);
    return item ? erg__key_of(item) : NULL;
}

void erg__keys_sift(erg_keys *keys, bool (*keep)(const void *item, const void *context),
                    const void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < keys->count; i++) {
        if (keep(keys->entries[i]->item, context))
            keys->entries[kept++] = keys->entries[i];
        else
            free(keys->entries[i]);
    }
    keys->count = kept;
    link_all(keys);
}

void erg__keys_free(erg_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        free(keys->entries[i]);
    free((void *)keys->entries);
    free((void *)keys->slots);
    *keys = (erg_keys){0};
}
