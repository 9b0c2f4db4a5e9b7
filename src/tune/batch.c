/* After You, Chung and Chowdhury, "Zeus" (NSDI 2023): rounds of pruning outward from the default
 * size, then Thompson sampling among what is left. docs/optimizers.md says where this departs. */
#include "tune/batch.h"

#include "core/arithmetic.h"
#include "core/text.h"
#include "tune/goal.h"

#include <float.h>
#include <math.h>

/* So many lost trials in a row are the size's own fault, as when it does not fit in memory. */
enum { MOST_LOST = 3 };

/* A size that costs this much more than the cheapest is no contender. One run can be half as long
 * again by bad luck, so the margin is wide at first, and shrinks with each round. */
static const double first_margin = 0.7, least_margin = 0.2;

/* Narrower draws explore less, which pays over tens of runs (Chapelle and Li, NIPS 2011). */
static const double draw_width = 0.5;

/* The spread that is assumed before any is seen, and how many trials the assumption is worth. */
static const double assumed_spread = 0.05, assumed_trials = 2;

typedef struct {
    bool in[ERG_MOST_BATCH_SIZES];
    size_t start;
} field;

double erg__trial_cost_j(const erg_batch_plan *plan, const erg_trial *trial)
{
    return erg__cost_j(plan->eta, trial->energy_j, trial->elapsed_s, plan->full_power_w);
}

static bool has_cost(const erg_trial *trial)
{
    return trial->outcome == ERG_TRIAL_REACHED || trial->outcome == ERG_TRIAL_STOPPED;
}

/* What the latest trials of one size came to. */
typedef struct {
    double count, mean_j, squares; /* of the distances from the mean */
    int64_t running, lost;         /* the latter since the last that had a cost */
    const erg_trial *cheapest;
} record;

/* A trial that was stopped has left the work undone, so it costs `redo_j` on top. */
static record record_of(const erg_batch_plan *plan, const erg_trials *past, size_t place,
                        double redo_j)
{
    record found = {0};
    for (size_t i = past->count;
         i-- > 0 && (!plan->window || found.count < (double)plan->window);) {
        const erg_trial *trial = &past->trials[i];
        if (trial->size != plan->sizes[place])
            continue;
        found.running += trial->outcome == ERG_TRIAL_RUNNING;
        found.lost += trial->outcome == ERG_TRIAL_LOST && found.count == 0;
        if (!has_cost(trial))
            continue;
        double cost_j = erg__trial_cost_j(plan, trial), before_j = found.mean_j;
        if (trial->outcome == ERG_TRIAL_STOPPED)
            cost_j += redo_j;
        else if (!found.cheapest || cost_j < erg__trial_cost_j(plan, found.cheapest))
            found.cheapest = trial;
        found.mean_j += (cost_j - before_j) / ++found.count;
        found.squares += (cost_j - before_j) * (cost_j - found.mean_j);
    }
    return found;
}

const erg_trial *erg__cheapest_trial(const erg_batch_plan *plan, const erg_trials *past)
{
    const erg_trial *best = NULL;
    for (size_t place = 0; place < plan->size_count; place++) {
        const erg_trial *own = record_of(plan, past, place, 0).cheapest;
        if (own && (!best || erg__trial_cost_j(plan, own) < erg__trial_cost_j(plan, best)))
            best = own;
    }
    return best;
}

/* The trial that decides a size's round, or NULL if that is yet to be begun. Where it has reached
 * the target, *mean_j is the mean cost of its rounds so far. */
static const erg_trial *verdict(const erg_batch_plan *plan, const erg_trials *past, size_t place,
                                int64_t round, double *mean_j)
{
    int64_t decided = 0, lost = 0;
    *mean_j = 0;
    for (size_t i = 0; i < past->count; i++) {
        const erg_trial *trial = &past->trials[i];
        if (trial->stage != ERG_PRUNING || trial->size != plan->sizes[place])
            continue;
        if (trial->outcome == ERG_TRIAL_LOST && ++lost < MOST_LOST)
            continue;
        lost = 0;
        *mean_j += erg__trial_cost_j(plan, trial) / (double)(round + 1);
        if (decided++ == round)
            return trial;
    }
    return NULL;
}

typedef struct {
    const erg_batch_plan *plan;
    const erg_trials *past;
    int64_t number;
    double cost_j[ERG_MOST_BATCH_SIZES], least_j; /* 0 unless it has reached the target */
    size_t cheapest;
} pruning_round;

/* With a window, costs are expected to drift, and what is dear today may not stay so. */
static bool is_hopeless(const pruning_round *round, size_t place)
{
    double margin = erg__larger(first_margin / (double)(round->number + 1), least_margin);
    return !round->plan->window && round->cost_j[place] > (1 + margin) * round->least_j;
}

