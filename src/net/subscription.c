#include "net/subscription.h"

#include "net/event_reader.h"
#include "net/frame_json.h"
#include "os/os.h"

/* A server with no frame to send says so every 5 s. Its first can wait for a slow driver, and
 * itself calls a later one overdue after two intervals and 20 s. */
enum { SILENCE_MS = 12000, MOST_REFUSAL_BYTES = 1024 };
#define FIRST_FRAME_NS (60 * ERG_NS_PER_S)
#define OVERDUE_NS (20 * ERG_NS_PER_S)
#define MOST_LAG_S 2.0

typedef struct {
    erg_subscription *subscription;
    erg_fields expected;
    erg_event_reader events;
    erg_buffer *why, refusal;
    int64_t waiting_since_ns, patience_ns;
    double least_delay_s; /* of a frame so far, plus the gap between the two monotonic clocks */
    bool has_frame, ended_by_us;
} connection;

/* Behind a slow link, or while we are suspended, frames queue up in the network. Each says that it
 * is new, but they come ever later than the server's own count of time. */
static bool has_queued(connection *self, const erg_frame *frame)
{
    erg_value elapsed_s = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_ELAPSED];
    double delay_s = erg__known(elapsed_s) ? erg__seconds(frame->at_ns) - elapsed_s.real : 0;
    if (!self->has_frame || delay_s < self->least_delay_s)
        self->least_delay_s = delay_s;
    return delay_s - self->least_delay_s > MOST_LAG_S;
}

static bool read_frame(connection *self, const erg_buffer *data)
{
    int64_t now_ns = erg__os_monotonic_ns();
    erg_frame *frame = erg__frame_take(&self->subscription->pool);
    if (!frame)
        erg__put(self->why, "out of memory");
    bool fine = frame && erg__frame_from_json(frame, erg__buffer_text(data), data->length, now_ns,
                                              &self->expected, self->why);
    self->ended_by_us = fine && has_queued(self, frame);
    if (!fine || self->ended_by_us) {
        erg_frame_release(frame);
        return false;
    }
    self->has_frame = true;
    self->waiting_since_ns = now_ns;
    self->patience_ns = 2 * frame->interval_ns + OVERDUE_NS;
    self->ended_by_us = !self->subscription->take(self->subscription->context, frame);
    return !self->ended_by_us;
}

static bool take_event(void *context, const char *name, const erg_buffer *data)
{
    return *name || read_frame(context, data);
}

static bool take_bytes(void *context, int code, const char *bytes, size_t length)
{
    connection *self = context;
    if (code != 200) {
        erg__put_bytes(&self->refusal, bytes, length);
        return self->refusal.length <= MOST_REFUSAL_BYTES && !self->refusal.failed;
    }
    erg_status status = erg__event_reader_give(&self->events, bytes, length);
    if (status == ERG_FAILED)
        erg__put_format(self->why, "it sends a frame larger than %d MiB",
                        ERG_MOST_EVENT_BYTES >> 20);
    bool in_vain = erg__os_monotonic_ns() - self->waiting_since_ns > self->patience_ns;
    if (status == ERG_OK && in_vain)
        erg__put_format(self->why, "it has sent no frame in %d s",
                        (int)(self->patience_ns / ERG_NS_PER_S));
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

static erg_status explain_code(const connection *self, int code)
{
    if (code == 401) {
        erg__put(self->why, self->subscription->token
                                ? "it refuses our token"
                                : "it wants a token: give --token-file or ERGTOP_TOKEN");
    } else if (code == 404) {
        erg__put(self->why, "it has no /api/v1/stream; is that `ergtop serve`?");
    } else {
        erg__put_format(self->why, "it answers with HTTP status %d", code);
        if (self->refusal.length <= MOST_REFUSAL_BYTES)
            erg__put_refusal(self->why, &self->refusal);
    }
    return code == 400 ? ERG_INVALID : ERG_FAILED;
}

/* `status` is the request's. */
static erg_status explain_end(const connection *self, erg_status status, int code)
{
    if (self->ended_by_us)
        return ERG_GONE;
    if (status != ERG_OK && status != ERG_GONE)
        return status;
    if (code != 200)
        return explain_code(self, code);
    if (status == ERG_OK)
        erg__put(self->why, self->has_frame ? "it has ended the stream"
                                            : "its answer holds no frame; is that `ergtop serve`?");
    return ERG_FAILED;
}

erg_status erg__subscription_follow(erg_subscription *subscription, const erg_fields *slow,
                                    erg_buffer *why)
{
    connection self = {.subscription = subscription,
                       .expected = *subscription->expected,
                       .events = {.take = take_event, .context = &self},
                       .why = why,
                       .waiting_since_ns = erg__os_monotonic_ns(),
                       .patience_ns = FIRST_FRAME_NS};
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
    status = explain_end(&self, status, code);
    erg__buffer_free(&route);
    erg__buffer_free(&self.refusal);
    erg__event_reader_free(&self.events);
    return status;
}

void erg__subscription_free(erg_subscription *subscription)
{
    erg__os_http_close(subscription->http);
    erg__frame_pool_free(&subscription->pool);
}
