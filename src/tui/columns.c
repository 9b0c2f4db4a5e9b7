#include "tui/columns.h"

/* Sets each x, and returns the width of them all. */
static int place(erg_column *columns, size_t count, int gap)
{
    int x = 0;
    for (size_t i = 0; i < count; i++) {
        if (x > 0 && columns[i].width > 0)
            x += columns[i].tight ? 1 : gap;
        columns[i].x = x;
        x += columns[i].width;
    }
    return x;
}

static bool shed(erg_column *columns, size_t count)
{
    erg_column *least = NULL;
    for (size_t i = 0; i < count; i++)
        if (columns[i].width > 0 && columns[i].rank >= (least ? least->rank : 1))
            least = &columns[i];
    if (least)
        least->width = 0;
    return least != NULL;
}

/* A cell each in turn. */
static void grow(erg_column *columns, size_t count, int spare)
{
    for (int before = 0; spare > 0 && spare != before;) {
        before = spare;
        for (size_t i = 0; i < count && spare > 0; i++) {
            if (columns[i].width > 0 && columns[i].growth > 0) {
                columns[i].width++;
                columns[i].growth--;
                spare--;
            }
        }
    }
}

void erg__fit_columns(erg_column *columns, size_t count, int width, int gap)
{
    int taken = place(columns, count, gap);
    while (taken > width && shed(columns, count))
        taken = place(columns, count, gap);
    grow(columns, count, width - taken);
    place(columns, count, gap);
}
