#include "testing.h"

#include "core/fields.h"
#include "core/frame.h"
#include "core/parse.h"
#include "core/text.h"

#include <string.h>
#include <utf8proc.h>

static erg_buffer out;

static const char *taken(void)
{
    static char text[4096];
    erg__copy_text(text, sizeof text, erg__buffer_text(&out));
    erg__buffer_free(&out);
    return text;
}

TEST(arithmetic_passes_on_the_reason)
{
    assert_int_equal(erg__percent(erg__missing(ERG_DENIED), erg__integer(4)).status, ERG_DENIED);
    assert_int_equal(erg__percent(erg__integer(1), erg__missing(ERG_LOST)).status, ERG_LOST);
    assert_int_equal(erg__percent(erg__integer(0), erg__integer(0)).status, ERG_NONE);
    assert_true(erg__percent(erg__integer(1), erg__integer(4)).real == 25);
    assert_int_equal(erg__less(erg__integer(5), erg__integer(2)).integer, 3);
    assert_int_equal(erg__less(erg__integer(2), erg__integer(5)).status, ERG_FAILED);
}

TEST(numbers_are_written_exactly)
{
    erg__put_integer(&out, INT64_MIN);
    assert_string_equal(taken(), "-9223372036854775808");
    erg__put_decimal(&out, 9.9996, 3);
    assert_string_equal(taken(), "10.000");
    erg__put_decimal(&out, -0.05, 2);
    assert_string_equal(taken(), "-0.05");
}

TEST(only_whole_numbers_are_parsed)
{
    static const char *const wrong[] = {"", "-1", "1x", "1,5", ".", "nan", "inf", "0x10", "1e"};
    double real;
    uint64_t whole;
    for (size_t i = 0; i < ERG_LENGTH(wrong); i++)
        assert_false(erg__parse_decimal(wrong[i], &real));
    assert_true(erg__parse_decimal("5e-2", &real) && real == 0.05);
    assert_true(erg__parse_unsigned("18446744073709551615", &whole) && whole == UINT64_MAX);
    assert_false(erg__parse_unsigned("18446744073709551616", &whole));
}

TEST(a_command_is_quoted_as_for_a_shell)
{
    static const char arguments[] = "sh\0-c\0a b\0\0x=1\0";
    erg__put_command(&out, arguments, sizeof arguments - 1);
    assert_string_equal(taken(), "sh -c 'a b' '' x=1");
    static const char title[] = "ray::Worker idle\0\0\0";
    erg__put_command(&out, title, sizeof title - 1);
    assert_string_equal(taken(), "ray::Worker idle");
}

TEST(any_bytes_become_text_that_a_terminal_only_draws)
{
    static const char *const pieces[] = {"\x1b",     "\n",           "\x9b",         "\xc2\x9b",
                                         "\xe2\x80", "\xe2\x80\x8f", "\xed\xa0\x80", "\xc0\xaf",
                                         "a",        "\xe6\xbc\xa2", "\xcc\x81",     "\x7f"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        for (uint32_t count = random_below(&seed, 12); count > 0; count--)
            erg__put(&out, pieces[random_below(&seed, ERG_LENGTH(pieces))]);
        bool ascii = round % 2;
        erg__put_visible(&out, taken(), ascii);
        const char *shown = taken();
        assert_true(erg__is_valid(shown));
        for (int32_t codepoint; *shown;) {
            shown += erg__decode(shown, &codepoint);
            assert_false(erg__is_invisible(codepoint));
            assert_true(!ascii || codepoint < 127);
        }
    }
}

TEST(the_signs_that_screens_draw_with_are_as_in_the_tables)
{
    for (int32_t code = 0xa1; code < 0x2a00; code = code == 0xff ? 0x2010 : code + 1) {
        utf8proc_category_t category = utf8proc_category(code);
        bool shows = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ZS;
        assert_int_equal(erg__is_invisible(code), !shows);
        if (shows)
            assert_int_equal(erg__codepoint_width(code), utf8proc_charwidth(code));
    }
}

