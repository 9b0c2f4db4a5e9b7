/* What the stretches say about the period: how much of it was watched, and under which rates. */
#include "core/text.h"
#include "report/report_parts.h"

#include <stdlib.h>
#include <string.h>

/* A recorder that is running has yet to write its last seconds. */
#define UNWRITTEN_MS 30000

static int by_start(const void *left, const void *right)
{
    const erg_stretch *a = left, *b = right;
    if (a->from_ms != b->from_ms)
        return a->from_ms < b->from_ms ? -1 : 1;
    return (a->to_ms > b->to_ms) - (a->to_ms < b->to_ms);
}

/* One rule for both ends, so that adjacent periods add up. "Now" takes in the grain under way. */
static int64_t rounded_ms(const erg_report *report, int64_t at_s, int64_t grain_ms)
{
    int64_t at_ms = at_s * 1000, floor_ms = erg__floor_to(at_ms, grain_ms);
    return at_ms + 1000 > report->last_ms && floor_ms < at_ms ? floor_ms + grain_ms : floor_ms;
}

static void find_period(erg_report *report, int64_t grain_ms)
{
    const erg_report_query *query = &report->query;
    report->first_ms = report->last_ms =
        report->stretch_count > 0 ? report->stretches[0].from_ms : query->now_ms;
    for (size_t i = 0; i < report->stretch_count; i++)
        report->last_ms = erg__later(report->last_ms, report->stretches[i].to_ms);
    report->since_ms =
        query->has_since ? rounded_ms(report, query->since_s, grain_ms) : report->first_ms;
    report->until_ms = query->has_until   ? rounded_ms(report, query->until_s, grain_ms)
                       : query->has_since ? erg__later(report->last_ms, query->now_ms)
                                          : report->last_ms;
    if (query->has_until)
        report->since_ms = erg__earlier(report->since_ms, report->until_ms);
    report->until_ms = erg__later(report->since_ms, report->until_ms);
}

/* One of no length can still have the energy of a late frame. */
static bool is_within(const erg_report *report, const erg_stretch *each)
{
    return (each->from_ms < report->until_ms || !report->query.has_until) &&
           (each->to_ms > report->since_ms || each->from_ms >= report->since_ms);
}

static double clipped_s(const erg_report *report, int64_t from_ms, int64_t to_ms)
{
    int64_t length_ms =
        erg__earlier(to_ms, report->until_ms) - erg__later(from_ms, report->since_ms);
    return (double)erg__later(length_ms, 0) / 1000;
}

static void add_gap(erg_report *report, int64_t from_ms, int64_t to_ms, erg_break cause)
{
    erg_gap gap = {erg__later(from_ms, report->since_ms), erg__earlier(to_ms, report->until_ms),
                   cause == ERG_BREAK_NONE ? ERG_BREAK_START : cause};
    if (gap.from_ms >= gap.to_ms)
        return;
    if (ERG_RESERVE(report->gaps, report->gap_capacity, report->gap_count + 1))
        report->gaps[report->gap_count++] = gap;
    else
        report->failed = true;
}

/* A hold-up's energy is booked where it ends, which may be in another period than its time. */
static void note_hold_up(erg_report *report, int64_t from_ms, int64_t to_ms)
{
    if (report->query.has_until && to_ms >= report->until_ms)
        report->carried_out_s += clipped_s(report, from_ms, to_ms);
    else if (to_ms >= report->since_ms)
        report->carried_in_s += (double)erg__later(report->since_ms - from_ms, 0) / 1000;
}

