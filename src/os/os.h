/* What the library needs from the system beyond libuv. Each folder beside this file is a port.
 * Native errors become statuses here, and all text is UTF-8. */
#ifndef ERG_OS_OS_H
#define ERG_OS_OS_H

#include "core/value.h"

#include <uv.h>

#ifdef _WIN32
/* There libuv's clock first starts all of libuv, which takes over settings of the whole process. */
int64_t erg__os_monotonic_ns(void);
#else
static inline int64_t erg__os_monotonic_ns(void)
{
    return (int64_t)uv_hrtime();
}
#endif

int64_t erg__os_wall_ns(void);

/* The default gap between the two samples behind a first frame: several accounting ticks. */
int64_t erg__os_sample_gap_ns(void);

/* The new thread takes no signals and ignores the locale: both belong to the program that hosts us.
 */
bool erg__os_thread_start(uv_thread_t *thread, void (*run)(void *), void *argument);

/* Gives up the right to join it. */
void erg__os_thread_detach(uv_thread_t *thread);

/* Where this system keeps NVIDIA's management library, best first, ending in NULL. */
const char *const *erg__os_nvml_paths(void);

/* Unsupported: there is no such library. Failed: there is, but it does not load. In both cases
 * `why` has the system's words and nothing is left to close. */
erg_status erg__os_library_open(const char *path, uv_lib_t *library, char *why, size_t why_size);

/* Small files that the kernel writes afresh for each reading, such as those in /sys. */
typedef struct {
    intptr_t handle;
    bool open;
} erg_file;

erg_status erg__os_file_open(erg_file *file, const char *path);
void erg__os_file_close(erg_file *file);

/* Both read what fits from the start of the file, and terminate it. `length` may be NULL. */
erg_status erg__os_file_read(const erg_file *file, char *text, size_t size, size_t *length);
erg_status erg__os_read_path(const char *path, char *text, size_t size, size_t *length);

/* Visits each name in a folder but "." and "..", in no particular order. */
erg_status erg__os_list(const char *path, void (*visit)(const char *name, void *context),
                        void *context);

#endif
