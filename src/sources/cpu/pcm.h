/* What is pure about Intel's pcm-sensor-server: its address, and its answer. */
#ifndef ERG_SOURCES_CPU_PCM_H
#define ERG_SOURCES_CPU_PCM_H

#include "core/address.h"
#include "sources/cpu/sensor.h"

/* HOST, HOST:PORT or [IPV6]:PORT, perhaps after "http://". */
bool erg__pcm_address(const char *text, erg_address *address);

/* Takes the mean power of the server's last second, from the Prometheus text of /persecond, and
 * advances each channel by it. False if no package is in it. */
bool erg__pcm_take(const char *text, int64_t now_ns, erg_cpu_channels *channels);

#endif
