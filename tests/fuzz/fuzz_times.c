/* Times as people write them, and the rates that go by them. */
#include "cli/report.h"
#include "core/rates.h"
#include "core/text.h"
#include "core/when.h"
#include "fuzz.h"
#include "os/console.h"

#include <math.h>
#include <stdlib.h>

#define NOW_S INT64_C(1772373731)

/* Callers count in nanoseconds. */
#define FARTHEST_S (INT64_MAX / ERG_NS_PER_S - 1)

static bool run_stamp(char *text, size_t length)
{
    (void)length;
    erg_stamp stamp, again;
    if (!erg__parse_stamp(text, &stamp))
        return false;
    CHECK(stamp.date != ERG_NO_DATE || stamp.has_clock);
    CHECK(stamp.clock_s >= 0 && stamp.clock_s <= ERG_DAY_S);
    CHECK(abs(stamp.offset_s) < ERG_DAY_S);
    if (stamp.date == ERG_NO_DATE)
        return true;
    CHECK(stamp.month >= 1 && stamp.month <= 12);
    CHECK(stamp.day >= 1 && stamp.day <= erg__month_length(stamp.year, stamp.month));

    erg_buffer written = {0};
    int64_t unix_s = erg__stamp_civil_s(&stamp) - stamp.offset_s;
    CHECK(llabs(unix_s) < FARTHEST_S);
    erg__put_moment(&written, &(erg_zone){ERG_ZONE_FIXED, .offset_s = stamp.offset_s}, unix_s);
    if (erg__parse_stamp(written.data, &again))
        CHECK(erg__stamp_civil_s(&again) - again.offset_s == unix_s);
    else
        CHECK(stamp.clock_s == ERG_DAY_S || !stamp.has_clock || stamp.has_zone);
    erg__buffer_free(&written);
    return true;
}

static bool run_when(char *text, size_t length)
{
    const erg_zone zones[] = {{ERG_ZONE_LOCAL, 0, erg__os_utc_offset_s},
                              {ERG_ZONE_AMERICA, -5 * ERG_HOUR_S, NULL},
                              {ERG_ZONE_FIXED, 13 * ERG_HOUR_S, NULL}};
    erg_when when;
    erg_buffer why = {0};
    bool fine = erg__parse_when(text, NOW_S, &zones[length % ERG_LENGTH(zones)], &when, &why);
    CHECK(!fine || (when.from_s <= when.to_s && when.from_s <= when.next_s));
    CHECK(!fine || (when.from_s > -FARTHEST_S && when.to_s < FARTHEST_S));
    return check_outcome(fine, &why);
}

static bool run_report_flags(char *text, size_t length)
{
    char *words[MOST_WORDS];
    split_words(text, length, words);
    erg_report_request request = {0};
    const erg_report_query *query = &request.query;
    bool fine = erg__report_request_read(&request, words, &(int){0});
    CHECK(!fine || !query->has_since || !query->has_until || query->since_s < query->until_s);
    erg__prom_free(&request.prom);
    erg__monitor_options_free(&request.rates);
    return check_said(fine);
}

static void check_rates(const erg_rates *rates)
{
    double least = INFINITY, most = -INFINITY;
    CHECK(rates->count > 0 && IS_TERMINATED(rates->currency) && is_printable(rates->currency));
    for (const erg_rate_span *span = rates->spans; span < rates->spans + rates->count; span++) {
        CHECK(span->from_s < span->to_s && (span == rates->spans || span[-1].to_s <= span->from_s));
        CHECK(fabs(span->rate) < 1e15 && (rates->kind == ERG_PRICE || span->rate >= 0));
        CHECK(!rates->daily || (span->from_s >= 0 && span->to_s <= ERG_DAY_S));
        least = fmin(least, span->rate);
        most = fmax(most, span->rate);
    }
    int64_t first_s = rates->spans[0].from_s, lacking_ns;
    int64_t from_s = rates->daily || llabs(first_s) > 2 * NOW_S ? NOW_S : first_s;
    double slack = 1e-9 * fmax(fabs(least), fabs(most));
    for (int64_t length_s = 0; length_s <= (int64_t)400 * ERG_DAY_S;
         length_s = length_s * 50 + 97) {
        erg_value mean = erg__rates_mean(rates, from_s * ERG_NS_PER_S,
                                         (from_s + length_s) * ERG_NS_PER_S, &lacking_ns);
        CHECK(is_real_within(mean, least - slack, most + slack));
        int64_t change_s = erg__rates_change_s(rates, from_s, from_s + length_s + 1);
        CHECK(change_s > from_s && change_s <= from_s + length_s + 1);
        erg_buffer lack = {0};
        if (!erg__known(mean))
            erg__put_lacking_rate(&lack, rates, lacking_ns);
        check_outcome(erg__known(mean), &lack);
    }
}

static bool check_read(erg_rates *rates, erg_buffer *why)
{
    bool fine = rates != NULL;
    if (fine)
        check_rates(rates);
    erg__rates_release(rates);
    CHECK(is_printable(erg__buffer_text(why)));
    return check_outcome(fine, why);
}

