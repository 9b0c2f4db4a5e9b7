/* How long each row's rate holds. */
#include "core/rates_parts.h"

#include <stdlib.h>
#include <string.h>

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_start(const void *first, const void *second)
{
    const erg_rate_row *a = first, *b = second;
    int order = compare(a->span.from_s, b->span.from_s);
    return order != 0 ? order : compare((int64_t)a->row, (int64_t)b->row);
}

static int by_size(const void *a, const void *b)
{
    return compare(*(const int64_t *)a, *(const int64_t *)b);
}

static bool refuse_pair(const erg_rate_file *file, const erg_rate_row *row,
                        const erg_rate_row *other, const char *problem)
{
    return erg__refuse_row(file, row->row, erg__cell(&file->cells, row->row, file->from.main),
                           problem, file->cells.rows[other->row].line);
}

/* Files that were pasted together repeat rows, which does no harm while they agree. */
static bool drop_repeats(const erg_rate_file *file, erg_rate_row *rows, size_t *count)
{
    size_t kept = 1;
    for (size_t i = 1; i < *count; i++) {
        erg_rate_row *last = &rows[kept - 1], *row = &rows[i];
        if (row->span.from_s != last->span.from_s)
            rows[kept++] = *row;
        else if (!last->has_rate)
            *last = *row;
        else if (row->has_rate && row->span.rate != last->span.rate)
            return refuse_pair(file, row, last,
                               "is the time of line %zu again, with another rate; keep one row for "
                               "each time, or give each its zone");
    }
    *count = kept;
    return true;
}

typedef struct {
    const erg_rate_row *rows;
    size_t count, spacings; /* a daily tariff has one more spacing, across midnight */
    int64_t step_s;         /* of a regular series, or 0 */
    int64_t shortest_s;
} timetable;

static int64_t spacing_s(const timetable *table, size_t i)
{
    int64_t next_s = i + 1 < table->count ? table->rows[i + 1].span.from_s
                                          : table->rows[0].span.from_s + ERG_DAY_S;
    return next_s - table->rows[i].span.from_s;
}

static bool is_near(int64_t a_s, int64_t b_s)
{
    return llabs(a_s - b_s) * 8 <= b_s;
}

/* Where most rows are one step apart, a longer wait means that rows are missing. Longer steps need
 * more evidence: a tariff for day and night repeats its spacings too. */
static bool find_step(timetable *table)
{
    int64_t *sizes = malloc((table->spacings + 1) * sizeof *sizes);
    if (!sizes)
        return false;
    sizes[0] = 0;
    for (size_t i = 0; i < table->spacings; i++)
        sizes[i] = spacing_s(table, i);
    qsort(sizes, table->spacings, sizeof *sizes, by_size);
    int64_t median_s = sizes[table->spacings > 0 ? (table->spacings - 1) / 2 : 0];
    size_t near = 0;
    for (size_t i = 0; i < table->spacings; i++)
        near += is_near(sizes[i], median_s);
    bool usual = median_s <= ERG_HOUR_S * 9 / 8 || is_near(median_s, ERG_DAY_S);
    if (near >= 2 && (usual ? near * 2 > table->spacings : near * 4 >= table->spacings * 3))
        table->step_s = median_s;
    table->shortest_s = sizes[0];
    free(sizes);
    return true;
}

/* Markets have gone from hours to quarters of an hour, so a run of equal spacings is no gap. */
static int64_t held_s(const timetable *table, size_t i)
{
    int64_t wait_s = spacing_s(table, i);
    bool in_run =
        wait_s <= ERG_HOUR_S && ((i > 0 && spacing_s(table, i - 1) == wait_s) ||
                                 (i + 1 < table->spacings && spacing_s(table, i + 1) == wait_s));
    return table->step_s > 0 && wait_s * 2 > table->step_s * 3 && !in_run ? table->step_s : wait_s;
}

