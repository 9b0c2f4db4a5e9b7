/* From frames, through a real file, to reports. */
#include "core/when.h"
#include "os/os.h"
#include "report/figures.h"
#include "restless_machine.h"
#include "store/recording.h"
#include "store/totals.h"
#include "testing.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MARCH_28 = 1774656000, OCTOBER_24 = 1792800000 }; /* 2026, at midnight UTC */

static const erg_zone berlin = {ERG_ZONE_EUROPE, ERG_HOUR_S, NULL};

static struct {
    char folder[1100], path[1200];
    erg_db *db;
    erg_minutes minutes;
    restless_machine machine;
    double counted_j; /* by monitors that have stopped */
    erg_rates *price;
    erg_report report;
    erg_buffer why;
} w;

static int set_up(void **unused __attribute__((unused)))
{
    char base[1024];
    size_t size = sizeof base;
    uv_fs_t request;
    memset(&w, 0, sizeof w);
    assert_int_equal(uv_os_tmpdir(base, &size), 0);
    snprintf(w.folder, sizeof w.folder, "%s/ergtop-report-XXXXXX", base);
    assert_int_equal(uv_fs_mkdtemp(NULL, &request, w.folder, NULL), 0);
    snprintf(w.folder, sizeof w.folder, "%s", request.path);
    uv_fs_req_cleanup(&request);
    snprintf(w.path, sizeof w.path, "%s/file.db", w.folder);
    w.db = erg__db_write(&erg__recording_format, w.path, ERG_READERS_OWNER, &w.why);
    assert_non_null(w.db);
    erg__db_script(w.db, "PRAGMA synchronous = OFF");
    w.machine = (restless_machine){.seed = 11, .wall_ns = MARCH_28 * ERG_NS_PER_S};
    return 0;
}

static void remove_file(const char *name, void *unused __attribute__((unused)))
{
    snprintf(w.path, sizeof w.path, "%s/%.40s", w.folder, name);
    remove(w.path);
}

static int tear_down(void **unused __attribute__((unused)))
{
    uv_fs_t request;
    erg__report_free(&w.report);
    erg__rates_release(w.price);
    erg__buffer_free(&w.why);
    erg__db_close(w.db);
    erg__os_list(w.folder, remove_file, NULL);
    uv_fs_rmdir(NULL, &request, w.folder, NULL);
    uv_fs_req_cleanup(&request);
    return 0;
}

static void save(bool commits)
{
    erg__db_script(w.db, "BEGIN");
    erg__minutes_write(&w.minutes, w.db);
    erg__db_script(w.db, commits ? "COMMIT" : "ROLLBACK");
    if (!erg__db_fine(w.db, &w.why))
        fail_msg("%s", w.why.data);
    if (commits)
        erg__minutes_committed(&w.minutes);
}

/* Now and then a transaction fails. */
static void record(int frames, int64_t each_ms)
{
    for (int i = 0; i < frames; i++) {
        w.machine.model.cost.rates[ERG_PRICE] = w.price;
        w.machine.interval_ns = 60 * ERG_NS_PER_S;
        restless_step(&w.machine, each_ms);
        assert_true(erg__minutes_observe(&w.minutes, w.machine.frame));
        if (random_below(&w.machine.seed, 10) == 0)
            save(random_below(&w.machine.seed, 3) > 0);
    }
}

/* The counters can be read in a monitor's first second, and at its end. */
static void record_steadily(int frames, int64_t each_ms)
{
    bool was_steady = w.machine.is_steady;
    w.machine.is_steady = true;
    record(frames, each_ms);
    w.machine.is_steady = was_steady;
}

static void stop(void)
{
    save(true);
    w.counted_j += w.machine.counted_j;
    erg__minutes_free(&w.minutes);
    restless_stop(&w.machine);
}

static const erg_report *ask(erg_report_query query)
{
    erg__report_free(&w.report);
    w.report.query = query;
    w.report.query.zone = berlin;
    w.report.query.now_ms = w.machine.wall_ns / ERG_NS_PER_MS;
    if (!erg__minutes_report(w.db, &w.report, &w.why))
        fail_msg("%s", w.why.data);
    return &w.report;
}

static erg_report_query between(int64_t since_s, int64_t until_s)
{
    return (erg_report_query){
        .has_since = true, .has_until = true, .since_s = since_s, .until_s = until_s};
}

static double sum_of_lines(erg_report_query query, erg_figure figure)
{
    const erg_report *report = ask(query);
    double sum = 0;
    for (size_t i = 0; i < erg__line_count(report); i++)
        sum += erg__line_at(report, i).figures[figure].real;
    return sum;
}

static erg_value total(erg_figure figure)
{
    return erg__line_of(&w.report, w.report.parts, ERG_PART_COUNT).figures[figure];
}

/* A hundred times closer than is promised. */
#define assert_close(found, expected) \
    do { \
        double found_ = (found), expected_ = (expected); \
        if (!(fabs(found_ - expected_) <= 1e-5 * fabs(expected_))) \
            fail_msg("%f is not %f", found_, expected_); \
    } while (0)

