#include "core/text.h"
#include "export/cost.h"
#include "report/columns.h"
#include "report/writers.h"

enum { LISTED_GAPS = 5, BAR_CELLS = 10, SHORTEST_NAME = 14, SHORTEST_COMMAND = 24 };

static void say(erg_sheet *sheet, erg_ink ink)
{
    erg__sheet_phrase(sheet, 0, ink);
    erg__sheet_end_line(sheet);
}

static void put_title(erg_sheet *sheet, const erg_report *report)
{
    if (report->simulated) {
        erg__put(&sheet->text, "SIMULATED");
        erg__sheet_phrase(sheet, 0, ERG_INK_MARK);
    }
    if (report->hosts.count > ERG_NAMED_HOSTS)
        erg__put_format(&sheet->text, "%zu hosts", report->hosts.count);
    erg__sheet_phrase(sheet, 2, ERG_INK_BOLD);
    for (size_t i = 0; i < report->hosts.count && report->hosts.count <= ERG_NAMED_HOSTS; i++) {
        erg__put_visible(&sheet->text, erg__key_of(erg__keyed_at(&report->hosts, i)),
                         sheet->look->ascii);
        erg__sheet_phrase(sheet, 2, ERG_INK_BOLD);
    }
    erg__put_period(&sheet->text, &report->query.zone, report->since_ms, report->until_ms);
    erg__sheet_phrase(sheet, 2, ERG_INK_PLAIN);
    if (report->device_count > 0)
        erg__put_coverage(&sheet->text, report);
    erg__sheet_phrase(sheet, 2, report->gap_count > 0 ? ERG_INK_WARNING : ERG_INK_FAINT);
    erg__sheet_paragraph(sheet);
}

static void add_columns(erg_sheet *sheet, erg_by by, const erg_report_columns *shown)
{
    static const char *const names[] = {"USER", "JOB", "CONTAINER", "COMMAND", "GPU"};
    erg_sheet_column name = {names[by], .left = true,
                             .shortest = by == ERG_BY_COMMAND ? SHORTEST_COMMAND : SHORTEST_NAME};
    erg__sheet_clear(sheet);
    if (by != ERG_BY_COMMAND)
        erg__sheet_add_column(sheet, name);
    for (size_t i = 0; i < shown->count; i++) {
        erg__sheet_add_column(
            sheet, (erg_sheet_column){shown->columns[i].heading, .rank = shown->columns[i].rank});
        if (i > 0)
            continue;
        erg__sheet_add_column(sheet, (erg_sheet_column){"SHARE", .rank = 5});
        erg__sheet_add_column(sheet, (erg_sheet_column){"", .rank = by == ERG_BY_COMMAND ? 15 : 6,
                                                        .left = true, .tight = true});
    }
    if (by == ERG_BY_GPU)
        erg__sheet_add_column(sheet, (erg_sheet_column){"WHOLE GPU", .rank = 1});
    if (by == ERG_BY_COMMAND)
        erg__sheet_add_column(sheet, name);
}

static void add_figure(erg_sheet *sheet, erg_value value, erg_scale scale, bool is_money,
                       erg_ink ink)
{
    erg__put_scaled(&sheet->text, value, scale);
    if (erg__known(value) && *scale.unit) {
        erg__put_repeat(&sheet->text, ' ', is_money);
        erg__put_currency(&sheet->text, scale.unit, sheet->look);
    }
    erg__sheet_cell(sheet, erg__known(value) ? ink : ERG_INK_FAINT);
}

static void add_share(erg_sheet *sheet, const erg_report_columns *shown,
                      const erg_report_line *line, erg_ink ink)
{
    erg_value percent = erg__share_percent(shown, line);
    add_figure(sheet, percent, (erg_scale){1, 0, "%"}, false, ink);
    if (erg__known(percent) && line->part != ERG_PART_COUNT)
        erg__sheet_bar(sheet, percent.real, BAR_CELLS,
                       line->part == ERG_PART_PROCESS ? ERG_INK_GOOD : ERG_INK_FAINT);
    else
        erg__sheet_cell(sheet, ERG_INK_PLAIN);
}

static void add_name(erg_sheet *sheet, const erg_report *report, const erg_report_line *line,
                     erg_ink ink)
{
    erg__put_line_name(&sheet->text, report, line, sheet->look->ascii);
    erg__sheet_cell(sheet, ink == ERG_INK_PLAIN && !erg__known(line->key) ? ERG_INK_FAINT : ink);
}

