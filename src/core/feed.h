/* A feed is anything that yields frames. Screens and exporters know nothing else, so each works on
 * every feed. A feed's own state follows this struct in memory. */
#ifndef ERG_CORE_FEED_H
#define ERG_CORE_FEED_H

#include "core/fields.h"
#include "core/frame.h"

enum { ERG_MAX_GPUS = 256 };

typedef enum {
    ERG_SIGNAL_NOTHING,
    ERG_SIGNAL_INTERRUPT,
    ERG_SIGNAL_TERMINATE,
    ERG_SIGNAL_KILL
} erg_signal;

typedef struct erg_feed erg_feed;

struct erg_feed {
    /* As erg_monitor_next. */
    erg_status (*next)(erg_feed *feed, uint64_t after, int timeout_ms, const erg_frame **frame);

    /* Replaces the fields that later frames must hold. Others may then be "not read". */
    void (*want)(erg_feed *feed, const erg_fields *fields);

    /* Has `wake` called after each new frame, on any thread, so that an event loop need not poll.
     * It must not block or call the feed. Once this returns, the earlier one is never called
     * again; NULL leaves none. */
    void (*notify)(erg_feed *feed, void (*wake)(void *context), void *context);

    /* Returns promptly. False means that a thread had to be left behind in a driver, whose exit
     * handlers may now hang too: a program should flush its output and leave through _Exit. */
    bool (*close)(erg_feed *feed);

    /* Either may be NULL. Call them through core/inspect.h. */
    erg_status (*signal)(erg_feed *feed, const char *id, erg_signal signal, erg_buffer *why);
    erg_status (*environment)(erg_feed *feed, const char *id, int timeout_ms, erg_buffer *variables,
                              erg_buffer *why);
};

#endif
