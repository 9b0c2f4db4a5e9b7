/* The energy counter in gpu_metrics. On many cards it stays at zero, on some it is only 32 bits
 * wide, and not all count in the documented unit. So it is believed only once it has been seen to
 * agree with the card's power. Pure: the caller brings the clock. */
#ifndef ERG_SOURCES_AMDGPU_COUNTER_H
#define ERG_SOURCES_AMDGPU_COUNTER_H

#include "core/sample.h"

/* Zeroed has seen nothing. */
typedef struct {
    enum { ERG_UNTRIED, ERG_ON_TRIAL, ERG_BELIEVED, ERG_DISBELIEVED } verdict;
    uint64_t last, wrapped, first; /* in the counter's unit */
    int64_t began_ns, moved_ns;
    double least_w, most_w; /* during the trial */
} erg_amd_counter;

/* Takes a reading, with the power at that time unless the counter is believed. Returns microjoules,
 * which stand still while it is on trial. */
erg_counter erg__amd_counter_take(erg_amd_counter *counter, erg_value reading, erg_value power_w,
                                  int64_t now_ns);

/* The card has slept or been away, so a count that has fallen by the next reading was reset. */
static inline void erg__amd_counter_interrupt(erg_amd_counter *counter)
{
    counter->last = 0;
}

#endif
