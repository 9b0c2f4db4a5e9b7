/* From samples to frames. The model reads no clock, file or driver: the same samples always give
 * the same frames. Between two samples it keeps only what rates and verdicts need. */
#ifndef ERG_MODEL_MODEL_H
#define ERG_MODEL_MODEL_H

#include "core/frame.h"
#include "core/sample.h"
#include "model/cost.h"
#include "model/energy/attribution.h"

/* Zeroed has seen nothing. */
typedef struct {
    bool started;
    int64_t first_frame_ns;
    int64_t boot_wall_ns; /* when the machine booted, by the wall clock */
    int64_t sampled_ns;   /* of the last sample, or 0 */
    erg_counter host_busy, host_idle;
    erg_value host_percent;

    struct erg_gpu_memory *gpus;
    size_t gpu_count, gpu_capacity;

    /* In step with the processes of the last sample. */
    struct erg_process_memory *processes, *spare_processes;
    size_t process_count, process_capacity, spare_capacity;

    erg_attribution attribution;
    erg_cost cost;
    erg_buffer scratch;
} erg_model;

/* Takes in a sample and, unless `frame` is NULL, fills that empty frame from it. A sample without
 * a frame only gives later rates their starting point. A frame that is late by its `interval_ns`
 * follows a pause. False if memory has run out. */
bool erg__model_step(erg_model *model, const erg_sample *sample, erg_frame *frame);

/* Nobody has looked for a while. Energy that a counter has kept is still added, but given to no
 * process, and verdicts that need watching start again. */
void erg__model_pause(erg_model *model);

void erg__model_free(erg_model *model);

/* Fills in what follows from the rest of the host's row, its CPU use apart. */
void erg__complete_host(erg_value *row, erg_instant at);

#endif
