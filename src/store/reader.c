#include "store/reader.h"

#include "core/json_scan.h"
#include "core/soundness.h"
#include "store/layout.h"

/* Its columns are `missing`, `position`, and then each metric by its id. */
enum { MISSING_COLUMN, POSITION_COLUMN, FIRST_METRIC_COLUMN };

static void prepare(erg_reader *self, erg_db *db, erg_table_id table)
{
    const char *name = erg__view_name(table);
    erg_buffer sql = {0};
    erg__layout_finds(db, table, "", self->has[table]);
    erg__put(&sql, "SELECT missing, position");
    for (int id = 0; id < (int)erg__tables[table].width; id++)
        erg__put_format(&sql, self->has[table][id] ? ", v.\"%s\"" : ", NULL",
                        erg__metric(table, id)->key);
    erg__put_format(&sql, " FROM %s v WHERE frame = ?", name);
    if (sql.failed)
        erg__db_out_of_memory(db);

    /* A table that came after this file's recorder has neither a view nor metrics. */
    const char *listed = "SELECT count(*) FROM metrics WHERE view = ?";
    if (erg__db_integer(db, erg__db_query(db, listed, "s", name), 0) > 0)
        self->queries[table] = erg__db_query(db, erg__buffer_text(&sql), "");
    erg__buffer_free(&sql);
}

/* A reason from a later version can only be called a failure. */
static erg_status reason_for(const char *missing, const char *key)
{
    const char *member = erg__json_member(missing, key);
    if (!member)
        return ERG_NONE;
    erg_slice word = erg__json_plain(member);
    for (erg_status status = ERG_UNREAD; status <= ERG_INVALID; status++)
        if (status != ERG_OK && erg__slice_is(word, erg_status_name(status)))
            return status;
    return ERG_FAILED;
}

/* False if the column holds another type. */
static bool read_value(erg_db *db, sqlite3_stmt *query, int column, const erg_metric *metric,
                       erg_frame *frame, erg_value *value)
{
    int type = db->api->column_type(query, column);
    *value = erg__integer(0);
    if (metric->type == ERG_TYPE_TIME)
        return erg__time_of_text(erg__db_text(db, query, column), &value->integer);
    if (erg__holds_text(metric)) {
        *value = erg__frame_text(frame, erg__db_text(db, query, column));
        return type == SQLITE_TEXT;
    }
    if (metric->type != ERG_TYPE_REAL) {
        value->integer = db->api->column_int64(query, column);
        return type == SQLITE_INTEGER;
    }
    value->real = db->api->column_double(query, column);
    return type == SQLITE_FLOAT || type == SQLITE_INTEGER;
}

/* Returns the name of a column that makes no sense, or NULL. */
static const char *read_row(const erg_reader *self, erg_db *db, erg_table_id table,
                            erg_frame *frame)
{
    sqlite3_stmt *query = self->queries[table];
    const char *missing = erg__json_whole(erg__db_text(db, query, MISSING_COLUMN));
    size_t position = erg__rows(frame, table);
    if (!missing)
        return "missing";
    if (position >= ERG_PLACES_PER_FRAME ||
        db->api->column_int64(query, POSITION_COLUMN) != (int64_t)position)
        return "position";
    erg_value *row = erg__frame_add_row(frame, table);
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        const erg_metric *metric = erg__metric(table, id);
        int column = FIRST_METRIC_COLUMN + id;
        if (!self->has[table][id])
            continue;
        if (db->api->column_type(query, column) == SQLITE_NULL)
            row[id] = erg__missing(reason_for(missing, metric->key));
        else if (!read_value(db, query, column, metric, frame, &row[id]))
            return metric->key;
    }
    return NULL;
}

static void read_table(const erg_reader *self, erg_db *db, erg_table_id table, int64_t number,
                       erg_frame *frame)
{
    sqlite3_stmt *query = erg__db_again(db, self->queries[table]);
    if (query)
        db->api->bind_int64(query, 1, number);
    while (erg__db_next(db, query)) {
        const char *wrong = read_row(self, db, table, frame);
        if (!erg__frame_whole(frame))
            erg__db_out_of_memory(db);
        if (wrong)
            erg__db_damaged(db, "frame %lld has an impossible %s.%s", (long long)number,
                            erg__view_name(table), wrong);
    }
}

static void read_tables(erg_reader *self, erg_db *db, int64_t number, erg_frame *frame)
{
    bool is_first = !self->queries[ERG_FRAME];
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        if (is_first)
            prepare(self, db, table);
        read_table(self, db, table, number, frame);
    }
    erg_buffer flaw = {0};
    if (!db->failure && !erg__frame_is_sound(frame, &flaw))
        erg__db_damaged(db, "frame %lld has %s", (long long)number, erg__buffer_text(&flaw));
    erg__buffer_free(&flaw);
}

erg_frame *erg__read_frame(erg_reader *self, erg_db *db, const erg_entry *entry)
{
    const char *sql = "SELECT 1 FROM timeline WHERE frame = ?";
    erg_frame *frame = erg__frame_take(&self->pool);
    if (!frame) {
        erg__db_out_of_memory(db);
        return NULL;
    }
    erg__db_run(db, erg__db_query(db, "BEGIN", ""));
    bool is_there = erg__db_integer(db, erg__db_query(db, sql, "i", entry->frame), 0);
    if (is_there)
        read_tables(self, db, entry->frame, frame);
    erg__db_run(db, erg__db_query(db, "COMMIT", ""));
    frame->interval_ns = entry->interval_ns;
    frame->driver_broken = entry->driver_broken;
    if (is_there && !db->failure)
        return frame;
    erg_frame_release(frame);
    return NULL;
}

void erg__reader_free(erg_reader *self)
{
    erg__frame_pool_free(&self->pool);
    *self = (erg_reader){0};
}
