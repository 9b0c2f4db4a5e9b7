#include "core/json_scan.h"

enum { MOST_DEPTH = 64 };

static const char *skip_blanks(const char *at)
{
    return at ? at + strspn(at, " \t\r\n") : NULL;
}

static const char *after(const char *at, char mark)
{
    at = skip_blanks(at);
    return at && *at == mark ? skip_blanks(at + 1) : NULL;
}

static const char *skip_string(const char *at)
{
    for (at++; *at != '"'; at++) {
        at += *at == '\\';
        if ((unsigned char)*at < ' ')
            return NULL;
    }
    return at + 1;
}

static const char *skip_brackets(const char *at)
{
    char closers[MOST_DEPTH];
    size_t depth = 0;
    do {
        if (*at == '"') {
            at = skip_string(at);
            continue;
        }
        if (*at == '{' || *at == '[') {
            if (depth == sizeof closers)
                return NULL;
            closers[depth++] = *at == '{' ? '}' : ']';
        } else if (!*at || ((*at == '}' || *at == ']') && (!depth || *at != closers[--depth]))) {
            return NULL;
        }
        at++;
    } while (at && depth > 0);
    return at;
}

static const char *skip_value(const char *at)
{
    if (!at)
        return NULL;
    if (*at == '"' || *at == '{' || *at == '[')
        return skip_brackets(at);
    size_t length = strspn(at, ERG_DIGITS "+-.Eaeflnrstu");
    return length > 0 ? at + length : NULL;
}

const char *erg__json_whole(const char *text)
{
    const char *value = skip_blanks(text), *end = skip_blanks(skip_value(value));
    return end && !*end && (*value == '{' || *value == '[') ? value : NULL;
}

const char *erg__json_member(const char *object, const char *key)
{
    for (const char *at = after(object, '{'); at && *at == '"';) {
        const char *value = after(skip_string(at), ':');
        if (erg__slice_is(erg__json_plain(at), key))
            return value;
        at = after(skip_value(value), ',');
    }
    return NULL;
}

const char *erg__json_first(const char *array)
{
    const char *item = after(array, '[');
    return item && *item != ']' ? item : NULL;
}

const char *erg__json_next(const char *item)
{
    return after(skip_value(item), ',');
}

erg_slice erg__json_plain(const char *value)
{
    size_t length = value && *value == '"' ? strcspn(value + 1, "\"\\") : 0;
    return length > 0 && value[1 + length] == '"' ? (erg_slice){value + 1, length} : erg__slice("");
}
