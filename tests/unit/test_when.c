#include "core/when.h"
#include "testing.h"

#include <string.h>

static const erg_zone berlin = {ERG_ZONE_EUROPE, ERG_HOUR_S, NULL};

static int64_t utc_s(const char *text)
{
    erg_stamp stamp;
    assert_true(erg__parse_stamp(text, &stamp));
    return erg__stamp_civil_s(&stamp);
}

/* A Monday, the day after the clocks went forward: 12:30 in Berlin. */
#define NOW "2026-03-30 10:30"

static erg_when parse(const char *text, const char *now)
{
    erg_when when;
    erg_buffer why = {0};
    if (!erg__parse_when(text, utc_s(now), &berlin, &when, &why))
        fail_msg("'%s' %s", text, erg__buffer_text(&why));
    return when;
}

TEST(each_form_has_its_start_and_end)
{
    static const char *const cases[][3] = {
        {"now", NOW, NOW},
        {"today", "2026-03-29 22:00", "2026-03-30 22:00"},
        {" Yesterday", "2026-03-28 23:00", "2026-03-29 22:00"},
        {"yesterday UTC", "2026-03-29", "2026-03-30"},
        {"tomorrow", "2026-03-30 22:00", "2026-03-31 22:00"},
        {"monday", "2026-03-29 22:00", "2026-03-30 22:00"},
        {"last Monday", "2026-03-22 23:00", "2026-03-23 23:00"},
        {"fri", "2026-03-26 23:00", "2026-03-27 23:00"},
        {"this week", "2026-03-29 22:00", "2026-04-05 22:00"},
        {"last week", "2026-03-22 23:00", "2026-03-29 22:00"},
        {"this month", "2026-02-28 23:00", "2026-03-31 22:00"},
        {"last month", "2026-01-31 23:00", "2026-02-28 23:00"},
        {"last year", "2024-12-31 23:00", "2025-12-31 23:00"},
        {"2h", "2026-03-30 08:30", NOW},
        {"-2h", "2026-03-30 08:30", NOW},
        {"14h", "2026-03-29 20:30", NOW},
        {"1h30m", "2026-03-30 09:00", NOW},
        {"1.5 hours ago", "2026-03-30 09:00", NOW},
        {"an hour ago", "2026-03-30 09:30", NOW},
        {"last hour", "2026-03-30 09:30", NOW},
        {"90s", "2026-03-30 10:28:30", NOW},
        {"48h", "2026-03-28 10:30", NOW},
        {"2d", "2026-03-28 11:30", NOW},
        {"3 days ago", "2026-03-27 11:30", NOW},
        {"last 2 weeks", "2026-03-16 11:30", NOW},
        {"1 month ago", "2026-02-28 11:30", NOW},
        {"1y 3mo", "2024-12-30 11:30", NOW},
        {"March", "2026-02-28 23:00", "2026-03-31 22:00"},
        {"april", "2025-03-31 22:00", "2025-04-30 22:00"},
        {"Feb 2026", "2026-01-31 23:00", "2026-02-28 23:00"},
        {"2026-02", "2026-01-31 23:00", "2026-02-28 23:00"},
        {"2025", "2024-12-31 23:00", "2025-12-31 23:00"},
        {"25 March", "2026-03-24 23:00", "2026-03-25 23:00"},
        {"Feb 29", "2024-02-28 23:00", "2024-02-29 23:00"},
        {"25 Mar 24", "2024-03-24 23:00", "2024-03-25 23:00"},
        {"2025-10-26", "2025-10-25 22:00", "2025-10-26 23:00"},
        {"2026-03-01", "2026-02-28 23:00", "2026-03-01 23:00"},
        {"1.3.2026", "2026-02-28 23:00", "2026-03-01 23:00"},
        {"2026-03-01Z", "2026-03-01", "2026-03-02"},
        {"2026-03-01 -05:00", "2026-03-01 05:00", "2026-03-02 05:00"},
        {"2026-03-01 UTC+9", "2026-02-28 15:00", "2026-03-01 15:00"},
        {"09:00", "2026-03-30 07:00"},
        {"2 pm", "2026-03-29 12:00"},
        {"11:00 UTC", "2026-03-29 11:00"},
        {"yesterday at 1:30", "2026-03-29 00:30"},
        {"3:30 yesterday", "2026-03-29 01:30"},
        {"friday noon EDT", "2026-03-27 16:00"},
        {"Mar 25 14:00", "2026-03-25 13:00"},
        {"2026-03-25T14:00:07.250Z", "2026-03-25 14:00:07"},
        {"2026-03-25T14:00-05:00", "2026-03-25 19:00"},
        {"2026-03-25 14:00 CET", "2026-03-25 13:00"},
        {"Wed Mar 25 14:00:00 UTC 2026", "2026-03-25 14:00"},
        {"2025-10-26 02:30 +02:00", "2025-10-26 00:30"},
        {"1774447200", "2026-03-25 14:00"},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_when when = parse(cases[i][0], NOW);
        int64_t from_s = utc_s(cases[i][1]), to_s = cases[i][2] ? utc_s(cases[i][2]) : from_s;
        if (when.from_s != from_s || when.to_s != to_s)
            fail_msg("'%s' is off by %d s and %d s", cases[i][0], (int)(when.from_s - from_s),
                     (int)(when.to_s - to_s));
    }
}

