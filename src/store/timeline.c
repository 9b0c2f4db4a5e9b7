#include "store/timeline.h"

#include "core/times.h"

#include <string.h>

#define SELECT_ENTRY \
    "SELECT frame, session, time, clock_ms, driver_broken," \
    " (SELECT interval_s FROM sessions WHERE id = session) FROM timeline "

/* The plus keeps SQLite to the order of the numbers. */
#define IN_PERIOD "+time >= ? AND +time < ? "

static const erg_time_text no_start = {""}, no_end = {"~"};

static void widen(erg_entries *self, sqlite3_stmt *bounds)
{
    while (erg__db_next(self->db, bounds)) {
        if (self->db->api->column_type(bounds, 0) == SQLITE_NULL)
            continue;
        if (self->last == 0)
            self->first = self->db->api->column_int64(bounds, 0);
        self->last = self->db->api->column_int64(bounds, 1);
    }
}

static int64_t newest_frame(erg_db *db)
{
    return erg__db_integer(db, erg__db_query(db, "SELECT max(frame) FROM timeline", ""), 0);
}

erg_entries erg__entries(erg_db *db, int64_t since_ns, int64_t until_ns)
{
    erg_entries self = {.db = db,
                        .since = since_ns == INT64_MIN ? no_start : erg__time_text(since_ns),
                        .until = until_ns == INT64_MAX ? no_end : erg__time_text(until_ns),
                        .newest = newest_frame(db)};
    const char *sql = "SELECT min(+frame), max(+frame) FROM timeline WHERE time >= ? AND time < ?";
    if (since_ns == INT64_MIN && until_ns == INT64_MAX)
        self.last = self.newest;
    else
        widen(&self, erg__db_query(db, sql, "ss", self.since.text, self.until.text));
    return self;
}

void erg__entries_refresh(erg_entries *self)
{
    const char *sql = "SELECT min(frame), max(frame) FROM timeline WHERE frame > ? AND " IN_PERIOD;
    int64_t seen = self->newest;
    self->newest = newest_frame(self->db);
    widen(self, erg__db_query(self->db, sql, "iss", seen, self->since.text, self->until.text));
}

static erg_entry read_entry(erg_db *db, sqlite3_stmt *query)
{
    if (!erg__db_next(db, query))
        return (erg_entry){0};
    const erg_sqlite *api = db->api;
    erg_entry entry = {.frame = api->column_int64(query, 0),
                       .session = api->column_int64(query, 1),
                       .clock_ms = api->column_int64(query, 3),
                       .driver_broken = api->column_int64(query, 4) != 0};
    double interval_s = api->column_double(query, 5);
    bool fine = erg__time_of_text(erg__db_text(db, query, 2), &entry.wall_ns) && entry.frame > 0 &&
                entry.frame <= ERG_MOST_FRAMES && entry.clock_ms >= 0 &&
                entry.clock_ms < INT64_MAX / 2 / ERG_NS_PER_MS && interval_s >= 0.001 &&
                interval_s <= ERG_DAY_S;
    api->reset(query);
    if (fine) {
        entry.interval_ns = (int64_t)(interval_s * 1e9 + 0.5);
        return entry;
    }
    erg__db_damaged(db, "frame %lld has an impossible time, or no session", (long long)entry.frame);
    return (erg_entry){0};
}

erg_entry erg__entry_after(const erg_entries *self, int64_t frame)
{
    const char *sql = SELECT_ENTRY "WHERE frame BETWEEN ? AND ? AND " IN_PERIOD "ORDER BY frame";
    int64_t from = frame < self->first ? self->first : frame + 1;
    return read_entry(self->db, erg__db_query(self->db, sql, "iiss", from, self->last,
                                              self->since.text, self->until.text));
}

erg_entry erg__entry_before(const erg_entries *self, int64_t frame)
{
    const char *sql =
        SELECT_ENTRY "WHERE frame BETWEEN ? AND ? AND " IN_PERIOD "ORDER BY frame DESC";
    int64_t to = frame > self->last ? self->last : frame - 1;
    return read_entry(self->db, erg__db_query(self->db, sql, "iiss", self->first, to,
                                              self->since.text, self->until.text));
}

erg_entry erg__entry_at(const erg_entries *self, int64_t wall_ns, bool or_later)
{
    const char *sql = or_later ? SELECT_ENTRY "WHERE time >= ? AND time < ? ORDER BY time"
                               : SELECT_ENTRY "WHERE time >= ? AND time < ? ORDER BY time DESC";
    erg_time_text time = erg__time_text(or_later ? wall_ns : wall_ns + ERG_NS_PER_MS);
    const char *from = self->since.text, *to = self->until.text;
    if (or_later && strcmp(time.text, from) > 0)
        from = time.text;
    if (!or_later && strcmp(time.text, to) < 0)
        to = time.text;
    return read_entry(self->db, erg__db_query(self->db, sql, "ss", from, to));
}
