#include "energy/ledger.h"

#include "core/arithmetic.h"
#include "energy/pending.h"
#include "os/fork.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

/* A hung call posts nothing, so a reader looks for itself this often. */
#define GLANCE_NS (100 * ERG_NS_PER_MS)

/* By then a sensor has answered or is in trouble, unless its thread never gets to run. */
#define LONGEST_WAIT_NS (5 * ERG_NS_PER_S)

struct erg_ledger {
    uint64_t generation;
    erg_roster *roster;
    size_t count; /* of sensors */

    uv_mutex_t lock; /* for all that follows, and for the windows */
    uv_cond_t news, turns;
    size_t references, posted;
    bool closed, called[ERG_MAX_GPUS];
    erg_pending pending;
    int64_t first_end_ns; /* none of those has ended before this */
    erg_timeline timelines[];
};

static void rest(erg_ledger *self)
{
    for (size_t i = 0; i < self->count; i++)
        self->timelines[i] = (erg_timeline){.due_ns = INT64_MAX, .status = ERG_UNSUPPORTED};
}

erg_ledger *erg__ledger_new(erg_roster *roster, bool polls)
{
    erg_ledger *self = calloc(1, sizeof *self + roster->sensor_count * sizeof(erg_timeline));
    erg_window *common = erg__window_new(roster->sensor_count);
    if (self && common && uv_mutex_init(&self->lock) == 0) {
        if (uv_cond_init(&self->news) == 0) {
            if (uv_cond_init(&self->turns) == 0) {
                self->generation = erg__os_generation();
                self->roster = erg__roster_retain(roster);
                self->count = roster->sensor_count;
                self->pending = (erg_pending){self->count, .common = common};
                self->references = 1;
                if (!polls)
                    rest(self);
                return self;
            }
            uv_cond_destroy(&self->news);
        }
        uv_mutex_destroy(&self->lock);
    }
    free(common);
    free(self);
    return NULL;
}

static void unlock_and_release(erg_ledger *self)
{
    bool last = --self->references == 0;
    uv_mutex_unlock(&self->lock);
    if (!last)
        return;
    uv_cond_destroy(&self->turns);
    uv_cond_destroy(&self->news);
    uv_mutex_destroy(&self->lock);
    erg__roster_release(self->roster);
    free(self->pending.common);
    free(self);
}

void erg__ledger_release(erg_ledger *ledger)
{
    if (!ledger)
        return;
    uv_mutex_lock(&ledger->lock);
    unlock_and_release(ledger);
}

/* In a forked child there are no threads, and the lock may be held for good. */
static bool is_inherited(const erg_ledger *self)
{
    return erg__os_generation() != self->generation;
}

static bool wait_on(erg_ledger *self, uv_cond_t *condition, int64_t until_ns)
{
    int64_t left_ns = until_ns - erg__os_monotonic_ns();
    int64_t most_ns = condition == &self->news ? GLANCE_NS : 3600 * ERG_NS_PER_S;
    if (left_ns > 0)
        uv_cond_timedwait(condition, &self->lock, (uint64_t)erg__earlier(left_ns, most_ns));
    return left_ns > 0;
}

/* ---- Making windows final ---- */

static void finish(const erg_ledger *self, erg_tally *tallies, erg_bracket time, int64_t now_ns)
{
    for (size_t i = 0; i < self->count; i++)
        erg__tally_finish(&tallies[i], time, &self->timelines[i],
                          erg__timeline_trouble(&self->timelines[i], now_ns));
}

/* A window that has ended by this time has nothing left to wait for. */
static int64_t horizon_ns(const erg_ledger *self, int64_t now_ns)
{
    int64_t horizon = now_ns;
    for (size_t i = 0; i < self->count && !self->closed; i++)
        if (erg__timeline_trouble(&self->timelines[i], now_ns) == ERG_OK)
            horizon = erg__earlier(horizon, self->timelines[i].covered_ns);
    return horizon;
}

static bool settle(erg_ledger *self, erg_window *window, int64_t horizon, int64_t now_ns)
{
    if (window->link && window->time.by_ns <= horizon) {
        finish(self, window->tallies, window->time, now_ns);
        erg__pending_remove(&self->pending, window);
    }
    return !window->link;
}

