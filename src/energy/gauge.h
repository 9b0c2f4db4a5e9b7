/* The figures of a GPU that a meter can read one by one, beside the sensors that it follows. */
#ifndef ERG_ENERGY_GAUGE_H
#define ERG_ENERGY_GAUGE_H

#include "sources/gpus.h"

/* A gauge is a number below this, and a set of them has a bit for each. */
enum { ERG_GAUGE_COUNT = 23 };

/* -1 for a key that is no gauge's. */
int erg__gauge_named(const char *key);

/* Real, or why there is none. Only from a job on that GPU: see erg__gpus_employ. */
erg_value erg__gauge_read(erg_gpus *gpus, size_t index, int gauge);

#endif
