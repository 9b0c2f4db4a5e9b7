#include "cluster/cluster.h"

#include "cluster/lists.h"
#include "core/words.h"
#include "report/usage.h"

#include <stdlib.h>
#include <string.h>

const char *const erg__standing_names[] = {"free", "busy", "held", "slow", "faulty", "unknown"};
const char *const erg__node_state_names[] = {"up", "down", "stale", "driver_broken"};

enum { MOST_NAMES = 16 };

const char *erg__cluster_keep(erg_cluster *cluster, const char *text)
{
    const char *kept = *text ? erg__keys_keep(&cluster->texts, text) : NULL;
    cluster->failed = cluster->failed || (*text && !kept);
    return kept;
}

void erg__cluster_list(erg_cluster *cluster, erg_list_id list, const erg_tally *row)
{
    cluster->failed = !erg__tallies_add(&cluster->lists[list], row) || cluster->failed;
}

erg_value erg__tally_util_percent(const erg_tally *tally)
{
    erg_value sum = tally->figures[ERG_TALLY_UTIL];
    return erg__known(sum) ? erg__real(100 * sum.real / tally->known_parts[ERG_TALLY_UTIL]) : sum;
}

static erg_standing standing_of(const erg_tally *gpu)
{
    const char *state = gpu->gpu_state ? gpu->gpu_state : "unknown";
    if (erg__word_is(state, strlen(state), "lost stalled failed"))
        return ERG_STANDING_FAULTY;
    for (erg_standing each = 0; each <= ERG_STANDING_SLOW; each++)
        if (gpu->activity && strcmp(state, "ok") == 0 &&
            strcmp(gpu->activity, erg__standing_names[each]) == 0)
            return each;
    return ERG_STANDING_UNKNOWN;
}

static void add_gpu(erg_tally *sum, const erg_tally *gpu, double share, const erg_value *figures)
{
    if (sum->last_node != gpu->node) {
        sum->nodes++;
        sum->last_node = gpu->node;
        sum->last_free = 0;
    }
    sum->last_free += gpu->standing == ERG_STANDING_FREE;
    sum->most_free = sum->last_free > sum->most_free ? sum->last_free : sum->most_free;
    sum->parts++;
    sum->gpus += share;
    sum->standings[gpu->standing] += share;
    sum->simulated = sum->simulated || gpu->simulated;
    for (erg_tally_figure figure = 0; figure < ERG_TALLY_HELD_S; figure++) {
        erg__add_amount(&sum->figures[figure], figures[figure], 1);
        sum->known_parts[figure] += erg__known(figures[figure]);
    }
}

/* Each GPU that shares its host's memory shows all of it. */
static void add_whole_gpu(erg_tally *sum, const erg_tally *gpu)
{
    erg_value figures[ERG_TALLY_FIGURES];
    memcpy(figures, gpu->figures, sizeof figures);
    if (gpu->has_host_memory && erg__known(figures[ERG_TALLY_TOTAL_BYTES])) {
        if (sum->last_host_memory == gpu->node)
            figures[ERG_TALLY_USED_BYTES] = figures[ERG_TALLY_TOTAL_BYTES] = erg__real(0);
        sum->last_host_memory = gpu->node;
    }
    add_gpu(sum, gpu, 1, figures);
}

static erg_tally *named(erg_cluster *cluster, erg_keys *keys, erg_list_id list, const char *name)
{
    erg_tally *tally = erg__keyed(keys, name, strlen(name), sizeof *tally);
    cluster->failed = cluster->failed || !tally;
    if (tally && !tally->name) {
        tally->name = erg__key_of(tally);
        erg__cluster_list(cluster, list, tally);
    }
    return tally;
}

/* As in a report: by memory, or equally where the driver withholds that. */
static void share_among_users(erg_cluster *cluster, const erg_tally *gpu)
{
    double all_bytes = 0;
    int count = 0;
    bool is_told = true;
    for (const erg_tenant *each = gpu->tenants; each; each = each->next, count++) {
        is_told = is_told && erg__known(each->used_bytes);
        all_bytes += each->used_bytes.real;
    }
    for (const erg_tenant *each = gpu->tenants; each; each = each->next) {
        erg_tally *user = named(cluster, &cluster->users, ERG_LIST_USERS, each->user);
        const erg_value figures[ERG_TALLY_FIGURES] = {
            [ERG_TALLY_UTIL] = gpu->figures[ERG_TALLY_UTIL],
            [ERG_TALLY_USED_BYTES] = each->used_bytes,
            [ERG_TALLY_POWER_W] = each->power_w,
        };
        if (user)
            add_gpu(user, gpu,
                    is_told && all_bytes > 0 ? each->used_bytes.real / all_bytes : 1.0 / count,
                    figures);
    }
}

/* Distinct texts, which the cluster keeps once each. */
typedef struct {
    const char *names[MOST_NAMES];
    size_t count;
} name_set;

static void add_name(name_set *set, const char *name)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->names[i] == name)
            return;
    if (name && set->count < MOST_NAMES)
        set->names[set->count++] = name;
}