/* `whole_j` is for a report by GPU. */
static void add_line(erg_sheet *sheet, const erg_report *report, const erg_report_columns *shown,
                     const erg_report_line *line, erg_value whole_j)
{
    erg_ink ink = line->part == ERG_PART_COUNT ? ERG_INK_BOLD : ERG_INK_PLAIN;
    if (report->query.by != ERG_BY_COMMAND)
        add_name(sheet, report, line, ink);
    for (size_t i = 0; i < shown->count; i++) {
        erg_figure figure = shown->columns[i].figure;
        erg_value value = line->figures[figure];
        bool warns = figure == ERG_FIGURE_HELD_HOURS && value.real > 0 && ink == ERG_INK_PLAIN;
        erg__put(&sheet->text, erg__is_lower_bound(line, figure) ? "*" : "");
        add_figure(sheet, value, shown->columns[i].scale, figure == ERG_FIGURE_COST,
                   warns ? ERG_INK_WARNING : ink);
        if (i == 0)
            add_share(sheet, shown, line, ink);
    }
    if (report->query.by == ERG_BY_GPU)
        add_figure(sheet, whole_j, shown->columns[0].scale, false, ink);
    if (report->query.by == ERG_BY_COMMAND)
        add_name(sheet, report, line, ink);
}

static void put_lines(erg_sheet *sheet, const erg_report *report)
{
    erg_report_columns shown = erg__report_columns(report);
    bool any_partial = false;
    add_columns(sheet, report->query.by, &shown);
    for (size_t i = 0; i < erg__line_count(report); i++) {
        erg_report_line line = erg__line_at(report, i);
        bool is_gpu = report->query.by == ERG_BY_GPU && i < report->row_count;
        add_line(sheet, report, &shown, &line,
                 is_gpu ? erg__whole_gpu_j(report->devices[i]) : erg__missing(ERG_NONE));
        any_partial = any_partial || line.is_partial;
    }
    add_line(sheet, report, &shown, &shown.total, shown.total.figures[ERG_FIGURE_GPU_ENERGY]);
    erg__sheet_print_fitted(sheet);
    erg__sheet_clear(sheet);
    erg__sheet_paragraph(sheet);

    erg__put_includes(&sheet->text, report);
    say(sheet, ERG_INK_FAINT);
    erg__put(&sheet->text, "~ How the total divides is an estimate.");
    erg__sheet_phrase(sheet, 0, ERG_INK_FAINT);
    erg__put_rates_used(&sheet->scratch, report);
    erg__put_visible(&sheet->text, erg__buffer_text(&sheet->scratch), sheet->look->ascii);
    erg__sheet_phrase(sheet, 1, ERG_INK_FAINT);
    erg__sheet_end_line(sheet);
    if (report->query.by == ERG_BY_GPU)
        erg__put(&sheet->text,
                 "A row has its processes' energy. WHOLE GPU is all that the GPU itself "
                 "drew, idle and unattributed included.");
    say(sheet, ERG_INK_FAINT);
    if (any_partial)
        erg__put(&sheet->text, erg__lower_bound_note);
    say(sheet, ERG_INK_FAINT);
}

static void put_gaps(erg_sheet *sheet, const erg_report *report)
{
    size_t chosen[LISTED_GAPS], count = erg__longest_gaps(report, chosen, LISTED_GAPS);
    for (size_t i = 0; i < count; i++) {
        erg__put_gap(&sheet->text, report, &report->gaps[chosen[i]]);
        say(sheet, ERG_INK_WARNING);
    }
    if (count < report->gap_count)
        erg__put_format(&sheet->text, "These are the longest of %zu gaps; --json lists all.",
                        report->gap_count);
    say(sheet, ERG_INK_WARNING);
}

void erg__put_report_table(erg_sheet *sheet, const erg_report *report)
{
    put_title(sheet, report);
    if (report->device_count > 0) {
        put_lines(sheet, report);
        put_gaps(sheet, report);
    }
    for (size_t i = 0; i < report->notice_count; i++) {
        erg__put_visible(&sheet->text, report->notices[i].message, sheet->look->ascii);
        say(sheet, ERG_INK_WARNING);
    }
}
