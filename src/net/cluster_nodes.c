/* Which machines a period had. A target is not a machine: one can be scraped twice or move to
 * another address, and two can have one name. */
#include "core/arithmetic.h"
#include "core/parse.h"
#include "export/json_text.h"
#include "net/cluster_past.h"
#include "report/report_parts.h"

#include <string.h>

/* So that a query stays short, however many jobs there are. */
enum { JOBS_PER_QUERY = 32 };

static void *item_of(erg_cluster_past *self, erg_keys *keys, const erg_past_target *target,
                     const char *first, const char *second, size_t size)
{
    erg__buffer_clear(&self->key);
    erg__put_bytes(&self->key, (const char *)&target, sizeof(erg_past_target *));
    erg__put_format(&self->key, "%s %s", first, second);
    return self->key.failed ? NULL : erg__keyed(keys, self->key.data, self->key.length, size);
}

static bool take_life(erg_cluster_past *self, erg_past_target *target,
                      const erg_prom_series *series)
{
    int64_t since_ms = erg__since_ms(series);
    if (since_ms <= 0 || !erg__known(series->value))
        return true;
    erg_life *life =
        item_of(self, &self->lives, target, erg__prom_label(series, "since"), "", sizeof *life);
    if (life && life->from_ms == 0) {
        *life = (erg_life){.next = target->lives, .from_ms = since_ms};
        target->lives = life;
    }
    if (life)
        life->to_ms = erg__later(life->to_ms, since_ms + erg__rounded(series->value.real * 1000));
    return life != NULL;
}

static bool take_gpu(erg_cluster_past *self, erg_past_target *target, const erg_prom_series *series)
{
    const char *number = erg__prom_label(series, "gpu"), *uuid = erg__prom_label(series, "uuid");
    const char *name = erg__prom_label(series, "name");
    const char *includes = erg__prom_label(series, "power_includes");
    uint64_t index;
    if (!erg__parse_unsigned(number, &index) || index > UINT8_MAX)
        return true;
    erg_past_gpu *gpu = item_of(self, &self->gpus, target, number, uuid, sizeof *gpu);
    if (!gpu)
        return false;
    if (!gpu->uuid) {
        *gpu = (erg_past_gpu){.next = target->gpus,
                              .target = target,
                              .index = (int)index,
                              .name = "",
                              .uuid = erg__targets_keep(&self->targets, uuid)};
        target->gpus = gpu;
    }
    if (*name)
        gpu->name = erg__targets_keep(&self->targets, name);
    if (strcmp(erg__prom_label(series, "energy_method"), "integrated") == 0)
        gpu->methods |= ERG_METHOD_INTEGRATED;
    if (*includes)
        gpu->methods |= strstr(includes, "cpu") ? ERG_METHOD_WITH_CPU : ERG_METHOD_WITH_OTHERS;
    return gpu->name && gpu->uuid;
}

static bool take_fact(void *context, const erg_prom_series *series)
{
    erg_cluster_past *self = context;
    erg_past_target *target = erg__target_of(&self->targets, series);
    if (!target)
        return false;
    const char *host = erg__prom_label(series, "host");
    target->target.is_ours = true;
    if (strcmp(series->name, "ergtop_watched_seconds_total") == 0)
        return take_life(self, target, series);
    if (strstr(series->name, "_gpu_"))
        return take_gpu(self, target, series);
    if (strcmp(series->name, "ergtop_simulated") == 0) {
        target->simulated |= series->value.real > 0;
    } else if (strcmp(series->name, "ergtop_cpu_info") == 0) {
        target->has_cpus |= *erg__prom_label(series, "source") != '\0';
        target->is_whole_host |= strcmp(erg__prom_label(series, "whole_host"), "true") == 0;
    } else if (*host && !target->target.host) {
        target->target.host = erg__targets_keep(&self->targets, host);
    }
    return true;
}

static void write_facts(erg_cluster_past *self, int64_t length_s)
{
    erg__prom_put(self->prom,
                  "last_over_time({__name__=~\"ergtop_(watched_seconds_total|host_info|simulated|"
                  "cpu_info|gpu_info|gpu_energy_method)\"$M}[$T])",
                  length_s);
}

static bool take_up(void *context, const erg_prom_series *series)
{
    erg_target *target = erg__target_of(&((erg_cluster_past *)context)->targets, series);
    if (target)
        target->is_up |= series->value.real > 0;
    return target != NULL;
}

/* Only of our jobs, as Prometheus may have ten times as many other targets. */
static void write_up(erg_cluster_past *self, int64_t length_s)
{
    erg__prom_put(self->prom, "max_over_time(up{job=~\".*ergtop.*\"$M}[$T])", length_s);
    for (size_t i = self->first_job; i < self->end_job; i++) {
        erg__put(&self->prom->query, " or max_over_time(up{job=");
        erg__put_json_text(&self->prom->query, erg__key_of(erg__keyed_at(&self->targets.jobs, i)));
        erg__prom_put(self->prom, "$M}[$T])", length_s);
    }
}

static bool ask_who_was_up(erg_cluster_past *self, erg_buffer *why)
{
    size_t count = self->targets.jobs.count;
    do {
        self->first_job = self->end_job;
        self->end_job =
            count - self->first_job > JOBS_PER_QUERY ? self->first_job + JOBS_PER_QUERY : count;
        if (!erg__cluster_ask(self, self->from_s, self->to_s, write_up, take_up, why))
            return false;
    } while (self->end_job < count);
    return true;
}

