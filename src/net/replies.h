/* Replies are rendered when first asked for, and shared until the next frame. One thread does all
 * of this. */
#ifndef ERG_NET_REPLIES_H
#define ERG_NET_REPLIES_H

#include "net/routes.h"

typedef struct {
    erg_buffer body;
    erg_http_status status;
    uint64_t sequence; /* of its frame */

    /* The rest is replies.c's. */
    unsigned references;
    const char *path;
    erg_query query;
} erg_reply;

/* Zeroed is empty. */
typedef struct {
    erg_reply *kept[16];
} erg_replies;

/* Each gives a reply to release, or NULL if memory has run out. */
erg_reply *erg__shared_reply(erg_replies *replies, const erg_scene *scene, const erg_route *route,
                             const erg_query *query);
erg_reply *erg__own_reply(const erg_scene *scene, const erg_route *route, const erg_query *query);
erg_reply *erg__refusal(erg_http_status status, const char *message);

/* Accepts NULL. */
void erg__reply_release(erg_reply *reply);
void erg__replies_free(erg_replies *replies);

#endif
