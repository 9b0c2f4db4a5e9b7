#include "report/html.h"
#include "report/writers.h"

enum { LISTED_GAPS = 10, LONGEST_NAME_CELLS = 600 };

static const char *const by_titles[] = {"User", "Job", "Container", "Command", "GPU"};

static void put_text(erg_buffer *out, const char *text)
{
    size_t start = out->length;
    erg__put(out, text);
    erg__escape_html(out, start);
}

static void put_sentences(erg_buffer *out, const erg_report *report,
                          void (*put)(erg_buffer *out, const erg_report *report))
{
    size_t start = out->length;
    put(out, report);
    erg__escape_html(out, start);
}

static void put_number(erg_buffer *out, erg_value value, erg_scale scale)
{
    size_t start = out->length;
    erg__put_scaled(out, value, scale);
    erg__escape_html(out, start);
}

static void put_subject(erg_buffer *out, const erg_report *report)
{
    erg__put_format(out, "Energy by %s",
                    report->query.by == ERG_BY_GPU ? "GPU" : erg__by_names[report->query.by]);
    if (report->hosts.count > ERG_NAMED_HOSTS)
        erg__put_format(out, " on %zu hosts", report->hosts.count);
    for (size_t i = 0; i < report->hosts.count && report->hosts.count <= ERG_NAMED_HOSTS; i++) {
        erg__put(out, i > 0 ? ", " : " on ");
        erg__put(out, erg__key_of(erg__keyed_at(&report->hosts, i)));
    }
}

static void put_head(erg_buffer *out, const erg_report *report)
{
    erg__put(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "style-src 'unsafe-inline'; img-src data:\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<link rel=\"icon\" href=\"data:,\"><title>");
    erg__put(out, report->simulated ? "Simulated: " : "");
    put_sentences(out, report, put_subject);
    erg__put_format(out, "</title>\n<style>\n%s%s</style></head>\n<body><main>\n<h1>",
                    erg__page_style, erg__page_layout);
    put_sentences(out, report, put_subject);
    erg__put(out, report->simulated ? " <mark>SIMULATED</mark></h1>\n" : "</h1>\n");
    erg__put(out, "<p class=\"soft\">");
    erg__put_period(out, &report->query.zone, report->since_ms, report->until_ms);
    if (report->device_count > 0) {
        erg__put(out, report->gap_count > 0 ? " · <span class=\"warn\">" : " · <span>");
        erg__put_coverage(out, report);
        erg__put(out, "</span>");
    }
    erg__put(out, "</p>\n");
}

static void put_part_of(erg_buffer *out, erg_value part, double whole, const char *what)
{
    if (!erg__known(part) || whole <= 0)
        return;
    put_number(out, erg__real(100 * part.real / whole), (erg_scale){1, 0, ""});
    erg__put_format(out, "%% %s", what);
}

static void put_remark(erg_buffer *out, const erg_report *report, const erg_value *totals,
                       erg_figure figure)
{
    double hours = totals[ERG_FIGURE_GPU_HOURS].real;
    double vacant_hours = report->parts[ERG_PART_IDLE].amounts[ERG_GPU_S].real / ERG_HOUR_S;
    erg_value idle_j = erg__energy_j(report->parts[ERG_PART_IDLE].amounts);
    if (figure == ERG_FIGURE_ENERGY) /* it is zero only while no idle power is known */
        put_part_of(out, idle_j, idle_j.real > 0 ? totals[figure].real : 0, "of it idle draw");
    else if (figure == ERG_FIGURE_GPU_HOURS)
        put_part_of(out, totals[figure], hours + vacant_hours, "of those available");
    else if (figure == ERG_FIGURE_HELD_HOURS)
        put_part_of(out, totals[figure], hours, "of the GPU hours");
    else if (erg__known(totals[figure]))
        erg__put(out, "of this energy");
}

static const char *unit_of(const erg_report_column *column)
{
    return column->figure == ERG_FIGURE_HELD_HOURS ? "hours" : column->scale.unit;
}

static void put_tiles(erg_buffer *out, const erg_report *report, const erg_report_columns *shown)
{
    erg__put(out, "<dl>");
    for (const erg_report_column *each = shown->columns; each < shown->columns + shown->count;
         each++) {
        erg_value value = shown->total.figures[each->figure];
        if (each->figure == ERG_FIGURE_CPU_ENERGY)
            continue;
        erg__put_format(out, "<div><dt>%s</dt><dd><b>", each->title);
        put_number(out, value, each->scale);
        erg__put(out, "</b> ");
        if (erg__known(value))
            put_text(out, unit_of(each));
        erg__put(out, "<small>");
        put_remark(out, report, shown->total.figures, each->figure);
        erg__put(out, "</small></dd></div>\n");
    }
    erg__put(out, "</dl>\n");
}

