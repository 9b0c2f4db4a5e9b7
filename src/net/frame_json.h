/* A frame from the JSON that another ergtop wrote, which may be older or newer than we are. */
#ifndef ERG_NET_FRAME_JSON_H
#define ERG_NET_FRAME_JSON_H

#include "core/fields.h"
#include "core/frame.h"

/* Fills an empty frame, but for its sequence number. Keys that we do not know are passed over, and
 * those of `expected` that are not there are unsupported. If it is no frame, this returns false and
 * appends a phrase to `why`. What passes holds all that views take for granted, whoever wrote it.
 */
bool erg__frame_from_json(erg_frame *frame, const char *text, size_t length, int64_t now_ns,
                          const erg_fields *expected, erg_buffer *why);

/* If the body is a server's error, this appends a colon and its sentence. */
void erg__put_refusal(erg_buffer *why, const erg_buffer *body);

#endif
