/* Cutting the period into the bars of a chart, along the user's clock and calendar. */
#include "core/when.h"
#include "report/report_parts.h"

enum { MOST_BINS = 170 };

typedef struct {
    const char *name;
    int length_s; /* of the shortest, for the calendar's */
    erg_time_unit unit;
} bin_size;

static const bin_size sizes[] = {
    {"minute", ERG_MINUTE_S, ERG_MINUTES},
    {"5 minutes", 5 * ERG_MINUTE_S, ERG_MINUTES},
    {"15 minutes", 15 * ERG_MINUTE_S, ERG_MINUTES},
    {"hour", ERG_HOUR_S, ERG_HOURS},
    {"day", ERG_DAY_S, ERG_DAYS},
    {"week", 7 * ERG_DAY_S, ERG_WEEKS},
    {"month", 28 * ERG_DAY_S, ERG_MONTHS},
    {"year", 365 * ERG_DAY_S, ERG_YEARS},
};

static int64_t end_of_bin_s(const erg_zone *zone, const bin_size *size, int64_t from_s)
{
    if (size->unit >= ERG_DAYS)
        return erg__calendar_start_s(zone, from_s, size->unit, 1);
    int offset_s = erg__zone_offset_s(zone, from_s);
    return erg__floor_to(from_s + offset_s, size->length_s) + size->length_s - offset_s;
}

void erg__report_lay_bins(erg_report *report, int grain_s)
{
    int64_t end_ms =
        erg__earlier(report->until_ms, erg__later(report->last_ms, report->query.now_ms));
    int64_t from_s = erg__floor_to(erg__floor_div(report->since_ms, 1000), grain_s);
    int64_t to_s = erg__floor_to(erg__floor_div(end_ms + 999, 1000) + grain_s - 1, grain_s);
    to_s = erg__later(to_s, from_s + grain_s);
    const bin_size *size = sizes;
    while (size + 1 < sizes + ERG_LENGTH(sizes) &&
           (size->length_s < grain_s || (to_s - from_s) / size->length_s > MOST_BINS))
        size++;
    report->bin_name = size->name;
    for (int64_t end_s; from_s < to_s; from_s = end_s) {
        end_s = erg__floor_to(end_of_bin_s(&report->query.zone, size, from_s), grain_s);
        end_s = erg__earlier(erg__later(end_s, from_s + grain_s), to_s);
        if (!ERG_RESERVE(report->bins, report->bin_capacity, report->bin_count + 1)) {
            report->failed = true;
            return;
        }
        report->bins[report->bin_count++] = (erg_report_bin){.from_s = from_s, .to_s = end_s};
    }
}
