/* From the times in a file's cells to Unix times. What one row leaves open, the others or the
 * heading may settle. */
#include "core/arithmetic.h"
#include "core/rates_parts.h"
#include "core/text.h"
#include "core/words.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_BYTES = 160 };

int erg__parse_period(const char *text, erg_stamp *from, erg_stamp *to)
{
    static const char *const links[] = {" - ", " to ", " bis ", "-", "/"};
    char folded[LONGEST_BYTES];
    if (erg__parse_stamp(text, from))
        return 1;
    if (!erg__fold(folded, sizeof folded, text))
        return 0;
    for (size_t i = 0; i < ERG_LENGTH(links); i++) {
        for (char *at = folded; (at = strstr(at, links[i])); at++) {
            *at = '\0';
            if (erg__parse_stamp(folded, from) && erg__parse_stamp(at + strlen(links[i]), to))
                return 2;
            *at = links[i][0];
        }
    }
    return 0;
}

/* "UTC", "UTC+1", "CET" or "CET/CEST". Returns whether it names one. */
static bool read_zone(erg_rate_file *file, const char *text)
{
    size_t count = 0;
    for (size_t length; *text; text += length) {
        char word[8] = "";
        erg_zone zone = file->zone;
        length = erg__word_length(text);
        memcpy(word, text, length < sizeof word ? length : 0);
        length += length == 0;
        if (strcmp(word, "west") == 0 && count == 0)
            continue;
        if (length < 3 || !erg__zone_named(word, &zone.offset_s, &zone.kind))
            continue;
        const char *after = text + length + (text[length] == ' ');
        if (count++ > 0) {
            file->zone_unsure = file->zone_unsure && zone.offset_s == file->zone.offset_s;
            if (strcmp(word, "bst") == 0)
                file->zone.kind = ERG_ZONE_EUROPE;
            continue;
        }
        if (zone.offset_s == 0)
            erg__scan_offset(&after, &zone.offset_s);
        file->zone = zone;
        file->zone_unsure = zone.kind != ERG_ZONE_FIXED;
    }
    return count > 0;
}

bool erg__read_time_headings(erg_rate_file *file)
{
    const size_t columns[] = {file->from.main, file->from.clock, ERG_NO_COLUMN};
    bool zoned = false;
    file->month_first = -1;
    for (size_t i = 0; i < ERG_LENGTH(columns); i++) {
        char heading[ERG_TITLE_BYTES];
        if (columns[i] == ERG_NO_COLUMN)
            erg__title(file, false, heading);
        else
            erg__heading(file, columns[i], heading);
        const char *day = erg__find_word(heading, "dd tt jj"),
                   *month = erg__find_word(heading, "mm");
        if (day && month && file->month_first < 0)
            file->month_first = month < day;

        if (zoned)
            continue;
        if (columns[i] == ERG_NO_COLUMN)
            erg__title(file, true, heading);
        zoned = read_zone(file, heading);
        const char *place =
            erg__find_word(heading, "europe america asia australia africa pacific us");
        bool is_german = erg__find_word(heading, "der die das dies* ein eine und für preis*");
        if (!zoned &&
            ((place && place[erg__word_length(place)] == '/') ||
             erg__find_word(heading, is_german ? "cst ept cpt ppt" : "cst ept cpt ppt ist")))
            return erg__refuse_row(
                file, file->first_row - 1, NULL,
                "the zone in the heading is not one that ergtop can place; write "
                "it as 'UTC+1' or 'CET/CEST', or leave it out for local time");
    }
    return true;
}

static bool read_serial_day(const char *cell, erg_stamp *stamp)
{
    enum { DAYS_TO_1970 = 25569 };
    erg_amount amount;
    if (!erg__parse_amount(cell, &amount) || amount.number < DAYS_TO_1970 || amount.number > 100000)
        return false;
    *stamp = erg__stamp_at(erg__rounded((amount.number - DAYS_TO_1970) * 1440) * ERG_MINUTE_S);
    return true;
}

