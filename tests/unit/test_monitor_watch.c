/* Watching a process through the public functions. */
#include "child.h"
#include "os/nt.h"
#include "os/os.h"
#include "testing.h"

#include <stdio.h>
#include <string.h>

static erg_watch *watch_of(uint32_t pid)
{
    char subject[16];
    snprintf(subject, sizeof subject, "%u", pid);
    erg_watch *watch;
    assert_int_equal(erg_watch_open(subject, &watch), ERG_OK);
    return watch;
}

TEST(a_watch_ends_with_its_process)
{
    uint32_t pid = child_start(false);
    erg_watch *watch = watch_of(pid), *again;
    char id[64];
    double number = 0;
    assert_int_equal(erg_watch_number(watch, "rss_bytes", &number), ERG_OK);
    assert_true(number > 0);
    assert_int_equal(erg_watch_text(watch, "id", id, sizeof id, NULL), ERG_OK);
    assert_int_equal(erg_watch_open(id, &again), ERG_OK);
    assert_int_equal(erg_watch_signal(again, "nothing"), ERG_OK);
    erg_watch_close(again);

    /* The same PID with another start, as after its reuse. */
    char *last = id + strlen(id) - 1;
    *last = *last == '0' ? '1' : '0';
    assert_int_equal(erg_watch_open(id, &again), ERG_GONE);
    assert_null(again);

    child_end(pid);
    while (erg_watch_number(watch, "ppid", &number) == ERG_OK)
        uv_sleep(10);
    assert_int_equal(erg_watch_number(watch, "cpu_percent", &number), ERG_GONE);
    assert_int_equal(erg_watch_text(watch, "arguments", NULL, 0, NULL), ERG_GONE);
    assert_int_equal(erg_watch_signal(watch, "nothing"), ERG_GONE);
    erg_watch_close(watch);
}

TEST(mistakes_are_refused_and_text_is_cut_to_fit)
{
    erg_watch *watch;
    assert_int_equal(erg_watch_open("-1", &watch), ERG_INVALID);
    assert_int_equal(erg_watch_open("0", &watch), ERG_GONE);
    assert_int_equal(erg_watch_open("1-x0123456789abcdef", &watch), ERG_HIDDEN);
    assert_int_equal(erg_watch_open("host", &watch), ERG_OK);
    double number;
    assert_int_equal(erg_watch_number(watch, "rss_bytes", &number), ERG_INVALID);
    assert_int_equal(erg_watch_number(watch, "name", &number), ERG_INVALID);
    assert_int_equal(erg_watch_signal(watch, "nothing"), ERG_INVALID);
    erg_watch_close(watch);

    watch = watch_of((uint32_t)uv_os_getpid());
    char text[5];
    size_t length = 0;
    assert_int_equal(erg_watch_text(watch, "name", text, sizeof text, &length), ERG_OK);
    assert_string_equal(text, "test");
    assert_true(length >= strlen("test_monitor_wa"));
    assert_int_equal(erg_watch_text(watch, "pid", text, sizeof text, NULL), ERG_INVALID);
    assert_int_equal(erg_watch_number(watch, "", &number), ERG_INVALID);
    assert_int_equal(erg_watch_signal(watch, "poke"), ERG_INVALID);
    erg_watch_close(watch);
}

typedef struct {
    erg_watch *watch;
    int refusals;
} reader;

static void read_often(void *context)
{
    reader *self = context;
    for (int i = 0; i < 20; i++) {
        double percent = -1;
        self->refusals +=
            erg_watch_number(self->watch, "cpu_percent", &percent) != ERG_OK || percent < 0;
    }
}

TEST(threads_share_a_watch)
{
    uint32_t pid = child_start(true);
    erg_watch *watch = watch_of(pid);
    reader readers[3];
    uv_thread_t threads[ERG_LENGTH(readers)];
    for (size_t i = 0; i < ERG_LENGTH(readers); i++) {
        readers[i] = (reader){watch, 0};
        assert_int_equal(uv_thread_create(&threads[i], read_often, &readers[i]), 0);
    }
    for (size_t i = 0; i < ERG_LENGTH(readers); i++) {
        uv_thread_join(&threads[i]);
        assert_int_equal(readers[i].refusals, 0);
    }
    erg_watch_close(watch);
    child_end(pid);
}

TEST(a_windows_command_line_is_split)
{
    static const char *const cases[][2] = {
        {"\"C:\\My Files\\\"a.exe  b\t\"c d\" ", "C:\\My Files\\a.exe|b|c d|"},
        {"a b\\\\\\c d\"e f\"g \"\"", "a|b\\\\\\c|de fg||"},
        {"a b\\\\\\\"c \"d\\\\\" \"e\"\"f\" \"open", "a|b\\\"c|d\\|e\"f|open|"},
        {"a b\\", "a|b\\|"},
        {" ", ""},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_buffer split = {0};
        erg__nt_put_arguments(&split, cases[i][0]);
        for (size_t at = 0; at < split.length; at++)
            if (!split.data[at])
                split.data[at] = '|';
        assert_string_equal(erg__buffer_text(&split), cases[i][1]);
        erg__buffer_free(&split);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_watch_ends_with_its_process),
        cmocka_unit_test(mistakes_are_refused_and_text_is_cut_to_fit),
        cmocka_unit_test(threads_share_a_watch),
        cmocka_unit_test(a_windows_command_line_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
