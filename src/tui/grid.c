#include "tui/grid.h"

#include "core/text.h"

#include <stdlib.h>

static const erg_cell blank = {.code = ' '};

bool erg__grid_reset(erg_grid *grid, int columns, int rows)
{
    size_t count = (size_t)columns * (size_t)rows;
    if (!ERG_RESERVE(grid->cells, grid->capacity, count))
        return false;
    grid->columns = columns;
    grid->rows = rows;
    for (erg_cell *cell = grid->cells; count > 0; count--)
        *cell++ = blank;
    return true;
}

void erg__grid_free(erg_grid *grid)
{
    free(grid->cells);
    *grid = (erg_grid){0};
}

erg_area erg__grid_area(erg_grid *grid)
{
    return (erg_area){grid, 0, 0, grid->columns, grid->rows};
}

erg_area erg__part(erg_area area, int x, int y, int width, int height)
{
    int left = erg__clamp(x, 0, area.width), right = erg__clamp(x + width, left, area.width);
    int top = erg__clamp(y, 0, area.height), bottom = erg__clamp(y + height, top, area.height);
    return (erg_area){area.grid, area.x + left, area.y + top, right - left, bottom - top};
}

erg_area erg__cut_top(erg_area *area, int height)
{
    erg_area strip = erg__part(*area, 0, 0, area->width, height);
    area->y += strip.height;
    area->height -= strip.height;
    return strip;
}

erg_area erg__cut_bottom(erg_area *area, int height)
{
    erg_area strip = erg__part(*area, 0, area->height - height, area->width, height);
    area->height -= strip.height;
    return strip;
}

erg_area erg__cut_left(erg_area *area, int width)
{
    erg_area strip = erg__part(*area, 0, 0, width, area->height);
    area->x += strip.width;
    area->width -= strip.width;
    return strip;
}

erg_area erg__cut_right(erg_area *area, int width)
{
    erg_area strip = erg__part(*area, area->width - width, 0, width, area->height);
    area->width -= strip.width;
    return strip;
}

static erg_cell *cell_at(erg_area area, int x, int y)
{
    return area.grid->cells + (ptrdiff_t)(area.y + y) * area.grid->columns + area.x + x;
}

/* Writing over half of a wide character erases the other half. */
static erg_cell *set_cell(erg_area area, int x, int y, erg_style style, int32_t code)
{
    erg_cell *cell = cell_at(area, x, y);
    if (cell->code == ERG_CELL_TAIL)
        cell[-1] = blank;
    else if (area.x + x + 1 < area.grid->columns && cell[1].code == ERG_CELL_TAIL)
        cell[1] = blank;
    bool unseen = code == ' ' && !(style & ERG_SHOWS_ON_BLANK);
    *cell = (erg_cell){.code = code, .style = unseen ? 0 : style};
    return cell;
}

void erg__draw_char(erg_area area, int x, int y, erg_style style, int32_t code)
{
    if (x >= 0 && x < area.width && y >= 0 && y < area.height)
        set_cell(area, x, y, style, code);
}

void erg__fill(erg_area area, erg_style style, int32_t code)
{
    for (int y = 0; y < area.height; y++)
        for (int x = 0; x < area.width; x++)
            set_cell(area, x, y, style, code);
}

static void add_mark(erg_cell *cell, int32_t code)
{
    if (cell && !cell->marks[1])
        cell->marks[cell->marks[0] != 0] = code;
}

int erg__draw_text(erg_area area, int x, erg_style style, const char *visible)
{
    erg_cell *last = NULL;
    while (*visible && area.height > 0) {
        int32_t code = (unsigned char)*visible;
        bool plain = code >= ' ' && code <= '~';
        visible += plain ? 1 : erg__decode(visible, &code);
        /* The last guard: whatever a caller forgot, no control reaches the terminal. */
        if (!plain && erg__is_invisible(code))
            code = '?';
        int width = plain ? 1 : erg__codepoint_width(code);
        if (width == 0) {
            add_mark(last, code);
            continue;
        }
        if (x + width > area.width)
            break;
        last = x >= 0 ? set_cell(area, x, 0, style, code) : NULL;
        if (last && width == 2)
            set_cell(area, x + 1, 0, style, ERG_CELL_TAIL);
        x += width;
    }
    return x;
}

void erg__restyle(erg_area area, erg_style keep, erg_style add)
{
    for (int y = 0; y < area.height; y++) {
        for (int x = 0; x < area.width; x++) {
            erg_cell *cell = cell_at(area, x, y);
            cell->style = (cell->style & keep) | add;
        }
    }
}

int erg__scroll_fit(erg_scroll *scroll, int count, int page)
{
    scroll->page = erg__max(page, 1);
    scroll->last = erg__max(count - scroll->page, 0);
    erg__scroll_by(scroll, 0);
    return scroll->top;
}

void erg__scroll_by(erg_scroll *scroll, int rows)
{
    scroll->top = erg__clamp(scroll->top + rows, 0, scroll->last);
}
