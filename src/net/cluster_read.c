/* All figures come in one answer, so they are of the same scrapes. */
#include "net/cluster_read.h"

#include "core/arithmetic.h"
#include "core/parse.h"
#include "core/times.h"
#include "net/targets.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

/* Beyond two of the sampler's intervals. */
enum { FRAME_PATIENCE_S = 5 };

typedef struct {
    erg_target target;
    erg_tally *node;
    const char *since; /* when its server started */
    erg_value scrape_age_s, frame_age_s, frame_step_s, interval_s, has_broken_driver;
    bool has_frame;
    bool is_scraped; /* a target that was taken out of Prometheus's list is no node */
} sighting;

typedef struct {
    erg_cluster *cluster;
    erg_targets targets;
    erg_keys seen; /* servers and GPUs */
    erg_buffer key;
} reading;

#define FRAME_TIME "{__name__=\"ergtop_frame_timestamp_seconds\"$M}"
#define BY_TENANT(metric, labels) \
    "sum without(id,pid,mig,uuid" labels ")({__name__=\"ergtop_process_" metric "\"$M})"

static const struct {
    const char *tag, *pattern;
} derived[] = {
    {"scrape_age", "clamp_min(time()-timestamp(" FRAME_TIME "),0)"},
    {"frame_age", "clamp_min(timestamp(" FRAME_TIME ")-" FRAME_TIME ",0)"},
    {"frame_step", "abs(idelta(" FRAME_TIME "[5m]))"},
    {"former_host", "last_over_time({__name__=\"ergtop_host_info\"$M}[$T])"},
    {"gpu_held", "{__name__=\"ergtop_gpu_activity_seconds\"$M} and ignoring(activity) "
                 "{__name__=\"ergtop_gpu_activity\",activity=\"held\"$M}"},
    {"tenant", BY_TENANT("info", ",local,type,name,command,container_name,pod_name,pod_namespace,"
                                 "slurm_job")},
    {"tenant_memory", BY_TENANT("gpu_memory_bytes", "")},
    {"tenant_power", BY_TENANT("power_watts", "")},
};

static const char plain[] =
    " or {__name__=~\"up|ergtop_(host_info|simulated|driver_broken|interval_seconds|"
    "watched_seconds_total|gpu_(info|state|activity|utilization_ratio|memory_used_bytes|"
    "memory_total_bytes|memory_unified|power_watts))\"$M}";

static bool is(const erg_prom_series *series, const char *name)
{
    return strcmp(series->name, name) == 0;
}

/* The item for this owner and these bytes. */
static void *item_of(reading *self, erg_keys *keys, const void *owner, const void *bytes,
                     size_t length, size_t size)
{
    erg__buffer_clear(&self->key);
    erg__put_bytes(&self->key, (const char *)&owner, sizeof owner);
    erg__put_bytes(&self->key, bytes, length);
    void *item = self->key.failed ? NULL : erg__keyed(keys, self->key.data, self->key.length, size);
    self->cluster->failed = self->cluster->failed || !item;
    return item;
}

static erg_tally *gpu_of(reading *self, erg_tally *node, const erg_prom_series *series)
{
    uint64_t index;
    if (!erg__parse_unsigned(erg__prom_label(series, "gpu"), &index) || index > UINT8_MAX)
        return NULL;
    erg_tally *gpu = item_of(self, &self->cluster->gpus, node, &index, sizeof index, sizeof *gpu);
    if (!gpu || gpu->node)
        return gpu;
    erg_tally **place = &node->first_gpu;
    while (*place && (*place)->index < (int)index)
        place = &(*place)->next_gpu;
    *gpu = (erg_tally){.node = node, .index = (int)index, .next_gpu = *place};
    return *place = gpu;
}

static void take_tenant(reading *self, erg_tally *gpu, const erg_prom_series *series)
{
    const char *user = erg__cluster_keep(self->cluster, erg__prom_label(series, "user"));
    user = user ? user : "";
    erg_tenant *tenant =
        item_of(self, &self->cluster->tenants, gpu, user, strlen(user), sizeof *tenant);
    if (!tenant)
        return;
    if (!tenant->user) {
        *tenant = (erg_tenant){.next = gpu->tenants, .user = user};
        gpu->tenants = tenant;
    }
    if (!is(series, "tenant"))
        erg__add_amount(is(series, "tenant_power") ? &tenant->power_w : &tenant->used_bytes,
                        series->value, 1);
}

