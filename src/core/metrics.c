#include "core/metrics.h"

#include <string.h>

#define AS_METRIC(id, key, heading, type, unit, cadence, series, help) \
    {key, heading, help, ERG_TYPE_##type, ERG_UNIT_##unit, ERG_READ_##cadence},
#define AS_METRICS(id, name, rows, ...) \
    static const erg_metric metrics_##id[] = {rows(AS_METRIC)}; \
    _Static_assert((int)ERG_##id##_WIDTH <= (int)ERG_MAX_WIDTH, "raise ERG_MAX_WIDTH");
ERG_TABLES(AS_METRICS)

#define AS_TABLE(id, name, rows, shape, prefix, help) \
    {name, help, ERG_SHAPE_##shape, metrics_##id, ERG_##id##_WIDTH},
const erg_table erg__tables[ERG_TABLE_COUNT] = {ERG_TABLES(AS_TABLE)};

int erg__table_named(const char *name)
{
    for (int table = 0; name && table < ERG_TABLE_COUNT; table++)
        if (strcmp(erg__tables[table].name, name) == 0)
            return table;
    return -1;
}

int erg__metric_named(erg_table_id table, const char *key)
{
    for (size_t id = 0; key && id < erg__tables[table].width; id++)
        if (strcmp(erg__tables[table].metrics[id].key, key) == 0)
            return (int)id;
    return -1;
}

int erg__compare(const erg_metric *metric, erg_value a, erg_value b)
{
    if (erg__holds_text(metric))
        return strcmp(a.text, b.text);
    if (metric->type == ERG_TYPE_REAL)
        return (a.real > b.real) - (a.real < b.real);
    return (a.integer > b.integer) - (a.integer < b.integer);
}
