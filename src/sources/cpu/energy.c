/* Joins a sensor to a tally. A quick sensor is read by the caller, and by a thread only where the
 * caller would miss a wrap. A slow one is read by the thread alone, at the caller's pace. */
#include "os/energy.h"
#include "sources/cpu.h"
#include "sources/cpu/tally.h"

#include <stdlib.h>

#define SETTLING_NS (850 * ERG_NS_PER_MS)
#define LATE_NS (4 * ERG_NS_PER_S)
#define EAGER_NS (400 * ERG_NS_PER_MS)
#define EAGER_PERIOD_NS (4 * ERG_NS_PER_MS)
#define LONGEST_PAUSE_NS ERG_NS_PER_S
#define CLOSE_PATIENCE_NS (150 * ERG_NS_PER_MS)
#define SLEEP_NOISE_NS (500 * ERG_NS_PER_MS)

struct erg_cpu_energy {
    const erg_cpu_sensor *sensor; /* NULL if there is none */
    void *state;
    int64_t opened_ns;
    uv_thread_t thread;
    bool has_thread;
    atomic_bool closing;

    uv_mutex_t lock; /* for what follows, but a slow sensor's channels are the thread's own */
    uv_cond_t changed;
    int64_t read_ns, asked_ns, slept_ns;
    int64_t wrap_period_ns, asked_gap_ns, eager_until_ns;
    erg_buffer names[2]; /* of the channels that are apart, and of those that count */
    size_t named;
    bool answered, finished, abandoned;
    erg_cpu_tally tally;
    erg_cpu_channels channels;
};

static void name_channels(erg_cpu_energy *self)
{
    for (; self->named < self->channels.count; self->named++) {
        const erg_cpu_channel *channel = &self->channels.list[self->named];
        erg_buffer *names = &self->names[channel->part != ERG_PART_APART];
        erg__put(names, names->length ? ", " : "");
        erg__put(names, channel->name);
    }
}

/* Four readings of a slow sensor between two calls keep what the caller gets fresh. */
static int64_t period_ns(const erg_cpu_energy *self)
{
    int64_t least_ns = self->sensor->slow_period_ns, quiet_ns = self->read_ns - self->asked_ns;
    if (!least_ns)
        return self->wrap_period_ns;
    if (self->read_ns < self->eager_until_ns)
        return EAGER_PERIOD_NS;
    int64_t wanted_ns = (quiet_ns > self->asked_gap_ns ? quiet_ns : self->asked_gap_ns) / 4;
    if (wanted_ns > LONGEST_PAUSE_NS)
        return LONGEST_PAUSE_NS;
    return wanted_ns > least_ns ? wanted_ns : least_ns;
}

static void take_reading(erg_cpu_energy *self)
{
    bool slow = self->sensor->slow_period_ns > 0;
    if (slow)
        uv_mutex_unlock(&self->lock);
    self->sensor->read(self->state, &self->channels, &self->closing);
    if (slow)
        uv_mutex_lock(&self->lock);
    int64_t slept_ns = erg__os_slept_ns();
    erg__cpu_tally_add(&self->tally, &self->channels,
                       self->channels.interrupted || slept_ns - self->slept_ns > SLEEP_NOISE_NS);
    self->channels.interrupted = false;
    if (self->named != self->channels.count)
        name_channels(self);
    if (!self->answered)
        uv_cond_broadcast(&self->changed);
    self->slept_ns = slept_ns;
    self->read_ns = erg__os_monotonic_ns();
    self->answered = true;
}

static void destroy(erg_cpu_energy *self)
{
    erg__buffer_free(&self->names[0]);
    erg__buffer_free(&self->names[1]);
    uv_cond_destroy(&self->changed);
    uv_mutex_destroy(&self->lock);
    free(self);
}

/* Whichever of this thread and the closer is the last to need `self` frees it. */
static void run(void *argument)
{
    erg_cpu_energy *self = argument;
    uv_mutex_lock(&self->lock);
    while (!self->closing) {
        int64_t left_ns = self->read_ns + period_ns(self) - erg__os_monotonic_ns();
        if (self->answered && left_ns > 0)
            uv_cond_timedwait(&self->changed, &self->lock, (uint64_t)left_ns);
        else
            take_reading(self);
    }
    uv_mutex_unlock(&self->lock);
    self->sensor->close(self->state);

    uv_mutex_lock(&self->lock);
    bool abandoned = self->abandoned;
    self->finished = true;
    uv_cond_signal(&self->changed);
    uv_mutex_unlock(&self->lock);
    if (abandoned)
        destroy(self);
}

