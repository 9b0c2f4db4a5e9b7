/* Sharing a width among the columns of a table. */
#ifndef ERG_TUI_COLUMNS_H
#define ERG_TUI_COLUMNS_H

#include "tui/grid.h"

typedef struct {
    int width;  /* the least it needs, or 0 to leave it out; afterwards, what it got */
    int rank;   /* the highest are left out first; 0 never is */
    int growth; /* the most spare cells that it takes */
    bool tight; /* one cell from the column before, however wide the gaps */
    int x;
} erg_column;

void erg__fit_columns(erg_column *columns, size_t count, int width, int gap);

static inline erg_area erg__column_of(erg_area row, const erg_column *column)
{
    return erg__part(row, column->x, 0, column->width, row.height);
}

#endif
