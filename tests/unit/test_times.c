#include "core/times.h"
#include "testing.h"

enum { MARCH_25_14H = 1774447200 }; /* 2026-03-25 14:00 UTC */

static int64_t unix_s_of(const char *text)
{
    erg_stamp stamp;
    if (!erg__parse_stamp(text, &stamp))
        fail_msg("'%s' was not read", text);
    return erg__stamp_civil_s(&stamp) - stamp.offset_s;
}

TEST(one_moment_has_many_spellings)
{
    static const char *const spellings[] = {
        "2026-03-25T14:00:00Z",
        "2026-03-25 14:00:00.000",
        "2026-03-25t15:00+01:00",
        "2026-03-25 08:30:00-0530",
        "2026-03-25 16:00:00+02",
        "2026/3/25 14:00",
        "2026.03.25. 14:00",
        "20260325T140000Z",
        "202603251400",
        "25.03.2026 14:00 Uhr",
        "25.3.26 14.00",
        "25/03/2026 14h00",
        "25/03/2026 14h",
        "3/25/2026 2:00:00 PM",
        "3/25/26 2pm",
        "03-25-2026 2 p.m.",
        "25-Mar-26 14:00",
        "March 25th, 2026 at 10 AM EDT",
        "25. März 2026 15:00 MEZ",
        "25 de marzo de 2026, 14:00",
        "Wed, 25 Mar 2026 14:00:00 GMT",
        "Wed Mar 25 14:00:00 UTC 2026",
        "Wed Mar 25 2026 15:00:00 GMT+0100 (Central European Standard Time)",
        "2026-03-25T15:00+01:00[Europe/Berlin]",
        "14:00 25.03.2026",
        "2026年3月25日 14:00",
        "Mar 25, 2026, 2:00\u202fPM",
        "1774447200",
        "1774447200.25",
        "1774447200000",
        "1774447200000000000",
    };
    for (size_t i = 0; i < ERG_LENGTH(spellings); i++)
        if (unix_s_of(spellings[i]) != MARCH_25_14H)
            fail_msg("'%s' was misread", spellings[i]);
}

TEST(twelve_o_clock_and_the_end_of_a_day)
{
    assert_int_equal(unix_s_of("12:00 AM"), 0);
    assert_int_equal(unix_s_of("12:30 pm"), 45000);
    assert_int_equal(unix_s_of("noon"), 43200);
    assert_int_equal(unix_s_of("2026-03-24 24:00"), unix_s_of("2026-03-25"));
    assert_int_equal(unix_s_of("March 2026"), unix_s_of("2026-03-01"));
}

TEST(what_is_no_time_is_refused)
{
    static const char *const texts[] = {
        "",
        "0.30",
        "380",
        "2026",
        "12.2026",
        "1,234",
        "1.234.567",
        "2026-02-29",
        "2026-13-01",
        "31/04/2026",
        "13/13/2026",
        "2026-03-25 25:00",
        "2026-03-25 14:60",
        "14:00 PM",
        "2026-03-25 14:00 IST",
        "2026-03-25 14:00+15:00",
        "2026-03-25 14:00 15:00",
        "25 March 14:00",
        "07:00-08:00",
        "price",
        "1969-12-31",
        "9999999999",
        "2026-03-25 x",
    };
    erg_stamp stamp;
    for (size_t i = 0; i < ERG_LENGTH(texts); i++)
        if (erg__parse_stamp(texts[i], &stamp))
            fail_msg("'%s' was taken for a time", texts[i]);
}

TEST(the_calendar_counts_every_day_once)
{
    int64_t days = 0;
    for (int year = 1970; year <= 2200; year++) {
        bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        assert_int_equal(erg__month_length(year, 2), 28 + leap);
        for (int month = 1; month <= 12; days += erg__month_length(year, month++)) {
            assert_int_equal(erg__days(year, month, 1), days);
            erg_stamp back = erg__stamp_at(days * ERG_DAY_S + 1);
            assert_true(back.year == year && back.month == month && back.day == 1 &&
                        back.clock_s == 1);
        }
    }
}

static void expect_moments(erg_zone zone, const char *local, const char *first, const char *second)
{
    int64_t moments[2];
    assert_int_equal(erg__zone_moments(&zone, unix_s_of(local), moments), !!first + !!second);
    assert_true(!first || moments[0] == unix_s_of(first));
    assert_true(!second || moments[1] == unix_s_of(second));
}

TEST(summer_time_skips_an_hour_and_repeats_one)
{
    const erg_zone berlin = {.kind = ERG_ZONE_EUROPE, .offset_s = 3600};
    const erg_zone new_york = {.kind = ERG_ZONE_AMERICA, .offset_s = -18000};
    expect_moments(berlin, "2026-03-29 01:59", "2026-03-29 00:59", NULL);
    expect_moments(berlin, "2026-03-29 02:30", NULL, NULL);
    expect_moments(berlin, "2026-03-29 03:00", "2026-03-29 01:00", NULL);
    expect_moments(berlin, "2026-10-25 02:30", "2026-10-25 00:30", "2026-10-25 01:30");
    expect_moments(berlin, "2026-10-25 03:00", "2026-10-25 02:00", NULL);
    expect_moments(new_york, "2026-03-08 02:00", NULL, NULL);
    expect_moments(new_york, "2026-11-01 01:00", "2026-11-01 05:00", "2026-11-01 06:00");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_moment_has_many_spellings),
        cmocka_unit_test(twelve_o_clock_and_the_end_of_a_day),
        cmocka_unit_test(what_is_no_time_is_refused),
        cmocka_unit_test(the_calendar_counts_every_day_once),
        cmocka_unit_test(summer_time_skips_an_hour_and_repeats_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
