/* A report's sums as they are shown. Every writer takes its figures and words from here. */
#ifndef ERG_REPORT_FIGURES_H
#define ERG_REPORT_FIGURES_H

#include "export/format.h"
#include "report/report.h"

typedef enum {
    ERG_FIGURE_ENERGY,
    ERG_FIGURE_GPU_ENERGY,
    ERG_FIGURE_CPU_ENERGY,
    ERG_FIGURE_DRAM_ENERGY,
    ERG_FIGURE_GPU_HOURS,
    ERG_FIGURE_HELD_HOURS,
    ERG_FIGURE_COST,
    ERG_FIGURE_CO2E,
    ERG_FIGURE_COUNT
} erg_figure;

/* In JSON and CSV. */
extern const struct erg_figure_key {
    const char *key;
    int decimals;
} erg__figure_keys[ERG_FIGURE_COUNT];

/* One line of a report. A figure is known, none where it does not apply, or else unsupported. */
typedef struct {
    erg_part part; /* ERG_PART_COUNT for a total */
    erg_value key;
    erg_value figures[ERG_FIGURE_COUNT];
    bool is_partial; /* the energy lacks time in which a GPU's could not be shared */
} erg_report_line;

/* The rows, then idle, then unattributed: together they make the total. */
static inline size_t erg__line_count(const erg_report *report)
{
    return report->row_count + 2;
}

erg_report_line erg__line_at(const erg_report *report, size_t index);

/* Of a report's, a device's or a bin's parts: one of them, or with ERG_PART_COUNT their total. */
erg_report_line erg__line_of(const erg_report *report, const erg_sums parts[ERG_PART_COUNT],
                             erg_part part);

/* Whether the device's own energy is a term of the total. */
bool erg__is_included(const erg_report_device *device);

/* ---- For people ---- */

/* Its key made visible, or "(idle)", "(no job)", "(hidden)". */
void erg__put_line_name(erg_buffer *out, const erg_report *report, const erg_report_line *line,
                        bool ascii);

/* How a column of figures is written, so that they can be compared down it. */
typedef struct {
    double per_unit;
    int decimals;
    const char *unit; /* may be empty; a currency is not made visible */
} erg_scale;

erg_scale erg__scale_for(const erg_report *report, erg_figure figure, double largest);

/* The number alone: "12.30", "<0.01", "n/a" or "-". */
void erg__put_scaled(erg_buffer *out, erg_value value, erg_scale scale);

/* "2026-03-01 00:00 to 2026-03-02 00:00 +01:00" */
void erg__put_period(erg_buffer *out, const erg_zone *zone, int64_t from_ms, int64_t to_ms);

/* The sentences under a report: what its total has in it, and where its rates are from. */
void erg__put_includes(erg_buffer *out, const erg_report *report);
void erg__put_rates_used(erg_buffer *out, const erg_report *report);

/* "nothing was recording" */
const char *erg__gap_words(erg_break cause);

#endif
