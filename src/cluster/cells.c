#include "cluster/lists.h"
#include "core/arithmetic.h"
#include "core/slice.h"
#include "core/text.h"

const char *erg__standing_mark(erg_standing standing, const erg_look *look)
{
    static const char *const marks[][ERG_STANDINGS] = {{"○", "■", "H", "S", "X", "?"},
                                                       {"o", "#", "H", "S", "X", "?"}};
    return marks[look->ascii][standing];
}

erg_ink erg__standing_ink(erg_standing standing)
{
    static const erg_ink inks[] = {ERG_INK_GOOD, ERG_INK_PLAIN, ERG_INK_WARNING,
                                   ERG_INK_BAD,  ERG_INK_BAD,   ERG_INK_FAINT};
    return inks[standing];
}

static erg_ink put_gpu_state(erg_buffer *out, const erg_tally *gpu, const erg_look *look)
{
    static const char *const words[] = {"FREE", "busy", "HELD", "SLOW"};
    if (gpu->standing < ERG_STANDING_FAULTY) {
        erg__put(out, words[gpu->standing]);
    } else if (gpu->standing == ERG_STANDING_FAULTY) {
        for (const char *letter = gpu->gpu_state; *letter; letter++)
            erg__put_char(out, (char)(*letter - 'a' + 'A'));
    } else {
        bool says_why = gpu->gpu_state && strcmp(gpu->gpu_state, "ok") != 0;
        erg__put_visible(out, says_why ? gpu->gpu_state : "unknown", look->ascii);
    }
    if (gpu->standing == ERG_STANDING_HELD && erg__known(gpu->figures[ERG_TALLY_HELD_S])) {
        erg__put_char(out, ' ');
        erg__put_duration(out, gpu->figures[ERG_TALLY_HELD_S].real);
    }
    return erg__standing_ink(gpu->standing);
}

static erg_ink put_node_state(erg_buffer *out, const erg_tally *node)
{
    static const char *const words[] = {"up", "DOWN", "STALE", "NO DRIVER"};
    int faulty = (int)node->standings[ERG_STANDING_FAULTY];
    if (node->state == ERG_NODE_UP && faulty > 0)
        erg__put_format(out, "%d FAULTY", faulty);
    else
        erg__put(out, words[node->state]);
    return node->state != ERG_NODE_UP || faulty > 0 ? ERG_INK_BAD : ERG_INK_FAINT;
}

/* "NVIDIA" before every model tells nothing. */
static erg_ink put_name(erg_buffer *out, const char *name, const char *otherwise,
                        const erg_look *look)
{
    erg_slice rest = erg__slice(name && *name ? name : otherwise);
    erg__slice_skip(&rest, "NVIDIA ");
    erg__put_visible(out, rest.text, look->ascii);
    return name && *name ? ERG_INK_PLAIN : ERG_INK_FAINT;
}

static erg_ink put_count(erg_buffer *out, double count, erg_ink ink)
{
    int64_t tenths = erg__rounded(count * 10);
    erg__put(out, count > 0 && tenths == 0 ? "<" : "");
    erg__put_decimal(out, count > 0 ? erg__larger(count, 0.1) : 0,
                     tenths % 10 != 0 || (count > 0 && tenths == 0));
    return count > 0 ? ink : ERG_INK_FAINT;
}

static void put_memory(erg_buffer *out, const erg_tally *row)
{
    double total_gib = row->figures[ERG_TALLY_TOTAL_BYTES].real / (double)ERG_GIB;
    double per_unit = total_gib >= 10000 ? 1024 : 1;
    int decimals = total_gib / per_unit < 99.95;
    erg__put_decimal(out, row->figures[ERG_TALLY_USED_BYTES].real / (double)ERG_GIB / per_unit,
                     decimals);
    erg__put_char(out, '/');
    erg__put_decimal(out, total_gib / per_unit, decimals);
    erg__put(out, per_unit > 1 ? "TiB" : "GiB");
}

