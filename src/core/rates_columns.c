/* Where a file's data begins, and what its columns mean. */
#include "core/parse.h"
#include "core/rates_parts.h"
#include "core/text.h"
#include "core/words.h"

#include <string.h>

enum { ROWS_TO_TRY = 200 };

static const char time_words[] = "*time* *date* *datum* *zeit* fecha day tag start* from von";
static const char hour_words[] = "hour hours hr stunde heure hora uur";
static const char end_words[] = "end end* *end to until till bis fin hasta tot validto";
static const char *const rate_words[ERG_RATE_KINDS] = {
    [ERG_PRICE] = "*price* *preis* prix precio preço prezzo *prijs* *pris* cena hinta *tarif* "
                  "cost costs lmp rrp",
    [ERG_CARBON] = "*carbon* co gco kgco *intensit* *emission* moer",
};

static size_t filled_cells(const erg_cells *cells, size_t row)
{
    size_t count = 0;
    for (size_t column = 0; column < cells->rows[row].count; column++)
        count += *erg__cell(cells, row, column) != '\0';
    return count;
}

/* The headings are the rows just above the data that have as many cells as the last of them. */
static size_t first_heading_row(const erg_rate_file *file)
{
    size_t row = file->first_row;
    while (row > 0 && file->first_row - row < 2 && file->cells.rows[row - 1].count > 1 &&
           (row == file->first_row || filled_cells(&file->cells, row - 1) >= file->width - 1))
        row--;
    return row;
}

/* `left` is how many more bytes may come. */
static bool put_words(erg_buffer *text, const char *cell, size_t *left)
{
    const char *at = cell;
    for (; *at && *left > 0; at++, --*left) {
        /* "SpotPriceEUR" is three words, but "kWh" is one. */
        if (at > cell && *at >= 'A' && *at <= 'Z' && at[-1] >= 'a' && at[-1] <= 'z' &&
            (*at != 'W' || at[-1] != 'k'))
            erg__put_char(text, ' ');
        erg__put_char(text, *at);
    }
    erg__put_repeat(text, ' ', at > cell);
    return *at == '\0';
}

bool erg__heading(const erg_rate_file *file, size_t column, char into[ERG_HEADING_BYTES])
{
    erg_buffer text = {0};
    size_t left = ERG_LONGEST_HEADING;
    bool whole = true;
    for (size_t row = first_heading_row(file); row < file->first_row; row++)
        whole = put_words(&text, erg__cell(&file->cells, row, column), &left) && whole;
    whole = erg__fold(into, ERG_HEADING_BYTES, erg__buffer_text(&text)) && whole;
    erg__buffer_free(&text);
    return whole;
}

bool erg__title(const erg_rate_file *file, bool for_zone, char into[ERG_TITLE_BYTES])
{
    erg_buffer text = {0};
    size_t left = ERG_LONGEST_TITLE;
    bool whole = true, stamp_follows = false;
    for (size_t row = 0, end = first_heading_row(file); row < end; row++) {
        size_t start = text.length;
        for (size_t column = 0; column < file->cells.rows[row].count; column++)
            whole = put_words(&text, erg__cell(&file->cells, row, column), &left) && whole;
        if (!for_zone || text.length == start)
            continue;
        erg__fold(into, ERG_TITLE_BYTES, text.data + start);
        bool is_stamp = erg__find_word(into, "export* generat* saved creat* updat* download*");
        bool has_digits = strpbrk(into, "0123456789");
        if (is_stamp || (stamp_follows && has_digits))
            text.data[text.length = start] = '\0';
        stamp_follows = is_stamp && !has_digits;
    }
    whole = erg__fold(into, ERG_TITLE_BYTES, erg__buffer_text(&text)) && whole;
    erg__buffer_free(&text);
    return whole;
}

static bool is_headed(const erg_rate_file *file, size_t column, const char *words)
{
    char heading[ERG_HEADING_BYTES];
    erg__heading(file, column, heading);
    return erg__find_word(heading, words) != NULL;
}

typedef enum { OTHER, NUMBER, HOUR, SERIAL_DAY, CLOCK, DATE, MOMENT } content;

static content content_of(const erg_rate_file *file, size_t row, size_t column)
{
    const char *cell = erg__cell(&file->cells, row, column);
    erg_stamp from, to;
    erg_amount amount;
    if (erg__parse_period(cell, &from, &to) > 0)
        return !from.date ? CLOCK : from.has_clock ? MOMENT : DATE;
    if (!erg__parse_amount(cell, &amount))
        return OTHER;
    uint64_t hour;
    if (erg__parse_unsigned(cell, &hour) && hour <= 24 && is_headed(file, column, hour_words) &&
        !is_headed(file, column, "kilowatt* megawatt* per"))
        return HOUR;

    /* A spreadsheet's days since 1900, for the years 2000 to 2099. */
    bool serial = amount.number >= 36526 && amount.number < 73051;
    return serial && is_headed(file, column, time_words) ? SERIAL_DAY : NUMBER;
}

