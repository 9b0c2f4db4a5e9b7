#include "core/when.h"

#include "core/parse.h"
#include "core/slice.h"
#include "core/words.h"

#include <stdio.h>

enum { LONGEST_BYTES = 96, FIRST_YEAR = 1970, LAST_YEAR = 2200 };

static const struct {
    const char *words;
    int seconds; /* 0 where that varies too much to take a fraction of it */
} units[] = {
    [ERG_SECONDS] = {"s sec secs second seconds", 1},
    [ERG_MINUTES] = {"m min mins minute minutes", ERG_MINUTE_S},
    [ERG_HOURS] = {"h hr hrs hour hours", ERG_HOUR_S},
    [ERG_DAYS] = {"d day days", ERG_DAY_S},
    [ERG_WEEKS] = {"w wk wks week weeks", 7 * ERG_DAY_S},
    [ERG_MONTHS] = {"mo mos month months", 0},
    [ERG_YEARS] = {"y yr yrs year years", 0},
};

typedef struct {
    int64_t now_s;
    erg_zone zone;
    erg_zone_kind region; /* where the zone was named by its winter time, as CET is */
    erg_when *when;
    erg_buffer *why;
    bool refused;
} reader;

static int64_t civil_s_of(const erg_zone *zone, int64_t unix_s)
{
    return unix_s + erg__zone_offset_s(zone, unix_s);
}

static int64_t first_moment_s(const erg_zone *zone, int64_t civil_s)
{
    int64_t moments[2];
    erg__zone_moments(zone, civil_s, moments);
    return moments[0];
}

/* Monday is 0. */
static int weekday_of(int64_t days)
{
    return (int)(days + 3 - erg__floor_div(days + 3, 7) * 7);
}

int64_t erg__calendar_start_s(const erg_zone *zone, int64_t unix_s, erg_time_unit unit, int later)
{
    erg_stamp at = erg__stamp_at(civil_s_of(zone, unix_s));
    int64_t days = erg__days(at.year, at.month, at.day);
    days = unit == ERG_YEARS    ? erg__days(at.year + later, 1, 1)
           : unit == ERG_MONTHS ? erg__days(at.year, at.month + later, 1)
           : unit == ERG_WEEKS  ? days - weekday_of(days) + INT64_C(7) * later
                                : days + later;
    return first_moment_s(zone, days * ERG_DAY_S);
}

/* These return true, as the text was understood. */
static bool refuse(reader *self, const char *because)
{
    erg__put(self->why, because);
    return self->refused = true;
}

static bool give(reader *self, int64_t from_s, int64_t to_s)
{
    *self->when = (erg_when){from_s, to_s, from_s};
    return true;
}

static bool give_whole(reader *self, int64_t within_s, erg_time_unit unit, int later)
{
    return give(self, erg__calendar_start_s(&self->zone, within_s, unit, later),
                erg__calendar_start_s(&self->zone, within_s, unit, later + 1));
}

static bool give_moment(reader *self, int64_t civil_s)
{
    int64_t moments[2];
    int count = erg__zone_moments(&self->zone, civil_s, moments);
    if (count == 0)
        return refuse(self, "never was here: the clocks jumped over it");
    if (count == 1)
        return give(self, moments[0], moments[0]);
    refuse(self, "came twice here, as the clocks went back. Write ");
    erg__put_moment(self->why, &self->zone, moments[0]);
    erg__put(self->why, " or ");
    erg__put_moment(self->why, &self->zone, moments[1]);
    return true;
}

static bool take_word(const char **text, const char *list)
{
    size_t length = erg__word_length(*text);
    if (length == 0 || !erg__word_is(*text, length, list))
        return false;
    *text += length + strspn(*text + length, " ,");
    return true;
}

static int take_unit(const char **text)
{
    for (size_t unit = 0; unit < ERG_LENGTH(units); unit++)
        if (take_word(text, units[unit].words))
            return (int)unit;
    return -1;
}

/* ---- "last month", "3 days ago" ---- */

static bool read_calendar(reader *self, const char *text)
{
    bool last = take_word(&text, "last previous");
    int unit = last || take_word(&text, "this") ? take_unit(&text) : -1;
    return unit >= ERG_WEEKS && !*text && give_whole(self, self->now_s, unit, -last);
}

/* Whole days and months go by the calendar, so that the time of day stays. */
static int64_t earlier_s(const reader *self, int months, int64_t days, double seconds)
{
    erg_stamp at = erg__stamp_at(civil_s_of(&self->zone, self->now_s));
    int longest = erg__month_length(at.year, at.month - months);
    days = erg__days(at.year, at.month - months, at.day < longest ? at.day : longest) - days;
    int64_t civil_s = days * ERG_DAY_S + at.clock_s;
    bool is_today = civil_s == erg__stamp_civil_s(&at);
    return (is_today ? self->now_s : first_moment_s(&self->zone, civil_s)) - (int64_t)seconds;
}

