/* The controls of a feed that plays the past. They and the feed are used by one thread. */
#ifndef ERG_CORE_PLAYER_H
#define ERG_CORE_PLAYER_H

#include "core/value.h"

/* What lies between a frame and the one that the feed gave before it. */
typedef enum {
    ERG_BREAK_NONE,
    ERG_BREAK_JUMP,    /* of the player's: they have nothing to do with each other */
    ERG_BREAK_GAP,     /* frames are missing */
    ERG_BREAK_RESTART, /* another monitor, whose energies count from nothing again */
    ERG_BREAK_CLOCK,   /* the wall clock stepped, or the machine slept */
} erg_break;

typedef struct erg_player erg_player;

struct erg_player {
    /* For the caller to set. */
    bool paused;
    double speed;

    /* Wall times: of the ends, and of the frame at which the player is or is about to be. */
    int64_t first_ns, last_ns, position_ns;
    bool at_end;

    /* About the frame given last. The span is on the wall clock; for a step of it, the step. */
    erg_break broken;
    int64_t break_ns;

    /* After a move, the frames that led up to the new position come first, without a wait, so that
     * graphs and events can be made of them. This is set until the last has been taken. */
    bool catching_up;

    /* By one frame either way, or by more to that end. 0 brings the frames that led up to this one
     * again. */
    void (*step)(erg_player *player, int frames);

    /* To the nearest frame at that time or on the given side of it, or else to the end there. */
    void (*seek)(erg_player *player, int64_t wall_ns, bool or_later);

    /* Whether anything was recorded in that time. */
    bool (*covers)(erg_player *player, int64_t from_ns, int64_t to_ns);

    /* When to ask the feed again, as it wakes nobody. */
    int (*wait_ms)(erg_player *player);
};

#endif