/* Several days of restarts, and of a clock that steps either way. */
static void record_a_hard_life(void)
{
    uint64_t *seed = &w.machine.seed;
    for (int run = 0; run < 6; run++) {
        record_steadily(2, 1000);
        for (int leg = 0; leg < 4; leg++) {
            record(25, 1000 + random_below(seed, 30000));
            w.machine.wall_ns += ((int64_t)random_below(seed, 1500) - 1000) * ERG_NS_PER_S;
        }
        record_steadily(1, 1000);
        stop();
        w.machine.wall_ns += random_below(seed, ERG_DAY_S) * ERG_NS_PER_S;
    }
}

TEST(the_lines_add_up_to_the_counters_by_every_key)
{
    record_a_hard_life();
    for (erg_by by = 0; by < (erg_by)ERG_BY_COUNT; by++) {
        assert_close(sum_of_lines((erg_report_query){.by = by}, ERG_FIGURE_ENERGY), w.counted_j);
        assert_true(w.report.row_count >= 3 && w.report.repeated_s > 0 && w.report.gap_count >= 5);
        double taken_s = sum_of_lines((erg_report_query){.by = by}, ERG_FIGURE_GPU_HOURS) * 3600;
        assert_close(taken_s + w.report.parts[ERG_PART_IDLE].amounts[ERG_GPU_S].real +
                         w.report.parts[ERG_PART_UNSEEN].amounts[ERG_GPU_S].real,
                     RESTLESS_GPUS * (w.report.recorded_s + w.report.repeated_s));
    }
}

TEST(adjacent_periods_add_up_to_their_union)
{
    record_a_hard_life();
    int64_t first_s = ask((erg_report_query){0})->first_ms / 1000, last_s = w.report.last_ms / 1000;
    for (int round = 0; round < 10; round++) {
        double sum_j = 0;
        for (int64_t from_s = first_s - 70, to_s; from_s <= last_s + 1; from_s = to_s) {
            to_s = from_s + 1 + random_below(&w.machine.seed, round % 2 ? 200000 : 9000);
            sum_j += sum_of_lines(between(from_s, to_s), ERG_FIGURE_ENERGY);
        }
        assert_close(sum_j, w.counted_j);
    }
    assert_close(sum_of_lines(between(0, last_s + 1), ERG_FIGURE_ENERGY) +
                     sum_of_lines(between(last_s + 1, last_s + 999), ERG_FIGURE_ENERGY),
                 w.counted_j);

    double binned_j = 0;
    ask((erg_report_query){.wants_bins = true});
    for (size_t i = 0; i < w.report.bin_count; i++)
        binned_j += erg__line_of(&w.report, w.report.bins[i].parts, ERG_PART_COUNT).figures[0].real;
    assert_close(binned_j, w.counted_j);
}

static void check_changing_day(int64_t start_s, const char *day, int hours)
{
    w.machine.wall_ns = start_s * ERG_NS_PER_S;
    w.machine.is_steady = true;
    record(1200, 149000);
    double watts = w.machine.counted_j / (1199 * 149);
    stop();
    erg_when when;
    assert_true(erg__parse_when(day, start_s, &berlin, &when, &w.why));
    assert_close(sum_of_lines(between(when.from_s, when.to_s), ERG_FIGURE_ENERGY),
                 watts * hours * ERG_HOUR_S);
    assert_close(total(ERG_FIGURE_GPU_HOURS).real, RESTLESS_GPUS * hours);
    assert_int_equal(w.report.gap_count, 0);
}

TEST(days_of_23_and_25_hours_have_just_those)
{
    check_changing_day(MARCH_28, "2026-03-29", 23);
    check_changing_day(OCTOBER_24, "2026-10-25", 25);
}

TEST(gaps_are_stated_with_their_cause_and_stay_empty)
{
    w.machine.is_steady = true;
    record(61, 10000);
    w.machine.wall_ns += ERG_HOUR_S * ERG_NS_PER_S;
    record(6, 10000);
    record(1, 1800000);
    record(6, 10000);
    stop();
    w.machine.wall_ns += 590 * ERG_NS_PER_S;
    record(7, 10000);
    stop();
    assert_close(sum_of_lines((erg_report_query){0}, ERG_FIGURE_ENERGY), w.counted_j);
    assert_close(w.report.recorded_s, 780);
    assert_close(total(ERG_FIGURE_GPU_HOURS).real * 3600, RESTLESS_GPUS * 780);
    assert_int_equal(w.report.gap_count, 3);
    const erg_break causes[] = {ERG_BREAK_CLOCK, ERG_BREAK_LATE, ERG_BREAK_START};
    const int64_t lengths_s[] = {3600, 1800, 600};
    erg_gap gaps[3];
    memcpy(gaps, w.report.gaps, sizeof gaps);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(gaps[i].cause, causes[i]);
        assert_int_equal(gaps[i].to_ms - gaps[i].from_ms, lengths_s[i] * 1000);
        ask(between(gaps[i].from_ms / 1000 + 60, gaps[i].to_ms / 1000 - 60));
        assert_false(erg__known(total(ERG_FIGURE_ENERGY)));
    }
}

