/* The host and its processes. Each port gives the real one, and the demo a simulated one. */
#ifndef ERG_OS_MACHINE_H
#define ERG_OS_MACHINE_H

#include "core/sample.h"

typedef enum { ERG_LINUX, ERG_WSL, ERG_WINDOWS } erg_platform;

/* One process, pinned: a later one with the same PID is never read through it. */
typedef struct {
    uint32_t pid, ppid;
    int64_t start_boot_ns;
    char name[64];
    int64_t native[4]; /* the port's own */
} erg_process;

/* What can change while a process lives, and can block when it is read. */
typedef struct {
    uint32_t ppid;
    char name[64];
    erg_status user_status, command_status;
    char user[64];
    erg_buffer command;
} erg_description;

typedef struct erg_machine erg_machine;

/* One thread calls these, except for `describe`. */
struct erg_machine {
    erg_platform platform;
    bool simulated;
    bool in_pid_namespace;

    erg_instant (*now)(erg_machine *machine);

    /* With `clocks_only`, these two read the CPU counters and no more. */
    void (*read_host)(erg_machine *machine, bool clocks_only, erg_host_sample *into);
    void (*read_process)(erg_machine *machine, erg_process *process, bool clocks_only,
                         erg_counter *cpu_ns, erg_value *rss_bytes);

    /* Gone, hidden or denied leave nothing to close. */
    erg_status (*open_process)(erg_machine *machine, uint32_t pid, erg_process *into);
    void (*close_process)(erg_machine *machine, erg_process *process);

    /* May block for good: a command line lies in the process's own memory, and user names may come
     * over the network. Safe on any thread. Not ok means that `into` says nothing. */
    erg_status (*describe)(erg_machine *machine, uint32_t pid, int64_t start_boot_ns,
                           erg_description *into);

    void (*close)(erg_machine *machine);
};

/* NULL if memory has run out. */
erg_machine *erg__os_machine_open(void);

#endif
