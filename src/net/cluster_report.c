/* A report from the accounts that `ergtop serve` gives Prometheus. No series ever falls, so a
 * piece's use is each series' last value less the one that was booked before. */
#include "core/arithmetic.h"
#include "core/times.h"
#include "net/cluster_past.h"
#include "net/cluster_read.h"
#include "net/counters.h"
#include "report/report_parts.h"

#include <stdio.h>
#include <string.h>

/* Of what the devices give to processes. Each counter's rounding stays far below it. */
#define NOTABLE_SHARE 0.001

/* One series of one server, through whichever targets it came. */
typedef struct {
    erg_past_node *node;
    erg_report_account account;
    int amount; /* or -1 for the time that the node was watched */
    int64_t since_ms;
    double latest, first;
    erg_value booked;
    bool has_news, has_first;
} counter;

typedef struct {
    erg_cluster_past past;
    bool has_begun, is_before;        /* the second while the time before the period is read */
    double unbooked[ERG_USE_AMOUNTS]; /* what the devices give to processes, less the rows */
    bool has_lost_rows;
    int late_nodes; /* ran unscraped from before the period until well into it */
} reader;

static erg_report_account device_account(erg_report *report, const erg_past_target *target,
                                         const erg_prom_series *series)
{
    erg_account_facts facts = {.host = erg__key_of(target->node->host), .lacks_key = true};
    while (facts.part < ERG_PART_COUNT &&
           strcmp(erg__prom_label(series, "part"), erg__part_names[facts.part]) != 0)
        facts.part++;
    if (facts.part == ERG_PART_COUNT ||
        !erg__read_device_name(erg__prom_label(series, "device"), &facts))
        return (erg_report_account){0};
    bool is_gpu = facts.kind == ERG_DEVICE_GPU;
    facts.methods = !is_gpu && target->is_whole_host ? ERG_METHOD_WHOLE_HOST : 0;
    for (const erg_past_gpu *gpu = target->gpus; gpu && is_gpu; gpu = gpu->next) {
        if (gpu->index != facts.device)
            continue;
        facts.name = *gpu->name ? gpu->name : NULL;
        facts.uuid = *gpu->uuid ? gpu->uuid : NULL;
        facts.methods = gpu->methods;
        if (target->has_cpus && (gpu->methods & ERG_METHOD_WITH_CPU))
            facts.methods ^= ERG_METHOD_WITH_CPU | ERG_METHOD_IN_PACKAGES;
        erg__report_account(report, &facts);
    }
    return erg__report_account(report, &facts);
}

static erg_report_account row_account(erg_report *report, const char *name, const char *reason)
{
    erg_account_facts facts = {.lacks_device = true, .key = erg__text(name)};
    if (!*name)
        facts.key = erg__missing(strcmp(reason, "none") == 0 ? ERG_NONE : ERG_HIDDEN);
    return erg__report_account(report, &facts);
}

static void put_metric(char *into, size_t size, erg_by by, erg_amount amount)
{
    snprintf(into, size, "ergtop_%s_%s_total", erg__account_kind(by), erg__account_amount(amount));
}

/* False for a series that is none of those asked for. */
static bool read_name(const char *name, erg_by asked, erg_by *by, int *amount)
{
    char known[64];
    for (*amount = 0; *amount < ERG_USE_AMOUNTS; ++*amount) {
        for (int i = 0; i < 2; i++) {
            *by = i == 0 ? ERG_BY_GPU : asked;
            put_metric(known, sizeof known, *by, *amount);
            if (strcmp(name, known) == 0)
                return true;
        }
    }
    *amount = -1;
    return strcmp(name, "ergtop_watched_seconds_total") == 0;
}

/* *found is NULL for a series that does not count. */
static bool find_counter(erg_cluster_past *past, const erg_prom_series *series, counter **found)
{
    erg_past_target *target = erg__target_of(&past->targets, series);
    int64_t since_ms = erg__since_ms(series);
    erg_by by;
    int amount;
    *found = NULL;
    if (!target || !target->node || target->node->is_left_out || since_ms < 0 ||
        !erg__known(series->value) ||
        !read_name(series->name, past->report->query.by, &by, &amount))
        return target != NULL;
    const char *name = erg__prom_label(series, erg__account_label(by));
    const char *word = erg__prom_label(series, by == ERG_BY_GPU ? "part" : "reason");
    erg_buffer *key = &past->key;
    erg__buffer_clear(key);
    erg__put_bytes(key, (const char *)&target->node, sizeof(erg_past_node *));
    erg__put_format(key, "%d %d %lld %s %s", by, amount, (long long)since_ms, word, name);
    counter *one =
        key->failed ? NULL : erg__keyed(&past->counters, key->data, key->length, sizeof *one);
    if (one && !one->node)
        *one = (counter){.node = target->node, .amount = amount, .since_ms = since_ms};

    /* An account that ended before the period gets no row. */
    if (one && amount >= 0 && !((reader *)past)->is_before && !one->account.row &&
        !one->account.device)
        one->account = by == ERG_BY_GPU ? device_account(past->report, target, series)
                                        : row_account(past->report, name, word);
    return (*found = one) != NULL;
}

