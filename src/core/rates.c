/* Looking rates up. */
#include "core/rates_parts.h"

#include <stdlib.h>

/* Clocks change only on the quarter of an hour. */
#define STEADY_ZONE_S 900

erg_rates *erg__rates_new(erg_rate_kind kind, size_t capacity)
{
    erg_rates *rates = calloc(1, sizeof *rates + capacity * sizeof *rates->spans);
    if (rates) {
        atomic_init(&rates->references, 1);
        rates->kind = kind;
        rates->zone.kind = ERG_ZONE_FIXED;
    }
    return rates;
}

erg_rates *erg__rates_retain(erg_rates *rates)
{
    if (rates)
        atomic_fetch_add(&rates->references, 1);
    return rates;
}

void erg__rates_release(erg_rates *rates)
{
    if (rates && atomic_fetch_sub(&rates->references, 1) == 1)
        free(rates);
}

/* The first span that ends after that time, or their count. */
static size_t first_after(const erg_rates *rates, int64_t at_s)
{
    size_t low = 0, high = rates->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (rates->spans[middle].to_s <= at_s)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The span in force, or NULL. Either stays so at least until *until_s. */
static const erg_rate_span *span_at(const erg_rates *rates, int64_t unix_s, int64_t *until_s)
{
    int64_t at_s = unix_s;
    if (rates->daily) {
        at_s += erg__zone_offset_s(&rates->zone, unix_s);
        at_s -= erg__floor_div(at_s, ERG_DAY_S) * ERG_DAY_S;
    }
    size_t index = first_after(rates, at_s);
    const erg_rate_span *span = index < rates->count ? &rates->spans[index] : NULL;
    bool holds = span && span->from_s <= at_s;
    if (span)
        *until_s = unix_s + (holds ? span->to_s : span->from_s) - at_s;
    else
        *until_s = rates->daily ? unix_s + ERG_DAY_S - at_s : INT64_MAX;
    int64_t steady_until_s = (erg__floor_div(unix_s, STEADY_ZONE_S) + 1) * STEADY_ZONE_S;
    if (rates->daily && steady_until_s < *until_s)
        *until_s = steady_until_s;
    return holds ? span : NULL;
}

int64_t erg__rates_change_s(const erg_rates *rates, int64_t from_s, int64_t to_s)
{
    int64_t at_s, until_s;
    const erg_rate_span *first = span_at(rates, from_s, &at_s);
    for (; at_s < to_s; at_s = until_s) {
        const erg_rate_span *span = span_at(rates, at_s, &until_s);
        if (span && first ? span->rate != first->rate : span != first)
            return at_s;
    }
    return to_s;
}

erg_value erg__rates_mean(const erg_rates *rates, int64_t from_ns, int64_t to_ns,
                          int64_t *lacking_ns)
{
    double mean = 0;
    for (int64_t at_ns = from_ns;;) {
        int64_t until_s;
        const erg_rate_span *span = span_at(rates, erg__floor_div(at_ns, ERG_NS_PER_S), &until_s);
        if (!span) {
            *lacking_ns = at_ns;
            return erg__missing(ERG_UNSUPPORTED);
        }
        int64_t end_ns = until_s > to_ns / ERG_NS_PER_S ? to_ns : until_s * ERG_NS_PER_S;
        if (at_ns == from_ns && end_ns >= to_ns)
            return erg__real(span->rate);
        mean += span->rate * (double)(end_ns - at_ns) / (double)(to_ns - from_ns);
        if (end_ns >= to_ns)
            return erg__real(mean);
        at_ns = end_ns;
    }
}

const char *erg__rate_noun(erg_rate_kind kind)
{
    return kind == ERG_PRICE ? "price" : "carbon intensity";
}

void erg__put_lacking_rate(erg_buffer *out, const erg_rates *rates, int64_t lacking_ns)
{
    int64_t at_s = erg__floor_div(lacking_ns, ERG_NS_PER_S);
    erg__put_format(out, "the file gives no %s for ", erg__rate_noun(rates->kind));
    erg__put_moment(out, &rates->zone, at_s);
    size_t next = first_after(rates, at_s);
    if (rates->daily) {
        erg__put(out, ": no row covers that time of day");
    } else if (next == 0) {
        erg__put(out, ": its rates begin at ");
        erg__put_moment(out, &rates->zone, rates->spans[0].from_s);
    } else {
        erg__put(out, next == rates->count ? ": its rates end at " : ": it has a gap from ");
        erg__put_moment(out, &rates->zone, rates->spans[next - 1].to_s);
        if (next < rates->count) {
            erg__put(out, " to ");
            erg__put_moment(out, &rates->zone, rates->spans[next].from_s);
        }
    }
}
