/* A seeded machine on which everything happens: processes come, go and hide, counters fall silent,
 * and GPUs are lost and found. Its frames come through the real model. */
#ifndef TESTS_RESTLESS_MACHINE_H
#define TESTS_RESTLESS_MACHINE_H

#include "model/model.h"

enum { RESTLESS_GPUS = 3, RESTLESS_SLOTS = 6 };

/* Set `seed` and `wall_ns`, and zero the rest. */
typedef struct {
    uint64_t seed;
    int64_t wall_ns;
    int64_t interval_ns; /* of its frames; with 0, none is ever late */
    bool is_steady;      /* nothing changes, and all can be read */

    /* What all counters have gained since the monitor's first frame. */
    double counted_j;

    erg_model model;
    erg_frame_pool pool;
    erg_frame *frame;
    erg_sample sample;
    erg_host_sample host;
    erg_cpu_sample cpu;
    erg_gpu_sample gpus[RESTLESS_GPUS];
    erg_client clients[RESTLESS_GPUS][RESTLESS_SLOTS];
    erg_process_sample processes[RESTLESS_SLOTS];
    erg_description descriptions[RESTLESS_SLOTS];
    int use[RESTLESS_GPUS][RESTLESS_SLOTS]; /* percent plus one; 0 where it is not on that GPU */
    uint32_t born;
} restless_machine;

/* The frame lasts until the next. A monitor's first is steady. */
const erg_frame *restless_step(restless_machine *self, int64_t after_ms);

/* The next frame is a new monitor's first. Call it at the end too. */
void restless_stop(restless_machine *self);

#endif
