/* Server-sent events, from bytes that come in pieces of any size. */
#ifndef ERG_NET_EVENT_READER_H
#define ERG_NET_EVENT_READER_H

#include "core/buffer.h"

enum { ERG_MOST_EVENT_BYTES = 1 << 25 };

/* Set the first two and zero the rest. */
typedef struct {
    /* `name` is "" for an event without one. False stops the reading. */
    bool (*take)(void *context, const char *name, const erg_buffer *data);
    void *context;

    erg_buffer line, data;
    char name[32];
    bool after_return, has_data;
} erg_event_reader;

/* Ok: all was read. Gone: `take` stopped it. Failed: an event is too large. */
erg_status erg__event_reader_give(erg_event_reader *reader, const char *bytes, size_t length);

/* Drops a part of an event, and leaves it ready for another stream. */
void erg__event_reader_free(erg_event_reader *reader);

#endif