/* The start of the day or the month after the one that a date names. */
static int64_t end_of_date_s(const erg_rate_file *file, const erg_stamp *date, bool whole_month)
{
    int64_t moments[2];
    int64_t days = whole_month ? erg__days(date->year, date->month + 1, 1)
                               : erg__days(date->year, date->month, date->day + 1);
    erg__zone_moments(&file->zone, days * ERG_DAY_S, moments);
    return moments[0];
}

static int64_t implied_end_s(const erg_rate_file *file, const timetable *table, size_t i)
{
    const erg_rate_row *row = &table->rows[i];
    if (row->from.date == ERG_MONTH_ONLY)
        return end_of_date_s(file, &row->from, true);
    int64_t length_s = table->shortest_s;
    if (i < table->spacings || table->step_s > 0)
        length_s = held_s(table, i < table->spacings ? i : i - 1);

    /* One step of a calendar is not always as long as the last. */
    bool whole_wait = i < table->spacings && length_s == spacing_s(table, i);
    if (!whole_wait && row->from.date && !row->from.has_clock) {
        if (length_s == 0 || is_near(length_s, ERG_DAY_S))
            return end_of_date_s(file, &row->from, false);
        if (row->from.day == 1 && is_near(length_s, INT64_C(30) * ERG_DAY_S))
            return end_of_date_s(file, &row->from, true);
    }
    return row->span.from_s + length_s;
}

/* "To 31 March" includes that day, unless some row begins on the day on which another ends. */
static bool ends_include_their_day(const erg_rate_row *rows, size_t count)
{
    for (size_t i = 0; i + 1 < count; i++)
        if (rows[i].has_end && rows[i].span.to_s == rows[i + 1].span.from_s)
            return false;
    return true;
}

static bool give_ends(const erg_rate_file *file, erg_rate_row *rows, const timetable *table)
{
    bool inclusive = ends_include_their_day(rows, table->count);
    for (size_t i = 0; i < table->count; i++) {
        erg_rate_row *row = &rows[i];
        if (!row->has_end)
            row->span.to_s = implied_end_s(file, table, i);
        else if (inclusive && !row->to.has_clock)
            row->span.to_s = end_of_date_s(file, &row->to, row->to.date == ERG_MONTH_ONLY);
        if (row->span.to_s <= row->span.from_s)
            return erg__refuse_row(file, row->row, NULL, "%s",
                                   row->has_end
                                       ? "the period does not end after it begins"
                                       : "one row does not say how long its rate holds; add "
                                         "a column 'end', or give just the number");
        if (i < table->spacings && row->span.to_s - row->span.from_s > spacing_s(table, i))
            return refuse_pair(file, &rows[(i + 1) % table->count], row,
                               "lies within the period of line %zu; let each end before the next "
                               "begins");
    }
    return true;
}

static void add_spans(erg_rates *rates, const erg_rate_row *rows, size_t count)
{
    const erg_rate_row *last = &rows[count - 1];
    if (rates->daily && last->has_rate && last->span.to_s > ERG_DAY_S)
        rates->spans[rates->count++] =
            (erg_rate_span){0, last->span.to_s - ERG_DAY_S, last->span.rate};
    for (size_t i = 0; i < count; i++) {
        erg_rate_span span = rows[i].span;
        if (rates->daily && span.to_s > ERG_DAY_S)
            span.to_s = ERG_DAY_S;
        if (rows[i].has_rate)
            rates->spans[rates->count++] = span;
    }
}

erg_rates *erg__join_rows(const erg_rate_file *file, erg_rate_row *rows, size_t count)
{
    bool daily = !rows->from.date;
    qsort(rows, count, sizeof *rows, by_start);
    if (!drop_repeats(file, rows, &count))
        return NULL;
    timetable table = {.rows = rows, .count = count, .spacings = count - !daily};
    erg_rates *rates = find_step(&table) ? erg__rates_new(file->kind, count + 1) : NULL;
    if (!rates)
        erg__put(file->why, "out of memory");
    if (!rates || !give_ends(file, rows, &table)) {
        erg__rates_release(rates);
        return NULL;
    }
    rates->daily = daily;
    rates->zone = file->zone;
    add_spans(rates, rows, count);
    return rates;
}
