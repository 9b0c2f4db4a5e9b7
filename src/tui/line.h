/* One row of text in several styles, which sheds its least important parts to fit. */
#ifndef ERG_TUI_LINE_H
#define ERG_TUI_LINE_H

#include "tui/grid.h"

typedef enum { ERG_LEFT, ERG_RIGHT, ERG_CENTER } erg_align;

/* Zeroed, with `cut` set, is empty. */
typedef struct {
    int32_t cut; /* ends text that had to be cut */
    erg_buffer text;
    size_t count;
    struct erg_span {
        size_t at;
        erg_style style;
        int rank, width;
    } spans[64];
} erg_line;

/* Begins a span, and returns the buffer to put its text in. Spans of the highest rank are the
 * first to go, together. Those of rank 0 stay, and are cut if need be. */
erg_buffer *erg__span(erg_line *line, erg_style style, int rank);
void erg__span_text(erg_line *line, erg_style style, int rank, const char *visible);

/* Changes the style of the span begun last. */
void erg__span_style(erg_line *line, erg_style style);

/* Sheds spans until the line fits or none can go, and returns its width. */
int erg__line_fit(erg_line *line, int width);

/* Each empties the line. `draw` first fits it to the area's first row, and returns the cells
 * taken. */
int erg__line_draw(erg_line *line, erg_area area, erg_align align);
int erg__line_measure(erg_line *line);
void erg__line_clear(erg_line *line);

/* The spans before `split` go to the left, and the rest to the right. */
void erg__line_draw_apart(erg_line *line, erg_area area, size_t split);

#endif
