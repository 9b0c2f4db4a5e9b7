/* Showing a feed as the flags ask: filtered, and on the screen or printed. */
#ifndef ERG_CLI_VIEWING_H
#define ERG_CLI_VIEWING_H

#include "cli/groups.h"
#include "tui/tui.h"

/* Zeroed is "no flags given". Free `filter` in the end. */
typedef struct {
    erg_group_flags output_flags, screen_flags, filter_flags, look_flags;

    erg_output output;
    erg_filter filter;
    erg_tui_options screen;
    bool on_screen;
    int64_t sample_ns; /* how long the first frame is expected to take; for the caller to set */
} erg_viewing;

bool erg__viewing_read(erg_viewing *viewing, erg_buffer *why);

/* Closes the feed too, and returns the exit status. */
int erg__view_feed(erg_viewing *viewing, erg_feed *whole);

#endif
