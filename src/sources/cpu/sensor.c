#include "sources/cpu/sensor.h"

#include "core/text.h"
#include "sources/cpu/pcm.h"

#include <string.h>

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

static const char *pcm_mistake(const erg_system *system)
{
    if (system->pcm && !erg__pcm_address(system->pcm, &(erg_address){0}))
        return "ERGTOP_PCM takes HOST or HOST:PORT.";
    if (system->pcm && system->platform == ERG_LINUX)
        return "a pcm-sensor-server is read only on Windows and under WSL. Leave out `--pcm` and "
               "ERGTOP_PCM to read RAPL.";
    return NULL;
}

const erg_cpu_sensor *erg__cpu_sensor_open(const erg_system *system, erg_cpu_channels *channels,
                                           void **state)
{
    if (system->machine && system->machine->simulated)
        return try(&erg__demo_cpu_sensor, system, channels, state);
    const char *mistake = pcm_mistake(system);
    if (mistake) {
        empty(channels);
        erg__notice_set(&channels->notice, ERG_FAILED, "There is no CPU energy: %s", mistake);
        return NULL;
    }
    if (system->platform == ERG_WINDOWS)
        return try(system->pcm ? &erg__pcm_sensor : &erg__windows_sensor, system, channels, state);
    const erg_cpu_sensor *sensor = system->pcm ? NULL : open_rapl(system, channels, state);
    if (!sensor && system->platform == ERG_WSL)
        return try(&erg__wsl_sensor, system, channels, state);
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

erg_cpu_channel *erg__cpu_channel_named(erg_cpu_channels *channels, const char *name)
{
    for (size_t i = 0; i < channels->count; i++)
        if (strcmp(channels->list[i].name, name) == 0)
            return &channels->list[i];
    return NULL;
}

void erg__cpu_channels_release(erg_cpu_channels *channels)
{
    erg__cpu_channels_fail(channels, ERG_UNREAD);
}

erg_cpu_channel *erg__cpu_channel_claim(erg_cpu_channels *channels, const char *name,
                                        erg_cpu_part part, int package, erg_counter uj)
{
    erg_cpu_channel *channel = NULL;
    for (size_t i = 0; !channel && i < channels->count; i++)
        if (channels->list[i].uj.status == ERG_UNREAD && strcmp(channels->list[i].name, name) == 0)
            channel = &channels->list[i];
    /* There can be a meter for each core, and those must not crowd out the packages. */
    if (!channel && (part != ERG_PART_APART || channels->count < ERG_MAX_CHANNELS / 2))
        channel = erg__cpu_channel_add(channels, name, part, package);
    if (channel)
        channel->uj = uj;
    return channel;
}

void erg__cpu_channels_settle(erg_cpu_channels *channels)
{
    for (size_t i = 0; i < channels->count; i++)
        if (channels->list[i].uj.status == ERG_UNREAD)
            channels->list[i].uj.status = ERG_LOST;
}

bool erg__cpu_is_same_count(uint64_t a_uj, uint64_t b_uj)
{
    enum { SLACK_UJ = 1000000 };
    return a_uj > SLACK_UJ && (a_uj > b_uj ? a_uj - b_uj : b_uj - a_uj) < SLACK_UJ;
}

void erg__cpu_channels_fail(erg_cpu_channels *channels, erg_status status)
{
    for (size_t i = 0; i < channels->count; i++)
        channels->list[i].uj.status = status;
}
