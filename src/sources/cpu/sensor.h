/* A sensor is one way to the CPU's energy counters. It reports them as they are, each in a channel
 * that says what it covers. Unfolding and adding up is the tally's job. */
#ifndef ERG_SOURCES_CPU_SENSOR_H
#define ERG_SOURCES_CPU_SENSOR_H

#include "sources/source.h"

#include <stdatomic.h>

enum { ERG_MAX_CHANNELS = 256, ERG_LARGEST_PACKAGE = 65535 };

/* RAPL moves every millisecond or so. */
#define ERG_RAPL_STEP_NS (20 * ERG_NS_PER_MS)

typedef enum {
    ERG_PART_APART, /* overlaps another channel, or we cannot tell: listed, and never added */
    ERG_PART_PACKAGE,
    ERG_PART_DRAM
} erg_cpu_part;

typedef struct {
    char name[64];
    erg_cpu_part part;
    int package;
    uint64_t range_uj; /* where it wraps; 0 if it does not */
    erg_counter uj;
} erg_cpu_channel;

typedef struct {
    const char *source; /* static */
    bool whole_host;
    bool interrupted; /* the counts may not be subtracted from those before; the reader clears it */
    int64_t step_ns;  /* a working counter moves within this time */
    erg_notice notice;
    size_t count; /* a channel keeps its place */
    erg_cpu_channel list[ERG_MAX_CHANNELS];
} erg_cpu_channels;

typedef struct {
    /* If not 0, `read` can block, and is not worth calling more often than this. */
    int64_t slow_period_ns;

    /* Never waits, and keeps no pointer into `system`. `channels` is empty. NULL means that this
     * is no way here, and the notice may say why. A slow one's notice stands until it has read. */
    void *(*open)(const erg_system *system, erg_cpu_channels *channels);

    /* Updates the channels and their notice. It gives up soon after *cancelled is set. */
    void (*read)(void *state, erg_cpu_channels *channels, const atomic_bool *cancelled);

    void (*close)(void *state);
} erg_cpu_sensor;

extern const erg_cpu_sensor erg__powercap_sensor, erg__perf_sensor, erg__windows_sensor,
    erg__pcm_sensor, erg__wsl_sensor, erg__demo_cpu_sensor;

/* Opens the best sensor of this system. If there is none it returns NULL, with a notice. */
const erg_cpu_sensor *erg__cpu_sensor_open(const erg_system *system, erg_cpu_channels *channels,
                                           void **state);

/* NULL if the list is full. */
erg_cpu_channel *erg__cpu_channel_add(erg_cpu_channels *channels, const char *name,
                                      erg_cpu_part part, int package);

/* The first of this name, or NULL. */
erg_cpu_channel *erg__cpu_channel_named(erg_cpu_channels *channels, const char *name);

/* For sensors that list their channels anew: release them all, claim one for each reading, and
 * settle, after which those that nobody claimed are lost. A claim takes the first free channel of
 * that name, or else adds one as described. NULL if there is no room for it. */
void erg__cpu_channels_release(erg_cpu_channels *channels);
erg_cpu_channel *erg__cpu_channel_claim(erg_cpu_channels *channels, const char *name,
                                        erg_cpu_part part, int package, erg_counter uj);
void erg__cpu_channels_settle(erg_cpu_channels *channels);

/* Whether two counts, read one after the other, look like one counter under two names. */
bool erg__cpu_is_same_count(uint64_t a_uj, uint64_t b_uj);

/* Gives every channel this status. */
void erg__cpu_channels_fail(erg_cpu_channels *channels, erg_status status);

#endif
