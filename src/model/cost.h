/* What the measured energy has cost and emitted, each part at the rate in force as it was used. */
#ifndef ERG_MODEL_COST_H
#define ERG_MODEL_COST_H

#include "core/frame.h"
#include "core/rates.h"

typedef struct {
    double energy_j; /* priced so far */
    int64_t at_ns;   /* when that was read, on the monotonic clock; 0 before the first time */
    double amounts[ERG_RATE_KINDS];
} erg_device_cost;

/* Set `rates`, which are borrowed and may be NULL, and zero the rest. */
typedef struct {
    const erg_rates *rates[ERG_RATE_KINDS];

    erg_device_cost *devices[3]; /* GPUs, packages and their memory, each by row */
    size_t counts[3], capacities[3];
    int64_t started_ns;
    bool started;
    bool lacks[ERG_RATE_KINDS]; /* some energy had no rate, so there can be no total any more */
    int64_t lacking_ns[ERG_RATE_KINDS];
    erg_buffer text;
} erg_cost;

/* Fills in the frame's own row from the energies in its others. False if memory has run out. */
bool erg__cost_step(erg_cost *cost, erg_frame *frame);
void erg__cost_free(erg_cost *cost);

#endif
