/* Numbers with either decimal mark, and the units around them. */
#include "core/parse.h"
#include "core/rates_parts.h"
#include "core/text.h"
#include "core/words.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

enum { LONGEST_BYTES = 96 };

/* Beyond this, a number is no rate: it may be a time in the wrong column. */
#define LARGEST_RATE 1e7

typedef enum { ENERGY, MASS, CENTS, CURRENCY, FILLER } role;

static const struct {
    const char *words;
    role role;
    double factor;
    const char *currency;
} units[] = {
    {"kwh* kilowatt*", ENERGY, 1, NULL},
    {"mwh* megawatt*", ENERGY, 1e3, NULL},
    {"gwh", ENERGY, 1e6, NULL},
    {"wh", ENERGY, 1e-3, NULL},
    {"mj", ENERGY, 1 / 3.6, NULL},
    {"gj", ENERGY, 1e3 / 3.6, NULL},
    {"g gco gram*", MASS, 1, NULL},
    {"kg kgco kilogram*", MASS, 1e3, NULL},
    {"t tco tonne tonnes", MASS, 1e6, NULL},
    {"lb lbs lbco lbsco", MASS, 453.59237, NULL},
    {"c ct cts cent cents centime* céntimo* centesimi ¢ öre øre ore snt senti gr paise", CENTS,
     0.01, NULL},
    {"eurocent* eurct eurc ceur", CENTS, 0.01, "EUR"},
    {"p pence gbx", CENTS, 0.01, "GBP"},
    {"rp rappen", CENTS, 0.01, "CHF"},
    {"euro euros", CURRENCY, 1, "EUR"},
    {"dollar dollars", CURRENCY, 1, "$"},
    {"kr", CURRENCY, 1, "kr"},
    {"zł", CURRENCY, 1, "PLN"},
    {"kč", CURRENCY, 1, "CZK"},
    {"円", CURRENCY, 1, "JPY"},
    {"元 rmb", CURRENCY, 1, "CNY"},
    {"eur usd gbp chf jpy cny cad aud nzd sek nok dkk isk pln czk huf ron bgn inr krw brl mxn zar "
     "sgd hkd twd ils aed sar uah rub thb myr idr vnd clp ars",
     CURRENCY, 1, NULL},
    {"per pro par por je co e eq us hour", FILLER, 1, NULL},
};

static bool is_currency_sign(int32_t codepoint)
{
    return codepoint > 0 && utf8proc_category(codepoint) == UTF8PROC_CATEGORY_SC;
}

static void name_currency(erg_rate_unit *unit, const char *name, size_t length)
{
    unit->money = true;
    if (unit->currency[0] || length >= sizeof unit->currency)
        return;
    for (size_t i = 0; i < length; i++)
        unit->currency[i] =
            (char)(name[i] >= 'a' && name[i] <= 'z' ? name[i] - 'a' + 'A' : name[i]);
}

/* A lone letter in a heading is a unit in "c/kWh", "c€" and "(p)", but not in "zone C". */
static bool stands_as_unit(const char *next)
{
    int32_t codepoint = 0;
    if (*next)
        erg__decode(next, &codepoint);
    return (*next && strchr("/)]", *next)) || is_currency_sign(codepoint) ||
           erg__word_is(next, erg__word_length(next), "per* co kwh* mwh*");
}

static bool take_word(const char *word, size_t length, bool sure, erg_rate_unit *unit)
{
    const char *next = word + length + strspn(word + length, " _");
    if (erg__word_is(word, length, "k m") && erg__word_is(next, erg__word_length(next), "wh")) {
        word = *word == 'k' ? "kwh" : "mwh";
        length = strlen(word);
    }
    size_t i = 0;
    while (i < ERG_LENGTH(units) && !erg__word_is(word, length, units[i].words))
        i++;
    if (i == ERG_LENGTH(units) || (length == 1 && !sure && !stands_as_unit(next)))
        return false;
    if (units[i].role == ENERGY && unit->kwh == 0)
        unit->kwh = units[i].factor;
    if ((units[i].role == MASS || units[i].role == CENTS) && unit->scale == 0)
        unit->scale = units[i].factor;
    unit->mass = unit->mass || units[i].role == MASS;
    unit->money = unit->money || units[i].role == CENTS || units[i].role == CURRENCY;
    if (units[i].currency && !unit->currency[0])
        erg__copy_text(unit->currency, sizeof unit->currency, units[i].currency);
    else if (units[i].role == CURRENCY)
        name_currency(unit, word, length);
    return true;
}

