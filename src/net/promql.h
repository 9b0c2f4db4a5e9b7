/* A client of Prometheus's query API. An answer is handed over series by series, so that a large
 * one costs little more memory than its text. */
#ifndef ERG_NET_PROMQL_H
#define ERG_NET_PROMQL_H

#include "os/http.h"

enum { ERG_PROM_PORT = 9090, ERG_PROM_MOST_BYTES = 128 << 20 };

/* The longest scrape interval that Prometheus can work with, and some patience. */
enum { ERG_PROM_SCRAPE_S = 150 };

/* Zero it, and set what is known of the first part. One thread uses it. */
typedef struct {
    erg_address address;
    erg_buffer token;
    erg_buffer matchers; /* of targets' labels, each after a comma */
    int timeout_ms;      /* for one query */

    erg_buffer query;   /* the caller writes it, and asking empties it */
    erg_buffer warning; /* the first that came since the caller emptied it */

    /* The rest is promql.c's. */
    erg_http *http;
    erg_buffer form, body;
} erg_prom;

typedef struct {
    const char *name; /* the metric's, or else the tag */
    erg_value value;  /* of an instant; unknown for what is negative or no number */
    struct json_t *labels, *points;
} erg_prom_series;

/* False if memory has run out. */
typedef bool erg_prom_taker(void *context, const erg_prom_series *series);

/* Zeroed is now, with only `to_s` it is that instant, and with `step_s` a range. */
typedef struct {
    int64_t from_s, to_s, step_s;
} erg_prom_times;

/* Unless it is ok, a sentence is appended to `why`. Too soon: the query was too much for
 * Prometheus or for us, and a smaller one may do. */
erg_status erg__prom_ask(erg_prom *prom, erg_prom_times times, erg_prom_taker *take, void *context,
                         erg_buffer *why);
void erg__prom_free(erg_prom *prom);

/* Adds to the query, with "$M" replaced by the matchers and "$T" by `length_s` as a duration. */
void erg__prom_put(erg_prom *prom, const char *pattern, int64_t length_s);

/* Likewise, as one more alternative. Functions drop a metric's name, so this gives it `tag`. */
void erg__prom_put_tagged(erg_prom *prom, const char *tag, const char *pattern, int64_t length_s);

/* The value that ergtop gave the label, even if the target has one of that name; "" for none. */
const char *erg__prom_label(const erg_prom_series *series, const char *name);

/* The same for a label of the target's. */
const char *erg__prom_target_label(const erg_prom_series *series, const char *name);

/* Replaces `key` with bytes that are the same for all series of one target, and for no other. */
void erg__prom_target_key(const erg_prom_series *series, erg_buffer *key);

/* The Unix time of a range's point; false beyond the last. */
bool erg__prom_point(const erg_prom_series *series, size_t index, int64_t *at_s);

/* promql_match.c. Adds `rack="a",job=~"gpu.*"`, with or without braces and quotes. */
bool erg__prom_match(erg_prom *prom, const char *text, erg_buffer *why);

#endif
