/* The steps of erg__report_make, in their order. */
#ifndef ERG_REPORT_REPORT_PARTS_H
#define ERG_REPORT_REPORT_PARTS_H

#include "report/report.h"

/* period.c. From the stretches: the period, its gaps, and whose rates apply. Gives the Unix times
 * between which there is anything to read. */
void erg__report_survey(erg_report *report, int grain_s, int64_t *from_s, int64_t *to_s);

/* bins.c */
void erg__report_lay_bins(erg_report *report, int grain_s);

/* notices.c */
void erg__report_explain(erg_report *report);

static inline int64_t erg__floor_to(int64_t number, int64_t step)
{
    return erg__floor_div(number, step) * step;
}

static inline int64_t erg__earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t erg__later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

#endif
