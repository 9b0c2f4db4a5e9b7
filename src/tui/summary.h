/* Several rows of the process table as one. */
#ifndef ERG_TUI_SUMMARY_H
#define ERG_TUI_SUMMARY_H

#include "core/feed.h"

/* Zeroed is empty. Amounts are summed, use is the mean of its GPUs, and the age is the greatest.
 * Any other value is there only if the rows agree on it. Texts are the frame's. */
typedef struct {
    erg_value values[ERG_PROCESSES_WIDTH];
    bool partial[ERG_PROCESSES_WIDTH]; /* the sum lacks a part */
    uint8_t gpus[ERG_MAX_GPUS / 8];
    int processes, gpu_count;
    bool on_mig;
} erg_summary;

/* `again` says that the row is of a process already added, on another GPU. */
void erg__summary_add(erg_summary *summary, const erg_value *process, bool again);
void erg__summary_end(erg_summary *summary);

static inline bool erg__summary_has_gpu(const erg_summary *summary, int64_t gpu)
{
    return gpu >= 0 && gpu < ERG_MAX_GPUS && summary->gpus[gpu / 8] >> (gpu % 8) & 1;
}

/* "0-3,5" */
void erg__put_summary_gpus(erg_buffer *out, const erg_summary *summary);

static inline const char *erg__text_or_empty(erg_value value)
{
    return erg__known(value) ? value.text : "";
}

static inline const char *erg__id_of(const erg_value *process)
{
    return erg__text_or_empty(process[ERG_PROCESS_ID]);
}

#endif
