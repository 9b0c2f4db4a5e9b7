/* What a power limit is chosen for, and choosing one from measurements. */
#ifndef ERG_TUNE_GOAL_H
#define ERG_TUNE_GOAL_H

#include "core/buffer.h"

/* The same work at each limit. The limit is each GPU's, and the energy that of all. */
typedef struct {
    double limit_w, energy_j, elapsed_s;
} erg_measurement;

typedef enum { ERG_GOAL_COST, ERG_GOAL_ENERGY, ERG_GOAL_TIME, ERG_GOAL_SLOWDOWN } erg_goal_kind;

typedef struct {
    erg_goal_kind kind;
    double number; /* eta, or the factor */
} erg_goal;

#define ERG_DEFAULT_GOAL ((erg_goal){ERG_GOAL_COST, 0.5})

/* Appends what a goal takes if it is none, as in "takes energy, ..., not 'x'". */
bool erg__goal_parse(erg_goal *goal, const char *text, erg_buffer *why);

/* As it would be typed. */
void erg__put_goal(erg_buffer *out, erg_goal goal);

/* In joules: a second counts as much as `full_power_w` uses in it. */
static inline double erg__cost_j(double eta, double energy_j, double elapsed_s, double full_power_w)
{
    return eta * energy_j + (1 - eta) * full_power_w * elapsed_s;
}

/* The position of the highest limit, which the others are compared with. `count` is at least 1. */
size_t erg__baseline(const erg_measurement *measured, size_t count);

/* What the goal wants small: joules, or seconds for time and slowdown. `full_power_w` is the
 * baseline's limit times the number of GPUs. */
double erg__goal_score(erg_goal goal, erg_measurement measured, double full_power_w);

/* The position of the best: the first with the least score, or for slowdown the lowest limit whose
 * time is within the factor of the baseline's. `count` and `gpus` are at least 1. */
size_t erg__goal_choose(erg_goal goal, const erg_measurement *measured, size_t count, size_t gpus);

#endif
