#include "core/rates.h"
#include "testing.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static erg_buffer why;

static int berlin_offset_s(int64_t wall_ns)
{
    static const erg_zone berlin = {.kind = ERG_ZONE_EUROPE, .offset_s = 3600};
    return erg__zone_offset_s(&berlin, wall_ns / ERG_NS_PER_S);
}

static erg_rates *read_text(erg_rate_kind kind, const char *text)
{
    erg__buffer_clear(&why);
    return erg__rates_of_file(kind, text, strlen(text), berlin_offset_s, &why);
}

static int64_t utc_ns(const char *text)
{
    erg_stamp stamp;
    assert_true(erg__parse_stamp(text, &stamp));
    return erg__stamp_civil_s(&stamp) * ERG_NS_PER_S;
}

#define NO_RATE 1e9

/* Times are UTC, and this machine is in Berlin. */
static void expect_mean(erg_rate_kind kind, const char *text, const char *from, const char *to,
                        double expected)
{
    erg_rates *rates = read_text(kind, text);
    if (!rates)
        fail_msg("%s\nwas refused: %s", text, erg__buffer_text(&why));
    int64_t lacking_ns;
    erg_value mean = erg__rates_mean(rates, utc_ns(from), utc_ns(to), &lacking_ns);
    erg__rates_release(rates);
    if (expected == NO_RATE ? erg__known(mean)
                            : !erg__known(mean) || fabs(mean.real - expected) > 1e-9)
        fail_msg("%s\ngave %g (status %d) from %s, not %g", text, mean.real, mean.status, from,
                 expected);
}

static void expect_price(const char *text, const char *at, double expected)
{
    expect_mean(ERG_PRICE, text, at, at, expected);
}

TEST(files_of_many_makers_give_the_same_price)
{
    static const char *const files[] = {
        "2026-03-25T12:00Z,0.1\n2026-03-25T13:00Z,0.25\n",
        "\xef\xbb\xbfsep=;\r\nStrompreise 2026;\r\n;\r\nZeit;Preis\r\n25.03.2026 "
        "13:00;0,1\r\n25.03.2026 14:00;0,25\r\nMittelwert;0,175\r\n",
        "Datum;von;Zeitzone von;bis;Zeitzone bis;Spotmarktpreis in "
        "ct/kWh\n25.03.2026;13:00;UTC;14:00;UTC;25,000\n25.03.2026;14:00;UTC;15:00;UTC;9,12\n",
        "\"MTU (CET/CEST)\",\"Day-ahead Price [EUR/MWh]\",\"Currency\",\"BZN|DE-LU\"\n\"25.03.2026 "
        "14:00 - 25.03.2026 15:00\",\"250.00\",\"EUR\"\n\"25.03.2026 15:00 - 25.03.2026 "
        "16:00\",\"-\",\"\"\n",
        "Country,Datetime (Local),Datetime (UTC),Price (EUR/MWhe)\nGreece,2026-03-25 "
        "14:00,2026-03-25 12:00,100\nGreece,2026-03-25 15:00,2026-03-25 13:00,250\n",
        "HourUTC;HourDK;PriceArea;SpotPriceDKKMWh\n2026-03-25 13:00;2026-03-25 "
        "14:00;DK1;250,0\n2026-03-25 12:00;2026-03-25 13:00;DK1;1,5\n",
        "value_inc_vat (p/kWh),valid_from,valid_to\n25,2026-03-25T13:00:00Z,2026-03-25T13:30:00Z\n",
        "start_timestamp,end_timestamp,marketprice,unit\n1774443600000,1774447200000,250,Eur/MWh\n",
        "Prices in EUR/MWh\ntime\tvalue\n2026-03-25 13:00\t1\n2026-03-25 14:00\t250\n",
        "time,price\n,ct/kWh\n2026-03-25 13:00,1\n2026-03-25 14:00,25\n",
        ",time,value\n0,2026-03-25 13:00,1\n1,2026-03-25 14:00,0.25\n",
        "Time (EST/EDT),Load (MW),LMP ($/MWh)\n3/25/2026 8:00 AM,900,\"$1,250.00\"\n3/25/2026 9:00 "
        "AM,950,$250.00\n",
        "date,hour,price\n2026-03-25,0,1\n2026-03-25,14,0.25\n2026-03-25,20,1\n",
        "date,period,price\n2026-03-25,11:00-12:00,1\n2026-03-25,14:00-15:00,0.25\n",
        "date,price\n46106.5416667,1\n46106.5833333,0.25\n",
        "month,price\nFeb 2026,1\nMar 2026,25 ¢\n",
        "from,to,price\n2026-01-01,2026-03-25,0.25\n2026-03-26,2026-12-31,1\n",
        "2026-03-25 14:00;0,25 \x80\n2026-03-25 15:00;1 \x80\n",
        "heure;prix (c€/kWh)\n00:00;25\n",
        "time,centsperkwh\n00:00,25\n",
        "Time,Price (Eur/M Wh)\n00:00,250\n",
        "time,zone,price/kWh\n00:00,FR,0.25\n",
        "time,cost\n00:00,0.25\n",
        "time,zone C price\n00:00,0.25\n",
        "hour,price\n0,1\n14,0.25\n16,1\n",
        "14:00-14:59,0.25\n15:00-13:59,1\n",
        "1 PM,2 PM,1\n2 PM,1 PM,0.25\n",
        "time (UTC+2),price\n15:00,0.25\n16:00,1\n",
    };
    for (size_t i = 0; i < ERG_LENGTH(files); i++)
        expect_price(files[i], "2026-03-25 13:10", 0.25);
}

