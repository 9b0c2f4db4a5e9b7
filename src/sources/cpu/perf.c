/* RAPL through Linux's perf events, for where the powercap files are absent or denied. The kernel
 * unfolds the wraps. It wants each event opened on one CPU of each die, which `cpumask` lists. */
#include "core/parse.h"
#include "os/energy.h"
#include "sources/cpu/sensor.h"
#include "sources/cpu/sysfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PMU "%s/bus/event_source/devices/power/"

typedef struct {
    erg_file event;
    double unit_uj;
} counter;

typedef struct {
    counter counters[ERG_MAX_CHANNELS]; /* one for each channel */
    size_t count;
} perf;

typedef struct {
    const char *name;
    erg_cpu_part part;
    uint64_t type, config;
    double unit_j;
} event;

static bool describe(const char *sysfs, event *it)
{
    char line[64], *end;
    erg__sysfs_line(line, sizeof line, PMU "events/%s", sysfs, it->name);
    if (strncmp(line, "event=", strlen("event=")) != 0)
        return false;
    it->config = strtoull(line + strlen("event="), &end, 0);
    if (*end)
        return false;
    erg__sysfs_line(line, sizeof line, PMU "events/%s.scale", sysfs, it->name);
    if (!erg__parse_decimal(line, &it->unit_j) || it->unit_j <= 0 || it->unit_j > 1e-3)
        return false;
    erg__sysfs_line(line, sizeof line, PMU "type", sysfs);
    return erg__parse_unsigned(line, &it->type) && it->type <= UINT32_MAX;
}

static erg_status open_on(perf *self, const char *sysfs, const event *it, unsigned cpu,
                          erg_cpu_channels *channels)
{
    erg_value package = erg__sysfs_package_of(sysfs, cpu);
    if (!erg__known(package))
        return package.status;
    erg_cpu_part part = it->part;
    for (size_t i = 0; i < channels->count; i++)
        if (channels->list[i].part == part && channels->list[i].package == package.integer &&
            erg__sysfs_dies_are_metered(sysfs).integer != 1)
            part = ERG_PART_APART;
    char name[64];
    snprintf(name, sizeof name, "%s (CPU %u)", it->name, cpu);
    if (!erg__cpu_channel_add(channels, name, part, (int)package.integer))
        return ERG_FAILED;
    counter *added = &self->counters[self->count++];
    added->unit_uj = it->unit_j * 1e6;
    return part == ERG_PART_APART
               ? ERG_OK
               : erg__os_perf_open(&added->event, (uint32_t)it->type, it->config, cpu);
}

/* `cpus` is a list such as "0,28" or "0-1". */
static erg_status open_on_each(perf *self, const char *sysfs, const event *it, const char *cpus,
                               erg_cpu_channels *channels)
{
    erg_status status = ERG_OK;
    for (uint64_t first, last; status == ERG_OK && *cpus; cpus += *cpus == ',') {
        if (!erg__scan_unsigned(&cpus, &first))
            return ERG_FAILED;
        last = first;
        if (*cpus == '-' && (cpus++, !erg__scan_unsigned(&cpus, &last)))
            return ERG_FAILED;
        for (uint64_t cpu = first; status == ERG_OK && cpu <= last; cpu++)
            status = open_on(self, sysfs, it, (unsigned)cpu, channels);
    }
    return status;
}

static void read_events(void *state, erg_cpu_channels *channels, const atomic_bool *cancelled)
{
    (void)cancelled;
    const perf *self = state;
    channels->notice.status = ERG_UNREAD;
    for (size_t i = 0; i < self->count; i++) {
        if (channels->list[i].part == ERG_PART_APART)
            continue;
        uint64_t count = 0;
        erg_status status = erg__os_perf_read(&self->counters[i].event, &count);
        channels->list[i].uj = (erg_counter){
            status, (uint64_t)((double)count * self->counters[i].unit_uj), erg__os_monotonic_ns()};
        if (status != ERG_OK)
            erg__notice_set(&channels->notice, status,
                            "CPU energy is missing: the perf event %s gives no count.",
                            channels->list[i].name);
    }
}

static void close_events(void *state)
{
    perf *self = state;
    for (size_t i = 0; i < self->count; i++)
        erg__os_file_close(&self->counters[i].event);
    free(self);
}

static void *open_events(const erg_system *system, erg_cpu_channels *channels)
{
    event package = {"energy-pkg", .part = ERG_PART_PACKAGE};
    event dram = {"energy-ram", .part = ERG_PART_DRAM};
    char cpus[1024];
    if (erg__sysfs_line(cpus, sizeof cpus, PMU "cpumask", system->sysfs) != ERG_OK || !*cpus ||
        !describe(system->sysfs, &package))
        return NULL;
    perf *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    erg_status status = open_on_each(self, system->sysfs, &package, cpus, channels);
    if (status == ERG_OK && describe(system->sysfs, &dram))
        status = open_on_each(self, system->sysfs, &dram, cpus, channels);
    if (status == ERG_OK) {
        channels->source = "perf";
        channels->step_ns = ERG_RAPL_STEP_NS;
        return self;
    }
    if (status == ERG_DENIED)
        erg__notice_set(&channels->notice, status,
                        "CPU energy is denied: the perf power events need CAP_PERFMON. Run "
                        "`sudo setcap cap_perfmon+ep` on the program, which opens a side channel "
                        "(CVE-2020-8694) to all who may run it.");
    close_events(self);
    return NULL;
}

const erg_cpu_sensor erg__perf_sensor = {0, open_events, read_events, close_events};
