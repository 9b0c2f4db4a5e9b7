/* What the files that read rates share. */
#ifndef ERG_CORE_RATES_PARTS_H
#define ERG_CORE_RATES_PARTS_H

#include "core/cells.h"
#include "core/rates.h"

/* rates.c */
erg_rates *erg__rates_new(erg_rate_kind kind, size_t capacity);
const char *erg__rate_noun(erg_rate_kind kind);

/* ---- rates_amount.c: numbers and their units ---- */

/* Zeroed says nothing. */
typedef struct {
    double scale; /* to whole currency units, or to grams */
    double kwh;   /* in the unit of energy */
    char currency[16];
    bool money, mass; /* which of them it names */
    bool foreign;     /* it is "per" something that is no energy */
} erg_rate_unit;

/* Adds what a folded text says of units, where `unit` does not say yet. Returns whether it says
 * nothing else. */
bool erg__read_unit(const char *text, erg_rate_unit *unit);

typedef struct {
    double number;  /* for "1,234", the decimal reading */
    char mark;      /* the decimal mark that its spelling proves, or 0 */
    char open_mark; /* one that may as well separate thousands, or 0 */
    erg_rate_unit unit;
} erg_amount;

/* "0.30", "-1.234,5", "€ 0,30", "28 ct/kWh", "(0.02)". */
bool erg__parse_amount(const char *text, erg_amount *amount);

/* Per kWh. Returns NULL, or what is wrong with it, to follow the quoted text. */
const char *erg__amount_as_rate(const erg_amount *amount, erg_rate_kind kind, double *rate);

/* ---- Files ---- */

enum { ERG_LONGEST_HEADING = 4000, ERG_LONGEST_TITLE = 16000, ERG_MOST_ROWS_ABOVE = 200 };

/* Folding parts words, and some letters are longer in lower case. */
enum { ERG_HEADING_BYTES = 2 * ERG_LONGEST_HEADING, ERG_TITLE_BYTES = 2 * ERG_LONGEST_TITLE };
#define ERG_NO_COLUMN SIZE_MAX

/* A time may be spread over a date, a time of day and a zone. */
typedef struct {
    size_t main, clock, zone;
} erg_time_columns;

typedef struct {
    erg_rate_kind kind;
    erg_buffer *why;
    erg_cells cells;
    char separator;

    size_t first_row, width; /* of the data */
    erg_time_columns from, to;
    size_t rate, rate_units[2];
    bool number_follows;          /* in the column after the rate */
    bool bare_hours, serial_days; /* the numbers in a time's column mean these */

    erg_zone zone;
    bool zone_unsure; /* the heading names a winter time, and may mean summer time too */
    int month_first;  /* 1, 0, or -1 while that is not known */
} erg_rate_file;

/* rates_columns.c. The first says whether the cells have a row with a time and a number. */
bool erg__find_first_row(erg_rate_file *file);
bool erg__find_columns(erg_rate_file *file);

/* Both fold, and give false if it does not fit. The title is all that stands above the headings;
 * `for_zone` leaves out rows such as "saved 14:02 UTC", which say nothing of the data's. */
bool erg__heading(const erg_rate_file *file, size_t column, char into[ERG_HEADING_BYTES]);
bool erg__title(const erg_rate_file *file, bool for_zone, char into[ERG_TITLE_BYTES]);

/* Explains "line N: 'cell' problem", without the cell if that is NULL, and returns false. */
bool erg__refuse_row(const erg_rate_file *file, size_t row, const char *cell, const char *format,
                     ...) ERG_PRINTF(4, 5);

typedef struct {
    size_t row;
    erg_stamp from, to;
    bool has_end, has_rate;
    erg_amount amount;
    erg_rate_span span;
} erg_rate_row;

/* rates_times.c. The first reads one time, or two as in "07:00 - 23:00", and gives their number. */
int erg__parse_period(const char *text, erg_stamp *from, erg_stamp *to);
bool erg__read_time_headings(erg_rate_file *file);
bool erg__read_row_times(const erg_rate_file *file, erg_rate_row *row);
bool erg__place_rows(erg_rate_file *file, erg_rate_row *rows, size_t count);

/* rates_doubts.c. Each explains if it gives false. The last is for a row of a daily tariff. */
bool erg__check_rate_heading(const erg_rate_file *file);
bool erg__check_rate_size(const erg_rate_file *file, const erg_rate_row *row, const char *currency);
bool erg__check_every_day(const erg_rate_file *file, size_t row);

/* rates_spans.c. Sorts the rows, and gives each its end. */
erg_rates *erg__join_rows(const erg_rate_file *file, erg_rate_row *rows, size_t count);

#endif
