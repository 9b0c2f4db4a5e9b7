/* Any process of our own namespace, and the host's memory in detail, read at the moment of asking.
 * Nothing is kept between calls, so they are safe on any thread and after a fork. */
#ifndef ERG_OS_VITALS_H
#define ERG_OS_VITALS_H

#include "core/buffer.h"

#include <inttypes.h>

/* clang-format off */

/* ROW(id, key). All are integers, in nanoseconds where the key says seconds. */
#define ERG_PROCESS_VITALS(ROW) \
    ROW(PPID,                 "ppid") \
    ROW(ELAPSED,              "elapsed_s") \
    ROW(THREADS,              "thread_count") \
    ROW(NICE,                 "nice") \
    ROW(LAST_CPU,             "last_cpu") \
    ROW(CPU_TIME,             "cpu_time_s") \
    ROW(USER_TIME,            "user_time_s") \
    ROW(SYSTEM_TIME,          "system_time_s") \
    ROW(CHILDREN_USER_TIME,   "children_user_time_s") \
    ROW(CHILDREN_SYSTEM_TIME, "children_system_time_s") \
    ROW(IO_WAIT_TIME,         "io_wait_time_s") \
    ROW(RSS,                  "rss_bytes") \
    ROW(VIRTUAL,              "virtual_bytes") \
    ROW(SHARED,               "shared_bytes") \
    ROW(CODE,                 "code_bytes") \
    ROW(DATA,                 "data_bytes") \
    ROW(USS,                  "uss_bytes") \
    ROW(PSS,                  "pss_bytes") \
    ROW(SWAPPED,              "swapped_bytes") \
    ROW(REAL_UID,             "real_uid") \
    ROW(EFFECTIVE_UID,        "effective_uid") \
    ROW(SAVED_UID,            "saved_uid") \
    ROW(REAL_GID,             "real_gid") \
    ROW(EFFECTIVE_GID,        "effective_gid") \
    ROW(SAVED_GID,            "saved_gid") \
    ROW(VOLUNTARY_SWITCHES,   "voluntary_switch_count") \
    ROW(FORCED_SWITCHES,      "forced_switch_count") \
    ROW(READ_CALLS,           "read_count") \
    ROW(WRITE_CALLS,          "write_count") \
    ROW(READ,                 "read_bytes") \
    ROW(WRITTEN,              "written_bytes") \
    ROW(DISK_READ,            "disk_read_bytes") \
    ROW(DISK_WRITTEN,         "disk_written_bytes") \
    ROW(HANDLES,              "handle_count")

#define ERG_HOST_VITALS(ROW) \
    ROW(MEMORY_FREE,     "memory_free_bytes") \
    ROW(MEMORY_ACTIVE,   "memory_active_bytes") \
    ROW(MEMORY_INACTIVE, "memory_inactive_bytes") \
    ROW(MEMORY_BUFFERS,  "memory_buffers_bytes") \
    ROW(MEMORY_CACHED,   "memory_cached_bytes") \
    ROW(MEMORY_SHARED,   "memory_shared_bytes") \
    ROW(MEMORY_SLAB,     "memory_slab_bytes") \
    ROW(SWAP_IN,         "swap_in_bytes") \
    ROW(SWAP_OUT,        "swap_out_bytes")

#define ERG_AS_VITAL_ID(id, key) ERG_VITAL_##id,
typedef enum {
    ERG_PROCESS_VITALS(ERG_AS_VITAL_ID)
    ERG_HOST_VITALS(ERG_AS_VITAL_ID)
    ERG_VITAL_COUNT,
    ERG_FIRST_HOST_VITAL = ERG_VITAL_MEMORY_FREE
} erg_vital;

/* clang-format on */

typedef struct {
    int64_t birth; /* as erg_machine's signal takes it */
    int64_t start_wall_ns;
    const char *state; /* static; docs/library.md lists the words */
    char name[256];
    int64_t cpu_step_ns; /* by how much its CPU time moves at once; 0 where it is exact */
    erg_value figure;
} erg_vitals;

/* Reads whichever process has this PID now, a zombie too: the caller compares the birth, which
 * vouches for all the rest. */
erg_status erg__os_vitals(uint32_t pid, erg_vital wanted, erg_vitals *into);

erg_value erg__os_host_vital(erg_vital wanted);

typedef enum { ERG_ARGUMENTS, ERG_EXECUTABLE, ERG_DIRECTORY, ERG_THREADS } erg_process_text;

/* Appends it, with a zero after each argument or thread. None where it has no such thing, as a
 * thread of the kernel. May block for good, and goes by number: check the birth afterwards. */
erg_status erg__os_process_text(uint32_t pid, erg_process_text wanted, erg_buffer *into);

static inline void erg__put_thread(erg_buffer *into, int64_t id, int64_t user_ns, int64_t system_ns)
{
    erg__put_format(into, "%" PRId64 " %" PRId64 " %" PRId64, id, user_ns, system_ns);
    erg__put_char(into, '\0');
}

/* As erg_machine's signal, for the signals that a screen does not send. */
erg_status erg__os_suspend(uint32_t pid, int64_t birth, bool suspended);
erg_status erg__os_signal_number(uint32_t pid, int64_t birth, int number);

#endif
