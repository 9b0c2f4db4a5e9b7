/* RAPL on Windows: the devices of the Energy Meter Interface, or else the performance counters
 * that repeat them. */
#include "os/energy.h"
#include "sources/cpu/meters.h"
#include "sources/pdh.h"

#include <stdlib.h>
#include <string.h>

#define RETRY_NS (2 * ERG_NS_PER_S)
#define RETRY_UNSUPPORTED_NS (60 * ERG_NS_PER_S)

enum {
    EMI_GET_VERSION = 0x224000,
    EMI_GET_METADATA_SIZE = 0x224004,
    EMI_GET_METADATA = 0x224008,
    EMI_GET_MEASUREMENT = 0x22400C,
    MAX_METADATA_BYTES = 1 << 14,
    MAX_DEVICES = 2 * ERG_MAX_PACKAGES
};

typedef struct {
    erg_file file;
    erg_emi_clock clock;
    size_t count;
    erg_cpu_channel *channels[ERG_EMI_MAX_CHANNELS]; /* NULL for one that is not listed */
} device;

typedef struct {
    erg_cpu_channels *channels;
    device devices[MAX_DEVICES]; /* only those with a channel that counts */
    size_t device_count;
    erg_status device_trouble;
    erg_pdh pdh;
    int64_t pdh_at_ns, retry_ns;
    enum { NEITHER, DEVICES, COUNTERS } way;
    bool has_worked;
} meters;

static erg_status ask(const device *it, uint32_t code, void *answer, size_t size)
{
    size_t length = 0;
    erg_status status = erg__os_device_ask(&it->file, code, answer, size, &length);
    return status == ERG_OK && length != size ? ERG_FAILED : status;
}

static erg_status measure(device *it, erg_counter *into)
{
    erg_emi_measurement taken[ERG_EMI_MAX_CHANNELS];
    erg_status status = ask(it, EMI_GET_MEASUREMENT, taken, it->count * sizeof *taken);
    if (status != ERG_OK)
        return status;
    /* A device samples all of its channels at once. */
    int64_t at_ns = erg__emi_time_ns(&it->clock, taken[0].time_100ns, erg__os_monotonic_ns());
    for (size_t i = 0; i < it->count; i++)
        into[i] = erg__meter_counter(taken[i].energy_pwh, at_ns);
    return ERG_OK;
}

static erg_status read_names(device *it, char names[ERG_EMI_MAX_CHANNELS][ERG_EMI_NAME_BYTES])
{
    uint16_t version = 0;
    uint32_t size = 0;
    size_t length = 0;
    char metadata[MAX_METADATA_BYTES];
    erg_status status = ask(it, EMI_GET_VERSION, &version, sizeof version);
    if (status == ERG_OK)
        status = ask(it, EMI_GET_METADATA_SIZE, &size, sizeof size);
    if (status == ERG_OK && size <= sizeof metadata)
        status = erg__os_device_ask(&it->file, EMI_GET_METADATA, metadata, size, &length);
    it->count = status == ERG_OK ? erg__emi_names(version, metadata, length, names) : 0;
    return status == ERG_OK && it->count == 0 ? ERG_FAILED : status;
}

static void add_device(const char *path, void *context)
{
    meters *self = context;
    device found = {0};
    char names[ERG_EMI_MAX_CHANNELS][ERG_EMI_NAME_BYTES];
    erg_counter counters[ERG_EMI_MAX_CHANNELS];
    erg_status status = erg__os_file_open(&found.file, path);
    if (status == ERG_OK)
        status = read_names(&found, names);
    if (status == ERG_OK)
        status = measure(&found, counters);
    if (status != ERG_OK)
        self->device_trouble = status;
    bool counts = false;
    for (size_t i = 0; status == ERG_OK && i < found.count; i++) {
        found.channels[i] = erg__meter_claim(self->channels, names[i], counters[i]);
        counts = counts || (found.channels[i] && found.channels[i]->part != ERG_PART_APART);
    }
    if (counts && self->device_count < MAX_DEVICES)
        self->devices[self->device_count++] = found;
    else
        erg__os_file_close(&found.file);
}

static erg_status read_devices(meters *self)
{
    for (device *it = self->devices; it < self->devices + self->device_count; it++) {
        erg_counter counters[ERG_EMI_MAX_CHANNELS];
        erg_status status = measure(it, counters);
        if (status != ERG_OK)
            return status;
        for (size_t i = 0; i < it->count; i++)
            if (it->channels[i])
                it->channels[i]->uj = counters[i];
    }
    return ERG_OK;
}