TEST(a_title_names_the_zone_only_where_it_speaks_of_the_rows)
{
    expect_price("Saved 2026-03-26 09:00 EST\nTimes are UTC\ntime,price\n13:00,0.25\n14:00,1\n",
                 "2026-03-25 13:10", 0.25);
    expect_price("Downloaded\n2026-03-26 09:00 UTC\ntime,price\n14:00,0.25\n15:00,1\n",
                 "2026-03-25 13:10", 0.25);
    expect_price("Dies ist eine Liste\nZeit;Preis\n14:00;0,25\n15:00;1\n", "2026-03-25 13:10",
                 0.25);
}

TEST(one_file_can_hold_both_rates)
{
    const char *both = "time,kWh used,price,CO2 (kg/MWh)\n00:00,5,0.25,380\n";
    expect_price(both, "2026-03-25", 0.25);
    expect_mean(ERG_CARBON, both, "2026-03-25", "2026-03-27", 380);
    expect_mean(ERG_CARBON, "time,moer (lbs/MWh)\n00:00,1000\n", "2026-03-25", "2026-03-25",
                453.59237);
    expect_mean(ERG_CARBON, "time,kgCO2e/kWh\n00:00,0.38\n", "2026-03-25", "2026-03-25", 380);
}

TEST(other_rows_or_the_heading_settle_what_one_row_leaves_open)
{
    expect_price("03/04/2026,1\n03/13/2026,2\n", "2026-03-05", 1);
    expect_price("03/04/2026,1\n13/04/2026,2\n", "2026-03-05", NO_RATE);
    expect_price("date (mm/dd/yyyy),price\n03/04/2026,1\n03/05/2026,2\n", "2026-03-05", 2);
    expect_price("03.04.2026;1\n04.04.2026;2\n", "2026-04-04", 2);
    expect_price("00:00;1,234\n12:00;0,5\n", "2026-03-05", 1.234);
    expect_price("00:00;1.234\n12:00;0,5\n", "2026-03-05", 1234);
    expect_price("00:00,\"1,234\"\n12:00,0.5\n", "2026-03-05", 1234);
    expect_price("00:00,1.234\n", "2026-03-05", 1.234);
    expect_price("00:00;\xe2\x88\x92"
                 "0,02\n",
                 "2026-03-05", -0.02);
}

