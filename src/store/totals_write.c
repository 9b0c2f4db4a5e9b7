/* The tables of totals, and adding to them. */
#include "core/arithmetic.h"
#include "core/text.h"
#include "report/report_parts.h"
#include "store/totals_parts.h"

#include <stdio.h>
#include <string.h>

const struct erg_level erg__levels[] = {
    {"minutes", ERG_MINUTE_S, 1},
    {"quarters", ERG_HOUR_S / 4, 2}, /* spot prices change so often */
    {"hours", ERG_HOUR_S, 1},
    {"days", ERG_DAY_S, 1},
};

erg_value *erg__column_of(erg_sums *sums, int column, erg_device_kind kind, double *scale)
{
    static const erg_amount amounts[] = {ERG_GPU_J, ERG_CPU_J, ERG_GPU_S, ERG_HELD_S, ERG_UNREAD_S};
    *scale = column == ERG_COLUMN_COST ? 1e9 : column == ERG_COLUMN_CO2E ? 1e6 : 1e3;
    if (column >= ERG_COLUMN_COST)
        return &sums->charges[column == ERG_COLUMN_COST ? ERG_PRICE : ERG_CARBON];
    bool is_dram = column == ERG_COLUMN_CPU_MJ && kind == ERG_DEVICE_DRAM;
    return &sums->amounts[is_dram ? ERG_DRAM_J : amounts[column]];
}

/* The statement for a level, which `format` names wherever it has %s, up to twice. */
typedef struct {
    char text[1024];
} level_sql;

static level_sql for_level(const char *format, int level)
{
    level_sql sql;
    snprintf(sql.text, sizeof sql.text, format, erg__levels[level].table, erg__levels[level].table);
    return sql;
}

static void create_levels(erg_db *db, int version)
{
    static const char level[] =
        "CREATE TABLE %s (\n"
        "  start INTEGER NOT NULL, -- Unix time\n"
        "  account INTEGER NOT NULL REFERENCES accounts,\n"
        "  gpu_mj INTEGER, cpu_mj INTEGER, -- millijoules; NULL is not known\n"
        "  gpu_ms INTEGER, held_ms INTEGER, unread_ms INTEGER,\n"
        "  cost_nano INTEGER, co2e_ug INTEGER,\n"
        "  PRIMARY KEY (start, account)) WITHOUT ROWID";
    for (int i = 0; i < ERG_LEVELS; i++)
        if (erg__levels[i].version == version)
            erg__db_script(db, for_level(level, i).text);
}

void erg__minutes_create(erg_db *db)
{
    erg__db_script(db,
                   "CREATE TABLE accounts (\n"
                   "  id INTEGER PRIMARY KEY,\n"
                   "  part TEXT NOT NULL, -- process, idle, unattributed or unseen\n"
                   "  device TEXT NOT NULL, -- gpu0, cpu0, dram0\n"
                   "  uuid TEXT, name TEXT, method TEXT, -- of the device\n"
                   "  user TEXT, job TEXT, container TEXT, command TEXT,\n"
                   "  hidden TEXT, -- which of these four are NULL because they are not known\n"
                   "  digest INTEGER NOT NULL);\n"
                   "CREATE INDEX accounts_by_digest ON accounts (digest);\n"
                   "CREATE TABLE stretches (\n"
                   "  id INTEGER PRIMARY KEY,\n"
                   "  from_ms INTEGER NOT NULL, to_ms INTEGER NOT NULL, -- Unix time\n"
                   "  follows TEXT, -- not_recording, clock_step or no_frames\n"
                   "  host TEXT NOT NULL, devices INTEGER NOT NULL, simulated INTEGER NOT NULL,\n"
                   "  has_price INTEGER NOT NULL, has_carbon INTEGER NOT NULL,\n"
                   "  currency TEXT NOT NULL)");
    create_levels(db, 1);
    erg__db_script(db, "CREATE VIEW usage AS SELECT\n"
                       "  strftime('%Y-%m-%dT%H:%M:00.000Z', start, 'unixepoch') AS time, start,\n"
                       "  part, device, uuid, user, job, container, command,\n"
                       "  coalesce(gpu_mj + cpu_mj, gpu_mj, cpu_mj) / 1e3 AS energy_j,\n"
                       "  gpu_mj / 1e3 AS gpu_energy_j, cpu_mj / 1e3 AS cpu_energy_j,\n"
                       "  gpu_ms / 3.6e6 AS gpu_hours, held_ms / 3.6e6 AS held_gpu_hours,\n"
                       "  cost_nano / 1e9 AS cost, co2e_ug / 1e6 AS co2e_g\n"
                       "FROM minutes JOIN accounts ON accounts.id = account");
}

