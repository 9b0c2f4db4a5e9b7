/* The sources and their GPUs, read by workers under a deadline. One thread calls these, with the
 * crew's lock held, except where noted. */
#ifndef ERG_SOURCES_GPUS_H
#define ERG_SOURCES_GPUS_H

#include "core/feed.h"
#include "os/worker.h"
#include "sources/source.h"

enum { ERG_MAX_SOURCES = 8 };

typedef struct {
    const erg_source *source;
    void *state;
    erg_worker worker;
    int64_t pause_ns, due_ns;
    bool starting, started;
    erg_discovery shown; /* the sampler's */
    erg_discovery found; /* the worker's while it is busy, as is `status` */
    erg_status status;
} erg_source_slot;

typedef struct {
    erg_crew *crew;
    erg_machine *machine;
    const bool *skip; /* by index */

    bool frugal;       /* as in erg_request */
    int64_t leeway_ns; /* how long a reading may take before more threads are worth their cost */

    erg_source_slot sources[ERG_MAX_SOURCES];
    erg_source_sample source_samples[ERG_MAX_SOURCES];
    size_t source_count;

    /* A source that starts late adds its GPUs at the end, so no index ever changes. */
    struct erg_gpu_slot *slots[ERG_MAX_GPUS];
    const erg_gpu_sample *samples[ERG_MAX_GPUS];
    size_t count;
} erg_gpus;

/* Set the first three members and zero the rest. Opens the sources, which end in NULL, and waits
 * for them to start for as long as each asks. */
void erg__gpus_start(erg_gpus *gpus, const erg_source *const *sources, const erg_system *system);

/* Takes in the sources that have started since, and tries again those that failed. */
void erg__gpus_tend(erg_gpus *gpus);

/* How long a reading may take before its GPU counts as stalled. */
int64_t erg__gpus_patience_ns(const erg_gpus *gpus);

/* A thread that is idle between readings, for another job that waits as they do; or NULL. */
erg_worker *erg__gpus_lend(erg_gpus *gpus);

/* Brings `samples` up to date. False if a GPU was waited for in vain. */
bool erg__gpus_read(erg_gpus *gpus, const erg_fields *fields, bool priming, int64_t until_ns);

/* Hands a worker a job on this GPU that nobody waits for. False while a reading has not returned,
 * or if no thread could be had. */
bool erg__gpus_employ(erg_gpus *gpus, size_t index, void (*job)(void *), void *argument);

/* Without the lock, and only from such a job. `into` is zeroed. */
void erg__gpus_sense(const erg_gpus *gpus, size_t index, unsigned wanted, erg_sensors *into);

/* Likewise, one metric that the driver gives as it is. Unread if this one does not. */
erg_value erg__gpus_read_one(erg_gpus *gpus, size_t index, int id);

/* Likewise. Only src/tune calls it, which sees to it that the limit is put back. */
erg_status erg__gpus_set_limit(const erg_gpus *gpus, size_t index, int64_t limit_mw);

/* Without the lock. Waits for every call into a driver, however long it takes. */
void erg__gpus_close(erg_gpus *gpus);

#endif
