/* The public functions on frames: values by table, row and key. */
#include "core/frame.h"

#include "core/text.h"
#include "core/visible.h"
#include "export/json.h"

#include <stdlib.h>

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

erg_status erg_frame_json(const erg_frame *frame, const char *fields, const char **text)
{
    erg_fields chosen = {0};
    erg_buffer out = {0};
    erg_status status = ERG_INVALID;
    if (frame && text && erg__fields_parse(&chosen, fields ? fields : "default", -1, &out)) {
        erg__json_fields(&chosen);
        erg__put_json(&out, frame, &chosen);
        status = out.failed ? ERG_FAILED : ERG_OK;
    }
    if (status != ERG_OK)
        erg__buffer_free(&out);
    if (text)
        *text = status == ERG_OK ? erg__buffer_text(&out) : NULL;
    return status;
}

void erg_text_release(const char *text)
{
    free((char *)text);
}

static bool has_read(const erg_frame *frame, const erg_fields *fields)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        for (size_t row = 0; row < erg__rows(frame, table); row++)
            for (size_t i = 0; i < fields->count[table]; i++)
                if (erg__row(frame, table, row)[fields->order[table][i]].status == ERG_UNREAD)
                    return false;
    return true;
}

static void explain_numbering(const erg_visible *visible, char *why, size_t why_size)
{
    char sentence[256];
    if (visible->incomplete)
        erg__copy_text(why, why_size, "The list may name a GPU whose identity cannot be read.");
    else if (erg__visible_explain(visible, sentence, sizeof sentence))
        erg__copy_text(why, why_size, sentence);
    else
        erg__copy_text(why, why_size, visible->order_guessed ? erg__visible_order_warning : "");
}

erg_status erg_frame_cuda_devices(const erg_frame *frame, const char *list, const char *order,
                                  int *gpus, int *instances, size_t capacity, size_t *count,
                                  char *why, size_t why_size)
{
    if (why)
        erg__copy_text(why, why_size, "");
    if (!frame || !count || (capacity > 0 && (!gpus || !instances)))
        return ERG_INVALID;
    *count = 0;
    erg_fields needed = {0};
    erg__visible_fields(&needed);
    if (!has_read(frame, &needed))
        return ERG_UNREAD;

    erg_visible visible;
    erg__visible(frame, list, order, &visible);
    *count = visible.count;
    for (size_t i = 0; i < visible.count && i < capacity; i++) {
        gpus[i] = visible.devices[i].gpu;
        instances[i] = visible.devices[i].instance;
    }
    if (why)
        explain_numbering(&visible, why, why_size);
    return visible.incomplete ? ERG_HIDDEN : ERG_OK;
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
