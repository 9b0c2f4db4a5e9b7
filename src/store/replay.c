#include "store/replay.h"

#include "store/reader.h"

#include <stddef.h>
#include <stdlib.h>

enum { LOOK_AGAIN_MS = 500 };

/* Two clocks are never read at one instant, and the wall clock is slewed. */
#define SMALLEST_STEP_NS (2 * ERG_NS_PER_S)
#define MOST_LAG_NS (ERG_NS_PER_S / 4)

typedef struct {
    erg_feed feed;
    erg_player player;
    erg_replay_options options;
    erg_entries entries;
    erg_reader reader;

    const erg_frame *frame; /* the one given last, or NULL */
    erg_entry given, target;
    int64_t after;    /* the next frame to give is the one after this */
    int64_t shown_ns; /* when `given` was due, on our own clock */
    bool jumps;
} replay;

static replay *owner_of(erg_player *player)
{
    return (replay *)((char *)player - offsetof(replay, player));
}

static void look_at_file(replay *self)
{
    erg__entries_refresh(&self->entries);
    erg_entry first = erg__entry_after(&self->entries, 0);
    erg_entry last = erg__entry_before(&self->entries, INT64_MAX);
    self->player.first_ns = first.wall_ns;
    self->player.last_ns = last.wall_ns;
    self->player.at_end = self->target.frame >= last.frame;
}

/* ---- Giving frames ---- */

/* Notes the break, and returns how far apart the two are to be drawn. */
static int64_t measure(replay *self, const erg_entry *from, const erg_entry *to)
{
    erg_player *player = &self->player;
    int64_t wall_ns = to->wall_ns - from->wall_ns, interval_ns = to->interval_ns;
    int64_t clock_ns = (to->clock_ms - from->clock_ms) * ERG_NS_PER_MS;
    int64_t step_ns = wall_ns / 2 - clock_ns / 2; /* halved, as edited ones could overflow */
    player->broken = ERG_BREAK_NONE;
    player->break_ns = wall_ns;
    if (to->session != from->session) {
        player->broken = ERG_BREAK_RESTART;
        return wall_ns > 2 * interval_ns ? wall_ns : 2 * interval_ns;
    }
    if (llabs(step_ns) > SMALLEST_STEP_NS / 2) {
        player->broken = ERG_BREAK_CLOCK;
        player->break_ns = llabs(step_ns) < INT64_MAX / 2 ? 2 * step_ns : step_ns;
    } else if (clock_ns > interval_ns * 7 / 4 && clock_ns > interval_ns + ERG_NS_PER_S) {
        player->broken = ERG_BREAK_GAP;
    }
    return clock_ns > wall_ns ? clock_ns : wall_ns;
}

static void give(replay *self, const erg_entry *entry, erg_frame *frame)
{
    const int64_t far_ns = INT64_MAX / 4;
    int64_t apart_ns = measure(self, &self->given, entry);
    if (self->jumps || llabs(apart_ns) > far_ns || llabs(self->frame->at_ns) > far_ns) {
        self->player.broken = ERG_BREAK_JUMP;
        frame->at_ns = 0;
    } else {
        frame->at_ns = self->frame->at_ns + apart_ns;
    }
    frame->sequence = self->frame ? self->frame->sequence + 1 : 1;
    erg_frame_release(self->frame);
    self->frame = frame;
    self->given = *entry;
    self->jumps = false;
    if (entry->frame >= self->target.frame) {
        self->target = *entry;
        self->player.position_ns = entry->wall_ns;
        self->player.catching_up = false;
        self->player.at_end = entry->frame >= self->entries.last;
    }
}

/* False at the end, and after a failure. */
static bool advance(replay *self)
{
    for (;;) {
        if (self->after >= self->entries.last)
            look_at_file(self);
        erg_entry entry = erg__entry_after(&self->entries, self->after);
        if (entry.frame == 0) {
            self->player.catching_up = false;
            return false;
        }
        self->after = entry.frame;
        erg_frame *frame = erg__read_frame(&self->reader, self->entries.db, &entry);
        if (frame) {
            give(self, &entry, frame);
            return true;
        }
    }
}

/* A gap takes no longer to play than any other frame. */
static int64_t due_ns(const replay *self)
{
    return self->shown_ns + (int64_t)((double)self->given.interval_ns / self->player.speed);
}

