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

static erg_keeping keeping_of(erg_table_id table, int id)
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

static double steps_per_unit(const erg_metric *metric)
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
                        const erg_layout_needs *needs)
{
    const char *name = erg__view_name(table);
    bool in_bases[ERG_MAX_WIDTH], any = false;
    erg__layout_finds(db, table, "_bases", in_bases);
    erg__layout_finds(db, table, "_changes", layout->has_change);
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        const erg_metric *metric = erg__metric(table, id);
        if (!in_bases[id] && keeping_of(table, id) != ERG_KEPT_ELSEWHERE) {
            add_to_bases(db, name, metric);
            any = true;
        }
        if (needs->changes[id] && !layout->has_change[id]) {
            run(db, "ALTER TABLE %s_changes ADD \"%s\" DEFAULT 0", name, metric->key);
            layout->has_change[id] = any = true;
        }
    }
    const char *more = "SELECT 1 FROM pragma_table_info(? || '_changes') WHERE name = 'more'";
    layout->has_more = erg__db_integer(db, erg__db_query(db, more, "s", name), 0);
    if (needs->more && !layout->has_more) {
        run(db, "ALTER TABLE %s_changes ADD more DEFAULT 0", name);
        layout->has_more = any = true;
    }
    return any;
}

/* ---- The view: b is the base, c the change and t the timeline ---- */

static void put_real_formula(erg_buffer *sql, const erg_metric *metric, const char *change,
                             bool clocked)
{
    long long steps = (long long)steps_per_unit(metric);
    const char *key = metric->key;
    if (clocked)
        erg__put_format(sql, "(round(b.\"%s\" * %lld) + %s + t.clock_ms - b.clock_ms) / %lld.0",
                        key, steps, change, steps);
    else
        erg__put_format(sql, "iif(%s = 0, b.\"%s\", (round(b.\"%s\" * %lld) + %s) / %lld.0)",
                        change, key, key, steps, change, steps);
}

static void put_formula(erg_buffer *sql, const erg_table_layout *layout, erg_table_id table, int id)
{
    const erg_metric *metric = erg__metric(table, id);
    const char *key = metric->key;
    erg_keeping keeping = layout->keeping[id];
    int moving = keeping == ERG_KEPT_AS_SHARE ? erg__share_leader(table, id) : id;
    char change[128] = "0";
    if (layout->has_change[moving])
        snprintf(change, sizeof change, "c.\"%s\" * (b.base = c.base)",
                 erg__metric(table, moving)->key);

    if (!layout->has_change[moving] && keeping != ERG_KEPT_LESS_CLOCK)
        erg__put_format(sql, "b.\"%s\"", key);
    else if (keeping == ERG_KEPT_AS_SHARE)
        erg__put_format(sql, "b.\"%s\" * iif(%s = 0, 1, 1 + %s * 1024.0 / b.\"%s\")", key, change,
                        change, erg__metric(table, moving)->key);
    else if (metric->type == ERG_TYPE_REAL)
        put_real_formula(sql, metric, change, keeping == ERG_KEPT_LESS_CLOCK);
    else if (keeping == ERG_KEPT_AS_KIB)
        erg__put_format(sql, "b.\"%s\" + CAST(%s * 1024 AS INTEGER)", key, change);
    else
        erg__put_format(sql, "b.\"%s\" + %s", key, change);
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
        if (keeping_of(table, id) != ERG_KEPT_ELSEWHERE)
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
static void make_view(const erg_table_layout *layout, erg_db *db, erg_table_id table)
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
        "LEFT JOIN %s_bases b ON b.base BETWEEN c.base AND c.base%s",
        name, ERG_PLACES_PER_FRAME, ERG_PLACES_PER_FRAME, ERG_PLACES_PER_FRAME - 1, name,
        layout->has_more ? " + c.more" : "");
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
        if (only ? !only[id] : keeping_of(table, id) == ERG_KEPT_ELSEWHERE)
            continue;
        erg__put_format(&sql, ", \"%s\"", erg__metric(table, id)->key);
        erg__put_format(&values, ", ?%d", ERG_FIRST_PARAMETER + id);
    }
    erg__put_format(&sql, ") VALUES (%s)", whole_text(db, &values));
    sqlite3_stmt *statement = erg__db_query(db, whole_text(db, &sql), "");
    erg__buffer_free(&sql);
    erg__buffer_free(&values);
    return statement;
}

void erg__layout_load(erg_table_layout *layout, erg_db *db, erg_table_id table,
                      const erg_layout_needs *needs)
{
    const char *name = erg__view_name(table);
    run(db,
        "CREATE TABLE IF NOT EXISTS %s_bases (base INTEGER PRIMARY KEY, frame INTEGER NOT NULL,"
        " clock_ms INTEGER NOT NULL, missing TEXT NOT NULL);"
        "CREATE TABLE IF NOT EXISTS %s_changes (place INTEGER PRIMARY KEY, base INTEGER NOT NULL)",
        name, name);
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        layout->keeping[id] = keeping_of(table, id);
        layout->steps_per_unit[id] = steps_per_unit(erg__metric(table, id));
    }
    bool in_view[ERG_MAX_WIDTH];
    if (add_columns(layout, db, table, needs) || !erg__layout_finds(db, table, "", in_view)) {
        describe_metrics(layout, db, table);
        make_view(layout, db, table);
    }
    find_unknown(layout, db, table);
    layout->add_base = prepare_insert(db, table, "_bases (frame, clock_ms, missing", 3, NULL);
    const char *start = layout->has_more ? "_changes (place, base, more" : "_changes (place, base";
    layout->add_change = prepare_insert(db, table, start, 2 + layout->has_more, layout->has_change);
}
