/* Dates and times as people write them. No locale is used, and no clock is read. */
#ifndef ERG_CORE_TIMES_H
#define ERG_CORE_TIMES_H

#include "core/buffer.h"

enum { ERG_MINUTE_S = 60, ERG_HOUR_S = 3600, ERG_DAY_S = 86400 };

/* Days since 1970. `month` counts from 1, and may run on into later years. */
int64_t erg__days(int year, int month, int day);
int erg__month_length(int year, int month);

/* ---- Zones ---- */

/* Seconds that the user's zone is ahead of UTC at that moment, as erg__os_utc_offset_s gives. */
typedef int (*erg_local_offset)(int64_t wall_ns);

typedef enum { ERG_ZONE_LOCAL, ERG_ZONE_FIXED, ERG_ZONE_EUROPE, ERG_ZONE_AMERICA } erg_zone_kind;

typedef struct {
    erg_zone_kind kind; /* the last two keep that continent's summer time */
    int offset_s;       /* in winter */
    erg_local_offset local;
} erg_zone;

int erg__zone_offset_s(const erg_zone *zone, int64_t unix_s);

/* The Unix times at which the zone's clocks show `civil_s`, and how many there are: none in the
 * hour that spring skips, and two in the one that autumn repeats. With none, unix_s[0] is as if
 * the clocks had not yet jumped. */
int erg__zone_moments(const erg_zone *zone, int64_t civil_s, int64_t unix_s[2]);

/* An abbreviation in lower case, such as "cet". One that names several zones ("ist") is not known.
 * *region is how clocks go all year where it is the winter's name, and otherwise fixed. */
bool erg__zone_named(const char *word, int *offset_s, erg_zone_kind *region);

/* 2026-03-01 14:00 +01:00, with seconds if there are any. */
void erg__put_moment(erg_buffer *out, const erg_zone *zone, int64_t unix_s);

/* ---- Written times ---- */

typedef enum { ERG_NO_DATE, ERG_MONTH_ONLY, ERG_WHOLE_DATE } erg_date_kind;

typedef struct {
    erg_date_kind date;
    int year, month, day;

    /* '/' or '.' where day and month were two numbers before the year, and otherwise 0. They were
     * taken day first unless only the other way gives a date; then `month_first` is set. */
    char order_mark;
    bool month_first;

    bool has_clock, has_zone;
    int clock_s; /* up to 24:00; fractions are dropped */
    int offset_s;
} erg_stamp;

/* The whole text must be a date, a time of day or both, with or without a zone, or a Unix time:
 * 2026-03-01T14:00Z, 1.3.2026 14:00 CET, 3/1/26 2 PM, Sun 1 March 2026, 07:30, 1772373600. */
bool erg__parse_stamp(const char *text, erg_stamp *stamp);

/* "+01:00", "-0530" or "+1", in lower case. Moves *text past it. */
bool erg__scan_offset(const char **text, int *offset_s);

/* Whether it would be another date with its day and month exchanged. */
static inline bool erg__stamp_is_swappable(const erg_stamp *stamp)
{
    return stamp->order_mark && stamp->day <= 12 && stamp->day != stamp->month;
}

/* Seconds since 1970, or without a date since midnight, on the writer's own clock. */
int64_t erg__stamp_civil_s(const erg_stamp *stamp);

/* The reverse, with a date and a clock but no zone. */
erg_stamp erg__stamp_at(int64_t civil_s);

static inline int64_t erg__floor_div(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

#endif
