/* The search for a power limit, spread over the steps of a training loop. It touches no GPU itself.
 *
 * Every rank takes the same path: whatever only one of them knows, a failure included, is shared
 * before it is acted on, so that none is left waiting for the others. */
#ifndef ERG_TUNE_LOOP_H
#define ERG_TUNE_LOOP_H

#include "tune/profile.h"

/* Those that return false have explained in `why`. */
typedef struct {
    void *context;
    bool (*set)(void *context, double limit_w, erg_buffer *why);
    bool (*begin)(void *context, double limit_w, erg_buffer *why);
    bool (*end)(void *context, double limit_w, bool cancel, erg_buffer *why);

    /* The last window's figures, NaN if unknown. False while they are not final. It never waits. */
    bool (*read)(void *context, erg_measurement *measurement);

    /* `how` is "sum" or "max", over all ranks. */
    bool (*combine)(void *context, const char *how, double *values, size_t count, erg_buffer *why);

    /* May overrule the goal. */
    bool (*choose)(void *context, const erg_profile *profile, double *limit_w, erg_buffer *why);
} erg_rig;

typedef enum {
    ERG_LOOP_WAITING,
    ERG_LOOP_WARMING,
    ERG_LOOP_MEASURING,
    ERG_LOOP_SETTLING,
    ERG_LOOP_DONE,
    ERG_LOOP_FAILED
} erg_loop_phase;

typedef struct {
    /* The caller sets these, with the search's goal and manner, and zeroes the rest. */
    erg_rig rig;
    double lowest_w, highest_w, step_w, least_s;
    int64_t wait_steps, warmup_steps, profile_steps;
    size_t own_gpus, all_gpus; /* the latter 0 to count them */
    const char *profile_path;  /* may be NULL */
    erg_search search;

    erg_loop_phase phase;
    erg_profile profile; /* what has been measured, each for `profile_steps` steps */
    double limit_w;      /* on trial, or chosen */
    int64_t steps, wanted_steps, measured_steps, began_ns;
    int failures, interruptions; /* in a row */
    bool joined, broken;
    erg_buffer cause; /* of being broken */
} erg_loop;

/* Reads the profile if there is one, and sets the first limit. It needs no other rank. */
erg_status erg__loop_start(erg_loop *loop, erg_buffer *why);

/* Both put a warning into `why`, or the cause if the phase is ERG_LOOP_FAILED. */
void erg__loop_step(erg_loop *loop, erg_buffer *why);
void erg__loop_pause(erg_loop *loop, erg_buffer *why);

#endif