static bool is_said(const char *words)
{
    for (size_t i = 0; i < w.report.notice_count; i++)
        if (strstr(w.report.notices[i].message, words))
            return true;
    return false;
}

TEST(a_hold_ups_energy_is_nobodys_and_both_periods_say_where_it_counts)
{
    w.machine.is_steady = true;
    record(61, 10000); /* until 00:10:10 */
    record(1, 3590000);
    record(6, 10000);
    stop();
    const int64_t end_s = MARCH_28 + 70 * ERG_MINUTE_S;
    double watts = w.counted_j / (600 + 3590 + 60);

    assert_close(sum_of_lines(between(end_s, end_s + 60), ERG_FIGURE_ENERGY), watts * 3650);
    assert_true(erg__energy_j(w.report.parts[ERG_PART_PROCESS].amounts).real < watts * 60);
    assert_true(erg__line_at(&w.report, 0).is_partial);
    assert_true(is_said("includes that of 59m50s before") && !is_said("a later period"));

    assert_close(sum_of_lines(between(MARCH_28, end_s), ERG_FIGURE_ENERGY), watts * 600);
    assert_true(is_said("last 59m50s") && !is_said("before this period"));
    ask((erg_report_query){0});
    assert_false(is_said("held up"));
}

static int utc(int64_t wall_ns __attribute__((unused)))
{
    return 0;
}

static erg_rates *prices(const char *csv)
{
    erg_rates *rates = erg__rates_of_file(ERG_PRICE, csv, strlen(csv), utc, &w.why);
    assert_non_null(rates);
    return rates;
}

TEST(each_minute_costs_what_it_did_then_whether_recorded_or_given)
{
    w.price = prices("2026-03-28 00:00,0.10\n2026-03-28 00:15,0.40\n2026-03-28 00:30,-0.05\n");
    w.machine.is_steady = true;
    record(1, 0);
    record(500, 7000); /* past the file's end */
    double kwh_a_quarter = w.machine.counted_j / 3500 * 900 / ERG_J_PER_KWH;
    stop();
    for (int given = 0; given <= 1; given++) {
        erg_report_query query = between(MARCH_28, MARCH_28 + 2700);
        query.rates[ERG_PRICE] = given ? w.price : NULL;
        assert_close(sum_of_lines(query, ERG_FIGURE_COST), kwh_a_quarter * 0.45);
        assert_int_equal(total(ERG_FIGURE_CO2E).status, ERG_NONE);
        query.until_s += 60;
        ask(query);
        assert_int_equal(total(ERG_FIGURE_COST).status, ERG_UNSUPPORTED);
        assert_int_equal(erg__line_at(&w.report, 0).figures[ERG_FIGURE_COST].status,
                         ERG_UNSUPPORTED);
        assert_non_null(strstr(w.report.notices[0].message, given ? "00:45" : "01:45 +01:00"));
    }

    erg_rates *tariff = prices("00:10,1\n00:20,2\n");
    erg_report_query query = between(MARCH_28, MARCH_28 + 1800);
    query.rates[ERG_PRICE] = tariff;
    assert_close(sum_of_lines(query, ERG_FIGURE_COST), kwh_a_quarter / 15 * 50);
    query.is_fallback[ERG_PRICE] = true;
    assert_close(sum_of_lines(query, ERG_FIGURE_COST), kwh_a_quarter * 0.5);
    erg__rates_release(tariff);
}

TEST(trimming_leaves_later_days_whole_and_the_rest_a_gap)
{
    const int64_t cut_s = MARCH_28 + ERG_DAY_S;
    w.machine.wall_ns = (cut_s - 600) * ERG_NS_PER_S;
    record(120, 10000);
    stop();
    double later_j = sum_of_lines(between(cut_s, cut_s + 9999), ERG_FIGURE_ENERGY);
    erg__minutes_trim(w.db, cut_s + 5000);
    assert_close(sum_of_lines(between(MARCH_28, cut_s + 9999), ERG_FIGURE_ENERGY), later_j);
    assert_true(later_j > 0 && later_j < 0.9 * w.counted_j);
    assert_int_equal(w.report.gaps[0].to_ms, cut_s * 1000);
    erg__minutes_trim(w.db, cut_s + ERG_DAY_S);
    assert_int_equal(
        erg__db_integer(w.db, erg__db_query(w.db, "SELECT count(*) FROM accounts", ""), 1), 0);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        CASE(the_lines_add_up_to_the_counters_by_every_key),
        CASE(adjacent_periods_add_up_to_their_union),
        CASE(days_of_23_and_25_hours_have_just_those),
        CASE(gaps_are_stated_with_their_cause_and_stay_empty),
        CASE(a_hold_ups_energy_is_nobodys_and_both_periods_say_where_it_counts),
        CASE(each_minute_costs_what_it_did_then_whether_recorded_or_given),
        CASE(trimming_leaves_later_days_whole_and_the_rest_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
