#include "export/prometheus.h"

#include <stdio.h>

typedef enum { NOTHING, AS_GAUGE, AS_COUNTER, AS_STATE, AS_LABEL, AS_INFO } erg_series_kind;

/* Without pointers, which every command would have to relocate as it starts. */
typedef struct {
    erg_series_kind kind;
    char name[40];
} erg_series;

#define ABSENT NOTHING, ""
#define GAUGE(name) AS_GAUGE, #name
#define COUNTER(name) AS_COUNTER, #name
#define STATE(name) AS_STATE, #name
#define LABEL(name) AS_LABEL, #name
#define INFO(name) AS_INFO, #name
#define AS_SERIES(id, key, heading, type, unit, cadence, series, help) {series},
#define AS_TABLE(id, name, rows, shape, prefix, help) {prefix, {rows(AS_SERIES)}},

static const struct {
    char prefix[16];
    erg_series series[ERG_MAX_WIDTH];
} tables[ERG_TABLE_COUNT] = {ERG_TABLES(AS_TABLE)};

typedef struct {
    erg_exposition *page;
    const erg_frame *frame;
    const erg_fields *fields;
} erg_scrape;

static erg_series_kind kind_of(const erg_scrape *scrape, erg_table_id table, int id)
{
    erg_series_kind kind = tables[table].series[id].kind;
    return kind == AS_LABEL || scrape->fields->has[table][id] ? kind : NOTHING;
}

void erg__prometheus_fields(erg_fields *fields)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        for (int id = 0; id < (int)erg__tables[table].width; id++)
            if (tables[table].series[id].kind == AS_LABEL || table == ERG_NOTICES)
                erg__fields_add(fields, table, id);
    erg__fields_add(fields, ERG_FRAME, ERG_FRAME_TIME);
    erg__fields_add(fields, ERG_FRAME, ERG_FRAME_SIMULATED);
}

static void add_label(erg_exposition *page, const char *name, const erg_metric *metric,
                      erg_value value)
{
    if (!erg__known(value))
        return;
    if (erg__holds_text(metric))
        erg__label(page, name, value.text);
    else if (metric->type == ERG_TYPE_BOOL)
        erg__label(page, name, value.integer ? "true" : "false");
    else
        erg__label_integer(page, name, value.integer);
}

/* Returns whether the table has labels of that kind. */
static bool add_labels(const erg_scrape *scrape, erg_table_id table, size_t row,
                       erg_series_kind kind)
{
    const erg_value *values = erg__row(scrape->frame, table, row);
    bool any = false;
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        if (kind_of(scrape, table, id) != kind)
            continue;
        add_label(scrape->page, tables[table].series[id].name, erg__metric(table, id), values[id]);
        any = true;
    }
    return any;
}

static void put_number(erg_exposition *page, size_t row, const erg_metric *metric, erg_value value)
{
    double number = erg__as_real(metric, value);
    if (metric->type == ERG_TYPE_TIME)
        erg__series(page, row, number / 1e9, 3);
    else if (metric->unit == ERG_UNIT_PERCENT)
        erg__series(page, row, number / 100, 5);
    else if (metric->unit == ERG_UNIT_MHZ)
        erg__series(page, row, number * 1e6, 0);
    else if (metric->unit == ERG_UNIT_MONEY || metric->unit == ERG_UNIT_GRAMS)
        erg__series(page, row, number, 9);
    else
        erg__series(page, row, number, metric->type == ERG_TYPE_REAL ? 3 : 0);
}

static void put_words(erg_exposition *page, size_t row, const char *label, const char *words)
{
    for (erg_slice rest = erg__slice(words); rest.length > 0;) {
        erg_slice next = erg__slice_next(&rest, ';');
        char word[64];
        snprintf(word, sizeof word, "%.*s", (int)next.length, next.text);
        erg__label(page, label, word);
        erg__series(page, row, 1, 0);
    }
}

static const char *unit_note(const erg_metric *metric)
{
    return metric->unit == ERG_UNIT_PERCENT ? " (here 1 stands for 100%)" : NULL;
}

static void put_metric(const erg_scrape *scrape, erg_table_id table, int id, erg_series_kind kind)
{
    const erg_metric *metric = erg__metric(table, id);
    const char *name = tables[table].series[id].name;
    erg__family(
        scrape->page, kind == AS_COUNTER ? "counter" : "gauge", metric->help, unit_note(metric),
        ERG_PARTS("ergtop_", tables[table].prefix, name, kind == AS_COUNTER ? "_total" : ""));
    for (size_t row = 0; row < erg__rows(scrape->frame, table); row++) {
        erg_value value = erg__row(scrape->frame, table, row)[id];
        if (erg__known(value) && kind == AS_STATE)
            put_words(scrape->page, row, name, value.text);
        else if (erg__known(value))
            put_number(scrape->page, row, metric, value);
    }
}