static void put_caveats(erg_buffer *out, const erg_report *report)
{
    size_t chosen[LISTED_GAPS];
    size_t gaps = report->device_count > 0 ? erg__longest_gaps(report, chosen, LISTED_GAPS) : 0;
    if (gaps + report->notice_count == 0)
        return;
    erg__put(out, "<section class=\"caveats\"><h2>Limits of this report</h2><ul>\n");
    for (size_t i = 0; i < gaps; i++) {
        erg__put(out, "<li>");
        erg__put_gap(out, report, &report->gaps[chosen[i]]);
        erg__put(out, "</li>\n");
    }
    if (gaps > 0 && gaps < report->gap_count)
        erg__put_format(out, "<li>These are the longest of %zu gaps.</li>\n", report->gap_count);
    for (size_t i = 0; i < report->notice_count; i++) {
        erg__put(out, "<li>");
        put_text(out, report->notices[i].message);
        erg__put(out, "</li>\n");
    }
    erg__put(out, "</ul></section>\n");
}

/* A phone has no room for the spare ones. */
static void put_heading(erg_buffer *out, const char *title, const char *unit, bool is_spare)
{
    erg__put_format(out, "<th scope=\"col\"%s>%s<small>", is_spare ? " class=\"spare\"" : "",
                    title);
    put_text(out, unit);
    erg__put(out, "</small></th>");
}

static void put_cell(erg_buffer *out, erg_value value, erg_scale scale, bool is_spare,
                     const char *mark)
{
    erg__put_format(out, "<td class=\"%s%s\">%s", is_spare ? "spare " : "",
                    erg__known(value) ? "" : "soft", erg__known(value) ? mark : "");
    put_number(out, value, scale);
    erg__put(out, "</td>");
}

static void put_share(erg_buffer *out, erg_value percent, bool with_bar)
{
    erg__put(out, "<td class=\"spare\">");
    put_number(out, percent, (erg_scale){1, 0, ""});
    erg__put(out, erg__known(percent) ? "%" : "");
    erg__put(out, with_bar ? "<span class=\"bar\">" : "<span class=\"bar\" style=\"opacity:0\">");
    erg__put(out, "<i style=\"width:");
    erg__put_real(out, erg__known(percent) ? percent.real : 0, 1);
    erg__put(out, "%\"></i></span></td>");
}

static void put_line(erg_buffer *out, const erg_report *report, const erg_report_columns *shown,
                     const erg_report_line *line)
{
    bool is_total = line->part == ERG_PART_COUNT;
    erg__put(out, is_total ? "<th scope=\"row\">" : "<th scope=\"row\"><i></i>");
    erg__put(out, is_total || erg__known(line->key) ? "<bdi>" : "<bdi class=\"soft\">");
    erg__put_html_name(out, report, line, LONGEST_NAME_CELLS);
    erg__put(out, "</bdi></th>");
    for (size_t i = 0; i < shown->count; i++) {
        erg_figure figure = shown->columns[i].figure;
        put_cell(out, line->figures[figure], shown->columns[i].scale,
                 figure == ERG_FIGURE_CPU_ENERGY, erg__is_lower_bound(line, figure) ? "*" : "");
        if (i == 0)
            put_share(out, erg__share_percent(shown, line), !is_total);
    }
    erg__put(out, "</tr>\n");
}

static void put_lines(erg_buffer *out, const erg_report *report, const erg_report_columns *shown)
{
    erg_by by = report->query.by;
    bool any_partial = false;
    erg__put_format(out,
                    "<section><h2>Who used it <small>how the total divides is an estimate</small>"
                    "</h2>\n<table id=\"rows\" class=\"%s\"><thead><tr><th scope=\"col\">%s</th>",
                    erg__by_names[by], by_titles[by]);
    for (size_t i = 0; i < shown->count; i++) {
        const erg_report_column *column = &shown->columns[i];
        put_heading(out, column->title, unit_of(column), column->figure == ERG_FIGURE_CPU_ENERGY);
        if (i == 0)
            erg__put(out, "<th scope=\"col\" class=\"spare share\">Share</th>");
    }
    erg__put(out, "</tr></thead><tbody>\n");
    for (size_t i = 0; i < erg__line_count(report); i++) {
        erg_report_line line = erg__line_at(report, i);
        erg__put(out, "<tr class=\"");
        erg__put_line_class(out, report, i);
        erg__put(out, "\">");
        put_line(out, report, shown, &line);
        any_partial = any_partial || line.is_partial;
    }
    erg__put(out, "</tbody><tfoot><tr>");
    put_line(out, report, shown, &shown->total);
    erg__put(out, "</tfoot></table>");
    if (any_partial)
        erg__put_format(out, "<p><small>%s</small></p>", erg__lower_bound_note);
    erg__put(out, "</section>\n");
}