/* As erg__parse_period, having explained if it gives 0. */
static int read_time(const erg_rate_file *file, size_t row, const erg_time_columns *columns,
                     erg_stamp *from, erg_stamp *to)
{
    const char *main = erg__cell(&file->cells, row, columns->main);
    const char *clock = erg__cell(&file->cells, row, columns->clock);
    const char *zone = erg__cell(&file->cells, row, columns->zone);
    const char *last = columns->clock == ERG_NO_COLUMN ? main : clock;
    bool bare = file->bare_hours && *last && !last[strspn(last, "0123456789")];
    char text[LONGEST_BYTES];
    snprintf(text, sizeof text, "%s%s%s%s%s%s", main, *clock ? " " : "", clock, bare ? ":00" : "",
             *zone ? " " : "", zone);
    int count = erg__parse_period(text, from, to);

    /* "07:00-08:00" in a cell of its own is a period, though after a date it reads as a zone. */
    erg_stamp start;
    if (count == 1 && *clock && !*zone && erg__parse_period(clock, &start, to) == 2) {
        from->has_zone = false;
        return 2;
    }
    if (count == 0 && file->serial_days)
        count = read_serial_day(main, from);
    if (count == 0 || (columns->clock != ERG_NO_COLUMN && !(from->date && from->has_clock)))
        return erg__refuse_row(file, row, text,
                               "is no time that ergtop can read; write it as 2026-03-01 14:00, "
                               "with a zone such as +01:00 unless it is local");
    return count;
}

bool erg__read_row_times(const erg_rate_file *file, erg_rate_row *row)
{
    erg_stamp unused;
    int count = read_time(file, row->row, &file->from, &row->from, &row->to);
    row->has_end = count == 2;
    if (count != 1 || !*erg__cell(&file->cells, row->row, file->to.main))
        return count > 0;
    row->has_end = true;
    return read_time(file, row->row, &file->to, &row->to, &unused) > 0;
}

static const char *time_cell(const erg_rate_file *file, const erg_rate_row *row)
{
    return erg__cell(&file->cells, row->row, file->from.main);
}

static bool learn_order(erg_rate_file *file, const erg_rate_row *row, const erg_stamp *stamp)
{
    if (!stamp->order_mark || stamp->day <= 12)
        return true;
    if (file->month_first >= 0 && file->month_first != stamp->month_first)
        return erg__refuse_row(file, row->row, time_cell(file, row),
                               "has day and month in another order than the lines above; write "
                               "all dates as 2026-03-01");
    file->month_first = stamp->month_first;
    return true;
}

/* Nobody writes the month first with dots, unless another row shows it. */
static bool apply_order(const erg_rate_file *file, const erg_rate_row *row, erg_stamp *stamp)
{
    if (!erg__stamp_is_swappable(stamp))
        return true;
    int day = stamp->day, month = stamp->month, year = stamp->year;
    if (file->month_first < 0 && stamp->order_mark != '.')
        return erg__refuse_row(file, row->row, time_cell(file, row),
                               "could be %d-%02d-%02d or %d-%02d-%02d; write dates that way, or "
                               "put dd/mm/yyyy or mm/dd/yyyy in the column's heading",
                               year, month, day, year, day, month);
    if (file->month_first == 1) {
        stamp->month = day;
        stamp->day = month;
    }
    return true;
}

static int moments_of(const erg_rate_file *file, const erg_stamp *stamp, int64_t civil_s,
                      int64_t unix_s[2])
{
    const erg_zone own = {.kind = ERG_ZONE_FIXED, .offset_s = stamp->offset_s};
    return erg__zone_moments(stamp->has_zone ? &own : &file->zone, civil_s, unix_s);
}

/* On the writer's clock. An end of 00:59 or 23:59:59 means all of that minute. */
static int64_t civil_end_s(const erg_rate_row *row)
{
    int64_t from_s = erg__stamp_civil_s(&row->from), to_s = erg__stamp_civil_s(&row->to);
    if (row->to.has_clock && (to_s % 300 == 240 || to_s % 60 == 59) && from_s % 300 == 0)
        to_s += 60 - to_s % 60;
    if (!row->to.date) {
        to_s += from_s - row->from.clock_s;
        to_s += to_s <= from_s ? ERG_DAY_S : 0;
    }
    return to_s;
}

