/* Keeps a subscription alive on a worker, and hands its newest frame to readers. */
#include "net/remote.h"

#include "net/subscription.h"
#include "os/worker.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_PAUSE_NS (250 * ERG_NS_PER_MS)
#define LONGEST_PAUSE_NS (4 * ERG_NS_PER_S)

typedef struct {
    erg_feed feed;
    erg_remote_options options;
    erg_buffer token, name;

    /* The worker's. */
    erg_subscription subscription;
    erg_fields expected, asked, refused;
    erg_buffer cause, message;
    int64_t pause_ns;
    bool is_down;

    erg_crew crew; /* its lock is for all that follows */
    erg_worker worker;
    erg_frame *newest;
    erg_fields wanted;
    void (*wake)(void *context);
    void *wake_context;
    bool leaving, ended;
} remote;

/* A server sends the default keys anyway, so only the slow ones have to be asked for. */
static erg_fields slow_part(const erg_fields *fields)
{
    erg_fields slow = {0};
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        for (int id = 0; id < (int)erg__tables[table].width; id++)
            if (fields->has[table][id] && erg__metric(table, id)->cadence == ERG_READ_NAMED)
                erg__fields_add(&slow, table, id);
    return slow;
}

/* ---- The worker. These are called with the lock. ---- */

static void publish(remote *self, erg_frame *frame)
{
    frame->sequence = self->newest ? self->newest->sequence + 1 : 1;
    erg_frame_release(self->newest);
    self->newest = frame;
    uv_cond_broadcast(&self->crew.changed);
    if (self->wake)
        self->wake(self->wake_context);
}

static void publish_with_notice(remote *self)
{
    const erg_frame *last = self->newest;
    erg_frame *frame = erg__frame_take(&self->subscription.pool);
    if (!frame)
        return;
    frame->at_ns = last->at_ns;
    frame->interval_ns = 0; /* no other is due, so it is stale however long the interval was */
    frame->driver_broken = last->driver_broken;
    erg__frame_add_notice(frame, "connect", ERG_STALLED, -1, "%s",
                          erg__buffer_text(&self->message));
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        size_t first = table == ERG_NOTICES && self->is_down; /* our own, from the last attempt */
        for (size_t i = first; i < erg__rows(last, table); i++)
            erg__frame_copy_row(frame, table, erg__row(last, table, i));
    }
    if (erg__frame_whole(frame))
        publish(self, frame);
    else
        erg_frame_release(frame);
}

static void report_change(remote *self)
{
    if (self->options.tell)
        self->options.tell(erg__buffer_text(&self->message));
}

static void note_outage(remote *self)
{
    erg__buffer_clear(&self->message);
    erg__put_format(&self->message, "The connection to %s is lost: %s.%s",
                    erg__buffer_text(&self->name), erg__buffer_text(&self->cause),
                    self->options.outage == ERG_OUTAGE_ENDS ? "" : " Trying again.");
    if (!self->is_down)
        report_change(self);
    if (self->options.outage == ERG_OUTAGE_SHOWS)
        publish_with_notice(self);
    self->is_down = true;
}

/* With frames passed over, the next is due that many of the server's intervals later. */
static bool is_due(const remote *self, erg_frame *frame)
{
    int64_t step_ns = frame->interval_ns > ERG_NS_PER_MS ? frame->interval_ns : ERG_NS_PER_MS;
    int64_t steps = (self->options.interval_ns + step_ns / 2) / step_ns;
    frame->interval_ns = step_ns * (steps > 1 ? steps : 1);
    return !self->newest || self->is_down || steps <= 1 ||
           frame->at_ns - self->newest->at_ns >= frame->interval_ns - step_ns / 2;
}

/* A new connection begins with the newest frame, which the last may have brought already. */
static bool is_repeat(const remote *self, const erg_frame *frame)
{
    if (!self->newest || (self->is_down && self->options.outage == ERG_OUTAGE_SHOWS))
        return false;
    const erg_value *now = erg__row(frame, ERG_FRAME, 0);
    const erg_value *before = erg__row(self->newest, ERG_FRAME, 0);
    return now[ERG_FRAME_TIME].integer == before[ERG_FRAME_TIME].integer &&
           now[ERG_FRAME_ELAPSED].real == before[ERG_FRAME_ELAPSED].real;
}

static bool same_fields(const erg_fields *a, const erg_fields *b)
{
    return memcmp(a->has, b->has, sizeof a->has) == 0;
}

static erg_fields fields_to_ask(const remote *self)
{
    return same_fields(&self->wanted, &self->refused) ? (erg_fields){0} : self->wanted;
}

/* ---- The worker, without the lock ---- */

static bool take_frame(void *context, erg_frame *frame)
{
    remote *self = context;
    uv_mutex_lock(&self->crew.lock);
    if (self->is_down) {
        erg__buffer_clear(&self->message);
        erg__put_format(&self->message, "The connection to %s is back.",
                        erg__buffer_text(&self->name));
        report_change(self);
    }
    if (is_due(self, frame) && !is_repeat(self, frame))
        publish(self, frame);
    else
        erg_frame_release(frame);
    self->is_down = false;
    self->pause_ns = FIRST_PAUSE_NS;
    erg_fields fields = fields_to_ask(self);
    bool goes_on = !self->leaving && same_fields(&fields, &self->asked);
    uv_mutex_unlock(&self->crew.lock);
    return goes_on;
}