TEST(no_rate_is_assumed_outside_the_rows_or_in_a_gap)
{
    const char *series =
        "time (UTC),price\n2026-03-25 10:00,1\n2026-03-25 11:00,2\n2026-03-25 12:00,3\n"
        "2026-03-25 15:00,4\n2026-03-25 16:00,\n2026-03-25 17:00,5\n";
    expect_mean(ERG_PRICE, series, "2026-03-25 10:30", "2026-03-25 13:00", 2.2);
    expect_mean(ERG_PRICE, series, "2026-03-25 09:59", "2026-03-25 11:00", NO_RATE);
    expect_mean(ERG_PRICE, series, "2026-03-25 12:00", "2026-03-25 15:30", NO_RATE);
    expect_price(series, "2026-03-25 16:30", NO_RATE);
    expect_price(series, "2026-03-25 17:59", 5);
    expect_price(series, "2026-03-25 18:00", NO_RATE);
    expect_price("07:00-23:00,1\n", "2026-03-25 03:00", NO_RATE);
    expect_price("2026-01-01,1\n2026-02-01,2\n", "2026-03-01 12:00", NO_RATE);

    const char *finer =
        "1774432800,1\n1774436400,2\n1774440000,3\n1774440900,4\n1774441800,5\n1774442700,6\n";
    expect_price(finer, "1774439000", 2);
    expect_price(finer, "1774443600", NO_RATE);
}

TEST(local_times_follow_summer_time)
{
    const char *tariff = "07:00,3\n23:00,1\n";
    expect_price(tariff, "2026-01-10 05:30", 1);
    expect_price(tariff, "2026-07-10 05:30", 3);
    expect_mean(ERG_PRICE, tariff, "2026-03-28 23:00", "2026-03-29 22:00", (16 * 3 + 7) / 23.0);
    expect_mean(ERG_PRICE, "2026-03-29 01:00,1\n2026-03-29 02:00,\n2026-03-29 03:00,3\n",
                "2026-03-29 00:00", "2026-03-29 02:00", 2);
    expect_mean(ERG_PRICE, "2026-10-25 01:00,1\n2026-10-25 02:00 CEST,2\n2026-10-25 02:00 CET,6\n",
                "2026-10-24 23:00", "2026-10-25 02:00", 3);
}

