/* Watching one process, or the host, with no thread and no driver: see ergtop.h. */
#ifndef ERG_MONITOR_WATCH_H
#define ERG_MONITOR_WATCH_H

#include "core/identity.h"
#include "core/trail.h"
#include "os/machine.h"
#include "os/vitals.h"

#include <stdatomic.h>

struct erg_watch {
    bool of_host;
    erg_identity identity;
    uint64_t boot_id;
    int64_t start_wall_ns;

    /* The readings behind the CPU rate: the process's time, or the host's busy and idle time. */
    _Atomic uint64_t holder;
    erg_trail trails[2];
};

erg_status erg__watch_open(const char *subject, erg_watch **watch);

/* Gone unless the PID still names the same process. */
erg_status erg__watch_vitals(const erg_watch *watch, erg_vital wanted, erg_vitals *into);

/* The number is real. Invalid for a key that this kind of watch lacks. */
erg_value erg__watch_number(erg_watch *watch, const char *key);
erg_status erg__watch_text(const erg_watch *watch, const char *key, erg_buffer *into);

erg_status erg__watch_signal(const erg_watch *watch, const char *signal);

/* watch_cpu.c. The first takes the reading that the first rate starts from. */
void erg__watch_mark_cpu(erg_watch *watch);
erg_value erg__watch_cpu_percent(erg_watch *watch);

/* With `clocks_only`, as erg_machine's read_host; else its numbers are a frame's. No texts. */
erg_status erg__watch_read_host(bool clocks_only, erg_host_sample *into);

#endif