/* Names from programs run together: "eurmwh", "centsperkwh". */
static bool take_words(const char *word, size_t length, bool sure, erg_rate_unit *unit)
{
    size_t at = 1;
    while (at < length && !erg__word_is(word + at, length - at, "kwh* mwh* perkwh* permwh*"))
        at++;
    if (at == length)
        return take_word(word, length, sure, unit);
    size_t energy = at + (word[at] == 'p' ? strlen("per") : 0);
    take_word(word + energy, length - energy, true, unit);
    return take_word(word, at, true, unit);
}

static bool read_unit(const char *text, bool in_cell, erg_rate_unit *unit)
{
    bool only_units = true;
    for (size_t length; *text; text += length) {
        int32_t codepoint;
        if ((length = erg__word_length(text)) > 0) {
            only_units = take_words(text, length, in_cell, unit) && only_units;
            length += text[length] == '2'; /* of CO2 */
            continue;
        }
        length = erg__decode(text, &codepoint);
        if (is_currency_sign(codepoint)) {
            if (!take_word(text, length, true, unit))
                name_currency(unit, text, length);
        } else if (*text == '/') {
            unit->foreign = unit->foreign || erg__word_is(text + 1, erg__word_length(text + 1),
                                                          "kw mw h hr day month year therm mmbtu");
        } else {
            only_units = only_units && strchr(" ._", *text);
        }
    }
    return only_units;
}

bool erg__read_unit(const char *text, erg_rate_unit *unit)
{
    return read_unit(text, false, unit);
}

/* Thousands may be set off by a blank or an apostrophe too. */
static size_t number_length(const char *text)
{
    size_t length = 0;
    while (erg__is_digit(text[length]) ||
           (text[length] && strchr(".,", text[length]) && erg__is_digit(text[length + 1])) ||
           (text[length] && strchr(" '", text[length]) &&
            strspn(text + length + 1, "0123456789") == 3))
        length++;
    return length;
}

/* Whether all separators before `end` are one, and stand between groups of three. */
static bool is_grouped(const char *text, size_t end)
{
    size_t first = strspn(text, "0123456789");
    if (first >= end)
        return true;
    bool sound = first >= 1 && first <= 3 && *text != '0' && (end - first) % 4 == 0;
    for (size_t i = first; sound && i < end; i++)
        sound = (i - first) % 4 == 0 ? text[i] == text[first] : erg__is_digit(text[i]);
    return sound;
}

/* Where the decimal mark is, or `length` if there is none. */
static size_t find_mark(const char *text, size_t length, erg_amount *amount)
{
    size_t after = length;
    while (after > 0 && text[after - 1] != '.' && text[after - 1] != ',')
        after--;
    if (after == 0)
        return length;
    char mark = text[after - 1];
    if (memchr(text, mark, after - 1)) {
        amount->mark = mark == '.' ? ',' : '.';
        return length;
    }
    if (is_grouped(text, length))
        amount->open_mark = mark;
    else
        amount->mark = mark;
    return after - 1;
}

/* Returns where the number ends, or NULL if there is none. */
static const char *read_number(const char *text, erg_amount *amount)
{
    char plain[LONGEST_BYTES];
    size_t length = number_length(text), mark = find_mark(text, length, amount), count = 0;
    if (!is_grouped(text, mark))
        return NULL;
    for (size_t i = 0; i < length; i++)
        if (erg__is_digit(text[i]) || i == mark)
            plain[count++] = (char)(i == mark ? '.' : text[i]);
    erg__copy_text(plain + count, sizeof plain - count, text + length);
    const char *end = plain;
    if (length == 0 || !erg__scan_decimal(&end, &amount->number))
        return NULL;
    if (end > plain + count + 1) /* an exponent */
        amount->open_mark = 0;
    return text + length + (end - plain - count);
}

