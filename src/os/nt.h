/* What the Windows kernel's records mean. Plain C, so that every system tests it. */
#ifndef ERG_OS_NT_H
#define ERG_OS_NT_H

#include "core/sample.h"

/* Windows counts time in units of 100 ns, and dates from 1601. */
#define ERG_NT_UNIT_NS 100
#define ERG_NT_UNITS_PER_S INT64_C(10000000)

int64_t erg__nt_wall_ns(int64_t nt_time);
int64_t erg__nt_time(int64_t wall_ns);

/* The start of SYSTEM_PROCESS_INFORMATION. */
typedef struct {
    uint32_t next_offset, threads;
    uint64_t unused[3];
    int64_t created, user_time, kernel_time;
    uint16_t name_bytes;
    const uint16_t *name;
    int32_t priority;
    uintptr_t pid, parent_pid;
    uint32_t handles, session;
    uintptr_t key, peak_virtual_bytes, virtual_bytes;
    uint32_t page_faults;
    uintptr_t peak_working_set_bytes, working_set_bytes;
} erg_nt_process;

/* Reads the record at *offset, which starts at 0, and moves that on. False after the last. */
bool erg__nt_next_process(const void *snapshot, size_t length, size_t *offset,
                          erg_nt_process *into);

/* The start of PROCESS_TELEMETRY_ID_INFORMATION. */
typedef struct {
    uint32_t header_bytes, pid;
    uint64_t start_key;
    int64_t created, created_since_boot;
} erg_nt_birth;

/* When a process started, on the boot clock. Its creation time is a reading of the wall clock,
 * which may have stepped since, so `birth` is preferred. That is zeroed if there is none. */
int64_t erg__nt_start_boot_ns(const erg_nt_process *process, const erg_nt_birth *birth,
                              erg_instant now);

/* Splits a command line as Microsoft's C library does, and appends each argument and a zero. */
void erg__nt_put_arguments(erg_buffer *into, const char *line);

/* SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION. Kernel time includes idle time. */
typedef struct {
    int64_t idle_time, kernel_time, user_time, unused[3];
} erg_nt_cpu;

enum { ERG_NT_GROUP_CPUS = 64 };

/* Fills in the CPUs of one processor group, and returns their number, or 0 on failure. */
typedef size_t erg_nt_group_reader(uint16_t group, erg_nt_cpu cpus[ERG_NT_GROUP_CPUS]);

/* Sums over all groups. False if one is missing: a part is no figure for the host. */
bool erg__nt_sum_cpus(erg_nt_group_reader *read, uint16_t groups, uint64_t *busy, uint64_t *idle);

#endif