static void take_gpu(reading *self, erg_tally *gpu, const erg_prom_series *series)
{
    static const char *const figures[ERG_TALLY_FIGURES] = {
        "ergtop_gpu_utilization_ratio", "ergtop_gpu_memory_used_bytes",
        "ergtop_gpu_memory_total_bytes", "ergtop_gpu_power_watts", "gpu_held"};
    erg_cluster *cluster = self->cluster;
    for (erg_tally_figure figure = 0; figure < ERG_TALLY_FIGURES; figure++)
        if (is(series, figures[figure]))
            gpu->figures[figure] = series->value;
    if (is(series, "ergtop_gpu_info")) {
        gpu->model = erg__cluster_keep(cluster, erg__prom_label(series, "name"));
        gpu->uuid = erg__cluster_keep(cluster, erg__prom_label(series, "uuid"));
    } else if (is(series, "ergtop_gpu_memory_unified")) {
        gpu->has_host_memory = series->value.real > 0;
    } else if (is(series, "ergtop_gpu_state")) {
        gpu->gpu_state = gpu->gpu_state
                             ? "unknown"
                             : erg__cluster_keep(cluster, erg__prom_label(series, "state"));
    } else if (is(series, "ergtop_gpu_activity")) {
        /* A Prometheus that has just started can still have the word before. */
        gpu->activity = gpu->activity
                            ? "unknown"
                            : erg__cluster_keep(cluster, erg__prom_label(series, "activity"));
    } else if (strncmp(series->name, "tenant", strlen("tenant")) == 0) {
        take_tenant(self, gpu, series);
    }
}

static void take_node(reading *self, sighting *seen, const erg_prom_series *series)
{
    const struct {
        const char *name;
        erg_value *into;
    } figures[] = {{"scrape_age", &seen->scrape_age_s},
                   {"frame_age", &seen->frame_age_s},
                   {"frame_step", &seen->frame_step_s},
                   {"ergtop_interval_seconds", &seen->interval_s},
                   {"ergtop_driver_broken", &seen->has_broken_driver}};
    for (size_t i = 0; i < ERG_LENGTH(figures); i++)
        if (is(series, figures[i].name))
            *figures[i].into = series->value;
    if (is(series, "ergtop_host_info") || (is(series, "former_host") && !seen->node->host))
        seen->node->host = erg__cluster_keep(self->cluster, erg__prom_label(series, "host"));
    else if (is(series, "ergtop_simulated"))
        seen->node->simulated = series->value.real > 0;
    else if (is(series, "ergtop_watched_seconds_total"))
        seen->since = erg__cluster_keep(self->cluster, erg__prom_label(series, "since"));
    seen->has_frame = seen->has_frame || is(series, "scrape_age");
    seen->target.is_ours = true;
}

static bool take(void *context, const erg_prom_series *series)
{
    reading *self = context;
    sighting *seen = erg__target_of(&self->targets, series);
    if (seen && !seen->node)
        seen->node = item_of(self, &self->cluster->nodes, seen, "", 0, sizeof *seen->node);
    if (!seen || !seen->node)
        return false;
    if (is(series, "up")) {
        seen->is_scraped = true;
        seen->target.is_up = series->value.real > 0;
    } else if (strstr(series->name, "gpu_") || strstr(series->name, "tenant")) {
        erg_tally *gpu = gpu_of(self, seen->node, series);
        if (gpu)
            take_gpu(self, gpu, series);
    } else {
        take_node(self, seen, series);
    }
    return !self->cluster->failed;
}

/* A frame's age is by two clocks, so it counts only if the frame is that of the scrape before. */
static erg_node_state state_of(const sighting *seen)
{
    if (!seen->target.is_up)
        return ERG_NODE_DOWN;
    bool is_stuck = seen->frame_step_s.real == 0 &&
                    seen->frame_age_s.real > 2 * seen->interval_s.real + FRAME_PATIENCE_S;
    if (!seen->has_frame || is_stuck || seen->scrape_age_s.real > ERG_PROM_SCRAPE_S)
        return ERG_NODE_STALE;
    return seen->has_broken_driver.real > 0 ? ERG_NODE_DRIVER_BROKEN : ERG_NODE_UP;
}

