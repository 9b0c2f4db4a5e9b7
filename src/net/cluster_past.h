/* What the parts of a report from Prometheus share. docs/cluster.md has the method. */
#ifndef ERG_NET_CLUSTER_PAST_H
#define ERG_NET_CLUSTER_PAST_H

#include "net/targets.h"
#include "report/report.h"

/* One run of one server, by its own clock. */
typedef struct erg_life {
    struct erg_life *next; /* of the same target */
    int64_t from_ms, to_ms;
} erg_life;

/* One machine, however many targets it has had. */
typedef struct {
    erg_report_host *host;
    bool is_left_out; /* another server watched its GPUs */

    /* Whether it was scraped just before the period. If not, an account that began before
     * `known_from_ms` may have counted time that is not the period's. */
    bool has_baseline;
    int64_t known_from_ms;
} erg_past_node;

typedef struct erg_past_target {
    erg_target target;
    erg_life *lives;
    struct erg_past_gpu *gpus;
    bool simulated, has_cpus, is_whole_host;
    struct erg_past_target *namesake; /* the target before it that has its host's name */
    erg_past_node own, *node;
} erg_past_target;

typedef struct erg_past_gpu {
    struct erg_past_gpu *next;       /* of the same target; a card that replaces one is another */
    const struct erg_past_gpu *twin; /* the one before it that has its UUID */
    const erg_past_target *target;
    int index;
    const char *name, *uuid;
    unsigned methods;
} erg_past_gpu;

typedef struct {
    erg_report_source source;
    erg_prom *prom;
    erg_report *report;
    int64_t from_s, to_s; /* all that is asked about */
    int64_t slice_s;      /* the most that one query covers */
    erg_targets targets;
    size_t first_job, end_job; /* those of the targets' jobs that the next query names */
    erg_keys lives, gpus, counters;
    erg_buffer key;
} erg_cluster_past;

/* cluster_past.c. Asks about the time after `from_s` up to `to_s`, in slices that Prometheus will
 * take. `write` puts the query for a slice of that length. A series may come many times. */
bool erg__cluster_ask(erg_cluster_past *self, int64_t from_s, int64_t to_s,
                      void (*write)(erg_cluster_past *self, int64_t length_s), erg_prom_taker *take,
                      erg_buffer *why);

/* The series' label `since`, or -1. */
int64_t erg__since_ms(const erg_prom_series *series);

/* Sets the times to ask about, and gives the report its stretches. */
bool erg__cluster_find_stretches(erg_cluster_past *self, erg_buffer *why);

/* cluster_nodes.c. Finds the targets and their lives, and gives each its node. */
bool erg__cluster_find_nodes(erg_cluster_past *self, erg_buffer *why);

#endif
