/* Turns a sensor's raw channels into a count for each package that never falls. It is pure: it
 * reads no clock and no file. */
#ifndef ERG_SOURCES_CPU_TALLY_H
#define ERG_SOURCES_CPU_TALLY_H

#include "sources/cpu/sensor.h"

typedef struct {
    erg_counter last; /* as it was last read with success */
    int64_t changed_ns;
    bool moved;
} erg_channel_memory;

typedef struct {
    uint64_t uj;
    erg_counter whole; /* when all of its channels were last read */
    erg_status status;
    bool broken; /* some energy went uncounted, and the reader has not heard so yet */
    bool frozen;
} erg_part_tally;

/* Zeroed is empty. */
typedef struct {
    const char *source;
    bool whole_host;
    erg_notice notice;
    struct {
        int package;
        erg_part_tally energy, dram;
    } packages[ERG_MAX_PACKAGES];
    size_t count;
    erg_channel_memory channels[ERG_MAX_CHANNELS];
} erg_cpu_tally;

/* With `slept`, the machine was suspended since the call before, and counters may have restarted.
 */
void erg__cpu_tally_add(erg_cpu_tally *tally, const erg_cpu_channels *channels, bool slept);

void erg__cpu_tally_report(erg_cpu_tally *tally, int64_t now_ns, erg_cpu_sample *into);

/* How often to read these channels so that no wrap is missed, or 0 if none that works wraps. */
int64_t erg__cpu_wrap_period_ns(const erg_cpu_channels *channels);

#endif
