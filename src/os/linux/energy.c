#include "os/energy.h"

#include "os/linux/child.h"
#include "os/linux/linux.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

erg_status erg__os_current_cpu(unsigned *cpu)
{
    int found = sched_getcpu();
    *cpu = (unsigned)found;
    return found >= 0 ? ERG_OK : erg__linux_status(errno);
}

/* ---- WSL ---- */

struct erg_windows_child {
    erg_child child;
};

static bool is_beside(const char *ours, const char *name, char path[PATH_MAX])
{
    int folder_length = ours[0] == '/' ? (int)(strrchr(ours, '/') - ours) : -1;
    return folder_length >= 0 &&
           snprintf(path, PATH_MAX, "%.*s/%s", folder_length, ours, name) < PATH_MAX &&
           access(path, F_OK) == 0;
}

static bool find_beside_us(const char *name, char path[PATH_MAX])
{
    static const char in_this_file;
    Dl_info library;
    char installed[64]; /* as seen from a prefix's lib folder */
    snprintf(installed, sizeof installed, "../bin/%s", name);
    if (dladdr(&in_this_file, &library) && library.dli_fname &&
        (is_beside(library.dli_fname, name, path) || is_beside(library.dli_fname, installed, path)))
        return true;
    char program[PATH_MAX] = "";
    return readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
           is_beside(program, name, path);
}

erg_status erg__os_windows_child_start(const char *const *arguments, erg_windows_child **child)
{
    char path[PATH_MAX];
    const char *found[8] = {find_beside_us(arguments[0], path) ? path : arguments[0]};
    for (size_t i = 1; arguments[i] && i + 1 < ERG_LENGTH(found); i++)
        found[i] = arguments[i];
    erg_windows_child *self = calloc(1, sizeof *self);
    erg_status status =
        self ? erg__child_start(&self->child, found, (const char *[]){NULL}) : ERG_FAILED;
    if (status == ERG_OK)
        *child = self;
    else
        free(self);
    return status;
}

bool erg__os_windows_child_write(erg_windows_child *child, const char *text)
{
    return erg__child_write(&child->child, text);
}

erg_status erg__os_windows_child_read(erg_windows_child *child, int64_t until_ns,
                                      const atomic_bool *cancelled, char **line)
{
    return erg__child_read_line(&child->child, until_ns, cancelled, line);
}

void erg__os_windows_child_stop(erg_windows_child *child)
{
    if (child)
        erg__child_stop(&child->child);
    free(child);
}

/* ---- What only Windows has ---- */

void erg__os_energy_meters(void (*visit)(const char *path, void *context), void *context)
{
    (void)visit, (void)context;
}

erg_status erg__os_device_ask(const erg_file *device, uint32_t code, void *answer, size_t size,
                              size_t *length)
{
    (void)device, (void)code, (void)answer, (void)size;
    *length = 0;
    return ERG_UNSUPPORTED;
}

erg_status erg__os_package_records(erg_buffer *records)
{
    (void)records;
    return ERG_UNSUPPORTED;
}