/* Goes one way until a size fails or is hopeless. True if it has found what to try next. */
static bool walk(pruning_round *round, const field *left, size_t place, int step, erg_trial *next)
{
    for (; place < round->plan->size_count; place += (size_t)step) {
        if (!left->in[place])
            continue;
        double mean_j;
        const erg_trial *trial = verdict(round->plan, round->past, place, round->number, &mean_j);
        if (!trial || trial->outcome == ERG_TRIAL_RUNNING) {
            next->stage = trial ? ERG_MEANWHILE : ERG_PRUNING;
            next->size = round->plan->sizes[place];
            return true;
        }
        if (trial->outcome == ERG_TRIAL_REACHED)
            round->cost_j[place] = mean_j;
        if (round->cost_j[place] > 0 && (round->least_j == 0 || mean_j < round->least_j)) {
            round->least_j = mean_j;
            round->cheapest = place;
        }
        /* Until one size works, a failure does not tell which way to go. */
        if (round->least_j > 0 && (round->cost_j[place] == 0 || is_hopeless(round, place)))
            break;
    }
    return false;
}

/* True if it has found what to try next. Otherwise `left` has those that came through. */
static bool prune(const erg_batch_plan *plan, const erg_trials *past, field *left, erg_trial *next)
{
    for (int64_t number = 0; number < plan->pruning_rounds; number++) {
        pruning_round round = {.plan = plan, .past = past, .number = number};
        if (walk(&round, left, left->start, -1, next) ||
            walk(&round, left, left->start + 1, 1, next))
            return true;
        /* What has worked once is better than nothing. */
        if (round.least_j == 0 && number > 0)
            break;
        for (size_t place = 0; place < plan->size_count; place++)
            left->in[place] = round.cost_j[place] > 0 && !is_hopeless(&round, place);
        left->start = round.cheapest;
    }
    return false;
}

/* SplitMix64, from 0 to 1. */
static double uniform(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)((bits ^ bits >> 31) >> 11) / 0x1p53;
}

/* Twelve uniform numbers are near enough, and need no logarithm. */
static double normal(uint64_t *state)
{
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += uniform(state);
    return sum;
}

/* The variance of a run's cost, as a share of its squared mean, over all sizes. Two runs of one
 * size often agree by chance, and taken alone would settle the matter for good. */
static double shared_variance(const record *records, size_t count)
{
    double squares = assumed_trials * assumed_spread * assumed_spread, freedom = assumed_trials;
    for (size_t i = 0; i < count; i++) {
        if (records[i].count > 1) {
            squares += records[i].squares / (records[i].mean_j * records[i].mean_j);
            freedom += records[i].count - 1;
        }
    }
    return squares / freedom;
}

/* A draw from what is believed of a size's mean cost. */
static double draw_cost_j(const erg_batch_plan *plan, record seen, double shared, uint64_t *state)
{
    double precision = plan->prior_precision, weighted = precision * plan->prior_mean_j;
    if (seen.count > 0) {
        double variance = (seen.squares + assumed_trials * shared * seen.mean_j * seen.mean_j) /
                          (seen.count - 1 + assumed_trials);
        precision += seen.count / variance;
        weighted += seen.count * seen.mean_j / variance;
    }
    if (precision == 0) /* its first trial is still running */
        return DBL_MAX / 2;
    return weighted / precision + draw_width * normal(state) / sqrt(precision);
}

static bool sample(const erg_batch_plan *plan, const erg_trials *past, const field *left,
                   erg_trial *next)
{
    const erg_trial *cheapest = erg__cheapest_trial(plan, past);
    record records[ERG_MOST_BATCH_SIZES] = {0};
    for (size_t place = 0; place < plan->size_count; place++)
        if (left->in[place])
            records[place] =
                record_of(plan, past, place, cheapest ? erg__trial_cost_j(plan, cheapest) : 0);
    double shared = shared_variance(records, plan->size_count), least = DBL_MAX;
    uint64_t state = erg__hash(plan->seed, &next->number, sizeof next->number);
    int64_t wanted = plan->explorations || plan->prior_precision > 0 ? plan->explorations : 1;
    if (plan->window && wanted > plan->window)
        wanted = plan->window;
    for (size_t place = 0; place < plan->size_count; place++) {
        record seen = records[place];
        if (!left->in[place] || (seen.count == 0 && seen.lost >= MOST_LOST))
            continue;
        /* Those that are yet to be explored come first, in any order. */
        double drawn = (int64_t)seen.count + seen.running < wanted
                           ? -DBL_MAX * (1 - uniform(&state))
                           : draw_cost_j(plan, seen, shared, &state);
        if (drawn < least) {
            least = drawn;
            next->size = plan->sizes[place];
        }
    }
    next->stage = ERG_SAMPLING;
    return least < DBL_MAX;
}

bool erg__next_trial(const erg_batch_plan *plan, const erg_trials *past, erg_trial *next)
{
    field left = {.start = plan->first};
    for (size_t place = 0; place < plan->size_count; place++)
        left.in[place] = true;
    *next = (erg_trial){.number = past->count ? past->trials[past->count - 1].number + 1 : 1};
    if (!prune(plan, past, &left, next))
        return sample(plan, past, &left, next);
    const erg_trial *cheapest = erg__cheapest_trial(plan, past);
    if (next->stage == ERG_MEANWHILE && cheapest)
        next->size = cheapest->size;
    return true;
}