static erg_ink put_figure(erg_buffer *out, const erg_tally *row, erg_shown shown, double figure,
                          const erg_look *look)
{
    if ((shown == ERG_SHOW_POWER && erg__tally_is_partial(row, ERG_TALLY_POWER_W)) ||
        (shown == ERG_SHOW_USED && erg__tally_is_partial(row, ERG_TALLY_USED_BYTES)))
        erg__put(out, look->ascii ? ">=" : "≥");
    if (shown == ERG_SHOW_INDEX) {
        erg__put_integer(out, row->index);
    } else if (shown <= ERG_SHOW_NODES) {
        return put_count(out, figure,
                         shown == ERG_SHOW_FREE   ? ERG_INK_GOOD
                         : shown == ERG_SHOW_HELD ? ERG_INK_WARNING
                                                  : ERG_INK_PLAIN);
    } else if (shown == ERG_SHOW_UTIL) {
        erg__put_decimal(out, figure, 0);
        erg__put_char(out, '%');
    } else if (shown == ERG_SHOW_MEMORY) {
        put_memory(out, row);
    } else if (shown == ERG_SHOW_POWER) {
        erg__put_power(out, figure);
    } else if (shown == ERG_SHOW_HELD_FOR) {
        erg__put_duration(out, figure);
        return ERG_INK_WARNING;
    } else {
        erg__put_size(out, erg__larger(figure, 0));
    }
    return ERG_INK_PLAIN;
}

erg_ink erg__put_shown(erg_buffer *out, const erg_tally *row, erg_shown shown, const erg_look *look)
{
    if (shown == ERG_SHOW_NAME)
        return put_name(out, row->name, ERG_HIDDEN_NAME, look);
    if (shown >= ERG_SHOW_MODEL)
        return put_name(out, shown == ERG_SHOW_MODEL ? row->model : row->user, "-", look);
    if (shown == ERG_SHOW_STATE) {
        erg_ink ink = row->node ? put_gpu_state(out, row, look) : put_node_state(out, row);
        erg__put(out, row->simulated ? " (sim)" : "");
        return ink;
    }
    if (shown == ERG_SHOW_MAP) {
        for (const erg_tally *gpu = row->first_gpu; gpu; gpu = gpu->next_gpu)
            erg__put(out, erg__standing_mark(gpu->standing, look));
        erg__put(out, row->first_gpu ? "" : "-");
        return row->first_gpu ? ERG_INK_PLAIN : ERG_INK_FAINT;
    }
    erg_value figure = erg__shown_figure(row, shown);
    if (erg__known(figure))
        return put_figure(out, row, shown, figure.real, look);
    erg__put(out, row->parts == 0 ? "-" : "n/a");
    return ERG_INK_FAINT;
}

static void put_item(erg_buffer *out, size_t start, int count, const char *noun, const char *what)
{
    if (count > 0)
        erg__put_format(out, "%s%d %s%s %s", out->length > start ? ", " : "Totals leave out ",
                        count, noun, count > 1 ? "s" : "", what);
}

static void put_unknown_gpus(erg_buffer *out, size_t start, const erg_tally *total)
{
    int power = total->parts - total->known_parts[ERG_TALLY_POWER_W];
    int use = total->parts - total->known_parts[ERG_TALLY_UTIL];
    int memory = total->parts - total->known_parts[ERG_TALLY_USED_BYTES];
    if (power == use && use == memory) {
        put_item(out, start, power, "GPU", "without figures");
        return;
    }
    put_item(out, start, power, "GPU", "of unknown power");
    put_item(out, start, use, "GPU", "of unknown use");
    put_item(out, start, memory, "GPU", "of unknown memory");
}

void erg__put_left_out(erg_buffer *out, const erg_cluster *cluster, const erg_look *look)
{
    size_t start = out->length;
    if (cluster->warning) {
        erg__put(out, "Prometheus warns: ");
        erg__put_visible(out, cluster->warning, look->ascii);
        erg__put(out, ". ");
    }
    if (cluster->repeated_uuids > 0)
        erg__put_format(out,
                        "%d GPU%s may count twice, as nodes of different names give one UUID. ",
                        cluster->repeated_uuids, cluster->repeated_uuids > 1 ? "s" : "");
    size_t first = out->length;
    put_item(out, first, cluster->node_states[ERG_NODE_DOWN], "node", "down");
    put_item(out, first, cluster->node_states[ERG_NODE_STALE], "node", "stale");
    put_item(out, first, cluster->node_states[ERG_NODE_DRIVER_BROKEN], "node", "without a driver");
    put_unknown_gpus(out, first, &cluster->total);
    put_item(out, first, cluster->repeats, "target", "seen twice");
    if (out->length > first)
        erg__put_char(out, '.');
    else if (out->length > start)
        out->data[--out->length] = '\0';
}
