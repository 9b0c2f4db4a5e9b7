/* Choosing GPUs and processes. A filter wraps a feed, so every view of it agrees.
 *
 * A filter never guesses in silence. A process that cannot be tested is left out, since people
 * signal what they find under their name; a GPU that cannot be identified stays in, since it is
 * the one in trouble. Either way the frame gets a notice. */
#ifndef ERG_MODEL_FILTER_H
#define ERG_MODEL_FILTER_H

#include "core/index.h"
#include "core/runtime.h"

typedef struct {
    uint64_t *items;
    size_t count, capacity;
    erg_index places;
} erg_numbers;

/* Zeroed lets everything through. All conditions must hold. */
typedef struct {
    erg_numbers gpus; /* by index; if there are any, `only_visible` is ignored */
    bool only_visible;
    const char *cuda_devices, *cuda_order; /* as for erg__visible; borrowed */
    erg_runtime_lists lists;

    bool compute, only_compute, graphics, only_graphics;
    erg_buffer users; /* names, each ended by a zero */
    erg_numbers pids;
} erg_filter;

bool erg__numbers_add(erg_numbers *numbers, uint64_t number);
bool erg__numbers_have(const erg_numbers *numbers, uint64_t number);
void erg__numbers_free(erg_numbers *numbers);

void erg__filter_free(erg_filter *filter);

/* Adds the fields that the filter reads, for opening the feed under it. */
void erg__filter_fields(const erg_filter *filter, erg_fields *fields);

/* False if an unfiltered frame shows that a GPU asked for does not exist; `why` names those that
 * do. A driver that has not started shows nothing of the kind. */
bool erg__filter_check(const erg_filter *filter, const erg_frame *frame, erg_buffer *why);

/* A feed that owns `inner` and borrows the filter; `inner` itself if there is nothing to filter.
 * If memory has run out it returns NULL, and `inner` is still the caller's. */
erg_feed *erg__filter_open(erg_feed *inner, const erg_filter *filter);

#endif
