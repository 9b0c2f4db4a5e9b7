#include "export/sheet.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>

static const char reset[] = "\x1b[m";

void erg__sheet_free(erg_sheet *sheet)
{
    erg__buffer_free(&sheet->text);
    erg__buffer_free(&sheet->scratch);
    free(sheet->cells);
    sheet->cells = NULL;
    sheet->cell_capacity = 0;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void put_inked(erg_buffer *out, const erg_look *look, erg_ink ink, const char *text,
                      size_t length)
{
    static const char *const codes[] = {
        [ERG_INK_FAINT] = "\x1b[2m",    [ERG_INK_BOLD] = "\x1b[1m", [ERG_INK_GOOD] = "\x1b[32m",
        [ERG_INK_WARNING] = "\x1b[33m", [ERG_INK_BAD] = "\x1b[31m", [ERG_INK_MARK] = "\x1b[1;7m",
    };
    bool inked = look->color && ink != ERG_INK_PLAIN && length > 0;
    if (inked) /* yellow cannot be read on white */
        erg__put(out, look->light && ink == ERG_INK_WARNING ? "\x1b[35m" : codes[ink]);
    erg__put_bytes(out, text, length);
    if (inked)
        erg__put(out, reset);
}

/* ---- Running text ---- */

void erg__sheet_end_line(erg_sheet *sheet)
{
    if (sheet->line_width > 0)
        erg__put_char(sheet->out, '\n');
    sheet->line_width = 0;
}

void erg__sheet_paragraph(erg_sheet *sheet)
{
    erg__sheet_end_line(sheet);
    erg__put_char(sheet->out, '\n');
}

/* The bytes for one line: whole words if possible, and at least one character. */
static size_t line_length(const char *text, size_t width)
{
    int32_t ignored;
    size_t length = erg__text_fit(text, width), at = length;
    while (text[length] && at > 0 && text[at] != ' ')
        at--;
    if (at > 0)
        return at;
    return length > 0 ? length : erg__decode(text, &ignored);
}

void erg__sheet_phrase(erg_sheet *sheet, size_t gap, erg_ink ink)
{
    const char *text = erg__buffer_text(&sheet->text) + sheet->cell_start;
    if (sheet->line_width + gap + erg__text_width(text) > sheet->width)
        erg__sheet_end_line(sheet);
    if (sheet->line_width > 0 && *text) {
        erg__put_repeat(sheet->out, ' ', gap);
        sheet->line_width += gap;
    }
    for (size_t indent = 0; *text; indent = sheet->width >= 20 ? 2 : 0) {
        size_t length = line_length(text, sheet->width - indent);
        erg__put_repeat(sheet->out, ' ', indent);
        put_inked(sheet->out, sheet->look, ink, text, length);
        sheet->line_width += indent + erg__text_width(text);
        text += length + strspn(text + length, " ");
        if (*text)
            erg__sheet_end_line(sheet);
    }
    sheet->out->failed = sheet->out->failed || sheet->text.failed;
    sheet->text.length = sheet->cell_start;
    erg__put_bytes(&sheet->text, "", 0);
}

/* ---- Filling columns ---- */

void erg__sheet_clear(erg_sheet *sheet)
{
    erg__buffer_clear(&sheet->text);
    sheet->column_count = sheet->cell_count = sheet->cell_start = 0;
}

void erg__sheet_add_column(erg_sheet *sheet, erg_sheet_column column)
{
    column.natural_width = strlen(column.heading);
    column.shown = false;
    if (sheet->column_count < ERG_SHEET_COLUMNS)
        sheet->columns[sheet->column_count++] = column;
}

static void add_cell(erg_sheet *sheet, size_t width, erg_ink ink)
{
    erg__put_char(&sheet->text, '\0');
    if (sheet->text.failed ||
        !ERG_RESERVE(sheet->cells, sheet->cell_capacity, sheet->cell_count + 1)) {
        sheet->out->failed = true;
        return;
    }
    erg_sheet_column *column = &sheet->columns[sheet->cell_count % sheet->column_count];
    if (width > column->natural_width)
        column->natural_width = width;
    sheet->cells[sheet->cell_count++] =
        (erg_sheet_cell){(uint32_t)sheet->cell_start, (uint32_t)width, ink};
    sheet->cell_start = sheet->text.length;
}

void erg__sheet_cell(erg_sheet *sheet, erg_ink ink)
{
    add_cell(sheet, erg__text_width(erg__buffer_text(&sheet->text) + sheet->cell_start), ink);
}

/* One cell of a bar, filled to so many eighths, at a place from 0 to 1 along it. */
static void put_bar_cell(erg_sheet *sheet, size_t eighths, double place, erg_ink ink)
{
    static const char *const blocks[] = {"·", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    static const int spectrum[] = {40, 76, 112, 148, 184, 178, 172, 166, 160};
    const erg_look *look = sheet->look;
    const char *glyph = look->ascii ? (eighths > 0 ? "|" : ".") : blocks[eighths];
    if (eighths > 0 && look->color && look->colorful) {
        size_t steps = ERG_LENGTH(spectrum);
        erg__put_format(&sheet->text, "\x1b[38;5;%dm%s%s",
                        spectrum[(size_t)(place * (double)steps)], glyph, reset);
    } else {
        put_inked(&sheet->text, look, eighths > 0 ? ink : ERG_INK_FAINT, glyph, strlen(glyph));
    }
}

void erg__sheet_bar(erg_sheet *sheet, double percent, size_t width, erg_ink ink)
{
    double share = percent > 100 ? 1 : percent > 0 ? percent / 100 : 0;
    size_t step = sheet->look->ascii ? 8 : 1, steps = width * 8 / step;
    size_t left = ((size_t)(share * (double)steps * 2) + 1) / 2 * step;
    for (size_t i = 0; i < width; i++) {
        put_bar_cell(sheet, smaller(left, 8), (double)i / (double)width, ink);
        left -= smaller(left, 8);
    }
    add_cell(sheet, width, ERG_INK_PLAIN);
}

/* ---- Printing columns ---- */

/* Prints what fits of a text that does not, and returns the cells that it took. */
static size_t put_cut(erg_sheet *sheet, const erg_sheet_column *column, const char *text,
                      erg_ink ink)
{
    const char *mark = sheet->look->ascii ? ".." : "…", *start = text;
    size_t mark_width = erg__text_width(mark), room = column->width;
    /* Of a command, the folder of its program says least. */
    for (const char *at = text; *text == '/' && *at && *at != ' ' && room > 8; at++)
        start = *at == '/' ? at : start;
    if (start > text) {
        erg__put(sheet->out, mark);
        room -= mark_width;
    }
    size_t length = erg__text_fit(start, room);
    bool cut = start[length] != '\0';
    if (cut) {
        room -= mark_width;
        length = column->whole_rank ? line_length(start, room) : erg__text_fit(start, room);
    }
    put_inked(sheet->out, sheet->look, ink, start, length);
    erg__put(sheet->out, cut ? mark : "");
    return column->width - room + erg__text_width(start) - erg__text_width(start + length);
}

/* Blanks are held back until something follows them, so that no line ends in any. */
static void put_cell(erg_sheet *sheet, const erg_sheet_column *column, const char *text,
                     erg_sheet_cell cell, size_t *blanks)
{
    size_t spare = column->width - smaller(cell.width, column->width);
    if (!*text) {
        *blanks += spare;
        return;
    }
    erg__put_repeat(sheet->out, ' ', *blanks + (column->left ? 0 : spare));
    *blanks = column->left ? spare : 0;
    if (cell.width <= column->width)
        put_inked(sheet->out, sheet->look, cell.ink, text, strlen(text));
    else
        *blanks = column->width - put_cut(sheet, column, text, cell.ink);
}

static size_t gap_before(const erg_sheet_column *column)
{
    return column->tight ? 1 : 2;
}

/* `cells` is NULL for the headings. */
static void put_row(erg_sheet *sheet, const erg_sheet_cell *cells)
{
    size_t blanks = 0;
    bool first = true;
    for (size_t i = 0; i < sheet->column_count; i++) {
        const erg_sheet_column *column = &sheet->columns[i];
        if (!column->shown)
            continue;
        blanks += first ? 0 : gap_before(column);
        first = false;
        if (cells)
            put_cell(sheet, column, sheet->text.data + cells[i].start, cells[i], &blanks);
        else
            put_cell(sheet, column, column->heading,
                     (erg_sheet_cell){0, (uint32_t)strlen(column->heading), ERG_INK_BOLD}, &blanks);
    }
    erg__put_char(sheet->out, '\n');
}

/* Shows the column at its narrowest if `room` allows. Room includes a gap for the first column. */
static bool admit(erg_sheet_column *column, size_t *room)
{
    size_t width = column->natural_width;
    if (column->shortest > 0)
        width = smaller(width, column->shortest);
    if (width + gap_before(column) > *room)
        return false;
    *room -= width + gap_before(column);
    column->width = width;
    column->shown = true;
    return true;
}

static void widen(erg_sheet_column *column, size_t *room)
{
    size_t more = column->shown ? smaller(*room, column->natural_width - column->width) : 0;
    column->width += more;
    *room -= more;
}

/* Gives the room that is left to the columns that were cut, and prints. */
static void put_block(erg_sheet *sheet, size_t room)
{
    for (size_t i = 0; i < sheet->column_count; i++)
        widen(&sheet->columns[i], &room);
    put_row(sheet, NULL);
    for (size_t at = 0; at < sheet->cell_count && !sheet->out->failed; at += sheet->column_count)
        put_row(sheet, sheet->cells + at);
}

static size_t whole_room(const erg_sheet *sheet)
{
    return smaller(sheet->width, SIZE_MAX - 2) + 2;
}

/* On a very narrow terminal, text is cut to whatever is left. */
static void admit_essentials(erg_sheet *sheet, size_t *room)
{
    for (size_t i = 0; i < sheet->column_count; i++) {
        erg_sheet_column *column = &sheet->columns[i];
        if (column->rank == 0 && !admit(column, room) && column->shortest > 0 && *room >= 6) {
            column->shortest = *room - gap_before(column);
            admit(column, room);
        }
    }
}

/* Columns of one rank come and go together. */
static void admit_rank(erg_sheet *sheet, int rank, size_t *room)
{
    size_t left = *room;
    bool all = true;
    for (size_t i = 0; i < sheet->column_count && all; i++)
        all = sheet->columns[i].rank != rank || admit(&sheet->columns[i], &left);
    *room = all ? left : *room;
    for (size_t i = 0; i < sheet->column_count; i++) {
        if (sheet->columns[i].rank == rank)
            sheet->columns[i].shown = all;
        if (sheet->columns[i].whole_rank == rank)
            widen(&sheet->columns[i], room);
    }
}

void erg__sheet_print_fitted(erg_sheet *sheet)
{
    size_t room = whole_room(sheet);
    admit_essentials(sheet, &room);
    for (int rank = 1; rank <= ERG_SHEET_LAST_RANK; rank++)
        admit_rank(sheet, rank, &room);
    put_block(sheet, room);
}

void erg__sheet_print_all(erg_sheet *sheet, size_t leading)
{
    for (size_t next = 0; next < sheet->column_count;) {
        size_t room = whole_room(sheet), first = next;
        for (size_t i = 0; i < sheet->column_count; i++)
            sheet->columns[i].shown = false;
        erg__put_repeat(sheet->out, '\n', next > 0);
        for (size_t i = 0; i < smaller(leading, next); i++)
            admit(&sheet->columns[i], &room);
        while (next < sheet->column_count && admit(&sheet->columns[next], &room))
            next++;
        if (next == first) { /* too wide for any company: let the terminal wrap it */
            for (size_t i = 0; i < next; i++)
                sheet->columns[i].shown = false;
            admit(&sheet->columns[next++], &(size_t){SIZE_MAX});
            room = 0;
        }
        put_block(sheet, room);
    }
}