/* The texts are the cluster's, so the same text has the same address. */
static bool was_seen(reading *self, const char *owner, const char *name)
{
    bool *seen = name ? item_of(self, &self->seen, owner, name, strlen(name), sizeof *seen) : NULL;
    bool before = seen && *seen;
    if (seen)
        *seen = true;
    return before;
}

/* Drops the GPUs that another target shows too, and returns whether that leaves anything. */
static bool has_news(reading *self, const sighting *seen)
{
    static const char any_host[] = "";
    erg_tally *node = seen->node;
    bool is_repeat = was_seen(self, node->host, seen->since), has_lost = false;
    for (erg_tally **place = &node->first_gpu; *place && !is_repeat && !node->simulated;) {
        bool is_shared = was_seen(self, node->host, (*place)->uuid);
        has_lost = has_lost || is_shared;
        /* Under another name it may be another MIG device, or a UUID that is not unique. */
        self->cluster->repeated_uuids += !is_shared && was_seen(self, any_host, (*place)->uuid);
        if (is_shared)
            *place = (*place)->next_gpu;
        else
            place = &(*place)->next_gpu;
    }
    self->cluster->repeats += is_repeat || has_lost;
    return !is_repeat && (node->first_gpu || !has_lost);
}

static void list_nodes(reading *self)
{
    erg_cluster *cluster = self->cluster;
    for (size_t i = 0; i < self->targets.all.count; i++) {
        const sighting *seen = erg__keyed_at(&self->targets.all, i);
        erg_tally *node = seen->node;
        if (!seen->target.is_ours || !seen->is_scraped)
            continue;
        node->state = state_of(seen);
        if (node->state == ERG_NODE_DOWN || node->state == ERG_NODE_STALE)
            node->first_gpu = NULL;
        else if (has_news(self, seen))
            cluster->age_s = erg__larger(cluster->age_s, seen->scrape_age_s.real);
        else
            continue;
        const char *instance = erg__cluster_keep(cluster, seen->target.instance);
        const char *job = erg__cluster_keep(cluster, seen->target.job);
        node->instance = instance ? instance : "";
        node->job = job ? job : "";
        node->name = node->host ? node->host : node->instance;
        erg__cluster_list(cluster, ERG_LIST_NODES, node);
    }
}

static bool read_all(reading *self, erg_prom *prom, erg_buffer *why)
{
    erg_cluster *cluster = self->cluster;
    erg__buffer_clear(&prom->warning);
    cluster->wall_ns = erg__os_wall_ns();
    for (size_t i = 0; i < ERG_LENGTH(derived); i++)
        erg__prom_put_tagged(prom, derived[i].tag, derived[i].pattern, ERG_DAY_S);
    erg__prom_put(prom, plain, 0);
    if (erg__prom_ask(prom, (erg_prom_times){0}, take, self, why) != ERG_OK)
        return false;
    cluster->warning = erg__cluster_keep(cluster, erg__buffer_text(&prom->warning));

    /* Another exporter may have taken over the address. */
    for (size_t i = 0; i < self->targets.all.count; i++) {
        sighting *seen = erg__keyed_at(&self->targets.all, i);
        seen->target.is_ours &= seen->has_frame || !seen->target.is_up;
    }
    erg__targets_adopt(&self->targets, prom);
    list_nodes(self);
    erg__cluster_settle(cluster);
    if (cluster->failed)
        erg__put(why, "out of memory");
    else if (cluster->lists[ERG_LIST_NODES].count == 0)
        erg__put_no_targets(why, prom);
    return !cluster->failed && cluster->lists[ERG_LIST_NODES].count > 0;
}

erg_cluster *erg__cluster_read(erg_prom *prom, erg_buffer *why)
{
    reading self = {.cluster = calloc(1, sizeof *self.cluster), .targets.size = sizeof(sighting)};
    if (!self.cluster)
        erg__put(why, "out of memory");
    bool fine = self.cluster && read_all(&self, prom, why);
    erg__targets_free(&self.targets);
    erg__keys_free(&self.seen);
    erg__buffer_free(&self.key);
    if (!fine)
        erg__cluster_free(self.cluster);
    return fine ? self.cluster : NULL;
}
