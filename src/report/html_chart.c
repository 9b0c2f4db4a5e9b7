/* Stacked bars over time. The drawing is in percent and the labels are outside it, so a chart fits
 * any width without a script, and its text keeps its size. */
#include "core/arithmetic.h"
#include "report/html.h"
#include "report/writers.h"

#include <string.h>

enum { MOST_SERIES = ERG_COLOURED_ROWS + 3, MOST_TICKS = 8, NAME_CELLS = 44 };

typedef struct chart {
    const erg_report *report;
    const char *title, *remark, *height;
    erg_figure figure;
    size_t count; /* of series, from the bottom up */
    double (*value)(const struct chart *self, size_t series, size_t bin);
    void (*put_class)(erg_buffer *out, const struct chart *self, size_t series);
    void (*put_name)(erg_buffer *out, const struct chart *self, size_t series);

    erg_scale scale;
    double top, step; /* of the axis, in the scale's unit */
    bool is_drawn[MOST_SERIES];
} chart;

/* ---- Drawing ---- */

static void put_percent(erg_buffer *out, const char *before, double share)
{
    erg__put(out, before);
    erg__put_real(out, 100 * share, 3);
    erg__put_char(out, '%');
}

static double across(const erg_report *report, double at_s)
{
    double from_s = (double)report->bins[0].from_s;
    return (at_s - from_s) / ((double)report->bins[report->bin_count - 1].to_s - from_s);
}

static void put_rect(erg_buffer *out, double left, double right, double low, double high)
{
    put_percent(out, "<rect x=\"", left);
    put_percent(out, "\" y=\"", 1 - high);
    put_percent(out, "\" width=\"", right - left);
    put_percent(out, "\" height=\"", high - low);
    erg__put(out, "\" class=\"");
}

static void choose_axis(chart *self)
{
    double highest = 0;
    for (size_t bin = 0; bin < self->report->bin_count; bin++) {
        double sum = 0;
        for (size_t series = 0; series < self->count; series++)
            sum += erg__larger(self->value(self, series, bin), 0);
        highest = erg__larger(highest, sum);
    }
    self->scale = erg__scale_for(self->report, self->figure, highest);
    highest /= self->scale.per_unit;
    self->step = 1e-6;
    for (int i = 0; self->step * 5 < highest * 0.999; i++)
        self->step *= i % 3 == 1 ? 2.5 : 2; /* 1, 2, 5, 10 */
    self->top = erg__larger(self->step * (double)erg__rounded_up(highest * 0.999 / self->step),
                            erg__larger(highest, self->step));
}

static void put_bar(erg_buffer *out, chart *self, size_t bin)
{
    const erg_report *report = self->report;
    const erg_report_bin *span = &report->bins[bin];
    double left = across(report, (double)span->from_s), right = across(report, (double)span->to_s);
    double margin = (right - left) * (report->bin_count > 1 ? 0.07 : 0.3), low = 0;
    erg__put(out, "<g>");
    for (size_t series = 0; series < self->count; series++) {
        double value = self->value(self, series, bin);
        double high = low + value / self->scale.per_unit / self->top;
        if (high - low < 1e-5)
            continue;
        put_rect(out, left + margin, right - margin, low, high);
        self->put_class(out, self, series);
        erg__put(out, "\"><title>");
        self->put_name(out, self, series);
        erg__put(out, ": ");
        erg__put_significant(out, value / self->scale.per_unit, 0);
        erg__put_format(out, " %s\n", *self->scale.unit ? self->scale.unit : "GPU hours");
        erg__put_period(out, &report->query.zone, span->from_s * 1000, span->to_s * 1000);
        erg__put(out, "</title></rect>");
        self->is_drawn[series] = true;
        low = high;
    }
    erg__put(out, "</g>\n");
}

