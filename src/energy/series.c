#include "energy/series.h"

#include "core/buffer.h"

#include <stdlib.h>

size_t erg__series_until(const erg_series *series, int64_t at_ns)
{
    size_t low = 0, high = series->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (erg__series_at(series, middle)->at_ns <= at_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void erg__series_free(erg_series *series)
{
    free(series->points);
    *series = (erg_series){0};
}

static bool append(erg_series *self, size_t limit, erg_point point)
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

void erg__series_add_sample(erg_series *series, size_t limit, erg_point sample)
{
    if (series->count > 0 && same(erg__series_at(series, series->count - 1)->value, sample.value))
        return;
    if (append(series, limit, sample) || series->count == 0)
        return;
    series->points[series->first] = sample;
    series->first = (series->first + 1) % series->count;
}

/* A gap in either is a gap in both. */
static erg_point joined(int64_t from_ns, erg_point early, erg_point late)
{
    if (!erg__known(early.value) || !erg__known(late.value))
        return (erg_point){late.at_ns, erg__known(early.value) ? late.value : early.value};
    double share = (double)(early.at_ns - from_ns) / (double)(late.at_ns - from_ns);
    return (erg_point){late.at_ns,
                       erg__real(early.value.real * share + late.value.real * (1 - share))};
}

static void thin(erg_series *self)
{
    erg_point *points = self->points;
    size_t kept = 1, next = 1;
    for (; next < self->count / 2; next += 2, kept++)
        points[kept] = joined(points[kept - 1].at_ns, points[next], points[next + 1]);
    while (next < self->count)
        points[kept++] = points[next++];
    self->count = kept;
}

void erg__series_add_span(erg_series *series, size_t limit, const erg_span *span)
{
    double watts = span->joules / erg__seconds(span->to_ns - span->from_ns);
    erg_point point = {span->to_ns, {span->status, .real = watts}};
    if (append(series, limit, point) || series->count < 4)
        return;
    thin(series);
    append(series, limit, point);
}

erg_sum erg__series_sum(const erg_series *series, erg_bracket time)
{
    erg_sum sum = {.status = ERG_OK};
    size_t first = erg__series_until(series, time.after_ns);
    for (size_t i = first ? first : 1; i < series->count; i++) {
        erg_bracket span = {series->points[i - 1].at_ns, series->points[i].at_ns};
        int64_t inside_ns =
            erg__earlier(span.by_ns, time.by_ns) - erg__later(span.after_ns, time.after_ns);
        if (inside_ns <= 0)
            break;
        if (!erg__known(series->points[i].value))
            return (erg_sum){.status = series->points[i].value.status};
        double joules = series->points[i].value.real * erg__seconds(inside_ns);
        sum.joules += joules;
        if (inside_ns < erg__width_ns(span) && erg__width_ns(span) > ERG_SILENCE_NS)
            sum.estimated_j += joules;
    }
    return sum;
}
