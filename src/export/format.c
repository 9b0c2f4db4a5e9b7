#include "export/format.h"

#include "core/text.h"

#include <string.h>

erg_load erg__load(double percent, const int thresholds[2])
{
    if (percent >= thresholds[1])
        return ERG_LOAD_HEAVY;
    return percent >= thresholds[0] ? ERG_LOAD_MODERATE : ERG_LOAD_LIGHT;
}

const char *erg__reason_word(erg_status status)
{
    switch (status) {
    case ERG_UNSUPPORTED:
        return "n/a";
    case ERG_NONE:
        return "-";
    case ERG_UNREAD:
    case ERG_TOO_SOON:
        return "...";
    default:
        return erg_status_name(status);
    }
}

static void put_with_unit(erg_buffer *out, double number, int decimals, const char *unit)
{
    erg__put_decimal(out, number, decimals);
    erg__put(out, unit);
}

void erg__put_size(erg_buffer *out, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1023.5 && unit + 1 < ERG_LENGTH(units); unit++)
        bytes /= 1024;
    put_with_unit(out, bytes, unit >= 3 && bytes < 99.95 ? 1 : 0, units[unit]);
}

void erg__put_duration(erg_buffer *out, double seconds)
{
    static const struct {
        int64_t size_s, part_s;
        char unit, part_unit;
    } steps[] = {{86400, 3600, 'd', 'h'}, {3600, 60, 'h', 'm'}, {60, 1, 'm', 's'}};

    int64_t whole = seconds > 0 && seconds < 1e15 ? (int64_t)seconds : 0;
    for (size_t i = 0; i < ERG_LENGTH(steps); i++) {
        if (whole < steps[i].size_s)
            continue;
        int64_t part = whole % steps[i].size_s / steps[i].part_s;
        erg__put_integer(out, whole / steps[i].size_s);
        const char rest[] = {steps[i].unit, (char)('0' + part / 10), (char)('0' + part % 10),
                             steps[i].part_unit};
        erg__put_bytes(out, rest, sizeof rest);
        return;
    }
    erg__put_integer(out, whole);
    erg__put_char(out, 's');
}

/* About three significant digits. */
static int decimals_for(double number)
{
    if (number < 9.995)
        return 2;
    return number < 99.95 ? 1 : 0;
}

void erg__put_power(erg_buffer *out, double watts)
{
    if (watts < 999.5)
        put_with_unit(out, watts, watts < 9.95 ? 1 : 0, "W");
    else
        put_with_unit(out, watts / 1000, decimals_for(watts / 1000), "kW");
}

void erg__put_energy(erg_buffer *out, double joules)
{
    static const char *const units[] = {"Wh", "kWh", "MWh"};
    double size = joules / 3600;
    size_t unit = 0;
    for (; size >= 999.5 && unit + 1 < ERG_LENGTH(units); unit++)
        size /= 1000;
    put_with_unit(out, size, decimals_for(size), units[unit]);
}

void erg__put_significant(erg_buffer *out, double number, int least_decimals)
{
    int decimals = 0;
    for (double size = number < 0 ? -number : number; size > 0 && size < 99.95 && decimals < 9;
         decimals++)
        size *= 10;
    erg__put_decimal(out, number, decimals > least_decimals ? decimals : least_decimals);
}

void erg__put_mass(erg_buffer *out, double grams)
{
    erg__put_significant(out, grams < 999.5 ? grams : grams / 1000, 0);
    erg__put(out, grams < 999.5 ? "g" : "kg");
}

enum { DAY_S = 86400 };

static int64_t floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static bool is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* Two digits and what comes before them; printf would cost more than all the rest of a row. */
static void put_pair(erg_buffer *out, char before, int number)
{
    const char text[] = {before, (char)('0' + number / 10), (char)('0' + number % 10)};
    erg__put_bytes(out, text, sizeof text);
}

/* gmtime_r is not on every port, and nanoseconds in 64 bits span few enough years to count. */
static void put_day(erg_buffer *out, int64_t seconds)
{
    static const int month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int64_t day = floor_divide(seconds, DAY_S);
    int year = 1970, month = 0;
    while (day < 0)
        day += 365 + is_leap(--year);
    while (day >= 365 + is_leap(year))
        day -= 365 + is_leap(year++);
    for (; month < 11 && day >= month_days[month] + (month == 1 && is_leap(year)); month++)
        day -= month_days[month] + (month == 1 && is_leap(year));
    erg__put_integer(out, year);
    put_pair(out, '-', month + 1);
    put_pair(out, '-', (int)day + 1);
}

