/* Lists of numbers that can be sorted, and sets of ids. Zeroed is empty. */
#ifndef ERG_TUI_SETS_H
#define ERG_TUI_SETS_H

#include "core/buffer.h"
#include "core/index.h"

typedef struct {
    int *at; /* with as many spare after them */
    int count;
    size_t capacity;
} erg_indices;

/* Empties it, with room for `most`. False if memory has run out. */
bool erg__indices_reset(erg_indices *indices, size_t most);
void erg__indices_free(erg_indices *indices);

/* Sorts a stretch, and keeps the order of equals. */
typedef bool erg_precedes(const void *context, int a, int b);
void erg__indices_sort(erg_indices *indices, int first, int count, erg_precedes *precedes,
                       const void *context);

enum { ERG_ID_SIZE = 64 };

typedef struct {
    char (*at)[ERG_ID_SIZE];
    size_t count, capacity; /* setting the first to 0 empties it */
    erg_index places;       /* where each is, or last was */
} erg_ids;

bool erg__ids_have(const erg_ids *ids, const char *id);

/* Adds or removes it. False if memory has run out. */
bool erg__ids_set(erg_ids *ids, const char *id, bool member);
void erg__ids_free(erg_ids *ids);

#endif
