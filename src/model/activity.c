/* The verdict on a GPU: free, busy, held or slow. People take or clear a GPU on this word, so
 * where the evidence is incomplete there is none. */
#include "core/predicates.h"
#include "core/text.h"
#include "model/parts.h"

#include <string.h>

enum { DESKTOP_SHARE_PERCENT = 25 };

#define HELD_AFTER_NS (60 * ERG_NS_PER_S)
#define SLOWING_REASONS \
    (ERG_THROTTLE_HW_THERMAL | ERG_THROTTLE_HW_POWER_BRAKE | ERG_THROTTLE_SW_THERMAL | \
     ERG_THROTTLE_HW_SLOWDOWN)

/* Memory that no listed process has is overhead up to here, and beyond it somebody's whom we
 * cannot see. A CUDA context takes more than the first; a desktop leaves up to the second. */
#define OVERHEAD_BYTES (256 * ERG_MIB)
#define DESKTOP_OVERHEAD_BYTES ERG_GIB

/* Graphics that take more than this, and more than their share, are a job and not a desktop. */
#define DESKTOP_BYTES (4 * ERG_GIB)

static bool is_work(erg_value percent)
{
    return erg__known(percent) && percent.integer >= ERG_WORKING_PERCENT;
}

/* The GPU's figure covers a moment, and a process's the last second or more. */
static bool is_working(const erg_gpu_sample *gpu, const erg_value *row)
{
    for (size_t i = 0; i < gpu->client_count; i++)
        for (int use = 0; use < ERG_USE_COUNT; use++)
            if (use != ERG_USE_MEMORY && is_work(gpu->clients[i].use_percent[use]))
                return true;
    return is_work(row[ERG_GPU_UTIL]) || is_work(row[ERG_GPU_ENCODER]) ||
           is_work(row[ERG_GPU_DECODER]);
}

bool erg__is_more_than_overhead(const erg_sample *sample, const erg_gpu_sample *gpu, int64_t bytes)
{
    bool roomy = sample->platform != ERG_LINUX ||
                 erg__is_true(gpu->values[ERG_GPU_DISPLAY_ACTIVE]) || gpu->used_includes_reserved;
    for (size_t i = 0; i < gpu->client_count; i++)
        roomy = roomy || (gpu->clients[i].kinds & ERG_KIND_GRAPHICS);
    return bytes > (roomy ? DESKTOP_OVERHEAD_BYTES : OVERHEAD_BYTES);
}

/* Changes when a compute process comes or goes, and is 0 where there is none. */
static uint64_t tenants_of(const erg_gpu_sample *gpu)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < gpu->client_count; i++)
        if (erg__computes(&gpu->clients[i]))
            hash = erg__hash(hash, &gpu->clients[i].claim.pid, sizeof(uint32_t)) | 1;
    return hash;
}

/* Whether anything but a desktop has memory there. */
static erg_value is_occupied(const erg_sample *sample, const erg_gpu_sample *gpu,
                             const erg_value *row)
{
    if (tenants_of(gpu))
        return erg__integer(true);
    if (gpu->clients_status != ERG_OK && !gpu->lists_all_work)
        return erg__missing(gpu->clients_status);
    bool sees_all = !sample->in_pid_namespace && sample->platform != ERG_WSL;
    if (erg__is_true(row[ERG_GPU_MEMORY_UNIFIED]))
        return sees_all ? erg__integer(false) : erg__missing(ERG_HIDDEN);

    erg_value used = row[ERG_GPU_MEMORY_USED], unlisted = row[ERG_GPU_MEMORY_UNLISTED];
    if (!erg__known(used))
        return used;
    /* Where the driver withholds each process's memory, all of it has to be little. Under WSL the
     * rest is Windows's, and may be its desktop or a job. */
    if (erg__is_more_than_overhead(sample, gpu, (erg__known(unlisted) ? unlisted : used).integer)) {
        if (sample->platform == ERG_WSL)
            return erg__missing(ERG_HIDDEN);
        return erg__known(unlisted) ? erg__integer(true) : unlisted;
    }
    return erg__integer(used.integer > DESKTOP_BYTES && erg__known(row[ERG_GPU_MEMORY_PERCENT]) &&
                        row[ERG_GPU_MEMORY_PERCENT].real > DESKTOP_SHARE_PERCENT);
}

