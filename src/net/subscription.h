/* One connection to a server's stream of frames, for as long as it lasts. */
#ifndef ERG_NET_SUBSCRIPTION_H
#define ERG_NET_SUBSCRIPTION_H

#include "core/fields.h"
#include "core/frame.h"
#include "os/http.h"

/* Set the first group and zero the rest. One thread uses it. */
typedef struct {
    const erg_address *address;
    const char *token;
    const erg_fields *expected; /* beside the default keys; what does not come is unsupported */
    /* Takes over a frame that lacks only its sequence number. False ends the connection. */
    bool (*take)(void *context, erg_frame *frame);
    void *context;

    erg_http *http;
    erg_frame_pool pool;
} erg_subscription;

/* Asks for the default keys and those of `slow`. Gone: `take` ended it, or frames had queued up;
 * connect again at once. Invalid: the server will not give those keys. For that and the rest, a
 * phrase is appended to `why`. */
erg_status erg__subscription_follow(erg_subscription *subscription, const erg_fields *slow,
                                    erg_buffer *why);

void erg__subscription_free(erg_subscription *subscription);

#endif
