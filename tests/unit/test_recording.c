/* Frames through a recording and back, on a clock that the tests own. */
#include "testing.h"

#include "busy_machine.h"
#include "core/times.h"
#include "export/json.h"
#include "spelled_frame.h"
#include "store/layout.h"
#include "store/recorder.h"
#include "store/replay.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define START_S INT64_C(1772323200)

static struct {
    char path[1024];
    erg_buffer why;
    busy_machine *machine;
    erg_recorder *recorder;
    erg_db *db;
    erg_feed *feed;
    erg_player *player;
    uint64_t sequence;
} w;

static int set_up(void **unused __attribute__((unused)))
{
    char folder[900];
    size_t size = sizeof folder;
    memset(&w, 0, sizeof w);
    assert_int_equal(uv_os_tmpdir(folder, &size), 0);
    snprintf(w.path, sizeof w.path, "%s/ergtop #%d %lld%%41.db", folder, (int)uv_os_getpid(),
             (long long)erg__os_wall_ns());
    return 0;
}

static int tear_down(void **unused __attribute__((unused)))
{
    if (w.feed)
        w.feed->close(w.feed);
    erg__db_close(w.db);
    erg__os_file_remove(w.path);
    erg__buffer_free(&w.why);
    return 0;
}

/* A session is one transaction here, for speed. */
static void begin(erg_recorder_options options, busy_options machine)
{
    w.recorder = erg__recorder_open(w.path, &options, &w.why);
    assert_string_equal(erg__buffer_text(&w.why), "");
    erg__db_script(erg__recorder_db(w.recorder), "BEGIN");
    w.machine = busy_open(machine);
}

static busy_options small(int64_t start_s)
{
    return (busy_options){2, 6, start_s, 10, 600};
}

static void add(erg_frame *frame)
{
    assert_int_equal(erg__recorder_add(w.recorder, frame, &w.why), ERG_OK);
    erg_frame_release(frame);
}

static void record(int frames)
{
    while (frames-- > 0)
        add(busy_frame(w.machine));
}

static void end(void)
{
    erg__db_script(erg__recorder_db(w.recorder), "COMMIT");
    assert_true(erg__recorder_close(w.recorder, &w.why));
    busy_close(w.machine);
}

static int64_t ask(const char *sql)
{
    erg_db *db = erg__recording_open(w.path, &w.why);
    int64_t answer = erg__db_integer(db, erg__db_query(db, sql, ""), -1);
    assert_true(erg__db_fine(db, &w.why));
    erg__db_close(db);
    return answer;
}

static void play(int lead_frames)
{
    w.db = erg__recording_open(w.path, &w.why);
    erg_entries entries = erg__entries(w.db, INT64_MIN, INT64_MAX);
    erg_entry first = erg__entry_after(&entries, 0);
    w.feed =
        erg__replay_open(&entries, &first, &(erg_replay_options){lead_frames, false}, &w.player);
    w.player->paused = true;
}

/* The feed keeps it until the next. NULL if none is due. */
static const erg_frame *next(void)
{
    const erg_frame *frame;
    w.feed->next(w.feed, w.sequence, 0, &frame);
    erg__db_fine(w.db, &w.why);
    assert_string_equal(erg__buffer_text(&w.why), "");
    w.sequence += frame != NULL;
    erg_frame_release(frame);
    return frame;
}

static int64_t seconds_in(const erg_frame *frame)
{
    return erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_TIME].integer / ERG_NS_PER_S - START_S;
}

static int count_frames(void)
{
    int count = 0;
    for (play(0); next();)
        count++;
    return count;
}

/* ---- Equality ---- */

static void describe(erg_buffer *out, const erg_frame *frame)
{
    erg_fields all = spell_fields("all");
    erg__json_fields(&all);
    erg__put_format(out, "%d ", frame->driver_broken);
    erg__put_json(out, frame, &all);
}

