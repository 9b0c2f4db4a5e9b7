/* What has happened, found by comparing each frame with the one before. */
#ifndef ERG_TUI_EVENTS_H
#define ERG_TUI_EVENTS_H

#include "export/format.h"
#include "tui/sets.h"

enum { ERG_MOST_EVENTS = 500 };

typedef struct {
    erg_value time;
    erg_tone tone;
    char text[240]; /* safe to show */
} erg_happening;

/* Zeroed is empty. */
typedef struct {
    erg_happening *ring;
    size_t capacity;
    int64_t total;

    /* For the newest frame's processes, and the one's before. */
    struct erg_stays {
        erg_indices rows; /* by GPU and PID */
        struct erg_stay *of;
        size_t capacity;
    } stays, earlier;
    erg_buffer text, scratch;
} erg_events;

/* `before` is the frame last given as `now`, or NULL. False if memory has run out. */
bool erg__events_find(erg_events *events, const erg_frame *before, const erg_frame *now,
                      const erg_look *look);

/* Makes an event of events->text, at the frame's time. */
void erg__events_add(erg_events *events, const erg_frame *frame, erg_tone tone);
void erg__events_free(erg_events *events);

static inline int erg__event_count(const erg_events *events)
{
    return events->total < ERG_MOST_EVENTS ? (int)events->total : ERG_MOST_EVENTS;
}

/* 0 is the newest. */
static inline const erg_happening *erg__event_at(const erg_events *events, int back)
{
    return &events->ring[(events->total - 1 - back) % ERG_MOST_EVENTS];
}

#endif
