/* The course of a figure: its values in the order of their times, in bounded memory. Pure. */
#ifndef ERG_ENERGY_COURSE_H
#define ERG_ENERGY_COURSE_H

#include "energy/timeline.h"

typedef struct {
    int64_t at_ns;
    erg_value value; /* real */
} erg_waypoint;

/* Zeroed is empty. One holds either samples or spans. */
typedef struct {
    erg_waypoint *points;
    size_t count, capacity, first; /* a ring, once it is full */
} erg_course;

static inline const erg_waypoint *erg__course_at(const erg_course *course, size_t position)
{
    return &course->points[(course->first + position) % course->count];
}

/* How many points lie at or before that time. */
size_t erg__course_until(const erg_course *course, int64_t at_ns);

void erg__course_free(erg_course *course);

/* ---- Samples: a point holds until the next ---- */

/* Keeps it if it differs from the last. Beyond `limit`, or the memory, the oldest makes room. */
void erg__course_add_sample(erg_course *course, size_t limit, erg_waypoint sample);

/* ---- Spans: a point has the mean power since the one before ---- */

/* Beyond `limit`, at least 8, the older half of the spans are joined in pairs. No energy is lost.
 */
void erg__course_add_span(erg_course *course, size_t limit, const erg_span *span);

typedef struct {
    erg_status status;
    double joules;
    double estimated_j; /* the part taken from spans too long to be shared out by time */
} erg_sum;

/* Of as much of that time as lies between the first point and the last. */
erg_sum erg__course_sum(const erg_course *course, erg_bracket time);

#endif
