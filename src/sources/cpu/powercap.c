/* RAPL through Linux's powercap files. A zone's number says nothing: its name says what it is. */
#include "core/parse.h"
#include "core/text.h"
#include "os/os.h"
#include "sources/cpu/sensor.h"
#include "sources/cpu/sysfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER "intel-rapl" /* on AMD too */

typedef struct {
    char id[40]; /* "intel-rapl:0", and within it "intel-rapl:0:1" */
    char name[32];
    erg_buffer folder;
} zone;

typedef struct {
    zone *zones; /* one for each channel */
    size_t count, capacity;
    bool masked, overflowed;
} powercap;

typedef struct {
    powercap *self;
    const char *folder, *id;
} place;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool add_zone(powercap *self, const char *id, const char *folder)
{
    zone found = {0};
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->zones[i].id, id) == 0)
            return false;
    if (erg__sysfs_line(found.name, sizeof found.name, "%s/name", folder) != ERG_OK) {
        self->masked = true;
        return false;
    }
    if (self->count == ERG_MAX_CHANNELS ||
        !ERG_RESERVE(self->zones, self->capacity, self->count + 1)) {
        self->overflowed = true;
        return false;
    }
    erg__copy_text(found.id, sizeof found.id, id);
    erg__put(&found.folder, folder);
    self->zones[self->count++] = found;
    return true;
}

/* A zone is in its parent's folder, and linked at the top as well. Either will do. */
static void visit(const char *id, void *context)
{
    const place *above = context;
    if (!starts_with(id, above->id) || (strchr(above->id, ':') && strcmp(id, above->id) == 0))
        return;
    bool is_zone = strchr(id, ':');
    erg_buffer path = {0};
    erg__put_format(&path, "%s/%s", above->folder, id);
    place here = {above->self, erg__buffer_text(&path), id};
    if (!is_zone || add_zone(here.self, id, here.folder))
        erg__os_list(here.folder, visit, &here);
    erg__buffer_free(&path);
}

/* Parents come before their children. */
static int by_id(const void *left, const void *right)
{
    return strcmp(((const zone *)left)->id, ((const zone *)right)->id);
}

static erg_status read_number(const zone *from, const char *file, uint64_t *number)
{
    char line[32];
    erg_status status =
        erg__sysfs_line(line, sizeof line, "%s/%s", erg__buffer_text(&from->folder), file);
    return status == ERG_OK && !erg__parse_unsigned(line, number) ? ERG_FAILED : status;
}

/* "package-1" or "package-1-die-0" give 1, and other names -1. */
static int package_named(const char *name)
{
    uint64_t package, die;
    if (!starts_with(name, "package-"))
        return -1;
    name += strlen("package-");
    if (!erg__scan_unsigned(&name, &package) || package > ERG_LARGEST_PACKAGE)
        return -1;
    bool of_die = starts_with(name, "-die-") && erg__parse_unsigned(name + strlen("-die-"), &die);
    return !*name || of_die ? (int)package : -1;
}

static bool repeats(const char *sysfs, const zone *later, const zone *earlier)
{
    if (strcmp(later->name, earlier->name) == 0)
        return true;
    erg_value metered = erg__sysfs_dies_are_metered(sysfs);
    if (erg__known(metered))
        return !metered.integer;
    /* With no vendor to go by, one counter under two names shows by its count. */
    uint64_t a, b;
    return read_number(later, "energy_uj", &a) == ERG_OK &&
           read_number(earlier, "energy_uj", &b) == ERG_OK && erg__cpu_is_same_count(a, b);
}

