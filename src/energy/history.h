/* What a meter remembers of its GPUs: samples of some gauges, and the spans of energy. It has a
 * lock of its own, so that a long question holds up no window. */
#ifndef ERG_ENERGY_HISTORY_H
#define ERG_ENERGY_HISTORY_H

#include "energy/ledger.h"

/* With one reference, for erg_history_release. NULL if memory has run out. */
erg_history *erg__history_new(erg_roster *roster, const erg_recording *recording);
erg_history *erg__history_retain(erg_history *history);

/* Passes over a gauge that is not recorded. */
void erg__history_add_sample(erg_history *history, size_t sensor, int gauge, erg_value value);
void erg__history_add_progress(erg_history *history, size_t sensor, const erg_progress *progress);

/* It takes nothing more, and its present stays at this moment. */
void erg__history_close(erg_history *history);

#endif