/* True if none is left. */
static bool settle_all(erg_ledger *self)
{
    int64_t now_ns = erg__os_monotonic_ns(), horizon = horizon_ns(self, now_ns);
    if (self->first_end_ns <= horizon) {
        self->first_end_ns = ERG_OPEN_END;
        for (erg_window *window = self->pending.apart; window; window = window->next)
            if (!settle(self, window, horizon, now_ns))
                self->first_end_ns = erg__earlier(self->first_end_ns, window->time.by_ns);
    }
    erg__pending_regroup(&self->pending, horizon);
    return self->pending.count == 0;
}

/* ---- Readings ---- */

static void credit(erg_ledger *self, size_t sensor, const erg_spans *spans)
{
    bool in_total = !self->roster->sensors[sensor].is_in_packages;
    for (size_t i = 0; i < spans->count; i++)
        erg__pending_credit(&self->pending, sensor, in_total, &spans->spans[i]);
}

static void announce(erg_ledger *self)
{
    settle_all(self);
    uv_cond_broadcast(&self->news);
}

bool erg__ledger_await_turn(erg_ledger *ledger, size_t sensor, int64_t until_ns, unsigned *wanted)
{
    erg_timeline *timeline = &ledger->timelines[sensor];
    uv_mutex_lock(&ledger->lock);
    timeline->asking_ns = 0;
    while (!ledger->closed && !ledger->called[sensor] &&
           wait_on(ledger, &ledger->turns, erg__earlier(timeline->due_ns, until_ns)))
        continue;
    bool open = !ledger->closed;
    int64_t now_ns = erg__os_monotonic_ns();
    *wanted = timeline->wanted ? timeline->wanted : ERG_SENSE_COUNTER | ERG_SENSE_POWER;
    if (now_ns < timeline->due_ns) {
        *wanted = 0;
        ledger->called[sensor] = false;
    }
    timeline->asking_ns = open ? now_ns : 0;
    uv_mutex_unlock(&ledger->lock);
    return open;
}

void erg__ledger_call(erg_ledger *ledger, size_t sensor)
{
    uv_mutex_lock(&ledger->lock);
    ledger->called[sensor] = true;
    uv_cond_broadcast(&ledger->turns);
    uv_mutex_unlock(&ledger->lock);
}

static erg_value outlook_w(const erg_timeline *timeline, int64_t now_ns)
{
    erg_status trouble = erg__timeline_trouble(timeline, now_ns);
    if (trouble != ERG_OK)
        return erg__missing(trouble);
    return erg__known(timeline->last_w) ? timeline->last_w : erg__missing(ERG_TOO_SOON);
}

erg_posted erg__ledger_post(erg_ledger *ledger, size_t sensor, erg_bracket read,
                            const erg_sensors *sensors)
{
    erg_timeline *timeline = &ledger->timelines[sensor];
    uv_mutex_lock(&ledger->lock);
    erg_status before = timeline->status;
    ledger->posted += before == ERG_UNREAD;
    timeline->asking_ns = 0;
    erg_spans spans = erg__timeline_take(timeline, read, sensors);
    credit(ledger, sensor, &spans);
    if (spans.count > 0 || before != ERG_OK || timeline->status != ERG_OK)
        announce(ledger);
    erg_posted posted = {spans, outlook_w(timeline, read.by_ns)};
    uv_mutex_unlock(&ledger->lock);
    return posted;
}

void erg__ledger_post_cpus(erg_ledger *ledger, const erg_cpu_sample *cpus)
{
    uv_mutex_lock(&ledger->lock);
    int64_t now_ns = erg__os_monotonic_ns();
    for (size_t i = 0; i < ledger->count; i++) {
        const erg_sensor *sensor = &ledger->roster->sensors[i];
        if (sensor->kind == ERG_SENSOR_GPU)
            continue;
        erg_spans spans = erg__timeline_take_dated(&ledger->timelines[i], now_ns,
                                                   erg__sensor_counter(sensor, cpus));
        credit(ledger, i, &spans);
    }
    announce(ledger);
    uv_mutex_unlock(&ledger->lock);
}

void erg__ledger_await_first(erg_ledger *ledger, size_t sensors, int64_t until_ns)
{
    uv_mutex_lock(&ledger->lock);
    while (ledger->posted < sensors && wait_on(ledger, &ledger->news, until_ns))
        continue;
    uv_mutex_unlock(&ledger->lock);
}

