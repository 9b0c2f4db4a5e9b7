/* The one thread that takes samples, on schedule, and makes frames of them. */
#ifndef ERG_MONITOR_SAMPLER_H
#define ERG_MONITOR_SAMPLER_H

#include "model/model.h"
#include "monitor/monitor.h"
#include "monitor/tracker.h"
#include "sources/cpu.h"
#include "sources/gpus.h"

/* The monitor sets the members above the line and zeroes the rest. */
typedef struct {
    erg_crew crew;
    erg_machine *machine;
    const erg_source *sources[ERG_MAX_SOURCES + 1];
    erg_monitor_options options;
    erg_system system;

    /* Called without the crew's lock, on demand only. False means that the monitor closes. */
    bool (*await_demand)(void *context);

    /* Both are called with that lock held. The first begins a sample, and tells what to read. The
     * second takes over the frame's reference. */
    void (*begin)(void *context, erg_fields *fields);
    void (*publish)(void *context, erg_frame *frame);
    void *context;

    /* ---- */
    erg_fields fields;
    erg_gpus gpus;
    erg_tracker tracker;
    erg_host_sample host;
    erg_cpu_energy *cpu_energy;
    erg_cpu_sample cpu;
    erg_model model;
    erg_frame_pool pool;
} erg_sampler;

/* Runs until the crew is closing, then waits for its workers and frees all below the line. */
void erg__sampler_run(erg_sampler *sampler);

#endif
