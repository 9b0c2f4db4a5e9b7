/* What was read at one moment, before any rate or verdict: the model's input. */
#ifndef ERG_CORE_SAMPLE_H
#define ERG_CORE_SAMPLE_H

#include "core/claim.h"
#include "core/description.h"

/* A running total stays an integer until it is subtracted. */
typedef struct {
    erg_status status;
    uint64_t count;
    int64_t at_ns; /* monotonic */
} erg_counter;

typedef struct {
    int64_t monotonic_ns;
    int64_t boot_ns; /* since boot, sleep included: the clock of process start times */
    int64_t wall_ns; /* since 1970; it may step */
} erg_instant;

typedef struct {
    erg_status status; /* ERG_UNREAD when there is nothing to say */
    char message[508];
} erg_notice;

void erg__notice_set(erg_notice *notice, erg_status status, const char *format, ...)
    ERG_PRINTF(3, 4);

/* ---- GPUs ---- */

/* A desktop program is listed as compute too, as all are under WDDM, but is no job. */
enum { ERG_KIND_COMPUTE = 1, ERG_KIND_GRAPHICS = 2, ERG_KIND_MPS = 4, ERG_KIND_DESKTOP = 8 };
enum { ERG_USE_SM, ERG_USE_MEMORY, ERG_USE_ENCODER, ERG_USE_DECODER, ERG_USE_COUNT };

/* From this much use on, a GPU counts as at work. */
enum { ERG_WORKING_PERCENT = 5 };

/* A process on a GPU, as the driver has it. */
typedef struct {
    erg_claim claim;
    unsigned kinds;
    int instance; /* MIG device index, or -1 */
    erg_value memory_bytes;
    erg_value use_percent[ERG_USE_COUNT];
} erg_client;

static inline bool erg__computes(const erg_client *client)
{
    return (client->kinds & (ERG_KIND_COMPUTE | ERG_KIND_MPS)) &&
           !(client->kinds & ERG_KIND_DESKTOP);
}

typedef struct {
    erg_value values[ERG_INSTANCES_WIDTH]; /* for the two texts, only the status */
    char uuid[96], name[96];
} erg_instance_sample;

typedef struct {
    uint32_t code, count;
    int64_t last_wall_ns;
    const char *meaning; /* static, or NULL */
} erg_xid;

/* A board's power rail. */
typedef struct {
    const char *name; /* the source's; it never changes */
    erg_value power_w;
    bool feeds_gpu, shared;
} erg_rail;

/* Bits of the throttle reasons, in the order in which they are listed. */
enum {
    ERG_THROTTLE_HW_THERMAL = 1 << 0,
    ERG_THROTTLE_HW_POWER_BRAKE = 1 << 1,
    ERG_THROTTLE_SW_THERMAL = 1 << 2,
    ERG_THROTTLE_HW_SLOWDOWN = 1 << 3,
    ERG_THROTTLE_POWER_CAP = 1 << 4,
    ERG_THROTTLE_APPLICATION_CLOCKS = 1 << 5,
    ERG_THROTTLE_DISPLAY_CLOCKS = 1 << 6,
    ERG_THROTTLE_SYNC_BOOST = 1 << 7,
    ERG_THROTTLE_BOARD_LIMIT = 1 << 8,
    ERG_THROTTLE_RELIABILITY = 1 << 9,
    ERG_THROTTLE_OTHER = 1 << 10,
};

enum { ERG_TX, ERG_RX };
enum { ERG_MAX_LINKS = 36, ERG_MAX_XID_CODES = 32, ERG_MAX_RAILS = 8 };

typedef struct {
    erg_status status;
    uint64_t bytes;
} erg_link_counter;

typedef struct {
    erg_status status;
    int64_t at_ns;
    size_t count;
    erg_link_counter counters[2][ERG_MAX_LINKS]; /* by ERG_TX or ERG_RX, then by link */
} erg_link_counters;

