/* One table of a frame as CSV (RFC 4180): `time`, the chosen keys, `missing`, and on the demo
 * `simulated`. */
#ifndef ERG_EXPORT_CSV_H
#define ERG_EXPORT_CSV_H

#include "core/fields.h"
#include "core/frame.h"

void erg__put_csv_header(erg_buffer *out, const erg_frame *frame, erg_table_id table,
                         const erg_fields *fields);
void erg__put_csv_rows(erg_buffer *out, const erg_frame *frame, erg_table_id table,
                       const erg_fields *fields);

/* One cell, which can neither start a formula nor move a cursor. */
void erg__put_csv_text(erg_buffer *out, const char *text);

#endif
