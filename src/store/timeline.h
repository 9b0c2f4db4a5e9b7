/* Finding a recording's frames. They follow each other by number, since the clock may step. */
#ifndef ERG_STORE_TIMELINE_H
#define ERG_STORE_TIMELINE_H

#include "store/recording.h"

typedef struct {
    int64_t frame; /* 0 if there is no such */
    int64_t session, wall_ns, clock_ms, interval_ns;
    bool driver_broken;
} erg_entry;

/* Whether that later time is too soon after it for a frame to be missing. */
static inline bool erg__entry_covers(const erg_entry *entry, int64_t wall_ns)
{
    return wall_ns <= entry->wall_ns + entry->interval_ns * 7 / 4;
}

typedef struct {
    erg_db *db;
    erg_time_text since, until;
    int64_t first, last; /* no frame outside these is in the period */
    int64_t newest;      /* of all, when we last looked */
} erg_entries;

/* Of the frames from `since_ns` to before `until_ns`. INT64_MIN and INT64_MAX are no limits. */
erg_entries erg__entries(erg_db *db, int64_t since_ns, int64_t until_ns);

/* Takes in what has been recorded since. */
void erg__entries_refresh(erg_entries *self);

erg_entry erg__entry_after(const erg_entries *self, int64_t frame);
erg_entry erg__entry_before(const erg_entries *self, int64_t frame);

/* The nearest at that time or on one side of it. */
erg_entry erg__entry_at(const erg_entries *self, int64_t wall_ns, bool or_later);

#endif
