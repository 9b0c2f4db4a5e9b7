/* The verdict on a GPU: free, busy, held or slow. People take or clear a GPU on this word, so
 * where the evidence is incomplete there is none. */
#include "model/parts.h"

#include <string.h>

enum { WORKING_PERCENT = 5 };

#define HELD_AFTER_NS (60 * ERG_NS_PER_S)
#define SLOWING_REASONS \
    (ERG_THROTTLE_HW_THERMAL | ERG_THROTTLE_HW_POWER_BRAKE | ERG_THROTTLE_SW_THERMAL | \
     ERG_THROTTLE_HW_SLOWDOWN)

/* Memory that no listed process has is overhead up to here, and beyond it somebody's whom we
 * cannot see. A CUDA context takes more than the first; a desktop leaves up to the second. */
#define OVERHEAD_BYTES (256 * ERG_MIB)
#define DESKTOP_OVERHEAD_BYTES ERG_GIB

static bool is_working(const erg_value *row)
{
    static const int engines[] = {ERG_GPU_UTIL, ERG_GPU_ENCODER, ERG_GPU_DECODER};
    for (size_t i = 0; i < ERG_LENGTH(engines); i++)
        if (erg__known(row[engines[i]]) && row[engines[i]].integer >= WORKING_PERCENT)
            return true;
    return false;
}

static bool is_true(erg_value value)
{
    return erg__known(value) && value.integer;
}

static unsigned kinds_present(const erg_gpu_sample *gpu)
{
    unsigned kinds = 0;
    for (size_t i = 0; i < gpu->client_count; i++)
        kinds |=
            gpu->clients[i].kinds & ERG_KIND_DESKTOP ? ERG_KIND_GRAPHICS : gpu->clients[i].kinds;
    return kinds;
}

bool erg__is_more_than_overhead(const erg_gpu_sample *gpu, int64_t bytes)
{
    bool roomy = (kinds_present(gpu) & ERG_KIND_GRAPHICS) || gpu->used_includes_reserved;
    return bytes > (roomy ? DESKTOP_OVERHEAD_BYTES : OVERHEAD_BYTES);
}

/* Whether anything but a desktop has memory there. */
static erg_value is_occupied(const erg_gpu_sample *gpu, const erg_value *row)
{
    if (kinds_present(gpu) & (ERG_KIND_COMPUTE | ERG_KIND_MPS))
        return erg__integer(true);
    if (gpu->clients_status != ERG_OK)
        return erg__missing(gpu->clients_status);
    if (is_true(row[ERG_GPU_MEMORY_UNIFIED]))
        return erg__integer(false);

    /* Where the driver withholds each process's memory, all of it has to be little. */
    erg_value unexplained = row[ERG_GPU_MEMORY_UNLISTED];
    if (!erg__known(unexplained))
        unexplained = row[ERG_GPU_MEMORY_USED];
    if (!erg__known(unexplained))
        return unexplained;
    if (!erg__is_more_than_overhead(gpu, unexplained.integer))
        return erg__integer(false);
    return erg__known(row[ERG_GPU_MEMORY_UNLISTED]) ? erg__integer(true)
                                                    : row[ERG_GPU_MEMORY_UNLISTED];
}

static erg_value judge(erg_activity_memory *memory, const erg_gpu_sample *gpu, int64_t now_ns,
                       const erg_value *row)
{
    if (gpu->state != ERG_OK) {
        memory->idle = false;
        return erg__missing(gpu->state);
    }
    bool working = is_working(row);
    erg_value occupied = is_occupied(gpu, row);
    bool idle = !working && erg__known(row[ERG_GPU_UTIL]) && is_true(occupied);
    if (idle && !memory->idle)
        memory->idle_since_ns = now_ns;
    memory->idle = idle;

    /* A process that came, or worked, before our eyes gets its minute to load data. */
    bool vacant = erg__known(occupied) && !occupied.integer;
    memory->gets_grace = memory->gets_grace || working || vacant;

    if (erg__known(gpu->throttle_bits) && (gpu->throttle_bits.integer & SLOWING_REASONS))
        return erg__text("slow");
    if (working)
        return erg__text("busy");
    if (!erg__known(occupied))
        return occupied;
    if (!erg__known(row[ERG_GPU_UTIL]) && !(vacant && gpu->client_count == 0))
        return row[ERG_GPU_UTIL];
    if (vacant)
        return erg__text("free");
    bool overdue = now_ns - memory->idle_since_ns >= HELD_AFTER_NS;
    return erg__text(overdue || !memory->gets_grace ? "held" : "busy");
}

void erg__judge_activity(erg_activity_memory *memory, const erg_gpu_sample *gpu, int64_t now_ns,
                         erg_value *row)
{
    erg_value verdict = judge(memory, gpu, now_ns, row);
    row[ERG_GPU_ACTIVITY] = row[ERG_GPU_ACTIVITY_TIME] = verdict;
    const char *word = erg__known(verdict) ? verdict.text : NULL;
    if (word && (!memory->word || strcmp(word, memory->word) != 0))
        memory->since_ns = strcmp(word, "held") == 0 ? memory->idle_since_ns : now_ns;
    memory->word = word;
    if (word)
        row[ERG_GPU_ACTIVITY_TIME] = erg__real(erg__seconds(now_ns - memory->since_ns));
}