static bool read_ago(reader *self, const char *text)
{
    double months = 0, days = 0, seconds = 0;
    bool implies_one = take_word(&text, "last past a an");
    text += *text == '-';
    do {
        double count = 1;
        if (!erg__scan_decimal(&text, &count) && !implies_one)
            return false;
        text += *text == ' ';
        int unit = take_unit(&text);
        bool whole = count < 1e9 && count == (double)(int64_t)count;
        if (unit < 0 || (!whole && !units[unit].seconds))
            return false;
        if (unit >= ERG_MONTHS)
            months += unit == ERG_YEARS ? 12 * count : count;
        else if (unit >= ERG_DAYS && whole)
            days += unit == ERG_WEEKS ? 7 * count : count;
        else
            seconds += count * units[unit].seconds;
        implies_one = false;
    } while (erg__is_digit(*text));
    take_word(&text, "ago");
    if (*text)
        return false;
    if ((months * 31 + days) * ERG_DAY_S + seconds > (double)self->now_s)
        return refuse(self, "goes back too far: times begin in 1970");
    return give(self, earlier_s(self, (int)months, (int64_t)days, seconds), self->now_s);
}

/* ---- Days and dates ---- */

static bool take_day(const reader *self, const char **text, int64_t *days)
{
    static const char *const near[] = {"yesterday", "today", "tomorrow"};
    static const char *const weekdays[] = {
        "mon monday", "tue tues tuesday", "wed wednesday", "thu thur thurs thursday",
        "fri friday", "sat saturday",     "sun sunday"};
    int64_t today = erg__floor_div(civil_s_of(&self->zone, self->now_s), ERG_DAY_S);
    for (int i = 0; i < 3; i++) {
        *days = today + i - 1;
        if (take_word(text, near[i]))
            return true;
    }
    today -= take_word(text, "last");
    for (int i = 0; i < 7; i++) {
        *days = today - (weekday_of(today) - i + 7) % 7;
        if (take_word(text, weekdays[i]))
            return true;
    }
    return false;
}

/* The zone was taken off before, unless it is in a form that only a whole stamp can have. */
static bool read_stamp(reader *self, const char *text, erg_stamp *stamp)
{
    if (!erg__parse_stamp(text, stamp))
        return false;
    if (stamp->has_zone)
        self->zone = (erg_zone){ERG_ZONE_FIXED, stamp->offset_s, NULL};
    return true;
}

static bool read_clock(const char *text, erg_stamp *stamp)
{
    return erg__parse_stamp(text, stamp) && !stamp->date && !stamp->has_zone;
}

/* "yesterday", "friday 14:00", "2 pm yesterday". */
static bool read_day(reader *self, const char *text)
{
    const char *word = erg__find_word(text, "yesterday today tomorrow");
    const char *after = word ? word : text;
    char before[LONGEST_BYTES];
    snprintf(before, sizeof before, "%.*s", (int)(after - text), text);
    int64_t days;
    erg_stamp stamp;
    if (!take_day(self, &after, &days) || (*before && *after))
        return false;
    if (!*before && !*after)
        return give_whole(self, first_moment_s(&self->zone, days * ERG_DAY_S), ERG_DAYS, 0);
    return read_clock(*after ? after : before, &stamp) &&
           give_moment(self, days * ERG_DAY_S + stamp.clock_s);
}

static bool give_time_of_day(reader *self, int clock_s)
{
    int64_t now_s = civil_s_of(&self->zone, self->now_s);
    int64_t civil_s = erg__floor_div(now_s - clock_s, ERG_DAY_S) * ERG_DAY_S + clock_s;
    give_moment(self, civil_s);
    self->when->next_s = first_moment_s(&self->zone, civil_s + ERG_DAY_S);
    return true;
}

static bool give_stamp(reader *self, const erg_stamp *stamp)
{
    int64_t civil_s = erg__stamp_civil_s(stamp);
    if (stamp->order_mark == '/' && erg__stamp_is_swappable(stamp)) {
        erg__put_format(self->why, "could be two dates. Write %d-%02d-%02d or %d-%02d-%02d",
                        stamp->year, stamp->month, stamp->day, stamp->year, stamp->day,
                        stamp->month);
        return self->refused = true;
    }
    if (!stamp->date)
        return give_time_of_day(self, stamp->clock_s);
    if (stamp->has_clock)
        return give_moment(self, civil_s);
    return give_whole(self, first_moment_s(&self->zone, civil_s),
                      stamp->date == ERG_MONTH_ONLY ? ERG_MONTHS : ERG_DAYS, 0);
}

