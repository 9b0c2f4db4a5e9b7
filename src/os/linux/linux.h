/* What the files of the Linux port share. */
#ifndef ERG_OS_LINUX_LINUX_H
#define ERG_OS_LINUX_LINUX_H

#include "os/linux/jobs.h"
#include "os/linux/procfs.h"
#include "os/machine.h"
#include "os/os.h"

#include <sys/types.h>
#include <time.h>

/* CPU times in procfs are hundredths of a second, so a rate over this is within a twentieth. */
#define ERG_TICKS_WINDOW_NS (250 * ERG_NS_PER_MS)

enum { ERG_USER_BYTES = 256 }; /* LOGIN_NAME_MAX */

typedef struct {
    uv_mutex_t lock;
    bool looking_up;
    struct {
        uid_t uid;
        int64_t expires_ns;
        char name[ERG_USER_BYTES];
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
    erg_linux_jobs jobs;

    bool has_image_users;       /* a container that sees the host's processes, but not its users */
    erg_value holds_gpu_device; /* whether we ourselves do, once that is known */
    char host_proc[ERG_PROC_ROOT_BYTES];
    size_t levels_below_host;          /* how many PIDs we have, counting from that procfs */
    int64_t settled_ns;                /* when the processes read there have a CPU rate */
    struct erg_wsl_system *wsl_system; /* started by the first claim that needs it */
} erg_linux_machine;

/* Negative on failure. */
int64_t erg__linux_clock_ns(clockid_t clock);

erg_status erg__linux_status(int error);

/* As after `unshare --pid` without a new /proc, or with no /proc at all. */
bool erg__linux_proc_is_foreign(void);

/* These are erg_machine's operations. */
void erg__linux_read_host(erg_machine *machine, bool clocks_only, erg_host_sample *into);
erg_status erg__linux_open_process(erg_machine *machine, const erg_claim *claim, erg_process *into,
                                   const char **why);
void erg__linux_read_process(erg_machine *machine, erg_process *process, bool clocks_only,
                             erg_process_counters *into);
void erg__linux_close_process(erg_machine *machine, erg_process *process);
erg_status erg__linux_describe(erg_machine *machine, const erg_process *process,
                               erg_description *into);
void erg__linux_list_processes(erg_machine *machine, erg_process_visitor *visit, void *context);
erg_status erg__linux_signal(uint32_t pid, int64_t birth, erg_signal signal);
erg_status erg__linux_environment(uint32_t pid, int64_t birth, erg_buffer *into);
erg_value erg__linux_own_pid(erg_machine *machine, uint32_t host_pid);

/* Whatever has this number here or on the host. Until it has been read, it needs no closing. */
erg_status erg__linux_pin_process(const erg_linux_machine *self, erg_place place, uint32_t pid,
                                  erg_process *into);

/* The name, or the number where there is none. May block; safe on any thread. False if
 * another thread is waiting for an answer. */
bool erg__linux_user_name(erg_linux_users *users, uid_t uid, char *name, size_t size);

#endif
