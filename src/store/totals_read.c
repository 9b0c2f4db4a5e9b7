/* A recording as the source of a report. Each period is covered by the coarsest rows that fit, so
 * a month costs little more than a day. Nothing in the file is trusted. */
#include "core/index.h"
#include "core/predicates.h"
#include "core/text.h"
#include "report/report_parts.h"
#include "store/totals_parts.h"

#include <stdio.h>
#include <stdlib.h>

/* The years 1970 to 2200, and far more of SQLite's steps than a century of totals takes. */
#define LAST_MS INT64_C(7258118400000)
#define MOST_STEPS INT64_C(2000000000)

typedef struct {
    erg_report_source source;
    erg_db *db;
    erg_report_account *accounts;
    size_t account_capacity;
    erg_index places; /* of the accounts, by id */
    bool energy_alone;
} reader;

static int find_word(const char *word, const char *const *words, int count)
{
    for (int i = 0; i < count; i++)
        if (words[i] && strcmp(word, words[i]) == 0)
            return i;
    return -1;
}

static bool list(erg_report_source *source, erg_report *report, erg_buffer *why)
{
    erg_db *db = ((reader *)source)->db;
    sqlite3_stmt *row = erg__db_query(db,
                                      "SELECT from_ms, to_ms, follows, devices, simulated, "
                                      "has_price, has_carbon, currency, host FROM stretches",
                                      "");
    while (!report->failed && erg__db_next(db, row)) {
        int after = find_word(erg__db_text(db, row, 2), erg__break_names, ERG_BREAK_COUNT);
        erg_stretch each = {
            .from_ms = db->api->column_int64(row, 0),
            .to_ms = db->api->column_int64(row, 1),
            .after = after < 0 ? ERG_BREAK_NONE : (erg_break)after,
            .devices = (int)db->api->column_int64(row, 3),
            .simulated = db->api->column_int64(row, 4) != 0,
            .has_rate = {db->api->column_int64(row, 5) != 0, db->api->column_int64(row, 6) != 0},
        };
        erg__copy_text(each.currency, sizeof each.currency, erg__db_text(db, row, 7));
        erg__copy_text(each.host, sizeof each.host, erg__db_text(db, row, 8));
        if (each.from_ms < 0 || each.to_ms < each.from_ms || each.to_ms > LAST_MS)
            erg__db_damaged(db, "a row of stretches has impossible times");
        else
            erg__report_add_stretch(report, &each);
    }
    return erg__db_fine(db, why);
}

static const char *text_or_null(erg_db *db, sqlite3_stmt *row, int column)
{
    return db->api->column_type(row, column) == SQLITE_NULL ? NULL : erg__db_text(db, row, column);
}

static bool read_facts(erg_db *db, sqlite3_stmt *row, erg_by by, erg_account_facts *facts)
{
    int part = find_word(erg__db_text(db, row, ERG_ACCOUNT_PART), erg__part_names, ERG_PART_COUNT);
    if (part < 0 || !erg__read_device_name(erg__db_text(db, row, ERG_ACCOUNT_DEVICE), facts))
        return false;
    facts->part = (erg_part)part;
    facts->uuid = text_or_null(db, row, ERG_ACCOUNT_UUID);
    facts->name = text_or_null(db, row, ERG_ACCOUNT_NAME);
    for (int i = 0; i < ERG_METHODS; i++)
        if (erg__has_word(erg__text(erg__db_text(db, row, ERG_ACCOUNT_METHOD)),
                          erg__method_words[i]))
            facts->methods |= 1U << i;
    const char *key = by == ERG_BY_GPU ? NULL : text_or_null(db, row, (int)by);
    bool hidden =
        erg__has_word(erg__text(erg__db_text(db, row, ERG_ACCOUNT_HIDDEN)), erg__by_names[by]);
    facts->key = key ? erg__text(key) : erg__missing(hidden ? ERG_HIDDEN : ERG_NONE);
    return true;
}

