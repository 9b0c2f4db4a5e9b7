/* The host's CPU, memory and load, from /proc. */
#include "core/parse.h"
#include "os/linux/linux.h"

#include <string.h>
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
    /* The two guest columns that follow these are already counted in the first two. */
    enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFT_IRQ, STEAL, COLUMNS };
    char text[256] = "";
    erg_status status = read_kept(&self->stat, "/proc/stat", text, sizeof text);
    const char *at = text + strlen("cpu ");
    uint64_t ticks[COLUMNS] = {0};
    int count = 0;
    while (count < COLUMNS && erg__scan_unsigned(&at, &ticks[count]))
        count++;
    if (status == ERG_OK && (strncmp(text, "cpu ", 4) != 0 || count <= IDLE))
        status = ERG_FAILED;

    int64_t at_ns = erg__os_monotonic_ns();
    uint64_t busy =
        ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFT_IRQ] + ticks[STEAL];
    into->cpu_busy = (erg_counter){status, busy, at_ns};
    into->cpu_idle = (erg_counter){status, ticks[IDLE] + ticks[IO_WAIT], at_ns};
    into->cpu_window_ns = CPU_WINDOW_NS;
}

static erg_value find_size(const char *meminfo, erg_status status, const char *label)
{
    if (status != ERG_OK)
        return erg__missing(status);
    const char *at = strstr(meminfo, label);
    if (!at)
        return erg__missing(ERG_UNSUPPORTED);
    at += strlen(label);
    uint64_t kib;
    if (!erg__scan_unsigned(&at, &kib) || kib > INT64_MAX / 1024)
        return erg__missing(ERG_FAILED);
    return erg__integer((int64_t)kib * 1024);
}

static void read_memory(erg_linux_machine *self, erg_value *values)
{
    char text[2048];
    erg_status status = read_kept(&self->meminfo, "/proc/meminfo", text, sizeof text);
    values[ERG_HOST_MEMORY_TOTAL] = find_size(text, status, "MemTotal:");
    values[ERG_HOST_MEMORY_AVAILABLE] = find_size(text, status, "MemAvailable:");
    values[ERG_HOST_SWAP_TOTAL] = find_size(text, status, "SwapTotal:");
    values[ERG_HOST_SWAP_USED] =
        erg__less(values[ERG_HOST_SWAP_TOTAL], find_size(text, status, "SwapFree:"));
}

static void read_load(erg_linux_machine *self, erg_value *values)
{
    char text[128];
    erg_status status = read_kept(&self->loadavg, "/proc/loadavg", text, sizeof text);
    const char *at = text;
    for (int id = ERG_HOST_LOAD_1; id <= ERG_HOST_LOAD_15; id++) {
        double load = 0;
        if (status == ERG_OK && !erg__scan_decimal(&at, &load))
            status = ERG_FAILED;
        values[id] = status == ERG_OK ? erg__real(load) : erg__missing(status);
    }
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
