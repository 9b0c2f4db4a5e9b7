/* What Prometheus scrapes, and which of it is ergtop. */
#ifndef ERG_NET_TARGETS_H
#define ERG_NET_TARGETS_H

#include "net/promql.h"
#include "report/keys.h"

typedef struct {
    bool has_ours, has_others;
} erg_scrape_job;

/* A reader's own state follows this in memory. */
typedef struct {
    const char *instance, *job;
    const char *host; /* NULL if it has never said */
    bool is_up;       /* now, or at some time of a period */
    bool is_ours;     /* it has given ergtop's metrics */
} erg_target;

/* Zero it and set `size`. */
typedef struct {
    size_t size; /* of a target, with the reader's state */
    erg_keys all, jobs, texts;
    erg_buffer key;
} erg_targets;

/* Whose series it is; one that is new is added. NULL if memory has run out. */
void *erg__target_of(erg_targets *targets, const erg_prom_series *series);

/* A copy that lasts as long as the targets, and is the same for the same text; or NULL. */
const char *erg__targets_keep(erg_targets *targets, const char *text);

/* Takes for ours, too, the targets that are down in a job that is known to be ergtop's alone. */
void erg__targets_adopt(erg_targets *targets, const erg_prom *prom);

/* Appends a sentence that says where to look, if there are none. */
void erg__put_no_targets(erg_buffer *out, const erg_prom *prom);
void erg__targets_free(erg_targets *targets);

#endif