/* "March" and "25 March 14:00" are the last such. It may take eight years to find 29 February. */
static bool read_without_year(reader *self, const char *text)
{
    int64_t now_s = civil_s_of(&self->zone, self->now_s);
    int this_year = erg__stamp_at(now_s).year;
    for (int year = this_year; year >= this_year - 8; year--) {
        char dated[LONGEST_BYTES + 16];
        erg_stamp stamp;
        snprintf(dated, sizeof dated, "%d %s", year, text);
        if (erg__parse_stamp(dated, &stamp) && !stamp.has_zone &&
            erg__stamp_civil_s(&stamp) - stamp.clock_s <= now_s)
            return give_stamp(self, &stamp);
    }
    return false;
}

static bool has_month_name(const char *text)
{
    for (size_t length; *text; text += length > 0 ? length : 1) {
        char dated[LONGEST_BYTES + 16];
        erg_stamp stamp;
        length = erg__word_length(text);
        snprintf(dated, sizeof dated, "2000 %.*s", (int)length, text);
        if (length > 0 && erg__parse_stamp(dated, &stamp))
            return true;
    }
    return false;
}

static bool read_date(reader *self, const char *text)
{
    uint64_t year;
    erg_stamp stamp;
    if (erg__parse_unsigned(text, &year) && year >= FIRST_YEAR && year <= LAST_YEAR)
        return give_whole(self, erg__days((int)year, 7, 1) * ERG_DAY_S, ERG_YEARS, 0);
    if (read_stamp(self, text, &stamp))
        return give_stamp(self, &stamp);
    return has_month_name(text) && read_without_year(self, text);
}

/* ---- Zones ---- */

/* "utc", "cet", "+01:00" or "utc+1", and nothing after it. */
static bool read_zone(reader *self, const char *text)
{
    char name[8] = "";
    size_t length = erg__word_length(text);
    int offset_s = 0;
    erg_zone_kind region = ERG_ZONE_FIXED;
    memcpy(name, text, length < sizeof name ? length : 0);
    if (length > 0 && !erg__zone_named(name, &offset_s, &region))
        return false;
    text += length;
    if (*text && (offset_s != 0 || !erg__scan_offset(&text, &offset_s) || *text))
        return false;
    self->zone = (erg_zone){ERG_ZONE_FIXED, offset_s, NULL};
    self->region = region;
    return true;
}

/* A minus without a blank before it is part of a date. */
static void cut_zone(reader *self, char *text)
{
    for (char *at = text + (*text != '\0'); *at; at++) {
        bool begins = at[-1] == ' ' || (erg__is_digit(at[-1]) && (*at == '+' || *at == 'z'));
        if (begins && read_zone(self, at)) {
            at[-(at[-1] == ' ')] = '\0';
            return;
        }
    }
}

/* People say CET all year, and programs mean an hour ahead of UTC by it. */
static void check_season(reader *self)
{
    const erg_zone region = {self->region, self->zone.offset_s, NULL};
    if (erg__zone_offset_s(&region, self->when->from_s) != self->zone.offset_s)
        refuse(self, "names winter time on a summer date. Write the summer's name, such as CEST "
                     "or EDT, or an offset such as +02:00");
}

/* "1h30" and "3M" each have two usual meanings. */
static bool refuse_doubtful(reader *self, const char *typed)
{
    const char *after = typed + strspn(typed, ERG_DIGITS);
    if (after > typed && strcmp(after, "M") == 0)
        return refuse(self, "could be minutes or months. Write min or mo");
    if (after > typed && *after == 'h' && erg__slice_is_of(erg__slice(after + 1), ERG_DIGITS))
        return refuse(self, "could be a time of day or a time ago. Write it as 1:30 or as 1h30m");
    return false;
}

bool erg__parse_when(const char *text, int64_t now_s, const erg_zone *zone, erg_when *when,
                     erg_buffer *why)
{
    reader self = {now_s, *zone, ERG_ZONE_FIXED, when, why, false};
    char folded[LONGEST_BYTES];
    bool understood = erg__fold(folded, sizeof folded, text);
    cut_zone(&self, folded);
    understood = understood && (refuse_doubtful(&self, text) ||
                                (strcmp(folded, "now") == 0 && give(&self, now_s, now_s)) ||
                                read_calendar(&self, folded) || read_ago(&self, folded) ||
                                read_day(&self, folded) || read_date(&self, folded));
    if (understood && !self.refused)
        check_season(&self);
    else if (!understood && erg__find_word(folded, "europe america asia africa australia pacific"))
        refuse(&self, "names its zone by a place. Write an offset such as +01:00, or set TZ");
    else if (!understood)
        refuse(&self, "is not a time. Write it like yesterday, 2h, '3 days ago', 'last month', "
                      "14:00, 2026-03-01 or '2026-03-01 14:00 UTC'");
    return !self.refused;
}
