#include "energy/timeline.h"

#include "core/arithmetic.h"

#include <math.h>

/* Sampling power and looking at the counter now and then stay under 40 calls a second. */
#define SAMPLE_GAP_NS (30 * ERG_NS_PER_MS)
#define RETRY_GAP_NS (250 * ERG_NS_PER_MS)
#define UNSUPPORTED_GAP_NS (60 * ERG_NS_PER_S)

/* A power sensor is renewed at least this often, so by then an equal sample is a new one. */
#define RENEWAL_NS (110 * ERG_NS_PER_MS)
#define OVERDUE_NS (150 * ERG_NS_PER_MS)
#define MOST_WATTS 20000.0

enum { BOTH = ERG_SENSE_COUNTER | ERG_SENSE_POWER };

/* ---- Spans ---- */

static void add_gap(erg_timeline *self, int64_t to_ns, erg_spans *out)
{
    if (to_ns <= self->covered_ns)
        return;
    erg_status reason = erg__is_reason(self->status) ? self->status : ERG_STALLED;
    out->spans[out->count++] = (erg_span){self->covered_ns, to_ns, .status = reason};
    self->covered_ns = self->summed_ns = to_ns;
    self->summed_j = 0;
}

/* What lies before the end of the last span is cut off. */
static void add_span(erg_timeline *self, erg_span span, erg_spans *out)
{
    if (span.to_ns <= self->covered_ns)
        return;
    double watts = span.joules / erg__seconds(span.to_ns - span.from_ns);
    if (span.from_ns < self->covered_ns)
        span.joules = watts * erg__seconds(span.to_ns - self->covered_ns);
    span.from_ns = self->covered_ns;
    span.status = ERG_OK;
    span.change_w = erg__known(self->last_w) ? fabs(watts - self->last_w.real) : 0;
    /* A burst across a step raises two spans alike. */
    if (erg__known(self->earlier_w) && span.method == ERG_COUNTER)
        span.change_w = erg__larger(span.change_w, watts - self->earlier_w.real);
    out->spans[out->count++] = span;

    self->earlier_w = self->last_w;
    self->last_w = erg__real(watts);
    self->highest_w = erg__larger(self->highest_w, watts);
    self->covered_ns = self->summed_ns = span.to_ns;
    self->summed_j = 0;
}

static void add_steps(erg_timeline *self, erg_bracket from, erg_bracket to, uint64_t gained_uj,
                      erg_spans *out)
{
    erg_span span = {erg__middle_ns(from),
                     erg__middle_ns(to),
                     .method = ERG_COUNTER,
                     .joules = (double)gained_uj / 1e6,
                     .from_slack_ns = erg__width_ns(from) / 2,
                     .to_slack_ns = erg__width_ns(to) / 2};
    add_span(self, span, out);
}

/* ---- The counter ---- */

/* False if it was reset, or has leapt. */
static bool gain_of(const erg_timeline *self, int64_t now_ns, const erg_sensors *sensors,
                    uint64_t *gain_uj)
{
    *gain_uj = sensors->count_uj - self->count_uj;
    double since_s = erg__seconds(now_ns - self->moved_ns);
    if (sensors->count_uj >= self->count_uj)
        return (double)*gain_uj / 1e6 <= MOST_WATTS * (since_s + erg__seconds(ERG_SILENCE_NS));
    /* A reset that passed for a wrap would add energy; the reverse costs only a little accuracy. */
    *gain_uj += sensors->wrap_uj;
    return self->count_uj < sensors->wrap_uj &&
           (double)*gain_uj / 1e6 <= 2 * self->highest_w * since_s;
}

static void start_counting(erg_timeline *self, erg_bracket read, uint64_t count_uj, erg_spans *out)
{
    add_gap(self, read.by_ns, out);
    self->integrating = self->count_dated = self->holding = self->stands_still = false;
    self->has_count = true;
    self->count_uj = count_uj;
    self->unspent_uj = 0;
    self->step = read;
    self->moved_ns = read.by_ns;
    self->rhythm = (erg_rhythm){0};
    erg_bracket unused;
    erg__rhythm_hear(&self->rhythm, read, false, &unused);
}

/* The first count dates from a step that nobody saw, a whole number of periods before the first
 * that was seen. So that one is held back until a second has shown the period. The number is the
 * least that the longest possible period allows: with a period that is a little too short, one
 * step's energy would pass for that of two. */
static erg_bracket step_before(erg_bracket read, erg_bracket first, erg_bracket second)
{
    int64_t period_ns = erg__later(erg__middle_ns(second) - erg__middle_ns(first), 1);
    int64_t longest_ns = erg__later(second.by_ns - first.after_ns, 1);
    int64_t back = erg__later((first.after_ns - read.by_ns + longest_ns - 1) / longest_ns, 1);
    int64_t slack_ns = (erg__width_ns(first) * (back + 1) + erg__width_ns(second) * back) / 2;
    int64_t at_ns = erg__earlier(erg__middle_ns(first) - back * period_ns, read.by_ns);
    return (erg_bracket){at_ns - slack_ns, at_ns + slack_ns};
}

