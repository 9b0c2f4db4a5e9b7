/* The doctor's findings, for people and as JSON. */
#include "cli/doctor.h"
#include "core/text.h"
#include "export/json_text.h"
#include "os/console.h"

#include <stdio.h>
#include <string.h>

enum { USUAL_WIDTH = 80, LEAST_WIDTH = 40, CHECK_WIDTH = 12, INDENT = 2 + 6 + CHECK_WIDTH };

static const struct {
    const char *name, *mark, *color;
} levels[] = {
    [ERG_LEVEL_OK] = {"ok", "ok  ", "\x1b[32m"},
    [ERG_LEVEL_NOTE] = {"note", "note", "\x1b[2m"},
    [ERG_LEVEL_WARNING] = {"warning", "WARN", "\x1b[33m"},
    [ERG_LEVEL_FAILURE] = {"failure", "FAIL", "\x1b[31m"},
};

static void put_colored(erg_buffer *out, const erg_look *look, const char *color, const char *text)
{
    erg__put_format(out, "%s%s%s", look->color ? color : "", text, look->color ? "\x1b[m" : "");
}

/* A command in backquotes counts as one word, so that it can be copied. */
static size_t word_length(const char *text)
{
    size_t length = 0;
    for (bool quoted = false; text[length] && (quoted || text[length] != ' '); length++)
        quoted ^= text[length] == '`';
    return length;
}

static void put_wrapped(erg_buffer *out, const char *text, size_t width)
{
    for (size_t used = 0; *text; text += strspn(text, " ")) {
        size_t length = word_length(text);
        size_t cells = erg__text_width(text) - erg__text_width(text + length);
        if (used > 0 && used + 1 + cells > width) {
            erg__put_char(out, '\n');
            erg__put_repeat(out, ' ', INDENT);
            used = 0;
        }
        erg__put_repeat(out, ' ', used > 0);
        erg__put_bytes(out, text, length);
        used += (used > 0) + cells;
        text += length;
    }
    erg__put_char(out, '\n');
}

static void put_finding(erg_buffer *out, const erg_finding *finding, const erg_look *look,
                        size_t width)
{
    char check[32];
    if (strcmp(finding->check, "gpu") == 0)
        snprintf(check, sizeof check, "GPU %d", finding->gpu);
    else
        erg__copy_text(check, sizeof check, finding->check);
    erg__put(out, "  ");
    put_colored(out, look, levels[finding->level].color, levels[finding->level].mark);
    erg__put_format(out, "  %-*s", CHECK_WIDTH, check);

    erg_buffer visible = {0};
    erg__put_visible(&visible, erg__buffer_text(&finding->message), look->ascii);
    put_wrapped(out, erg__buffer_text(&visible), width - INDENT);
    out->failed = out->failed || visible.failed;
    erg__buffer_free(&visible);
}

static void put_verdict(erg_buffer *out, const erg_findings *findings, const erg_frame *frame)
{
    int warnings = 0;
    for (size_t i = 0; i < findings->count; i++)
        warnings += findings->items[i].level == ERG_LEVEL_WARNING;
    if (frame->driver_broken)
        erg__put(out, "A GPU driver is installed but will not start.\n");
    else if (warnings > 0)
        erg__put_format(out, "%d warning%s: some figures are missing.\n", warnings,
                        warnings > 1 ? "s" : "");
    else if (erg__rows(frame, ERG_GPUS) == 0)
        erg__put(out, "There is no GPU to watch.\n");
    else
        erg__put(out, "No problem was found.\n");
}

void erg__doctor_put_text(erg_buffer *out, const erg_findings *findings, const erg_frame *frame,
                          const erg_look *look, const char *(*title)(const char *source))
{
    int columns = USUAL_WIDTH, rows;
    erg__os_terminal_size(&columns, &rows);
    columns = columns < LEAST_WIDTH ? LEAST_WIDTH : columns > USUAL_WIDTH ? USUAL_WIDTH : columns;
    if (erg__is_simulated(frame))
        erg__put(out, "SIMULATED: these GPUs and processes are the demo's.\n\n");
    for (size_t i = 0; i < findings->count; i++) {
        const char *source = findings->items[i].source;
        if (i == 0 || strcmp(source, findings->items[i - 1].source) != 0) {
            erg__put_repeat(out, '\n', i > 0);
            put_colored(out, look, "\x1b[1m", title(source) ? title(source) : source);
            erg__put_char(out, '\n');
        }
        put_finding(out, &findings->items[i], look, (size_t)columns);
    }
    erg__put_char(out, '\n');
    put_verdict(out, findings, frame);
}

void erg__doctor_put_json(erg_buffer *out, const erg_findings *findings, const erg_frame *frame)
{
    erg_value platform = erg__row(frame, ERG_HOST, 0)[ERG_HOST_PLATFORM];
    erg__put(out, "{\"schema\":1");
    erg__json_add_text(out, "version", ERG_VERSION);
    erg__json_add_bool(out, "simulated", erg__is_simulated(frame));
    erg__json_add_text(out, "platform", erg__known(platform) ? platform.text : "");
    erg__put(out, ",\"findings\":[");
    for (size_t i = 0; i < findings->count; i++) {
        const erg_finding *finding = &findings->items[i];
        erg__json_add_item(out, "{");
        erg__json_add_text(out, "source", finding->source);
        erg__json_add_text(out, "check", finding->check);
        erg__json_add_text(out, "level", levels[finding->level].name);
        erg__json_add_number(
            out, "gpu", finding->gpu < 0 ? erg__missing(ERG_NONE) : erg__real(finding->gpu), 0);
        erg__json_add_text(out, "message", erg__buffer_text(&finding->message));
        erg__put_char(out, '}');
    }
    erg__put(out, "]}\n");
}
