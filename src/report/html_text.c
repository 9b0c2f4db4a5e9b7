/* Other people's text in the page. */
#include "core/text.h"
#include "report/html.h"

#include <string.h>

void erg__escape_html(erg_buffer *out, size_t start)
{
    if (out->failed || out->length <= start)
        return;
    erg_buffer raw = {0};
    erg__put_visible(&raw, out->data + start, false);
    out->length = start;
    for (const char *at = erg__buffer_text(&raw); *at; at++) {
        if (strchr("&<>\"'", *at))
            erg__put_format(out, "&#%d;", *at);
        else
            erg__put_char(out, *at);
    }
    out->failed = out->failed || raw.failed;
    erg__buffer_free(&raw);
}

/* Commands of one sweep differ at their ends. */
static void cut_middle(erg_buffer *out, size_t start, size_t most_cells)
{
    static const char mark[] = {'\xe2', '\x80', '\xa6'}; /* … */
    char *text = out->data + start;
    size_t head = erg__text_fit(text, most_cells * 3 / 5);
    size_t tail = erg__text_fit(text, erg__text_width(text) - most_cells * 2 / 5);
    if (tail < head + sizeof mark)
        return;
    memcpy(text + head, mark, sizeof mark);
    memmove(text + head + sizeof mark, text + tail, strlen(text + tail) + 1);
    out->length = start + strlen(text);
}

void erg__put_html_name(erg_buffer *out, const erg_report *report, const erg_report_line *line,
                        size_t most_cells)
{
    size_t start = out->length;
    if (report->query.by == ERG_BY_GPU && line->part == ERG_PART_PROCESS)
        erg__put(out, "GPU ");
    erg__put_line_name(out, report, line, false);
    if (!out->failed && out->length > start && erg__text_width(out->data + start) > most_cells)
        cut_middle(out, start, most_cells);
    erg__escape_html(out, start);
}

void erg__put_line_class(erg_buffer *out, const erg_report *report, size_t index)
{
    if (index >= report->row_count)
        erg__put(out, index == report->row_count ? "idle" : "rest");
    else if (index < ERG_COLOURED_ROWS)
        erg__put_format(out, "c%zu", index);
    else
        erg__put(out, "others");
}
