#include "sources/cpu/sensor.h"

#include "core/text.h"

static void empty(erg_cpu_channels *channels)
{
    channels->source = "rapl";
    channels->whole_host = false;
    channels->count = 0;
    channels->notice.status = ERG_UNREAD;
}

static const erg_cpu_sensor *try(const erg_cpu_sensor *sensor, const erg_system *system,
                                 erg_cpu_channels *channels, void **state)
{
    empty(channels);
    *state = sensor->open(system, channels);
    return *state ? sensor : NULL;
}

/* Files that are denied to us are still the sensor of last resort: the cure then works at once. */
static const erg_cpu_sensor *open_rapl(const erg_system *system, erg_cpu_channels *channels,
                                       void **state)
{
    const erg_cpu_sensor *files = try(&erg__powercap_sensor, system, channels, state);
    if (files && channels->notice.status != ERG_DENIED)
        return files;
    erg_notice first = channels->notice;
    if (files)
        files->close(*state);
    if (try(&erg__perf_sensor, system, channels, state))
        return &erg__perf_sensor;
    if (files)
        return try(files, system, channels, state);
    channels->count = 0;
    if (first.status != ERG_UNREAD)
        channels->notice = first;
    return NULL;
}

const erg_cpu_sensor *erg__cpu_sensor_open(const erg_system *system, erg_cpu_channels *channels,
                                           void **state)
{
    if (system->machine && system->machine->simulated)
        return try(&erg__demo_cpu_sensor, system, channels, state);
    const erg_cpu_sensor *sensor = open_rapl(system, channels, state);
    if (!sensor && channels->notice.status == ERG_UNREAD)
        erg__notice_set(&channels->notice, ERG_UNSUPPORTED,
                        "There is no CPU energy: this system has no RAPL counters. Most virtual "
                        "machines and ARM CPUs lack them; on other x86 machines, run "
                        "`sudo modprobe intel_rapl_msr`.");
    return sensor;
}

erg_cpu_channel *erg__cpu_channel_add(erg_cpu_channels *channels, const char *name,
                                      erg_cpu_part part, int package)
{
    if (channels->count == ERG_MAX_CHANNELS)
        return NULL;
    erg_cpu_channel *channel = &channels->list[channels->count++];
    *channel = (erg_cpu_channel){.part = part, .package = package};
    erg__copy_text(channel->name, sizeof channel->name, name);
    return channel;
}

void erg__cpu_channels_fail(erg_cpu_channels *channels, erg_status status)
{
    for (size_t i = 0; i < channels->count; i++)
        channels->list[i].uj.status = status;
}
