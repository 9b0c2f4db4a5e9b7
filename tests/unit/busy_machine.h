/* A shared machine on which every figure of every process moves in every sample, and Slurm jobs of
 * four processes come and go. Its samples pass through the real model, on a clock of its own. */
#ifndef TESTS_BUSY_MACHINE_H
#define TESTS_BUSY_MACHINE_H

#include "core/frame.h"

typedef struct busy_machine busy_machine;

typedef struct {
    int gpus, processes; /* at most 8 and 64 */
    int64_t start_s, interval_s;
    int64_t mean_job_s;
} busy_options;

busy_machine *busy_open(busy_options options);
void busy_close(busy_machine *self);

/* The next frame, which the caller may still change, and must release. */
erg_frame *busy_frame(busy_machine *self);

void busy_step_wall_clock(busy_machine *self, int64_t by_s);

#endif