static void take_step(erg_timeline *self, erg_bracket step, erg_spans *out)
{
    if (!self->count_dated && !self->holding) {
        self->holding = true;
        self->first_w = self->last_w;
        self->held_step = step;
        self->held_uj = self->unspent_uj;
        self->unspent_uj = 0;
        return;
    }
    if (!self->count_dated) {
        erg_bracket unseen = step_before(self->step, self->held_step, step);
        self->last_w = self->first_w;
        add_steps(self, unseen, self->held_step, self->held_uj, out);
        self->step = self->held_step;
        self->count_dated = true;
    }
    if (erg__middle_ns(step) <= erg__middle_ns(self->step))
        return;
    add_steps(self, self->step, step, self->unspent_uj, out);
    self->step = step;
    self->unspent_uj = 0;
}

/* False if the counter cannot be followed any further. */
static bool follow_counter(erg_timeline *self, erg_bracket read, const erg_sensors *sensors,
                           erg_spans *out)
{
    bool silent = read.by_ns - self->moved_ns > ERG_SILENCE_NS;
    /* Once it can be read again, it will tell what was used meanwhile. */
    if (sensors->counter != ERG_OK)
        return self->has_count && !(silent && erg__known(sensors->power_w));
    if (!self->has_count) {
        start_counting(self, read, sensors->count_uj, out);
        return true;
    }
    uint64_t gain_uj;
    if (!gain_of(self, read.by_ns, sensors, &gain_uj))
        return false;
    self->count_uj = sensors->count_uj;
    self->unspent_uj += gain_uj;
    self->moved_ns = gain_uj ? read.by_ns : self->moved_ns;
    erg_bracket step;
    if (erg__rhythm_hear(&self->rhythm, read, gain_uj > 0, &step))
        take_step(self, step, out);
    self->stands_still = silent && gain_uj == 0;
    return !self->stands_still;
}

/* ---- Power ---- */

static void sum_power(erg_timeline *self, double watts, int64_t to_ns)
{
    if (to_ns <= self->summed_ns || to_ns - self->summed_ns > ERG_SILENCE_NS)
        return;
    self->summed_j += watts * erg__seconds(to_ns - self->summed_ns);
    self->summed_ns = to_ns;
}

/* A sensor tells of the time before it was renewed, so each new value is credited backward. */
static void integrate(erg_timeline *self, int64_t now_ns, double watts, bool flush, erg_spans *out)
{
    if (self->covered_ns == 0 || now_ns - self->summed_ns > ERG_SILENCE_NS) {
        add_gap(self, now_ns, out);
        self->last_w = erg__real(watts);
        return;
    }
    bool renewed = erg__known(self->sample_w) && watts != self->sample_w.real;
    if (!flush && !renewed && now_ns - self->covered_ns < RENEWAL_NS)
        return;
    int64_t slack_ns = renewed && !flush ? (now_ns - self->sampled_ns) / 2 : 0;
    sum_power(self, watts, now_ns - slack_ns);
    add_span(self,
             (erg_span){self->covered_ns, self->summed_ns, .method = ERG_INTEGRATED,
                        .joules = self->summed_j},
             out);
}

/* Integrates until the counter is seen to move again. What it gained meanwhile is not used. */
static void follow_power(erg_timeline *self, erg_bracket read, const erg_sensors *sensors,
                         erg_spans *out)
{
    bool counts = sensors->counter == ERG_OK;
    bool moves = counts && self->has_count && sensors->count_uj > self->count_uj;
    if (erg__known(sensors->power_w))
        integrate(self, read.by_ns, sensors->power_w.real, moves, out);
    if (moves)
        start_counting(self, read, sensors->count_uj, out);
    if (counts) {
        self->has_count = true;
        self->count_uj = sensors->count_uj;
    }
}

/* ---- Readings ---- */

static bool is_holding(const erg_timeline *self)
{
    return self->holding && !self->count_dated && !self->integrating;
}

static erg_status status_of(const erg_timeline *self, const erg_sensors *sensors)
{
    erg_status counter = sensors->counter, power = sensors->power_w.status;
    if (!self->integrating)
        return power == ERG_OK ? ERG_OK : counter;
    if (power == ERG_OK || (power != ERG_UNSUPPORTED && power != ERG_UNREAD))
        return power;
    if (counter == ERG_UNREAD)
        return self->status == ERG_OK ? ERG_FAILED : self->status;
    return counter == ERG_OK ? ERG_FAILED : counter;
}

