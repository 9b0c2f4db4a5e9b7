/* The calendar and time zones. */
#include "core/times.h"

#include <stdlib.h>
#include <string.h>

int64_t erg__days(int year, int month, int day)
{
    /* Years that begin in March have their leap day last. */
    int64_t months = (int64_t)year * 12 + month - 3, years = months / 12;
    int64_t leap_days = years / 4 - years / 100 + years / 400;
    return years * 365 + leap_days + (months % 12 * 153 + 2) / 5 + day - 719469;
}

int erg__month_length(int year, int month)
{
    return (int)(erg__days(year, month + 1, 1) - erg__days(year, month, 1));
}

int64_t erg__stamp_civil_s(const erg_stamp *stamp)
{
    int64_t days = stamp->date ? erg__days(stamp->year, stamp->month, stamp->day) : 0;
    return days * ERG_DAY_S + stamp->clock_s;
}

erg_stamp erg__stamp_at(int64_t civil_s)
{
    int64_t days = erg__floor_div(civil_s, ERG_DAY_S);
    erg_stamp stamp = {.date = ERG_WHOLE_DATE, .year = 1969 + (int)(days / 366), .month = 1};
    while (erg__days(stamp.year + 1, 1, 1) <= days)
        stamp.year++;
    while (erg__days(stamp.year, stamp.month + 1, 1) <= days)
        stamp.month++;
    stamp.day = (int)(days - erg__days(stamp.year, stamp.month, 0));
    stamp.has_clock = true;
    stamp.clock_s = (int)(civil_s - days * ERG_DAY_S);
    return stamp;
}

/* The start of the first Sunday from that date on. */
static int64_t sunday_s(int year, int month, int day)
{
    int64_t days = erg__days(year, month, day);
    return (days + (10 - days % 7) % 7) * ERG_DAY_S;
}

/* The rules in force since 1996 in the EU, and since 2007 in the USA and Canada. */
static bool is_summer(const erg_zone *zone, int64_t unix_s)
{
    int year = erg__stamp_at(unix_s).year;
    if (zone->kind == ERG_ZONE_EUROPE)
        return unix_s >= sunday_s(year, 3, 25) + ERG_HOUR_S &&
               unix_s < sunday_s(year, 10, 25) + ERG_HOUR_S;
    int64_t winter_s = unix_s + zone->offset_s;
    return winter_s >= sunday_s(year, 3, 8) + INT64_C(2) * ERG_HOUR_S &&
           winter_s < sunday_s(year, 11, 1) + ERG_HOUR_S;
}

int erg__zone_offset_s(const erg_zone *zone, int64_t unix_s)
{
    if (zone->kind == ERG_ZONE_LOCAL)
        return zone->local(unix_s * ERG_NS_PER_S);
    return zone->offset_s + (zone->kind != ERG_ZONE_FIXED && is_summer(zone, unix_s)) * ERG_HOUR_S;
}

int erg__zone_moments(const erg_zone *zone, int64_t civil_s, int64_t unix_s[2])
{
    int before_s = erg__zone_offset_s(zone, civil_s - ERG_DAY_S);
    int after_s = erg__zone_offset_s(zone, civil_s + ERG_DAY_S);
    unix_s[0] = civil_s - before_s;
    if (before_s == after_s)
        return 1;
    int count = erg__zone_offset_s(zone, unix_s[0]) == before_s;
    if (erg__zone_offset_s(zone, civil_s - after_s) == after_s)
        unix_s[count++] = civil_s - after_s;
    return count;
}

bool erg__zone_named(const char *word, int *offset_s, erg_zone_kind *region)
{
    static const struct {
        const char *word;
        int minutes;
        erg_zone_kind region;
    } zones[] = {
        {"z", 0, ERG_ZONE_FIXED},        {"utc", 0, ERG_ZONE_FIXED},
        {"gmt", 0, ERG_ZONE_FIXED},      {"bst", 60, ERG_ZONE_FIXED},
        {"wet", 0, ERG_ZONE_EUROPE},     {"west", 60, ERG_ZONE_FIXED},
        {"cet", 60, ERG_ZONE_EUROPE},    {"cest", 120, ERG_ZONE_FIXED},
        {"mez", 60, ERG_ZONE_EUROPE},    {"mesz", 120, ERG_ZONE_FIXED},
        {"eet", 120, ERG_ZONE_EUROPE},   {"eest", 180, ERG_ZONE_FIXED},
        {"est", -300, ERG_ZONE_AMERICA}, {"edt", -240, ERG_ZONE_FIXED},
        {"mst", -420, ERG_ZONE_AMERICA}, {"mdt", -360, ERG_ZONE_FIXED},
        {"pst", -480, ERG_ZONE_AMERICA}, {"pdt", -420, ERG_ZONE_FIXED},
        {"cdt", -300, ERG_ZONE_FIXED},   {"sgt", 480, ERG_ZONE_FIXED},
        {"jst", 540, ERG_ZONE_FIXED},    {"kst", 540, ERG_ZONE_FIXED},
        {"aest", 600, ERG_ZONE_FIXED},   {"aedt", 660, ERG_ZONE_FIXED},
        {"nzst", 720, ERG_ZONE_FIXED},   {"nzdt", 780, ERG_ZONE_FIXED},
    };
    for (size_t i = 0; i < ERG_LENGTH(zones); i++) {
        if (strcmp(word, zones[i].word) == 0) {
            *offset_s = zones[i].minutes * ERG_MINUTE_S;
            *region = zones[i].region;
            return true;
        }
    }
    return false;
}

void erg__put_moment(erg_buffer *out, const erg_zone *zone, int64_t unix_s)
{
    int offset_s = erg__zone_offset_s(zone, unix_s), minutes = abs(offset_s) / 60;
    erg_stamp at = erg__stamp_at(unix_s + offset_s);
    erg__put_format(out, "%d-%02d-%02d %02d:%02d", at.year, at.month, at.day,
                    at.clock_s / ERG_HOUR_S, at.clock_s / 60 % 60);
    if (at.clock_s % 60 != 0)
        erg__put_format(out, ":%02d", at.clock_s % 60);
    if (offset_s == 0)
        erg__put(out, " UTC");
    else
        erg__put_format(out, " %c%02d:%02d", offset_s < 0 ? '-' : '+', minutes / 60, minutes % 60);
}
