#include "sources/nvml/wddm_usage.h"

#include "core/parse.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_WINDOW_NS (200 * ERG_NS_PER_MS)

/* Time is booked when a piece of work ends, so a long one can make a window more than full. */
enum { ABSURD_PERCENT = 1000 };
enum { SURELY_BUSY_PERCENT = 50 };

/* ---- Names ---- */

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Tools and versions of Windows differ in the case that they use. */
static bool skip(const char **at, const char *word)
{
    size_t length = 0;
    while (word[length] && lower((*at)[length]) == word[length])
        length++;
    *at += word[length] ? 0 : length;
    return !word[length];
}

static bool scan_hex(const char **at, uint64_t *number)
{
    static const char digits[] = "0123456789abcdef";
    int count = 0;
    for (const char *digit; **at && (digit = strchr(digits, lower(**at))); ++*at, count++)
        *number = *number << 4 | (uint64_t)(digit - digits);
    return count > 0 && count <= 8;
}

static int use_of(const char *type)
{
    if (!skip(&type, "video"))
        return ERG_USE_SM;
    type += *type == ' ' || *type == '_';
    if (skip(&type, "encode"))
        return ERG_USE_ENCODER;
    return skip(&type, "decode") ? ERG_USE_DECODER : ERG_USE_SM;
}

bool erg__wddm_parse(const char *name, wddm_instance *into)
{
    uint64_t pid, high = 0, low = 0, card, engine;
    if (!skip(&name, "pid_") || !erg__scan_unsigned(&name, &pid) || pid > INT32_MAX ||
        !skip(&name, "_luid_0x") || !scan_hex(&name, &high) || !skip(&name, "_0x") ||
        !scan_hex(&name, &low) || !skip(&name, "_phys_") || !erg__scan_unsigned(&name, &card) ||
        card != 0)
        return false;
    *into = (wddm_instance){high << 32 | low, (uint32_t)pid, .engine = WDDM_MEMORY};
    if (!*name)
        return true;
    if (!skip(&name, "_eng_") || !erg__scan_unsigned(&name, &engine) || engine > INT32_MAX ||
        !skip(&name, "_engtype_"))
        return false;
    into->engine = (int)engine;
    into->use = use_of(name);
    return true;
}

/* ---- Rates ---- */

typedef struct wddm_engine {
    wddm_instance key;
    erg_trail trail;
} engine;

static int by_identity(const wddm_instance *a, const wddm_instance *b)
{
    if (a->adapter != b->adapter)
        return a->adapter < b->adapter ? -1 : 1;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    return (a->engine > b->engine) - (a->engine < b->engine);
}

static int largest_first(const void *left, const void *right)
{
    const wddm_instance *a = left, *b = right;
    int order = by_identity(a, b);
    return order ? order : (a->count < b->count) - (a->count > b->count);
}

static erg_value use_between(erg_counter from, erg_counter to)
{
    if (to.status != ERG_OK)
        return erg__missing(to.status);
    if (from.status != ERG_OK || to.at_ns - from.at_ns < SHORTEST_WINDOW_NS)
        return erg__missing(ERG_TOO_SOON);
    double ran_ns = 100.0 * (double)(to.count - from.count);
    double percent = 100.0 * ran_ns / (double)(to.at_ns - from.at_ns);
    if (percent > ABSURD_PERCENT)
        return erg__missing(ERG_FAILED);
    return erg__integer(percent < 100 ? (int64_t)(percent + 0.5) : 100);
}

/* The busiest engine is not known while any is not. */
static void add_engine(wddm_usage *usage, engine *now, int64_t at_ns)
{
    erg_counter time = {now->key.count < 0 ? ERG_FAILED : ERG_OK, (uint64_t)now->key.count, at_ns};
    erg_counter from = erg__trail_follow(&now->trail, time, 0);
    erg_value percent = use_between(from, time);

    erg_value *most = &usage->use_percent[now->key.use];
    if (most->status == ERG_UNREAD || !erg__known(percent) ||
        (erg__known(*most) && percent.integer > most->integer))
        *most = percent;
}

static wddm_usage *usage_for(wddm_usages *usages, const wddm_instance *instance)
{
    size_t count = usages->count;
    if (count == 0 || usages->items[count - 1].adapter != instance->adapter ||
        usages->items[count - 1].pid != instance->pid)
        usages->items[usages->count++] = (wddm_usage){instance->adapter, .pid = instance->pid};
    return &usages->items[usages->count - 1];
}