TEST(what_is_ambiguous_or_wrong_is_refused_by_its_line)
{
    static const char *const cases[][3] = {
        {"time,price\n03/03/2026,1\n03/04/2026,2\n",
         "line 3: '03/04/2026' could be 2026-04-03 or 2026-03-04", "dd/mm/yyyy"},
        {"13/04/2026,1\n04/14/2026,2\n", "line 2:", "another order"},
        {"\n\n00:00;1\n12:00;1,234\n", "line 4: '1,234'", "fourth decimal"},
        {"time,a,b\n00:00,1,2\n", "line 1: both column 2 ('a') and column 3 ('b')",
         "head just one 'price'"},
        {"00:00,0,25\n", "line 1: both column 2 and column 3", "decimal point"},
        {"time,price\n00:00,0,25\n", "line 2:", "'0,25' is one number"},
        {"time,price,note\n00:00,1,day\n12:00,0,25\n", "line 3:", "'0,25' is one number"},
        {"2026-10-25 01:00,1\n2026-10-25 02:00,2\n2026-10-25 02:00,3\n", "line 2:", "comes twice"},
        {"2026-03-29 01:00,1\n2026-03-29 02:00,2\n", "line 2:", "skipped"},
        {"07:00,1\n08:00,2\n07:00,3\n", "line 3:", "time of line 1 again"},
        {"07:00-12:00,1\n11:00-07:00,2\n", "line 2:", "period of line 1"},
        {"time (CET),price\n2026-07-01 10:00,1\n2026-07-01 11:00,1\n", "line 2:", "CET/CEST"},
        {"time (Asia/Tokyo),price\n10:00,1\n", "line 1:", "UTC+1"},
        {"hour,price\n1,1\n2,1\n24,1\n", "line 2:", "no hour 0"},
        {"interval end,price\n10:00,1\n", "line 2:", "when a rate begins"},
        {"time,price\n2026-03-32,1\n2026-04-01,1\n", "line 2: '2026-03-32'", "no time"},
        {"time,price\n00:00,cheap\n12:00,1\n", "line 2: 'cheap'", "no number"},
        {"2026-03-25,1\n12:00,1\n", "line 2:", "no date"},
        {"2026-03-25 10:00,1\n", "line 1:", "how long"},
        {"00:00,$1\n12:00,£1\n", "line 2:", "another currency"},
        {"time,carbon\n00:00,380\n", "line 1:", "no column of numbers is a price"},
        {"time,price (EUR/month)\n00:00,12\n", "line 2:", "not per kWh"},
        {"00:00,1\n12:00,\"2\n", "line 2:", "never closed"},
        {"time,price\nsoon,0.25\n", "line 2:", "not a time and a number"},
        {"days,from,price\nweekday,07:00,1\nweekend,00:00,2\n", "line 2: 'weekday'", "some days"},
        {"07:00,1\nSat 09:00,2\n", "line 2: 'Sat 09:00'", "some days"},
        {"from,Usage (kWh),Cost (EUR)\n00:00,4,1.2\n", "line 1: 'Cost (EUR)'", "row's energy"},
        {"HourUTC,SpotPriceEUR\n00:00,4\n12:00,81.2\n", "line 3: '81.2'", "EUR/MWh or EUR/kWh"},
        {"time,price (mills/kWh)\n00:00,250\n", "line 1:", "does not know"},
        {"time,price (EUR/100 kWh)\n00:00,25\n", "line 1:", "not per one kWh"},
        {"time,price\n", "it has no rates", "write rows"},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_rates *rates = read_text(ERG_PRICE, cases[i][0]);
        const char *said = erg__buffer_text(&why);
        if (rates || strstr(said, cases[i][1]) != said || !strstr(said, cases[i][2]))
            fail_msg("%s\ngave: %s", cases[i][0], rates ? "rates" : said);
    }
}

TEST(what_only_looks_like_a_carbon_intensity_is_refused)
{
    assert_null(read_text(ERG_CARBON, "time,Low carbon (%)\n00:00,40\n"));
    assert_non_null(strstr(erg__buffer_text(&why), "line 1: 'Low carbon (%)' is a share"));
    assert_null(read_text(ERG_CARBON, "time,CO2 (kilos/kWh)\n00:00,0.4\n"));
    assert_non_null(strstr(erg__buffer_text(&why), "does not know"));
    expect_mean(ERG_CARBON, "time,CO2e/kWh\n00:00,380\n", "2026-03-25", "2026-03-25", 380);
}

TEST(one_number_may_have_units)
{
    static const struct {
        const char *text;
        double rate;
        const char *currency;
    } cases[] = {{"0.30", 0.3, ""},
                 {"0,30", 0.3, ""},
                 {"-.05", -0.05, ""},
                 {"3e-1", 0.3, ""},
                 {"28 ct/kWh", 0.28, ""},
                 {"€0,30", 0.3, "€"},
                 {"120 usd/MWh", 0.12, "USD"},
                 {"24p", 0.24, "GBP"},
                 {"1 444.7", 1444.7, ""}};
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_rates *rates = erg__rates_of_number(ERG_PRICE, cases[i].text, &why);
        assert_non_null(rates);
        assert_true(fabs(rates->spans[0].rate - cases[i].rate) < 1e-9);
        assert_string_equal(rates->currency, cases[i].currency);
        erg__rates_release(rates);
    }
    assert_null(erg__rates_of_number(ERG_PRICE, "1,234", &why));
    assert_null(erg__rates_of_number(ERG_PRICE, "380 g/kWh", &why));
    assert_null(erg__rates_of_number(ERG_CARBON, "-1", &why));
    assert_null(erg__rates_of_number(ERG_CARBON, "0.3 EUR", &why));
    static const char *const files[] = {"2026.csv", "p1.csv",   "./1", "co2",
                                        "eur/2026", "2026/eur", "nan"};
    for (size_t i = 0; i < ERG_LENGTH(files); i++)
        if (erg__is_one_rate(files[i]))
            fail_msg("'%s' was taken for a number", files[i]);
}

