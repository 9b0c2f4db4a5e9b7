#include "os/energy.h"

#include "os/linux/linux.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef PERF_FLAG_FD_CLOEXEC
#define PERF_FLAG_FD_CLOEXEC 8 /* Linux 3.14, which also brought the power events */
#endif

int64_t erg__os_slept_ns(void)
{
    /* Being descheduled between the two clocks would look like sleep. */
    int64_t before_ns, boot_ns;
    do {
        before_ns = erg__linux_clock_ns(CLOCK_MONOTONIC);
        boot_ns = erg__linux_clock_ns(CLOCK_BOOTTIME);
    } while (erg__linux_clock_ns(CLOCK_MONOTONIC) - before_ns > 100 * ERG_NS_PER_MS);
    return boot_ns - before_ns;
}

erg_status erg__os_perf_open(erg_file *event, uint32_t type, uint64_t config, unsigned cpu)
{
    struct perf_event_attr attributes = {.type = type, .size = sizeof attributes, .config = config};
    long descriptor =
        syscall(SYS_perf_event_open, &attributes, -1, (int)cpu, -1, PERF_FLAG_FD_CLOEXEC);
    *event = (erg_file){.handle = descriptor, .open = descriptor >= 0};
    return event->open ? ERG_OK : erg__linux_status(errno);
}

erg_status erg__os_perf_read(const erg_file *event, uint64_t *count)
{
    return read((int)event->handle, count, sizeof *count) == sizeof *count ? ERG_OK : ERG_FAILED;
}
