/* What the screens add for a feed that plays the past. None of it is called for a live one. */
#ifndef ERG_TUI_PLAYBACK_H
#define ERG_TUI_PLAYBACK_H

#include "tui/view.h"

/* They count on every screen, before the others. */
extern const erg_binding erg__playback_bindings[];
extern const size_t erg__playback_binding_count;

/* playback.c. In place of erg__view_accept, for the frame that the feed gave last. */
bool erg__playback_accept(erg_view *view, const erg_frame *frame);

/* Both return false for a key that is not theirs. The first is for a time that is being typed. */
bool erg__playback_type(erg_view *view, erg_key key);
bool erg__playback_key(erg_view *view, erg_key key);

/* playback_bar.c: the position, and where there are frames. */
void erg__draw_playback(erg_view *view, erg_area row);
void erg__add_playback_state(erg_view *view, int rank);

/* True if they are all of the row, as while a time is being typed. */
bool erg__add_playback_hints(erg_view *view);

/* With the date, in the user's zone as it was then. */
void erg__put_local_time(erg_buffer *out, int64_t wall_ns);

#endif
