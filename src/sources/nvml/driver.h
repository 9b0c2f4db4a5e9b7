/* Starting and stopping NVML, and the facts that hold for all its GPUs. */
#ifndef ERG_SOURCES_NVML_DRIVER_H
#define ERG_SOURCES_NVML_DRIVER_H

#include "sources/nvml/device.h"

/* The library is loaded already. On failure `notice` has the cause and the cure, and there is
 * nothing to stop. */
erg_status erg__nvml_start(nv_driver *driver, const erg_system *system, size_t *gpu_count,
                           erg_notice *notice);
void erg__nvml_stop(const nv_driver *driver);

/* Works out whose PIDs a driver of this version gives. It makes no call. */
nv_habits erg__nvml_habits(const char *version, const erg_system *system);

#endif
