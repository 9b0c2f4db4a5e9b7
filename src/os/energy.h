/* The system's ways to the CPU's energy counters. Where a port lacks one, it is unsupported. */
#ifndef ERG_OS_ENERGY_H
#define ERG_OS_ENERGY_H

#include "os/os.h"

/* Grows by the time that the machine spends suspended. Safe on any thread. */
int64_t erg__os_slept_ns(void);

/* One of Linux's perf events, counting for the whole system on that CPU. Close it as a file. */
erg_status erg__os_perf_open(erg_file *event, uint32_t type, uint64_t config, unsigned cpu);
erg_status erg__os_perf_read(const erg_file *event, uint64_t *count);

#endif
