/* Windows has none of Linux's sensors, and so no counter that a suspend could restart. */
#include "os/energy.h"

int64_t erg__os_slept_ns(void)
{
    return 0;
}

erg_status erg__os_perf_open(erg_file *event, uint32_t type, uint64_t config, unsigned cpu)
{
    (void)type, (void)config, (void)cpu;
    *event = (erg_file){0};
    return ERG_UNSUPPORTED;
}

erg_status erg__os_perf_read(const erg_file *event, uint64_t *count)
{
    (void)event, (void)count;
    return ERG_UNSUPPORTED;
}