static void close_all(meters *self)
{
    while (self->device_count > 0)
        erg__os_file_close(&self->devices[--self->device_count].file);
    erg__pdh_close(&self->pdh);
    self->way = NEITHER;
}

static bool has_package(const erg_cpu_channels *channels)
{
    for (size_t i = 0; i < channels->count; i++)
        if (channels->list[i].part == ERG_PART_PACKAGE && channels->list[i].uj.status == ERG_OK)
            return true;
    return false;
}

static void take_instance(const char *name, int64_t energy_pwh, void *context)
{
    meters *self = context;
    erg__meter_claim(self->channels, name,
                     erg__meter_counter((uint64_t)energy_pwh, self->pdh_at_ns));
}

static erg_status read_counters(meters *self)
{
    static const uint16_t *const path = u"\\Energy Meter(*)\\Energy";
    erg__cpu_channels_release(self->channels);
    erg_status status = erg__pdh_read(&self->pdh, &path, 1, &self->pdh_at_ns, take_instance, self);
    erg__cpu_channels_settle(self->channels);
    return status == ERG_OK && !has_package(self->channels) ? ERG_UNSUPPORTED : status;
}

static void choose(meters *self, bool devices)
{
    const char *source = devices ? "emi" : "pdh";
    self->channels->interrupted = strcmp(self->channels->source, source) != 0;
    self->channels->source = source;
    self->has_worked = true;
    self->way = devices ? DEVICES : COUNTERS;
}

/* A device that cannot be read may be another package's, so the counters are then preferred. */
static erg_status find_way(meters *self)
{
    self->device_trouble = ERG_OK;
    erg__cpu_channels_release(self->channels);
    erg__os_energy_meters(add_device, self);
    erg__cpu_channels_settle(self->channels);
    bool some = has_package(self->channels);
    erg_status status = some && self->device_trouble == ERG_OK ? ERG_OK : read_counters(self);
    bool counters = status == ERG_OK && self->pdh.query;
    if (some && !counters)
        status = read_devices(self);
    if (status == ERG_OK)
        choose(self, !counters);
    return status == ERG_UNSUPPORTED && self->device_trouble != ERG_OK ? self->device_trouble
                                                                       : status;
}

static const char *explanation(erg_status status)
{
    if (status == ERG_DENIED)
        return "CPU energy is denied: Windows refuses its energy meters to this user. Run as an "
               "administrator, or join the group Performance Monitor Users.";
    if (status == ERG_UNSUPPORTED)
        return "There is no CPU energy: Windows has no energy meter for the CPU. That takes "
               "Windows 11 on Intel or AMD hardware; elsewhere, run Intel's pcm-sensor-server and "
               "give its address with `--pcm`.";
    return "CPU energy is missing: Windows's energy meter fails. It is tried again.";
}

static void read_meters(void *state, erg_cpu_channels *channels, const atomic_bool *cancelled)
{
    (void)cancelled;
    meters *self = state;
    self->channels = channels;
    if (self->way == NEITHER && erg__os_monotonic_ns() < self->retry_ns)
        return;
    erg_status status = self->way == NEITHER   ? find_way(self)
                        : self->way == DEVICES ? read_devices(self)
                                               : read_counters(self);
    channels->notice.status = ERG_UNREAD;
    if (status == ERG_OK)
        return;
    /* What has worked before is supported. */
    if (status == ERG_UNSUPPORTED && self->has_worked)
        status = ERG_FAILED;
    self->retry_ns =
        erg__os_monotonic_ns() + (status == ERG_UNSUPPORTED ? RETRY_UNSUPPORTED_NS : RETRY_NS);
    close_all(self);
    erg__cpu_channels_fail(channels, status);
    erg__notice_set(&channels->notice, status, "%s", explanation(status));
}

static void *open_meters(const erg_system *system, erg_cpu_channels *channels)
{
    (void)system;
    channels->source = "emi";
    channels->step_ns = ERG_METER_STEP_NS;
    erg__notice_set(&channels->notice, ERG_TOO_SOON,
                    "There is no CPU energy yet: Windows's energy meters have not answered.");
    return calloc(1, sizeof(meters));
}

static void close_meters(void *state)
{
    close_all(state);
    free(state);
}

const erg_cpu_sensor erg__windows_sensor = {25 * ERG_NS_PER_MS, open_meters, read_meters,
                                            close_meters};
