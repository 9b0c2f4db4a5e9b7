#include "sources/cpu/meters.h"

#include "core/parse.h"
#include "core/text.h"

#include <string.h>

/* The records are little-endian, and have no padding. */
static uint64_t number_at(const void *record, size_t at, size_t bytes)
{
    uint64_t number = 0;
    while (bytes-- > 0)
        number = number << 8 | ((const unsigned char *)record)[at + bytes];
    return number;
}

/* The name's length in bytes is at *at, and the name follows. Moves *at past both. */
static bool take_name(const void *metadata, size_t size, size_t unit_at, size_t *at, char *name)
{
    enum { PICOWATT_HOURS = 0 };
    if (*at + 2 > size || *at + 2 + number_at(metadata, *at, 2) > size)
        return false;
    size_t bytes = number_at(metadata, *at, 2), length = 0;
    bool usable = number_at(metadata, unit_at, 4) == PICOWATT_HOURS;
    for (; usable && length < bytes / 2 && length + 1 < ERG_EMI_NAME_BYTES; length++) {
        uint64_t unit = number_at(metadata, *at + 2 + 2 * length, 2);
        name[length] = (char)(unit == 0 || (unit >= ' ' && unit <= '~') ? unit : '?');
    }
    name[length] = '\0';
    *at += 2 + bytes;
    return true;
}

size_t erg__emi_names(unsigned version, const void *metadata, size_t size,
                      char names[ERG_EMI_MAX_CHANNELS][ERG_EMI_NAME_BYTES])
{
    enum { V1_NAME_AT = 70, V2_COUNT_AT = 66, V2_CHANNELS_AT = 68, UNIT_BYTES = 4 };
    if (version == 1)
        return take_name(metadata, size, 0, &(size_t){V1_NAME_AT}, names[0]);
    if (version != 2 || size < V2_CHANNELS_AT)
        return 0;
    size_t count = number_at(metadata, V2_COUNT_AT, 2), at = V2_CHANNELS_AT;
    for (size_t i = 0; i < count; i++) {
        at += UNIT_BYTES;
        if (i == ERG_EMI_MAX_CHANNELS || !take_name(metadata, size, at - UNIT_BYTES, &at, names[i]))
            return 0;
    }
    return count;
}

/* Where the device's clock starts is not documented, so the freshest measurement sets the offset.
 * That clock may move in scheduler ticks: what seems fresh is timed by ours. */
int64_t erg__emi_time_ns(erg_emi_clock *clock, uint64_t time_100ns, int64_t now_ns)
{
    enum { MOST_DRIFT = 5000 }; /* one part in this many */
    int64_t offset_ns = now_ns - (int64_t)(time_100ns % (UINT64_C(1) << 55)) * 100;
    int64_t age_ns = offset_ns - clock->offset_ns - (now_ns - clock->at_ns) / MOST_DRIFT;
    if (!clock->at_ns || age_ns < 0 || age_ns > ERG_METER_STEP_NS)
        age_ns = 0;
    *clock = (erg_emi_clock){offset_ns - age_ns, now_ns};
    return age_ns < 20 * ERG_NS_PER_MS ? now_ns : now_ns - age_ns;
}

erg_counter erg__meter_counter(uint64_t energy_pwh, int64_t at_ns)
{
    /* A picowatt-hour is 9/2500 microjoules. A part that the CPU lacks reads 0. */
    return (erg_counter){energy_pwh ? ERG_OK : ERG_UNSUPPORTED,
                         energy_pwh / 2500 * 9 + energy_pwh % 2500 * 9 / 2500, at_ns};
}

/* "rapl_package0_pkg" and "rapl_package0_dram". The cores and the graphics lie within the first. */
static erg_cpu_part part_named(const char *name, int *package)
{
    static const char start[] = "rapl_package";
    uint64_t number;
    if (strncmp(name, start, strlen(start)) != 0)
        return ERG_PART_APART;
    name += strlen(start);
    if (!erg__scan_unsigned(&name, &number) || number > ERG_LARGEST_PACKAGE)
        return ERG_PART_APART;
    *package = (int)number;
    if (strcmp(name, "_pkg") == 0)
        return ERG_PART_PACKAGE;
    return strcmp(name, "_dram") == 0 ? ERG_PART_DRAM : ERG_PART_APART;
}

/* Each die of an AMD package shows the package's counter, under one name or under several. */
static bool repeats(const erg_cpu_channel *later, const erg_cpu_channel *earlier)
{
    return later->part == earlier->part &&
           (later->package == earlier->package ||
            (earlier->uj.status == ERG_OK &&
             erg__cpu_is_same_count(later->uj.count, earlier->uj.count)));
}

erg_cpu_channel *erg__meter_claim(erg_cpu_channels *channels, const char *name, erg_counter uj)
{
    /* The performance counters may give the devices' names in lower case. */
    char lower[ERG_EMI_NAME_BYTES];
    erg__copy_text(lower, sizeof lower, name);
    for (char *c = lower; *c; c++)
        *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
    if (!*lower || strcmp(lower, "_total") == 0)
        return NULL;
    int package = -1;
    erg_cpu_part part = part_named(lower, &package);
    size_t known = channels->count;
    erg_cpu_channel *channel = erg__cpu_channel_claim(channels, lower, part, package, uj);
    for (size_t i = 0; channel == &channels->list[known] && i < known; i++)
        if (repeats(channel, &channels->list[i]))
            channel->part = ERG_PART_APART;
    return channel;
}

erg_value erg__windows_package_of(const void *records, size_t size, unsigned cpu)
{
    enum { SIZE_AT = 4, COUNT_AT = 30, GROUPS_AT = 32, GROUP_BYTES = 16, MASK_BYTES = 8 };
    size_t at = 0;
    for (int64_t package = 0; at + GROUPS_AT <= size; package++) {
        size_t bytes = number_at(records, at + SIZE_AT, 4);
        size_t groups_end = GROUPS_AT + GROUP_BYTES * number_at(records, at + COUNT_AT, 2);
        if (bytes < groups_end || bytes > size - at)
            break;
        for (size_t group = at + GROUPS_AT; group < at + groups_end; group += GROUP_BYTES)
            if (number_at(records, group + MASK_BYTES, 2) == cpu / 64 &&
                number_at(records, group, MASK_BYTES) >> cpu % 64 & 1)
                return erg__integer(package);
        at += bytes;
    }
    return erg__missing(ERG_FAILED);
}
