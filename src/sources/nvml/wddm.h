/* Under WDDM it is Windows that hands out GPU memory and time, so the driver cannot say how much a
 * process has. Windows's performance counters can. */
#ifndef ERG_SOURCES_NVML_WDDM_H
#define ERG_SOURCES_NVML_WDDM_H

#include "core/sample.h"

typedef struct wddm_counters wddm_counters;

/* Starts no thread and loads nothing until a GPU needs it. NULL if memory has run out. */
wddm_counters *erg__wddm_open(void);

/* Does not wait for a query that is under way. Accepts NULL. */
void erg__wddm_close(wddm_counters *self);

/* Completes the clients of a GPU in WDDM mode, and leaves any other alone. The GPUs' workers call
 * it at the same time, and those of one sample share one query. `began_ns` is when this worker
 * began its reading, and `last_query` is its own, zeroed at first. */
void erg__wddm_read(wddm_counters *self, int64_t began_ns, uint64_t *last_query,
                    erg_gpu_sample *gpu);

#endif
