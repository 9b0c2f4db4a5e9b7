#include "energy/history.h"

#include "energy/gauge.h"
#include "energy/series.h"
#include "os/fork.h"
#include "os/os.h"

#include <math.h>
#include <stdlib.h>

/* 6 MiB, and at least three hours of steps of 0.1 s. */
#define MOST_SPANS ((size_t)1 << 18)

/* A reading that is this late is not coming. */
#define OVERDUE_NS (2 * ERG_SILENCE_NS)

/* The wall clock has been set, or the machine has slept. */
#define CLOCK_STEP_NS (50 * ERG_NS_PER_MS)

/* Times further off than 130 years are as good as endless, and cannot overflow. */
#define ENDLESS_S 4.1e9

typedef struct {
    erg_series samples[ERG_GAUGE_COUNT], spans;
    int64_t sampled_ns[ERG_GAUGE_COUNT], posted_ns;
    erg_value outlook_w;
} track;

struct erg_history {
    atomic_uint references;
    uint64_t generation;
    erg_roster *roster;
    erg_recording recording;

    uv_mutex_t lock;   /* for all that follows */
    int64_t epoch_ns;  /* the wall clock less the monotonic one */
    int64_t closed_ns; /* or 0 */
    track tracks[];    /* by sensor */
};

erg_history *erg__history_new(erg_roster *roster, const erg_recording *recording)
{
    erg_history *self = calloc(1, sizeof *self + roster->sensor_count * sizeof(track));
    if (!self || uv_mutex_init(&self->lock) != 0) {
        free(self);
        return NULL;
    }
    atomic_init(&self->references, 1);
    self->generation = erg__os_generation();
    self->roster = erg__roster_retain(roster);
    self->recording = *recording;
    return self;
}

erg_history *erg__history_retain(erg_history *history)
{
    atomic_fetch_add(&history->references, 1);
    return history;
}

void erg_history_release(erg_history *history)
{
    if (!history || erg__os_generation() != history->generation ||
        atomic_fetch_sub(&history->references, 1) > 1)
        return;
    for (size_t i = 0; i < history->roster->sensor_count; i++) {
        erg__series_free(&history->tracks[i].spans);
        for (int gauge = 0; gauge < ERG_GAUGE_COUNT; gauge++)
            erg__series_free(&history->tracks[i].samples[gauge]);
    }
    erg__roster_release(history->roster);
    uv_mutex_destroy(&history->lock);
    free(history);
}

/* ---- Time. Points are on the monotonic clock, and callers on the wall's. ---- */

/* Returns the present. The epoch moves only with the clock, so that a sample keeps its time. */
static int64_t lock(erg_history *self)
{
    uv_mutex_lock(&self->lock);
    if (self->closed_ns)
        return self->closed_ns;
    int64_t before_ns = erg__os_monotonic_ns(), wall_ns = erg__os_wall_ns();
    int64_t now_ns = erg__os_monotonic_ns();
    if (wall_ns - before_ns < self->epoch_ns - CLOCK_STEP_NS ||
        wall_ns - now_ns > self->epoch_ns + CLOCK_STEP_NS)
        self->epoch_ns = wall_ns - now_ns;
    return now_ns;
}

/* A double holds a date to 0.24 microseconds, so whole ones come back as they went out. */
static int64_t to_microseconds(int64_t ns)
{
    return ns - ns % 1000;
}

static double to_date(const erg_history *self, int64_t at_ns)
{
    return erg__seconds(at_ns + to_microseconds(self->epoch_ns));
}

static int64_t from_date(const erg_history *self, double date)
{
    date = date > ENDLESS_S ? ENDLESS_S : date < -ENDLESS_S ? -ENDLESS_S : date;
    return to_microseconds((int64_t)(date * 1e9) + 500) - to_microseconds(self->epoch_ns);
}

/* ---- Recording ---- */

void erg__history_add_sample(erg_history *history, size_t sensor, int gauge, erg_value value)
{
    if (!history || !(history->recording.gauges >> gauge & 1))
        return;
    track *own = &history->tracks[sensor];
    size_t limit = history->recording.most_samples;
    int64_t now_ns = to_microseconds(lock(history));
    int64_t due_ns = to_microseconds(own->sampled_ns[gauge] + history->recording.interval_ns);
    if (!history->closed_ns) {
        if (own->sampled_ns[gauge] && now_ns > due_ns + OVERDUE_NS)
            erg__series_add_sample(&own->samples[gauge], limit,
                                   (erg_point){due_ns, erg__missing(ERG_STALLED)});
        erg__series_add_sample(&own->samples[gauge], limit, (erg_point){now_ns, value});
        own->sampled_ns[gauge] = now_ns;
    }
    uv_mutex_unlock(&history->lock);
}

void erg__history_add_progress(erg_history *history, size_t sensor, const erg_progress *progress)
{
    if (!history)
        return;
    track *own = &history->tracks[sensor];
    own->posted_ns = lock(history);
    own->outlook_w = progress->outlook_w;
    for (size_t i = 0; i < progress->spans.count; i++)
        erg__series_add_span(&own->spans, MOST_SPANS, &progress->spans.spans[i]);
    uv_mutex_unlock(&history->lock);
}

