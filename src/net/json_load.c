#include "net/json_load.h"

#include <stdbool.h>
#include <stdio.h>

enum { MOST_VALUES = 2000000 };

/* Returns where the text's first value comes to hold too many others, or 0. */
static size_t find_excess(const char *text, size_t length)
{
    size_t values = 0, depth = 0;
    bool quoted = false;
    for (size_t at = 0; length > MOST_VALUES && at < length; at++) {
        char c = text[at];
        quoted = quoted != (c == '"');
        at += quoted && c == '\\';
        bool opens = c == '{' || c == '[', closes = c == '}' || c == ']';
        if (quoted || !(opens || closes || c == ','))
            continue;
        if (!opens && depth <= (size_t)closes)
            break;
        depth = depth + opens - closes;
        if (!closes && ++values > MOST_VALUES)
            return at;
    }
    return 0;
}

json_t *erg__json_load(const char *text, size_t length, size_t flags, json_error_t *error)
{
    size_t excess = find_excess(text, length);
    json_t *root = excess ? NULL : json_loadb(text, length, flags, error);
    if (excess && error) {
        *error = (json_error_t){.position = (int)excess};
        snprintf(error->text, sizeof error->text, "it has over %d values", MOST_VALUES);
    } else if (!root && error && !*error->text) {
        snprintf(error->text, sizeof error->text, "out of memory");
    }
    return root;
}
