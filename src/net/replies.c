#include "net/replies.h"

#include <stdlib.h>

static erg_reply *create(void)
{
    erg_reply *reply = calloc(1, sizeof *reply);
    if (reply)
        reply->references = 1;
    return reply;
}

void erg__reply_release(erg_reply *reply)
{
    if (!reply || --reply->references > 0)
        return;
    erg__buffer_free(&reply->body);
    free(reply);
}

static erg_reply *if_whole(erg_reply *reply)
{
    if (!reply->body.failed)
        return reply;
    reply->path = NULL;
    erg__reply_release(reply);
    return NULL;
}

erg_reply *erg__refusal(erg_http_status status, const char *message)
{
    erg_reply *reply = create();
    if (!reply)
        return NULL;
    reply->status = erg__put_error(&reply->body, status, message);
    return if_whole(reply);
}

static bool answers(const erg_reply *reply, const erg_route *route, const erg_query *query)
{
    return reply && reply->path == route->path && memcmp(&reply->query, query, sizeof *query) == 0;
}

/* The place of the same question, else a vacant one, else that of the oldest reply. */
static erg_reply **place_for(erg_replies *replies, const erg_route *route, const erg_query *query)
{
    erg_reply **best = replies->kept;
    for (erg_reply **place = best; place < replies->kept + ERG_LENGTH(replies->kept); place++) {
        if (answers(*place, route, query))
            return place;
        if (*best && (!*place || (*place)->sequence < (*best)->sequence))
            best = place;
    }
    return best;
}

static void render(erg_reply *reply, const erg_scene *scene, const erg_route *route,
                   const erg_query *query)
{
    erg__buffer_clear(&reply->body);
    reply->status = route->render(&reply->body, scene, route, query);
    reply->sequence = scene->frame ? scene->frame->sequence : 0;
    reply->path = route->path;
    reply->query = *query;
}

erg_reply *erg__own_reply(const erg_scene *scene, const erg_route *route, const erg_query *query)
{
    erg_reply *reply = create();
    if (!reply)
        return NULL;
    render(reply, scene, route, query);
    return if_whole(reply);
}

erg_reply *erg__shared_reply(erg_replies *replies, const erg_scene *scene, const erg_route *route,
                             const erg_query *query)
{
    erg_reply **place = place_for(replies, route, query);
    if (!answers(*place, route, query) || (*place)->sequence != scene->frame->sequence) {
        /* A slow client keeps the old one. Otherwise its memory serves again. */
        if (!*place || (*place)->references > 1) {
            erg__reply_release(*place);
            *place = create();
        }
        if (!*place)
            return NULL;
        render(*place, scene, route, query);
    }
    (*place)->references++;
    return if_whole(*place);
}

void erg__replies_free(erg_replies *replies)
{
    for (size_t i = 0; i < ERG_LENGTH(replies->kept); i++)
        erg__reply_release(replies->kept[i]);
    *replies = (erg_replies){0};
}