void erg__ledger_close(erg_ledger *ledger, int64_t until_ns)
{
    uv_mutex_lock(&ledger->lock);
    int64_t now_ns = erg__os_monotonic_ns();
    erg__pending_set_all_apart(&ledger->pending);
    for (erg_window *window = ledger->pending.apart; window; window = window->next)
        window->time.by_ns = erg__earlier(window->time.by_ns, now_ns);
    ledger->first_end_ns = 0;
    while (!settle_all(ledger) && wait_on(ledger, &ledger->news, until_ns))
        continue;
    ledger->closed = true;
    announce(ledger);
    uv_cond_broadcast(&ledger->turns);
    uv_mutex_unlock(&ledger->lock);
}

/* ---- Windows. Their times are taken under the lock, so no span that was credited lies ahead. */

erg_status erg__ledger_begin(erg_ledger *ledger, erg_window **window)
{
    erg_window *self = is_inherited(ledger) ? NULL : erg__window_new(ledger->count);
    if (!self)
        return ERG_FAILED;
    self->ledger = ledger;
    self->start_wall_ns = erg__os_wall_ns();
    uv_mutex_lock(&ledger->lock);
    ledger->references++;
    erg__pending_add(&ledger->pending, self);
    self->time = (erg_bracket){erg__os_monotonic_ns(), ERG_OPEN_END};
    uv_mutex_unlock(&ledger->lock);
    *window = self;
    return ERG_OK;
}

erg_status erg_window_end(erg_window *window)
{
    if (!window || is_inherited(window->ledger))
        return window ? ERG_FAILED : ERG_INVALID;
    uv_mutex_lock(&window->ledger->lock);
    erg__pending_set_apart(&window->ledger->pending, window);
    bool open = window->time.by_ns == ERG_OPEN_END;
    if (open)
        window->time.by_ns = erg__os_monotonic_ns();
    window->ledger->first_end_ns = erg__earlier(window->ledger->first_end_ns, window->time.by_ns);
    uv_mutex_unlock(&window->ledger->lock);
    return open ? ERG_OK : ERG_INVALID;
}

static void await_final(erg_ledger *self, erg_window *window, int timeout_ms)
{
    int64_t now_ns = erg__os_monotonic_ns(), wait_ns = timeout_ms * ERG_NS_PER_MS;
    int64_t until_ns = now_ns + (timeout_ms < 0 ? LONGEST_WAIT_NS : wait_ns);
    while (!settle(self, window, horizon_ns(self, now_ns), now_ns) &&
           wait_on(self, &self->news, until_ns))
        now_ns = erg__os_monotonic_ns();
}

static void fill(erg_ledger *self, const erg_window *window, erg_result *result)
{
    int64_t now_ns = erg__os_monotonic_ns();
    erg_bracket time = {window->time.after_ns, erg__earlier(window->time.by_ns, now_ns)};
    memcpy(result->tallies, window->tallies, self->count * sizeof(erg_tally));
    result->final = !window->link;
    if (!result->final)
        finish(self, result->tallies, time, now_ns);
    result->elapsed_ns = erg__width_ns(time);
    result->start_wall_ns = window->start_wall_ns;
    result->total.peak_w = window->peak_w;
}

erg_status erg_window_result(erg_window *window, int timeout_ms, const erg_result **result)
{
    if (result)
        *result = NULL;
    if (!window || !result)
        return ERG_INVALID;
    erg_ledger *ledger = window->ledger;
    erg_result *made = is_inherited(ledger) ? NULL : erg__result_new(ledger->roster);
    if (!made)
        return ERG_FAILED;
    uv_mutex_lock(&ledger->lock);
    erg__pending_set_apart(&ledger->pending, window);
    if (window->time.by_ns != ERG_OPEN_END)
        await_final(ledger, window, timeout_ms);
    fill(ledger, window, made);
    uv_mutex_unlock(&ledger->lock);
    if (erg__result_add_up(made))
        *result = made;
    else
        erg_result_release(made);
    return *result ? ERG_OK : ERG_FAILED;
}

void erg_window_release(erg_window *window)
{
    if (!window || is_inherited(window->ledger))
        return;
    uv_mutex_lock(&window->ledger->lock);
    if (window->link)
        erg__pending_remove(&window->ledger->pending, window);
    unlock_and_release(window->ledger);
    free(window);
}
