/* What ergtop under WSL and `ergtop.exe wsl-bridge` say to each other. All of it is pure.
 *
 *     < ergtop-bridge 1                    once; the number changes only if old readers would err
 *     > read
 *     < begin CLOCK_NS
 *     < source NAME STEP_NS INTERRUPTED    the last is 0 or 1
 *     < channel PART PACKAGE STATUS UJ RANGE_UJ CLOCK_NS NAME
 *     < notice STATUS TEXT
 *     < end CLOCK_NS
 *
 * Both sides pass over lines that they do not know. Counts are the meters' own, so they carry on
 * when the Windows side is started again. */
#ifndef ERG_SOURCES_CPU_BRIDGE_H
#define ERG_SOURCES_CPU_BRIDGE_H

#include "sources/cpu/sensor.h"

#define ERG_BRIDGE_COMMAND "wsl-bridge"
#define ERG_BRIDGE_GREETING "ergtop-bridge "
#define ERG_BRIDGE_VERSION "1"
#define ERG_BRIDGE_REQUEST "read"

/* Channels that are never added need telling only once: those before `told` are left out. */
void erg__bridge_put_answer(erg_buffer *out, const erg_cpu_channels *channels, size_t told,
                            int64_t begin_ns, int64_t end_ns);

/* Set `begun` to false before each. Times are on the other side's clock. */
typedef struct {
    bool begun;
    int64_t begin_ns, end_ns;
    erg_cpu_channels channels;
} erg_bridge_answer;

/* Ok: the answer is whole. Too soon: more is to come. Failed: the line is malformed. */
erg_status erg__bridge_hear(erg_bridge_answer *answer, const char *line);

/* What the answers so far have shown. Zeroed is nothing. */
typedef struct {
    int64_t least_ns, most_ns; /* our clock is ahead of theirs by something between these */
    int64_t at_ns;
    int64_t their_ns[ERG_MAX_CHANNELS];
} erg_bridge_clock;

/* Updates the channels from an answer that was asked for and heard at these times of ours. */
void erg__bridge_take(erg_bridge_clock *clock, const erg_bridge_answer *answer, int64_t asked_ns,
                      int64_t heard_ns, erg_cpu_channels *channels);

#endif
