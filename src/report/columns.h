/* The columns of figures that the table and the page both show. */
#ifndef ERG_REPORT_COLUMNS_H
#define ERG_REPORT_COLUMNS_H

#include "report/figures.h"

typedef struct {
    erg_figure figure;
    const char *heading, *title; /* for the terminal, and for the page */
    int rank;                    /* as in export/sheet.h */
    erg_scale scale;
} erg_report_column;

typedef struct {
    erg_report_line total;
    erg_report_column columns[ERG_FIGURE_COUNT]; /* energy first */
    size_t count;
} erg_report_columns;

/* Those that have something to say. */
erg_report_columns erg__report_columns(const erg_report *report);

/* Such a figure has a star, which the note explains. */
static inline bool erg__is_lower_bound(const erg_report_line *line, erg_figure figure)
{
    return line->is_partial && erg__known(line->figures[figure]) &&
           (figure == ERG_FIGURE_ENERGY || figure >= ERG_FIGURE_COST);
}

extern const char erg__lower_bound_note[];

/* Of the total's energy. */
erg_value erg__share_percent(const erg_report_columns *columns, const erg_report_line *line);

/* All that a GPU drew, idle and unattributed included. */
erg_value erg__whole_gpu_j(const erg_report_device *device);

#endif
