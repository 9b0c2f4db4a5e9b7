/* The public functions on frames: values by table, row and key. */
#include "core/frame.h"

uint64_t erg_frame_sequence(const erg_frame *frame)
{
    return frame ? frame->sequence : 0;
}

static int table_named(const char *name)
{
    return name ? erg__table_named(name) : -1;
}

size_t erg_frame_rows(const erg_frame *frame, const char *table)
{
    int id = table_named(table);
    return frame && id >= 0 ? erg__rows(frame, id) : 0;
}

/* NULL where there is no such cell. */
static const erg_metric *find(const erg_frame *frame, const char *table, size_t row,
                              const char *key, erg_value *value)
{
    if (!key || row >= erg_frame_rows(frame, table))
        return NULL;
    erg_table_id table_id = erg__table_named(table);
    int id = erg__metric_named(table_id, key);
    if (id < 0)
        return NULL;
    *value = erg__row(frame, table_id, row)[id];
    return erg__metric(table_id, id);
}

erg_status erg_frame_number(const erg_frame *frame, const char *table, size_t row, const char *key,
                            double *value)
{
    erg_value found;
    const erg_metric *metric = find(frame, table, row, key, &found);
    if (!metric || !value || erg__holds_text(metric))
        return ERG_INVALID;
    if (erg__known(found))
        *value = metric->type == ERG_TYPE_TIME ? erg__seconds(found.integer)
                                               : erg__as_real(metric, found);
    return found.status;
}

erg_status erg_frame_integer(const erg_frame *frame, const char *table, size_t row, const char *key,
                             int64_t *value)
{
    erg_value found;
    const erg_metric *metric = find(frame, table, row, key, &found);
    if (!metric || !value || erg__holds_text(metric) || metric->type == ERG_TYPE_REAL)
        return ERG_INVALID;
    if (erg__known(found))
        *value = found.integer;
    return found.status;
}

erg_status erg_frame_text(const erg_frame *frame, const char *table, size_t row, const char *key,
                          const char **value)
{
    erg_value found;
    const erg_metric *metric = find(frame, table, row, key, &found);
    if (!metric || !value || !erg__holds_text(metric))
        return ERG_INVALID;
    if (erg__known(found))
        *value = found.text;
    return found.status;
}

const char *erg_table_name(size_t position)
{
    return position < ERG_TABLE_COUNT ? erg__tables[position].name : NULL;
}

const char *erg_table_key(const char *table, size_t position)
{
    int id = table_named(table);
    return id >= 0 && position < erg__tables[id].width ? erg__metric(id, (int)position)->key : NULL;
}
