/* Printed text for people: colours, wrapped lines, and columns that fit a width. */
#ifndef ERG_EXPORT_SHEET_H
#define ERG_EXPORT_SHEET_H

#include "export/format.h"

typedef enum {
    ERG_INK_PLAIN,
    ERG_INK_FAINT,
    ERG_INK_BOLD,
    ERG_INK_GOOD,
    ERG_INK_WARNING,
    ERG_INK_BAD,
    ERG_INK_MARK,
} erg_ink;

typedef struct {
    const char *heading;
    int rank;        /* 0 always stays; the higher, the sooner it gives way */
    size_t shortest; /* its text may be cut to this width; 0 for never */
    int whole_rank;  /* if not 0: it is cut only between words, and never to admit a higher rank */
    bool left;       /* aligned to the left */
    bool tight;      /* belongs to the column before */

    /* Set by the sheet. */
    size_t natural_width, width;
    bool shown;
} erg_sheet_column;

typedef struct {
    uint32_t start, width;
    erg_ink ink;
} erg_sheet_cell;

enum { ERG_SHEET_COLUMNS = ERG_MAX_WIDTH + 32, ERG_SHEET_LAST_RANK = 15 };

/* Set `out`, `look` and `width`, and zero the rest. It keeps its memory between uses. */
typedef struct {
    erg_buffer *out;
    const erg_look *look;
    size_t width; /* in cells; SIZE_MAX for no limit */

    /* Callers put visible text here, then hand it over as a phrase or a cell. */
    erg_buffer text, scratch;

    size_t line_width;
    erg_sheet_column columns[ERG_SHEET_COLUMNS];
    size_t column_count;
    erg_sheet_cell *cells;
    size_t cell_count, cell_capacity, cell_start;
} erg_sheet;

void erg__sheet_free(erg_sheet *sheet);

/* ---- Running text ---- */

/* Prints the pending text after `gap` blanks, or on a new line if it would not fit. A phrase that
 * is longer than a line is wrapped. */
void erg__sheet_phrase(erg_sheet *sheet, size_t gap, erg_ink ink);

/* Ends the line, unless it is empty. */
void erg__sheet_end_line(erg_sheet *sheet);

/* Leaves an empty line. */
void erg__sheet_paragraph(erg_sheet *sheet);

/* ---- Columns: clear, add them, add the cells row by row, then print ---- */

void erg__sheet_clear(erg_sheet *sheet);
void erg__sheet_add_column(erg_sheet *sheet, erg_sheet_column column);

/* Makes the pending text the next cell. */
void erg__sheet_cell(erg_sheet *sheet, erg_ink ink);

/* The next cell is a bar. */
void erg__sheet_bar(erg_sheet *sheet, double percent, size_t width, erg_ink ink);

/* Prints the columns that fit, by rank, and marks them as shown. No figure is ever cut. */
void erg__sheet_print_fitted(erg_sheet *sheet);

/* Prints them all, in as many blocks as it takes, each beginning with the `leading` columns. */
void erg__sheet_print_all(erg_sheet *sheet, size_t leading);

#endif
