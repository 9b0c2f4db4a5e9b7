/* A meter's windows that are not final, and crediting spans to them. Pure, and under its caller's
 * lock.
 *
 * A span gives the same to all windows that it lies wholly within. So where very many are open,
 * those that began long enough ago are kept together, and one tally stands for what each has gained
 * since. A reading then costs the same however many they are. */
#ifndef ERG_ENERGY_PENDING_H
#define ERG_ENERGY_PENDING_H

#include "energy/tally.h"

#define ERG_OPEN_END INT64_MAX

struct erg_window {
    struct erg_ledger *ledger;
    erg_window *next, **link; /* among those that are not final; then `link` is NULL */
    erg_bracket time;
    int64_t start_wall_ns;
    double power_w, peak_w; /* of all sensors together */
    bool is_together;       /* its figures then lack the common ones */
    erg_tally tallies[];
};

/* Zeroed but for the first two. */
typedef struct {
    size_t sensor_count;
    erg_window *common; /* from erg__window_new; the caller frees it */

    erg_window *apart, *together; /* all that have ended are among the first */
    size_t count, credits;        /* of windows in both; and made since the last regrouping */
} erg_pending;

/* Zeroed, or NULL if memory has run out. */
erg_window *erg__window_new(size_t sensor_count);

void erg__pending_add(erg_pending *pending, erg_window *window);

/* Leaves `next` as it was, so that a walk may go on. */
void erg__pending_remove(erg_pending *pending, erg_window *window);

/* Makes the figures of one, or of all, their own: call it before reading or ending them. */
void erg__pending_set_apart(erg_pending *pending, erg_window *window);
void erg__pending_set_all_apart(erg_pending *pending);

/* A sensor whose energy is in another's too is not `in_total`. */
void erg__pending_credit(erg_pending *pending, size_t sensor, bool in_total, const erg_span *span);

/* Call it now and then, with the time up to which all working sensors have been credited. */
void erg__pending_regroup(erg_pending *pending, int64_t horizon_ns);

#endif
