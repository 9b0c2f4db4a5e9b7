/* What the user asked of `ergtop report`. */
#ifndef ERG_CLI_REPORT_H
#define ERG_CLI_REPORT_H

#include "export/format.h"
#include "monitor/monitor.h"
#include "net/promql.h"
#include "report/report.h"

typedef struct {
    const char *path; /* NULL for Prometheus */
    erg_prom prom;    /* free it even after a failure */
    erg_report_query query;
    enum { ERG_REPORT_TABLE, ERG_REPORT_JSON, ERG_REPORT_CSV, ERG_REPORT_HTML } format;
    erg_look look;
    erg_monitor_options rates; /* owns the query's; free it even after a failure */
} erg_report_request;

/* False means that the command is over, with *status. */
bool erg__report_request_read(erg_report_request *request, char **arguments, int *status);

#endif
