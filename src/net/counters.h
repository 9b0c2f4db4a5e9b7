/* What each user, job, container, command and device has used, as counters for Prometheus. They
 * outlive processes, which are too many and too brief to query. docs/prometheus.md has the rules.
 */
#ifndef ERG_NET_COUNTERS_H
#define ERG_NET_COUNTERS_H

#include "export/prometheus_text.h"
#include "report/usage.h"

/* Beyond this many of one kind, newcomers share one account. */
enum { ERG_MAX_ACCOUNTS = 2000 };

/* Zero it and set `expiry_s`. */
typedef struct {
    double expiry_s; /* for which an account stays after its last process */

    /* The rest is counters.c's. */
    erg_usage usage;
    erg_keys accounts[ERG_BY_COUNT];
    erg_buffer scratch, key;
    int64_t first_ns, last_ns; /* wall times of frames */
    double watched_s;
} erg_counters;

/* Takes every frame in order. False if memory has run out. */
bool erg__counters_add(erg_counters *self, const erg_frame *frame);

void erg__put_counters(erg_exposition *page, const erg_counters *self);
void erg__counters_free(erg_counters *self);

/* The two words in ergtop_KIND_AMOUNT_total, and the label that names an account. */
const char *erg__account_kind(erg_by by);
const char *erg__account_amount(erg_amount amount);
const char *erg__account_label(erg_by by);

#endif
