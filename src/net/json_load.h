/* Parsing a server's JSON. A tree can take eighty times the memory of its text, so that is bounded
 * first. */
#ifndef ERG_NET_JSON_LOAD_H
#define ERG_NET_JSON_LOAD_H

#include <jansson.h>

/* As json_loadb, but it refuses too many values. `error` may be NULL. */
json_t *erg__json_load(const char *text, size_t length, size_t flags, json_error_t *error);

#endif