static void put_time_of_day(erg_buffer *out, int64_t seconds)
{
    int second = (int)(seconds - floor_divide(seconds, DAY_S) * DAY_S);
    erg__put_char(out, (char)('0' + second / 36000));
    erg__put_char(out, (char)('0' + second / 3600 % 10));
    put_pair(out, ':', second / 60 % 60);
    put_pair(out, ':', second % 60);
}

void erg__put_utc(erg_buffer *out, int64_t wall_ns)
{
    int64_t ms = floor_divide(wall_ns, ERG_NS_PER_MS), seconds = floor_divide(ms, 1000);
    put_day(out, seconds);
    erg__put_char(out, 'T');
    put_time_of_day(out, seconds);
    int fraction = (int)(ms - seconds * 1000);
    put_pair(out, '.', fraction / 10);
    erg__put_bytes(out, (const char[]){(char)('0' + fraction % 10), 'Z'}, 2);
}

void erg__put_date(erg_buffer *out, int64_t wall_ns, const erg_look *look)
{
    put_day(out, floor_divide(wall_ns, ERG_NS_PER_S) + look->utc_offset_s);
}

void erg__put_clock(erg_buffer *out, int64_t wall_ns, const erg_look *look)
{
    put_time_of_day(out, floor_divide(wall_ns, ERG_NS_PER_S) + look->utc_offset_s);
}

static void put_number(erg_buffer *out, const erg_metric *metric, double number)
{
    switch (metric->unit) {
    case ERG_UNIT_PLAIN:
        erg__put_decimal(out, number, metric->type == ERG_TYPE_REAL ? 2 : 0);
        break;
    case ERG_UNIT_PERCENT:
        put_with_unit(out, number, 0, "%");
        break;
    case ERG_UNIT_BYTES:
        erg__put_size(out, number);
        break;
    case ERG_UNIT_BYTES_PER_S:
        erg__put_size(out, number);
        erg__put(out, "/s");
        break;
    case ERG_UNIT_CELSIUS:
        put_with_unit(out, number, 0, "C");
        break;
    case ERG_UNIT_MHZ:
        put_with_unit(out, number, 0, "MHz");
        break;
    case ERG_UNIT_WATTS:
        erg__put_power(out, number);
        break;
    case ERG_UNIT_JOULES:
        erg__put_energy(out, number);
        break;
    case ERG_UNIT_SECONDS:
        erg__put_duration(out, number);
        break;
    case ERG_UNIT_MONEY:
        erg__put_significant(out, number, 2);
        break;
    case ERG_UNIT_GRAMS:
        erg__put_mass(out, number);
        break;
    case ERG_UNIT_GRAMS_PER_KWH:
        erg__put_mass(out, number);
        erg__put(out, "/kWh");
        break;
    }
}

void erg__put_human(erg_buffer *out, const erg_metric *metric, erg_value value,
                    const erg_look *look)
{
    if (!erg__known(value)) {
        erg__put(out, erg__reason_word(value.status));
    } else if (erg__holds_text(metric)) {
        erg__put_visible(out, *value.text ? value.text : "-", look->ascii);
    } else if (metric->type == ERG_TYPE_BOOL) {
        erg__put(out, value.integer ? "yes" : "no");
    } else if (metric->type == ERG_TYPE_TIME) {
        erg__put_date(out, value.integer, look);
        erg__put_char(out, ' ');
        erg__put_clock(out, value.integer, look);
    } else {
        put_number(out, metric, erg__as_real(metric, value));
    }
}

/* One decimal stays, so that a reader which tells integers from reals always gets the same type. */
void erg__put_real(erg_buffer *out, double real, int decimals)
{
    size_t start = out->length, tail = (size_t)decimals + 1;
    erg__put_decimal(out, real, decimals);
    if (out->failed || out->length - start <= tail || out->data[out->length - tail] != '.')
        return;
    for (int i = 1; i < decimals && out->data[out->length - 1] == '0'; i++)
        out->data[--out->length] = '\0';
}

void erg__put_exact(erg_buffer *out, const erg_metric *metric, erg_value value)
{
    if (metric->type == ERG_TYPE_REAL)
        erg__put_real(out, value.real, erg__exact_decimals(metric));
    else if (metric->type == ERG_TYPE_TIME)
        erg__put_utc(out, value.integer);
    else if (metric->type == ERG_TYPE_BOOL)
        erg__put(out, value.integer ? "true" : "false");
    else
        erg__put_integer(out, value.integer);
}
