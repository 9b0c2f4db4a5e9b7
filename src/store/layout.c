#include "store/layout.h"

#include "export/format.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int erg__share_leader(erg_table_id table, int id)
{
    static const int shares[][3] = {
        {ERG_PROCESSES, ERG_PROCESS_GPU_MEMORY_PERCENT, ERG_PROCESS_GPU_MEMORY},
        {ERG_PROCESSES, ERG_PROCESS_RSS_PERCENT, ERG_PROCESS_RSS},
        {ERG_GPUS, ERG_GPU_MEMORY_PERCENT, ERG_GPU_MEMORY_USED},
    };
    for (size_t i = 0; i < ERG_LENGTH(shares); i++)
        if (shares[i][0] == (int)table && shares[i][1] == id)
            return shares[i][2];
    return -1;
}

erg_keeping erg__keeping(erg_table_id table, int id)
{
    const erg_metric *metric = erg__metric(table, id);
    if (table == ERG_FRAME && id == ERG_FRAME_TIME)
        return ERG_KEPT_ELSEWHERE;
    if (metric->type == ERG_TYPE_INTEGER && metric->unit != ERG_UNIT_PLAIN)
        return metric->unit == ERG_UNIT_BYTES ? ERG_KEPT_AS_KIB : ERG_KEPT_AS_CHANGE;
    if (metric->type != ERG_TYPE_REAL)
        return ERG_KEPT_IN_BASE;
    if (erg__share_leader(table, id) >= 0)
        return ERG_KEPT_AS_SHARE;
    return metric->unit == ERG_UNIT_SECONDS ? ERG_KEPT_LESS_CLOCK : ERG_KEPT_AS_CHANGE;
}

double erg__steps_per_unit(const erg_metric *metric)
{
    double steps = 1;
    for (int i = 0; metric->type == ERG_TYPE_REAL && i < erg__exact_decimals(metric); i++)
        steps *= 10;
    return steps;
}

const char *erg__view_name(erg_table_id table)
{
    return table == ERG_FRAME ? "frames" : erg__tables[table].name;
}

static void run(erg_db *db, const char *format, ...) ERG_PRINTF(2, 3);

static void run(erg_db *db, const char *format, ...)
{
    char sql[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    erg__db_script(db, sql);
}

static const char *whole_text(erg_db *db, const erg_buffer *sql)
{
    if (sql->failed)
        erg__db_out_of_memory(db);
    return erg__buffer_text(sql);
}

/* ---- Columns ---- */

bool erg__layout_finds(erg_db *db, erg_table_id table, const char *ending, bool *found)
{
    const char *sql = "SELECT name FROM pragma_table_info(? || ?)";
    sqlite3_stmt *columns = erg__db_query(db, sql, "ss", erg__view_name(table), ending);
    bool any = false;
    memset(found, 0, ERG_MAX_WIDTH * sizeof *found);
    while (erg__db_next(db, columns)) {
        int id = erg__metric_named(table, erg__db_text(db, columns, 0));
        if (id >= 0)
            found[id] = any = true;
    }
    return any;
}

/* A NULL without a reason means "none", so the rows that are there already are given one. */
static void add_to_bases(erg_db *db, const char *name, const erg_metric *metric)
{
    const char *type = metric->type == ERG_TYPE_REAL                              ? "REAL"
                       : metric->type == ERG_TYPE_TIME || erg__holds_text(metric) ? "TEXT"
                                                                                  : "INTEGER";
    run(db, "ALTER TABLE %s_bases ADD \"%s\" %s", name, metric->key, type);
    run(db,
        "UPDATE %s_bases SET missing = rtrim(missing, '}') || iif(missing = '{}', '', ',') ||"
        " '\"%s\":\"%s\"}'",
        name, metric->key, erg_status_name(ERG_UNREAD));
}

/* Returns whether there were any to add. */
static bool add_columns(erg_table_layout *layout, erg_db *db, erg_table_id table,
                        const bool *needed)
{
    const char *name = erg__view_name(table);
    bool in_bases[ERG_MAX_WIDTH], any = false;
    erg__layout_finds(db, table, "_bases", in_bases);
    erg__layout_finds(db, table, "_changes", layout->has_change);
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        const erg_metric *metric = erg__metric(table, id);
        if (!in_bases[id] && erg__keeping(table, id) != ERG_KEPT_ELSEWHERE) {
            add_to_bases(db, name, metric);
            any = true;
        }
        if (needed && needed[id] && !layout->has_change[id]) {
            run(db, "ALTER TABLE %s_changes ADD \"%s\" DEFAULT 0", name, metric->key);
            layout->has_change[id] = any = true;
        }
    }
    return any;
}

