/* What the host's files in /proc say. All of it is pure. */
#ifndef ERG_OS_LINUX_HOST_TEXT_H
#define ERG_OS_LINUX_HOST_TEXT_H

#include "core/host_io.h"

/* The first line of /proc/stat, in ticks. */
erg_status erg__proc_parse_cpu(const char *text, uint64_t *busy, uint64_t *idle);

/* Each sets its own among the host's values. `status` is that of reading the file. */
void erg__proc_parse_meminfo(erg_status status, const char *text, erg_value *values);
void erg__proc_parse_loadavg(erg_status status, const char *text, erg_value *values);

/* One line of meminfo, net/dev or diskstats, which it may overwrite. */
void erg__proc_take_memory(erg_host_io *io, char *line);
void erg__proc_take_interface(erg_host_io *io, char *line);
void erg__proc_take_disk(erg_host_io *io, char *line);

#endif
