/* The flags that say which Prometheus to ask, and about which nodes. */
#ifndef ERG_CLI_GROUP_PROMETHEUS_H
#define ERG_CLI_GROUP_PROMETHEUS_H

#include "cli/groups.h"
#include "net/promql.h"

erg_flag_group erg__prometheus_group(erg_group_flags *flags);

/* Without --prometheus the address's host stays empty. Free `prom` even after a failure. */
bool erg__prometheus_read(const erg_group_flags *flags, int timeout_s, erg_prom *prom,
                          erg_buffer *why);

/* From 0.1 s to a day. Leaves *ms alone if the flag was not given on the command line. */
bool erg__read_wait_ms(const erg_given *flag, int *ms, erg_buffer *why);

#endif
