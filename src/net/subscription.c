#include "net/subscription.h"

#include "net/event_reader.h"
#include "net/frame_json.h"
#include "os/os.h"

/* A server with no frame to send says so every 5 s. Its first can wait for a slow driver. */
enum { SILENCE_MS = 12000 };
#define FIRST_FRAME_NS (60 * ERG_NS_PER_S)

typedef struct {
    erg_subscription *subscription;
    erg_fields expected;
    erg_event_reader events;
    erg_buffer *why;
    int64_t began_ns;
    bool has_frame, ended_by_taker;
} connection;

static bool read_frame(connection *self, const erg_buffer *data)
{
    erg_frame *frame = erg__frame_take(&self->subscription->pool);
    if (!frame)
        erg__put(self->why, "out of memory");
    if (!frame || !erg__frame_from_json(frame, erg__buffer_text(data), data->length,
                                        erg__os_monotonic_ns(), &self->expected, self->why)) {
        erg_frame_release(frame);
        return false;
    }
    self->has_frame = true;
    self->ended_by_taker = !self->subscription->take(self->subscription->context, frame);
    return !self->ended_by_taker;
}

static bool take_event(void *context, const char *name, const erg_buffer *data)
{
    return *name || read_frame(context, data);
}

static bool take_bytes(void *context, int code, const char *bytes, size_t length)
{
    connection *self = context;
    erg_status status =
        code == 200 ? erg__event_reader_give(&self->events, bytes, length) : ERG_GONE;
    if (status == ERG_FAILED)
        erg__put_format(self->why, "it sends a frame larger than %d MiB",
                        ERG_MOST_EVENT_BYTES >> 20);
    bool in_vain = !self->has_frame && erg__os_monotonic_ns() - self->began_ns > FIRST_FRAME_NS;
    if (status == ERG_OK && in_vain)
        erg__put(self->why, "it has sent no frame in a minute");
    return status == ERG_OK && !in_vain;
}

static void put_route(erg_buffer *route, const erg_fields *slow)
{
    erg__put(route, "/api/v1/stream");
    const char *opening = "?fields=default";
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        for (size_t i = 0; i < slow->count[table]; i++, opening = "")
            erg__put_format(route, "%s,%s.%s", opening, erg__tables[table].name,
                            erg__metric(table, slow->order[table][i])->key);
    }
}

static erg_status explain_code(const erg_subscription *subscription, int code, erg_buffer *why)
{
    if (code == 401)
        erg__put(why, subscription->token ? "it refuses our token"
                                          : "it wants a token: give --token-file or ERGTOP_TOKEN");
    else if (code == 404)
        erg__put(why, "it has no /api/v1/stream; is that `ergtop serve`?");
    else
        erg__put_format(why, "it answers with HTTP status %d", code);
    return code == 400 ? ERG_INVALID : ERG_FAILED;
}

erg_status erg__subscription_follow(erg_subscription *subscription, const erg_fields *slow,
                                    erg_buffer *why)
{
    connection self = {.subscription = subscription,
                       .expected = *subscription->expected,
                       .events = {.take = take_event, .context = &self},
                       .why = why,
                       .began_ns = erg__os_monotonic_ns()};
    erg__fields_add_defaults(&self.expected);
    erg_buffer route = {0};
    put_route(&route, slow);
    const erg_http_request request = {.address = subscription->address,
                                      .route = erg__buffer_text(&route),
                                      .accept = "text/event-stream",
                                      .token = subscription->token,
                                      .silence_ms = SILENCE_MS,
                                      .take = take_bytes,
                                      .context = &self};
    int code;
    erg_status status = erg__os_http_ask(&subscription->http, &request, &code, why);
    erg__buffer_free(&route);
    erg__event_reader_free(&self.events);

    if (self.ended_by_taker)
        return ERG_GONE;
    if (status != ERG_OK && status != ERG_GONE)
        return status;
    if (code != 200)
        return explain_code(subscription, code, why);
    if (status == ERG_OK)
        erg__put(why, self.has_frame ? "it has ended the stream"
                                     : "its answer holds no frame; is that `ergtop serve`?");
    return ERG_FAILED;
}

void erg__subscription_free(erg_subscription *subscription)
{
    erg__os_http_close(subscription->http);
    erg__frame_pool_free(&subscription->pool);
}