erg_cpu_energy *erg__cpu_energy_open(const erg_system *system)
{
    erg_cpu_energy *self = calloc(1, sizeof *self);
    if (!self || uv_mutex_init(&self->lock) != 0) {
        free(self);
        return NULL;
    }
    if (uv_cond_init(&self->changed) != 0) {
        uv_mutex_destroy(&self->lock);
        free(self);
        return NULL;
    }
    self->sensor = erg__cpu_sensor_open(system, &self->channels, &self->state);
    self->opened_ns = self->asked_ns = erg__os_monotonic_ns();
    self->slept_ns = erg__os_slept_ns();
    self->tally.source = self->channels.source;
    self->tally.whole_host = self->channels.whole_host;
    self->tally.notice = self->channels.notice;
    if (!self->sensor || !self->sensor->slow_period_ns)
        return self;
    self->has_thread = erg__os_thread_start(&self->thread, run, self);
    if (!self->has_thread)
        erg__notice_set(&self->tally.notice, ERG_FAILED,
                        "There is no CPU energy: no thread could be started to read it.");
    return self;
}

static void read_quick(erg_cpu_energy *self)
{
    take_reading(self);
    if (self->has_thread)
        return;
    self->wrap_period_ns = erg__cpu_wrap_period_ns(&self->channels);
    if (self->wrap_period_ns)
        self->has_thread = erg__os_thread_start(&self->thread, run, self);
}

static void follow_pace(erg_cpu_energy *self, int64_t now_ns)
{
    int64_t before_ns = period_ns(self);
    self->asked_gap_ns = now_ns - self->asked_ns;
    self->asked_ns = now_ns;
    /* The two samples behind a first frame lie so close together that both have to be fresh. */
    if (self->answered && !self->eager_until_ns)
        self->eager_until_ns = now_ns + EAGER_NS;
    if (period_ns(self) < before_ns / 2)
        uv_cond_signal(&self->changed);
}

void erg__cpu_energy_read(erg_cpu_energy *self, erg_cpu_sample *into)
{
    bool slow = self->sensor && self->sensor->slow_period_ns;
    uv_mutex_lock(&self->lock);
    if (slow)
        follow_pace(self, erg__os_monotonic_ns());
    else if (self->sensor)
        read_quick(self);
    erg__cpu_tally_report(&self->tally, erg__os_monotonic_ns(), into);
    if (into->notice.status == ERG_TOO_SOON && erg__os_monotonic_ns() - self->opened_ns > LATE_NS)
        into->notice.status = ERG_STALLED;
    uv_mutex_unlock(&self->lock);
}

bool erg__cpu_energy_is_settling(erg_cpu_energy *self)
{
    if (!self->has_thread)
        return false;
    uv_mutex_lock(&self->lock);
    bool settling = !self->answered && erg__os_monotonic_ns() - self->opened_ns < SETTLING_NS;
    uv_mutex_unlock(&self->lock);
    return settling;
}

bool erg__cpu_energy_wait(erg_cpu_energy *self, int64_t patience_ns)
{
    if (!self->has_thread)
        return true;
    int64_t until_ns = erg__os_monotonic_ns() + patience_ns, left_ns;
    uv_mutex_lock(&self->lock);
    while (!self->answered && (left_ns = until_ns - erg__os_monotonic_ns()) > 0)
        uv_cond_timedwait(&self->changed, &self->lock, (uint64_t)left_ns);
    bool answered = self->answered;
    uv_mutex_unlock(&self->lock);
    return answered;
}

void erg__cpu_energy_put_names(erg_cpu_energy *self, bool counted, erg_buffer *out)
{
    uv_mutex_lock(&self->lock);
    erg__put(out, erg__buffer_text(&self->names[counted]));
    uv_mutex_unlock(&self->lock);
}

/* Returns whether it has ended. If not, `self` is now the thread's. */
static bool stop_thread(erg_cpu_energy *self)
{
    uv_thread_t thread = self->thread;
    int64_t until_ns = erg__os_monotonic_ns() + CLOSE_PATIENCE_NS, left_ns;
    uv_mutex_lock(&self->lock);
    self->closing = true;
    uv_cond_signal(&self->changed);
    while (!self->finished && (left_ns = until_ns - erg__os_monotonic_ns()) > 0)
        uv_cond_timedwait(&self->changed, &self->lock, (uint64_t)left_ns);
    bool finished = self->finished;
    self->abandoned = !finished;
    uv_mutex_unlock(&self->lock);
    if (finished)
        uv_thread_join(&thread);
    else
        erg__os_thread_detach(&thread);
    return finished;
}

void erg__cpu_energy_close(erg_cpu_energy *self)
{
    if (!self || (self->has_thread && !stop_thread(self)))
        return;
    if (self->sensor && !self->has_thread)
        self->sensor->close(self->state);
    destroy(self);
}
