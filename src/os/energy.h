/* The system's ways to the CPU's energy counters. Where a port lacks one, it is unsupported. */
#ifndef ERG_OS_ENERGY_H
#define ERG_OS_ENERGY_H

#include "core/sample.h"
#include "os/os.h"

#include <stdatomic.h>

erg_platform erg__os_platform(void);

/* Grows by the time that the machine spends suspended. Safe on any thread. */
int64_t erg__os_slept_ns(void);

/* The CPU that the caller runs on. On Windows: 64 times its group, plus its number there. */
erg_status erg__os_current_cpu(unsigned *cpu);

/* ---- Linux ---- */

/* A perf event that counts for the whole system on that CPU. Close it as a file. */
erg_status erg__os_perf_open(erg_file *event, uint32_t type, uint64_t config, unsigned cpu);
erg_status erg__os_perf_read(const erg_file *event, uint64_t *count);

/* ---- WSL ---- */

/* A Windows program that we talk to in lines, on a thread of ours. It sees its input end when we
 * die. It is looked for beside our library, beside our program, and then on PATH. */
typedef struct erg_windows_child erg_windows_child;

/* Unsupported means that there is no such program. There are at most 7 arguments, and then NULL. */
erg_status erg__os_windows_child_start(const char *const *arguments, erg_windows_child **child);
bool erg__os_windows_child_write(erg_windows_child *child, const char *text);

/* The next line, without its end, until the next call. Gone: the child has closed its output.
 * Stalled: the time has come, or *cancelled is set. Failed: the line is too long. */
erg_status erg__os_windows_child_read(erg_windows_child *child, int64_t until_ns,
                                      const atomic_bool *cancelled, char **line);

/* Accepts NULL. */
void erg__os_windows_child_stop(erg_windows_child *child);

/* ---- Windows ---- */

/* Visits the path of each device of the Energy Meter Interface. Open it as a file. */
void erg__os_energy_meters(void (*visit)(const char *path, void *context), void *context);

/* A control request that takes no input. */
erg_status erg__os_device_ask(const erg_file *device, uint32_t code, void *answer, size_t size,
                              size_t *length);

/* What GetLogicalProcessorInformationEx says of packages. `records` is empty. */
erg_status erg__os_package_records(erg_buffer *records);

#endif