static void put_table(const erg_scrape *scrape, erg_table_id table)
{
    size_t rows = erg__rows(scrape->frame, table);
    erg__forget_rows(scrape->page);
    for (size_t row = 0; row < rows; row++) {
        add_labels(scrape, table, row, AS_LABEL);
        erg__keep_row(scrape->page);
    }
    erg__family(scrape->page, "gauge", "Always 1; its labels describe one of the ",
                erg__tables[table].name, ERG_PARTS("ergtop_", tables[table].prefix, "info"));
    for (size_t row = 0; row < rows && add_labels(scrape, table, row, AS_INFO); row++)
        erg__series(scrape->page, row, 1, 0);
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        erg_series_kind kind = kind_of(scrape, table, id);
        if (kind == AS_GAUGE || kind == AS_COUNTER || kind == AS_STATE)
            put_metric(scrape, table, id, kind);
    }
}

/* The metric that says which GPU a row belongs to, or -1. */
static int gpu_column(erg_table_id table)
{
    for (int id = 0; id < (int)erg__tables[table].width; id++)
        if (tables[table].series[id].kind == AS_LABEL &&
            strcmp(tables[table].series[id].name, "gpu") == 0)
            return id;
    return -1;
}

/* Counts the reasons in rows `first` to `end`, so that 600 hidden processes make one series. */
static void put_reasons(const erg_scrape *scrape, erg_table_id table, int id, size_t first,
                        size_t end)
{
    enum { STATUSES = 32 };
    size_t counts[STATUSES] = {0};
    for (size_t row = first; row < end; row++)
        counts[erg__row(scrape->frame, table, row)[id].status % STATUSES]++;
    for (int status = 0; status < STATUSES; status++) {
        if (counts[status] == 0 || !erg__is_reason(status))
            continue;
        int gpu = gpu_column(table);
        erg__label(scrape->page, "table", erg__tables[table].name);
        if (gpu >= 0)
            erg__label_integer(scrape->page, "gpu",
                               erg__row(scrape->frame, table, first)[gpu].integer);
        erg__label(scrape->page, "key", erg__metric(table, id)->key);
        erg__label(scrape->page, "reason", erg_status_name(status));
        erg__series(scrape->page, ERG_NO_ROW, (double)counts[status], 0);
    }
}

/* Rows stand in the order of their GPUs. */
static void put_missing(const erg_scrape *scrape, erg_table_id table)
{
    const erg_frame *frame = scrape->frame;
    int gpu = gpu_column(table);
    for (size_t first = 0, end = 0; first < erg__rows(frame, table); first = end) {
        while (end < erg__rows(frame, table) &&
               (gpu < 0 || erg__row(frame, table, end)[gpu].integer ==
                               erg__row(frame, table, first)[gpu].integer))
            end++;
        for (int id = 0; id < (int)erg__tables[table].width; id++)
            if (kind_of(scrape, table, id) != NOTHING)
                put_reasons(scrape, table, id, first, end);
    }
}

static bool same_rows(const erg_exposition *page, size_t a, size_t b)
{
    erg_slice first = erg__row_labels(page, a), second = erg__row_labels(page, b);
    return first.length == second.length && memcmp(first.text, second.text, first.length) == 0;
}

/* Without their messages, whose wording may change. */
static void put_notices(erg_exposition *page, const erg_frame *frame)
{
    size_t rows = erg__rows(frame, ERG_NOTICES);
    erg__forget_rows(page);
    for (size_t row = 0; row < rows; row++) {
        for (int id = ERG_NOTICE_SOURCE; id <= ERG_NOTICE_GPU; id++) {
            const erg_metric *metric = erg__metric(ERG_NOTICES, id);
            add_label(page, metric->key, metric, erg__row(frame, ERG_NOTICES, row)[id]);
        }
        erg__keep_row(page);
    }
    erg__family(page, "gauge", "Notices in force; /api/v1/frame has their words", NULL,
                ERG_PARTS("ergtop_notices"));
    for (size_t row = 0; row < rows; row++) {
        size_t before = 0, all = 0;
        for (size_t other = 0; other < rows; other++) {
            all += same_rows(page, row, other);
            before += other < row && same_rows(page, row, other);
        }
        if (before == 0)
            erg__series(page, row, (double)all, 0);
    }
}

static void put_gauge(erg_exposition *page, const char *name, const char *help, double value)
{
    erg__family(page, "gauge", help, NULL, ERG_PARTS(name));
    erg__series(page, ERG_NO_ROW, value, 3);
}

void erg__put_prometheus(erg_exposition *page, const erg_frame *frame, const erg_fields *fields)
{
    const erg_scrape scrape = {page, frame, fields};
    erg__label(page, "version", ERG_VERSION);
    put_gauge(page, "ergtop_build_info", "Always 1; its label is ergtop's version", 1);
    put_gauge(page, "ergtop_interval_seconds", "Time between frames",
              erg__seconds(frame->interval_ns));
    put_gauge(page, "ergtop_driver_broken", "Whether a GPU driver is installed but will not start",
              frame->driver_broken);
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        put_table(&scrape, table);
    erg__family(page, "gauge", "How many values of that key have no series, and why", NULL,
                ERG_PARTS("ergtop_missing_values"));
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        put_missing(&scrape, table);
    put_notices(page, frame);
}
