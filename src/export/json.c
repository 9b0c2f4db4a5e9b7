#include "export/json.h"

#include "core/text.h"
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

static void put_code_unit(erg_buffer *out, int32_t unit)
{
    static const char hex[] = "0123456789abcdef";
    const char escape[] = {
        '\\', 'u', hex[unit >> 12], hex[unit >> 8 & 15], hex[unit >> 4 & 15], hex[unit & 15]};
    erg__put_bytes(out, escape, sizeof escape);
}

/* Appends the character at `text`, which may need escaping, and returns its length. */
static size_t put_character(erg_buffer *out, const char *text)
{
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *found = strchr(special, *text);
    int32_t codepoint;
    size_t length = erg__decode(text, &codepoint);
    if (found) {
        erg__put_bytes(out, (const char[]){'\\', letters[found - special]}, 2);
    } else if (codepoint < 0) {
        erg__put_format(out, "\\\\x%02x", (unsigned char)*text);
    } else if (!erg__is_invisible(codepoint)) {
        erg__put_bytes(out, text, length);
    } else if (codepoint <= 0xffff) {
        put_code_unit(out, codepoint);
    } else {
        put_code_unit(out, 0xd800 + ((codepoint - 0x10000) >> 10));
        put_code_unit(out, 0xdc00 + (codepoint & 0x3ff));
    }
    return length;
}

void erg__put_json_text(erg_buffer *out, const char *text)
{
    erg__put_char(out, '"');
    while (*text) {
        const char *end = text;
        while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
            end++;
        erg__put_bytes(out, text, (size_t)(end - text));
        text = *end ? end + put_character(out, end) : end;
    }
    erg__put_char(out, '"');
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

/* A comma is due unless an object or a list has only just been opened. */
static bool comma_due(const erg_buffer *out)
{
    return out->length > 0 && out->data[out->length - 1] != '{' &&
           out->data[out->length - 1] != '[';
}

static void put_key(erg_buffer *out, const char *key)
{
    bool comma = comma_due(out);
    erg__put_bytes(out, comma ? ",\"" : "\"", 1 + (size_t)comma);
    erg__put(out, key);
    erg__put_bytes(out, "\":", 2);
}

static void put_members(erg_buffer *out, erg_table_id table, const erg_value *row,
                        const erg_fields *fields)
{
    for (size_t i = 0; i < fields->count[table]; i++) {
        int id = fields->order[table][i];
        put_key(out, erg__metric(table, id)->key);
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
            put_key(out, erg__metric(table, id)->key);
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
        put_key(out, erg__tables[table].name);
        erg__put_char(out, '[');
        for (size_t i = 0; i < erg__rows(frame, table); i++) {
            const erg_value *row = erg__row(frame, table, i);
            if (row[0].integer != gpu)
                continue;
            erg__put(out, comma_due(out) ? ",{" : "{");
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
    put_key(out, erg__tables[table].name);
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
