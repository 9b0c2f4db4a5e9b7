/* A GPU's sensors, a clock and the meter's thread, all simulated, around the real arithmetic. */
#ifndef TESTS_SIMULATED_GPU_H
#define TESTS_SIMULATED_GPU_H

#include "energy/tally.h"

#define MS ERG_NS_PER_MS
#define SIMULATION_START_NS (1000 * ERG_NS_PER_S)

enum { MAX_SIMULATED_WINDOWS = 256 };

/* Zero is a fair default for all but the first two. Any of it may change between runs. */
typedef struct {
    /* It draws `watts`, and in the first half of each `cycle_ns` `burst_w` more. */
    double watts;
    int64_t period_ns;
    double burst_w;
    int64_t cycle_ns;
    int64_t burst_ns; /* instead of that half */

    int64_t phase_ns, jitter_ns; /* a step comes up to that much late */
    int64_t call_ns;
    int64_t lateness_ns,
        tick_ns; /* the timer is late by up to the first, and keeps to the second */
    uint64_t offset_uj, wrap_uj;
    bool stands_still;
    erg_status counter_fault, power_fault;
    uint64_t seed;

    int64_t now_ns; /* of the last call's end */
    uint64_t count_uj;
    size_t calls;
    erg_timeline timeline;
    erg_bracket windows[MAX_SIMULATED_WINDOWS];
    erg_tally tallies[MAX_SIMULATED_WINDOWS];
    size_t window_count;
} simulated_gpu;

/* Makes the calls that fall due within that time; at least one. */
void run_for(simulated_gpu *gpu, int64_t duration_ns);

/* Its start counts from the last call. Returns its number. */
size_t add_window(simulated_gpu *gpu, int64_t from_now_ns, int64_t length_ns);

erg_tally result_of(const simulated_gpu *gpu, size_t window);
double true_joules(const simulated_gpu *gpu, erg_bracket time);

/* Of a window that has a figure, as a share of the truth. */
double error_of(const simulated_gpu *gpu, size_t window);

#endif
