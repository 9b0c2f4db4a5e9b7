#include "tui/gauge.h"

#include "core/feed.h"
#include "core/overlap.h"
#include "core/predicates.h"

static erg_value real_of(erg_table_id table, const erg_value *row, int id)
{
    return erg__known(row[id]) ? erg__real(erg__as_real(erg__metric(table, id), row[id])) : row[id];
}

enum { HUNDRED = -1 };

typedef struct {
    const char *label;
    erg_hue hue;
    int now, whole;
} recipe;

static erg_gauge make(const recipe *from, erg_table_id table, const erg_value *row, int series)
{
    return (erg_gauge){
        .label = from->label,
        .unit = erg__metric(table, from->now)->unit,
        .hue = from->hue,
        .now = real_of(table, row, from->now),
        .whole = from->whole == HUNDRED ? erg__real(100) : real_of(table, row, from->whole),
        .parts = 1,
        .series = series,
    };
}

static erg_gauges make_all(const recipe *from, erg_table_id table, const erg_value *row, int owner)
{
    erg_gauges gauges;
    for (int i = 0; i < ERG_GAUGES; i++)
        gauges.of[i] = make(&from[i], table, row, owner < 0 ? -1 : owner * ERG_GAUGES + i);
    return gauges;
}

erg_gauges erg__host_gauges(const erg_frame *frame)
{
    static const recipe recipes[] = {
        {"CPU", ERG_HUE_HOST, ERG_HOST_CPU, HUNDRED},
        {"RAM", ERG_HUE_MEMORY, ERG_HOST_MEMORY_USED, ERG_HOST_MEMORY_TOTAL},
        {"SWAP", ERG_HUE_MEMORY, ERG_HOST_SWAP_USED, ERG_HOST_SWAP_TOTAL},
    };
    erg_gauges gauges = make_all(recipes, ERG_HOST, erg__row(frame, ERG_HOST, 0), ERG_OF_HOST);
    erg_gauge *swap = &gauges.of[ERG_GAUGE_THIRD];
    if (erg__known(swap->whole) && swap->whole.real <= 0)
        swap->now = erg__missing(ERG_NONE);
    return gauges;
}

erg_gauges erg__gpu_gauges(const erg_value *gpu)
{
    static const recipe recipes[] = {
        {"UTIL", ERG_HUE_WORK, ERG_GPU_UTIL, HUNDRED},
        {"MEM", ERG_HUE_MEMORY, ERG_GPU_MEMORY_USED, ERG_GPU_MEMORY_TOTAL},
        {"POWER", ERG_HUE_POWER, ERG_GPU_POWER, ERG_GPU_POWER_LIMIT},
    };
    erg_value index = gpu[ERG_GPU_INDEX];
    bool placed = erg__known(index) && index.integer >= 0 && index.integer < ERG_MAX_GPUS;
    erg_gauges gauges =
        make_all(recipes, ERG_GPUS, gpu, placed ? ERG_OF_GPU + (int)index.integer : -1);
    if (erg__known(gpu[ERG_GPU_MEMORY_UNIFIED]) && gpu[ERG_GPU_MEMORY_UNIFIED].integer)
        gauges.of[ERG_GAUGE_MEMORY].label = "UNIFIED";
    if (erg__shares_power(gpu))
        gauges.of[ERG_GAUGE_THIRD].label = erg__includes_cpu(gpu) ? "GPU+CPU" : "SHARED";
    return gauges;
}

erg_gauge erg__instance_gauge(const erg_value *instance)
{
    static const recipe memory = {"MEM", ERG_HUE_MEMORY, ERG_INSTANCE_MEMORY_USED,
                                  ERG_INSTANCE_MEMORY_TOTAL};
    return make(&memory, ERG_INSTANCES, instance, -1);
}

static void add_to_total(erg_gauge *total, const erg_gauge *part)
{
    if (!erg__known(part->now))
        return;
    if (total->parts++ == 0) {
        total->now = part->now;
        total->whole = part->whole;
        return;
    }
    total->now.real += part->now.real;
    if (!erg__known(part->whole))
        total->whole = part->whole;
    else if (erg__known(total->whole))
        total->whole.real += part->whole.real;
}

erg_gauges erg__total_gauges(const erg_frame *frame)
{
    static const erg_value nothing[ERG_GPUS_WIDTH];
    size_t count = erg__rows(frame, ERG_GPUS);
    erg_gauges totals = erg__gpu_gauges(count > 0 ? erg__row(frame, ERG_GPUS, 0) : nothing);
    for (int i = 0; i < ERG_GAUGES; i++) {
        totals.of[i].parts = 0;
        totals.of[i].series = ERG_OF_ALL_GPUS * ERG_GAUGES + i;
    }
    bool has_host_memory = false;
    for (size_t row = 0; row < count; row++) {
        const erg_value *values = erg__row(frame, ERG_GPUS, row);
        erg_gauges gpu = erg__gpu_gauges(values);
        /* Each GPU that shares the host's memory shows all of it. */
        erg_gauge *memory = &gpu.of[ERG_GAUGE_MEMORY];
        if (erg__is_true(values[ERG_GPU_MEMORY_UNIFIED]) && erg__known(memory->now)) {
            if (has_host_memory)
                memory->now = memory->whole = erg__real(0);
            has_host_memory = true;
        }
        for (int i = 0; i < ERG_GAUGES; i++)
            add_to_total(&totals.of[i], &gpu.of[i]);
    }
    return totals;
}

erg_value erg__gpu_sum(const erg_frame *frame, int metric, int *parts)
{
    erg_value sum = erg__missing(ERG_NONE);
    *parts = 0;
    for (size_t row = 0; row < erg__rows(frame, ERG_GPUS); row++) {
        erg_value part = real_of(ERG_GPUS, erg__row(frame, ERG_GPUS, row), metric);
        if (erg__known(part))
            sum = erg__real(part.real + ((*parts)++ > 0 ? sum.real : 0));
        else if (row == 0)
            sum = part;
    }
    return sum;
}

double erg__gauge_percent(const erg_gauge *gauge)
{
    if (!erg__known(gauge->now) || !erg__known(gauge->whole) || gauge->whole.real <= 0)
        return -1;
    return 100 * gauge->now.real / gauge->whole.real;
}

static void put_pair(erg_buffer *out, const erg_gauge *gauge, double size, int decimals)
{
    erg__put_decimal(out, gauge->now.real / size, decimals);
    if (erg__known(gauge->whole)) {
        erg__put_char(out, '/');
        erg__put_decimal(out, gauge->whole.real / size, decimals);
    }
}

void erg__put_gauge(erg_buffer *out, const erg_gauge *gauge, bool unit)
{
    if (!erg__known(gauge->now)) {
        erg__put(out, erg__reason_word(gauge->now.status));
        return;
    }
    double most = erg__known(gauge->whole) ? gauge->whole.real : gauge->now.real;
    if (gauge->unit == ERG_UNIT_PERCENT) {
        erg__put_decimal(out, erg__gauge_percent(gauge), 0);
        erg__put_char(out, '%');
    } else if (gauge->unit == ERG_UNIT_BYTES) {
        put_pair(out, gauge, (double)ERG_GIB, most < 199.95 * (double)ERG_GIB ? 1 : 0);
        erg__put(out, unit ? "GiB" : "");
    } else if (unit && most >= 2000) {
        put_pair(out, gauge, 1000, 2);
        erg__put(out, "kW");
    } else {
        put_pair(out, gauge, 1, 0);
        erg__put(out, unit ? "W" : "");
    }
}
