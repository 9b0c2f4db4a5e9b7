/* What a meter remembers of its GPUs: samples of some gauges, and the spans of energy. It has a
 * lock of its own, so that a long question holds up no window. */
#ifndef ERG_ENERGY_PAST_H
#define ERG_ENERGY_PAST_H

#include "energy/ledger.h"

/* With one reference, for erg_past_release. NULL if memory has run out. */
erg_past *erg__past_new(erg_roster *roster, const erg_past_options *recording);
erg_past *erg__past_retain(erg_past *past);

/* Passes over a gauge that is not recorded. */
void erg__past_add_sample(erg_past *past, size_t sensor, int gauge, erg_value value);
void erg__past_add_posted(erg_past *past, size_t sensor, const erg_posted *posted);

/* It takes nothing more, and its present stays at this moment. */
void erg__past_close(erg_past *past);

#endif