static void spoil(erg_frame *frame, uint64_t *seed)
{
    static const double reals[] = {0,         -0.0004, 0.0005,       0.0015,           -17.25,
                                   1234.5675, 9.9995,  4.6e6 + 1e-9, 987654321098765.0};
    static const int64_t integers[] = {0, 1, -1, 1023, 1025, 99999999999999};
    static const char *const texts[] = {
        "", "0", "1e3", "{\"a\":1}", "'); --\n\x1b[2J", "caf\xc3\xa9 \xff"};
    static const erg_table_id tables[] = {ERG_FRAME, ERG_HOST, ERG_CPUS, ERG_GPUS, ERG_PROCESSES};
    erg_table_id table = tables[random_below(seed, ERG_LENGTH(tables))];
    int first = table == ERG_PROCESSES ? ERG_PROCESS_PPID
                : table == ERG_FRAME   ? ERG_FRAME_PRICE
                                       : 1;
    int id = first + (int)random_below(seed, (uint32_t)erg__tables[table].width - first);
    erg_value *row =
        erg__edit_row(frame, table, random_below(seed, (uint32_t)erg__rows(frame, table)));
    erg_type type = erg__metric(table, id)->type;
    erg_status status = random_below(seed, ERG_FAILED + 1);
    if (status != ERG_OK && random_below(seed, 2))
        row[id] = erg__missing(status);
    else if (type == ERG_TYPE_REAL)
        row[id] = erg__real(reals[random_below(seed, ERG_LENGTH(reals))]);
    else if (type == ERG_TYPE_TEXT)
        row[id] = erg__frame_text(frame, texts[random_below(seed, ERG_LENGTH(texts))]);
    else if (erg__holds_text(erg__metric(table, id)))
        row[id] = erg__text(random_below(seed, 2) ? "" : type == ERG_TYPE_WORDS ? "a;b" : "7;;0");
    else
        row[id] = erg__integer(integers[random_below(seed, type == ERG_TYPE_BOOL ? 2 : 6)]);
}

static void add_rare_rows(erg_frame *frame)
{
    erg_frame *rare =
        SPELL_FRAME("instances|gpu=1|index=0|memory_used_bytes=5", "xids|gpu=0|code=31|count=2",
                    "tree|id=a|pid=1|cpu_percent=2.5", "notices|source=s|status=denied|message=m");
    static const erg_table_id tables[] = {ERG_INSTANCES, ERG_XIDS, ERG_TREE, ERG_NOTICES};
    for (size_t i = 0; i < ERG_LENGTH(tables); i++)
        erg__frame_copy_row(frame, tables[i], erg__row(rare, tables[i], 0));
    frame->driver_broken = true;
    erg_frame_release(rare);
}

TEST(replayed_frames_equal_the_recorded_ones)
{
    enum { FRAMES = 1100 }; /* so that the bases are renewed */
    static erg_buffer recorded[FRAMES];
    uint64_t seed = 7;
    begin((erg_recorder_options){0}, small(START_S));
    for (int i = 0; i < FRAMES; i++) {
        if (i % 100 == 50)
            busy_step_wall_clock(w.machine, i % 200 == 50 ? -3600 : 900);
        erg_frame *frame = busy_frame(w.machine);
        for (uint32_t spoilt = i % 2 ? random_below(&seed, 12) : 0; spoilt > 0; spoilt--)
            spoil(frame, &seed);
        if (i % 7 < 2)
            add_rare_rows(frame);
        describe(&recorded[i], frame);
        add(frame);
    }
    end();

    play(0);
    for (int i = 0; i < FRAMES; i++) {
        erg_buffer replayed = {0};
        describe(&replayed, next());
        assert_string_equal(replayed.data, recorded[i].data);
        erg__buffer_free(&replayed);
        erg__buffer_free(&recorded[i]);
    }
    assert_null(next());
}

TEST(one_frame_is_kept_in_each_interval_and_the_last)
{
    begin((erg_recorder_options){0}, (busy_options){1, 1, START_S, 1, 600});
    record(35);
    end();
    play(0);
    static const int64_t expected_s[] = {0, 10, 20, 30, 34};
    for (size_t i = 0; i < ERG_LENGTH(expected_s); i++)
        assert_int_equal(seconds_in(next()), expected_s[i]);
    assert_null(next());
}

/* ---- Retention ---- */

TEST(old_frames_go_and_then_their_bases)
{
    int64_t bases[3];
    for (int round = 0; round < 3; round++) {
        /* The file remembers the limit. */
        begin((erg_recorder_options){.limits.of[ERG_KEEP_S] = round == 0 ? 995 : 0},
              (busy_options){1, 2, START_S + round * INT64_C(11000), 10, 600});
        record(1100);
        end();
        bases[round] = ask("SELECT count(*) FROM processes_bases");
        assert_int_equal(ask("SELECT count(*) FROM timeline"), 100);
        assert_true(ask("SELECT count(*) FROM processes_changes") <= 200);
    }
    assert_true(bases[2] < bases[0] * 2);
    assert_true(ask("SELECT min(frame) FROM processes_bases") > 2100);
    assert_int_equal(count_frames(), 100);
}

