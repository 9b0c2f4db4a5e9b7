/* What was not recorded, in words. */
#include "core/arithmetic.h"
#include "report/writers.h"

#include <string.h>

static int64_t length_ms(const erg_gap *gap)
{
    return gap->to_ms - gap->from_ms;
}

void erg__put_gap(erg_buffer *out, const erg_report *report, const erg_gap *gap)
{
    erg__put(out, "Gap of ");
    erg__put_duration(out, erg__larger((double)length_ms(gap) / 1000 + 0.5, 1));
    erg__put(out, ", ");
    erg__put_period(out, &report->query.zone, gap->from_ms, gap->to_ms);
    erg__put_format(out, ": %s.", erg__gap_words(gap->cause));
}

void erg__put_coverage(erg_buffer *out, const erg_report *report)
{
    double all_s = report->recorded_s;
    for (size_t i = 0; i < report->gap_count; i++)
        all_s += (double)length_ms(&report->gaps[i]) / 1000;
    erg__put_duration(out, report->recorded_s + 0.5);
    if (report->gap_count > 0) {
        erg__put(out, " of ");
        erg__put_duration(out, all_s + 0.5);
    }
    erg__put(out, report->gap_count > 0 ? " recorded" : " recorded, without a gap");
}

size_t erg__longest_gaps(const erg_report *report, size_t *chosen, size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < report->gap_count; i++) {
        size_t shortest = 0;
        for (size_t j = 0; j < count; j++)
            if (length_ms(&report->gaps[chosen[j]]) <= length_ms(&report->gaps[chosen[shortest]]))
                shortest = j;
        if (count == most &&
            length_ms(&report->gaps[i]) > length_ms(&report->gaps[chosen[shortest]]))
            memmove(chosen + shortest, chosen + shortest + 1,
                    (--count - shortest) * sizeof *chosen);
        if (count < most)
            chosen[count++] = i;
    }
    return count;
}