static erg_status advance_in_time(replay *self)
{
    int64_t now_ns = erg__os_monotonic_ns();
    bool catches_up = self->player.catching_up;
    if (!catches_up && (self->player.paused || now_ns < due_ns(self)))
        return ERG_TOO_SOON;
    bool keeps_pace = !catches_up && now_ns - due_ns(self) < MOST_LAG_NS;
    int64_t shown_ns = keeps_pace ? due_ns(self) : now_ns;
    if (!advance(self))
        return ERG_TOO_SOON;
    self->shown_ns = shown_ns;
    return ERG_OK;
}

static erg_status advance_at_once(replay *self)
{
    while (!advance(self)) {
        if (!self->options.follows || self->entries.db->failure)
            return ERG_GONE;
        uv_sleep(LOOK_AGAIN_MS);
    }
    return ERG_OK;
}

static erg_status next(erg_feed *feed, uint64_t after, int timeout_ms, const erg_frame **frame)
{
    replay *self = (replay *)feed;
    (void)timeout_ms;
    erg_status status = ERG_OK;
    if (!self->frame || self->frame->sequence <= after)
        status = self->options.lead_frames > 0 ? advance_in_time(self) : advance_at_once(self);
    if (self->entries.db->failure)
        status = ERG_FAILED;
    *frame = status == ERG_OK ? erg__frame_retain(self->frame) : NULL;
    return status;
}

static void want(erg_feed *feed, const erg_fields *fields)
{
    (void)feed;
    (void)fields;
}

static void notify(erg_feed *feed, void (*wake)(void *), void *context)
{
    (void)feed;
    (void)wake;
    (void)context;
}

static bool close_feed(erg_feed *feed)
{
    replay *self = (replay *)feed;
    erg_frame_release(self->frame);
    erg__reader_free(&self->reader);
    free(self);
    return true;
}

/* ---- The controls ---- */

static void move(replay *self, erg_entry target)
{
    if (target.frame == 0)
        return;
    int64_t lead_from = target.frame - self->options.lead_frames - 1;
    if (self->jumps || target.frame <= self->after || lead_from > self->after) {
        self->after = lead_from;
        self->jumps = true;
    }
    self->target = target;
    self->player.position_ns = target.wall_ns;
    self->player.catching_up = true;
    look_at_file(self);
}

static void step(erg_player *player, int frames)
{
    replay *self = owner_of(player);
    erg__entries_refresh(&self->entries);
    if (frames == 1 || frames < -1)
        move(self, erg__entry_after(&self->entries, frames == 1 ? self->target.frame : 0));
    else if (frames == -1 || frames > 1)
        move(self,
             erg__entry_before(&self->entries, frames == -1 ? self->target.frame : INT64_MAX));
    else
        move(self, self->target);
}

static void seek(erg_player *player, int64_t wall_ns, bool or_later)
{
    replay *self = owner_of(player);
    erg__entries_refresh(&self->entries);
    erg_entry found = erg__entry_at(&self->entries, wall_ns, or_later);
    move(self, found.frame ? found : erg__entry_at(&self->entries, wall_ns, !or_later));
}

static bool covers(erg_player *player, int64_t from_ns, int64_t to_ns)
{
    erg_entry found = erg__entry_at(&owner_of(player)->entries, to_ns, false);
    return found.frame && erg__entry_covers(&found, from_ns);
}

static int wait_ms(erg_player *player)
{
    int64_t left_ns = due_ns(owner_of(player)) - erg__os_monotonic_ns();
    if (player->catching_up)
        return 0;
    if (player->paused)
        return -1;
    if (left_ns <= 0)
        return player->at_end ? LOOK_AGAIN_MS : 0;
    return left_ns < 60 * ERG_NS_PER_S ? (int)(left_ns / ERG_NS_PER_MS) + 1 : 60 * 1000;
}

erg_feed *erg__replay_open(const erg_entries *entries, const erg_entry *start,
                           const erg_replay_options *options, erg_player **player)
{
    replay *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->feed = (erg_feed){.next = next, .want = want, .notify = notify, .close = close_feed};
    self->player =
        (erg_player){.speed = 1, .step = step, .seek = seek, .covers = covers, .wait_ms = wait_ms};
    self->options = *options;
    self->entries = *entries;
    self->jumps = true;
    move(self, *start);
    *player = &self->player;
    return &self->feed;
}
