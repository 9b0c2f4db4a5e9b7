#include "export/json.h"

#include "export/format.h"

#include <string.h>

void erg__json_fields(erg_fields *fields)
{
    erg__fields_add(fields, ERG_FRAME, ERG_FRAME_TIME);
    erg__fields_add(fields, ERG_FRAME, ERG_FRAME_SIMULATED);
    if (fields->count[ERG_NOTICES] == 0)
        for (int id = 0; id < ERG_NOTICES_WIDTH; id++)
            erg__fields_add(fields, ERG_NOTICES, id);
    for (int table = 0; table < ERG_TABLE_COUNT && fields->count[ERG_GPUS] == 0; table++)
        if (erg__tables[table].shape == ERG_SHAPE_NESTED && fields->count[table] > 0)
            erg__fields_add(fields, ERG_GPUS, ERG_GPU_INDEX);
}

/* Words come from our own tables, and need no escaping. */
static void put_list(erg_buffer *out, const char *items, bool quoted)
{
    erg__put_char(out, '[');
    for (bool more = *items != '\0'; more;) {
        size_t length = strcspn(items, ";");
        erg__put_repeat(out, '"', quoted);
        if (length > 0 || quoted)
            erg__put_bytes(out, items, length);
        else
            erg__put(out, "null");
        erg__put_repeat(out, '"', quoted);
        more = items[length] == ';';
        erg__put_repeat(out, ',', more);
        items += length + more;
    }
    erg__put_char(out, ']');
}

static void put_value(erg_buffer *out, const erg_metric *metric, erg_value value)
{
    if (!erg__known(value)) {
        erg__put_bytes(out, "null", 4);
    } else if (metric->type == ERG_TYPE_TEXT) {
        erg__put_json_text(out, value.text);
    } else if (erg__holds_text(metric)) {
        put_list(out, value.text, metric->type == ERG_TYPE_WORDS);
    } else if (metric->type == ERG_TYPE_TIME) {
        erg__put_char(out, '"');
        erg__put_exact(out, metric, value);
        erg__put_char(out, '"');
    } else {
        erg__put_exact(out, metric, value);
    }
}

static void put_members(erg_buffer *out, erg_table_id table, const erg_value *row,
                        const erg_fields *fields)
{
    for (size_t i = 0; i < fields->count[table]; i++) {
        int id = fields->order[table][i];
        erg__json_add_key(out, erg__metric(table, id)->key);
        put_value(out, erg__metric(table, id), row[id]);
    }
}

/* Closes the row's object. A notice is itself a reason, and has none of its own. */
static void put_reasons(erg_buffer *out, erg_table_id table, const erg_value *row,
                        const erg_fields *fields)
{
    if (table != ERG_NOTICES) {
        erg__put(out, ",\"missing\":{");
        for (size_t i = 0; i < fields->count[table]; i++) {
            int id = fields->order[table][i];
            if (!erg__lacks(row[id]))
                continue;
            erg__json_add_key(out, erg__metric(table, id)->key);
            erg__put_json_text(out, erg_status_name(row[id].status));
        }
        erg__put_char(out, '}');
    }
    erg__put_char(out, '}');
}

static void put_nested(erg_buffer *out, const erg_frame *frame, int64_t gpu,
                       const erg_fields *fields)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        if (erg__tables[table].shape != ERG_SHAPE_NESTED || fields->count[table] == 0)
            continue;
        erg__json_add_key(out, erg__tables[table].name);
        erg__put_char(out, '[');
        for (size_t i = 0; i < erg__rows(frame, table); i++) {
            const erg_value *row = erg__row(frame, table, i);
            if (row[0].integer != gpu)
                continue;
            erg__json_add_item(out, "{");
            put_members(out, table, row, fields);
            put_reasons(out, table, row, fields);
        }
        erg__put_char(out, ']');
    }
}

static void put_table(erg_buffer *out, const erg_frame *frame, erg_table_id table,
                      const erg_fields *fields)
{
    bool list = erg__tables[table].shape == ERG_SHAPE_LIST;
    erg__json_add_key(out, erg__tables[table].name);
    erg__put_repeat(out, '[', list);
    for (size_t i = 0; i < erg__rows(frame, table); i++) {
        const erg_value *row = erg__row(frame, table, i);
        erg__put(out, i > 0 ? ",{" : "{");
        put_members(out, table, row, fields);
        if (table == ERG_GPUS)
            put_nested(out, frame, row[ERG_GPU_INDEX].integer, fields);
        put_reasons(out, table, row, fields);
    }
    erg__put_repeat(out, ']', list);
}

void erg__put_json(erg_buffer *out, const erg_frame *frame, const erg_fields *fields)
{
    erg__put(out, "{\"schema\":1");
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        erg_shape shape = erg__tables[table].shape;
        if (shape == ERG_SHAPE_TOP)
            put_members(out, table, erg__row(frame, table, 0), fields);
        else if (shape != ERG_SHAPE_NESTED && fields->count[table] > 0)
            put_table(out, frame, table, fields);
    }
    /* The time and the demo's mark are always there, and never missing. */
    if (fields->count[ERG_FRAME] > 2)
        put_reasons(out, ERG_FRAME, erg__row(frame, ERG_FRAME, 0), fields);
    else
        erg__put_char(out, '}');
    erg__put_char(out, '\n');
}
