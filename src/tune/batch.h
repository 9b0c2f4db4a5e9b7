/* Which batch size a recurring job tries next, as a pure function of its earlier trials. */
#ifndef ERG_TUNE_BATCH_H
#define ERG_TUNE_BATCH_H

#include "core/buffer.h"

enum { ERG_MOST_BATCH_SIZES = 256 };

typedef struct {
    int64_t sizes[ERG_MOST_BATCH_SIZES]; /* rising */
    size_t size_count, first;            /* `first` is a position among them */
    double eta, full_power_w, prior_mean_j, prior_precision;
    int64_t pruning_rounds, explorations, window;
    uint64_t seed;
} erg_batch_plan;

/* A trial is begun "meanwhile" if pruning has to wait for another's outcome. */
typedef enum { ERG_PRUNING, ERG_MEANWHILE, ERG_SAMPLING } erg_trial_stage;

/* A lost trial has no cost: it crashed, was killed, or could not be measured. */
typedef enum {
    ERG_TRIAL_RUNNING,
    ERG_TRIAL_REACHED,
    ERG_TRIAL_STOPPED,
    ERG_TRIAL_LOST
} erg_trial_outcome;

typedef struct {
    int64_t number, size, epochs;
    erg_trial_stage stage;
    erg_trial_outcome outcome;
    double energy_j, elapsed_s;
} erg_trial;

typedef struct {
    erg_trial *trials; /* by number */
    size_t count, capacity;
} erg_trials;

static inline bool erg__trial_is_measured(const erg_trial *trial)
{
    return trial->energy_j > 0 && trial->energy_j < 1e30 && trial->elapsed_s > 0 &&
           trial->elapsed_s < 1e30;
}

double erg__trial_cost_j(const erg_batch_plan *plan, const erg_trial *trial);

/* The cheapest that reached the target, among each size's window; NULL if none has. */
const erg_trial *erg__cheapest_trial(const erg_batch_plan *plan, const erg_trials *past);

/* Fills in a running trial. False if every size has been tried and none has reached the target. */
bool erg__next_trial(const erg_batch_plan *plan, const erg_trials *past, erg_trial *next);

#endif
