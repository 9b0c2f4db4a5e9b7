/* Each step that is caught between two readings bounds the beat's period and phase. Together they
 * say when the next can come; polling at the ends and the middle of that range halves it, until it
 * is as narrow as the timer and the counter allow. */
#include "energy/rhythm.h"

#include "core/arithmetic.h"

#include <float.h>
#include <string.h>

#define LISTENING_GAP_NS ERG_NS_PER_MS
#define RESTLESS_GAP_NS (30 * ERG_NS_PER_MS)
#define FORGIVEN_NS (60 * ERG_NS_PER_S)
#define RACING_GAP_NS (50 * ERG_NS_PER_MS)
#define LONGEST_GAP_NS (250 * ERG_NS_PER_MS)
#define MARGIN_NS (ERG_NS_PER_MS / 4)
#define LEAST_JITTER_NS (ERG_NS_PER_MS / 20)

/* Watching for a step takes three calls, so of a faster counter's steps some are let pass. */
#define WATCH_EVERY_NS (75 * ERG_NS_PER_MS)
#define SHORTEST_PERIOD_NS (4 * ERG_NS_PER_MS)
enum { CHANGES_BEFORE_RACING = 12, MOST_DOUBTS = 2 };

static double period_ns(const erg_rhythm *self)
{
    return (self->shortest_ns + self->longest_ns) / 2;
}

int64_t erg__rhythm_period_ns(const erg_rhythm *rhythm)
{
    return rhythm->state == ERG_LOCKED ? (int64_t)period_ns(rhythm) : 0;
}

static int64_t last_number(const erg_rhythm *self)
{
    return self->steps[self->count - 1].number;
}

static void remember(erg_rhythm *self, int64_t number, erg_bracket when)
{
    if (self->count == ERG_RHYTHM_MEMORY)
        memmove(self->steps, self->steps + 1, --self->count * sizeof *self->steps);
    self->steps[self->count].number = number;
    self->steps[self->count++].when = when;
}

/* Whether any period fits all the steps, given that much jitter. */
static bool bound_period(erg_rhythm *self, int64_t jitter_ns)
{
    self->jitter_ns = jitter_ns;
    self->shortest_ns = 0;
    self->longest_ns = DBL_MAX;
    for (size_t late = 1; late < self->count; late++) {
        for (size_t early = 0; early < late; early++) {
            erg_bracket a = self->steps[early].when, b = self->steps[late].when;
            double apart = (double)(self->steps[late].number - self->steps[early].number);
            double least_ns = (double)(b.after_ns - a.by_ns - 2 * jitter_ns) / apart;
            double most_ns = (double)(b.by_ns - a.after_ns + 2 * jitter_ns) / apart;
            self->shortest_ns = least_ns > self->shortest_ns ? least_ns : self->shortest_ns;
            self->longest_ns = most_ns < self->longest_ns ? most_ns : self->longest_ns;
        }
    }
    return self->shortest_ns <= self->longest_ns;
}

/* The least jitter that explains the past would be exceeded often, so it takes twice that. */
static bool fit(erg_rhythm *self)
{
    double most_ns = period_ns(self) / 8;
    int64_t jitter_ns = 0;
    while (!bound_period(self, jitter_ns)) {
        jitter_ns = jitter_ns ? jitter_ns * 2 : LEAST_JITTER_NS;
        if ((double)jitter_ns > most_ns)
            return false;
    }
    return jitter_ns == 0 || bound_period(self, 2 * jitter_ns);
}

/* For the last step that was seen, or a later one. */
static erg_bracket expect(const erg_rhythm *self, int64_t number)
{
    erg_bracket range = {INT64_MIN, INT64_MAX};
    for (size_t i = 0; i < self->count; i++) {
        double ahead = (double)(number - self->steps[i].number);
        erg_bracket when = self->steps[i].when;
        range.after_ns =
            erg__later(range.after_ns, when.after_ns + (int64_t)(ahead * self->shortest_ns));
        range.by_ns = erg__earlier(range.by_ns, when.by_ns + (int64_t)(ahead * self->longest_ns));
    }
    return (erg_bracket){range.after_ns - 2 * self->jitter_ns, range.by_ns + 2 * self->jitter_ns};
}

static erg_bracket narrowed(erg_bracket seen, erg_bracket expected)
{
    erg_bracket both = {erg__later(seen.after_ns, expected.after_ns),
                        erg__earlier(seen.by_ns, expected.by_ns)};
    return erg__width_ns(both) >= 0 ? both : seen;
}

/* A counter that keeps to no beat must not be polled hard for ever. */
static void listen_afresh(erg_rhythm *self, int64_t now_ns)
{
    if (!self->listening_gap_ns || now_ns - self->restless_since_ns > FORGIVEN_NS) {
        self->restless_since_ns = now_ns;
        self->listening_gap_ns = LISTENING_GAP_NS;
    } else {
        self->listening_gap_ns = erg__earlier(self->listening_gap_ns * 3, RESTLESS_GAP_NS);
    }
    self->state = ERG_LISTENING;
    self->listening_since_ns = now_ns;
    self->count = 0;
    self->changes = 0;
}

