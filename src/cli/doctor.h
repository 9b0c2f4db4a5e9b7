/* What the files of `ergtop doctor` share. */
#ifndef ERG_CLI_DOCTOR_H
#define ERG_CLI_DOCTOR_H

#include "export/format.h"
#include "monitor/monitor.h"
#include "os/checkup.h"

/* doctor_frame.c: each adds what the frame shows. `machine` is NULL for the demo. */
void erg__doctor_gpus(erg_findings *findings, const erg_frame *frame, const char *vendor);
void erg__doctor_processes(erg_findings *findings, const erg_frame *frame,
                           const erg_machine *machine);
void erg__doctor_jobs(erg_findings *findings, const erg_frame *frame, const erg_machine *machine);

/* Adds the notices of the findings' present source that are about their present GPU. */
void erg__doctor_notices(erg_findings *findings, const erg_frame *frame);

/* Whether somebody could do something about it. */
erg_level erg__doctor_level(erg_status status);

/* doctor_cpu.c */
void erg__doctor_cpu(erg_findings *findings, const erg_monitor_options *options);

/* doctor_print.c. `title` gives the heading of a source. */
void erg__doctor_put_text(erg_buffer *out, const erg_findings *findings, const erg_frame *frame,
                          const erg_look *look, const char *(*title)(const char *source));
void erg__doctor_put_json(erg_buffer *out, const erg_findings *findings, const erg_frame *frame);

#endif