static bool take_last(void *context, const erg_prom_series *series)
{
    reader *self = context;
    counter *one;
    bool fine = find_counter(&self->past, series, &one);
    if (!one)
        return fine;
    one->latest = erg__larger(one->latest, series->value.real);
    one->has_news = !self->is_before;
    if (self->is_before) {
        one->booked = erg__real(one->latest);
        one->node->has_baseline = true;
    }
    return true;
}

static void write_last(erg_cluster_past *past, int64_t length_s)
{
    erg__put_format(&past->prom->query, "last_over_time({__name__=~\"ergtop_(watched|device|%s)",
                    erg__account_kind(past->report->query.by));
    erg__prom_put(past->prom, "_.*_total\"$M}[$T])", length_s);
}

static bool take_first(void *context, const erg_prom_series *series)
{
    counter *one;
    bool fine = find_counter(context, series, &one);
    if (one) {
        one->first =
            one->has_first ? erg__smaller(one->first, series->value.real) : series->value.real;
        one->has_first = true;
    }
    return fine;
}

static void write_first_of(erg_prom *prom, const char *metric, int64_t length_s)
{
    char pattern[128];
    snprintf(pattern, sizeof pattern, "min_over_time({__name__=\"%s\"$M}[$T])", metric);
    erg__prom_put_tagged(prom, metric, pattern, length_s);
}

static void write_first(erg_cluster_past *past, int64_t length_s)
{
    erg_by by = past->report->query.by;
    char metric[64];
    write_first_of(past->prom, "ergtop_watched_seconds_total", length_s);
    for (int i = 0; i < (by == ERG_BY_GPU ? 1 : 2) * ERG_USE_AMOUNTS; i++) {
        put_metric(metric, sizeof metric, i < ERG_USE_AMOUNTS ? ERG_BY_GPU : by,
                   i % ERG_USE_AMOUNTS);
        write_first_of(past->prom, metric, length_s);
    }
}

/* Whether it may have been above 0 when the period began, though no scrape saw it then. */
static bool lacks_start(const reader *self, const counter *one)
{
    int64_t known_from_ms = erg__later(self->past.report->since_ms, one->node->known_from_ms);
    return one->has_news && !erg__known(one->booked) && !one->node->has_baseline &&
           one->since_ms < known_from_ms;
}

/* Such a server counts from its first scrape, and so do all the accounts that it had by then. */
static bool find_starts(reader *self, int64_t from_s, int64_t to_s, erg_buffer *why)
{
    erg_keys *counters = &self->past.counters;
    bool any = false;
    for (size_t i = 0; i < counters->count && !any; i++)
        any = lacks_start(self, erg__keyed_at(counters, i));
    if (any && !erg__cluster_ask(&self->past, from_s, to_s, write_first, take_first, why))
        return false;
    for (size_t i = 0; i < counters->count && any; i++) {
        counter *one = erg__keyed_at(counters, i);
        if (one->amount >= 0 || !lacks_start(self, one))
            continue;
        one->node->known_from_ms = one->since_ms + erg__rounded(one->first * 1000);
        if (one->node->known_from_ms - self->past.report->since_ms >
            ERG_PROM_SCRAPE_S * INT64_C(1000))
            self->late_nodes++;
    }
    return true;
}

static void book(reader *self, counter *one)
{
    double start = !lacks_start(self, one) ? one->booked.real
                   : one->has_first        ? one->first
                                           : one->latest;
    double gain = erg__larger(one->latest - start, 0);
    one->booked = erg__real(one->latest);
    one->has_news = false;
    if (one->amount < 0) {
        one->node->host->recorded_s += gain;
        return;
    }
    erg_sums sums = {0};
    sums.amounts[one->amount] = erg__real(gain);
    erg__report_book(self->past.report, one->account, &sums);
    if (one->account.part == ERG_PART_PROCESS)
        self->unbooked[one->amount] += gain * (!!one->account.device - !!one->account.row);
}