static bool place_start(const erg_rate_file *file, erg_rate_row *row)
{
    int64_t moments[2];
    int count = moments_of(file, &row->from, erg__stamp_civil_s(&row->from), moments);
    row->span.from_s = moments[0];
    if (count == 2 && row->from.has_clock)
        return erg__refuse_row(file, row->row, time_cell(file, row),
                               "is in the hour that comes twice as summer time ends; add its zone "
                               "to each row of that hour, as in '02:00 +02:00' and '02:00 +01:00'");
    if (count == 0 && row->from.has_clock && row->has_rate)
        return erg__refuse_row(file, row->row, time_cell(file, row),
                               "is in the hour that is skipped as summer time begins; if the times "
                               "are not local, put their zone in the heading, as in 'time (UTC)'");
    if (file->zone_unsure && !row->from.has_zone &&
        erg__zone_offset_s(&file->zone, moments[0]) != file->zone.offset_s)
        return erg__refuse_row(
            file, row->row, time_cell(file, row),
            "is in summer, but the heading names only a winter time; write both, "
            "as in 'CET/CEST', or a fixed offset, as in 'UTC+1'");
    row->has_end = row->has_end && (count > 0 || row->has_rate);
    return true;
}

static void place_end(const erg_rate_file *file, erg_rate_row *row)
{
    int64_t moments[2];
    int count =
        moments_of(file, row->to.has_zone ? &row->to : &row->from, civil_end_s(row), moments);
    row->span.to_s = moments[count == 2 && moments[0] <= row->span.from_s];
}

static bool place_daily(erg_rate_file *file, erg_rate_row *row, const erg_rate_row *first)
{
    if (row->from.has_zone != first->from.has_zone || row->from.offset_s != first->from.offset_s)
        return erg__refuse_row(file, row->row, time_cell(file, row),
                               "is in another zone than the first row; a daily tariff has one");
    if (row->from.has_zone)
        file->zone = (erg_zone){.kind = ERG_ZONE_FIXED, .offset_s = row->from.offset_s};
    row->from.clock_s %= ERG_DAY_S;
    row->to.date = ERG_NO_DATE;
    row->span.from_s = row->from.clock_s;
    row->span.to_s = row->has_end ? civil_end_s(row) : 0;
    return true;
}

static bool place(erg_rate_file *file, erg_rate_row *row, const erg_rate_row *first)
{
    if (!row->from.date != !first->from.date)
        return erg__refuse_row(file, row->row, time_cell(file, row),
                               "has %s date, unlike the first row; give every row one, or for a "
                               "daily tariff none",
                               row->from.date ? "a" : "no");
    if (!row->from.date)
        return erg__check_every_day(file, row->row) && place_daily(file, row, first);
    if (row->has_end && row->to.has_zone && !row->from.has_zone) { /* "13:00 - 14:00 UTC" */
        row->from.has_zone = true;
        row->from.offset_s = row->to.offset_s;
    }
    if (!apply_order(file, row, &row->from) ||
        (row->has_end && !apply_order(file, row, &row->to)) || !place_start(file, row))
        return false;
    if (row->has_end)
        place_end(file, row);
    return true;
}

bool erg__place_rows(erg_rate_file *file, erg_rate_row *rows, size_t count)
{
    bool from_zero = false;
    for (erg_rate_row *row = rows; row < rows + count; row++) {
        from_zero = from_zero || row->from.clock_s == 0;
        if (!learn_order(file, row, &row->from) ||
            (row->has_end && !learn_order(file, row, &row->to)))
            return false;
    }
    if (file->bare_hours && !rows->has_end && !(from_zero && count > 1))
        return erg__refuse_row(
            file, rows->row, NULL,
            "with no hour 0, hour 1 could begin or end at 01:00; write when each "
            "rate begins, as in 00:00");
    for (size_t i = 0; i < count; i++)
        if (!place(file, &rows[i], rows))
            return false;
    return true;
}
