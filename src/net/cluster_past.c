/* When a cluster was watched: while a server ran, and Prometheus scraped. */
#include "net/cluster_past.h"

#include "core/arithmetic.h"
#include "core/parse.h"
#include "core/times.h"
#include "report/report_parts.h"

#include <stdlib.h>

enum { SHORTEST_SLICE_S = 300, MOST_POINTS = 1440, SEARCHED_DAYS = 3660 };

typedef struct {
    int64_t from_ms, to_ms;
} span;

typedef struct {
    span *all;
    size_t count, capacity;
    erg_prom_times asked;
} spans;

/* After a refusal, returns whether there is a smaller query to try. */
static bool shrinks(erg_cluster_past *self, erg_status status, int64_t length_s, erg_buffer *why)
{
    if (status != ERG_TOO_SOON && status != ERG_STALLED)
        return false;
    if (status == ERG_STALLED || length_s <= SHORTEST_SLICE_S) {
        erg__put(why, status == ERG_STALLED ? "; a longer --timeout, or fewer nodes, may help"
                                            : "; try fewer nodes at a time, with --match");
        return false;
    }
    self->slice_s = erg__later(erg__floor_to(length_s / 4, ERG_MINUTE_S), SHORTEST_SLICE_S);
    erg__buffer_clear(why);
    return true;
}

bool erg__cluster_ask(erg_cluster_past *self, int64_t from_s, int64_t to_s,
                      void (*write)(erg_cluster_past *self, int64_t length_s), erg_prom_taker *take,
                      erg_buffer *why)
{
    while (from_s < to_s) {
        int64_t length_s = erg__earlier(to_s - from_s, self->slice_s);
        write(self, length_s);
        erg_status status =
            erg__prom_ask(self->prom, (erg_prom_times){.to_s = from_s + length_s}, take, self, why);
        if (status == ERG_OK)
            from_s += length_s;
        else if (!shrinks(self, status, length_s, why))
            return false;
    }
    return true;
}

int64_t erg__since_ms(const erg_prom_series *series)
{
    double since_s;
    return erg__parse_decimal(erg__prom_label(series, "since"), &since_s) && since_s < 4e9
               ? erg__rounded(since_s * 1000)
               : -1;
}

/* They must come in the order of their starts. */
static bool add_span(spans *list, span more, int64_t slack_ms)
{
    span *last = list->count > 0 ? &list->all[list->count - 1] : NULL;
    if (last && more.from_ms <= last->to_ms + slack_ms) {
        last->to_ms = erg__later(last->to_ms, more.to_ms);
        return true;
    }
    if (!ERG_RESERVE(list->all, list->capacity, list->count + 1))
        return false;
    list->all[list->count++] = more;
    return true;
}

/* A proxy may round the times to its steps. One further out would be read up from, day by day. */
static bool take_steps(void *context, const erg_prom_series *series)
{
    spans *scraped = context;
    int64_t at_s, step_s = scraped->asked.step_s;
    for (size_t i = 0; erg__prom_point(series, i, &at_s); i++)
        if (at_s >= scraped->asked.from_s - step_s && at_s <= scraped->asked.to_s + step_s &&
            !add_span(scraped, (span){(at_s - step_s) * 1000, at_s * 1000},
                      ERG_PROM_SCRAPE_S * INT64_C(1000)))
            return false;
    return true;
}

/* The steps of that length in which any node was scraped. A slice has few enough of them. */
static bool find_scrapes(erg_cluster_past *self, int64_t step_s, spans *scraped, erg_buffer *why)
{
    for (int64_t from_s = self->from_s; from_s < self->to_s;) {
        int64_t most = erg__later(self->slice_s * MOST_POINTS / ERG_DAY_S, 1);
        int64_t steps = erg__earlier((self->to_s - from_s + step_s - 1) / step_s, most);
        erg_prom_times times = {from_s + step_s, from_s + steps * step_s, step_s};
        scraped->asked = times;
        erg__prom_put(self->prom,
                      "count(last_over_time({__name__=\"ergtop_interval_seconds\"$M}[$T]))",
                      step_s);
        erg_status status = erg__prom_ask(self->prom, times, take_steps, scraped, why);
        if (status == ERG_OK)
            from_s = times.to_s;
        else if (!shrinks(self, status, self->slice_s, why))
            return false;
    }
    return true;
}

