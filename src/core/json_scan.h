/* Picking a value out of JSON in place. It builds no tree, so a large file costs no more memory,
 * and the secrets that a container's configuration holds are copied nowhere.
 *
 * Each takes and gives the address of a value, or NULL for none, so calls can be chained. */
#ifndef ERG_CORE_JSON_SCAN_H
#define ERG_CORE_JSON_SCAN_H

#include "core/slice.h"

/* The one object or array that the text is, if all its strings and brackets are closed. */
const char *erg__json_whole(const char *text);

const char *erg__json_member(const char *object, const char *key);
const char *erg__json_first(const char *array);
const char *erg__json_next(const char *item);

/* A string's characters. Empty if it is no string, or has an escape. */
erg_slice erg__json_plain(const char *value);

#endif