/* ---- Properties ---- */

typedef struct {
    int64_t first_s, step_s;
    int count, hundredths[40];
    uint32_t time_style, unit_style;
    char separator;
    bool comma, quoted, backward, titled, noted;
} series;

static void put_time(erg_buffer *out, const series *self, int64_t unix_s)
{
    static const char *const months[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                         "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    int offset_h = berlin_offset_s(unix_s * ERG_NS_PER_S) / ERG_HOUR_S;
    erg_stamp at = erg__stamp_at(unix_s + (int64_t)offset_h * ERG_HOUR_S);
    int hour = at.clock_s / ERG_HOUR_S, minute = at.clock_s / 60 % 60;
    if (self->time_style == 0)
        erg__put_integer(out, unix_s);
    else if (self->time_style == 1)
        erg__put_format(out, "%d-%02d-%02dT%02d:%02d:00+0%d:00", at.year, at.month, at.day, hour,
                        minute, offset_h);
    else if (self->time_style == 2)
        erg__put_format(out, "%d.%d.%d %d:%02d", at.day, at.month, at.year, hour, minute);
    else if (self->time_style == 3)
        erg__put_format(out, "%d/%d/%d %d:%02d %s", at.month, at.day, at.year, (hour + 11) % 12 + 1,
                        minute, hour < 12 ? "AM" : "PM");
    else
        erg__put_format(out, "%d %s %d%c%02d:%02d", at.day, months[at.month - 1], at.year,
                        self->separator, hour, minute);
}

static void put_row(erg_buffer *out, const series *self, int i)
{
    const char *quote = self->quoted || (self->comma && self->separator == ',') ? "\"" : "";
    put_time(out, self, self->first_s + i * self->step_s);
    erg__put_format(out, "%c%s", self->separator, quote);
    size_t start = out->length;
    erg__put_decimal(
        out, self->hundredths[i] * (const double[]){0.01, 1, 10, 0.01}[self->unit_style], 2);
    if (self->comma)
        *strchr(out->data + start, '.') = ',';
    erg__put_format(out, "%s%s", self->unit_style == 3 ? " €" : "", quote);
    if (self->noted)
        erg__put_format(out, "%c\"a \"\"note\"\"; b, c\"", self->separator);
    erg__put(out, self->quoted ? "\r\n" : "\n");
}

static void put_series(erg_buffer *out, const series *self)
{
    static const char *const headings[] = {NULL, "price in cents", "EUR/MWh", "rate"};
    erg__put(out, self->titled ? "Tariff of 2026\n\n" : "");
    if (headings[self->unit_style]) {
        if (self->time_style == 4)
            erg__put_format(out, "date%c", self->separator);
        erg__put_format(out, "time%c%s\n", self->separator, headings[self->unit_style]);
    }
    for (int i = 0; i < self->count; i++)
        put_row(out, self, self->backward ? self->count - 1 - i : i);
}

static series random_series(uint64_t *seed)
{
    series self = {.first_s = 1767225600 + (int64_t)random_below(seed, 8760) * ERG_HOUR_S};
    self.step_s = INT64_C(900) << random_below(seed, 3);
    self.count = 2 + (int)random_below(seed, 38);
    self.time_style = random_below(seed, 5);
    self.unit_style = random_below(seed, 4);
    self.separator = ",;\t"[random_below(seed, 3)];
    bool *switches[] = {&self.comma, &self.quoted, &self.backward, &self.titled, &self.noted};
    for (size_t i = 0; i < ERG_LENGTH(switches); i++)
        *switches[i] = random_below(seed, 2);
    for (int i = 0; i < self.count; i++)
        self.hundredths[i] = (int)random_below(seed, 300) - 50;
    return self;
}

static void expect_series(const erg_rates *rates, const series *self, const char *text)
{
    bool same = rates->count == (size_t)self->count;
    for (int i = 0; same && i < self->count; i++) {
        const erg_rate_span *span = &rates->spans[i];
        same = span->from_s == self->first_s + i * self->step_s &&
               span->to_s == span->from_s + self->step_s &&
               fabs(span->rate - self->hundredths[i] / 100.0) < 1e-9;
    }
    if (!same)
        fail_msg("misread:\n%s", text);
}

TEST(any_spelling_of_a_series_is_read_exactly_or_is_truly_ambiguous)
{
    uint64_t seed = 4;
    erg_buffer text = {0};
    int refused = 0;
    for (int round = 0; round < 600; round++) {
        series self = random_series(&seed);
        erg__buffer_clear(&text);
        put_series(&text, &self);
        erg_rates *rates = read_text(ERG_PRICE, text.data);
        const char *said = erg__buffer_text(&why);
        if (rates)
            expect_series(rates, &self, text.data);
        else if (!(self.time_style == 3 && strstr(said, "could be 2026-")) &&
                 !(self.time_style > 1 && strstr(said, "comes twice")))
            fail_msg("%s\nwas refused: %s", text.data, said);
        refused += !rates;
        erg__rates_release(rates);
    }
    assert_in_range(refused, 1, 80);
    erg__buffer_free(&text);
}

TEST(a_damaged_file_gives_sound_spans_or_a_message)
{
    static const char debris[] = "0123456789,;.:-/\"\n\t eTZ+(\xff\xc3";
    uint64_t seed = 5;
    erg_buffer text = {0};
    for (int round = 0; round < 1500; round++) {
        series self = random_series(&seed);
        self.count = 2 + self.count % 4;
        erg__buffer_clear(&text);
        put_series(&text, &self);
        for (uint32_t left = 1 + random_below(&seed, 6); left > 0; left--)
            text.data[random_below(&seed, (uint32_t)text.length)] =
                debris[random_below(&seed, sizeof debris - 1)];
        erg_rates *rates = read_text(ERG_PRICE, text.data);
        assert_true(rates ? rates->count > 0 : why.length > 0);
        for (size_t i = 0; rates && i < rates->count; i++) {
            assert_true(rates->spans[i].from_s < rates->spans[i].to_s &&
                        fabs(rates->spans[i].rate) < 1e7);
            assert_true(i == 0 || rates->spans[i - 1].to_s <= rates->spans[i].from_s);
        }
        erg__rates_release(rates);
    }
    erg__buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_of_many_makers_give_the_same_price),
        cmocka_unit_test(a_title_names_the_zone_only_where_it_speaks_of_the_rows),
        cmocka_unit_test(one_file_can_hold_both_rates),
        cmocka_unit_test(other_rows_or_the_heading_settle_what_one_row_leaves_open),
        cmocka_unit_test(no_rate_is_assumed_outside_the_rows_or_in_a_gap),
        cmocka_unit_test(local_times_follow_summer_time),
        cmocka_unit_test(what_is_ambiguous_or_wrong_is_refused_by_its_line),
        cmocka_unit_test(what_only_looks_like_a_carbon_intensity_is_refused),
        cmocka_unit_test(one_number_may_have_units),
        cmocka_unit_test(any_spelling_of_a_series_is_read_exactly_or_is_truly_ambiguous),
        cmocka_unit_test(a_damaged_file_gives_sound_spans_or_a_message),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    erg__buffer_free(&why);
    return failed;
}
