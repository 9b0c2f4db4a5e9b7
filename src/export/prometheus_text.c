#include "export/prometheus_text.h"

#include <stdlib.h>

enum { LONGEST_LABEL_BYTES = 1024 };

void erg__exposition_free(erg_exposition *self)
{
    erg__buffer_free(&self->name);
    erg__buffer_free(&self->extra);
    erg__buffer_free(&self->labels);
    free(self->ends);
    *self = (erg_exposition){0};
}

void erg__family(erg_exposition *self, const char *type, const char *help, const char *more_help,
                 const char *const *parts)
{
    erg__buffer_clear(&self->name);
    for (; *parts; parts++)
        erg__put(&self->name, *parts);
    self->type = type;
    self->help = help;
    self->more_help = more_help ? more_help : "";
}

/* Appends the character at `text`, and returns its length. The format would let most controls
 * through, but people read this page in terminals. */
static size_t put_character(erg_buffer *out, const char *text)
{
    int32_t codepoint;
    size_t length = erg__decode(text, &codepoint);
    char alone[8] = "";
    memcpy(alone, text, length);
    if (*text == '\n') {
        erg__put(out, "\\n");
    } else if (*text == '"' || *text == '\\') {
        erg__put_bytes(out, (const char[]){'\\', *text}, 2);
    } else if (codepoint < 0 || erg__is_invisible(codepoint)) {
        erg__put_char(out, '\\');
        erg__put_visible(out, alone, false);
    } else {
        erg__put(out, alone);
    }
    return length;
}

static void begin_label(erg_buffer *out, const char *name)
{
    erg__put_repeat(out, ',', out->length > 0);
    erg__put(out, name);
    erg__put_bytes(out, "=\"", 2);
}

void erg__put_label_value(erg_buffer *out, const char *value)
{
    size_t at = 0;
    while (value[at] && at < LONGEST_LABEL_BYTES) {
        size_t end = at;
        while (value[end] >= ' ' && value[end] <= '~' && value[end] != '"' && value[end] != '\\' &&
               end < LONGEST_LABEL_BYTES)
            end++;
        erg__put_bytes(out, value + at, end - at);
        at = end > at ? end : at + put_character(out, value + at);
    }
    erg__put_repeat(out, '.', value[at] ? 3 : 0);
}

static void add_label(erg_buffer *out, const char *name, const char *value,
                      void (*put)(erg_buffer *, const char *))
{
    if (!*value)
        return;
    begin_label(out, name);
    put(out, value);
    erg__put_char(out, '"');
}

void erg__label(erg_exposition *self, const char *name, const char *value)
{
    add_label(&self->extra, name, value, erg__put_label_value);
}

void erg__label_escaped(erg_exposition *self, const char *name, const char *escaped)
{
    add_label(&self->extra, name, escaped, erg__put);
}

void erg__label_integer(erg_exposition *self, const char *name, int64_t value)
{
    begin_label(&self->extra, name);
    erg__put_integer(&self->extra, value);
    erg__put_char(&self->extra, '"');
}

void erg__forget_rows(erg_exposition *self)
{
    erg__buffer_clear(&self->labels);
    self->rows = 0;
}

void erg__keep_row(erg_exposition *self)
{
    erg__put_bytes(&self->labels, self->extra.data, self->extra.length);
    if (self->extra.failed || self->labels.failed ||
        !ERG_RESERVE(self->ends, self->capacity, self->rows + 1))
        self->out->failed = true;
    else
        self->ends[self->rows++] = self->labels.length;
    erg__buffer_clear(&self->extra);
}

erg_slice erg__row_labels(const erg_exposition *self, size_t row)
{
    if (row >= self->rows)
        return erg__slice("");
    size_t start = row > 0 ? self->ends[row - 1] : 0;
    return (erg_slice){self->labels.data + start, self->ends[row] - start};
}

static void put_heading(erg_exposition *self)
{
    const char *name = erg__buffer_text(&self->name);
    const char *const parts[] = {"# HELP ",   name, " ", self->help, self->more_help,
                                 "\n# TYPE ", name, " ", self->type, "\n"};
    for (size_t i = 0; i < ERG_LENGTH(parts); i++)
        erg__put(self->out, parts[i]);
    self->type = NULL;
}

static void put_number(erg_buffer *out, double value, int decimals)
{
    size_t start = out->length;
    erg__put_decimal(out, value, decimals);
    if (out->failed || !memchr(out->data + start, '.', out->length - start))
        return;
    while (out->data[out->length - 1] == '0')
        out->length--;
    out->length -= out->data[out->length - 1] == '.';
}

void erg__series(erg_exposition *self, size_t row, double value, int decimals)
{
    erg_buffer *out = self->out;
    if (self->type)
        put_heading(self);
    erg_slice labels = erg__row_labels(self, row);
    erg__put_bytes(out, self->name.data, self->name.length);
    if (labels.length + self->extra.length > 0) {
        erg__put_char(out, '{');
        erg__put_bytes(out, labels.text, labels.length);
        if (self->extra.length > 0) {
            erg__put_repeat(out, ',', labels.length > 0);
            erg__put_bytes(out, self->extra.data, self->extra.length);
        }
        erg__put_char(out, '}');
    }
    erg__put_char(out, ' ');
    put_number(out, value, decimals);
    erg__put_char(out, '\n');
    out->failed = out->failed || self->name.failed || self->extra.failed;
    erg__buffer_clear(&self->extra);
}
