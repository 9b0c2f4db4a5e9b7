#include "store/writer.h"

#include "export/format.h"
#include "store/recording.h"

#include <string.h>

/* Up to here a double holds whole numbers, and sums of them, exactly. */
#define MOST_STEPS (INT64_C(1) << 50)

enum { MOST_BASES = 2048, KIB = 1024 };

typedef struct {
    int64_t number, clock_ms; /* the first is 0 until it has been written */
    erg_value values[];       /* its texts are not to be read */
} erg_base;

typedef struct {
    erg_db *db;
    struct erg_table_writer *writer;
    erg_buffer *text;
    erg_table_id table;
    int64_t frame, clock_ms;
} erg_task;

/* Rows that one change stands for. The totals of hundreds of jobs that have ended need few. */
typedef struct {
    int64_t position, base, count;
    int64_t changes[ERG_MAX_WIDTH];
} erg_row_run;

static bool is_modest(int64_t steps)
{
    return steps > -MOST_STEPS && steps < MOST_STEPS;
}

/* Rounds exactly as erg__put_decimal does. MOST_STEPS for what is too large. */
static int64_t steps_of(const erg_task *task, int id, erg_value value)
{
    if (erg__metric(task->table, id)->type != ERG_TYPE_REAL)
        return value.integer;
    double scale = task->writer->layout.steps_per_unit[id],
           size = value.real < 0 ? -value.real : value.real;
    if (!(size * scale < (double)MOST_STEPS))
        return MOST_STEPS;
    int64_t whole = (int64_t)size;
    double scaled = (size - (double)whole) * scale;
    int64_t steps = whole * (int64_t)scale + (int64_t)scaled;
    steps += scaled - (double)(int64_t)scaled >= 0.5;
    return value.real < 0 ? -steps : steps;
}

/* ---- Bases ---- */

static void put_identity(const erg_task *task, const erg_value *row)
{
    char statuses[ERG_MAX_WIDTH] = "";
    size_t width = erg__tables[task->table].width;
    erg__buffer_clear(task->text);
    for (int id = 0; id < (int)width; id++) {
        statuses[id] = (char)row[id].status;
        if (!erg__known(row[id]) || task->writer->layout.keeping[id] != ERG_KEPT_IN_BASE)
            continue;
        if (erg__holds_text(erg__metric(task->table, id)))
            erg__put_bytes(task->text, row[id].text, strlen(row[id].text) + 1);
        else
            erg__put_bytes(task->text, (const char *)&row[id].integer, sizeof row[id].integer);
    }
    erg__put_bytes(task->text, statuses, width);
}

static void put_missing(const erg_task *task, const erg_value *row)
{
    erg_buffer *text = task->text;
    erg__buffer_clear(text);
    erg__put_format(text, "{%s", erg__buffer_text(&task->writer->layout.unknown));
    for (int id = 0; id < (int)erg__tables[task->table].width; id++)
        if (erg__lacks(row[id]))
            erg__put_format(text, "%s\"%s\":\"%s\"", text->length > 1 ? "," : "",
                            erg__metric(task->table, id)->key, erg_status_name(row[id].status));
    erg__put_char(text, '}');
}

static void bind_whole(const erg_task *task, int id, erg_value value, erg_time_text *room)
{
    const erg_sqlite *api = task->db->api;
    const erg_metric *metric = erg__metric(task->table, id);
    sqlite3_stmt *insert = task->writer->layout.add_base;
    int at = ERG_FIRST_PARAMETER + id;
    if (!erg__known(value)) {
        api->bind_null(insert, at);
    } else if (erg__holds_text(metric)) {
        api->bind_text(insert, at, value.text, -1, NULL);
    } else if (metric->type == ERG_TYPE_TIME) {
        *room = erg__time_text(value.integer);
        api->bind_text(insert, at, room->text, -1, NULL);
    } else if (metric->type == ERG_TYPE_REAL) {
        int64_t steps = steps_of(task, id, value);
        bool rounds = is_modest(steps) && task->writer->layout.keeping[id] != ERG_KEPT_AS_SHARE;
        api->bind_double(insert, at,
                         rounds ? (double)steps / task->writer->layout.steps_per_unit[id]
                                : value.real);
    } else {
        api->bind_int64(insert, at, value.integer);
    }
}

static void write_base(const erg_task *task, const erg_value *row, erg_base *base)
{
    erg_db *db = task->db;
    sqlite3_stmt *insert = task->writer->layout.add_base;
    size_t width = erg__tables[task->table].width;
    erg_time_text times[ERG_MAX_WIDTH];
    put_missing(task, row);
    if (task->text->failed)
        erg__db_out_of_memory(db);
    db->api->bind_int64(insert, 1, task->frame);
    db->api->bind_int64(insert, 2, task->clock_ms);
    db->api->bind_text(insert, 3, erg__buffer_text(task->text), -1, NULL);
    for (int id = 0; id < (int)width; id++)
        bind_whole(task, id, row[id], &times[id]);
    erg__db_run(db, insert);
    base->number = db->api->last_insert_rowid(db->handle);
    base->clock_ms = task->clock_ms;
    memcpy(base->values, row, width * sizeof *row);
}

/* ---- Changes ---- */