static void plan(erg_timeline *self, int64_t now_ns, erg_status counter)
{
    if (counter != ERG_UNREAD)
        self->counter_due_ns =
            now_ns + (counter == ERG_UNSUPPORTED ? UNSUPPORTED_GAP_NS : RETRY_GAP_NS);
    bool failing = self->status != ERG_OK && erg__timeline_trouble(self, now_ns) != ERG_OK;
    if (failing || self->integrating || counter != ERG_OK) {
        self->due_ns = now_ns + (failing ? RETRY_GAP_NS : SAMPLE_GAP_NS);
        bool resting = !failing && self->integrating && self->due_ns < self->counter_due_ns;
        self->wanted = resting ? ERG_SENSE_POWER : BOTH;
        return;
    }
    /* While a step is overdue, power is sampled too, in case it never comes. */
    self->due_ns = self->rhythm.due_ns;
    int64_t patience_ns = erg__later(OVERDUE_NS, erg__rhythm_period_ns(&self->rhythm) * 3 / 2);
    bool samples = self->due_ns - self->moved_ns > patience_ns &&
                   self->due_ns - self->sampled_ns >= SAMPLE_GAP_NS;
    /* The step that is held back makes no span, so a sample keeps estimates up with the load. */
    samples = samples || (is_holding(self) && self->sampled_ns < self->moved_ns);
    self->wanted = samples ? BOTH : ERG_SENSE_COUNTER;
}

erg_spans erg__timeline_take(erg_timeline *timeline, erg_bracket read, const erg_sensors *sensors)
{
    erg_spans out = {0};
    erg_value power_w = sensors->power_w;
    bool was_integrating = timeline->integrating;
    if (!was_integrating && !follow_counter(timeline, read, sensors, &out)) {
        timeline->integrating = true;
        timeline->count_uj = sensors->counter == ERG_OK ? sensors->count_uj : timeline->count_uj;
    }
    if (timeline->integrating)
        follow_power(timeline, read, sensors, &out);
    else if (erg__known(power_w))
        sum_power(timeline, power_w.real, read.by_ns);

    if (power_w.status != ERG_UNREAD) {
        timeline->sample_w = power_w;
        timeline->sampled_ns = read.by_ns;
    }
    if ((!erg__known(timeline->last_w) || is_holding(timeline)) && erg__known(power_w))
        timeline->last_w = power_w;
    /* Where the counter has just given out, power has not been asked for yet. */
    if (!timeline->integrating || power_w.status != ERG_UNREAD)
        timeline->status = status_of(timeline, sensors);
    if (timeline->status == ERG_OK)
        timeline->heard_ns = read.by_ns;
    plan(timeline, read.by_ns, sensors->counter);
    return out;
}

erg_spans erg__timeline_take_dated(erg_timeline *timeline, int64_t now_ns, erg_counter counter_uj)
{
    erg_spans out = {0};
    int64_t at_ns = erg__earlier(counter_uj.at_ns, now_ns);
    if (counter_uj.status != ERG_OK) {
        timeline->status = erg__is_reason(counter_uj.status) ? counter_uj.status : ERG_UNSUPPORTED;
        /* Through any other failure it goes on counting. */
        timeline->has_count = timeline->has_count && counter_uj.status != ERG_LOST;
    } else if (timeline->has_count && counter_uj.count == timeline->count_uj) {
        /* No news is not the same as no power, and after long the count cannot be trusted. */
        timeline->stands_still = at_ns - timeline->covered_ns > 2 * ERG_SILENCE_NS;
        if (now_ns - timeline->heard_ns > 2 * ERG_SILENCE_NS)
            timeline->status = ERG_STALLED;
    } else if (at_ns > timeline->covered_ns) {
        erg_bracket from = {timeline->covered_ns, timeline->covered_ns}, to = {at_ns, at_ns};
        if (timeline->has_count && counter_uj.count > timeline->count_uj && !timeline->stands_still)
            add_steps(timeline, from, to, counter_uj.count - timeline->count_uj, &out);
        else
            add_gap(timeline, at_ns, &out);
        timeline->has_count = true;
        timeline->stands_still = false;
        timeline->count_uj = counter_uj.count;
        timeline->status = ERG_OK;
        timeline->heard_ns = now_ns;
    } else if (now_ns - timeline->heard_ns > 2 * ERG_SILENCE_NS) {
        timeline->status = ERG_STALLED;
    }
    return out;
}

erg_status erg__timeline_trouble(const erg_timeline *timeline, int64_t now_ns)
{
    if (timeline->asking_ns && now_ns - timeline->asking_ns > ERG_SILENCE_NS)
        return ERG_STALLED;
    if (timeline->status == ERG_UNREAD)
        return ERG_STALLED;
    /* A plain error may be a passing one. */
    bool recent = timeline->heard_ns && now_ns - timeline->heard_ns <= ERG_SILENCE_NS;
    return timeline->status == ERG_FAILED && recent && !timeline->stands_still ? ERG_OK
                                                                               : timeline->status;
}