TEST(a_clock_that_leaps_ahead_drops_nothing)
{
    begin((erg_recorder_options){0}, small(START_S));
    record(5);
    busy_step_wall_clock(w.machine, INT64_C(400) * ERG_DAY_S);
    record(5);
    end();
    assert_int_equal(count_frames(), 10);
}

TEST(a_clock_that_stays_ahead_is_believed_after_a_day)
{
    const erg_recorder_options hourly = {.interval_ns = ERG_HOUR_S * ERG_NS_PER_S,
                                         .limits.of[ERG_KEEP_S] = 9000};
    begin(hourly, (busy_options){1, 1, 100, ERG_HOUR_S, 600}); /* a board without a battery */
    record(2);
    busy_step_wall_clock(w.machine, START_S);
    record(30);
    end();
    assert_int_equal(count_frames(), 3);
}

TEST(rows_that_always_move_need_no_column_for_runs)
{
    begin((erg_recorder_options){0}, small(START_S));
    record(5);
    end();
    assert_int_equal(
        ask("SELECT count(*) FROM pragma_table_info('processes_changes') WHERE name = 'more'"), 0);
}

TEST(the_file_keeps_to_its_size_and_shrinks_to_a_smaller_one)
{
    const busy_options large = {8, 64, START_S, 10, INT64_C(6) * ERG_HOUR_S};
    const char *size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    begin((erg_recorder_options){.limits.of[ERG_MAX_BYTES] = 1200000}, large);
    record(300);
    end();
    assert_in_range(ask(size), 1100000, 1200000);
    assert_true(ask("SELECT min(frame) FROM timeline") > 50);

    begin((erg_recorder_options){.limits.of[ERG_MAX_BYTES] = 800000}, large);
    record(3);
    end();
    assert_in_range(ask(size), 700000, 800000);
    assert_int_equal(ask("SELECT max(frame) FROM timeline"), 303);
    assert_in_range(count_frames(), 30, 150);
}

TEST(a_size_that_cannot_be_kept_is_said_once)
{
    begin((erg_recorder_options){.limits.of[ERG_MAX_BYTES] = 5000}, small(START_S));
    record(3);
    end();
    const char *said = strstr(w.why.data, "is over its --max-size");
    assert_true(said && !strstr(said + 1, "is over"));
    erg__buffer_clear(&w.why);
    assert_int_equal(count_frames(), 1);
}

/* ---- The player ---- */

static void expect(int64_t seconds, erg_break broken, int64_t break_s)
{
    assert_int_equal(seconds_in(next()), seconds);
    assert_int_equal(w.player->broken, broken);
    if (broken > ERG_BREAK_JUMP)
        assert_true(llabs(w.player->break_ns - break_s * ERG_NS_PER_S) < ERG_NS_PER_S / 10);
}

TEST(gaps_steps_and_restarts_are_told_apart)
{
    begin((erg_recorder_options){0}, small(START_S));
    record(2);
    for (int lost = 0; lost < 3; lost++)
        erg_frame_release(busy_frame(w.machine));
    record(1);
    busy_step_wall_clock(w.machine, -45);
    record(1);
    end();
    begin((erg_recorder_options){0}, small(START_S + 600));
    record(1);
    end();

    play(0);
    expect(0, ERG_BREAK_JUMP, 0);
    expect(10, ERG_BREAK_NONE, 0);
    expect(50, ERG_BREAK_GAP, 40);
    expect(15, ERG_BREAK_CLOCK, -45);
    expect(600, ERG_BREAK_RESTART, 585);
    assert_true(w.player->at_end);
    assert_true(
        w.player->covers(w.player, (START_S + 55) * ERG_NS_PER_S, (START_S + 90) * ERG_NS_PER_S));
    assert_false(
        w.player->covers(w.player, (START_S + 90) * ERG_NS_PER_S, (START_S + 590) * ERG_NS_PER_S));
}

