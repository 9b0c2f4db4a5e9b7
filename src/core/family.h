/* How the processes of a sample are related. */
#ifndef ERG_CORE_FAMILY_H
#define ERG_CORE_FAMILY_H

#include "core/sample.h"

/* The local process with this PID, as a GPU lists it if one does; or NULL. */
const erg_process_sample *erg__local_process(const erg_process_sample *processes, size_t count,
                                             uint32_t pid);

/* Its parent, if that is in the sample and not a younger process with the same number. */
const erg_process_sample *erg__parent(const erg_process_sample *processes, size_t count,
                                      const erg_process_sample *child);

static inline bool erg__is_on_a_gpu_here(const erg_process_sample *process)
{
    return process->claim.space != ERG_PIDS_FOUND && process->status == ERG_OK &&
           process->place == ERG_HERE;
}

/* Sets each one's launcher: a parent that started several GPU processes as one job, as torchrun
 * does, or that computes on a GPU itself, and then is its own. A shell, a notebook, a desktop, a
 * queue or a container's init is merely where they were started from. A signal to a job reaches
 * its launcher and all below that, so in doubt there is none. */
void erg__find_launchers(erg_process_sample *processes, size_t count);

#endif