static bool run_rate(char *text, size_t length)
{
    (void)length;
    bool any = false;
    erg_buffer why = {0};
    for (erg_rate_kind kind = 0; kind < ERG_RATE_KINDS && erg__is_one_rate(text); kind++)
        any |= check_read(erg__rates_of_number(kind, text, &why), &why);
    return any;
}

static bool is_same(const erg_rates *a, const erg_rates *b)
{
    bool same = a && b && a->count == b->count && strcmp(a->currency, b->currency) == 0;
    for (size_t i = 0; same && i < a->count; i++)
        same = a->spans[i].from_s == b->spans[i].from_s && a->spans[i].to_s == b->spans[i].to_s &&
               a->spans[i].rate == b->spans[i].rate;
    return same || a == b;
}

/* It means the same after an editor on Windows has saved it. */
static void check_resaved(erg_rate_kind kind, const char *text, const erg_rates *rates)
{
    erg_buffer saved = {0}, why = {0};
    erg__put(&saved, "\xef\xbb\xbf");
    for (; *text; text++) {
        erg__put_repeat(&saved, '\r', *text == '\n');
        erg__put_char(&saved, *text);
    }
    erg_rates *again =
        erg__rates_of_file(kind, saved.data, saved.length, erg__os_utc_offset_s, &why);
    CHECK(is_same(rates, again));
    erg__rates_release(again);
    erg__buffer_free(&saved);
    erg__buffer_free(&why);
}

static bool run_rate_file(char *bytes, size_t length)
{
    bool any = false;
    erg_buffer why = {0};
    for (erg_rate_kind kind = 0; kind < ERG_RATE_KINDS; kind++) {
        erg_rates *rates = erg__rates_of_file(kind, bytes, length, erg__os_utc_offset_s, &why);
        if (rates && strlen(bytes) == length && erg__is_valid(bytes) && !strchr(bytes, '\r'))
            check_resaved(kind, bytes, rates);
        any |= check_read(rates, &why);
    }
    return any;
}

const fuzz_target time_targets[] = {
    {"stamp", run_stamp,
     SEEDS(SEED("2026-03-01T14:00:05.250Z"), SEED("1.3.2026 14:00 CET"), SEED("3/14/26 2 PM"),
           SEED("Sun 1 March 2026"), SEED("07:30"), SEED("1772373600"), SEED("2026-03"),
           SEED("20260301T1400Z"), SEED("2026-10-25 24:00 +05:30"),
           SEED("March 1, 2026 9:15 am UTC-8")),
     .brief_runs = 8000},
    {"when", run_when,
     SEEDS(SEED("yesterday"), SEED("2h"), SEED("3 days ago"), SEED("last month"), SEED("March"),
           SEED("2026-03-01 14:00 UTC"), SEED("07:30"), SEED("1h30min"), SEED("2y"), SEED("now"),
           SEED("1.5 weeks"), SEED("this week"), SEED("yesterday 9:00"), SEED("2025")),
     .brief_runs = 5000},
    {"report_flags", run_report_flags,
     SEEDS(SEED("a.db\n--since\n3 days ago\n--until\n07:30\n--by\njob\n--carbon\n380"),
           SEED("--prometheus\nme:pw@node7\n--match\nrack=a\n--timeout\n5\n--period\n2025")),
     .brief_runs = 1000},
    {"rate", run_rate,
     SEEDS(SEED("0.30"), SEED("28 ct/kWh"), SEED("\u20ac0,31"), SEED("81.2 EUR/MWh"),
           SEED("380 gCO2e/kWh"), SEED("0.4 kg/kWh"), SEED("$0.12 per kWh")),
     .brief_runs = 1000},
    {"rate_file", run_rate_file,
     SEEDS(SEED("from,to,name,price\n07:00,17:00,day,0.31\n17:00,07:00,night,0.19\n"),
           SEED("start,price (EUR/MWh)\n2026-03-12 21:00,81.2\n2026-03-12 22:00,-4.15\n"),
           SEED("datetime,zone,carbon intensity (gCO2e/kWh)\n2026-03-12T21:00:00Z,DE,380\n"
                "2026-03-12T22:00:00Z,DE,362.5\n"),
           SEED("Datum;Uhrzeit (MEZ/MESZ);Preis ct/kWh\n25.10.2026;01:00;12,5\n25.10.2026;02:00 "
                "+02:00;11,0\n"
                "25.10.2026;02:00 +01:00;10,5\n25.10.2026;03:00;9,5\n"),
           SEED("local,time (UTC),price\n2026-03-12 22:00,2026-03-12 21:00,0.3\n"
                "2026-03-12 23:00,2026-03-12 22:00,0.2\n"),
           SEED("month\tprice\n2026-01\t0.28\n2026-02\t0.3\n"),
           SEED("MTU (CET/CEST),Price [EUR/MWh]\n"
                "\"13.03.2026 00:00 - 13.03.2026 01:00\",\"81.20\"\n"
                "\"13.03.2026 01:00 - 13.03.2026 02:00\",\"79.00\"\n"),
           SEED("00:00,0.2\n12:00,0.3\n")),
     .brief_runs = 1000},
    {0},
};