TEST(a_move_brings_the_frames_that_led_up_to_it)
{
    begin((erg_recorder_options){0}, small(START_S));
    record(30);
    end();
    play(2);
    expect(0, ERG_BREAK_JUMP, 0);
    assert_null(next());

    w.player->seek(w.player, (START_S + 205) * ERG_NS_PER_S, false);
    expect(180, ERG_BREAK_JUMP, 0);
    expect(190, ERG_BREAK_NONE, 0);
    assert_true(w.player->catching_up);
    expect(200, ERG_BREAK_NONE, 0);
    assert_false(w.player->catching_up);
    assert_null(next());

    w.player->step(w.player, 1);
    expect(210, ERG_BREAK_NONE, 0);
    w.player->step(w.player, -1);
    w.player->step(w.player, -1);
    expect(170, ERG_BREAK_JUMP, 0);
    expect(180, ERG_BREAK_NONE, 0);
    expect(190, ERG_BREAK_NONE, 0);
    assert_null(next());
    assert_null(w.feed->signal);
}

/* ---- Formats ---- */

static void first_step(erg_db *db)
{
    erg__db_script(db, "CREATE TABLE t (a); INSERT INTO t VALUES (4)");
}

static void second_step(erg_db *db)
{
    erg__db_script(db, "ALTER TABLE t ADD b DEFAULT 3");
}

static void failing_step(erg_db *db)
{
    erg__db_script(db, "DELETE FROM t; no such statement");
}

TEST(a_file_is_migrated_whole_or_not_at_all)
{
    static void (*const steps[])(erg_db *) = {first_step, second_step, failing_step};
    erg_db_format format = {"thing", NULL, 77, steps, 1};
    erg__db_close(erg__db_write(&format, w.path, ERG_READERS_OWNER, &w.why));
    format.version = 3;
    assert_null(erg__db_write(&format, w.path, ERG_READERS_OWNER, &w.why));

    format.version = 2;
    erg_db *db = erg__db_read(&format, w.path, &w.why);
    assert_int_equal(db->version, 1);
    erg__db_close(db);
    db = erg__db_write(&format, w.path, ERG_READERS_OWNER, &w.why);
    assert_int_equal(erg__db_integer(db, erg__db_query(db, "SELECT a * b FROM t", ""), 0), 12);
    erg__db_close(db);

    format.version = 1;
    assert_null(erg__db_read(&format, w.path, &w.why));
    assert_non_null(strstr(w.why.data, "is a thing from a newer ergtop"));
}

TEST(a_frame_with_the_most_rows_is_kept_whole)
{
    begin((erg_recorder_options){0}, small(START_S));
    erg_frame *frame = busy_frame(w.machine);
    while (erg__rows(frame, ERG_NOTICES) < ERG_PLACES_PER_FRAME)
        erg__frame_add_notice(frame, "test", ERG_FAILED, -1, "Row %zu.",
                              erg__rows(frame, ERG_NOTICES));
    add(frame);
    end();
    play(0);
    assert_int_equal(erg__rows(next(), ERG_NOTICES), ERG_PLACES_PER_FRAME);
}

TEST(a_frame_with_too_many_rows_is_refused_whole)
{
    begin((erg_recorder_options){0}, small(START_S));
    erg_frame *frame = busy_frame(w.machine);
    while (erg__rows(frame, ERG_NOTICES) <= ERG_PLACES_PER_FRAME)
        erg__frame_add_notice(frame, "test", ERG_FAILED, -1, "One more.");
    assert_int_equal(erg__recorder_add(w.recorder, frame, &w.why), ERG_FAILED);
    assert_non_null(strstr(w.why.data, "a frame has over 65536 rows of notices"));
    erg_frame_release(frame);
    erg__recorder_close(w.recorder, &w.why);
    busy_close(w.machine);
    assert_int_equal(ask("SELECT count(*) FROM timeline"), 0);
}

#define ON_A_FILE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_FILE(replayed_frames_equal_the_recorded_ones),
        ON_A_FILE(one_frame_is_kept_in_each_interval_and_the_last),
        ON_A_FILE(old_frames_go_and_then_their_bases),
        ON_A_FILE(a_clock_that_leaps_ahead_drops_nothing),
        ON_A_FILE(a_clock_that_stays_ahead_is_believed_after_a_day),
        ON_A_FILE(rows_that_always_move_need_no_column_for_runs),
        ON_A_FILE(the_file_keeps_to_its_size_and_shrinks_to_a_smaller_one),
        ON_A_FILE(a_size_that_cannot_be_kept_is_said_once),
        ON_A_FILE(gaps_steps_and_restarts_are_told_apart),
        ON_A_FILE(a_move_brings_the_frames_that_led_up_to_it),
        ON_A_FILE(a_file_is_migrated_whole_or_not_at_all),
        ON_A_FILE(a_frame_with_the_most_rows_is_kept_whole),
        ON_A_FILE(a_frame_with_too_many_rows_is_refused_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