static void put_gaps(erg_buffer *out, const erg_report *report)
{
    const double narrowest = 0.002;
    for (size_t i = 0; i < report->gap_count; i++) {
        const erg_gap *gap = &report->gaps[i];
        double left = across(report, (double)gap->from_ms / 1000);
        put_rect(out, left,
                 erg__larger(across(report, (double)gap->to_ms / 1000), left + narrowest), 0, 1);
        erg__put(out, "gap\"><title>");
        erg__put_gap(out, report, gap);
        erg__put(out, "</title></rect>\n");
    }
}

static void put_levels(erg_buffer *out, const chart *self, bool as_labels)
{
    int decimals = 0;
    for (double size = self->step; size < 0.999; decimals++)
        size *= 10;
    for (int i = 0; i * self->step <= self->top * 1.001; i++) {
        double height = i * self->step / self->top;
        if (as_labels) {
            put_percent(out, "<span class=\"axis y\" style=\"bottom:", height);
            erg__put(out, "\">");
            erg__put_decimal(out, i * self->step, i > 0 ? decimals : 0);
            erg__put(out, "</span>");
        } else {
            put_percent(out, "<line x2=\"100%\" y1=\"", 1 - height);
            put_percent(out, "\" y2=\"", 1 - height);
            erg__put(out, "\"/>");
        }
    }
}

static void put_tick(erg_buffer *out, erg_stamp at, bool with_year)
{
    const char *month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[(size_t)(at.month - 1) * 3];
    if (with_year)
        erg__put_format(out, "%.3s %d", month, at.year);
    else if (at.clock_s == 0)
        erg__put_format(out, "%d %.3s", at.day, month);
    else
        erg__put_format(out, "%02d:%02d", at.clock_s / ERG_HOUR_S, at.clock_s / 60 % 60);
}

/* At round times of day; over many days, at every few midnights. */
static void put_ticks(erg_buffer *out, const erg_report *report)
{
    static const int minutes[] = {1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440};
    int64_t length_s = report->bins[report->bin_count - 1].to_s - report->bins[0].from_s;
    size_t step = 0, shown = 0;
    while (step + 1 < ERG_LENGTH(minutes) && length_s / 60 / minutes[step] > MOST_TICKS)
        step++;
    bool by_days = length_s / ERG_DAY_S > MOST_TICKS;
    size_t every = by_days ? (report->bin_count + MOST_TICKS - 1) / MOST_TICKS : 1;
    for (size_t bin = 0, round = 0; bin < report->bin_count; bin++) {
        int64_t at_s = report->bins[bin].from_s;
        erg_stamp at = erg__stamp_at(at_s + erg__zone_offset_s(&report->query.zone, at_s));
        bool is_day = strcmp(report->bin_name, "day") == 0;
        double place =
            across(report, (double)(is_day ? (at_s + report->bins[bin].to_s) / 2 : at_s));
        if (at.clock_s % (minutes[step] * 60) != 0 || round++ % every != 0 || place > 0.96)
            continue;
        erg__put_format(out, "<span class=\"axis x%s", shown++ % 2 ? " minor" : "");
        put_percent(out, "\" style=\"left:", place);
        erg__put(out, "\">");
        put_tick(out, at, length_s / ERG_DAY_S > 366);
        erg__put(out, "</span>");
    }
}

static void put_legend(erg_buffer *out, const chart *self)
{
    erg__put(out, "<div class=\"legend\">");
    for (size_t series = 0; series < self->count; series++) {
        if (!self->is_drawn[series])
            continue;
        erg__put(out, "<span><i class=\"");
        self->put_class(out, self, series);
        erg__put(out, "\"></i><bdi>");
        self->put_name(out, self, series);
        erg__put(out, "</bdi></span>");
    }
    if (self->report->gap_count > 0)
        erg__put(out, "<span><i class=\"gap\"></i>not recorded</span>");
    erg__put(out, "</div>");
}

