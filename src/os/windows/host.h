/* The machine, as host.c and process.c share it. */
#ifndef ERG_OS_WINDOWS_HOST_H
#define ERG_OS_WINDOWS_HOST_H

#include "core/index.h"
#include "os/machine.h"
#include "os/nt.h"
#include "os/windows/port.h"

#include <winternl.h>

/* CPU time is booked a whole tick at a time, so a rate needs a dozen of them at the least. */
#define ERG_CPU_TICK_NS (ERG_NS_PER_S / 64)
#define ERG_CPU_WINDOW_NS (200 * ERG_NS_PER_MS)

typedef struct {
    erg_machine machine;
    char host_name[256];
    uint64_t boot_id, cpu_busy;
    int64_t first_sample_ns;

    /* Every process, as of this sample. Unread until one is asked for; read_host ends a sample. */
    erg_status snapshot_status;
    char *snapshot;
    size_t snapshot_length, snapshot_capacity;
    erg_index snapshot_offsets; /* by PID */
    erg_instant snapshot_at;
} erg_windows_machine;

/* These are erg_machine's operations. */
erg_status erg__windows_open_process(erg_machine *machine, const erg_claim *claim,
                                     erg_process *into, const char **why);
void erg__windows_read_process(erg_machine *machine, erg_process *process, bool clocks_only,
                               erg_process_counters *into);
void erg__windows_close_process(erg_machine *machine, erg_process *process);
erg_status erg__windows_describe(erg_machine *machine, const erg_process *process,
                                 erg_description *into);
void erg__windows_list_processes(erg_machine *machine, erg_process_visitor *visit, void *context);
erg_status erg__windows_signal(uint32_t pid, int64_t birth, erg_signal signal);
erg_status erg__windows_environment(uint32_t pid, int64_t birth, erg_buffer *into);

erg_status erg__windows_take_snapshot(erg_windows_machine *self);

/* Appends the command line as it was typed. `process` need only allow limited queries. */
erg_status erg__windows_put_command(HANDLE process, uint32_t pid, erg_buffer *into);

/* Reads from the block of parameters in a process's own memory. */
bool erg__windows_read_parameter(HANDLE process, size_t offset, void *into, size_t size);

bool erg__windows_was_born_at(HANDLE handle, int64_t birth);

#endif
