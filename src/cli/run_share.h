/* What the monitor's frames say about one run: which part of each device's draw was the command's,
 * its GPU memory, and at which rates the energy was used. The meter's joules are then divided in
 * those proportions. */
#ifndef ERG_CLI_RUN_SHARE_H
#define ERG_CLI_RUN_SHARE_H

#include "cli/run.h"
#include "core/index.h"

/* For how long a figure could be followed, and for how long not. */
typedef struct {
    double known_s, unknown_s;
    size_t frames;
    erg_status reason;
} erg_sight;

typedef struct {
    erg_sight power_sight, memory_sight;
    bool was_used;
    double device_j, command_j, peak_bytes;
    double unseen_j; /* above idle, while the command's part was unknown */
    double last_w, weight, weighted_rates[ERG_RATE_KINDS];
} erg_part_watch;

typedef struct {
    erg_rig *rig;
    erg_runner *runner;
    int64_t from_ns, wall_ns; /* how far the run has been followed, on both clocks */
    erg_part_watch *parts;
    double command_j, peak_bytes; /* on all GPUs */
    erg_sight host_sight;
    double host_cpu_s;
    bool lacks_rate[ERG_RATE_KINDS];

    /* By id, 1 for the command's and 0 for others: those in the last frame, and in this one. */
    erg_index verdicts[2];
} erg_share;

/* Just before the command starts: whoever is on a GPU now is not part of it. Free it either way. */
bool erg__share_begin(erg_share *share, erg_rig *rig, erg_runner *runner);
void erg__share_free(erg_share *share);

/* Takes in the rig's frame, unless it is older than the run. */
void erg__share_follow(erg_share *share);

/* Adds the share, the memory, the cost and the CO2e to figures that have the meter's. */
void erg__share_finish(erg_share *share, int64_t end_ns, erg_run *run);

#endif
