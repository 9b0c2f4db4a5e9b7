/* Cells as escape sequences, for every port whose terminal takes those. */
#ifndef ERG_OS_PAINTER_H
#define ERG_OS_PAINTER_H

#include "os/terminal.h"

/* Remembers what the terminal shows. Zeroed, or with `columns` set to 0, it knows nothing. */
typedef struct {
    uint64_t *shown; /* a digest of each cell */
    size_t capacity;
    int columns, rows;
    int x, y; /* the cursor; y is -1 when we cannot be sure of it */
    erg_style style;
    erg_buffer out;
} erg_painter;

/* Leaves in painter->out what turns the shown cells into these. False if memory has run out. */
bool erg__paint(erg_painter *painter, const erg_cell *cells, int columns, int rows);
void erg__painter_free(erg_painter *painter);

/* Puts the cell in its place of `shown`, and returns whether it has to be painted. */
bool erg__remember_cell(uint64_t *shown, const erg_cell *cell);

#endif
