#include "export/json_text.h"

#include "core/text.h"
#include "export/format.h"

#include <string.h>

static void put_code_unit(erg_buffer *out, int32_t unit)
{
    static const char hex[] = "0123456789abcdef";
    const char escape[] = {
        '\\', 'u', hex[unit >> 12], hex[unit >> 8 & 15], hex[unit >> 4 & 15], hex[unit & 15]};
    erg__put_bytes(out, escape, sizeof escape);
}

/* Appends the character at `text`, which may need escaping, and returns its length. */
static size_t put_character(erg_buffer *out, const char *text)
{
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *found = strchr(special, *text);
    int32_t codepoint;
    size_t length = erg__decode(text, &codepoint);
    if (found) {
        erg__put_bytes(out, (const char[]){'\\', letters[found - special]}, 2);
    } else if (codepoint < 0) {
        erg__put_format(out, "\\\\x%02x", (unsigned char)*text);
    } else if (!erg__is_invisible(codepoint)) {
        erg__put_bytes(out, text, length);
    } else if (codepoint <= 0xffff) {
        put_code_unit(out, codepoint);
    } else {
        put_code_unit(out, 0xd800 + ((codepoint - 0x10000) >> 10));
        put_code_unit(out, 0xdc00 + (codepoint & 0x3ff));
    }
    return length;
}

void erg__put_json_text(erg_buffer *out, const char *text)
{
    erg__put_char(out, '"');
    while (*text) {
        const char *end = text;
        while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
            end++;
        erg__put_bytes(out, text, (size_t)(end - text));
        text = *end ? end + put_character(out, end) : end;
    }
    erg__put_char(out, '"');
}

static bool is_comma_due(const erg_buffer *out)
{
    int last = out->length > 0 ? out->data[out->length - 1] : '\n';
    return last != '\n' && last != '{' && last != '[' && last != ':';
}

void erg__json_add_item(erg_buffer *out, const char *opening)
{
    if (is_comma_due(out))
        erg__put_char(out, ',');
    erg__put(out, opening);
}

void erg__json_add_key(erg_buffer *out, const char *key)
{
    bool comma = is_comma_due(out);
    erg__put_bytes(out, comma ? ",\"" : "\"", 1 + (size_t)comma);
    erg__put(out, key);
    erg__put_bytes(out, "\":", 2);
}

void erg__json_add_text(erg_buffer *out, const char *key, const char *text)
{
    erg__json_add_key(out, key);
    if (text)
        erg__put_json_text(out, text);
    else
        erg__put(out, "null");
}

void erg__json_add_number(erg_buffer *out, const char *key, erg_value number, int decimals)
{
    erg__json_add_key(out, key);
    if (erg__known(number))
        (decimals > 0 ? erg__put_real : erg__put_decimal)(out, number.real, decimals);
    else
        erg__put(out, "null");
}

void erg__json_add_bool(erg_buffer *out, const char *key, bool truth)
{
    erg__json_add_key(out, key);
    erg__put(out, truth ? "true" : "false");
}

void erg__json_add_time(erg_buffer *out, const char *key, int64_t wall_ns)
{
    erg__json_add_key(out, key);
    erg__put_char(out, '"');
    erg__put_utc(out, wall_ns);
    erg__put_char(out, '"');
}
