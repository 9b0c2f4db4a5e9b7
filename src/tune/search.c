/* A coarse pass from the top, which ends where things have plainly got worse, and then halving of
 * the gaps beside each limit that is the best or might be. No range is ever ruled out by one
 * comparison, as in a bisection, so a noisy figure costs a trial and seldom the optimum. */
#include "tune/search.h"

#include <string.h>

enum { COARSE_GAPS = 4 };

/* Scores within the first ratio may differ by noise alone. Beyond the second they do not. */
static const double close_ratio = 1.02, plain_ratio = 1.06;

/* A lower limit does harm only through time. A worse score at much the same speed is noise, and the
 * limit may not even bind yet. */
static const double slowed_ratio = 1.12;

bool erg__search_offer(erg_search *search, double limit_w)
{
    size_t at = 0;
    while (at < search->limit_count && search->limits_w[at] > limit_w)
        at++;
    if (at < search->limit_count && search->limits_w[at] == limit_w)
        return true;
    if (search->limit_count == ERG_MOST_LIMITS)
        return false;
    memmove(&search->limits_w[at + 1], &search->limits_w[at],
            (search->limit_count++ - at) * sizeof limit_w);
    search->limits_w[at] = limit_w;
    return true;
}

bool erg__search_span(erg_search *search, double lowest_w, double highest_w, double step_w)
{
    for (int steps = 0; steps <= ERG_MOST_LIMITS; steps++) {
        double limit_w = highest_w - steps * step_w;
        if (limit_w < lowest_w - 1e-6 || limit_w <= 0)
            return true;
        if (!erg__search_offer(search, limit_w < lowest_w ? lowest_w : limit_w))
            return false;
    }
    return false;
}

void erg__search_add(erg_search *search, erg_measurement measurement)
{
    size_t at = 0;
    while (at < search->count && search->measured[at].limit_w > measurement.limit_w)
        at++;
    if (at == search->count || search->measured[at].limit_w != measurement.limit_w) {
        if (search->count == ERG_MOST_LIMITS)
            return;
        memmove(&search->measured[at + 1], &search->measured[at],
                (search->count++ - at) * sizeof measurement);
    }
    search->measured[at] = measurement;
}

size_t erg__search_best(const erg_search *search)
{
    return erg__goal_choose(search->goal, search->measured, search->count, search->gpus);
}

/* Where a measurement's limit is among all; past the last measurement, their number. */
static size_t place_of(const erg_search *search, size_t measurement)
{
    size_t place = 0;
    while (place < search->limit_count &&
           (measurement == search->count ||
            search->limits_w[place] > search->measured[measurement].limit_w))
        place++;
    return place;
}

/* A score as a multiple of the best one, or for slowdown of the time that is allowed. */
static double excess(const erg_search *search, size_t measurement, size_t best)
{
    const erg_measurement *measured = search->measured;
    double full_power_w = measured[0].limit_w * (double)search->gpus;
    return erg__goal_score(search->goal, measured[measurement], full_power_w) /
           (search->goal.kind == ERG_GOAL_SLOWDOWN
                ? search->goal.number * measured[0].elapsed_s
                : erg__goal_score(search->goal, measured[best], full_power_w));
}

/* These give a place among the limits, or 0 for none. */
static size_t next_coarse(const erg_search *search, size_t best)
{
    size_t lowest = search->count - 1, place = place_of(search, lowest);
    size_t last = search->limit_count - 1, stride = (last + COARSE_GAPS - 1) / COARSE_GAPS;
    bool slowed =
        search->measured[lowest].elapsed_s > slowed_ratio * search->measured[best].elapsed_s;
    if (place >= last || (slowed && excess(search, lowest, best) > plain_ratio))
        return 0;
    return place + stride < last ? place + stride : last;
}

static size_t next_fine(const erg_search *search, size_t best)
{
    bool seeks_lowest = search->goal.kind == ERG_GOAL_SLOWDOWN;
    size_t chosen = 0;
    double least = close_ratio;
    for (size_t upper = seeks_lowest ? best : 0; upper + 1 < search->count; upper++) {
        size_t from = place_of(search, upper), to = place_of(search, upper + 1);
        double above = excess(search, upper, best), below = excess(search, upper + 1, best);
        double promise = above < below ? above : below;
        if (to - from > 1 && promise < least) {
            least = promise;
            chosen = (from + to) / 2;
        }
    }
    return chosen;
}

static size_t first_unmeasured(const erg_search *search)
{
    size_t place = 0;
    while (place < search->count && place < search->limit_count &&
           search->measured[place].limit_w == search->limits_w[place])
        place++;
    return place;
}

bool erg__search_next(const erg_search *search, double *limit_w)
{
    size_t place = first_unmeasured(search);
    if (place == search->limit_count)
        return false;
    if (place > 0 && !search->exhaustive) {
        size_t best = erg__search_best(search);
        if (!(place = next_coarse(search, best)) && !(place = next_fine(search, best)))
            return false;
    }
    *limit_w = search->limits_w[place];
    return true;
}