static void find_gaps(erg_report *report)
{
    int64_t reached_ms = report->since_ms, watched_ms = report->first_ms;
    for (size_t i = 0; i < report->stretch_count; i++) {
        const erg_stretch *each = &report->stretches[i];
        if (each->after == ERG_BREAK_LATE)
            note_hold_up(report, erg__earlier(watched_ms, each->from_ms), each->from_ms);
        watched_ms = erg__later(watched_ms, each->to_ms);
        add_gap(report, reached_ms, each->from_ms, i == 0 ? ERG_BREAK_START : each->after);
        report->repeated_s +=
            clipped_s(report, each->from_ms, erg__earlier(each->to_ms, reached_ms));
        report->recorded_s += clipped_s(report, erg__later(each->from_ms, reached_ms), each->to_ms);
        reached_ms = erg__later(reached_ms, each->to_ms);
    }
    if (report->query.now_ms - reached_ms > UNWRITTEN_MS)
        add_gap(report, reached_ms, report->query.now_ms, ERG_BREAK_START);
}

static void find_conditions(erg_report *report)
{
    int most_devices = 0;
    for (size_t i = 0; i < report->stretch_count; i++) {
        const erg_stretch *each = &report->stretches[i];
        if (!is_within(report, each))
            continue;
        report->simulated = report->simulated || each->simulated;
        most_devices = each->devices > most_devices ? each->devices : most_devices;
        if (*each->host && !erg__keyed(&report->hosts, each->host, strlen(each->host), 0))
            report->failed = true;
    }
    for (size_t i = 0; i < report->stretch_count; i++)
        if (report->stretches[i].devices < most_devices)
            report->with_fewer_devices_s +=
                clipped_s(report, report->stretches[i].from_ms, report->stretches[i].to_ms);
}

static erg_pricing recorded_pricing(erg_report *report, erg_rate_kind kind)
{
    erg_pricing pricing = {.status = ERG_NONE};
    bool lacks = false, is_mixed = false;
    for (size_t i = 0; i < report->stretch_count; i++) {
        const erg_stretch *each = &report->stretches[i];
        if (!is_within(report, each))
            continue;
        if (!each->has_rate[kind] && !lacks)
            pricing.lacking_ns = erg__later(each->from_ms, report->since_ms) * ERG_NS_PER_MS;
        lacks = lacks || !each->has_rate[kind];
        if (each->has_rate[kind] && kind == ERG_PRICE) {
            is_mixed |= pricing.status == ERG_OK && strcmp(report->currency, each->currency) != 0;
            erg__copy_text(report->currency, sizeof report->currency, each->currency);
        }
        pricing.status = each->has_rate[kind] ? ERG_OK : pricing.status;
    }
    if (pricing.status == ERG_OK && (lacks || is_mixed))
        pricing.status = ERG_UNSUPPORTED;
    return pricing;
}

static void choose_rates(erg_report *report, erg_rate_kind kind)
{
    const erg_rates *given = report->query.rates[kind];
    erg_pricing *pricing = &report->pricing[kind];
    *pricing = recorded_pricing(report, kind);
    if (given && !(report->query.is_fallback[kind] && pricing->status == ERG_OK))
        *pricing = (erg_pricing){.status = ERG_OK, .given = given};
    if (kind == ERG_PRICE && (pricing->given || pricing->status != ERG_OK))
        erg__copy_text(report->currency, sizeof report->currency,
                       pricing->given ? pricing->given->currency : "");
}

void erg__report_survey(erg_report *report, int grain_s, int64_t *from_s, int64_t *to_s)
{
    int64_t grain_ms = grain_s * INT64_C(1000);
    if (report->stretch_count > 0)
        qsort(report->stretches, report->stretch_count, sizeof *report->stretches, by_start);
    find_period(report, grain_ms);
    find_gaps(report);
    find_conditions(report);
    for (erg_rate_kind kind = 0; kind < ERG_RATE_KINDS; kind++)
        choose_rates(report, kind);

    int64_t end_ms = erg__floor_to(report->last_ms, grain_ms) + grain_ms;
    *from_s = erg__floor_to(erg__later(report->since_ms, report->first_ms), grain_ms) / 1000;
    *to_s = (report->query.has_until ? erg__earlier(report->until_ms, end_ms) : end_ms) / 1000;
}