bool erg__wddm_digest(wddm_history *history, wddm_instance *instances, size_t count, int64_t at_ns,
                      wddm_usages *into)
{
    into->count = 0;
    if (!ERG_RESERVE(history->spare, history->spare_capacity, count) ||
        !ERG_RESERVE(into->items, into->capacity, count))
        return false;
    if (count > 1)
        qsort(instances, count, sizeof *instances, largest_first);

    engine *earlier = history->engines, *now = history->spare;
    size_t kept = 0, old = 0;
    for (size_t i = 0; i < count; i++) {
        const wddm_instance *instance = &instances[i];
        if (i > 0 && by_identity(instance - 1, instance) == 0)
            continue;
        wddm_usage *usage = usage_for(into, instance);
        if (instance->engine == WDDM_MEMORY) {
            usage->memory_bytes =
                instance->count < 0 ? erg__missing(ERG_FAILED) : erg__integer(instance->count);
            continue;
        }
        while (old < history->count && by_identity(&earlier[old].key, instance) < 0)
            old++;
        bool found = old < history->count && by_identity(&earlier[old].key, instance) == 0;
        now[kept] = found ? earlier[old] : (engine){0};
        now[kept].key = *instance;
        add_engine(usage, &now[kept++], at_ns);
    }
    *history = (wddm_history){now, earlier, kept, history->spare_capacity, history->capacity};
    return true;
}

void erg__wddm_history_free(wddm_history *history)
{
    free(history->engines);
    free(history->spare);
    *history = (wddm_history){0};
}

/* ---- Clients ---- */

static int64_t busiest_percent(const wddm_usage *usage)
{
    int64_t busiest = 0;
    for (int use = 0; use < ERG_USE_COUNT; use++)
        if (erg__known(usage->use_percent[use]) && usage->use_percent[use].integer > busiest)
            busiest = usage->use_percent[use].integer;
    return busiest;
}

/* With some drivers and hardware scheduling, a job's counters stand still under any load, while
 * the desktop's go on. */
static bool engines_tell(const wddm_usages *usages, uint64_t adapter, const erg_gpu_sample *gpu)
{
    int64_t sum_percent = 0;
    for (size_t i = 0; i < usages->count; i++)
        if (usages->items[i].adapter == adapter)
            sum_percent += busiest_percent(&usages->items[i]);
    erg_value util = gpu->values[ERG_GPU_UTIL];
    return !erg__known(util) || util.integer < SURELY_BUSY_PERCENT ||
           sum_percent >= util.integer / 4;
}

static void prefer(erg_value ours, erg_value *drivers)
{
    if (erg__known(ours) || (ours.status != ERG_UNREAD && !erg__known(*drivers)))
        *drivers = ours;
}

void erg__wddm_share_out(const wddm_usages *usages, uint64_t adapter, erg_gpu_sample *gpu)
{
    bool with_use = engines_tell(usages, adapter, gpu);
    erg_value total = gpu->values[ERG_GPU_MEMORY_TOTAL];
    int64_t unlisted_percent = 0;
    for (size_t i = 0, at = 0; i < usages->count; i++) {
        const wddm_usage *usage = &usages->items[i];
        if (usage->adapter != adapter)
            continue;
        while (at < gpu->client_count && gpu->clients[at].claim.pid < usage->pid)
            at++;
        if (at == gpu->client_count || gpu->clients[at].claim.pid != usage->pid) {
            unlisted_percent += busiest_percent(usage);
            continue;
        }
        erg_value memory = usage->memory_bytes;
        if (erg__known(memory) && erg__known(total) && memory.integer > total.integer)
            memory = erg__missing(ERG_FAILED);
        prefer(memory, &gpu->clients[at].memory_bytes);
        for (int use = 0; with_use && use < ERG_USE_COUNT; use++)
            prefer(usage->use_percent[use], &gpu->clients[at].use_percent[use]);
    }
    if (with_use && unlisted_percent > gpu->unlisted_use_percent)
        gpu->unlisted_use_percent = unlisted_percent;
}

void erg__wddm_mark_desktop(erg_gpu_sample *gpu)
{
    /* More than this is a job with a window, such as a renderer or a model behind a chat. */
    erg_value total = gpu->values[ERG_GPU_MEMORY_TOTAL];
    int64_t most =
        erg__known(total) && total.integer > 8 * ERG_GIB ? total.integer / 4 : 2 * ERG_GIB;
    for (size_t i = 0; i < gpu->client_count; i++) {
        erg_client *client = &gpu->clients[i];
        if (client->kinds == (ERG_KIND_COMPUTE | ERG_KIND_GRAPHICS) &&
            (!erg__known(client->memory_bytes) || client->memory_bytes.integer <= most))
            client->kinds |= ERG_KIND_DESKTOP;
    }
}
