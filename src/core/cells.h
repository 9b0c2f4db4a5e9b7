/* A CSV file as spreadsheets and people save one, cut into cells. */
#ifndef ERG_CORE_CELLS_H
#define ERG_CORE_CELLS_H

#include "core/buffer.h"

/* Appends UTF-8, UTF-16 or Windows-1252 as UTF-8, without byte-order marks and with '\n' for every
 * end of line. A zero must follow the bytes. False if they are no text at all. */
bool erg__put_decoded(erg_buffer *out, const char *bytes, size_t length);

typedef struct {
    size_t line;  /* where it begins, from 1 */
    size_t first; /* among all cells */
    size_t count; /* up to its last cell that is not empty */
} erg_cell_row;

enum { ERG_MOST_CELL_ROWS = 1000000, ERG_MOST_CELL_COLUMNS = 256 };

/* Zeroed is empty. Empty rows are left out. */
typedef struct {
    erg_buffer text;
    size_t *starts, cell_count, cell_capacity;
    erg_cell_row *rows;
    size_t row_count, row_capacity;
    size_t open_quote_line; /* of a quote that is never closed, or 0 */
    size_t excess_line; /* where there came one row or column too many, and reading ended; or 0 */
} erg_cells;

/* Replaces what was there. False if memory has run out. */
bool erg__cells_split(erg_cells *cells, const char *text, char separator);
void erg__cells_free(erg_cells *cells);

/* Without quotes or outer blanks. Beyond a row's end, cells are empty. */
const char *erg__cell(const erg_cells *cells, size_t row, size_t column);

#endif