static bool find_window(erg_cluster_past *self, erg_buffer *why)
{
    const erg_report_query *query = &self->report->query;
    int64_t now_s = query->now_ms / 1000 + 1;
    self->to_s = query->has_until ? erg__earlier(query->until_s + ERG_PROM_SCRAPE_S, now_s) : now_s;
    int64_t earliest_s = erg__later(self->to_s - (int64_t)SEARCHED_DAYS * ERG_DAY_S, ERG_DAY_S);
    self->from_s = erg__floor_to(
        query->has_since ? erg__later(query->since_s, earliest_s) : earliest_s, ERG_MINUTE_S);
    if (self->to_s - self->from_s <= 62 * (int64_t)ERG_DAY_S)
        return true;

    /* Most of so long a time lies before the first day that Prometheus has. */
    spans days = {0};
    bool fine = find_scrapes(self, ERG_DAY_S, &days, why);
    self->from_s = days.count > 0 ? days.all[0].from_ms / 1000 : self->to_s;
    free(days.all);
    return fine;
}

static int by_start(const void *left, const void *right)
{
    const span *a = left, *b = right;
    return (a->from_ms > b->from_ms) - (a->from_ms < b->from_ms);
}

/* The times in which any server ran. If a node's clock is plainly wrong, that is all the time. */
static bool find_running(erg_cluster_past *self, const spans *scraped, spans *running)
{
    int64_t slack_ms = ERG_PROM_SCRAPE_S * INT64_C(2000);
    span *lives = calloc(self->lives.count + 1, sizeof *lives);
    if (!lives)
        return false;
    for (size_t i = 0; i < self->lives.count; i++) {
        const erg_life *life = erg__keyed_at(&self->lives, i);
        bool is_likely = life->to_ms > scraped->all[0].from_ms - slack_ms &&
                         life->to_ms < scraped->all[scraped->count - 1].to_ms + slack_ms;
        lives[i] = is_likely ? (span){life->from_ms, life->to_ms}
                             : (span){scraped->all[0].from_ms, self->to_s * 1000};
    }
    qsort(lives, self->lives.count, sizeof *lives, by_start);
    bool fine = true;
    for (size_t i = 0; i < self->lives.count; i++)
        fine = add_span(running, lives[i], 0) && fine;
    free(lives);
    return fine;
}

static void add_stretches(erg_cluster_past *self, const spans *running, const spans *scraped)
{
    for (const span *run = running->all; run && run < running->all + running->count; run++) {
        erg_stretch stretch = {.after = ERG_BREAK_START};
        for (const span *seen = scraped->all; seen < scraped->all + scraped->count; seen++) {
            /* What a server counted just before its first scrape is known all the same. */
            bool is_early = run->from_ms >= seen->from_ms - ERG_PROM_SCRAPE_S * INT64_C(1000);
            bool is_late = run->to_ms <= seen->to_ms + ERG_PROM_SCRAPE_S * INT64_C(1000);
            stretch.from_ms = is_early ? run->from_ms : seen->from_ms;
            stretch.to_ms = is_late ? run->to_ms : seen->to_ms;
            if (stretch.from_ms > stretch.to_ms)
                continue;
            erg__report_add_stretch(self->report, &stretch);
            stretch.after = ERG_BREAK_UNSCRAPED;
        }
    }
}

bool erg__cluster_find_stretches(erg_cluster_past *self, erg_buffer *why)
{
    spans scraped = {0}, running = {0};
    bool fine = find_window(self, why) && find_scrapes(self, ERG_MINUTE_S, &scraped, why);
    if (fine && scraped.count > 0) {
        self->from_s = scraped.all[0].from_ms / 1000;
        fine = erg__cluster_find_nodes(self, why);
        self->report->failed |= fine && !find_running(self, &scraped, &running);
        add_stretches(self, &running, &scraped);
    }
    free(scraped.all);
    free(running.all);
    return fine;
}