void erg__history_close(erg_history *history)
{
    if (!history)
        return;
    history->closed_ns = lock(history);
    uv_mutex_unlock(&history->lock);
}

/* ---- Questions ---- */

static erg_status find_track(erg_history *self, size_t row, const track **found)
{
    if (!self || row >= self->roster->tables[ERG_SENSOR_GPU].count)
        return ERG_INVALID;
    *found = &self->tracks[self->roster->tables[ERG_SENSOR_GPU].rows[row].sensor];
    return erg__os_generation() == self->generation ? ERG_OK : ERG_FAILED;
}

static erg_status find_samples(erg_history *self, size_t row, int gauge, const track **found)
{
    erg_status status = find_track(self, row, found);
    return status == ERG_OK && (gauge < 0 || !(self->recording.gauges >> gauge & 1)) ? ERG_INVALID
                                                                                     : status;
}

erg_status erg_history_samples(erg_history *history, size_t row, const char *key, double from,
                               double to, double *pairs, size_t capacity, size_t *count)
{
    const track *own;
    int gauge = erg__gauge_named(key);
    erg_status status = find_samples(history, row, gauge, &own);
    if (status != ERG_OK || !count || (capacity && !pairs) || isnan(from) || isnan(to))
        return status == ERG_OK ? ERG_INVALID : status;
    const erg_series *series = &own->samples[gauge];
    lock(history);
    size_t end = erg__series_until(series, from_date(history, to)), found = 0;
    for (size_t i = erg__series_until(series, from_date(history, from) - 1); i < end; i++) {
        const erg_point *point = erg__series_at(series, i);
        if (erg__known(point->value) && found++ < capacity) {
            *pairs++ = to_date(history, point->at_ns);
            *pairs++ = point->value.real;
        }
    }
    uv_mutex_unlock(&history->lock);
    *count = found;
    return ERG_OK;
}

static erg_value value_at(const erg_history *self, const track *own, int gauge, int64_t at_ns)
{
    const erg_series *series = &own->samples[gauge];
    if (series->count == 0)
        return erg__missing(ERG_TOO_SOON);
    if (at_ns > own->sampled_ns[gauge] + self->recording.interval_ns + OVERDUE_NS)
        return erg__missing(ERG_STALLED);
    size_t until = erg__series_until(series, at_ns);
    if (until == 0 && series->count == self->recording.most_samples)
        return erg__missing(ERG_GONE);
    return erg__series_at(series, until ? until - 1 : 0)->value;
}

erg_status erg_history_value(erg_history *history, size_t row, const char *key, double time,
                             double *value)
{
    const track *own;
    int gauge = erg__gauge_named(key);
    erg_status status = find_samples(history, row, gauge, &own);
    if (status != ERG_OK || !value || isnan(time))
        return status == ERG_OK ? ERG_INVALID : status;
    int64_t now_ns = lock(history);
    erg_value found = value_at(history, own, gauge, erg__earlier(from_date(history, time), now_ns));
    uv_mutex_unlock(&history->lock);
    if (erg__known(found))
        *value = found.real;
    return found.status;
}

/* What no span has reached yet is extrapolated, as in a window. */
static erg_sum energy_in(const track *own, erg_bracket time)
{
    const erg_series *spans = &own->spans;
    if (spans->count == 0)
        return (erg_sum){erg__is_reason(own->outlook_w.status) ? own->outlook_w.status
                                                               : ERG_UNSUPPORTED, 0, 0};
    if (time.by_ns <= erg__later(time.after_ns, spans->points[0].at_ns))
        return (erg_sum){.status = ERG_NONE};
    erg_sum sum = erg__series_sum(spans, time);
    int64_t left_ns = time.by_ns - erg__later(time.after_ns, spans->points[spans->count - 1].at_ns);
    if (sum.status == ERG_OK && left_ns > 0) {
        sum.status = time.by_ns > own->posted_ns + OVERDUE_NS ? ERG_STALLED : own->outlook_w.status;
        sum.joules += own->outlook_w.real * erg__seconds(left_ns);
        sum.estimated_j += own->outlook_w.real * erg__seconds(left_ns);
    }
    return sum.status == ERG_OK && sum.joules == 0 ? (erg_sum){.status = ERG_FAILED} : sum;
}

erg_status erg_history_energy(erg_history *history, size_t row, double from, double to,
                              double *joules, double *estimated_j)
{
    const track *own;
    erg_status status = find_track(history, row, &own);
    if (status != ERG_OK || !joules || isnan(from) || isnan(to))
        return status == ERG_OK ? ERG_INVALID : status;
    int64_t now_ns = lock(history);
    erg_bracket time = {from_date(history, from), erg__earlier(from_date(history, to), now_ns)};
    erg_sum sum = energy_in(own, time);
    uv_mutex_unlock(&history->lock);
    if (sum.status == ERG_OK)
        *joules = sum.joules;
    if (sum.status == ERG_OK && estimated_j)
        *estimated_j = sum.estimated_j;
    return sum.status;
}
