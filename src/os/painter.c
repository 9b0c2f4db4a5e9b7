#include "os/painter.h"

#include <stdlib.h>
#include <utf8proc.h>

static void put_color(erg_buffer *out, erg_style color, int base)
{
    int index = (int)color - 1;
    if (index < 16) {
        erg__put_integer(out, index < 8 ? base + index : base + 60 + index - 8);
        return;
    }
    erg__put_integer(out, base + 8);
    erg__put(out, ";5;");
    erg__put_integer(out, index);
}

static void put_whole_style(erg_buffer *out, erg_style style)
{
    static const struct {
        erg_style bit;
        const char *code;
    } attributes[] = {
        {ERG_BOLD, ";1"}, {ERG_DIM, ";2"}, {ERG_UNDERLINE, ";4"}, {ERG_REVERSE, ";7"}};

    erg__put_char(out, '0');
    for (size_t i = 0; i < ERG_LENGTH(attributes); i++)
        if (style & attributes[i].bit)
            erg__put(out, attributes[i].code);
    if (style & ERG_FG_MASK) {
        erg__put_char(out, ';');
        put_color(out, style & ERG_FG_MASK, 30);
    }
    if (style & ERG_BG_MASK) {
        erg__put_char(out, ';');
        put_color(out, (style & ERG_BG_MASK) >> ERG_BG_SHIFT, 40);
    }
}

static void set_style(erg_painter *painter, erg_style style)
{
    erg_style changes = style ^ painter->style;
    if (!changes)
        return;
    erg__put(&painter->out, "\x1b[");
    if (changes <= ERG_FG_MASK && (style & ERG_FG_MASK))
        put_color(&painter->out, style & ERG_FG_MASK, 30);
    else
        put_whole_style(&painter->out, style);
    erg__put_char(&painter->out, 'm');
    painter->style = style;
}

static void move_to(erg_painter *painter, int x, int y)
{
    if (y == painter->y && x == painter->x)
        return;
    bool forward = y == painter->y && x > painter->x;
    erg__put(&painter->out, "\x1b[");
    if (!forward) {
        erg__put_integer(&painter->out, y + 1);
        erg__put_char(&painter->out, ';');
    }
    erg__put_integer(&painter->out, forward ? x - painter->x : x + 1);
    erg__put_char(&painter->out, forward ? 'C' : 'H');
    painter->x = x;
    painter->y = y;
}

/* Terminals agree on the width of Latin letters, and of the lines, blocks and dots that we draw. */
static bool is_surely_narrow(const erg_cell *cell)
{
    return !cell->marks[0] &&
           (cell->code < 0x300 || (cell->code >= 0x2500 && cell->code < 0x25d0) ||
            (cell->code >= 0x2800 && cell->code < 0x2900));
}

static void paint_cell(erg_painter *painter, const erg_cell *cell, int x, int y)
{
    move_to(painter, x, y);
    bool blank = cell->code == ' ' && !cell->marks[0];
    if (!blank || ((cell->style | painter->style) & ERG_SHOWS_ON_BLANK))
        set_style(painter, cell->style);

    utf8proc_uint8_t bytes[12];
    utf8proc_ssize_t length = utf8proc_encode_char(cell->code, bytes);
    for (size_t i = 0; i < ERG_LENGTH(cell->marks) && cell->marks[i]; i++)
        length += utf8proc_encode_char(cell->marks[i], bytes + length);
    erg__put_bytes(&painter->out, (const char *)bytes, (size_t)length);

    /* After any other, place the cursor anew: a disagreement then shifts nothing else. */
    painter->x++;
    if (!is_surely_narrow(cell))
        painter->y = -1;
}

enum { CODE_BITS = 21 };
#define UNKNOWN_CELL UINT64_MAX

/* A cell in half its size. The rare one with two marks does not fit, and is painted every time. */
static uint64_t digest(const erg_cell *cell)
{
    if (cell->marks[1] || cell->style >> (64 - 2 * CODE_BITS))
        return UNKNOWN_CELL;
    uint64_t code = (uint32_t)cell->code & ((1U << CODE_BITS) - 1);
    return ((uint64_t)cell->style << CODE_BITS | (uint64_t)cell->marks[0]) << CODE_BITS | code;
}

bool erg__remember_cell(uint64_t *shown, const erg_cell *cell)
{
    uint64_t before = *shown;
    *shown = digest(cell);
    return *shown != before || before == UNKNOWN_CELL;
}

static bool start_afresh(erg_painter *painter, int columns, int rows)
{
    size_t count = (size_t)columns * (size_t)rows;
    if (!ERG_RESERVE(painter->shown, painter->capacity, count))
        return false;
    for (size_t i = 0; i < count; i++)
        painter->shown[i] = digest(&(erg_cell){.code = ' '});
    painter->columns = columns;
    painter->rows = rows;
    painter->style = 0;
    erg__put(&painter->out, "\x1b[m\x1b[H\x1b[2J");
    return true;
}

bool erg__paint(erg_painter *painter, const erg_cell *cells, int columns, int rows)
{
    erg__buffer_clear(&painter->out);
    bool same_size = columns == painter->columns && rows == painter->rows;
    if (!same_size && !start_afresh(painter, columns, rows))
        return false;

    painter->y = -1;
    uint64_t *shown = painter->shown;
    for (int y = 0; y < rows; y++, cells += columns, shown += columns) {
        for (int x = 0; x < columns; x++) {
            if (erg__remember_cell(&shown[x], &cells[x]) && cells[x].code != ERG_CELL_TAIL)
                paint_cell(painter, &cells[x], x, y);
        }
    }
    set_style(painter, 0);
    return !painter->out.failed;
}

void erg__painter_free(erg_painter *painter)
{
    free(painter->shown);
    erg__buffer_free(&painter->out);
    *painter = (erg_painter){0};
}