/* ---- The view: b is the base, c the change and t the timeline ---- */

static void put_real_formula(erg_buffer *sql, const erg_metric *metric, bool changes, bool clocked)
{
    long long steps = (long long)erg__steps_per_unit(metric);
    const char *key = metric->key;
    if (!clocked)
        erg__put_format(sql, "iif(c.\"%s\" = 0, b.\"%s\", ", key, key);
    erg__put_format(sql, "(round(b.\"%s\" * %lld)", key, steps);
    if (changes)
        erg__put_format(sql, " + c.\"%s\"", key);
    erg__put_format(sql, "%s) / %lld.0%s", clocked ? " + t.clock_ms - b.clock_ms" : "", steps,
                    clocked ? "" : ")");
}

static void put_formula(erg_buffer *sql, const erg_table_layout *layout, erg_table_id table, int id)
{
    const erg_metric *metric = erg__metric(table, id);
    const char *key = metric->key;
    erg_keeping keeping = erg__keeping(table, id);
    int leader = erg__share_leader(table, id);
    if (leader >= 0 && layout->has_change[leader]) {
        const char *part = erg__metric(table, leader)->key;
        erg__put_format(sql, "b.\"%s\" * iif(c.\"%s\" = 0, 1, 1 + c.\"%s\" * 1024.0 / b.\"%s\")",
                        key, part, part, part);
    } else if (!layout->has_change[id] && keeping != ERG_KEPT_LESS_CLOCK) {
        erg__put_format(sql, "b.\"%s\"", key);
    } else if (metric->type == ERG_TYPE_REAL) {
        put_real_formula(sql, metric, layout->has_change[id], keeping == ERG_KEPT_LESS_CLOCK);
    } else if (keeping == ERG_KEPT_AS_KIB) {
        erg__put_format(sql, "b.\"%s\" + CAST(c.\"%s\" * 1024 AS INTEGER)", key, key);
    } else {
        erg__put_format(sql, "b.\"%s\" + c.\"%s\"", key, key);
    }
}

static void describe_metrics(const erg_table_layout *layout, erg_db *db, erg_table_id table)
{
    const char *sql =
        "INSERT INTO metrics (view, key, help, formula) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (view, key) DO UPDATE SET help = excluded.help, formula = excluded.formula";
    erg_buffer formula = {0};
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        const erg_metric *metric = erg__metric(table, id);
        erg__buffer_clear(&formula);
        put_formula(&formula, layout, table, id);
        if (erg__keeping(table, id) != ERG_KEPT_ELSEWHERE)
            erg__db_run(db, erg__db_query(db, sql, "ssss", erg__view_name(table), metric->key,
                                          metric->help, whole_text(db, &formula)));
    }
    erg__buffer_free(&formula);
}

static sqlite3_stmt *metrics_of(erg_db *db, erg_table_id table)
{
    return erg__db_query(db, "SELECT key, formula FROM metrics WHERE view = ? ORDER BY rowid", "s",
                         erg__view_name(table));
}