/* The column of the row's first time, if it has a number too. */
static size_t time_column_of_data(const erg_rate_file *file, size_t row)
{
    size_t time = ERG_NO_COLUMN;
    bool number = false;
    for (size_t column = 0; column < file->cells.rows[row].count; column++) {
        content found = content_of(file, row, column);
        number = number || found == NUMBER;
        if (found > NUMBER && time == ERG_NO_COLUMN)
            time = column;
    }
    return number ? time : ERG_NO_COLUMN;
}

/* A row with a mistake must not pass for a heading. */
static bool is_damaged_data(const erg_rate_file *file, size_t row, size_t time)
{
    const char *cell = erg__cell(&file->cells, row, time);
    bool number = false;
    for (size_t column = 0; column < file->cells.rows[row].count; column++)
        number = number || (column != time && content_of(file, row, column) == NUMBER);
    return content_of(file, row, time) >= CLOCK
               ? time == 0 || number || erg__is_digit(*erg__cell(&file->cells, row, 0))
               : number && strpbrk(cell, "0123456789");
}

bool erg__find_first_row(erg_rate_file *file)
{
    for (size_t row = 0; row < file->cells.row_count && row <= ERG_MOST_ROWS_ABOVE; row++) {
        file->first_row = row;
        file->width = file->cells.rows[row].count;
        size_t time = time_column_of_data(file, row);
        if (time == ERG_NO_COLUMN || *erg__cell(&file->cells, row, 0) == '#')
            continue;
        while (file->first_row > 0 && is_damaged_data(file, file->first_row - 1, time))
            file->first_row--;
        if (first_heading_row(file) < file->first_row)
            file->width = file->cells.rows[first_heading_row(file)].count;
        return true;
    }
    return false;
}

/* By the first cell that is anything at all: the top ones may be empty. */
static content content_of_column(const erg_rate_file *file, size_t column)
{
    content found = OTHER;
    for (size_t row = file->first_row;
         found == OTHER && row < file->cells.row_count && row - file->first_row < ROWS_TO_TRY;
         row++)
        found = content_of(file, row, column);
    return found;
}

static bool names_zone(const erg_rate_file *file, size_t column)
{
    erg_stamp from, to;
    return is_headed(file, column, "utc gmt") ||
           (erg__parse_period(erg__cell(&file->cells, file->first_row, column), &from, &to) > 0 &&
            from.has_zone);
}

/* Of a time in UTC and the same in local time, the first is the safer. */
static void offer_time(erg_rate_file *file, const content *contents, size_t column,
                       erg_time_columns *time)
{
    content found = contents[column],
            held = time->main == ERG_NO_COLUMN ? OTHER : contents[time->main];
    if (held == DATE && (found == CLOCK || found == HOUR) && time->clock == ERG_NO_COLUMN) {
        time->clock = column;
    } else if ((held == CLOCK || held == HOUR) && found == DATE) {
        time->clock = time->main;
        time->main = column;
    } else if (held == OTHER ||
               (found == MOMENT && held != MOMENT && time->clock == ERG_NO_COLUMN) ||
               (found == MOMENT && names_zone(file, column) && !names_zone(file, time->main))) {
        *time = (erg_time_columns){column, ERG_NO_COLUMN, ERG_NO_COLUMN};
    }
}

static bool find_times(erg_rate_file *file, const content *contents, size_t width)
{
    erg_time_columns *from = &file->from, *to = &file->to;
    *from = *to = (erg_time_columns){ERG_NO_COLUMN, ERG_NO_COLUMN, ERG_NO_COLUMN};
    bool headless = first_heading_row(file) == file->first_row;
    for (size_t column = 0; column < width; column++) {
        if (contents[column] <= NUMBER || is_headed(file, column, "*update* creat* publi* modif*"))
            continue;
        size_t last = from->clock != ERG_NO_COLUMN ? from->clock : from->main;
        bool again = last != ERG_NO_COLUMN && contents[last] == contents[column];
        bool ends = headless ? again
                             : is_headed(file, column, end_words) &&
                                   !is_headed(file, column, "start* begin* from von");
        offer_time(file, contents, column, ends ? to : from);
    }
    if (from->main == ERG_NO_COLUMN)
        return erg__refuse_row(file, file->first_row, NULL,
                               "no column says when a rate begins; add one, headed 'start'");
    for (size_t column = 0; column < width; column++)
        if (is_headed(file, column, "timezone tz zeitzone offset") ||
            (is_headed(file, column, "zone") && is_headed(file, column, "time") &&
             contents[column] == OTHER))
            from->zone = to->zone = contents[column] > NUMBER ? from->zone : column;
    file->serial_days = contents[from->main] == SERIAL_DAY;
    file->bare_hours = contents[from->clock != ERG_NO_COLUMN ? from->clock : from->main] == HOUR;
    return true;
}

