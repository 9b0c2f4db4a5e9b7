#include "os/linux/host_text.h"

#include "core/metrics.h"
#include "core/parse.h"

#include <string.h>

#define LARGEST_KIB (UINT64_C(1) << 39)

/* Linux has room for no more tasks. */
#define LARGEST_LOAD (1 << 22)

enum { SECTOR_BYTES = 512 }; /* in diskstats, whatever the disk's own */

erg_status erg__proc_parse_cpu(const char *text, uint64_t *busy, uint64_t *idle)
{
    /* The two guest columns that follow these are already counted in the first two. */
    enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFT_IRQ, STEAL, COLUMNS };
    if (strncmp(text, "cpu ", strlen("cpu ")) != 0)
        return ERG_FAILED;
    const char *at = text + strlen("cpu ");
    uint64_t ticks[COLUMNS] = {0};
    int count = 0;
    for (; count < COLUMNS && erg__scan_unsigned(&at, &ticks[count]); count++)
        if (ticks[count] > INT64_MAX / COLUMNS)
            return ERG_FAILED;
    *busy = ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFT_IRQ] + ticks[STEAL];
    *idle = ticks[IDLE] + ticks[IO_WAIT];
    return count > IDLE ? ERG_OK : ERG_FAILED;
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
    if (!erg__scan_unsigned(&at, &kib) || kib > LARGEST_KIB)
        return erg__missing(ERG_FAILED);
    return erg__integer((int64_t)kib * 1024);
}

void erg__proc_parse_meminfo(erg_status status, const char *text, erg_value *values)
{
    erg_value total = find_size(text, status, "MemTotal:");
    erg_value available = find_size(text, status, "MemAvailable:");
    /* A container's own file can mix its limit with the host's figures. */
    if (erg__known(total) && erg__known(available) && available.integer > total.integer)
        available = erg__missing(ERG_FAILED);
    values[ERG_HOST_MEMORY_TOTAL] = total;
    values[ERG_HOST_MEMORY_AVAILABLE] = available;
    values[ERG_HOST_SWAP_TOTAL] = find_size(text, status, "SwapTotal:");
    values[ERG_HOST_SWAP_USED] =
        erg__less(values[ERG_HOST_SWAP_TOTAL], find_size(text, status, "SwapFree:"));
}

void erg__proc_parse_loadavg(erg_status status, const char *text, erg_value *values)
{
    const char *at = text;
    for (int id = ERG_HOST_LOAD_1; id <= ERG_HOST_LOAD_15; id++) {
        double load = 0;
        if (status == ERG_OK && (!erg__scan_decimal(&at, &load) || load > LARGEST_LOAD))
            status = ERG_FAILED;
        values[id] = status == ERG_OK ? erg__real(load) : erg__missing(status);
    }
}

static bool scan_numbers(const char **text, uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!erg__scan_unsigned(text, &numbers[i]))
            return false;
    return true;
}

void erg__proc_take_memory(erg_host_io *io, char *line)
{
    static const char label[] = "MemFree:";
    const char *at = line + strlen(label);
    uint64_t kib;
    if (strncmp(line, label, strlen(label)) == 0 && erg__scan_unsigned(&at, &kib) &&
        kib <= LARGEST_KIB)
        erg__host_io_add(io, ERG_IO_MEMORY, "", (uint64_t[4]){[ERG_IO_UNUSED] = kib * 1024});
}

/* "  eth0: " and eight columns for each direction, of which the first are bytes and packets. */
void erg__proc_take_interface(erg_host_io *io, char *line)
{
    char *colon = strrchr(line, ':');
    const char *at = colon ? colon + 1 : "";
    uint64_t columns[10];
    if (!colon || !scan_numbers(&at, columns, ERG_LENGTH(columns)))
        return;
    *colon = '\0';
    erg__host_io_add(io, ERG_IO_INTERFACE, line + strspn(line, " "),
                     (uint64_t[4]){[ERG_IO_RECEIVED] = columns[0],
                                   [ERG_IO_PACKETS_RECEIVED] = columns[1],
                                   [ERG_IO_SENT] = columns[8],
                                   [ERG_IO_PACKETS_SENT] = columns[9]});
}

/* The device's two numbers, its name, and four columns each for reads and writes. */
void erg__proc_take_disk(erg_host_io *io, char *line)
{
    const char *at = line;
    uint64_t columns[7];
    if (!scan_numbers(&at, columns, 2))
        return;
    char *name = line + (at - line) + strspn(at, " "), *end = name + strcspn(name, " ");
    at = end;
    if (!scan_numbers(&at, columns, ERG_LENGTH(columns)) ||
        (columns[2] | columns[6]) > UINT64_MAX / SECTOR_BYTES)
        return;
    *end = '\0';
    erg__host_io_add(io, ERG_IO_DISK, name,
                     (uint64_t[4]){[ERG_IO_READ] = columns[2] * SECTOR_BYTES,
                                   [ERG_IO_WRITTEN] = columns[6] * SECTOR_BYTES});
}
