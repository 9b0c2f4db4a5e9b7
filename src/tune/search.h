/* Which power limit to measure next. It keeps no state but the measurements, so ranks that share
 * those agree.
 *
 *     erg_search search = {.goal = goal, .gpus = 1};
 *     erg__search_span(&search, 100, 300, 25);
 *     for (double limit_w; erg__search_next(&search, &limit_w);)
 *         erg__search_add(&search, measure(limit_w));
 *     best = search.measured[erg__search_best(&search)];
 */
#ifndef ERG_TUNE_SEARCH_H
#define ERG_TUNE_SEARCH_H

#include "tune/goal.h"

enum { ERG_MOST_LIMITS = 1024 };

typedef struct {
    erg_goal goal;
    size_t gpus;
    bool exhaustive; /* every limit, from the highest down */

    /* Both run from the highest limit down, so a tie goes to the higher one. */
    double limits_w[ERG_MOST_LIMITS];
    erg_measurement measured[ERG_MOST_LIMITS];
    size_t limit_count, count;
} erg_search;

/* Each adds to the limits that may be tried, and returns false if there are too many. A span is
 * `highest_w` and each step below it that is not below `lowest_w`. */
bool erg__search_offer(erg_search *search, double limit_w);
bool erg__search_span(erg_search *search, double lowest_w, double highest_w, double step_w);

/* False when it is done. It begins with the highest limit, and names none that has a measurement.
 */
bool erg__search_next(const erg_search *search, double *limit_w);

/* For one of its limits, with figures above 0. It replaces an earlier one, as a mean of repeats. */
void erg__search_add(erg_search *search, erg_measurement measurement);

/* A position in `measured`, which is not empty. */
size_t erg__search_best(const erg_search *search);

#endif
