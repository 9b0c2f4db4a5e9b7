/* Reading a process's folder in a procfs: our own, or the host's. */
#ifndef ERG_OS_LINUX_PROCFS_H
#define ERG_OS_LINUX_PROCFS_H

#include "core/value.h"

enum { ERG_PROC_ROOT_BYTES = 200, ERG_MAX_PID_LEVELS = 33 };

#define ERG_OWN_PROC "/proc"

typedef struct {
    char text[ERG_PROC_ROOT_BYTES + 48];
} erg_proc_path;

erg_proc_path erg__proc_path(const char *root, uint32_t pid, const char *file);

/* As erg__os_read_path, but an absent file means that the process is gone or hidden. */
erg_status erg__proc_read(const char *root, uint32_t pid, const char *file, char *text, size_t size,
                          size_t *length);
erg_status erg__proc_explain(erg_status status, const char *root, uint32_t pid);

typedef struct {
    char name[64];
    uint32_t ppid;
    int64_t start_boot_ns;
    uint64_t cpu_ns; /* in whole ticks */
} erg_proc_stat;

/* A zombie is gone, unless threads of it live on. */
erg_status erg__proc_parse_stat(const char *text, int64_t tick_ns, erg_proc_stat *into);
erg_status erg__proc_read_stat(const char *root, uint32_t pid, int64_t tick_ns,
                               erg_proc_stat *into);

/* Gone where the process has no memory any more. */
erg_value erg__proc_parse_rss(const char *statm, int64_t page_bytes);

/* A process's numbers, from that procfs's namespace inward to its own. Both give how many there
 * are, or 0 if that is not known. */
size_t erg__proc_parse_pids(const char *status, uint32_t pids[ERG_MAX_PID_LEVELS]);
size_t erg__proc_read_pids(const char *status_path, uint32_t pids[ERG_MAX_PID_LEVELS]);

/* Whether the process has a file open whose path begins so; a reason where we may not look. */
erg_value erg__proc_holds(const char *root, uint32_t pid, const char *prefix);

/* Whether a driver's name is that of the executable. Where `executable` is empty because its link
 * cannot be read, the kernel's short name has to do. */
bool erg__proc_is_named(const char *driver_name, size_t driver_name_size, const char *executable,
                        const char *short_name);

#endif
