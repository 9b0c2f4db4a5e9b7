/* Energy against time, a point for each limit. */
#include "cli/tune.h"
#include "core/arithmetic.h"

#include <stdio.h>
#include <string.h>

enum { ROWS = 12, COLUMNS = 56, LABEL_ROOM = 7, AXIS_CELLS = 10 };
enum { POINT = 'o', BEST = '*' };

typedef struct {
    double least, most;
} span;

typedef struct {
    span time, energy;
    char cells[ROWS][COLUMNS + LABEL_ROOM + 1];
} plot;

static void widen(span *range, double value)
{
    *range = (span){erg__smaller(range->least, value), erg__larger(range->most, value)};
}

static size_t place_in(span range, double value, size_t cells)
{
    double width = range.most - range.least;
    return width > 0 ? (size_t)erg__rounded((value - range.least) / width * (double)(cells - 1))
                     : 0;
}

static char *cell_of(plot *self, erg_measurement point)
{
    return &self->cells[ROWS - 1 - place_in(self->energy, point.energy_j, ROWS)]
                       [place_in(self->time, point.elapsed_s, COLUMNS)];
}

/* Only where there is room, and one to a point. */
static void label(plot *self, erg_measurement point)
{
    char text[LABEL_ROOM], *after = cell_of(self, point) + 1;
    snprintf(text, sizeof text, "%dW", (int)erg__smaller(point.limit_w + 0.5, 99999));
    if (strspn(after, " ") > strlen(text))
        memcpy(after, text, strlen(text)); /* NOLINT(bugprone-not-null-terminated-result) */
}

static void draw(plot *self, const erg_search *search)
{
    const erg_measurement *points = search->measured, best = points[erg__search_best(search)];
    self->time = (span){best.elapsed_s, best.elapsed_s};
    self->energy = (span){best.energy_j, best.energy_j};
    for (size_t i = 0; i < search->count; i++) {
        widen(&self->time, points[i].elapsed_s);
        widen(&self->energy, points[i].energy_j);
    }
    for (size_t row = 0; row < ROWS; row++)
        memset(self->cells[row], ' ', COLUMNS + LABEL_ROOM);
    for (size_t i = 0; i < search->count; i++)
        *cell_of(self, points[i]) = POINT;
    *cell_of(self, best) = BEST;
    label(self, best);
    for (size_t i = 0; i < search->count; i++)
        label(self, points[i]);
}

static void put_padded(erg_buffer *out, void (*put)(erg_buffer *, double), double value, int cells)
{
    erg_buffer text = {0};
    put(&text, value);
    erg__put_format(out, "%*s", cells, erg__buffer_text(&text));
    erg__buffer_free(&text);
}

void erg__put_tune_plot(erg_buffer *out, const erg_search *search, bool ascii)
{
    plot self = {0};
    draw(&self, search);
    for (size_t row = 0; row < ROWS; row++) {
        if (row == 0 || row == ROWS - 1)
            put_padded(out, erg__put_joules, row ? self.energy.least : self.energy.most,
                       AXIS_CELLS);
        else
            erg__put_format(out, "%*s", AXIS_CELLS, row == ROWS / 2 - 1 ? "energy" : "");
        size_t length = COLUMNS + LABEL_ROOM;
        while (length > 0 && self.cells[row][length - 1] == ' ')
            length--;
        erg__put(out, ascii ? " |" : " │");
        erg__put_bytes(out, self.cells[row], length);
        erg__put_char(out, '\n');
    }
    erg__put_format(out, "%*s %s", AXIS_CELLS, "", ascii ? "+" : "└");
    for (size_t column = 0; column < COLUMNS; column++)
        erg__put(out, ascii ? "-" : "─");
    erg__put_format(out, "\n%*s", AXIS_CELLS + 2, "");
    put_padded(out, erg__put_seconds, self.time.least, -(COLUMNS / 2 - 2));
    erg__put(out, "time");
    put_padded(out, erg__put_seconds, self.time.most, COLUMNS / 2 - 2);
    erg__put_char(out, '\n');
}
