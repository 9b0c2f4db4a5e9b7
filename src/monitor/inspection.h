/* The live feed's side of core/inspect.h. Safe on any thread. */
#ifndef ERG_MONITOR_INSPECTION_H
#define ERG_MONITOR_INSPECTION_H

#include "core/feed.h"
#include "os/machine.h"

erg_status erg__signal_process(const erg_machine *machine, uint64_t boot_id, const char *id,
                               erg_signal signal, erg_buffer *why);
erg_status erg__read_environment(const erg_machine *machine, uint64_t boot_id, const char *id,
                                 int timeout_ms, erg_buffer *variables, erg_buffer *why);

#endif