/* True if there was a change to look at before the time came. With the lock. */
static bool await_change(remote *self, int64_t until_ns)
{
    int64_t left_ns = until_ns - erg__os_monotonic_ns();
    if (left_ns > 0)
        uv_cond_timedwait(
            &self->crew.changed, &self->crew.lock,
            (uint64_t)(left_ns < 3600 * ERG_NS_PER_S ? left_ns : 3600 * ERG_NS_PER_S));
    return left_ns > 0;
}

static void keep_connected(void *argument)
{
    remote *self = argument;
    uv_mutex_lock(&self->crew.lock);
    while (!self->leaving && !self->ended) {
        self->expected = self->wanted;
        self->asked = fields_to_ask(self);
        uv_mutex_unlock(&self->crew.lock);
        erg__buffer_clear(&self->cause);
        erg_status status =
            erg__subscription_follow(&self->subscription, &self->asked, &self->cause);
        uv_mutex_lock(&self->crew.lock);

        if (status == ERG_GONE)
            continue;
        if (status == ERG_INVALID && !same_fields(&self->asked, &(erg_fields){0})) {
            self->refused = self->asked; /* an older server lacks one of them */
            continue;
        }
        if (self->newest)
            note_outage(self);
        self->ended = !self->newest || self->options.outage == ERG_OUTAGE_ENDS;
        int64_t until_ns = erg__os_monotonic_ns() + self->pause_ns;
        while (!self->leaving && !self->ended && await_change(self, until_ns))
            continue;
        self->pause_ns = self->pause_ns < LONGEST_PAUSE_NS ? self->pause_ns * 2 : self->pause_ns;
    }
    uv_cond_broadcast(&self->crew.changed);
    uv_mutex_unlock(&self->crew.lock);
}

/* ---- The feed ---- */

static erg_status next(erg_feed *feed, uint64_t after, int timeout_ms, const erg_frame **frame)
{
    remote *self = (remote *)feed;
    int64_t until_ns =
        timeout_ms < 0 ? INT64_MAX : erg__os_monotonic_ns() + timeout_ms * ERG_NS_PER_MS;
    *frame = NULL;
    uv_mutex_lock(&self->crew.lock);
    do {
        if (self->newest && self->newest->sequence > after)
            *frame = erg__frame_retain(self->newest);
    } while (!*frame && !self->ended && await_change(self, until_ns));
    erg_status status = *frame ? ERG_OK : self->ended ? ERG_FAILED : ERG_TOO_SOON;
    uv_mutex_unlock(&self->crew.lock);
    return status;
}

static void want(erg_feed *feed, const erg_fields *fields)
{
    remote *self = (remote *)feed;
    uv_mutex_lock(&self->crew.lock);
    self->wanted = slow_part(fields);
    uv_mutex_unlock(&self->crew.lock);
}

static void notify(erg_feed *feed, void (*wake)(void *), void *context)
{
    remote *self = (remote *)feed;
    uv_mutex_lock(&self->crew.lock);
    self->wake = wake;
    self->wake_context = context;
    uv_mutex_unlock(&self->crew.lock);
}

/* A worker that waits for the network is left behind, like one in a driver. */
static bool close_feed(erg_feed *feed)
{
    remote *self = (remote *)feed;
    uv_mutex_lock(&self->crew.lock);
    self->leaving = true;
    self->options.tell = NULL;
    if (!erg__crew_disband(&self->crew, &self->worker))
        return false;
    erg__subscription_free(&self->subscription);
    erg_frame_release(self->newest);
    erg_buffer *texts[] = {&self->token, &self->name, &self->cause, &self->message};
    for (size_t i = 0; i < ERG_LENGTH(texts); i++)
        erg__buffer_free(texts[i]);
    free(self);
    return true;
}

erg_feed *erg__remote_open(const erg_remote_options *options, erg_buffer *why)
{
    remote *self = calloc(1, sizeof *self);
    if (!self || !erg__crew_init(&self->crew)) {
        erg__put(why, "out of memory");
        free(self);
        return NULL;
    }
    self->feed = (erg_feed){.next = next, .want = want, .notify = notify, .close = close_feed};
    self->options = *options;
    self->wanted = slow_part(&options->fields);
    erg__put(&self->token, options->token ? options->token : "");
    erg__put_address(&self->name, &options->address);
    self->subscription = (erg_subscription){.address = &self->options.address,
                                            .token = options->token ? self->token.data : NULL,
                                            .expected = &self->expected,
                                            .take = take_frame,
                                            .context = self};

    uv_mutex_lock(&self->crew.lock);
    self->ended = !erg__worker_give(&self->worker, &self->crew, keep_connected, self);
    if (self->ended)
        erg__put(&self->cause, "no thread could be started");
    uv_mutex_unlock(&self->crew.lock);

    const erg_frame *first;
    if (next(&self->feed, 0, -1, &first) == ERG_OK) {
        erg_frame_release(first);
        return &self->feed;
    }
    erg__put_format(why, "cannot watch %s: %s", erg__buffer_text(&self->name),
                    erg__buffer_text(&self->cause));
    close_feed(&self->feed);
    return NULL;
}
