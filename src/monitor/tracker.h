/* Follows the processes that the drivers list. The sampler calls these with the crew's lock held,
 * and may read the samples until it lets go of that. */
#ifndef ERG_MONITOR_TRACKER_H
#define ERG_MONITOR_TRACKER_H

#include "monitor/describers.h"
#include "monitor/kin.h"

#define ERG_LONGEST_ROUND_OF_TURNS_NS (5 * ERG_NS_PER_S)

/* Set `describers.crew`, `describers.machine` and `most_turns`, and zero the rest. */
typedef struct {
    erg_describers describers;

    /* Among many processes, each one's memory is read in only one of up to this many samples. */
    uint64_t most_turns;
    uint64_t samples_taken;

    /* Both by claim, in step. */
    erg_process_sample *samples;
    struct erg_tracked **tracked;
    size_t count, sample_capacity, tracked_capacity;

    erg_kin kin;
    struct erg_tracked **spare;
    struct erg_listing *listings;
    size_t spare_capacity, listing_capacity;
} erg_tracker;

/* Follows these GPUs' clients and their kin, and gives the time at which it read their counters,
 * or 0 if memory has run out. */
int64_t erg__tracker_read(erg_tracker *tracker, const erg_gpu_sample *const *gpus, size_t gpu_count,
                          bool clocks_only, bool whole_tree);

/* Lets go of every process, and waits for nothing. Close its describers afterwards. */
void erg__tracker_stop(erg_tracker *tracker);

#endif
