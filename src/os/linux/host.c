/* The host's CPU, memory and load, from /proc. */
#include "os/linux/host_text.h"
#include "os/linux/linux.h"

#include <unistd.h>

/* Twice the longest scheduler tick, at which the kernel brings its counters up to date. */
#define CPU_WINDOW_NS (20 * ERG_NS_PER_MS)

static erg_status read_kept(erg_file *file, const char *path, char *text, size_t size)
{
    erg_status status = file->open ? ERG_OK : erg__os_file_open(file, path);
    return status == ERG_OK ? erg__os_file_read(file, text, size, NULL) : status;
}

static void read_cpu(erg_linux_machine *self, erg_host_sample *into)
{
    char text[256];
    uint64_t busy = 0, idle = 0;
    erg_status status = read_kept(&self->stat, "/proc/stat", text, sizeof text);
    if (status == ERG_OK)
        status = erg__proc_parse_cpu(text, &busy, &idle);
    int64_t at_ns = erg__os_monotonic_ns();
    into->cpu_busy = (erg_counter){status, busy, at_ns};
    into->cpu_idle = (erg_counter){status, idle, at_ns};
    into->cpu_window_ns = CPU_WINDOW_NS;
}

static void read_memory(erg_linux_machine *self, erg_value *values)
{
    char text[2048];
    erg_status status = read_kept(&self->meminfo, "/proc/meminfo", text, sizeof text);
    erg__proc_parse_meminfo(status, text, values);
}

static void read_load(erg_linux_machine *self, erg_value *values)
{
    char text[128];
    erg_status status = read_kept(&self->loadavg, "/proc/loadavg", text, sizeof text);
    erg__proc_parse_loadavg(status, text, values);
}

void erg__linux_read_host(erg_machine *machine, bool clocks_only, erg_host_sample *into)
{
    erg_linux_machine *self = (erg_linux_machine *)machine;
    into->boot_id = self->boot_id;
    read_cpu(self, into);
    if (clocks_only)
        return;

    erg_value *values = into->values;
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    values[ERG_HOST_NAME] = erg__text(self->host_name);
    values[ERG_HOST_PLATFORM] = erg__text(machine->platform == ERG_WSL ? "wsl" : "linux");
    values[ERG_HOST_CPU_COUNT] = cpus > 0 ? erg__integer(cpus) : erg__missing(ERG_FAILED);
    read_memory(self, values);
    read_load(self, values);
}
