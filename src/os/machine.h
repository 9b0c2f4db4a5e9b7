/* The host and its processes. Each port gives the real one, and the demo a simulated one. */
#ifndef ERG_OS_MACHINE_H
#define ERG_OS_MACHINE_H

#include "core/feed.h"
#include "core/sample.h"

/* One process, pinned: a later one with the same PID is never read through it. */
typedef struct {
    erg_place place;
    uint32_t pid, ppid; /* as they are numbered in that place */
    int64_t start_boot_ns;
    int64_t birth; /* where the start is only derived: what identifies it in every run. Else 0. */
    char name[64];
    int64_t native[4]; /* the port's own */
} erg_process;

/* `birth` is erg_process's, or where that is 0, its start. */
typedef void erg_process_visitor(void *context, uint32_t pid, uint32_t ppid, int64_t birth);

typedef struct erg_machine erg_machine;

/* One thread calls these, except where noted. */
struct erg_machine {
    erg_platform platform;
    bool simulated;
    bool in_pid_namespace;

    erg_instant (*now)(erg_machine *machine);

    /* Each sample calls the first once, after the second for each process. With `clocks_only` they
     * read the CPU counters and no more. `into` of the second is zeroed. */
    void (*read_host)(erg_machine *machine, bool clocks_only, erg_host_sample *into);
    void (*read_process)(erg_machine *machine, erg_process *process, bool clocks_only,
                         erg_process_counters *into);

    /* Finds the process that a driver means, and never a stranger with its number. `into` is
     * zeroed. Anything but ok leaves nothing to close, sets only the place, and may point *why at
     * a static sentence with the cause and the cure. Each sample asks again. */
    erg_status (*open_process)(erg_machine *machine, const erg_claim *claim, erg_process *into,
                               const char **why);
    void (*close_process)(erg_machine *machine, erg_process *process);

    /* May block for good: a command line lies in the process's own memory, and user names may come
     * over the network. Safe on any thread; `process` is a copy, and may have been closed since.
     * `into` starts as "none" throughout. Not ok means that it says nothing. */
    erg_status (*describe)(erg_machine *machine, const erg_process *process, erg_description *into);

    /* Both may be NULL. The first says whether a first frame would be fuller in a moment; it turns
     * false within a second. The second, safe on any thread, gives our number for a process of
     * the host: none if it is outside our namespace, and a reason if that cannot be found out. */
    bool (*is_settling)(erg_machine *machine);
    erg_value (*own_pid)(erg_machine *machine, uint32_t host_pid);

    /* Visits every process of our own namespace that we may see. */
    void (*list_processes)(erg_machine *machine, erg_process_visitor *visit, void *context);

    /* Safe on any thread, even once the machine is closed. Lost means that the PID is another
     * process's now. The first is NULL on a simulated machine; the second may block for good, and
     * appends each variable and a zero. */
    erg_status (*signal)(uint32_t pid, int64_t birth, erg_signal signal);
    erg_status (*environment)(uint32_t pid, int64_t birth, erg_buffer *into);

    void (*close)(erg_machine *machine);
};

enum { ERG_LONGEST_HOST_PROC = 199 };

/* `host_proc` is where a container has the host's procfs, or NULL. NULL if memory has run out. */
erg_machine *erg__os_machine_open(const char *host_proc);

#endif
