/* Reading a file of times and rates, row by row. */
#include "core/rates_parts.h"
#include "core/text.h"
#include "core/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool erg__refuse_row(const erg_rate_file *file, size_t row, const char *cell, const char *format,
                     ...)
{
    char problem[256], shown[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);

    erg__put_format(file->why, "line %zu: ", file->cells.rows[row].line);
    if (cell) {
        erg__copy_text(shown, sizeof shown, cell);
        erg__put_char(file->why, '\'');
        erg__put_visible(file->why, shown, false);
        erg__put(file->why, strlen(cell) < sizeof shown ? "' " : "...' ");
    }
    erg__put_visible(file->why, problem, false);
    return false;
}

static bool fail(const erg_rate_file *file, const char *problem)
{
    erg__put(file->why, problem);
    return false;
}

/* With no row to go by, the first that has digits shows best what was not understood. */
static bool refuse_all_rows(erg_rate_file *file, const char *text)
{
    if (!erg__cells_split(&file->cells, text, '\r')) /* there are none, so lines stay whole */
        return fail(file, "out of memory");
    static const char cure[] = "write rows such as '2026-03-01 14:00,0.30'";
    size_t tried = file->cells.row_count;
    char others[48] = "any other line";
    if (tried > ERG_MOST_ROWS_ABOVE + 1) {
        tried = ERG_MOST_ROWS_ABOVE + 1;
        snprintf(others, sizeof others, "any other of the first %zu", tried);
    }
    for (size_t row = 0; row < tried; row++) {
        const char *line = erg__cell(&file->cells, row, 0), *digit = strpbrk(line, "0123456789");
        if (digit && strpbrk(digit + 1, "0123456789"))
            return erg__refuse_row(
                file, row, line, "is not a time and a number, and neither is %s; %s", others, cure);
    }
    if (tried < file->cells.row_count)
        erg__put_format(file->why, "it has no rates in its first %zu rows; %s", tried, cure);
    else
        erg__put_format(file->why, "it has no rates; %s", cure);
    return false;
}

static bool refuse_excess(const erg_rate_file *file)
{
    bool is_long = file->cells.row_count == ERG_MOST_CELL_ROWS;
    erg__put_format(file->why, "line %zu: it has over %d %s; keep only those that are needed",
                    file->cells.excess_line, is_long ? ERG_MOST_CELL_ROWS : ERG_MOST_CELL_COLUMNS,
                    is_long ? "rows" : "columns");
    return false;
}

/* Commas come late, as they may be decimal. */
static bool split(erg_rate_file *file, const char *text)
{
    for (const char *separator = "\t;|,"; *separator; separator++) {
        if (!strchr(text, *separator))
            continue;
        file->separator = *separator;
        if (!erg__cells_split(&file->cells, text, *separator))
            return fail(file, "out of memory");
        if (file->cells.excess_line > 0)
            return refuse_excess(file);
        if (!erg__find_first_row(file))
            continue;
        if (file->cells.open_quote_line > 0)
            erg__put_format(file->why, "line %zu: a quote is opened and never closed",
                            file->cells.open_quote_line);
        return file->cells.open_quote_line == 0;
    }
    return refuse_all_rows(file, text);
}

static bool is_no_value(const char *cell)
{
    char folded[16];
    return erg__fold(folded, sizeof folded, cell) &&
           (!*folded || erg__word_is(folded, strlen(folded),
                                     "- -- ? . n/a n/e n.a. na nan null none #n/a #nv"));
}

/* Comments, the headings again, and lines such as "Average" or "Source: ..." */
static bool is_remark(const erg_rate_file *file, size_t row)
{
    char first[ERG_HEADING_BYTES];
    const erg_cells *cells = &file->cells;
    const char *time = erg__cell(cells, row, file->from.main);
    erg_stamp from, to;
    if (erg__parse_period(time, &from, &to) > 0)
        return *erg__cell(cells, row, 0) == '#';
    erg__fold(first, sizeof first, *time ? time : erg__cell(cells, row, 0));
    if (*first == '#' ||
        erg__find_word(first,
                       "total* sum summe gesamt* average avg mean min* max* *mittel* durchschnitt"))
        return true;
    erg_amount amount;
    return !erg__is_digit(*first) && !erg__parse_amount(erg__cell(cells, row, file->rate), &amount);
}

/* A decimal comma without quotes leaves digits where the other rows have none. */
static bool is_split_number(const erg_rate_file *file, size_t row, const char *cell,
                            const char *next)
{
    bool surplus = file->cells.rows[row].count > file->width || !file->number_follows;
    return file->separator == ',' && surplus && erg__is_digit(*next) && *cell && !strchr(cell, '.');
}

static bool read_row(const erg_rate_file *file, erg_rate_row *row)
{
    const char *cell = erg__cell(&file->cells, row->row, file->rate);
    const char *next = erg__cell(&file->cells, row->row, file->rate + 1);
    if (is_split_number(file, row->row, cell, next)) {
        char whole[21], fraction[21];
        erg__copy_text(whole, sizeof whole, cell);
        erg__copy_text(fraction, sizeof fraction, next);
        return erg__refuse_row(file, row->row, NULL,
                               "if '%s,%s' is one number, write it with a decimal point; if "
                               "not, give the second a heading",
                               whole, fraction);
    }
    row->has_rate = !is_no_value(cell);
    if (!erg__read_row_times(file, row))
        return false;
    return !row->has_rate || erg__parse_amount(cell, &row->amount) ||
           erg__refuse_row(file, row->row, cell,
                           "is no number; write it as 0.30, or leave it empty");
}