/* From the file's own list, so that it keeps the columns of a later ergtop. */
static void make_view(erg_db *db, erg_table_id table)
{
    const char *name = erg__view_name(table);
    erg_buffer sql = {0};
    erg__put_format(&sql,
                    "DROP VIEW IF EXISTS %s; CREATE VIEW %s AS SELECT\n"
                    "  t.frame AS frame, t.session AS session, t.time AS time,\n"
                    "  c.place %% %d + b.base - c.base AS position,\n",
                    name, name, ERG_PLACES_PER_FRAME);
    for (sqlite3_stmt *metrics = metrics_of(db, table); erg__db_next(db, metrics);)
        erg__put_format(&sql, "  %s AS \"%s\",\n", erg__db_text(db, metrics, 1),
                        erg__db_text(db, metrics, 0));
    erg__put_format(
        &sql,
        "  b.missing AS missing\nFROM timeline t\n"
        "CROSS JOIN %s_changes c ON c.place BETWEEN t.frame * %d AND t.frame * %d + %d\n"
        "LEFT JOIN %s_bases b ON b.base BETWEEN c.base AND c.base + c.more",
        name, ERG_PLACES_PER_FRAME, ERG_PLACES_PER_FRAME, ERG_PLACES_PER_FRAME - 1, name);
    erg__db_script(db, whole_text(db, &sql));
    erg__buffer_free(&sql);
}

/* ---- Loading ---- */

static void find_unknown(erg_table_layout *layout, erg_db *db, erg_table_id table)
{
    erg__buffer_clear(&layout->unknown);
    for (sqlite3_stmt *metrics = metrics_of(db, table); erg__db_next(db, metrics);)
        if (erg__metric_named(table, erg__db_text(db, metrics, 0)) < 0)
            erg__put_format(&layout->unknown, "%s\"%s\":\"%s\"",
                            layout->unknown.length > 0 ? "," : "", erg__db_text(db, metrics, 0),
                            erg_status_name(ERG_UNREAD));
    whole_text(db, &layout->unknown);
}

/* `only` marks the ids, or is NULL for those that bases have. */
static sqlite3_stmt *prepare_insert(erg_db *db, erg_table_id table, const char *start,
                                    int first_count, const bool *only)
{
    erg_buffer sql = {0}, values = {0};
    erg__put_format(&sql, "INSERT INTO %s%s", erg__view_name(table), start);
    for (int i = 1; i <= first_count; i++)
        erg__put_format(&values, "%s?%d", i > 1 ? ", " : "", i);
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        if (only ? !only[id] : erg__keeping(table, id) == ERG_KEPT_ELSEWHERE)
            continue;
        erg__put_format(&sql, ", \"%s\"", erg__metric(table, id)->key);
        erg__put_format(&values, ", ?%d", first_count + 1 + id);
    }
    erg__put_format(&sql, ") VALUES (%s)", whole_text(db, &values));
    sqlite3_stmt *statement = erg__db_query(db, whole_text(db, &sql), "");
    erg__buffer_free(&sql);
    erg__buffer_free(&values);
    return statement;
}

void erg__layout_load(erg_table_layout *layout, erg_db *db, erg_table_id table, const bool *needed)
{
    const char *name = erg__view_name(table);
    run(db,
        "CREATE TABLE IF NOT EXISTS %s_bases (base INTEGER PRIMARY KEY, frame INTEGER NOT NULL,"
        " clock_ms INTEGER NOT NULL, missing TEXT NOT NULL);"
        "CREATE TABLE IF NOT EXISTS %s_changes (place INTEGER PRIMARY KEY, base INTEGER NOT NULL,"
        " more INTEGER NOT NULL)",
        name, name);
    bool in_view[ERG_MAX_WIDTH];
    if (add_columns(layout, db, table, needed) || !erg__layout_finds(db, table, "", in_view)) {
        describe_metrics(layout, db, table);
        make_view(db, table);
    }
    find_unknown(layout, db, table);
    layout->add_base = prepare_insert(db, table, "_bases (frame, clock_ms, missing", 3, NULL);
    layout->add_change =
        prepare_insert(db, table, "_changes (place, base, more", 3, layout->has_change);
}
