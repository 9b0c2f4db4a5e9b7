#include "cluster/lists.h"
#include "export/json_text.h"

static void put_name(erg_buffer *out, const char *text)
{
    if (text && *text)
        erg__put_json_text(out, text);
    else
        erg__put(out, "null");
}

static void put_text(erg_buffer *out, const char *key, const char *text)
{
    erg__json_add_key(out, key);
    put_name(out, text);
}

static void put_figures(erg_buffer *out, const erg_tally *tally)
{
    erg__json_add_number(out, "util_percent", erg__tally_util_percent(tally), 3);
    erg__json_add_number(out, "memory_used_bytes", tally->figures[ERG_TALLY_USED_BYTES], 0);
    erg__json_add_number(out, "memory_total_bytes", tally->figures[ERG_TALLY_TOTAL_BYTES], 0);
    erg__json_add_number(out, "power_w", tally->figures[ERG_TALLY_POWER_W], 3);
}

static void put_sums(erg_buffer *out, const erg_tally *tally)
{
    erg_value count = erg__shown_figure(tally, ERG_SHOW_GPUS);
    erg__json_add_number(out, "gpu_count", count, 0);
    for (erg_standing each = 0; each < ERG_STANDINGS; each++)
        erg__json_add_number(out, erg__standing_names[each],
                             erg__known(count) ? erg__real(tally->standings[each]) : count, 0);
    put_figures(out, tally);
    erg__json_add_bool(out, "power_partial", erg__tally_is_partial(tally, ERG_TALLY_POWER_W));
}

static void put_gpu(erg_buffer *out, const erg_tally *gpu)
{
    erg__put_format(out, "{\"index\":%d", gpu->index);
    put_text(out, "uuid", gpu->uuid);
    put_text(out, "name", gpu->model);
    put_text(out, "state", gpu->gpu_state);
    put_text(out, "activity", gpu->standing < ERG_STANDING_FAULTY ? gpu->activity : NULL);
    erg__json_add_number(out, "held_s", gpu->figures[ERG_TALLY_HELD_S], 3);
    put_figures(out, gpu);
    erg__put(out, ",\"users\":[");
    for (const erg_tenant *each = gpu->tenants; each; each = each->next) {
        put_name(out, each->user);
        erg__put(out, each->next ? "," : "");
    }
    erg__put(out, "]}");
}

static void put_node(erg_buffer *out, const erg_tally *node)
{
    put_text(out, "host", node->host);
    put_text(out, "instance", node->instance);
    put_text(out, "job", node->job);
    put_text(out, "state", erg__node_state_names[node->state]);
    erg__json_add_bool(out, "simulated", node->simulated);
    put_sums(out, node);
    erg__put(out, ",\"gpus\":[");
    for (const erg_tally *gpu = node->first_gpu; gpu; gpu = gpu->next_gpu) {
        put_gpu(out, gpu);
        erg__put(out, gpu->next_gpu ? "," : "");
    }
    erg__put_char(out, ']');
}

static void put_model(erg_buffer *out, const erg_tally *model)
{
    put_sums(out, model);
    erg__json_add_number(out, "most_free_on_a_node", erg__real(model->most_free), 0);
}

static void put_user(erg_buffer *out, const erg_tally *user)
{
    erg__json_add_number(out, "gpu_share", erg__real(user->gpus), 3);
    erg__json_add_number(out, "held_share", erg__real(user->standings[ERG_STANDING_HELD]), 3);
    erg__json_add_number(out, "node_count", erg__real(user->nodes), 0);
    erg__json_add_number(out, "memory_used_bytes", user->figures[ERG_TALLY_USED_BYTES], 0);
    erg__json_add_bool(out, "memory_partial", erg__tally_is_partial(user, ERG_TALLY_USED_BYTES));
    erg__json_add_number(out, "power_w", user->figures[ERG_TALLY_POWER_W], 3);
    erg__json_add_bool(out, "power_partial", erg__tally_is_partial(user, ERG_TALLY_POWER_W));
}

static void put_list(erg_buffer *out, const char *key, const erg_tallies *list,
                     void (*put)(erg_buffer *out, const erg_tally *row))
{
    erg__put_format(out, ",\"%s\":[", key);
    for (size_t i = 0; i < list->count; i++) {
        erg__put(out, i > 0 ? ",{\"name\":" : "{\"name\":");
        put_name(out, list->rows[i]->name);
        put(out, list->rows[i]);
        erg__put_char(out, '}');
    }
    erg__put_char(out, ']');
}

void erg__put_cluster_json(erg_buffer *out, const erg_cluster *cluster)
{
    const erg_tallies *lists = cluster->lists;
    erg__put(out, "{\"schema\":1");
    erg__json_add_time(out, "time", cluster->wall_ns);
    bool has_figures =
        cluster->node_states[ERG_NODE_UP] + cluster->node_states[ERG_NODE_DRIVER_BROKEN] > 0;
    erg__json_add_number(out, "age_s",
                         has_figures ? erg__real(cluster->age_s) : erg__missing(ERG_NONE), 3);
    erg__json_add_bool(out, "simulated", cluster->simulated_nodes > 0);
    put_text(out, "warning", cluster->warning);
    erg__put_format(out, ",\"totals\":{\"node_count\":%zu", lists[ERG_LIST_NODES].count);
    for (erg_node_state state = 0; state < ERG_NODE_STATES; state++)
        erg__json_add_number(out, erg__node_state_names[state],
                             erg__real(cluster->node_states[state]), 0);
    erg__json_add_number(out, "repeated_targets", erg__real(cluster->repeats), 0);
    erg__json_add_number(out, "repeated_uuids", erg__real(cluster->repeated_uuids), 0);
    put_sums(out, &cluster->total);
    erg__put_char(out, '}');
    put_list(out, "nodes", &lists[ERG_LIST_NODES], put_node);
    put_list(out, "models", &lists[ERG_LIST_MODELS], put_model);
    put_list(out, "users", &lists[ERG_LIST_USERS], put_user);
    erg__put(out, ",\"estimated\":[\"users.power_w\"]}\n");
}