/* How well a heading fits: 0 is not at all, and 1 that it says nothing. */
static int fit_of(const erg_rate_file *file, size_t column)
{
    char heading[ERG_HEADING_BYTES];
    erg__heading(file, column, heading);
    erg_rate_unit unit = {0};
    erg__read_unit(heading, &unit);
    bool price = file->kind == ERG_PRICE;
    if (strcmp(heading, price ? "price" : "carbon") == 0)
        return 5;
    if (price ? unit.mass : unit.money)
        return 0;
    if (erg__find_word(heading, rate_words[file->kind]) || (price ? unit.money : unit.mass))
        return unit.kwh != 0 ? 4 : 3;
    if (erg__find_word(heading, rate_words[!file->kind]) || strcmp(heading, "#") == 0 ||
        erg__word_is(heading, strlen(heading), "id index row no nr") ||
        erg__find_word(heading, "consum* *verbrauch* usage"))
        return 0;
    return erg__find_word(heading, "rate value wert") ? 2 : 1;
}

static void put_column(const erg_rate_file *file, size_t column)
{
    size_t row = first_heading_row(file);
    const char *heading = row < file->first_row ? erg__cell(&file->cells, row, column) : "";
    erg__put_format(file->why, *heading ? "column %zu ('" : "column %zu", column + 1);
    erg__put_visible(file->why, heading, false);
    erg__put(file->why, *heading ? "')" : "");
}

static bool find_rate(erg_rate_file *file, const content *contents, size_t width)
{
    size_t rival = ERG_NO_COLUMN;
    int best = 0;
    for (size_t column = 0; column < width; column++) {
        int fit =
            contents[column] == NUMBER && column != file->from.zone ? fit_of(file, column) : 0;
        if (fit > best) {
            best = fit;
            file->rate = column;
            rival = ERG_NO_COLUMN;
        } else if (fit == best && rival == ERG_NO_COLUMN) {
            rival = column;
        }
    }
    if (best > 0 && rival == ERG_NO_COLUMN)
        return true;
    const char *noun = erg__rate_noun(file->kind),
               *word = file->kind == ERG_PRICE ? "price" : "carbon";
    size_t row = first_heading_row(file);
    if (best == 0)
        return erg__refuse_row(
            file, row, NULL,
            "by its heading, no column of numbers is a %s; if one is, head it '%s'", noun, word);
    erg__refuse_row(file, row, NULL, "both ");
    put_column(file, file->rate);
    erg__put(file->why, " and ");
    put_column(file, rival);
    erg__put_format(file->why, " could be the %s; delete one, or head just one '%s'", noun, word);
    if (file->separator == ',' && rival == file->rate + 1 && row == file->first_row)
        erg__put(file->why, ". If they are one number, write it with a decimal point");
    return false;
}

/* What was cut off could be the unit or the zone. */
static bool check_lengths(const erg_rate_file *file)
{
    char text[ERG_TITLE_BYTES];
    if (!erg__title(file, false, text))
        return erg__refuse_row(file, first_heading_row(file), NULL,
                               "the text above it has over %d bytes; keep only what names units or "
                               "the zone",
                               ERG_LONGEST_TITLE);
    for (size_t column = 0; column < file->width; column++)
        if (!erg__heading(file, column, text))
            return erg__refuse_row(file, first_heading_row(file), NULL,
                                   "the heading of column %zu has over %d bytes; shorten it",
                                   column + 1, ERG_LONGEST_HEADING);
    return true;
}

bool erg__find_columns(erg_rate_file *file)
{
    if (!check_lengths(file))
        return false;
    content contents[ERG_MOST_CELL_COLUMNS] = {OTHER};
    size_t width = file->width, units = 0;
    file->rate_units[0] = file->rate_units[1] = ERG_NO_COLUMN;
    for (size_t column = 0; column < width; column++)
        contents[column] = content_of_column(file, column);
    if (!find_times(file, contents, width) || !find_rate(file, contents, width))
        return false;
    const char *next = erg__cell(&file->cells, file->first_row, file->rate + 1);
    file->number_follows = file->rate + 1 < width && (!*next || strpbrk(next, "0123456789"));

    /* A column of units may have any heading, or none. */
    for (size_t column = 0; column < width && units < ERG_LENGTH(file->rate_units); column++) {
        char cell[ERG_HEADING_BYTES];
        erg__fold(cell, sizeof cell, erg__cell(&file->cells, file->first_row, column));
        erg_rate_unit unit = {0};
        if (contents[column] == OTHER && erg__read_unit(cell, &unit) &&
            (unit.money || unit.mass ? unit.money == (file->kind == ERG_PRICE) : unit.kwh != 0))
            file->rate_units[units++] = column;
    }
    return true;
}
