#include "tui/line.h"

#include "core/text.h"

#include <limits.h>

enum { UNMEASURED = -1, SHED = -1 };

erg_buffer *erg__span(erg_line *line, erg_style style, int rank)
{
    /* Past the last span, text joins that one. */
    if (line->count == ERG_LENGTH(line->spans))
        return &line->text;
    if (line->count > 0)
        erg__put_char(&line->text, '\0');
    line->spans[line->count++] = (struct erg_span){line->text.length, style, rank, UNMEASURED};
    return &line->text;
}

void erg__span_text(erg_line *line, erg_style style, int rank, const char *visible)
{
    erg__put(erg__span(line, style, rank), visible);
}

void erg__span_style(erg_line *line, erg_style style)
{
    line->spans[line->count - 1].style = style;
}

static const char *text_of(const erg_line *line, const struct erg_span *span)
{
    return erg__buffer_text(&line->text) + span->at;
}

static int width_of(erg_line *line, size_t from, size_t to)
{
    int width = 0;
    for (struct erg_span *span = line->spans + from; span < line->spans + to; span++) {
        if (span->width == UNMEASURED)
            span->width = (int)erg__text_width(text_of(line, span));
        width += span->width;
    }
    return width;
}

static bool shed(erg_line *line)
{
    int highest = 0;
    for (size_t i = 0; i < line->count; i++)
        highest = erg__max(highest, line->spans[i].rank);
    for (size_t i = 0; highest > 0 && i < line->count; i++)
        if (line->spans[i].rank == highest)
            line->spans[i] = (struct erg_span){.rank = SHED};
    return highest > 0;
}

int erg__line_fit(erg_line *line, int width)
{
    int taken = width_of(line, 0, line->count);
    while (taken > width && shed(line))
        taken = width_of(line, 0, line->count);
    return taken;
}

void erg__line_clear(erg_line *line)
{
    line->count = 0;
    erg__buffer_clear(&line->text);
}

int erg__line_measure(erg_line *line)
{
    int width = erg__line_fit(line, INT_MAX);
    erg__line_clear(line);
    return width;
}

static int draw_spans(erg_line *line, size_t from, size_t to, erg_area area, erg_align align)
{
    int width = width_of(line, from, to), spare = erg__max(area.width - width, 0);
    int x = align == ERG_CENTER ? spare / 2 : align == ERG_RIGHT ? spare : 0;
    erg_style style = 0;
    for (size_t i = from; i < to && x < area.width; x += line->spans[i++].width) {
        if (line->spans[i].rank == SHED)
            continue;
        style = line->spans[i].style;
        erg__draw_text(area, x, style, text_of(line, &line->spans[i]));
    }
    if (width > area.width)
        erg__draw_char(area, area.width - 1, 0, style, line->cut);
    return erg__min(width, area.width);
}

int erg__line_draw(erg_line *line, erg_area area, erg_align align)
{
    erg__line_fit(line, area.width);
    int taken = draw_spans(line, 0, line->count, area, align);
    erg__line_clear(line);
    return taken;
}

void erg__line_draw_apart(erg_line *line, erg_area area, size_t split)
{
    erg__line_fit(line, area.width);
    erg__cut_right(&area, draw_spans(line, split, line->count, area, ERG_RIGHT));
    draw_spans(line, 0, split, area, ERG_LEFT);
    erg__line_clear(line);
}