TEST(wide_characters_are_not_split)
{
    const char *text = "a\xe6\xbc\xa2"
                       "b";
    assert_int_equal(erg__text_width(text), 4);
    assert_int_equal(erg__text_fit(text, 2), 1);
    assert_int_equal(erg__text_fit(text, 3), 4);
}

TEST(keys_are_unique_and_end_in_their_unit)
{
    static const char *const endings[] = {
        [ERG_UNIT_PLAIN] = "",       [ERG_UNIT_PERCENT] = "_percent",
        [ERG_UNIT_BYTES] = "_bytes", [ERG_UNIT_BYTES_PER_S] = "_bytes_per_s",
        [ERG_UNIT_CELSIUS] = "_c",   [ERG_UNIT_MHZ] = "_mhz",
        [ERG_UNIT_WATTS] = "_w",     [ERG_UNIT_JOULES] = "_j",
        [ERG_UNIT_SECONDS] = "_s",   [ERG_UNIT_MONEY] = "",
        [ERG_UNIT_GRAMS] = "_g",     [ERG_UNIT_GRAMS_PER_KWH] = "_g_per_kwh"};
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        assert_true(erg__tables[table].width <= ERG_MAX_WIDTH);
        for (int id = 0; id < (int)erg__tables[table].width; id++) {
            const erg_metric *metric = erg__metric(table, id);
            const char *ending = endings[metric->unit];
            assert_int_equal(erg__metric_named(table, metric->key), id);
            assert_string_equal(metric->key + strlen(metric->key) - strlen(ending), ending);
        }
    }
}

TEST(slow_fields_come_only_by_name)
{
    erg_fields fields = {0};
    assert_true(erg__fields_parse(&fields, "default", -1, &out));
    assert_true(fields.has[ERG_GPUS][ERG_GPU_FAN] && !fields.has[ERG_GPUS][ERG_GPU_PCIE_TX]);
    assert_true(erg__fields_parse(&fields, "gpus.pcie_tx_bytes_per_s", -1, &out));
    assert_true(fields.has[ERG_GPUS][ERG_GPU_PCIE_TX] && !fields.has[ERG_GPUS][ERG_GPU_PCIE_RX]);
    assert_false(erg__fields_parse(&fields, "powr_w", -1, &out));
    assert_non_null(strstr(taken(), "'power_w'"));
}

TEST(a_frame_is_recycled_only_when_nobody_reads_it)
{
    erg_frame_pool pool = {0};
    erg_frame *held = erg__frame_take(&pool), *passing = erg__frame_take(&pool);
    erg__frame_add_notice(held, "test", ERG_FAILED, -1, "kept");
    erg__frame_add_notice(passing, "test", ERG_FAILED, -1, "dropped");
    erg_frame_release(passing);

    erg_frame *next = erg__frame_take(&pool);
    assert_ptr_equal(next, passing);
    assert_int_equal(erg__rows(next, ERG_NOTICES), 0);
    erg_frame_release(next);
    erg__frame_pool_free(&pool);
    assert_string_equal(erg__row(held, ERG_NOTICES, 0)[ERG_NOTICE_MESSAGE].text, "kept");
    erg_frame_release(held);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_passes_on_the_reason),
        cmocka_unit_test(numbers_are_written_exactly),
        cmocka_unit_test(only_whole_numbers_are_parsed),
        cmocka_unit_test(a_command_is_quoted_as_for_a_shell),
        cmocka_unit_test(any_bytes_become_text_that_a_terminal_only_draws),
        cmocka_unit_test(the_signs_that_screens_draw_with_are_as_in_the_tables),
        cmocka_unit_test(wide_characters_are_not_split),
        cmocka_unit_test(keys_are_unique_and_end_in_their_unit),
        cmocka_unit_test(slow_fields_come_only_by_name),
        cmocka_unit_test(a_frame_is_recycled_only_when_nobody_reads_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
