/* A report in each format. Other people's text stays text in all of them. */
#ifndef ERG_REPORT_WRITERS_H
#define ERG_REPORT_WRITERS_H

#include "export/sheet.h"
#include "report/figures.h"

void erg__put_report_table(erg_sheet *sheet, const erg_report *report);

/* One line. */
void erg__put_report_json(erg_buffer *out, const erg_report *report);

/* Its lines add up to the total. It has no place for gaps and notices. */
void erg__put_report_csv(erg_buffer *out, const erg_report *report);

/* One page that runs and fetches nothing. For its charts the query must want bins. */
void erg__put_report_html(erg_buffer *out, const erg_report *report);

/* "Gap of 2h05m, 2026-03-01 14:00 to 2026-03-01 16:05 UTC: nothing was recording." */
void erg__put_gap(erg_buffer *out, const erg_report *report, const erg_gap *gap);

/* "23h10m of 1d00h recorded" */
void erg__put_coverage(erg_buffer *out, const erg_report *report);

/* Puts the places of up to `most` of the longest gaps into `chosen`, in order of time. */
size_t erg__longest_gaps(const erg_report *report, size_t *chosen, size_t most);

#endif
