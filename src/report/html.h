/* Between the files that write the page. */
#ifndef ERG_REPORT_HTML_H
#define ERG_REPORT_HTML_H

#include "report/columns.h"

/* The rows that have a colour of their own: the classes c0, c1 and so on. */
enum { ERG_COLOURED_ROWS = 8 };

extern const char erg__page_style[], erg__page_layout[];

/* Makes all from `start` on into text, fit for an element or a quoted attribute. */
void erg__escape_html(erg_buffer *out, size_t start);

/* The line's name as text, cut to about so many cells. */
void erg__put_html_name(erg_buffer *out, const erg_report *report, const erg_report_line *line,
                        size_t most_cells);

/* The class that colours a line, by its place among the report's. */
void erg__put_line_class(erg_buffer *out, const erg_report *report, size_t index);

void erg__put_energy_chart(erg_buffer *out, const erg_report *report);
void erg__put_hours_chart(erg_buffer *out, const erg_report *report);

#endif