/* If the lull between two changes is longer than either's bracket, each was a single step. */
static void take_unlocked(erg_rhythm *self, erg_bracket seen)
{
    erg_bracket before = self->count ? self->steps[0].when : seen;
    int64_t lull_ns = seen.after_ns - before.by_ns;
    if (lull_ns >= SHORTEST_PERIOD_NS && lull_ns > erg__width_ns(before) + erg__width_ns(seen)) {
        remember(self, 1, seen);
        bound_period(self, 0);
        self->state = ERG_LOCKED;
        self->awaited = 1;
        return;
    }
    self->count = 0;
    remember(self, 0, seen);
    if (++self->changes == CHANGES_BEFORE_RACING) {
        self->state = ERG_RACING;
        self->staleness_ns = (seen.by_ns - self->listening_since_ns) / self->changes;
    }
}

/* Which step a new value comes from. A wide bracket may hold several: then it is the last. */
static int64_t number_of(const erg_rhythm *self, erg_bracket seen)
{
    int64_t last = last_number(self), last_ns = erg__middle_ns(expect(self, last));
    int64_t number = last + erg__rounded((double)(seen.by_ns - last_ns) / period_ns(self));
    bool wide = (double)erg__width_ns(seen) > period_ns(self) / 2;
    if (wide && expect(self, number).after_ns > seen.by_ns)
        number--;
    return number > last ? number : last + 1;
}

static bool take_locked(erg_rhythm *self, erg_bracket seen, erg_bracket read, erg_bracket *step)
{
    int64_t number = number_of(self, seen), period = (int64_t)period_ns(self);
    erg_bracket expected = expect(self, number);
    /* The first call for an awaited step sees those that were let pass. Should that step have come
     * early, it is among them, so the value's time is in doubt. */
    if (number < self->awaited && erg__width_ns(seen) > period / 2)
        return false;
    bool on_track = erg__width_ns(expected) < 2 * period;
    bool could_be_older = number - 1 > last_number(self) && expected.by_ns > read.after_ns &&
                          expect(self, number - 1).by_ns > seen.after_ns;
    self->doubts = could_be_older ? self->doubts + 1 : 0;
    if (could_be_older && self->doubts <= MOST_DOUBTS && erg__width_ns(expected) < period / 2)
        return false;
    if (on_track && !could_be_older) {
        remember(self, number, seen);
        if (fit(self)) {
            *step = narrowed(seen, expect(self, number));
            return true;
        }
    }
    *step = narrowed(seen, (erg_bracket){read.after_ns - period, read.by_ns});
    listen_afresh(self, read.by_ns);
    return true;
}

/* Steps are let pass only as far as the next can still be told from its neighbours, and none
 * after a miss, as only the very next step can be seen to come early. */
static int64_t next_awaited(const erg_rhythm *self)
{
    int64_t last = last_number(self), ahead = erg__rounded_up(WATCH_EVERY_NS / period_ns(self));
    if (last > self->awaited)
        return last + 1;
    while (ahead > 1 && (double)erg__width_ns(expect(self, last + ahead)) > period_ns(self) / 2)
        ahead /= 2;
    return last + ahead;
}

/* Just before the step can come, in the middle, just after, and from then on ever more rarely. */
static int64_t next_watch_ns(erg_rhythm *self, int64_t now_ns)
{
    if (last_number(self) >= self->awaited)
        self->awaited = next_awaited(self);
    erg_bracket range = expect(self, self->awaited);
    int64_t late_ns = erg__earlier(self->lateness_ns, (int64_t)period_ns(self) / 8);
    int64_t early_ns = range.after_ns - MARGIN_NS - 2 * late_ns;
    int64_t middle_ns = erg__middle_ns(range) - late_ns;
    if (now_ns < early_ns)
        return erg__earlier(early_ns, now_ns + LONGEST_GAP_NS);
    if (now_ns < middle_ns)
        return middle_ns;
    if (self->read.after_ns < range.by_ns)
        return range.by_ns + MARGIN_NS;
    return now_ns + erg__earlier(now_ns - range.by_ns + 2 * MARGIN_NS, RACING_GAP_NS);
}

static int64_t next_read_ns(erg_rhythm *self, int64_t now_ns)
{
    if (self->state == ERG_LOCKED)
        return next_watch_ns(self, now_ns);
    if (self->state == ERG_RACING)
        return now_ns + RACING_GAP_NS;
    /* A slow counter needs no more than a hundredth of its period. */
    int64_t quiet_ns =
        now_ns - (self->count ? self->steps[0].when.by_ns : self->listening_since_ns);
    return now_ns + erg__earlier(erg__later(self->listening_gap_ns, quiet_ns / 100), RACING_GAP_NS);
}

bool erg__rhythm_hear(erg_rhythm *rhythm, erg_bracket read, bool changed, erg_bracket *step)
{
    if (rhythm->due_ns == 0 || (rhythm->state == ERG_RACING && !changed))
        listen_afresh(rhythm, read.by_ns);
    else /* The usual lateness of the timer, which one long delay hardly moves. */
        rhythm->lateness_ns +=
            erg__earlier(erg__later(read.after_ns - rhythm->due_ns, 0) - rhythm->lateness_ns,
                         rhythm->lateness_ns + MARGIN_NS) /
            8;

    erg_bracket seen = {rhythm->read.after_ns, read.by_ns};
    bool dated = changed;
    *step = seen;
    if (changed && rhythm->state == ERG_LOCKED)
        dated = take_locked(rhythm, seen, read, step);
    else if (changed && rhythm->state == ERG_RACING)
        *step = narrowed(seen, (erg_bracket){read.after_ns - rhythm->staleness_ns, read.by_ns});
    else if (changed)
        take_unlocked(rhythm, seen);
    rhythm->read = read;
    rhythm->due_ns = next_read_ns(rhythm, read.by_ns);
    return dated;
}
