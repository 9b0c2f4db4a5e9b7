/* A frame as one line of JSON. */
#ifndef ERG_EXPORT_JSON_H
#define ERG_EXPORT_JSON_H

#include "core/fields.h"
#include "core/frame.h"
#include "export/json_text.h"

/* Adds what no choice of fields leaves out: the time, the demo's mark, the notices, and the index
 * of a GPU that would otherwise be a nameless holder of nested tables. */
void erg__json_fields(erg_fields *fields);

/* Appends the chosen fields in their order, and a newline. A table with none is left out. */
void erg__put_json(erg_buffer *out, const erg_frame *frame, const erg_fields *fields);

#endif