static void put_gpu(erg_buffer *out, const erg_report *report, const erg_report_device *device,
                    erg_scale energy, erg_scale hours)
{
    erg_report_line line = erg__line_of(report, device->parts, ERG_PART_COUNT);
    erg_value taken = line.figures[ERG_FIGURE_GPU_HOURS], whole_j = erg__whole_gpu_j(device);
    const erg_value *idle = device->parts[ERG_PART_IDLE].amounts;
    bool knows_idle =
        erg__known(whole_j) && (idle[ERG_GPU_J].real > 0 || !erg__known(idle[ERG_UNREAD_S]));
    double vacant_hours = idle[ERG_GPU_S].real / ERG_HOUR_S;
    erg__put(out, "<tr><th scope=\"row\">");
    put_text(out, device->host ? device->host : "");
    erg__put_format(out, "%sGPU %d <small>", device->host ? " " : "", device->number);
    put_text(out, device->was_replaced ? "several cards" : device->name);
    erg__put(out, "</small></th>");
    put_cell(out, whole_j, energy, false, device->methods & ERG_METHOD_INTEGRATED ? "~" : "");
    put_cell(out, knows_idle ? idle[ERG_GPU_J] : erg__missing(ERG_UNSUPPORTED), energy, false, "~");
    put_cell(out, taken, hours, false, "");
    put_cell(out, line.figures[ERG_FIGURE_HELD_HOURS], hours, false, "");
    put_cell(out, erg__known(taken) ? erg__real(vacant_hours) : taken, hours, false, "");
    erg__put(out, "</tr>\n");
}

static void put_gpus(erg_buffer *out, const erg_report *report, const erg_report_columns *shown)
{
    erg_scale energy = shown->columns[0].scale;
    erg_scale hours = erg__scale_for(report, ERG_FIGURE_GPU_HOURS,
                                     (report->recorded_s + report->repeated_s) / ERG_HOUR_S);
    erg__put(out, "<section><h2>Each GPU</h2>\n<table><thead><tr><th scope=\"col\">GPU</th>");
    put_heading(out, "Energy", energy.unit, false);
    put_heading(out, "Idle draw", energy.unit, false);
    put_heading(out, "Taken", "hours", false);
    put_heading(out, "Held but idle", "hours", false);
    put_heading(out, "Vacant", "hours", false);
    erg__put(out, "</tr></thead><tbody>\n");
    for (size_t i = 0; i < report->device_count && report->devices[i]->kind == ERG_DEVICE_GPU; i++)
        put_gpu(out, report, report->devices[i], energy, hours);
    erg__put(out, "</tbody></table></section>\n");
}

static void put_body(erg_buffer *out, const erg_report *report)
{
    erg_report_columns shown = erg__report_columns(report);
    bool has_gpus = report->devices[0]->kind == ERG_DEVICE_GPU;
    erg__put(
        out,
        "<svg width=\"0\" height=\"0\" style=\"position:absolute\" aria-hidden=\"true\">"
        "<pattern id=\"hatch\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
        "patternTransform=\"rotate(45)\"><line x1=\"3\" x2=\"3\" y2=\"6\"/></pattern></svg>\n");
    put_tiles(out, report, &shown);
    if (report->bin_count > 0 && erg__known(shown.total.figures[ERG_FIGURE_ENERGY]))
        erg__put_energy_chart(out, report);
    put_lines(out, report, &shown);
    put_caveats(out, report);
    if (report->bin_count > 0 && has_gpus)
        erg__put_hours_chart(out, report);
    if (has_gpus)
        put_gpus(out, report, &shown);
}

void erg__put_report_html(erg_buffer *out, const erg_report *report)
{
    put_head(out, report);
    if (report->device_count > 0)
        put_body(out, report);
    else
        put_caveats(out, report);
    erg__put(out, "<footer><p>");
    put_sentences(out, report, erg__put_includes);
    erg__put_char(out, ' ');
    put_sentences(out, report, erg__put_rates_used);
    erg__put(out, "</p><p>A shared GPU's hours are divided by the memory that each process holds. "
                  "Made by ergtop " ERG_VERSION ".</p></footer>\n</main></body></html>\n");
}
