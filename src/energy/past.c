#include "energy/past.h"

#include "energy/course.h"
#include "energy/gauge.h"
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
    erg_course samples[ERG_GAUGE_COUNT], spans;
    int64_t sampled_ns[ERG_GAUGE_COUNT], posted_ns;
    erg_value outlook_w;
} track;

struct erg_past {
    atomic_uint references;
    uint64_t generation;
    erg_roster *roster;
    erg_past_options recording;

    uv_mutex_t lock;   /* for all that follows */
    int64_t epoch_ns;  /* the wall clock less the monotonic one */
    int64_t closed_ns; /* or 0 */
    track tracks[];    /* by sensor */
};

erg_past *erg__past_new(erg_roster *roster, const erg_past_options *recording)
{
    erg_past *self = calloc(1, sizeof *self + roster->sensor_count * sizeof(track));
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

erg_past *erg__past_retain(erg_past *past)
{
    atomic_fetch_add(&past->references, 1);
    return past;
}

void erg_past_release(erg_past *past)
{
    if (!past || erg__os_generation() != past->generation ||
        atomic_fetch_sub(&past->references, 1) > 1)
        return;
    for (size_t i = 0; i < past->roster->sensor_count; i++) {
        erg__course_free(&past->tracks[i].spans);
        for (int gauge = 0; gauge < ERG_GAUGE_COUNT; gauge++)
            erg__course_free(&past->tracks[i].samples[gauge]);
    }
    erg__roster_release(past->roster);
    uv_mutex_destroy(&past->lock);
    free(past);
}

/* ---- Time. Points are on the monotonic clock, and callers on the wall's. ---- */

/* Returns the present. The epoch moves only with the clock, so that a sample keeps its time. */
static int64_t lock(erg_past *self)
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

static double to_date(const erg_past *self, int64_t at_ns)
{
    return erg__seconds(at_ns + to_microseconds(self->epoch_ns));
}

static bool is_date(double date)
{
    return date <= HUGE_VAL; /* not NaN */
}

static int64_t from_date(const erg_past *self, double date)
{
    date = date > ENDLESS_S ? ENDLESS_S : date < -ENDLESS_S ? -ENDLESS_S : date;
    return to_microseconds((int64_t)(date * 1e9) + 500) - to_microseconds(self->epoch_ns);
}

/* ---- Recording ---- */

void erg__past_add_sample(erg_past *past, size_t sensor, int gauge, erg_value value)
{
    if (!past || !(past->recording.gauges >> gauge & 1))
        return;
    track *own = &past->tracks[sensor];
    size_t limit = past->recording.most_samples;
    int64_t now_ns = to_microseconds(lock(past));
    int64_t due_ns = to_microseconds(own->sampled_ns[gauge] + past->recording.interval_ns);
    if (!past->closed_ns) {
        if (own->sampled_ns[gauge] && now_ns > due_ns + OVERDUE_NS)
            erg__course_add_sample(&own->samples[gauge], limit,
                                   (erg_waypoint){due_ns, erg__missing(ERG_STALLED)});
        erg__course_add_sample(&own->samples[gauge], limit, (erg_waypoint){now_ns, value});
        own->sampled_ns[gauge] = now_ns;
    }
    uv_mutex_unlock(&past->lock);
}

void erg__past_add_posted(erg_past *past, size_t sensor, const erg_posted *posted)
{
    if (!past)
        return;
    track *own = &past->tracks[sensor];
    own->posted_ns = lock(past);
    own->outlook_w = posted->outlook_w;
    for (size_t i = 0; i < posted->spans.count; i++)
        erg__course_add_span(&own->spans, MOST_SPANS, &posted->spans.spans[i]);
    uv_mutex_unlock(&past->lock);
}

void erg__past_close(erg_past *past)
{
    if (!past)
        return;
    past->closed_ns = lock(past);
    uv_mutex_unlock(&past->lock);
}

/* ---- Questions ---- */

static erg_status find_track(erg_past *self, size_t row, const track **found)
{
    if (!self || row >= self->roster->tables[ERG_SENSOR_GPU].count)
        return ERG_INVALID;
    *found = &self->tracks[self->roster->tables[ERG_SENSOR_GPU].rows[row].sensor];
    return erg__os_generation() == self->generation ? ERG_OK : ERG_FAILED;
}

static erg_status find_samples(erg_past *self, size_t row, int gauge, const track **found)
{
    erg_status status = find_track(self, row, found);
    return status == ERG_OK && (gauge < 0 || !(self->recording.gauges >> gauge & 1)) ? ERG_INVALID
                                                                                     : status;
}

erg_status erg_past_samples(erg_past *past, size_t row, const char *key, double from, double to,
                            double *pairs, size_t capacity, size_t *count)
{
    const track *own;
    int gauge = erg__gauge_named(key);
    erg_status status = find_samples(past, row, gauge, &own);
    if (status != ERG_OK || !count || (capacity && !pairs) || !is_date(from) || !is_date(to))
        return status == ERG_OK ? ERG_INVALID : status;
    const erg_course *course = &own->samples[gauge];
    lock(past);
    size_t end = erg__course_until(course, from_date(past, to)), found = 0;
    for (size_t i = erg__course_until(course, from_date(past, from) - 1); i < end; i++) {
        const erg_waypoint *point = erg__course_at(course, i);
        if (erg__known(point->value) && found++ < capacity) {
            *pairs++ = to_date(past, point->at_ns);
            *pairs++ = point->value.real;
        }
    }
    uv_mutex_unlock(&past->lock);
    *count = found;
    return ERG_OK;
}

static erg_value value_at(const erg_past *self, const track *own, int gauge, int64_t at_ns)
{
    const erg_course *course = &own->samples[gauge];
    if (course->count == 0)
        return erg__missing(ERG_TOO_SOON);
    if (at_ns > own->sampled_ns[gauge] + self->recording.interval_ns + OVERDUE_NS)
        return erg__missing(ERG_STALLED);
    size_t until = erg__course_until(course, at_ns);
    if (until == 0 && course->count == self->recording.most_samples)
        return erg__missing(ERG_GONE);
    return erg__course_at(course, until ? until - 1 : 0)->value;
}

erg_status erg_past_value(erg_past *past, size_t row, const char *key, double time, double *value)
{
    const track *own;
    int gauge = erg__gauge_named(key);
    erg_status status = find_samples(past, row, gauge, &own);
    if (status != ERG_OK || !value || !is_date(time))
        return status == ERG_OK ? ERG_INVALID : status;
    int64_t now_ns = lock(past);
    erg_value found = value_at(past, own, gauge, erg__earlier(from_date(past, time), now_ns));
    uv_mutex_unlock(&past->lock);
    if (erg__known(found))
        *value = found.real;
    return found.status;
}

/* What no span has reached yet is extrapolated, as in a window. */
static erg_sum energy_in(const track *own, erg_bracket time)
{
    const erg_course *spans = &own->spans;
    if (spans->count == 0)
        return (erg_sum){
            erg__is_reason(own->outlook_w.status) ? own->outlook_w.status : ERG_UNSUPPORTED, 0, 0};
    if (time.by_ns <= erg__later(time.after_ns, spans->points[0].at_ns))
        return (erg_sum){.status = ERG_NONE};
    erg_sum sum = erg__course_sum(spans, time);
    int64_t left_ns = time.by_ns - erg__later(time.after_ns, spans->points[spans->count - 1].at_ns);
    if (sum.status == ERG_OK && left_ns > 0) {
        sum.status = time.by_ns > own->posted_ns + OVERDUE_NS ? ERG_STALLED : own->outlook_w.status;
        sum.joules += own->outlook_w.real * erg__seconds(left_ns);
        sum.estimated_j += own->outlook_w.real * erg__seconds(left_ns);
    }
    return sum.status == ERG_OK && sum.joules == 0 ? (erg_sum){.status = ERG_FAILED} : sum;
}

erg_status erg_past_energy(erg_past *past, size_t row, double from, double to, double *joules,
                           double *estimated_j)
{
    const track *own;
    erg_status status = find_track(past, row, &own);
    if (status != ERG_OK || !joules || !is_date(from) || !is_date(to))
        return status == ERG_OK ? ERG_INVALID : status;
    int64_t now_ns = lock(past);
    erg_bracket time = {from_date(past, from), erg__earlier(from_date(past, to), now_ns)};
    erg_sum sum = energy_in(own, time);
    uv_mutex_unlock(&past->lock);
    if (sum.status == ERG_OK)
        *joules = sum.joules;
    if (sum.status == ERG_OK && estimated_j)
        *estimated_j = sum.estimated_j;
    return sum.status;
}