static const erg_report_account *account_of(reader *self, erg_report *report, int64_t id)
{
    erg_db *db = self->db;
    size_t place = erg__index_find(&self->places, (uint64_t)id);
    if (place != ERG_NO_PLACE)
        return &self->accounts[place];
    place = self->places.count;
    if (!ERG_RESERVE(self->accounts, self->account_capacity, place + 1))
        return NULL;
    erg_report_account *account = &self->accounts[place];
    *account = (erg_report_account){0};
    sqlite3_stmt *row =
        erg__db_query(db, "SELECT " ERG_ACCOUNT_COLUMNS " FROM accounts WHERE id = ?", "i", id);
    erg_account_facts facts = {0};
    if (erg__db_next(db, row) && read_facts(db, row, report->query.by, &facts))
        *account = erg__report_account(report, &facts);
    else
        erg__db_damaged(db, "account %lld is missing or makes no sense", (long long)id);
    if (row)
        db->api->reset(row);
    return account->device && erg__index_put(&self->places, (uint64_t)id, place) ? account : NULL;
}

static void read_rows(reader *self, erg_report *report, int level, int64_t from_s, int64_t to_s)
{
    erg_db *db = self->db;
    int columns = self->energy_alone ? ERG_COLUMN_CPU_MJ + 1 : ERG_COLUMNS;
    char sql[160];
    snprintf(sql, sizeof sql,
             "SELECT account, gpu_mj, cpu_mj%s FROM %s WHERE start >= ? AND start < ?",
             self->energy_alone ? "" : ", gpu_ms, held_ms, unread_ms, cost_nano, co2e_ug",
             erg__levels[level].table);
    sqlite3_stmt *row = from_s < to_s ? erg__db_query(db, sql, "ii", from_s, to_s) : NULL;
    while (erg__db_next(db, row)) {
        const erg_report_account *account = account_of(self, report, db->api->column_int64(row, 0));
        if (!account) {
            erg__db_out_of_memory(db); /* unless it has failed already */
            continue;
        }
        erg_sums sums = {0};
        for (int column = 0; column < columns; column++) {
            double scale;
            erg_value *value = erg__column_of(&sums, column, account->device->kind, &scale);
            int64_t units = db->api->column_int64(row, 1 + column);
            if (units != 0 || db->api->column_type(row, 1 + column) != SQLITE_NULL)
                *value = erg__real((double)units / scale);
        }
        if (self->energy_alone)
            erg__report_charge(report, *account, erg__energy_j(sums.amounts));
        else
            erg__report_book(report, *account, &sums);
    }
}

/* Each level has the two ends that the next cannot cover. */
static bool read_period(erg_report_source *source, erg_report *report, int64_t from_s, int64_t to_s,
                        erg_buffer *why)
{
    reader *self = (reader *)source;
    int level = 0;
    for (int next = 1; next < ERG_LEVELS; next++) {
        if (erg__levels[next].version > self->db->version)
            continue;
        int64_t length_s = erg__levels[next].length_s;
        int64_t inner_from_s = erg__floor_to(from_s + length_s - 1, length_s);
        int64_t inner_to_s = erg__floor_to(to_s, length_s);
        if (inner_from_s >= inner_to_s)
            break;
        read_rows(self, report, level, from_s, inner_from_s);
        read_rows(self, report, level, inner_to_s, to_s);
        from_s = inner_from_s;
        to_s = inner_to_s;
        level = next;
    }
    read_rows(self, report, level, from_s, to_s);
    return erg__db_fine(self->db, why);
}

static bool read_energy(erg_report_source *source, erg_report *report, int64_t from_s, int64_t to_s,
                        erg_buffer *why)
{
    reader *self = (reader *)source;
    self->energy_alone = true;
    bool fine = read_period(source, report, from_s, to_s, why);
    self->energy_alone = false;
    return fine;
}

bool erg__minutes_report(erg_db *db, erg_report *report, erg_buffer *why)
{
    reader self = {{ERG_MINUTE_S, list, read_period, read_energy}, .db = db};
    erg__db_limit(db, MOST_STEPS);
    erg__db_script(db, "BEGIN");
    bool made = erg__report_make(report, &self.source, why);
    erg__db_recover(db);
    free(self.accounts);
    erg__index_free(&self.places);
    return made;
}
