/* A time as people type it on a command line: "yesterday", "2h", "3 days ago", "last month",
 * "March", "2026-03-01 14:00 UTC", "07:30". docs/report.md lists the forms. */
#ifndef ERG_CORE_WHEN_H
#define ERG_CORE_WHEN_H

#include "core/times.h"

typedef struct {
    /* Unix times. As a moment, the text means `from_s`: a day or a month stands for its start. As a
     * period it lasts until `to_s`, which for "2h" is now, and for a time of day is `from_s`. */
    int64_t from_s, to_s;

    /* A time of day alone is the last such up to now. This is the one after; otherwise `from_s`. */
    int64_t next_s;
} erg_when;

/* `zone` is for a text that names none. On a mistake it returns false and appends to `why` what
 * follows the quoted text in a sentence: "is not a time. Write ...". */
bool erg__parse_when(const char *text, int64_t now_s, const erg_zone *zone, erg_when *when,
                     erg_buffer *why);

/* A clock that shows 14:02:11 stands for the whole of that second. */
static inline int64_t erg__end_of_second_ns(int64_t unix_s)
{
    return (unix_s + 1) * ERG_NS_PER_S - 1;
}

typedef enum {
    ERG_SECONDS,
    ERG_MINUTES,
    ERG_HOURS,
    ERG_DAYS,
    ERG_WEEKS, /* from Monday */
    ERG_MONTHS,
    ERG_YEARS,
} erg_time_unit;

/* The start of the day, week, month or year that holds `unix_s`, or of one `later` than that. */
int64_t erg__calendar_start_s(const erg_zone *zone, int64_t unix_s, erg_time_unit unit, int later);

#endif