typedef struct {
    const char *source;
    erg_status state; /* ok, lost, stalled, asleep, denied; unread for a GPU that nobody asks for */

    /* What the driver gives as it is; the model derives the rest. Texts are static, or belong to
     * the source and never change. */
    erg_value values[ERG_GPUS_WIDTH];
    erg_value throttle_bits;
    erg_counter energy_uj;
    bool used_includes_reserved;
    bool powered_asleep; /* its power is measured outside it, and so is known while it sleeps */

    erg_link_counters links;

    erg_xid xids[ERG_MAX_XID_CODES]; /* totals, so a late or dropped sample loses none */
    size_t xid_count;
    int64_t xid_total;

    erg_status clients_status; /* not ok: `clients` is incomplete, or is what was last known */
    erg_client *clients;       /* by claim */
    size_t client_count, client_capacity;
    int64_t unlisted_use_percent; /* of those who worked but are not listed: outsiders, the ended */
    int64_t listed_boot_ns;       /* when they were listed; the monitor sets it */

    const char *list_limit; /* static: why the list is incomplete, and the cure; or NULL */
    bool lists_all_work; /* whoever may be missing from the list has too little there to be a job */

    erg_rail rails[ERG_MAX_RAILS];
    size_t rail_count;

    erg_instance_sample *instances;
    size_t instance_count, instance_capacity;

    erg_notice notice; /* its message does not name the GPU */
} erg_gpu_sample;

/* Makes every figure unsupported, for a source to fill in those that it has. */
void erg__gpu_sample_clear(erg_gpu_sample *sample);

/* Fills in the metrics that NVIDIA's library has no call for. */
void erg__gpu_sample_as_nvidia(erg_gpu_sample *sample);

/* Copies a newer sample. Of one whose state is not ok it takes only the constants, the Xids and
 * the notice, and the rest expires. Returns false, with `into` unchanged, if memory has run out. */
bool erg__gpu_sample_update(erg_gpu_sample *into, const erg_gpu_sample *from);
void erg__gpu_sample_free(erg_gpu_sample *sample);

/* Takes away every figure that could have changed since it was read, giving `reason`. Constants,
 * Xid totals and the list of who was last there remain. */
void erg__gpu_sample_expire(erg_gpu_sample *sample, erg_status reason);

/* ---- Processes and the host ---- */

typedef enum { ERG_LINUX, ERG_WSL, ERG_WINDOWS } erg_platform;

typedef struct {
    erg_counter cpu_ns; /* gone, once the process has ended */
    erg_value rss_bytes;

    /* Optional: a coarse counter's own shortest window, and where a port that keeps its own
     * readings wants the rate to start. */
    int64_t cpu_window_ns;
    erg_counter cpu_from_ns;
} erg_process_counters;

typedef struct erg_process_sample {
    erg_claim claim;
    erg_status status; /* ok: the process was found. Otherwise nothing after `pid` is set. */
    const char *why;   /* static: why it was not, and the cure; or NULL */
    erg_place place;
    uint32_t pid;                 /* its number in that place */
    int64_t start_boot_ns, birth; /* as in erg_process */
    const erg_description *description;
    erg_process_counters counters;

    /* See core/family.h. */
    bool computes; /* on some GPU, and does not merely draw */
    const struct erg_process_sample *launcher;
    size_t launched_count;
    int64_t first_launch_boot_ns;
} erg_process_sample;

static inline int64_t erg__birth(const erg_process_sample *process)
{
    return process->birth ? process->birth : process->start_boot_ns;
}

typedef struct {
    erg_value values[ERG_HOST_WIDTH];
    erg_counter cpu_busy, cpu_idle; /* summed over all CPUs, in any one unit */
    int64_t cpu_window_ns;          /* CPU rates over less than this are accounting noise */
    uint64_t boot_id;               /* differs between machines and between boots */
} erg_host_sample;

enum { ERG_MAX_PACKAGES = 16 };

/* A CPU package's energy since some moment. Wraps are unfolded: a count never falls. */
typedef struct {
    int package;
    erg_counter energy_uj, dram_uj; /* the first does not include the second */
} erg_package_sample;

typedef struct {
    const char *source; /* static, such as "rapl" */
    bool whole_host;    /* we are in a virtual machine, and the figures are all of its host's */
    erg_package_sample packages[ERG_MAX_PACKAGES]; /* in order; once there, one stays */
    size_t count;
    erg_notice notice;
    bool is_wanted; /* by some view, so that the notice belongs in the frame; the monitor sets it */
} erg_cpu_sample;

typedef struct {
    const char *name;
    bool broken; /* installed, but will not start */
    const erg_notice *notice;
} erg_source_sample;

typedef struct {
    erg_instant at;
    erg_platform platform;
    bool simulated, in_pid_namespace;
    const erg_host_sample *host;
    const erg_cpu_sample *cpu; /* may be NULL */
    const erg_source_sample *sources;
    size_t source_count;
    const erg_gpu_sample *const *gpus; /* by index */
    size_t gpu_count;
    const erg_process_sample *processes; /* by claim */
    size_t process_count;
    bool has_tree; /* those that we found ourselves are all the kin of the GPUs' processes */
} erg_sample;

#endif
