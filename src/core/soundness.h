/* Screens and exporters rely on what the model guarantees. A frame from outside must be checked. */
#ifndef ERG_CORE_SOUNDNESS_H
#define ERG_CORE_SOUNDNESS_H

#include "core/frame.h"

bool erg__is_possible(erg_table_id table, int id, erg_value value);

/* If it is not sound, appends a few words that name the table and the key. */
bool erg__frame_is_sound(const erg_frame *frame, erg_buffer *why);

#endif
