#include "net/cluster_read.h"
#include "os/worker.h"

#include <stdlib.h>

#define LONGEST_RETRY_NS (5 * ERG_NS_PER_S)

typedef struct {
    erg_cluster_feed feed;
    erg_buffer name;
    erg_prom *prom; /* the worker's */

    erg_crew crew; /* its lock is for all that follows */
    erg_worker worker;
    erg_cluster *newest;
    erg_buffer trouble;
    void (*wake)(void *context);
    void *wake_context;
    int64_t due_ns;
    bool leaving;
} poller;

static void keep_reading(void *argument)
{
    poller *self = argument;
    uv_mutex_lock(&self->crew.lock);
    while (!self->leaving) {
        int64_t left_ns = self->due_ns - erg__os_monotonic_ns();
        if (left_ns > 0) {
            uv_cond_timedwait(&self->crew.changed, &self->crew.lock, (uint64_t)left_ns);
            continue;
        }
        uv_mutex_unlock(&self->crew.lock);
        erg_buffer why = {0};
        erg_cluster *cluster = erg__cluster_read(self->prom, &why);
        uv_mutex_lock(&self->crew.lock);

        erg__buffer_free(&self->trouble);
        self->trouble = why;
        if (cluster) {
            erg__cluster_free(self->newest);
            self->newest = cluster;
        }
        /* From the answer, so that a Prometheus that is slow is not kept busy. */
        bool retries = !cluster && self->feed.interval_ns > LONGEST_RETRY_NS;
        self->due_ns =
            erg__os_monotonic_ns() + (retries ? LONGEST_RETRY_NS : self->feed.interval_ns);
        if (self->wake)
            self->wake(self->wake_context);
    }
    uv_mutex_unlock(&self->crew.lock);
}

static erg_cluster *take(erg_cluster_feed *feed, erg_buffer *trouble)
{
    poller *self = (poller *)feed;
    uv_mutex_lock(&self->crew.lock);
    erg_cluster *cluster = self->newest;
    self->newest = NULL;
    erg__buffer_clear(trouble);
    erg__put(trouble, erg__buffer_text(&self->trouble));
    uv_mutex_unlock(&self->crew.lock);
    return cluster;
}

static void hurry(erg_cluster_feed *feed)
{
    poller *self = (poller *)feed;
    uv_mutex_lock(&self->crew.lock);
    self->due_ns = 0;
    uv_cond_broadcast(&self->crew.changed);
    uv_mutex_unlock(&self->crew.lock);
}

static void notify(erg_cluster_feed *feed, void (*wake)(void *), void *context)
{
    poller *self = (poller *)feed;
    uv_mutex_lock(&self->crew.lock);
    self->wake = wake;
    self->wake_context = context;
    uv_mutex_unlock(&self->crew.lock);
}

static bool close_feed(erg_cluster_feed *feed)
{
    poller *self = (poller *)feed;
    uv_mutex_lock(&self->crew.lock);
    self->leaving = true;
    if (!erg__crew_disband(&self->crew, &self->worker))
        return false;
    erg__cluster_free(self->newest);
    erg__buffer_free(&self->name);
    erg__buffer_free(&self->trouble);
    free(self);
    return true;
}

erg_cluster_feed *erg__cluster_poll(erg_prom *prom, int64_t interval_ns, erg_buffer *why)
{
    poller *self = calloc(1, sizeof *self);
    if (!self || !erg__crew_init(&self->crew)) {
        erg__put(why, "out of memory");
        free(self);
        return NULL;
    }
    erg__put_address(&self->name, &prom->address);
    self->prom = prom;
    self->feed = (erg_cluster_feed){
        erg__buffer_text(&self->name), interval_ns, take, hurry, notify, close_feed};
    uv_mutex_lock(&self->crew.lock);
    bool started = erg__worker_give(&self->worker, &self->crew, keep_reading, self);
    uv_mutex_unlock(&self->crew.lock);
    if (started)
        return &self->feed;
    erg__put(why, "no thread could be started");
    close_feed(&self->feed);
    return NULL;
}