TEST(a_time_of_day_knows_the_next)
{
    assert_int_equal(parse("17:00", NOW).next_s, utc_s("2026-03-30 15:00"));
    assert_int_equal(parse("today", NOW).next_s, parse("today", NOW).from_s);
}

TEST(hours_ago_count_through_the_repeated_hour)
{
    assert_int_equal(parse("10m", "2025-10-26 01:30").from_s, utc_s("2025-10-26 01:20"));
}

TEST(what_is_doubtful_is_refused_with_a_cure)
{
    static const char *const cases[][2] = {
        {"", "is not a time"},
        {"soon", "is not a time"},
        {"12", "is not a time"},
        {"3-4", "is not a time"},
        {"2026-02-30", "is not a time"},
        {"2h later", "is not a time"},
        {"1.5 months", "is not a time"},
        {"yesterday 2026-03-01", "is not a time"},
        {"1e30 days", "1970"},
        {"100y", "1970"},
        {"3M", "min or mo"},
        {"1h30", "1h30m"},
        {"03/04/2026", "2026-04-03 or 2026-03-04"},
        {"2026-03-29 02:30", "jumped"},
        {"2025-10-26 02:30", "02:30 +02:00 or 2025-10-26 02:30 +01:00"},
        {"2026-07-01 14:00 CET", "CEST"},
        {"2026-03-01 14:00 Europe/Berlin", "TZ"},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_when when;
        erg_buffer why = {0};
        if (erg__parse_when(cases[i][0], utc_s(NOW), &berlin, &when, &why) ||
            !strstr(erg__buffer_text(&why), cases[i][1]))
            fail_msg("'%s' gave '%s'", cases[i][0], erg__buffer_text(&why));
        erg__buffer_free(&why);
    }
}

TEST(any_jumble_of_words_is_read_or_refused)
{
    static const char *const pieces[] = {"last", " ", " ",   "2",     "26",  "2026", "h",   "mo",
                                         "ago",  "-", "+",   ":",     "mar", "utc",  "z",   "today",
                                         "mon",  ".", "e99", "99999", "é",   "\xff", "cet", "y"};
    uint64_t seed = 7;
    int accepted = 0;
    for (int round = 0; round < 5000; round++) {
        erg_buffer text = {0}, why = {0};
        for (uint32_t left = 1 + random_below(&seed, 6); left > 0; left--)
            erg__put(&text, pieces[random_below(&seed, ERG_LENGTH(pieces))]);
        erg_when when;
        bool fine = erg__parse_when(text.data, utc_s(NOW), &berlin, &when, &why);
        assert_true(fine ? when.from_s <= when.to_s && why.length == 0 : why.length > 0);
        accepted += fine;
        erg__buffer_free(&text);
        erg__buffer_free(&why);
    }
    assert_true(accepted > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_has_its_start_and_end),
        cmocka_unit_test(a_time_of_day_knows_the_next),
        cmocka_unit_test(hours_ago_count_through_the_repeated_hour),
        cmocka_unit_test(what_is_doubtful_is_refused_with_a_cure),
        cmocka_unit_test(any_jumble_of_words_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