void erg__minutes_add_quarters(erg_db *db)
{
    create_levels(db, 2);
    erg__db_script(db, "INSERT INTO quarters SELECT start - start % 900, account,"
                       " sum(gpu_mj), sum(cpu_mj), sum(gpu_ms), sum(held_ms), sum(unread_ms),"
                       " sum(cost_nano), sum(co2e_ug) FROM minutes GROUP BY 1, 2");
}

static sqlite3_stmt *about_account(erg_db *db, const char *sql, const erg_kept_account *account)
{
    const char *key = erg__key_of(account), *at = key;
    sqlite3_stmt *statement = erg__db_query(db, sql, "");
    for (int i = 0; statement && i < ERG_ACCOUNT_TEXTS; i++, at += strlen(at) + 1)
        db->api->bind_text(statement, i + 1, *at ? at + 1 : NULL, -1, NULL);
    if (statement)
        db->api->bind_int64(statement, ERG_ACCOUNT_TEXTS + 1,
                            (int64_t)(erg__hash(0, key, (size_t)(at - key)) >> 33));
    return statement;
}

static int64_t id_of(erg_db *db, erg_kept_account *account)
{
    static const char find[] = "SELECT id FROM accounts WHERE (" ERG_ACCOUNT_COLUMNS
                               ") IS (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) AND digest = ?",
                      add[] = "INSERT INTO accounts (" ERG_ACCOUNT_COLUMNS
                              ", digest) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    if (account->is_stored)
        return account->id;
    account->id = erg__db_integer(db, about_account(db, find, account), 0);
    if (account->id == 0) {
        erg__db_run(db, about_account(db, add, account));
        account->id = db->api->last_insert_rowid(db->handle);
    }
    return account->id;
}

/* False where it is not known. */
static bool units_of(erg_cell *cell, int column, int64_t *units)
{
    const double most = 1e15; /* whatever the price, a day's sum stays within 64 bits */
    double scale;
    erg_value value = *erg__column_of(&cell->sums, column, cell->account->kind, &scale);
    *units = erg__known(value)
                 ? erg__rounded(erg__larger(erg__smaller(value.real * scale, most), -most))
                 : 0;
    return erg__known(value);
}

#define ADDED(name) name " = coalesce(" name " + excluded." name ", " name ", excluded." name ")"

static void write_cells(erg_minutes *minutes, erg_db *db, int level)
{
    /* clang-format off */
    static const char add[] =
        "INSERT INTO %s VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (start, account) DO UPDATE SET "
        ADDED("gpu_mj") ", " ADDED("cpu_mj") ", " ADDED("gpu_ms") ", " ADDED("held_ms") ", "
        ADDED("unread_ms") ", " ADDED("cost_nano") ", " ADDED("co2e_ug");
    /* clang-format on */
    sqlite3_stmt *statement = erg__db_query(db, for_level(add, level).text, "");
    for (size_t i = 0; statement && !db->failure && i < minutes->cells.count; i++) {
        erg_cell *cell = erg__keyed_at(&minutes->cells, i);
        if (!cell->has_news)
            continue;
        db->api->bind_int64(statement, 1,
                            erg__floor_to(cell->start_s, erg__levels[level].length_s));
        db->api->bind_int64(statement, 2,
                            level == 0 ? id_of(db, cell->account) : cell->account->id);
        for (int column = 0; column < ERG_COLUMNS; column++) {
            int64_t units;
            if (units_of(cell, column, &units))
                db->api->bind_int64(statement, 3 + column, units - cell->stored[column]);
            else
                db->api->bind_null(statement, 3 + column);
        }
        erg__db_run(db, statement);
    }
}