/* An account that came and expired between two scrapes is only in its devices' sums. */
static void book_the_rest(reader *self)
{
    erg_report *report = self->past.report;
    const erg_value *totals = report->parts[ERG_PART_PROCESS].amounts;
    erg_sums rest = {0};
    bool is_notable = false;
    for (erg_amount amount = 0; amount < ERG_UNREAD_S; amount++) {
        is_notable |= self->unbooked[amount] > erg__larger(NOTABLE_SHARE * totals[amount].real, 1);
        if (self->unbooked[amount] > 0)
            rest.amounts[amount] = erg__real(self->unbooked[amount]);
    }
    if (!is_notable)
        return;
    erg__report_book(report, row_account(report, "", "hidden"), &rest);
    for (erg_amount amount = 0; amount < ERG_UNREAD_S; amount++)
        self->unbooked[amount] -= rest.amounts[amount].real;
    if (!self->has_lost_rows)
        erg__report_add_notice(report, "nodes",
                               "Some accounts expired while their node was not scraped. What "
                               "they used is under (hidden).");
    self->has_lost_rows = true;
}

static bool read_piece(erg_report_source *source, erg_report *report, int64_t from_s, int64_t to_s,
                       erg_buffer *why)
{
    reader *self = (reader *)source;
    erg_cluster_past *past = &self->past;
    if (report->stretch_count == 0)
        return true;

    /* The stretches are by the nodes' clocks, and samples by Prometheus's. */
    if (!self->has_begun)
        from_s = erg__earlier(from_s, past->from_s);
    if (to_s * 1000 > report->last_ms)
        to_s = report->query.has_until ? report->until_ms / 1000 : past->to_s;
    self->is_before = !self->has_begun && report->query.has_since &&
                      from_s * 1000 < report->since_ms + ERG_PROM_SCRAPE_S * INT64_C(1000);
    if (self->is_before &&
        !erg__cluster_ask(past, from_s - ERG_PROM_SCRAPE_S, from_s, write_last, take_last, why))
        return false;
    self->has_begun = true;
    self->is_before = false;

    to_s = erg__earlier(to_s, past->to_s);
    if (!erg__cluster_ask(past, from_s, to_s, write_last, take_last, why) ||
        !find_starts(self, from_s, to_s, why))
        return false;
    for (size_t i = 0; i < past->counters.count; i++) {
        counter *one = erg__keyed_at(&past->counters, i);
        if (one->has_news)
            book(self, one);
    }
    book_the_rest(self);
    return true;
}

static bool list(erg_report_source *source, erg_report *report, erg_buffer *why)
{
    report->is_cluster = true;
    return erg__cluster_find_stretches((erg_cluster_past *)source, why);
}

static void add_caveats(reader *self)
{
    erg_cluster_past *past = &self->past;
    erg_buffer *text = &past->key;
    erg__buffer_clear(text);
    if (self->late_nodes > 0) {
        erg__put_format(
            text,
            "%d node%s ran unscraped when the period began. What a node used before its "
            "first scrape in it is left out.",
            self->late_nodes, self->late_nodes > 1 ? "s" : "");
        erg__report_add_notice(past->report, "nodes", erg__buffer_text(text));
    }
    erg__buffer_clear(text);
    if (past->report->stretch_count == 0) {
        erg__put(text, "For this period, ");
        erg__put_no_targets(text, past->prom);
        erg__put_char(text, '.');
        erg__report_add_notice(past->report, "record", erg__buffer_text(text));
    }
    erg__buffer_clear(text);
    if (past->prom->warning.length > 0) {
        erg__put_format(text, "Prometheus warns, so figures may be too low: %s",
                        past->prom->warning.data);
        erg__report_add_notice(past->report, "prometheus", erg__buffer_text(text));
    }
}

bool erg__cluster_report(erg_prom *prom, erg_report *report, erg_buffer *why)
{
    reader self = {.past = {.source = {.grain_s = ERG_MINUTE_S, .list = list, .read = read_piece},
                            .prom = prom,
                            .report = report,
                            .slice_s = ERG_DAY_S,
                            .targets.size = sizeof(erg_past_target)}};
    erg_cluster_past *past = &self.past;
    bool made = erg__report_make(report, &past->source, why);
    if (made)
        add_caveats(&self);
    erg__targets_free(&past->targets);
    erg__keys_free(&past->lives);
    erg__keys_free(&past->gpus);
    erg__keys_free(&past->counters);
    erg__buffer_free(&past->key);
    return made;
}
