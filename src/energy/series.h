/* Values in the order of their times, in bounded memory. Pure. */
#ifndef ERG_ENERGY_SERIES_H
#define ERG_ENERGY_SERIES_H

#include "energy/timeline.h"

typedef struct {
    int64_t at_ns;
    erg_value value; /* real */
} erg_point;

/* Zeroed is empty. One holds either samples or spans. */
typedef struct {
    erg_point *points;
    size_t count, capacity, first; /* a ring, once it is full */
} erg_series;

static inline const erg_point *erg__series_at(const erg_series *series, size_t position)
{
    return &series->points[(series->first + position) % series->count];
}

/* How many points lie at or before that time. */
size_t erg__series_until(const erg_series *series, int64_t at_ns);

void erg__series_free(erg_series *series);

/* ---- Samples: a point holds until the next ---- */

/* Keeps it if it differs from the last. Beyond `limit`, or the memory, the oldest makes room. */
void erg__series_add_sample(erg_series *series, size_t limit, erg_point sample);

/* ---- Spans: a point has the mean power since the one before ---- */

/* Beyond `limit`, at least 8, the older half of the spans are joined in pairs. No energy is lost. */
void erg__series_add_span(erg_series *series, size_t limit, const erg_span *span);

typedef struct {
    erg_status status;
    double joules;
    double estimated_j; /* the part taken from spans too long to be shared out by time */
} erg_sum;

/* Of as much of that time as lies between the first point and the last. */
erg_sum erg__series_sum(const erg_series *series, erg_bracket time);

#endif
