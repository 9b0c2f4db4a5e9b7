#include "store/retention.h"

#include "core/times.h"
#include "store/layout.h"
#include "store/recording.h"
#include "store/totals.h"

#include <stdio.h>

/* For each that is written: a limit that was lowered is reached in steps, and holds up no frame. */
enum { MOST_DROPPED = 200 };

void erg__retention_settle(erg_retention *limits, erg_db *db)
{
    static const struct {
        const char *name;
        int64_t usual;
    } settings[ERG_RETENTION_COUNT] = {
        [ERG_KEEP_S] = {"keep_s", INT64_C(30) * ERG_DAY_S},
        [ERG_KEEP_TOTALS_S] = {"keep_totals_s", ERG_NO_LIMIT},
        [ERG_MAX_BYTES] = {"max_bytes", ERG_NO_LIMIT},
    };
    const char *get = "SELECT ifnull(value, ?) FROM settings WHERE name = ?";
    const char *set = "REPLACE INTO settings VALUES (?, nullif(?, ?))";
    for (int i = 0; i < ERG_RETENTION_COUNT; i++) {
        const char *name = settings[i].name;
        if (limits->of[i] == 0)
            limits->of[i] = erg__db_integer(db, erg__db_query(db, get, "is", ERG_NO_LIMIT, name),
                                            settings[i].usual);
        if (limits->of[i] <= 0)
            erg__db_damaged(db, "its setting %s is not above 0", name);
        erg__db_run(db, erg__db_query(db, set, "sii", name, limits->of[i], ERG_NO_LIMIT));
    }
}

static void drop_frame(erg_db *db, int64_t frame)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        char sql[128];
        snprintf(sql, sizeof sql,
                 "DELETE FROM %s_changes WHERE place >= ?1 * %d AND place < (?1 + 1) * %d",
                 erg__view_name(table), ERG_PLACES_PER_FRAME, ERG_PLACES_PER_FRAME);
        erg__db_run(db, erg__db_query(db, sql, "i", frame));
    }
    erg__db_run(db, erg__db_query(db, "DELETE FROM timeline WHERE frame = ?", "i", frame));
}

static int64_t oldest_frame(erg_db *db)
{
    return erg__db_integer(db, erg__db_query(db, "SELECT min(frame) FROM timeline", ""), 0);
}

/* Bases are numbered as they come, so this looks at no more of them than it drops. */
static void drop_bases(erg_db *db)
{
    int64_t oldest = oldest_frame(db);
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        char sql[256];
        const char *name = erg__view_name(table);
        snprintf(sql, sizeof sql,
                 "DELETE FROM %s_bases WHERE base < ifnull((SELECT base FROM %s_bases"
                 " WHERE frame > ? - %d ORDER BY base LIMIT 1), 9e18)",
                 name, name, ERG_BASE_FRAMES);
        erg__db_run(db, erg__db_query(db, sql, "i", oldest));
    }
}

static bool has_passed(int64_t age_s, int64_t now_ns)
{
    return age_s < now_ns / ERG_NS_PER_S;
}

static int drop_old(erg_db *db, int64_t before_ns, int64_t newest)
{
    const char *sql = "SELECT frame FROM timeline WHERE time < ? AND frame != ? LIMIT 1";
    erg_time_text before = erg__time_text(before_ns);
    int dropped = 0;
    for (; dropped < MOST_DROPPED; dropped++) {
        int64_t frame = erg__db_integer(db, erg__db_query(db, sql, "si", before.text, newest), 0);
        if (frame == 0)
            break;
        drop_frame(db, frame);
    }
    return dropped;
}

static int64_t pragma(erg_db *db, const char *sql)
{
    return erg__db_integer(db, erg__db_query(db, sql, ""), 1);
}

static int64_t used_pages(erg_db *db)
{
    return pragma(db, "PRAGMA page_count") - pragma(db, "PRAGMA freelist_count");
}

static bool shrink(erg_db *db, int64_t most_pages, int64_t newest)
{
    int64_t oldest = 0;
    for (int i = 0; i < MOST_DROPPED && used_pages(db) > most_pages; i++) {
        if ((oldest = oldest_frame(db)) == newest)
            break;
        drop_frame(db, oldest);
        drop_bases(db);
    }
    /* Free pages are used again. They go back to the disk only where the file is too large. */
    for (int i = 0; i < 5 * MOST_DROPPED && pragma(db, "PRAGMA page_count") > most_pages &&
                    pragma(db, "PRAGMA freelist_count") > 0 && !db->failure;
         i++)
        erg__db_script(db, "PRAGMA incremental_vacuum(1)");
    return oldest != newest;
}

bool erg__retention_apply(const erg_retention *limits, erg_db *db, int64_t now_ns, int64_t newest)
{
    int64_t keep_s = limits->of[ERG_KEEP_S], most_bytes = limits->of[ERG_MAX_BYTES];
    if (has_passed(keep_s, now_ns) && drop_old(db, now_ns - keep_s * ERG_NS_PER_S, newest) > 0)
        drop_bases(db);
    if (has_passed(limits->of[ERG_KEEP_TOTALS_S], now_ns))
        erg__minutes_trim(db, now_ns / ERG_NS_PER_S - limits->of[ERG_KEEP_TOTALS_S]);
    return most_bytes == ERG_NO_LIMIT ||
           shrink(db, most_bytes / pragma(db, "PRAGMA page_size"), newest);
}
