#include "core/cells.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { BYTE_ORDER_MARK = 0xfeff, REPLACEMENT = 0xfffd, DOS_END_OF_FILE = 0x1a };

/* Each reads one character and moves on. The bytes are followed by a zero. */
static int32_t next_narrow(const unsigned char **at)
{
    /* Where Windows-1252 is not Latin-1. Its en dash is what a word processor made of a hyphen. */
    static const uint16_t from_0x80[] = {
        0x20ac, 0xfffd, 0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021, 0x2c6,  0x2030, 0x160,
        0x2039, 0x152,  0xfffd, 0x17d,  0xfffd, 0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        '-',    0x2014, 0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0xfffd, 0x17e,  0x178};
    int32_t codepoint = **at;
    if (codepoint < 0x80)
        return *(*at)++;
    int32_t byte = **at;
    *at += erg__decode((const char *)*at, &codepoint);
    if (codepoint >= 0)
        return codepoint;
    return byte < 0xa0 ? from_0x80[byte - 0x80] : byte;
}

static int32_t unit_at(const unsigned char *at, bool big_endian)
{
    return at[big_endian] | at[!big_endian] << 8;
}

static int32_t next_wide(const unsigned char **at, const unsigned char *end, bool big_endian)
{
    enum { FIRST_HALF = 0xd800, SECOND_HALF = 0xdc00, BITS = 0x3ff };
    int32_t unit = unit_at(*at, big_endian);
    *at += 2;
    int32_t next = *at + 1 < end ? unit_at(*at, big_endian) : 0;
    if ((unit & ~BITS) != FIRST_HALF || (next & ~BITS) != SECOND_HALF)
        return unit >= FIRST_HALF && unit <= (SECOND_HALF | BITS) ? REPLACEMENT : unit;
    *at += 2;
    return 0x10000 + ((unit & BITS) << 10 | (next & BITS));
}

bool erg__put_decoded(erg_buffer *out, const char *bytes, size_t length)
{
    const unsigned char *at = (const unsigned char *)bytes, *end = at + length;
    bool big = length >= 2 && (at[0] == 0 || (at[0] == 0xfe && at[1] == 0xff));
    bool wide = big || (length >= 2 && (at[1] == 0 || (at[0] == 0xff && at[1] == 0xfe)));
    for (int32_t previous = 0, codepoint; at + wide < end; previous = codepoint) {
        const unsigned char *start = at;
        while (!wide && *at >= ' ' && *at <= '~')
            at++;
        if (at > start) {
            erg__put_bytes(out, (const char *)start, (size_t)(at - start));
            codepoint = at[-1];
            continue;
        }
        codepoint = wide ? next_wide(&at, end, big) : next_narrow(&at);
        if (codepoint == 0)
            return false;
        utf8proc_uint8_t encoded[4];
        utf8proc_ssize_t size = utf8proc_encode_char(codepoint == '\r' ? '\n' : codepoint, encoded);
        if (codepoint != BYTE_ORDER_MARK && codepoint != DOS_END_OF_FILE &&
            !(codepoint == '\n' && previous == '\r'))
            erg__put_bytes(out, (const char *)encoded, (size_t)size);
    }
    return true;
}

static const char *copy_quoted(erg_cells *cells, const char *at, size_t *line)
{
    size_t opened = *line;
    for (at++; *at && (*at != '"' || at[1] == '"'); at++) {
        at += *at == '"';
        *line += *at == '\n';
        erg__put_char(&cells->text, *at);
    }
    if (!*at)
        cells->open_quote_line = opened;
    return at + (*at != '\0');
}

/* Returns where the cell ends. */
static const char *copy_cell(erg_cells *cells, const char *at, char separator, size_t *line)
{
    erg_buffer *text = &cells->text;
    size_t start = text->length;
    at += strspn(at, separator == '\t' ? " " : " \t");
    at += at[0] == '=' && at[1] == '"'; /* a spreadsheet's way of keeping text as it is */
    if (*at == '"')
        at = copy_quoted(cells, at, line);
    size_t length = strcspn(at, (const char[]){separator, '\n', '\0'});
    erg__put_bytes(text, at, length);
    while (text->length > start && strchr(" \t", text->data[text->length - 1]))
        text->length--;
    erg__put_char(text, '\0');
    return at + length;
}

/* Empty cells at its end take no room, as a spreadsheet may write thousands. */
static bool copy_row(erg_cells *cells, const char **text, char separator, size_t *line)
{
    erg_cell_row row = {.line = *line, .first = cells->cell_count};
    size_t starts[ERG_MOST_CELL_COLUMNS], kept_length = cells->text.length;
    for (size_t column = 0, more = true; more; column++, *text += **text != '\0') {
        size_t start = cells->text.length;
        *text = copy_cell(cells, *text, separator, line);
        more = **text == separator;
        if (column < ERG_MOST_CELL_COLUMNS)
            starts[column] = start;
        if (cells->text.length <= start + 1)
            continue;
        if (column >= ERG_MOST_CELL_COLUMNS || cells->row_count == ERG_MOST_CELL_ROWS) {
            cells->excess_line = row.line;
            return true;
        }
        row.count = column + 1;
        kept_length = cells->text.length;
    }
    cells->text.length = kept_length;
    if (row.count == 0)
        return true;
    if (!ERG_RESERVE(cells->starts, cells->cell_capacity, row.first + row.count) ||
        !ERG_RESERVE(cells->rows, cells->row_capacity, cells->row_count + 1))
        return false;
    memcpy(cells->starts + row.first, starts, row.count * sizeof *starts);
    cells->cell_count += row.count;
    cells->rows[cells->row_count++] = row;
    return true;
}

bool erg__cells_split(erg_cells *cells, const char *text, char separator)
{
    erg__buffer_clear(&cells->text);
    cells->cell_count = cells->row_count = cells->open_quote_line = cells->excess_line = 0;
    for (size_t line = 1; *text && !cells->excess_line; line++)
        if (!copy_row(cells, &text, separator, &line))
            return false;
    return !cells->text.failed;
}

void erg__cells_free(erg_cells *cells)
{
    erg__buffer_free(&cells->text);
    free(cells->starts);
    free(cells->rows);
    *cells = (erg_cells){0};
}

const char *erg__cell(const erg_cells *cells, size_t row, size_t column)
{
    const erg_cell_row *of = &cells->rows[row];
    return column < of->count ? cells->text.data + cells->starts[of->first + column] : "";
}