static void write_stretch(erg_db *db, struct erg_kept_stretch *kept)
{
    const erg_stretch *each = &kept->stretch;
    if (kept->is_stored) {
        erg__db_run(db, erg__db_query(db, "UPDATE stretches SET to_ms = ? WHERE id = ?", "ii",
                                      each->to_ms, kept->id));
        if (db->api->changes(db->handle) > 0)
            return;
    }
    erg__db_run(db,
                erg__db_query(db, "INSERT INTO stretches VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                              "iissiiiis", each->from_ms, each->to_ms,
                              erg__break_names[each->after], each->host, (int64_t)each->devices,
                              (int64_t)each->simulated, (int64_t)each->has_rate[ERG_PRICE],
                              (int64_t)each->has_rate[ERG_CARBON], each->currency));
    kept->id = db->api->last_insert_rowid(db->handle);
    kept->is_stored = false;
}

void erg__minutes_write(erg_minutes *minutes, erg_db *db)
{
    for (int level = 0; level < ERG_LEVELS; level++)
        write_cells(minutes, db, level);
    for (size_t i = 0; i < minutes->stretch_count; i++)
        write_stretch(db, &minutes->stretches[i]);
}

static bool has_news(const void *cell, const void *unused)
{
    (void)unused;
    return ((const erg_cell *)cell)->has_news;
}

static bool has_cells(const void *account, const void *unused)
{
    (void)unused;
    return ((const erg_kept_account *)account)->has_cells;
}

void erg__minutes_committed(erg_minutes *minutes)
{
    erg__keys_sift(&minutes->cells, has_news, NULL);
    for (size_t i = 0; i < minutes->accounts.count; i++)
        ((erg_kept_account *)erg__keyed_at(&minutes->accounts, i))->has_cells = false;
    for (size_t i = 0; i < minutes->cells.count; i++) {
        erg_cell *cell = erg__keyed_at(&minutes->cells, i);
        for (int column = 0; column < ERG_COLUMNS; column++)
            units_of(cell, column, &cell->stored[column]);
        cell->has_news = false;
        cell->account->is_stored = cell->account->has_cells = true;
    }
    erg__keys_sift(&minutes->accounts, has_cells, NULL);
    if (minutes->stretch_count == 0)
        return;
    minutes->stretches[0] = minutes->stretches[minutes->stretch_count - 1];
    minutes->stretches[0].is_stored = true;
    minutes->stretch_count = 1;
}

void erg__minutes_trim(erg_db *db, int64_t before_s)
{
    static const char *const of_stretches[] = {
        "DELETE FROM stretches WHERE from_ms < ?1 * 1000 AND to_ms <= ?1 * 1000",
        "UPDATE stretches SET from_ms = ?1 * 1000, follows = NULL WHERE from_ms < ?1 * 1000"};
    before_s = erg__floor_to(before_s, ERG_DAY_S);
    if (erg__db_integer(db, erg__db_query(db, "SELECT min(start) FROM days", ""), before_s) >=
        before_s)
        return;
    for (int level = 0; level < ERG_LEVELS; level++)
        erg__db_run(db, erg__db_query(db, for_level("DELETE FROM %s WHERE start < ?", level).text,
                                      "i", before_s));
    for (size_t i = 0; i < ERG_LENGTH(of_stretches); i++)
        erg__db_run(db, erg__db_query(db, of_stretches[i], "i", before_s));
    erg__db_script(db, "DELETE FROM accounts WHERE id NOT IN (SELECT account FROM days)");
}