static void classify(const powercap *self, const char *sysfs, erg_cpu_channels *channels, size_t at)
{
    const zone *it = &self->zones[at];
    erg_cpu_channel *channel = &channels->list[at];
    /* This leaves out intel-rapl-mmio, a second way to the same counters. */
    if (!starts_with(it->id, DRIVER ":"))
        return;
    channel->package = package_named(it->name);
    channel->part = channel->package >= 0 ? ERG_PART_PACKAGE : ERG_PART_APART;
    for (size_t i = 0; i < at; i++) {
        const zone *other = &self->zones[i];
        if (channels->list[i].part != ERG_PART_PACKAGE)
            continue;
        if (channels->list[i].package == channel->package && repeats(sysfs, it, other))
            channel->part = ERG_PART_APART;
        if (starts_with(it->id, other->id) && it->id[strlen(other->id)] == ':' &&
            strcmp(it->name, "dram") == 0) {
            channel->part = ERG_PART_DRAM;
            channel->package = channels->list[i].package;
            return;
        }
    }
}

static void explain(const zone *from, erg_status status, erg_notice *notice)
{
    if (status == ERG_DENIED)
        erg__notice_set(notice, status,
                        "CPU energy is denied: only root may read RAPL. To allow everyone until "
                        "the next boot, run `sudo chmod a+r /sys/class/powercap/*/energy_uj`. "
                        "That opens a side channel (CVE-2020-8694): on a shared machine, allow "
                        "one group only.");
    else
        erg__notice_set(notice, status,
                        "CPU energy is missing: %s/energy_uj gives no count. "
                        "Was the module intel_rapl_msr unloaded?",
                        erg__buffer_text(&from->folder));
}

/* No descriptor is kept, so a permission granted or a module reloaded counts at once. */
static void read_zones(void *state, erg_cpu_channels *channels, const atomic_bool *cancelled)
{
    (void)cancelled;
    const powercap *self = state;
    channels->notice.status = ERG_UNREAD;
    for (size_t i = 0; i < self->count; i++) {
        erg_cpu_channel *channel = &channels->list[i];
        if (channel->part == ERG_PART_APART)
            continue;
        erg_status status = read_number(&self->zones[i], "energy_uj", &channel->uj.count);
        channel->uj.status = status == ERG_UNSUPPORTED ? ERG_LOST : status;
        channel->uj.at_ns = erg__os_monotonic_ns();
        if (status != ERG_OK)
            explain(&self->zones[i], channel->uj.status, &channels->notice);
    }
}

static void close_zones(void *state)
{
    powercap *self = state;
    for (size_t i = 0; i < self->count; i++)
        erg__buffer_free(&self->zones[i].folder);
    free(self->zones);
    free(self);
}

/* Returns whether a package is among them. */
static bool add_channels(powercap *self, const char *sysfs, erg_cpu_channels *channels)
{
    bool any = false;
    if (self->count > 1)
        qsort(self->zones, self->count, sizeof *self->zones, by_id);
    for (size_t i = 0; i < self->count; i++) {
        char name[sizeof(zone)];
        snprintf(name, sizeof name, "%s (%s)", self->zones[i].name, self->zones[i].id);
        erg_cpu_channel *channel = erg__cpu_channel_add(channels, name, ERG_PART_APART, -1);
        classify(self, sysfs, channels, i);
        if (channel->part != ERG_PART_APART)
            read_number(&self->zones[i], "max_energy_range_uj", &channel->range_uj);
        any = any || channel->part == ERG_PART_PACKAGE;
    }
    return any;
}

static void *open_zones(const erg_system *system, erg_cpu_channels *channels)
{
    powercap *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    erg_buffer top = {0};
    erg__put_format(&top, "%s/class/powercap", system->sysfs);
    place start = {self, erg__buffer_text(&top), DRIVER};
    erg__os_list(start.folder, visit, &start);
    erg__buffer_free(&top);

    channels->step_ns = ERG_RAPL_STEP_NS;
    if (!self->overflowed && add_channels(self, system->sysfs, channels)) {
        read_zones(self, channels, NULL);
        return self;
    }
    if (self->masked)
        erg__notice_set(&channels->notice, ERG_HIDDEN,
                        "CPU energy is hidden: this container masks the RAPL files. Start it with "
                        "`-v /sys:/host/sys:ro -e ERGTOP_SYSFS=/host/sys`.");
    close_zones(self);
    return NULL;
}

const erg_cpu_sensor erg__powercap_sensor = {0, open_zones, read_zones, close_zones};
