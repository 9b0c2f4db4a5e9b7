#include "store/recording.h"

#include "core/text.h"
#include "core/times.h"
#include "export/format.h"
#include "store/totals.h"

#include <string.h>

/* The tables and views of the frames' figures follow from the metric table: see layout.h. */
static void make_version_1(erg_db *db)
{
    erg__db_script(db, "CREATE TABLE sessions (\n"
                       "  id INTEGER PRIMARY KEY,\n"
                       "  started TEXT NOT NULL,\n"
                       "  ended TEXT, -- NULL while it runs, and if it was killed or failed\n"
                       "  host TEXT,\n"
                       "  simulated INTEGER NOT NULL,\n"
                       "  interval_s REAL NOT NULL,\n"
                       "  version TEXT NOT NULL);\n"
                       "CREATE TABLE timeline (\n"
                       "  frame INTEGER PRIMARY KEY,\n"
                       "  session INTEGER NOT NULL REFERENCES sessions,\n"
                       "  time TEXT NOT NULL,\n"
                       "  clock_ms INTEGER NOT NULL, -- since the session began; it never steps\n"
                       "  driver_broken INTEGER NOT NULL);\n"
                       "CREATE INDEX timeline_by_time ON timeline (time);\n"
                       "CREATE TABLE metrics (\n"
                       "  view TEXT NOT NULL,\n"
                       "  key TEXT NOT NULL,\n"
                       "  help TEXT NOT NULL,\n"
                       "  formula TEXT NOT NULL, -- its column in the view\n"
                       "  UNIQUE (view, key));\n"
                       "CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID");
    erg__minutes_create(db);
}

static void (*const steps[])(erg_db *db) = {make_version_1, erg__minutes_add_quarters};

const erg_db_format erg__recording_format = {
    .noun = "recording",
    .writer = "recorder",
    .application_id = 0x45726752, /* "ErgR" */
    .steps = steps,
    .version = ERG_LENGTH(steps),
};

erg_db *erg__recording_open(const char *path, erg_buffer *why)
{
    return erg__db_read(&erg__recording_format, path, why);
}

erg_time_text erg__time_text(int64_t wall_ns)
{
    erg_time_text time;
    erg_buffer text = {0};
    erg__put_utc(&text, wall_ns);
    erg__copy_text(time.text, sizeof time.text, erg__buffer_text(&text));
    erg__buffer_free(&text);
    return time;
}

bool erg__time_of_text(const char *text, int64_t *wall_ns)
{
    enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, MS, PARTS };
    int parts[PARTS] = {0}, part = 0;
    for (const char *shape = "0000-00-00T00:00:00.000Z"; *shape; shape++, text++) {
        if (*shape == '0' && *text >= '0' && *text <= '9')
            parts[part] = parts[part] * 10 + *text - '0';
        else if (*text == *shape)
            part++;
        else
            return false;
    }
    /* The years leave room for the difference of two times in 64 bits. */
    if (*text || parts[YEAR] < 1900 || parts[YEAR] > 2150 || parts[MONTH] < 1 || parts[MONTH] > 12)
        return false;
    int64_t hours = erg__days(parts[YEAR], parts[MONTH], parts[DAY]) * 24 + parts[HOUR];
    *wall_ns = (((hours * 60 + parts[MINUTE]) * 60 + parts[SECOND]) * 1000 + parts[MS]) * 1000000;
    return true;
}
