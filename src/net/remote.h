/* The feed of another machine's `ergtop serve`. It cannot signal, and has no environments. */
#ifndef ERG_NET_REMOTE_H
#define ERG_NET_REMOTE_H

#include "core/address.h"
#include "core/feed.h"

enum { ERG_SERVE_PORT = 5050 };

typedef enum {
    ERG_OUTAGE_ENDS,  /* `next` fails */
    ERG_OUTAGE_WAITS, /* it reconnects, and no frame comes meanwhile */
    ERG_OUTAGE_SHOWS  /* likewise, but the last frame comes again, as old as it is, with a notice */
} erg_outage;

typedef struct {
    erg_address address;
    const char *token; /* or NULL; borrowed until it is open */
    erg_fields fields;
    int64_t interval_ns; /* frames that come sooner than this are passed over */
    erg_outage outage;

    /* Told, on the feed's thread, when the connection is lost and when it is back. May be NULL. */
    void (*tell)(const char *message);
} erg_remote_options;

/* Waits for the first frame. If the first attempt brings none, it returns NULL and explains. */
erg_feed *erg__remote_open(const erg_remote_options *options, erg_buffer *why);

#endif
