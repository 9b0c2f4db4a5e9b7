/* Reading a written time. Its parts are taken in any order, and the date is put together last. */
#include "core/times.h"
#include "core/words.h"

#include <string.h>

enum { FIRST_YEAR = 1970, LAST_YEAR = 2200, LONGEST_BYTES = 96 };

typedef struct {
    const char *at;
    erg_stamp stamp;
    struct {
        int value;
        size_t digits;
    } numbers[3]; /* of the date */
    size_t count;
    int named_month;
    char mark; /* what follows the first number */
} reader;

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

static int take_digits(const char **text, size_t count)
{
    int value = 0;
    for (; count > 0; count--)
        value = value * 10 + (*(*text)++ - '0');
    return value;
}

bool erg__scan_offset(const char **text, int *offset_s)
{
    if (**text != '+' && **text != '-')
        return false;
    const char *at = *text + 1;
    size_t digits = count_digits(at);
    if (digits == 0 || digits == 3 || digits > 4)
        return false;
    int hours = take_digits(&at, digits == 1 ? 1 : 2), minutes = 0;
    if (digits == 4 || (*at == ':' && count_digits(at + 1) == 2)) {
        at += *at == ':';
        minutes = take_digits(&at, 2);
    }
    if (hours > (**text == '-' ? 12 : 14) || minutes % 15 != 0 || minutes > 45)
        return false;
    *offset_s = (**text == '-' ? -1 : 1) * (hours * ERG_HOUR_S + minutes * ERG_MINUTE_S);
    *text = at;
    return true;
}

/* Moves past "am" or "p.m.", and gives its first letter or 0. */
static char take_meridiem(const char **text)
{
    const char *at = *text + (**text == ' ');
    char letter = *at;
    if (letter != 'a' && letter != 'p')
        return 0;
    at += 1 + strspn(at + 1, ". ");
    if (*at != 'm' || erg__word_length(at) != 1)
        return 0;
    *text = at + 1 + (at[1] == '.');
    return letter;
}

static bool set_clock(reader *self, int hours, int minutes, int seconds)
{
    if ((*self->at == '.' || *self->at == ',') && erg__is_digit(self->at[1]))
        self->at += 1 + count_digits(self->at + 1);
    char meridiem = take_meridiem(&self->at);
    if (self->stamp.has_clock || (meridiem && (hours < 1 || hours > 12)))
        return false;
    if (meridiem)
        hours = hours % 12 + (meridiem == 'p' ? 12 : 0);
    self->stamp.has_clock = true;
    self->stamp.clock_s = hours * ERG_HOUR_S + minutes * ERG_MINUTE_S + seconds;
    return minutes < 60 && seconds < 60 && self->stamp.clock_s <= ERG_DAY_S;
}

static bool has_date(const reader *self)
{
    return self->count + (self->named_month > 0) == 3;
}

/* "14:00", "14h" and "2 pm" anywhere; "14.00" and "14" only after a date. */
static bool is_clock(const reader *self, size_t digits)
{
    const char *after = self->at + digits;
    return digits <= 2 && (*after == ':' || (*after == 'h' && erg__word_length(after) == 1) ||
                           has_date(self) || take_meridiem(&after));
}

static bool read_clock(reader *self, size_t digits)
{
    int parts[3] = {take_digits(&self->at, digits)};
    char mark = *self->at;
    for (size_t i = 1; i < 3 && mark && strchr(":.h", mark) && *self->at == mark; i++) {
        if (count_digits(self->at + 1) != 2)
            return mark == 'h' && set_clock(self, parts[0], 0, 0);
        self->at++;
        parts[i] = take_digits(&self->at, 2);
    }
    return set_clock(self, parts[0], parts[1], parts[2]);
}

static bool read_packed_clock(reader *self, size_t digits)
{
    if (digits != 4 && digits != 6)
        return false;
    int hours = take_digits(&self->at, 2), minutes = take_digits(&self->at, 2);
    return set_clock(self, hours, minutes, take_digits(&self->at, digits - 4));
}

static void add_number(reader *self, size_t digits)
{
    self->numbers[self->count].value = take_digits(&self->at, digits);
    self->numbers[self->count].digits = digits;
    if (self->count++ == 0)
        self->mark = *self->at;
}

static bool read_number(reader *self)
{
    size_t digits = count_digits(self->at);
    if (is_clock(self, digits))
        return read_clock(self, digits);
    if (has_date(self))
        return read_packed_clock(self, digits);
    if (self->count == 0 && !self->named_month && (digits == 8 || digits == 12 || digits == 14)) {
        add_number(self, 4);
        add_number(self, 2);
        add_number(self, 2);
        return digits == 8 || read_packed_clock(self, digits - 8);
    }
    if (digits == 3 || digits > 4)
        return false;
    add_number(self, digits);
    return true;
}

/* English, German, French, Spanish, Italian, Dutch and Portuguese. */
static int month_named(const char *word, size_t length)
{
    static const char *const months[] = {
        "jan* jän* ene enero gen gennaio",
        "feb* fév* fev*",
        "mar march mars marzo março mär* mrz maart mrt",
        "apr* avr* abr*",
        "may mayo mai maio mag maggio mei",
        "jun* juin giu*",
        "jul* juil* lug*",
        "aug* août aout ago agosto",
        "sep* set sett* setembro",
        "oct* okt* ott* out outubro",
        "nov*",
        "dec* dez* déc* dic*",
    };
    for (size_t i = 0; i < ERG_LENGTH(months); i++)
        if (erg__word_is(word, length, months[i]))
            return (int)i + 1;
    return 0;
}

