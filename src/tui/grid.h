/* The cells that screens draw into, and rectangles of them. Drawing never leaves its rectangle, so
 * a window of any size is safe. */
#ifndef ERG_TUI_GRID_H
#define ERG_TUI_GRID_H

#include "os/terminal.h"

/* Zeroed is empty. */
typedef struct {
    erg_cell *cells;
    size_t capacity;
    int columns, rows;
} erg_grid;

/* Made only by the functions below, which keep it inside its grid. It may be empty. */
typedef struct {
    erg_grid *grid;
    int x, y, width, height;
} erg_area;

static inline int erg__min(int a, int b)
{
    return a < b ? a : b;
}

static inline int erg__max(int a, int b)
{
    return a > b ? a : b;
}

/* `low` wins if the two cross. */
static inline int erg__clamp(int number, int low, int high)
{
    return erg__max(low, erg__min(number, high));
}

static inline int erg__divide_up(int number, int by)
{
    return (number + by - 1) / by;
}

/* Makes it blank, at this size. False if memory has run out. */
bool erg__grid_reset(erg_grid *grid, int columns, int rows);
void erg__grid_free(erg_grid *grid);
erg_area erg__grid_area(erg_grid *grid);

/* As much of that rectangle, counted from the area's corner, as lies inside the area. */
erg_area erg__part(erg_area area, int x, int y, int width, int height);

static inline erg_area erg__row_of(erg_area area, int y)
{
    return erg__part(area, 0, y, area.width, 1);
}

/* Whether that cell of the grid is in the area. */
static inline bool erg__holds(erg_area area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

/* A window onto more rows than fit. */
typedef struct {
    int top, page, last; /* `last` is the greatest top */
} erg_scroll;

/* Keeps the window within `count` rows, and returns its first. */
int erg__scroll_fit(erg_scroll *scroll, int count, int page);
void erg__scroll_by(erg_scroll *scroll, int rows);

/* Each takes a strip off the area, and returns it. */
erg_area erg__cut_top(erg_area *area, int height);
erg_area erg__cut_bottom(erg_area *area, int height);
erg_area erg__cut_left(erg_area *area, int width);
erg_area erg__cut_right(erg_area *area, int width);

/* Both take a character that is one cell wide. */
void erg__draw_char(erg_area area, int x, int y, erg_style style, int32_t code);
void erg__fill(erg_area area, erg_style style, int32_t code);

/* Draws text from erg__put_visible on the area's first row, and returns the column after it. `x`
 * may be negative. What does not fit is left out, and so is half a wide character. */
int erg__draw_text(erg_area area, int x, erg_style style, const char *visible);

/* Keeps the bits of each cell's style that are in `keep`, and adds `add`. */
void erg__restyle(erg_area area, erg_style keep, erg_style add);

#endif
