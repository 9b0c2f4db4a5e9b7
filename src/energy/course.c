#include "energy/course.h"

#include "core/buffer.h"

#include <stdlib.h>

size_t erg__course_until(const erg_course *course, int64_t at_ns)
{
    size_t low = 0, high = course->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (erg__course_at(course, middle)->at_ns <= at_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void erg__course_free(erg_course *course)
{
    free(course->points);
    *course = (erg_course){0};
}

static bool append(erg_course *self, size_t limit, erg_waypoint point)
{
    if (self->first > 0 || self->count >= limit ||
        !ERG_RESERVE(self->points, self->capacity, self->count + 1))
        return false;
    self->points[self->count++] = point;
    return true;
}

static bool same(erg_value a, erg_value b)
{
    return a.status == b.status && (!erg__known(a) || a.real == b.real);
}

void erg__course_add_sample(erg_course *course, size_t limit, erg_waypoint sample)
{
    if (course->count > 0 && same(erg__course_at(course, course->count - 1)->value, sample.value))
        return;
    if (append(course, limit, sample) || course->count == 0)
        return;
    course->points[course->first] = sample;
    course->first = (course->first + 1) % course->count;
}

/* A gap in either is a gap in both. */
static erg_waypoint joined(int64_t from_ns, erg_waypoint early, erg_waypoint late)
{
    if (!erg__known(early.value) || !erg__known(late.value))
        return (erg_waypoint){late.at_ns, erg__known(early.value) ? late.value : early.value};
    double share = (double)(early.at_ns - from_ns) / (double)(late.at_ns - from_ns);
    return (erg_waypoint){late.at_ns,
                          erg__real(early.value.real * share + late.value.real * (1 - share))};
}

static void thin(erg_course *self)
{
    erg_waypoint *points = self->points;
    size_t kept = 1, next = 1;
    for (; next < self->count / 2; next += 2, kept++)
        points[kept] = joined(points[kept - 1].at_ns, points[next], points[next + 1]);
    while (next < self->count)
        points[kept++] = points[next++];
    self->count = kept;
}

void erg__course_add_span(erg_course *course, size_t limit, const erg_span *span)
{
    double watts = span->joules / erg__seconds(span->to_ns - span->from_ns);
    erg_waypoint point = {span->to_ns, {span->status, .real = watts}};
    if (append(course, limit, point) || course->count < 4)
        return;
    thin(course);
    append(course, limit, point);
}

erg_sum erg__course_sum(const erg_course *course, erg_bracket time)
{
    erg_sum sum = {.status = ERG_OK};
    size_t first = erg__course_until(course, time.after_ns);
    for (size_t i = first ? first : 1; i < course->count; i++) {
        erg_bracket span = {course->points[i - 1].at_ns, course->points[i].at_ns};
        int64_t inside_ns =
            erg__earlier(span.by_ns, time.by_ns) - erg__later(span.after_ns, time.after_ns);
        if (inside_ns <= 0)
            break;
        if (!erg__known(course->points[i].value))
            return (erg_sum){.status = course->points[i].value.status};
        double joules = course->points[i].value.real * erg__seconds(inside_ns);
        sum.joules += joules;
        if (inside_ns < erg__width_ns(span) && erg__width_ns(span) > ERG_SILENCE_NS)
            sum.estimated_j += joules;
    }
    return sum;
}
