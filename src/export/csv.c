#include "export/csv.h"

#include "core/text.h"
#include "export/format.h"

#include <string.h>

/* Spreadsheets look past blanks, and some take the full-width signs for the usual ones. */
static bool starts_formula(const char *text)
{
    static const int32_t signs[] = {'=', '+', '-', '@', 0xff1d, 0xff0b, 0xff0d, 0xff20};
    int32_t first = 0;
    text += strspn(text, " ");
    if (*text)
        erg__decode(text, &first);
    for (size_t i = 0; i < ERG_LENGTH(signs); i++)
        if (first == signs[i])
            return true;
    return false;
}

/* Doubles each quote from `start` on, working backwards in place. */
static void double_quotes(erg_buffer *out, size_t start)
{
    size_t end = out->length, quotes = 0;
    for (size_t at = start; at < end; at++)
        quotes += out->data[at] == '"';
    erg__put_repeat(out, '"', quotes);
    while (quotes > 0 && !out->failed) {
        char c = out->data[--end];
        out->data[end + quotes] = c;
        if (c == '"')
            out->data[end + --quotes] = c;
    }
}

void erg__put_csv_text(erg_buffer *out, const char *text)
{
    /* Importers that also split at semicolons leave a quoted one alone. */
    bool quoted = strpbrk(text, ",\";") != NULL;
    erg__put_repeat(out, '"', quoted);
    if (starts_formula(text))
        erg__put_char(out, '\'');
    size_t start = out->length;
    erg__put_visible(out, text, false);
    if (quoted) {
        double_quotes(out, start);
        erg__put_char(out, '"');
    }
}

static void put_cell(erg_buffer *out, const erg_metric *metric, erg_value value)
{
    if (!erg__known(value))
        return;
    if (erg__holds_text(metric))
        erg__put_csv_text(out, value.text);
    else
        erg__put_exact(out, metric, value);
}

/* The frame's own time and mark have their places already. */
static bool has_column(erg_table_id table, int id)
{
    return table != ERG_FRAME || (id != ERG_FRAME_TIME && id != ERG_FRAME_SIMULATED);
}

void erg__put_csv_header(erg_buffer *out, const erg_frame *frame, erg_table_id table,
                         const erg_fields *fields)
{
    erg__put(out, "time,");
    for (size_t i = 0; i < fields->count[table]; i++) {
        if (!has_column(table, fields->order[table][i]))
            continue;
        erg__put(out, erg__metric(table, fields->order[table][i])->key);
        erg__put_char(out, ',');
    }
    erg__put(out, erg__is_simulated(frame) ? "missing,simulated\r\n" : "missing\r\n");
}

static void put_reasons(erg_buffer *out, erg_table_id table, const erg_value *row,
                        const erg_fields *fields)
{
    size_t start = out->length;
    for (size_t i = 0; i < fields->count[table]; i++) {
        int id = fields->order[table][i];
        if (!erg__lacks(row[id]))
            continue;
        erg__put_char(out, out->length > start ? ';' : '"');
        erg__put(out, erg__metric(table, id)->key);
        erg__put_char(out, '=');
        erg__put(out, erg_status_name(row[id].status));
    }
    erg__put_repeat(out, '"', out->length > start);
}

void erg__put_csv_rows(erg_buffer *out, const erg_frame *frame, erg_table_id table,
                       const erg_fields *fields)
{
    erg_value time = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_TIME];
    for (size_t at = 0; at < erg__rows(frame, table); at++) {
        const erg_value *row = erg__row(frame, table, at);
        put_cell(out, erg__metric(ERG_FRAME, ERG_FRAME_TIME), time);
        erg__put_char(out, ',');
        for (size_t i = 0; i < fields->count[table]; i++) {
            int id = fields->order[table][i];
            if (!has_column(table, id))
                continue;
            put_cell(out, erg__metric(table, id), row[id]);
            erg__put_char(out, ',');
        }
        put_reasons(out, table, row, fields);
        erg__put(out, erg__is_simulated(frame) ? ",true\r\n" : "\r\n");
    }
}
