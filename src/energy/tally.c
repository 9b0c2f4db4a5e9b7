#include "energy/tally.h"

#include "core/arithmetic.h"

#include <math.h>

/* Ripple: how much the power is taken to vary within a span, even where the spans are level. */
#define RIPPLE 0.03
#define SAMPLING_DOUBT 0.01

/* Of a span. With no such limit, all of a change could lie in a window of a microsecond. */
#define SHORTEST_BURST 0.05

/* The most that a suspended GPU is taken to draw, and how long its waking can pass unseen. */
#define ASLEEP_W 15
#define WAKING_S 0.3

static void worsen(erg_tally *tally, erg_method method)
{
    if (method > tally->method)
        tally->method = method;
}

/* A span's energy is shared out evenly, though the load may have changed within it. All that it
 * differs by from the spans before may lie inside the window, as when that is put around a short
 * kernel, or all outside. `from` and `to` are fractions of the span. */
static double shape_doubt_j(const erg_span *span, double from, double to)
{
    double inside = to - from, lesser = erg__smaller(inside, 1 - inside);
    if (span->to_ns - span->from_ns > ERG_SILENCE_NS)
        return lesser * span->joules;
    double change_j = span->change_w * erg__seconds(span->to_ns - span->from_ns);
    double most_j = erg__larger(2 * (span->joules + change_j), change_j / SHORTEST_BURST);
    double shift_j = erg__smaller(change_j * (1 - lesser), most_j * lesser);
    return shift_j + RIPPLE * span->joules * sqrt(inside * (1 - inside));
}

/* Only a window's own edges matter: a step between two of its spans is inside wherever it fell. */
static double timing_doubt_s(const erg_span *span, erg_bracket window, double from, double to)
{
    double first_s = erg__seconds(span->from_slack_ns), last_s = erg__seconds(span->to_slack_ns);
    bool begins = window.after_ns >= span->from_ns, ends = window.by_ns <= span->to_ns;
    if (begins && ends)
        return (to - from) * (first_s + last_s);
    double edge = begins ? from : to;
    return begins || ends ? (1 - edge) * first_s + edge * last_s : 0;
}

void erg__tally_add(erg_tally *tally, erg_bracket window, const erg_span *span)
{
    int64_t from_ns = erg__later(window.after_ns, span->from_ns);
    int64_t to_ns = erg__earlier(window.by_ns, span->to_ns);
    if (to_ns <= from_ns)
        return;
    if (span->status == ERG_ASLEEP && tally->joules == 0) {
        tally->slept_s += erg__seconds(to_ns - from_ns);
        return;
    }
    if (span->status != ERG_OK) {
        tally->gap = span->status;
        return;
    }
    int64_t length_ns = span->to_ns - span->from_ns;
    double from = (double)(from_ns - span->from_ns) / (double)length_ns;
    double to = (double)(to_ns - span->from_ns) / (double)length_ns;
    double watts = span->joules / erg__seconds(length_ns), inside_s = erg__seconds(to_ns - from_ns);
    tally->joules += watts * inside_s;
    tally->doubt_j +=
        shape_doubt_j(span, from, to) + watts * timing_doubt_s(span, window, from, to);
    if (span->method == ERG_INTEGRATED)
        tally->doubt_j += (span->change_w / 2 + SAMPLING_DOUBT * watts) * inside_s;
    worsen(tally,
           length_ns > ERG_SILENCE_NS && to_ns - from_ns < length_ns && span->method == ERG_COUNTER
               ? ERG_EXTRAPOLATED
               : span->method);

    /* A span that was timed too short must not pass for a peak. */
    double longest_s = erg__seconds(length_ns + span->from_slack_ns + span->to_slack_ns);
    tally->peak_w = erg__larger(tally->peak_w, span->joules / longest_s);
    tally->last_w = watts;
}

void erg__tally_extend(erg_tally *tally, const erg_tally *later)
{
    tally->joules += later->joules;
    tally->doubt_j += later->doubt_j;
    tally->peak_w = erg__larger(tally->peak_w, later->peak_w);
    tally->last_w = later->last_w;
    worsen(tally, later->method);
}

static void extrapolate(erg_tally *tally, double seconds, const erg_timeline *timeline)
{
    double watts = timeline->last_w.real;
    tally->joules += watts * seconds;
    tally->doubt_j += erg__larger(watts / 2, timeline->highest_w - watts) * seconds;
    tally->last_w = watts;
    worsen(tally, ERG_EXTRAPOLATED);
}

/* A GPU without work sleeps until the job that is measured wakes it. */
static void allow_for_sleep(erg_tally *tally)
{
    if (tally->joules == 0)
        tally->gap = ERG_ASLEEP;
    tally->doubt_j += ASLEEP_W * tally->slept_s + erg__larger(tally->peak_w, tally->last_w) *
                                                      erg__smaller(tally->slept_s, WAKING_S);
    worsen(tally, ERG_EXTRAPOLATED);
}

void erg__tally_finish(erg_tally *tally, erg_bracket window, const erg_timeline *timeline,
                       erg_status trouble)
{
    tally->period_ns = timeline->integrating ? 0 : erg__rhythm_period_ns(&timeline->rhythm);
    int64_t left_ns = window.by_ns - erg__later(window.after_ns, timeline->covered_ns);
    bool uncovered = window.by_ns > timeline->covered_ns;
    if (uncovered && trouble != ERG_OK && window.by_ns > timeline->heard_ns)
        tally->gap = trouble;
    else if (left_ns > 0 && !erg__known(timeline->last_w))
        tally->gap = trouble == ERG_OK ? ERG_TOO_SOON : trouble;
    else if (left_ns > 0)
        extrapolate(tally, erg__seconds(left_ns), timeline);
    if (tally->gap == ERG_UNREAD && tally->slept_s > 0)
        allow_for_sleep(tally);

    /* Nothing that is switched on uses no energy. */
    if (tally->gap == ERG_UNREAD && tally->joules == 0 && erg__width_ns(window) > 0)
        tally->gap =
            tally->method == ERG_EXTRAPOLATED && trouble == ERG_OK ? ERG_TOO_SOON : ERG_FAILED;
    if (erg__width_ns(window) > 0)
        tally->peak_w =
            erg__larger(tally->peak_w, tally->joules / erg__seconds(erg__width_ns(window)));
}
