/* One device's energy in one window: the sum of the parts of its spans that lie inside. So windows
 * add up, and one of any length takes the same memory. Pure. */
#ifndef ERG_ENERGY_TALLY_H
#define ERG_ENERGY_TALLY_H

#include "energy/timeline.h"

/* Zeroed is empty. */
typedef struct {
    erg_status gap; /* why a part is unknown, and so the whole; unread while none is */
    erg_method method;
    double joules, doubt_j;
    double peak_w, last_w;
    double slept_s;    /* before the first energy */
    int64_t period_ns; /* of the counter when the tally was finished, or 0 */
} erg_tally;

/* `window` ends at INT64_MAX while it is open. */
void erg__tally_add(erg_tally *tally, erg_bracket window, const erg_span *span);

/* Adds a tally of the spans that followed, of which none was a gap. */
void erg__tally_extend(erg_tally *tally, const erg_tally *later);

/* Accounts for what no span has reached yet. `trouble` is why none may come, or ok. */
void erg__tally_finish(erg_tally *tally, erg_bracket window, const erg_timeline *timeline,
                       erg_status trouble);

#endif
