/* One device's readings, turned into spans of time that follow each other without gap or overlap,
 * each with its energy or the reason why that is unknown. Pure: the caller brings the clock. */
#ifndef ERG_ENERGY_TIMELINE_H
#define ERG_ENERGY_TIMELINE_H

#include "energy/rhythm.h"
#include "sources/source.h"

/* For so long, a sensor may be silent. A little over a second, as some step once a second. */
#define ERG_SILENCE_NS (1100 * ERG_NS_PER_MS)

/* From the best to the worst. */
typedef enum { ERG_COUNTER, ERG_INTEGRATED, ERG_EXTRAPOLATED } erg_method;

typedef struct {
    int64_t from_ns, to_ns;
    erg_status status; /* not ok: a gap, and the rest is not set */
    erg_method method;
    double joules;
    int64_t from_slack_ns, to_slack_ns; /* by how much each end may be off */
    double change_w; /* from the span before, or its rise over the last but one */
} erg_span;

/* One reading ends at most this many. */
typedef struct {
    erg_span spans[3];
    size_t count;
} erg_spans;

/* Zeroed has had no reading. */
typedef struct {
    /* What to read next, as ERG_SENSE bits, and when. */
    unsigned wanted;
    int64_t due_ns;

    int64_t covered_ns; /* where the last span ended */
    int64_t heard_ns;   /* the last reading that was of use */
    int64_t asking_ns;  /* the caller sets it while a call is under way; else 0 */
    erg_status status;  /* of the last reading */
    bool stands_still;  /* the counter can be read, but does not move */
    erg_value last_w;   /* the last span's power, or before that a sample */
    double highest_w;

    /* The rest is timeline.c's. */
    bool integrating, has_count, count_dated, holding;
    erg_rhythm rhythm;
    uint64_t count_uj;     /* as last read */
    uint64_t unspent_uj;   /* gained since the step that the next span starts from */
    erg_bracket step;      /* that step; or if it is not dated, the reading that followed it */
    erg_bracket held_step; /* the first one seen */
    uint64_t held_uj;
    erg_value first_w; /* what last_w was before it */
    int64_t moved_ns, counter_due_ns;
    erg_value earlier_w; /* of the span before the last */
    erg_value sample_w;
    int64_t sampled_ns, summed_ns;
    double summed_j; /* from power, between covered_ns and summed_ns */
} erg_timeline;

/* Takes what a call between those times read of a GPU, whose first should read both sensors. */
erg_spans erg__timeline_take(erg_timeline *timeline, erg_bracket read, const erg_sensors *sensors);

/* Takes a counter that knows when it held its value, and that never falls, as a CPU's. */
erg_spans erg__timeline_take_dated(erg_timeline *timeline, int64_t now_ns, erg_counter counter_uj);

/* Ok while more spans can be expected soon; else why not. */
erg_status erg__timeline_trouble(const erg_timeline *timeline, int64_t now_ns);

#endif