/* Leaves at least one. */
static bool read_rows(const erg_rate_file *file, erg_rate_row *rows, size_t *count)
{
    bool any = false;
    for (size_t row = file->first_row; row < file->cells.row_count; row++) {
        if (is_remark(file, row))
            continue;
        rows[*count].row = row;
        if (!read_row(file, &rows[*count]))
            return false;
        any = rows[(*count)++].has_rate || any;
    }
    return any || fail(file, "it has no rates");
}

/* The one decimal mark that the column's numbers prove, or that its separator implies; else 0. */
static char decimal_mark(const erg_rate_file *file, const erg_rate_row *rows, size_t count)
{
    bool point = false, comma = false, open_comma = false;
    for (size_t i = 0; i < count; i++) {
        point = point || rows[i].amount.mark == '.';
        comma = comma || rows[i].amount.mark == ',';
        open_comma = open_comma || rows[i].amount.open_mark == ',';
    }
    if (!point && !comma && !open_comma && file->separator != ';')
        return '.';
    return (char)(point == comma ? 0 : point ? '.' : ',');
}

static void add_row_units(const erg_rate_file *file, erg_rate_row *row)
{
    for (size_t i = 0; i < ERG_LENGTH(file->rate_units); i++) {
        char cell[ERG_HEADING_BYTES];
        erg__fold(cell, sizeof cell, erg__cell(&file->cells, row->row, file->rate_units[i]));
        erg__read_unit(cell, &row->amount.unit);
    }
}

static void add_unit_above(erg_rate_unit *unit, const erg_rate_unit *above)
{
    unit->scale = unit->scale != 0 ? unit->scale : above->scale;
    unit->kwh = unit->kwh != 0 ? unit->kwh : above->kwh;
    unit->mass = unit->mass || above->mass;
    unit->foreign = unit->foreign || above->foreign;
}

static erg_rate_unit unit_above(const erg_rate_file *file)
{
    char text[ERG_TITLE_BYTES];
    erg_rate_unit unit = {0}, title = {0};
    erg__heading(file, file->rate, text);
    erg__read_unit(text, &unit);
    erg__title(file, false, text);
    erg__read_unit(text, &title);
    if (unit.money && unit.scale == 0)
        unit.scale = 1;
    if (unit.kwh == 0 && (file->kind == ERG_PRICE ? !title.mass : !title.money))
        erg__read_unit(text, &unit);
    return unit;
}

/* Returns NULL, or what is wrong. `currency` is the one that rows have named so far. */
static const char *settle_rate(const erg_rate_file *file, erg_rate_row *row, char mark,
                               char *currency)
{
    erg_amount *amount = &row->amount;
    const char *own = amount->unit.currency;
    if (*own && *currency && strcmp(own, currency) != 0)
        return "is in another currency than the rows above; use one";
    if (amount->open_mark && !mark)
        return "could have decimals or thousands; add a fourth decimal, or take the separator of "
               "thousands out";
    if (*own)
        memcpy(currency, own, sizeof amount->unit.currency);
    if (amount->open_mark && amount->open_mark != mark)
        amount->number *= 1000;
    return erg__amount_as_rate(amount, file->kind, &row->span.rate);
}

/* The unit nearest to a number counts: in its cell, its row, its heading, or the title. */
static bool settle_rates(const erg_rate_file *file, erg_rate_row *rows, size_t count,
                         char *currency)
{
    erg_rate_unit above = unit_above(file);
    char mark = decimal_mark(file, rows, count);
    for (erg_rate_row *row = rows; row < rows + count; row++) {
        add_row_units(file, row);
        add_unit_above(&row->amount.unit, &above);
        const char *problem = row->has_rate ? settle_rate(file, row, mark, currency) : NULL;
        if (problem)
            return erg__refuse_row(file, row->row, erg__cell(&file->cells, row->row, file->rate),
                                   "%s", problem);
        if (row->has_rate &&
            !erg__check_rate_size(file, row, *currency ? currency : above.currency))
            return false;
    }
    if (!*currency)
        memcpy(currency, above.currency, sizeof above.currency);
    return true;
}

static erg_rates *read_data(erg_rate_file *file)
{
    erg_rate_row *rows = calloc(file->cells.row_count, sizeof *rows);
    erg_rates *rates = NULL;
    char currency[sizeof rates->currency] = "";
    size_t count = 0;
    if (!rows)
        fail(file, "out of memory");
    else if (read_rows(file, rows, &count) && erg__place_rows(file, rows, count) &&
             settle_rates(file, rows, count, currency))
        rates = erg__join_rows(file, rows, count);
    if (rates && file->kind == ERG_PRICE)
        memcpy(rates->currency, currency, sizeof currency);
    free(rows);
    return rates;
}

erg_rates *erg__rates_of_file(erg_rate_kind kind, const char *bytes, size_t length,
                              erg_local_offset local, erg_buffer *why)
{
    erg_rate_file file = {.kind = kind, .why = why, .zone.local = local};
    erg_buffer text = {0};
    erg_rates *rates = NULL;
    if (!erg__put_decoded(&text, bytes, length))
        fail(&file, "it is not text; save the sheet as CSV");
    else if (text.failed)
        fail(&file, "out of memory");
    else if (split(&file, erg__buffer_text(&text)) && erg__find_columns(&file) &&
             erg__check_rate_heading(&file) && erg__read_time_headings(&file))
        rates = read_data(&file);
    erg__cells_free(&file.cells);
    erg__buffer_free(&text);
    return rates;
}
