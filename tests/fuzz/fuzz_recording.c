/* A recording that is sound to SQLite, but holds values that no recorder wrote. Each line of an
 * input is "TABLE COLUMN VALUE", and replaces the largest value there. */
#include "busy_machine.h"
#include "export/json.h"
#include "fuzz.h"
#include "os/stream.h"
#include "spelled_frame.h"
#include "store/reader.h"
#include "store/recorder.h"
#include "store/recording.h"
#include "store/totals.h"

#define START_S INT64_C(1772323080)
#define PATH "recording/file.db"

enum { FRAMES = 4, INTERVAL_S = 50 };

static void record(erg_buffer *bytes)
{
    erg_buffer why = {0};
    erg_recorder *recorder = erg__recorder_open("first.db", &(erg_recorder_options){0}, &why);
    busy_machine *machine = busy_open((busy_options){1, 2, START_S, INTERVAL_S, 600});
    CHECK(recorder);
    for (int i = 0; i < FRAMES; i++) {
        erg_frame *frame = busy_frame(machine);
        CHECK(erg__recorder_add(recorder, frame, &why) == ERG_OK);
        erg_frame_release(frame);
    }
    busy_close(machine);
    CHECK(erg__recorder_close(recorder, &why));
    CHECK(erg__os_read_input("first.db", ERG_MIB, bytes, &why) == ERG_OK);
}

static void edit(char *text)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz_2";
    erg_buffer why = {0}, sql = {0};
    erg_db *db = erg__db_write(&erg__recording_format, PATH, ERG_READERS_OWNER, &why);
    CHECK(db);
    erg__db_script(db, "PRAGMA synchronous = OFF");
    for (char *value; (value = next_piece(&text, '\n'));) {
        const char *table = next_piece(&value, ' '), *column = next_piece(&value, ' ');
        if (!value || !erg__slice_is_of(erg__slice(table), letters) ||
            !erg__slice_is_of(erg__slice(column), letters))
            continue;
        erg__buffer_clear(&sql);
        erg__put_format(&sql, "UPDATE %s SET %s = ? WHERE %s IS (SELECT max(%s) FROM %s)", table,
                        column, column, column, table);
        erg__db_run(db, erg__db_query(db, sql.data, "s", strcmp(value, "null") ? value : NULL));
        erg__db_recover(db);
    }
    erg__db_close(db);
    erg__buffer_free(&sql);
}

static bool check_frames(erg_db *db)
{
    erg_fields all = spell_fields("all");
    erg_entries entries = erg__entries(db, INT64_MIN, INT64_MAX);
    erg_reader reader = {0};
    erg_buffer text = {0};
    int count = 0;
    for (erg_entry entry = {0}; (entry = erg__entry_after(&entries, entry.frame)).frame; count++) {
        CHECK(count < FRAMES);
        erg_frame *frame = erg__read_frame(&reader, db, &entry);
        if (!frame)
            break;
        CHECK(frame->interval_ns >= 0);
        erg__put_json(&text, frame, &all);
        check_json(&text);
        erg_frame_release(frame);
    }
    erg__reader_free(&reader);
    return check_outcome(erg__db_fine(db, &text), &text);
}

static bool check_totals(erg_db *db, size_t variety)
{
    erg_buffer why = {0};
    erg_report report = {.query = {.by = (erg_by)(variety % ERG_BY_COUNT),
                                   .now_ms = (START_S + ERG_DAY_S) * 1000,
                                   .zone.kind = ERG_ZONE_FIXED,
                                   .wants_bins = variety % 2}};
    bool made = check_outcome(erg__minutes_report(db, &report, &why), &why);
    if (made)
        check_report(&report);
    erg__report_free(&report);
    return made;
}

static bool run_recording(char *text, size_t length)
{
    static erg_buffer first;
    if (!first.data)
        record(&first);
    remove_tree("recording");
    write_file(PATH, first.data, first.length);
    edit(text);
    erg_buffer why = {0};
    erg_db *db = erg__recording_open(PATH, &why);
    CHECK(db);
    bool has_frames = check_frames(db);
    erg__db_recover(db);
    bool has_totals = check_totals(db, length);
    erg__db_close(db);
    return has_frames && has_totals;
}

/* clang-format off */
const fuzz_target recording_targets[] = {
    {"recording", run_recording, SEEDS(
        SEED("timeline time 2026-03-01T00:01:00.250Z\ntimeline clock_ms 180250\n"
             "timeline frame 4\nsessions interval_s 50\n"
             "gpus_bases power_w 70.5\ngpus_bases missing {\"fan_percent\":\"denied\"}\n"
             "processes_bases pid 4812\nprocesses_changes base 1\n"),
        SEED("stretches to_ms 1772323290000\nstretches from_ms 1772323080000\n"
             "stretches devices 2\nstretches currency EUR\nstretches has_price 1\n"
             "accounts device gpu1\naccounts user <node>\naccounts hidden job\n"
             "minutes gpu_mj 9000\nminutes gpu_ms 60000\nminutes start 1772323260\n"
             "quarters cost_nano 5\nhours cpu_mj 7\ndays gpu_mj 9000\n")),
     .brief_runs = 40},
    {0},
};
/* clang-format on */