/* "GMT+1" has both a name and an offset, and so has "+0100 (CET)". The offset counts. */
static bool read_zone_name(reader *self, const char *word, size_t length)
{
    char name[8] = "";
    int offset_s;
    erg_zone_kind region;
    if (self->stamp.has_zone || !self->stamp.has_clock)
        return self->stamp.has_zone;
    memcpy(name, word, length < sizeof name ? length : 0);
    if (!erg__zone_named(name, &offset_s, &region))
        return false;
    self->stamp.has_zone = true;
    self->stamp.offset_s = offset_s;
    if (offset_s == 0)
        erg__scan_offset(&self->at, &self->stamp.offset_s);
    return true;
}

static bool read_word(reader *self, size_t length)
{
    static const char fillers[] =
        "t h at of de um uhr st nd rd th er 年 月 日 mon monday tue* wed* thu* fri* sat* sun* "
        "mo di mi do fr sa so montag dienstag mittwoch donnerstag freitag samstag sonntag";
    const char *word = self->at;
    self->at += length;
    if (erg__word_is(word, length, "noon midnight"))
        return set_clock(self, *word == 'n' ? 12 : 0, 0, 0);
    if (erg__word_is(word, length, fillers))
        return true;
    int month = self->named_month || self->count == 3 ? 0 : month_named(word, length);
    self->named_month += month;
    return month > 0 || read_zone_name(self, word, length);
}

static bool read_part(reader *self)
{
    erg_stamp *stamp = &self->stamp;
    size_t letters = erg__word_length(self->at);
    if (erg__is_digit(*self->at))
        return read_number(self);
    if (letters > 0)
        return read_word(self, letters);

    /* After a time alone, "-07:00" is more likely the end of a period. */
    bool may_have_offset = *self->at == '+' || (has_date(self) && *self->at == '-');
    if (stamp->has_clock && !stamp->has_zone && may_have_offset)
        return stamp->has_zone = erg__scan_offset(&self->at, &stamp->offset_s);
    return strchr(stamp->has_zone ? " ,./_()[]" : " ,./_()-'", *self->at++) != NULL;
}

static bool set_date(erg_stamp *stamp, int year, int month, int day)
{
    stamp->year = year < 100 ? 2000 + year : year;
    stamp->month = month;
    stamp->day = day;
    return stamp->year >= FIRST_YEAR && stamp->year <= LAST_YEAR && month >= 1 && month <= 12 &&
           day >= 1 && day <= erg__month_length(stamp->year, month);
}

static bool join_date(reader *self)
{
    erg_stamp *stamp = &self->stamp;
    int a = self->numbers[0].value, b = self->numbers[1].value, c = self->numbers[2].value;
    bool year_first = self->numbers[0].digits == 4;
    int month = self->named_month;
    if (!has_date(self)) {
        stamp->date = self->count > 0 || month ? ERG_MONTH_ONLY : ERG_NO_DATE;
        if (stamp->has_clock || !stamp->date)
            return stamp->has_clock && !stamp->date;
        if (month || year_first)
            return year_first && (month || self->mark == '-' || self->mark == '/') &&
                   set_date(stamp, a, month ? month : b, 1);
        return self->mark == '/' && self->numbers[1].digits == 4 && set_date(stamp, b, a, 1);
    }
    stamp->date = ERG_WHOLE_DATE;
    if (month)
        return year_first ? set_date(stamp, a, month, b) : set_date(stamp, b, month, a);
    if (year_first)
        return set_date(stamp, a, b, c);
    stamp->order_mark = self->mark == '.' ? '.' : '/';
    stamp->month_first = b > 12;
    return self->numbers[2].digits > 1 &&
           (b > 12 ? set_date(stamp, c, a, b) : set_date(stamp, c, b, a));
}

/* In seconds or in thousandths, millionths or billionths of them, from 2001 to 2096. */
static bool read_unix_time(const char *text, erg_stamp *stamp)
{
    text += *text == '@';
    size_t digits = count_digits(text);
    const char *end = text + digits;
    if (*end == '.' || *end == ',')
        end += 1 + count_digits(end + 1);
    if (*end || digits < 10 || digits > 19 || digits % 3 != 1 || *text < '1' || *text > '3')
        return false;
    int64_t high = take_digits(&text, 5);
    *stamp = erg__stamp_at(high * 100000 + take_digits(&text, 5));
    stamp->has_zone = true;
    return true;
}

bool erg__parse_stamp(const char *text, erg_stamp *stamp)
{
    char folded[LONGEST_BYTES];
    if (!erg__fold(folded, sizeof folded, text))
        return false;
    if (read_unix_time(folded, stamp))
        return true;
    reader self = {.at = folded};
    while (*self.at)
        if (!read_part(&self))
            return false;
    if (!join_date(&self))
        return false;
    *stamp = self.stamp;
    return true;
}