static const char *joined(erg_cluster *cluster, const name_set *set)
{
    erg_buffer text = {0};
    for (size_t i = 0; i < set->count; i++)
        erg__put_format(&text, "%s%s", i > 0 ? ", " : "",
                        *set->names[i] ? set->names[i] : ERG_HIDDEN_NAME);
    erg__put(&text, set->count == MOST_NAMES ? ", ..." : "");
    const char *kept = erg__cluster_keep(cluster, erg__buffer_text(&text));
    erg__buffer_free(&text);
    return kept;
}

static void settle_gpu(erg_cluster *cluster, erg_tally *gpu)
{
    erg_value *figures = gpu->figures;
    gpu->name = gpu->node->name;
    gpu->simulated = gpu->node->simulated;
    gpu->standing = standing_of(gpu);
    gpu->gpus = gpu->standings[gpu->standing] = gpu->parts = 1;

    /* Used and total are summed over the same GPUs, so that their ratio means something. */
    if (!erg__known(figures[ERG_TALLY_USED_BYTES]) || !erg__known(figures[ERG_TALLY_TOTAL_BYTES]))
        figures[ERG_TALLY_USED_BYTES] = figures[ERG_TALLY_TOTAL_BYTES] = (erg_value){0};
    for (erg_tally_figure figure = 0; figure < ERG_TALLY_FIGURES; figure++)
        gpu->known_parts[figure] = erg__known(figures[figure]);

    erg__cluster_list(cluster, ERG_LIST_GPUS, gpu);
    if (gpu->standing == ERG_STANDING_FREE || gpu->standing == ERG_STANDING_HELD)
        erg__cluster_list(cluster,
                          gpu->standing == ERG_STANDING_FREE ? ERG_LIST_FREE : ERG_LIST_HELD, gpu);
    erg_tally *model =
        named(cluster, &cluster->models, ERG_LIST_MODELS, gpu->model ? gpu->model : "");
    if (model)
        add_whole_gpu(model, gpu);
    add_whole_gpu(gpu->node, gpu);
    add_whole_gpu(&cluster->total, gpu);
    share_among_users(cluster, gpu);
}

static void settle_node(erg_cluster *cluster, erg_tally *node)
{
    name_set users = {0}, models = {0};
    cluster->node_states[node->state]++;
    cluster->simulated_nodes += node->simulated;
    for (erg_tally *gpu = node->first_gpu; gpu; gpu = gpu->next_gpu) {
        name_set own = {0};
        for (const erg_tenant *each = gpu->tenants; each; each = each->next) {
            add_name(&own, each->user);
            add_name(&users, each->user);
        }
        gpu->user = joined(cluster, &own);
        add_name(&models, gpu->model);
        settle_gpu(cluster, gpu);
    }
    node->user = joined(cluster, &users);
    node->model = joined(cluster, &models);
}

/* Nodes of one name are told apart by a label, in brackets. */
static void tell_apart(erg_cluster *cluster, bool by_job)
{
    const erg_tallies *nodes = &cluster->lists[ERG_LIST_NODES];
    erg_keys uses = {0};
    erg_buffer name = {0};
    for (size_t i = 0; i < 2 * nodes->count && !cluster->failed; i++) {
        erg_tally *node = (erg_tally *)nodes->rows[i < nodes->count ? i : i - nodes->count];
        int *count = erg__keyed(&uses, node->name, strlen(node->name), sizeof *count);
        cluster->failed = !count;
        if (count && i < nodes->count) {
            ++*count;
        } else if (count && *count > 1 && (by_job || node->host)) {
            erg__buffer_clear(&name);
            erg__put_format(&name, "%s (%s)", node->name, by_job ? node->job : node->instance);
            const char *kept = erg__cluster_keep(cluster, erg__buffer_text(&name));
            node->name = kept ? kept : node->name;
        }
    }
    erg__keys_free(&uses);
    erg__buffer_free(&name);
}

void erg__cluster_settle(erg_cluster *cluster)
{
    tell_apart(cluster, false);
    tell_apart(cluster, true);
    for (size_t i = 0; i < cluster->lists[ERG_LIST_NODES].count; i++)
        settle_node(cluster, (erg_tally *)cluster->lists[ERG_LIST_NODES].rows[i]);
    for (erg_list_id list = 0; list < ERG_LISTS && !cluster->failed; list++)
        cluster->failed = !erg__tallies_sort(&cluster->lists[list], erg__lists[list].order, false);
}

void erg__cluster_free(erg_cluster *cluster)
{
    if (!cluster)
        return;
    for (erg_list_id list = 0; list < ERG_LISTS; list++)
        free((void *)cluster->lists[list].rows);
    erg_keys *stores[] = {&cluster->nodes, &cluster->gpus,   &cluster->tenants,
                          &cluster->users, &cluster->models, &cluster->texts};
    for (size_t i = 0; i < ERG_LENGTH(stores); i++)
        erg__keys_free(stores[i]);
    free(cluster);
}
