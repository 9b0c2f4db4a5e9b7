/* What the files of the Linux port share. */
#ifndef ERG_OS_LINUX_LINUX_H
#define ERG_OS_LINUX_LINUX_H

#include "os/machine.h"
#include "os/os.h"

#include <sys/types.h>
#include <time.h>

typedef struct {
    uv_mutex_t lock;
    bool looking_up;
    struct {
        uid_t uid;
        int64_t expires_ns;
        char name[64];
    } known[64];
} erg_linux_users;

typedef struct {
    erg_machine machine;
    erg_file stat, meminfo, loadavg;
    char host_name[256];
    uint64_t boot_id;

    int64_t tick_ns, page_bytes;
    bool foreign_proc;    /* /proc numbers processes as another PID namespace does */
    size_t spare_handles; /* how many more descriptors we may keep open */
    erg_linux_users users;
} erg_linux_machine;

/* Negative on failure. */
int64_t erg__linux_clock_ns(clockid_t clock);

erg_status erg__linux_status(int error);

/* These are erg_machine's operations. */
void erg__linux_read_host(erg_machine *machine, bool clocks_only, erg_host_sample *into);
erg_status erg__linux_open_process(erg_machine *machine, uint32_t pid, erg_process *into);
void erg__linux_read_process(erg_machine *machine, erg_process *process, bool clocks_only,
                             erg_counter *cpu_ns, erg_value *rss_bytes);
void erg__linux_close_process(erg_machine *machine, erg_process *process);
erg_status erg__linux_describe(erg_machine *machine, uint32_t pid, int64_t start_boot_ns,
                               erg_description *into);

/* The name, or the number where there is none. May block; safe on any thread. */
void erg__linux_user_name(erg_linux_users *users, uid_t uid, char *name, size_t size);

#endif
