/* What a meter is to measure. */
#ifndef ERG_ENERGY_OPTIONS_H
#define ERG_ENERGY_OPTIONS_H

#include "core/runtime.h"

typedef struct {
    bool all;
    int numbers[ERG_MAX_GPUS]; /* unless all; in the caller's order, and each once */
    size_t count;
} erg_choice;

/* Zeroed records nothing. */
typedef struct {
    unsigned gauges; /* a bit for each */
    int64_t interval_ns;
    size_t most_samples; /* of one gauge of one GPU */
} erg_past_options;

/* The texts are borrowed until the meter is open. The last three may be NULL. */
typedef struct {
    erg_choice gpus, cpus;
    bool by_frame, demo;
    bool rests; /* it follows no sensor, and reads only what is asked for or recorded */
    erg_past_options recording;
    const char *sysfs, *pcm, *cuda_devices, *cuda_order;
    erg_runtime_lists lists;
} erg_meter_options;

/* Takes what erg_meter_open documents, over what the environment says. On a mistake it returns
 * false and explains in `why`. */
bool erg__meter_options(erg_meter_options *options, const char *const *given, erg_buffer *why);

static inline bool erg__choice_is_empty(const erg_choice *choice)
{
    return !choice->all && choice->count == 0;
}

#endif
