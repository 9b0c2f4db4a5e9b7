#include "core/text.h"

#include <string.h>
#include <utf8proc.h>

static bool is_plain(char c)
{
    return c >= ' ' && c <= '~';
}

size_t erg__decode(const char *text, int32_t *codepoint)
{
    const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)text;
    if (bytes[0] < 0x80) {
        *codepoint = bytes[0];
        return 1;
    }
    utf8proc_ssize_t available = 1;
    while (available < 4 && bytes[available])
        available++;
    utf8proc_ssize_t length = utf8proc_iterate(bytes, available, codepoint);
    if (length > 0)
        return (size_t)length;
    *codepoint = -1;
    return 1;
}

/* What our own screens are drawn with: Latin-1, the ellipsis, arrows, mathematics, lines, blocks,
 * shapes and Braille. Looking them up would map most of utf8proc's tables into memory. */
static bool is_narrow_sign(int32_t codepoint)
{
    return (codepoint > 0xad && codepoint <= 0xff) || codepoint == 0x2026 ||
           (codepoint >= 0x2190 && codepoint <= 0x22ff) ||
           (codepoint >= 0x2500 && codepoint <= 0x25fc) ||
           (codepoint >= 0x2800 && codepoint <= 0x28ff);
}

bool erg__is_invisible(int32_t codepoint)
{
    if (codepoint < 0x80 || is_narrow_sign(codepoint))
        return codepoint < ' ' || codepoint == 0x7f;
    /* Terminals disagree on how these change their neighbour's width, which would shift columns:
     * variation selectors, skin tones, and the halves of flags. */
    if ((codepoint >= 0xfe00 && codepoint <= 0xfe0f) ||
        (codepoint >= 0x1f3fb && codepoint <= 0x1f3ff) ||
        (codepoint >= 0x1f1e6 && codepoint <= 0x1f1ff))
        return true;
    switch (utf8proc_category(codepoint)) {
    case UTF8PROC_CATEGORY_CN:
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_CS:
    case UTF8PROC_CATEGORY_CO:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
        return true;
    default:
        return false;
    }
}

int erg__codepoint_width(int32_t codepoint)
{
    if (codepoint < 0x300 || is_narrow_sign(codepoint))
        return 1;
    /* Terminals follow wcwidth, which gives spacing marks a cell, and none to the vowels and
     * finals of decomposed Hangul. */
    if (utf8proc_category(codepoint) == UTF8PROC_CATEGORY_MC)
        return 1;
    if (codepoint >= 0x1160 && codepoint <= 0x11ff)
        return 0;
    return utf8proc_charwidth(codepoint);
}

static void put_escape(erg_buffer *buffer, int32_t codepoint, char byte)
{
    if (codepoint == '\n')
        erg__put(buffer, "\\n");
    else if (codepoint == '\r')
        erg__put(buffer, "\\r");
    else if (codepoint == '\t')
        erg__put(buffer, "\\t");
    else if (codepoint < 0x80)
        erg__put_format(buffer, "\\x%02x", (unsigned char)byte);
    else
        erg__put_format(buffer, codepoint > 0xffff ? "\\U%08x" : "\\u%04x", (unsigned)codepoint);
}

bool erg__is_valid(const char *text)
{
    int32_t codepoint = 0;
    while (*text && codepoint >= 0)
        text += is_plain(*text) ? 1 : erg__decode(text, &codepoint);
    return codepoint >= 0;
}

void erg__put_valid(erg_buffer *buffer, const char *text)
{
    while (*text) {
        int32_t codepoint;
        size_t length = erg__decode(text, &codepoint);
        if (codepoint < 0)
            put_escape(buffer, codepoint, *text);
        else
            erg__put_bytes(buffer, text, length);
        text += length;
    }
}

/* A mark with nothing under it would land in the cell before, and a pile of them on other rows. */
enum { MAX_MARKS = 2 };

void erg__put_visible(erg_buffer *buffer, const char *text, bool ascii)
{
    int marks = MAX_MARKS;
    while (*text) {
        size_t length = 0;
        while (is_plain(text[length]))
            length++;
        int32_t codepoint = ' ';
        if (length == 0)
            length = erg__decode(text, &codepoint);

        bool shown = codepoint == ' ' || (!ascii && !erg__is_invisible(codepoint));
        if (shown && erg__codepoint_width(codepoint) > 0)
            marks = 0;
        else if (!shown || ++marks > MAX_MARKS)
            marks = MAX_MARKS + 1;

        if (marks <= MAX_MARKS)
            erg__put_bytes(buffer, text, length);
        else
            put_escape(buffer, codepoint, *text);
        text += length;
    }
}

/* Walks over at most `cells` cells. Returns the bytes passed, and their width in *width. */
static size_t walk(const char *visible, size_t cells, size_t *width)
{
    size_t at = 0;
    *width = 0;
    while (visible[at]) {
        size_t length = 1, taken = 1;
        if (!is_plain(visible[at])) {
            int32_t codepoint;
            length = erg__decode(visible + at, &codepoint);
            taken = (size_t)erg__codepoint_width(codepoint);
        }
        if (taken > cells - *width)
            break;
        *width += taken;
        at += length;
    }
    return at;
}

size_t erg__text_width(const char *visible)
{
    size_t width;
    walk(visible, SIZE_MAX, &width);
    return width;
}

size_t erg__text_fit(const char *visible, size_t cells)
{
    size_t width;
    return walk(visible, cells, &width);
}

static void put_argument(erg_buffer *buffer, const char *argument, size_t length)
{
    bool quoted = length == 0;
    for (size_t i = 0; i < length && !quoted; i++)
        quoted = strchr(" \t\n'\"\\$`&|;<>()*?", argument[i]) != NULL;
    if (!quoted) {
        erg__put_bytes(buffer, argument, length);
        return;
    }
    erg__put_char(buffer, '\'');
    for (size_t i = 0; i < length; i++) {
        if (argument[i] == '\'')
            erg__put(buffer, "'\\''");
        else
            erg__put_char(buffer, argument[i]);
    }
    erg__put_char(buffer, '\'');
}

void erg__put_command(erg_buffer *buffer, const char *arguments, size_t length)
{
    /* A process that shortens its title pads the old one with zeros. */
    while (length > 0 && arguments[length - 1] == '\0')
        length--;
    if (!memchr(arguments, '\0', length)) {
        erg__put_bytes(buffer, arguments, length);
        return;
    }
    for (size_t at = 0; at < length;) {
        const char *end = memchr(arguments + at, '\0', length - at);
        size_t size = end ? (size_t)(end - arguments) - at : length - at;
        if (at > 0)
            erg__put_char(buffer, ' ');
        put_argument(buffer, arguments + at, size);
        at += size + 1;
    }
}

void erg__copy_text(char *into, size_t size, const char *text)
{
    if (size == 0)
        return;
    size_t length = 0;
    while (length < size - 1 && text[length])
        length++;
    /* A character that does not fit is left out whole. */
    for (size_t back = 1; text[length] && back < 4 && back <= length; back++)
        if (erg__decode(text + length - back, &(int32_t){0}) > back) {
            length -= back;
            break;
        }
    memcpy(into, text, length);
    into[length] = '\0';
}

uint64_t erg__hash(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        hash = (hash + ((const unsigned char *)bytes)[i] + 1) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash;
}