typedef enum { APART, AT_ONCE, SAME_SERVER } kinship;

static kinship kinship_of(const erg_past_target *a, const erg_past_target *b)
{
    kinship found = APART;
    for (const erg_life *one = a->lives; one; one = one->next) {
        for (const erg_life *other = b->lives; other; other = other->next) {
            if (one->from_ms == other->from_ms)
                return SAME_SERVER;
            if (one->from_ms < other->to_ms && other->from_ms < one->to_ms)
                found = AT_ONCE;
        }
    }
    return found;
}

/* The texts are kept once each. */
static bool share_a_gpu(const erg_past_target *a, const erg_past_target *b)
{
    for (const erg_past_gpu *one = a->gpus; one && !a->simulated; one = one->next)
        for (const erg_past_gpu *other = b->gpus; other && !b->simulated; other = other->next)
            if (*one->uuid && one->uuid == other->uuid)
                return true;
    return false;
}

/* Targets of one name are one node, unless different servers ran behind them at once. */
static void join_node(erg_past_target *target)
{
    erg_past_node *earlier = NULL;
    bool ran_beside = false;
    for (erg_past_target *other = target->namesake; other; other = other->namesake) {
        kinship kin = kinship_of(target, other);
        if (kin == SAME_SERVER) {
            target->node = other->node;
            return;
        }
        ran_beside |= kin == AT_ONCE;
        target->own.is_left_out |=
            kin == AT_ONCE && !other->node->is_left_out && share_a_gpu(target, other);
        earlier = other->node;
    }
    target->node = earlier && !ran_beside ? earlier : &target->own;
}

static bool name_node(erg_cluster_past *self, erg_past_target *target, bool has_namesakes)
{
    const erg_target *about = &target->target;
    erg_buffer *name = &self->key;
    erg__buffer_clear(name);
    erg__put(name, about->host ? about->host : about->instance);
    if (has_namesakes)
        erg__put_format(name, " (%s)", about->instance);
    if (target->own.is_left_out) {
        erg__put(name, " is left out, as another server watched its GPUs at the same time.");
        erg__report_add_notice(self->report, "nodes", erg__buffer_text(name));
        return true;
    }
    target->own.host = erg__report_add_host(self->report, erg__buffer_text(name));
    self->report->simulated |= target->simulated;
    return target->own.host != NULL;
}

typedef struct {
    erg_past_target *last;
    int nodes;
} host_name;

/* All are joined before any is named, as a name depends on how many nodes want it. */
static bool make_nodes(erg_cluster_past *self, erg_keys *names)
{
    size_t count = self->targets.all.count;
    for (size_t i = 0; i < 2 * count; i++) {
        erg_past_target *target = erg__keyed_at(&self->targets.all, i < count ? i : i - count);
        const char *host = target->target.host ? target->target.host : target->target.instance;
        if (!target->target.is_ours)
            continue;
        host_name *name = erg__keyed(names, host, strlen(host), sizeof *name);
        if (!name)
            return false;
        if (i < count) {
            target->namesake = name->last;
            name->last = target;
            join_node(target);
            name->nodes += target->node == &target->own && !target->own.is_left_out;
        } else if (target->node == &target->own &&
                   !name_node(self, target, name->nodes > 1 || target->own.is_left_out)) {
            return false;
        }
    }
    return true;
}

/* Another node that ran beside this GPU's and had its UUID at some time, or NULL. */
static const erg_past_node *rival_for(const erg_past_gpu *gpu)
{
    for (const erg_past_gpu *twin = gpu->twin; twin; twin = twin->twin)
        if (twin->target->node != gpu->target->node &&
            kinship_of(twin->target, gpu->target) == AT_ONCE)
            return twin->target->node;
    return NULL;
}

/* Both count, as under another name it may be another MIG device, or a UUID that is not unique. */
static bool tell_of_repeated_uuids(erg_cluster_past *self, erg_keys *uuids)
{
    for (size_t i = 0; i < self->gpus.count; i++) {
        erg_past_gpu *gpu = erg__keyed_at(&self->gpus, i);
        const erg_past_node *node = gpu->target->node;
        if (!*gpu->uuid || gpu->target->simulated || node->is_left_out)
            continue;
        const erg_past_gpu **last = erg__keyed(uuids, gpu->uuid, strlen(gpu->uuid), sizeof(void *));
        if (!last)
            return false;
        gpu->twin = *last;
        *last = gpu;
        const erg_past_node *rival = rival_for(gpu);
        if (!rival)
            continue;
        erg__buffer_clear(&self->key);
        erg__put_format(&self->key,
                        "GPUs may count twice, as nodes of different names gave one UUID, such as "
                        "%s and %s. Unless a card was moved between them, leave one out with "
                        "--match.",
                        erg__key_of(rival->host), erg__key_of(node->host));
        erg__report_add_notice(self->report, "nodes", erg__buffer_text(&self->key));
        break;
    }
    return true;
}

bool erg__cluster_find_nodes(erg_cluster_past *self, erg_buffer *why)
{
    if (!erg__cluster_ask(self, self->from_s, self->to_s, write_facts, take_fact, why) ||
        !ask_who_was_up(self, why))
        return false;
    erg__targets_adopt(&self->targets, self->prom);
    erg_keys names = {0}, uuids = {0};
    bool fine = make_nodes(self, &names) && tell_of_repeated_uuids(self, &uuids);
    erg__keys_free(&names);
    erg__keys_free(&uuids);
    if (!fine)
        erg__put(why, "out of memory");
    return fine;
}
