/* A cluster as Prometheus has it. */
#ifndef ERG_NET_CLUSTER_READ_H
#define ERG_NET_CLUSTER_READ_H

#include "cluster/cluster.h"
#include "net/promql.h"
#include "report/report.h"

/* Now, in one query. NULL with a sentence in `why`, also if it has no node. */
erg_cluster *erg__cluster_read(erg_prom *prom, erg_buffer *why);

/* cluster_poll.c. Reads it again and again on a thread, which has `prom` until it is closed. */
erg_cluster_feed *erg__cluster_poll(erg_prom *prom, int64_t interval_ns, erg_buffer *why);

/* cluster_report.c. As erg__report_make. */
bool erg__cluster_report(erg_prom *prom, erg_report *report, erg_buffer *why);

#endif
