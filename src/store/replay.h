/* A recording as a feed. Unlike the live one, it skips no frame, and serves one thread. */
#ifndef ERG_STORE_REPLAY_H
#define ERG_STORE_REPLAY_H

#include "core/feed.h"
#include "core/player.h"
#include "store/timeline.h"

typedef struct {
    /* Frames come at the player's pace, after this many that led up to each move. With 0 they come
     * as fast as they are asked for. */
    int lead_frames;
    bool follows; /* without a pace: at the end it waits for more, rather than give ERG_GONE */
} erg_replay_options;

/* Begins at `start`, and borrows the file, whose failure says why a frame is ERG_FAILED. The player
 * lasts as long as the feed. NULL if memory has run out. */
erg_feed *erg__replay_open(const erg_entries *entries, const erg_entry *start,
                           const erg_replay_options *options, erg_player **player);

#endif
