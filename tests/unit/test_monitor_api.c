/* The public header, on the demo. */
#include "testing.h"

#include <ergtop.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#ifndef _WIN32
#include <sys/wait.h>
#endif

enum { PATIENCE_MS = 30000 };

static const char *const demo[] = {"demo", "interval=0.1", NULL};

TEST(a_wrong_option_is_named)
{
    static const char *const cases[][2] = {
        {"intervl=1", "'intervl' is not an option; the nearest is 'interval'"},
        {"interval=0.01", "'interval' takes seconds from 0.1 to 86400, not '0.01'"},
        {"only=0,", "'only' takes the indices of GPUs, with commas, not '0,'"},
        {"only=9999", "'only' takes the indices of GPUs"},
        {"sample", "'sample' needs a value"},
        {"demo=1", "'demo' takes no value"},
        {"fields=powr_w", "'power_w'"},
        {"sysfs=/no/such/folder", "'/no/such/folder'"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char why[200];
        assert_null(erg_monitor_open((const char *[]){cases[i][0], NULL}, why, sizeof why));
        assert_non_null(strstr(why, cases[i][1]));
        assert_null(erg_monitor_open((const char *[]){cases[i][0], NULL}, NULL, 0));
    }
}

TEST(values_come_by_key_and_outlive_the_monitor)
{
    erg_monitor *monitor = erg_monitor_open(demo, NULL, 0);
    const erg_frame *frame, *never;
    assert_int_equal(erg_monitor_next(monitor, 0, -1, &frame), ERG_OK);
    assert_int_equal(erg_monitor_next(monitor, 1000000, 1, &never), ERG_TOO_SOON);
    assert_null(never);
    erg_monitor_close(monitor);

    double number = -1;
    int64_t integer = -1;
    const char *text = NULL;
    assert_int_equal(erg_frame_number(frame, "gpus", 0, "fan_percent", &number), ERG_UNSUPPORTED);
    assert_int_equal(erg_frame_number(frame, "gpus", 0, "name", &number), ERG_INVALID);
    assert_int_equal(erg_frame_number(frame, "gpus", 8, "power_w", &number), ERG_INVALID);
    assert_int_equal(erg_frame_number(frame, "gpu", 0, "power_w", &number), ERG_INVALID);
    assert_int_equal(erg_frame_integer(frame, "gpus", 0, "power_w", &integer), ERG_INVALID);
    assert_int_equal(erg_frame_integer(frame, "processes", 0, "instance", &integer), ERG_NONE);
    assert_true(number == -1 && integer == -1);

    assert_int_equal(erg_frame_integer(frame, "frame", 0, "simulated", &integer), ERG_OK);
    assert_int_equal(integer, 1);
    assert_int_equal(erg_frame_integer(frame, "frame", 0, "time", &integer), ERG_OK);
    assert_int_equal(erg_frame_number(frame, "frame", 0, "time", &number), ERG_OK);
    assert_true(number == (double)integer / 1e9);
    assert_int_equal(erg_frame_text(frame, "gpus", 7, "activity", &text), ERG_OK);
    assert_string_equal(text, "free");
    erg_frame_release(frame);
}

TEST(every_key_has_a_value_or_a_reason)
{
    erg_monitor *monitor = erg_monitor_open((const char *[]){"demo", "fields=all", NULL}, NULL, 0);
    const erg_frame *frame;
    assert_int_equal(erg_monitor_next(monitor, 0, PATIENCE_MS, &frame), ERG_OK);
    size_t cells = 0;
    for (size_t t = 0; erg_table_name(t); t++) {
        const char *table = erg_table_name(t), *key, *text;
        for (size_t row = 0; row < erg_frame_rows(frame, table); row++) {
            for (size_t k = 0; (key = erg_table_key(table, k)); k++, cells++) {
                double number;
                erg_status status = erg_frame_number(frame, table, row, key, &number);
                if (status == ERG_INVALID)
                    status = erg_frame_text(frame, table, row, key, &text);
                if (status == ERG_INVALID || status == ERG_UNREAD)
                    fail_msg("%s.%s is %s", table, key, erg_status_name(status));
            }
        }
    }
    assert_true(cells > 500);
    erg_frame_release(frame);
    erg_monitor_close(monitor);
}

#ifndef _WIN32
TEST(a_forked_child_keeps_frames_and_is_refused_the_monitor)
{
    erg_monitor *monitor = erg_monitor_open(demo, NULL, 0);
    const erg_frame *frame, *later;
    assert_int_equal(erg_monitor_next(monitor, 0, PATIENCE_MS, &frame), ERG_OK);
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        bool refused = erg_monitor_next(monitor, 0, -1, &later) == ERG_FAILED;
        erg_monitor_close(monitor);
        _exit(refused && erg_frame_rows(frame, "gpus") == 8 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_int_equal(erg_monitor_next(monitor, erg_frame_sequence(frame), PATIENCE_MS, &later),
                     ERG_OK);
    erg_frame_release(frame);
    erg_frame_release(later);
    erg_monitor_close(monitor);
}
#endif

TEST(a_monitor_can_be_closed_at_any_moment)
{
    uint64_t seed = 3;
    for (int round = 0; round < 30; round++) {
        erg_monitor *monitor = erg_monitor_open(demo, NULL, 0);
        assert_non_null(monitor);
        usleep(random_below(&seed, 3000));
        erg_monitor_close(monitor);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_monitor_can_be_closed_at_any_moment),
        cmocka_unit_test(a_wrong_option_is_named),
        cmocka_unit_test(values_come_by_key_and_outlive_the_monitor),
        cmocka_unit_test(every_key_has_a_value_or_a_reason),
#ifndef _WIN32
        cmocka_unit_test(a_forked_child_keeps_frames_and_is_refused_the_monitor),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