/* Works it out as the view does. The whole that it is a share of may have changed. */
static bool share_holds(const erg_task *task, const erg_value *row, const erg_base *base, int id)
{
    int leader = erg__share_leader(task->table, id);
    double share = base->values[id].real, part = (double)base->values[leader].integer;
    if (erg__known(row[leader]) && row[leader].integer != base->values[leader].integer) {
        if (part == 0)
            return false;
        share *= 1 + ((double)row[leader].integer - part) / part;
    }
    return steps_of(task, id, erg__real(share)) == steps_of(task, id, row[id]);
}

/* False if the row needs a new base. */
static bool find_changes(const erg_task *task, const erg_value *row, const erg_base *base,
                         int64_t *changes)
{
    for (int id = 0; id < (int)erg__tables[task->table].width; id++) {
        erg_keeping keeping = task->writer->layout.keeping[id];
        changes[id] = 0;
        if (!erg__known(row[id]) || keeping <= ERG_KEPT_IN_BASE)
            continue;
        int64_t now = steps_of(task, id, row[id]), then = steps_of(task, id, base->values[id]);
        if (!is_modest(now) || !is_modest(then))
            return false;
        if (keeping == ERG_KEPT_AS_SHARE && !share_holds(task, row, base, id))
            return false;
        if (keeping != ERG_KEPT_AS_SHARE)
            changes[id] = now - then;
        if (keeping == ERG_KEPT_LESS_CLOCK)
            changes[id] -= task->clock_ms - base->clock_ms;
    }
    return true;
}

static void make_room_for(const erg_task *task, const erg_row_run *run)
{
    erg_table_layout *layout = &task->writer->layout;
    erg_layout_needs needs = {.more = run->count > 1};
    bool lacks = needs.more && !layout->has_more;
    for (size_t id = 0; id < erg__tables[task->table].width; id++) {
        needs.changes[id] = run->changes[id] != 0;
        lacks = lacks || (needs.changes[id] && !layout->has_change[id]);
    }
    if (lacks)
        erg__layout_load(layout, task->db, task->table, &needs);
}

static void write_run(const erg_task *task, const erg_row_run *run)
{
    const erg_sqlite *api = task->db->api;
    const erg_table_layout *layout = &task->writer->layout;
    make_room_for(task, run);
    sqlite3_stmt *insert = erg__db_again(task->db, layout->add_change);
    if (!insert || run->count == 0)
        return;
    api->bind_int64(insert, 1, task->frame * ERG_PLACES_PER_FRAME + run->position);
    api->bind_int64(insert, 2, run->base);
    if (layout->has_more)
        api->bind_int64(insert, 3, run->count - 1);
    for (int id = 0; id < (int)erg__tables[task->table].width; id++) {
        if (!layout->has_change[id])
            continue;
        int64_t unit = task->writer->layout.keeping[id] == ERG_KEPT_AS_KIB ? KIB : 1;
        if (run->changes[id] % unit == 0)
            api->bind_int64(insert, ERG_FIRST_PARAMETER + id, run->changes[id] / unit);
        else
            api->bind_double(insert, ERG_FIRST_PARAMETER + id,
                             (double)run->changes[id] / (double)unit);
    }
    erg__db_run(task->db, insert);
}

static void add_row(const erg_task *task, const erg_value *row, erg_row_run *run)
{
    static const int64_t none[ERG_MAX_WIDTH];
    size_t size = sizeof(erg_base) + erg__tables[task->table].width * sizeof *row;
    put_identity(task, row);
    erg_base *base = task->text->failed ? NULL
                                        : erg__keyed(&task->writer->bases, task->text->data,
                                                     task->text->length, size);
    if (!base) {
        erg__db_out_of_memory(task->db);
        return;
    }
    erg_row_run own = {run->position + run->count, .count = 1};
    bool is_new = base->number == 0 || !find_changes(task, row, base, own.changes);
    if (is_new) {
        write_base(task, row, base);
        memset(own.changes, 0, sizeof own.changes);
    }
    own.base = base->number;

    /* New bases alone are no reason for the column `more`, which costs a byte in every row. */
    bool may_join = run->count > 0 && (!is_new || task->writer->layout.has_more);
    if (may_join && own.base - run->count == run->base &&
        memcmp(own.changes, none, sizeof own.changes) == 0) {
        run->count++;
    } else {
        write_run(task, run);
        *run = own;
    }
}

void erg__writer_add(erg_writer *writer, erg_db *db, const erg_frame *frame, int64_t number,
                     int64_t clock_ms)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        struct erg_table_writer *own = &writer->tables[table];
        const erg_task task = {db, own, &writer->text, table, number, clock_ms};
        size_t rows = erg__rows(frame, table);
        if (!own->layout.add_base)
            erg__layout_load(&own->layout, db, table, &(erg_layout_needs){0});
        if (number - own->since >= ERG_BASE_FRAMES || own->bases.count > MOST_BASES + rows) {
            erg__keys_free(&own->bases);
            own->since = number;
        }
        if (rows > ERG_PLACES_PER_FRAME && !db->failure) {
            db->failure = SQLITE_TOOBIG;
            erg__put_format(&db->cause, "a frame has over %d rows of %s", ERG_PLACES_PER_FRAME,
                            erg__tables[table].name);
        }
        erg_row_run run = {0};
        for (size_t i = 0; i < rows && !db->failure; i++)
            add_row(&task, erg__row(frame, table, i), &run);
        write_run(&task, &run);
    }
}

void erg__writer_free(erg_writer *writer)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        erg__keys_free(&writer->tables[table].bases);
        erg__buffer_free(&writer->tables[table].layout.unknown);
    }
    erg__buffer_free(&writer->text);
    *writer = (erg_writer){0};
}
