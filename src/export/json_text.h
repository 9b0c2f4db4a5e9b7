/* The pieces of JSON, for every writer of it. Keys are ours, and need no escaping. */
#ifndef ERG_EXPORT_JSON_TEXT_H
#define ERG_EXPORT_JSON_TEXT_H

#include "core/buffer.h"

/* With its quotes. Whatever a terminal might act on is escaped too. */
void erg__put_json_text(erg_buffer *out, const char *text);

/* Each of the rest begins with a comma, unless it comes first in its line, object or list. */

/* The start of an item, such as "{", or "" for one that is about to be appended. */
void erg__json_add_item(erg_buffer *out, const char *opening);
void erg__json_add_key(erg_buffer *out, const char *key);

/* Whole members. NULL and a missing number are null. The number is a real, and with no decimals is
 * written as an integer. */
void erg__json_add_text(erg_buffer *out, const char *key, const char *text);
void erg__json_add_number(erg_buffer *out, const char *key, erg_value number, int decimals);
void erg__json_add_bool(erg_buffer *out, const char *key, bool truth);
void erg__json_add_time(erg_buffer *out, const char *key, int64_t wall_ns);

#endif