/* Blanks out a sign, or an accountant's brackets, and says whether it is negative. */
static bool take_sign(char *text, size_t number_at)
{
    size_t last = strlen(text) - 1;
    if (text[0] == '(' && text[last] == ')') {
        text[0] = text[last] = ' ';
        return true;
    }
    size_t at = strcspn(text, "+-");
    if (at >= number_at && at != last)
        return false;
    bool negative = text[at] == '-';
    text[at] = ' ';
    return negative;
}

bool erg__parse_amount(const char *text, erg_amount *amount)
{
    char folded[LONGEST_BYTES];
    *amount = (erg_amount){0};
    if (!erg__fold(folded, sizeof folded, text + (*text == '\'')))
        return false;
    size_t start = strcspn(folded, "0123456789");
    if (!folded[start] || (start >= 2 && strncmp(folded + start - 2, "co", 2) == 0))
        return false;
    if (start > 0 && strchr(".,", folded[start - 1]) &&
        (start == 1 || folded[start - 2] < 'a' || folded[start - 2] > 'z'))
        start--;
    bool negative = take_sign(folded, start);
    const char *end = read_number(folded + start, amount);
    if (!end || !read_unit(end, true, &amount->unit))
        return false;
    bool per = strchr(folded, '/') != NULL;
    folded[start] = '\0';
    amount->number *= negative ? -1 : 1;
    if (!read_unit(folded, true, &amount->unit) ||
        (per && amount->unit.kwh == 0 && !amount->unit.foreign))
        return false;

    /* "€0.30" is in whole euros, whatever a heading says. */
    if (amount->unit.money && amount->unit.scale == 0)
        amount->unit.scale = 1;
    return true;
}

const char *erg__amount_as_rate(const erg_amount *amount, erg_rate_kind kind, double *rate)
{
    const erg_rate_unit *unit = &amount->unit;
    if (kind == ERG_PRICE ? unit->mass : unit->money)
        return kind == ERG_PRICE ? "has the unit of an emission, not of a price"
                                 : "has the unit of a price, not of an emission";
    if (unit->foreign && unit->kwh == 0)
        return "is not per kWh or MWh";
    if (kind == ERG_CARBON && unit->kwh != 0 && unit->kwh != 1 && !unit->mass)
        return "names no unit of mass; write g/kWh, kg/MWh, t/MWh or lb/MWh";
    *rate =
        amount->number * (unit->scale != 0 ? unit->scale : 1) / (unit->kwh != 0 ? unit->kwh : 1);
    if (kind == ERG_CARBON && *rate < 0)
        return "is negative, which a carbon intensity cannot be";
    return fabs(*rate) < LARGEST_RATE ? NULL : "is too large for a rate per kWh";
}

bool erg__is_one_rate(const char *text)
{
    erg_amount amount;
    return erg__parse_amount(text, &amount);
}

erg_rates *erg__rates_of_number(erg_rate_kind kind, const char *text, erg_buffer *why)
{
    erg_amount amount;
    double rate = 0;
    const char *problem = "is no number";
    if (erg__parse_amount(text, &amount))
        problem = amount.open_mark == ','
                      ? "could have a decimal comma or a separator of thousands; write it with a "
                        "decimal point, or with neither"
                      : erg__amount_as_rate(&amount, kind, &rate);
    erg_rates *rates = problem ? NULL : erg__rates_new(kind, 1);
    if (!rates) {
        erg__put_char(why, '\'');
        erg__put_visible(why, text, false);
        erg__put_format(why, "' %s", problem ? problem : "cannot be kept: out of memory");
        return NULL;
    }
    memcpy(rates->currency, amount.unit.currency, sizeof rates->currency);
    rates->spans[rates->count++] = (erg_rate_span){INT64_MIN / 2, INT64_MAX / 2, rate};
    return rates;
}