/* Nobody is on it. That makes it free only if a job could start there. */
static erg_value judge_vacant(const erg_gpu_sample *gpu, const erg_value *row)
{
    erg_value mode = row[ERG_GPU_COMPUTE_MODE], util = row[ERG_GPU_UTIL];
    if (erg__known(mode) && strcmp(mode.text, "prohibited") == 0)
        return erg__missing(ERG_DENIED);
    if (mode.status == ERG_FAILED || mode.status == ERG_DENIED)
        return mode;
    if (erg__is_true(row[ERG_GPU_MIG_MODE]) && gpu->instance_count == 0)
        return erg__missing(ERG_UNSUPPORTED);
    bool needs_no_figure = util.status == ERG_UNSUPPORTED && gpu->client_count == 0;
    return erg__known(util) || needs_no_figure ? erg__text("free") : util;
}

static erg_value judge(erg_activity_memory *memory, const erg_sample *sample,
                       const erg_gpu_sample *gpu, const erg_value *row)
{
    if (gpu->state != ERG_OK) {
        memory->idle = false;
        return erg__missing(gpu->state);
    }
    bool working = is_working(gpu, row);
    erg_value occupied = is_occupied(sample, gpu, row);
    bool vacant = erg__known(occupied) && !occupied.integer;
    bool idle = !working && erg__known(row[ERG_GPU_UTIL]) && erg__is_true(occupied);
    /* A list that cannot be read does not say that anybody has left. */
    uint64_t tenants = tenants_of(gpu);
    tenants = tenants || gpu->clients_status == ERG_OK ? tenants : memory->tenants;
    bool turned_over = memory->has_looked && tenants != memory->tenants;
    if (idle && (!memory->idle || turned_over))
        memory->idle_since_ns = sample->at.monotonic_ns;
    memory->idle = idle;
    memory->tenants = tenants;
    memory->has_looked = true;

    /* A process that came, or worked, before our eyes gets its minute to load data. */
    memory->gets_grace = memory->gets_grace || working || vacant || turned_over;

    if (erg__known(gpu->throttle_bits) && (gpu->throttle_bits.integer & SLOWING_REASONS))
        return erg__text("slow");
    if (working)
        return erg__text("busy");
    if (!erg__known(occupied))
        return occupied;
    if (vacant)
        return judge_vacant(gpu, row);
    if (!idle)
        return row[ERG_GPU_UTIL];
    bool overdue = sample->at.monotonic_ns - memory->idle_since_ns >= HELD_AFTER_NS;
    return erg__text(overdue || !memory->gets_grace ? "held" : "busy");
}

void erg__judge_activity(erg_activity_memory *memory, const erg_sample *sample,
                         const erg_gpu_sample *gpu, erg_value *row)
{
    int64_t now_ns = sample->at.monotonic_ns;
    erg_value verdict = judge(memory, sample, gpu, row);
    row[ERG_GPU_ACTIVITY] = row[ERG_GPU_ACTIVITY_TIME] = verdict;
    const char *word = erg__known(verdict) ? verdict.text : NULL;
    if (word && strcmp(word, "held") == 0)
        memory->since_ns = memory->idle_since_ns;
    else if (word && (!memory->word || strcmp(word, memory->word) != 0))
        memory->since_ns = now_ns;
    memory->word = word;
    if (word)
        row[ERG_GPU_ACTIVITY_TIME] = erg__real(erg__seconds(now_ns - memory->since_ns));
}
