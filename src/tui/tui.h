/* The full-screen monitor. */
#ifndef ERG_TUI_TUI_H
#define ERG_TUI_TUI_H

#include "core/feed.h"
#include "core/player.h"
#include "export/format.h"

typedef enum { ERG_LAYOUT_AUTO, ERG_LAYOUT_FULL, ERG_LAYOUT_COMPACT } erg_layout;

typedef struct {
    erg_look look;
    erg_layout layout;
    bool readonly;      /* every signal is refused */
    bool filtered;      /* the feed leaves out some GPUs or processes, but not from its tree */
    erg_player *player; /* the feed's, if it plays the past */
} erg_tui_options;

/* How many frames its graphs can show. */
enum { ERG_TUI_PAST_FRAMES = 512 };

/* Adds what the first screen shows, so that the feed can be opened with it. */
void erg__tui_fields(erg_fields *fields);

/* Runs until the user quits, a signal ends it or the terminal closes, and leaves the terminal as
 * it found it and the feed open. Returns the exit status: 0 for the quit keys and Ctrl-C, 128+N
 * for another signal or a closed terminal, and 1 with the cause in `why`, or with none if the
 * feed has failed. */
int erg__tui_run(erg_feed *feed, const erg_tui_options *options, erg_buffer *why);

#endif