static void put_chart(erg_buffer *out, chart *self)
{
    const erg_report *report = self->report;
    choose_axis(self);
    erg__put_format(out, "<section class=\"chart\"><h2>%s <small>%s per %s%s</small></h2>\n",
                    self->title, *self->scale.unit ? self->scale.unit : "GPU hours",
                    report->bin_name, self->remark);
    erg__put_format(out, "<div class=\"plot %s\"><svg role=\"img\" aria-label=\"%s\">",
                    self->height, self->title);
    put_levels(out, self, false);
    put_gaps(out, report);
    for (size_t bin = 0; bin < report->bin_count; bin++)
        put_bar(out, self, bin);
    erg__put(out, "</svg>");
    put_levels(out, self, true);
    put_ticks(out, report);
    erg__put(out, "</div>\n");
    put_legend(out, self);
    erg__put(out, "</section>\n");
}

/* ---- Energy: idle at the bottom, the coloured rows, the other rows, and unattributed ---- */

static size_t line_of_series(const chart *self, size_t series)
{
    size_t rows = self->report->row_count;
    return series == 0 ? rows : series + 1 == self->count ? rows + 1 : series - 1;
}

static double energy_value(const chart *self, size_t series, size_t bin)
{
    const erg_report *report = self->report;
    size_t line = line_of_series(self, series);
    erg_part part = line == report->row_count ? ERG_PART_IDLE : ERG_PART_UNATTRIBUTED;
    if (line >= report->row_count)
        return erg__energy_j(report->bins[bin].parts[part].amounts).real;
    double sum_j = 0;
    for (size_t end = line < ERG_COLOURED_ROWS ? line + 1 : report->row_count; line < end; line++)
        sum_j += report->rows[line]->bins_j[bin];
    return sum_j;
}

static void put_energy_class(erg_buffer *out, const chart *self, size_t series)
{
    erg__put_line_class(out, self->report, line_of_series(self, series));
}

static void put_energy_name(erg_buffer *out, const chart *self, size_t series)
{
    size_t index = line_of_series(self, series), rows = self->report->row_count;
    erg_report_line line = erg__line_at(self->report, index);
    if (index == ERG_COLOURED_ROWS && index + 1 < rows)
        erg__put_format(out, "%zu others", rows - index);
    else
        erg__put_html_name(out, self->report, &line, NAME_CELLS);
}

void erg__put_energy_chart(erg_buffer *out, const erg_report *report)
{
    size_t count = report->row_count + 2 < MOST_SERIES ? report->row_count + 2 : MOST_SERIES;
    put_chart(out, &(chart){report, "Energy", "; the split is an estimate", "", ERG_FIGURE_ENERGY,
                            count, energy_value, put_energy_class, .put_name = put_energy_name});
}

/* ---- The GPUs' time ---- */

enum { WORKING, HELD, VACANT, UNSEEN, STATES };

static double hours_value(const chart *self, size_t series, size_t bin)
{
    const erg_sums *parts = self->report->bins[bin].parts;
    const erg_value *listed = parts[ERG_PART_PROCESS].amounts;
    const erg_value *unlisted = parts[ERG_PART_UNATTRIBUTED].amounts;
    double held_s = listed[ERG_HELD_S].real + unlisted[ERG_HELD_S].real;
    const double seconds[STATES] = {listed[ERG_GPU_S].real + unlisted[ERG_GPU_S].real - held_s,
                                    held_s, parts[ERG_PART_IDLE].amounts[ERG_GPU_S].real,
                                    parts[ERG_PART_UNSEEN].amounts[ERG_GPU_S].real};
    return seconds[series] / ERG_HOUR_S;
}

static void put_hours_class(erg_buffer *out, const chart *self, size_t series)
{
    (void)self;
    erg__put(out, (const char *[]){"working", "held", "idle", "rest"}[series]);
}

static void put_hours_name(erg_buffer *out, const chart *self, size_t series)
{
    (void)self;
    erg__put(out, (const char *[]){"in use", "held but idle", "vacant", "not known"}[series]);
}

void erg__put_hours_chart(erg_buffer *out, const erg_report *report)
{
    put_chart(out, &(chart){report, "GPU time", "", "low", ERG_FIGURE_GPU_HOURS, STATES,
                            hours_value, put_hours_class, .put_name = put_hours_name});
}
