#include "export/csv.h"
#include "report/writers.h"

static void put_reason(erg_buffer *out, size_t start, const char *key, erg_value value)
{
    if (erg__lacks(value))
        erg__put_format(out, "%c%s=%s", out->length > start ? ';' : '"', key,
                        erg_status_name(value.status));
}

static void put_line(erg_buffer *out, const erg_report *report, const erg_report_line *line)
{
    erg__put_utc(out, report->since_ms * ERG_NS_PER_MS);
    erg__put_char(out, ',');
    erg__put_utc(out, report->until_ms * ERG_NS_PER_MS);
    erg__put_format(out, ",%s,%s,", erg__by_names[report->query.by], erg__part_names[line->part]);
    erg__put_csv_text(out, erg__known(line->key) ? line->key.text : "");
    for (erg_figure figure = 0; figure < ERG_FIGURE_COUNT; figure++) {
        erg__put_char(out, ',');
        if (erg__known(line->figures[figure]))
            erg__put_real(out, line->figures[figure].real, erg__figure_keys[figure].decimals);
    }
    erg__put_char(out, ',');
    erg__put_csv_text(out, report->currency);
    erg__put(out, line->part != ERG_PART_PROCESS ? ",," : line->is_partial ? ",true," : ",false,");
    size_t start = out->length;
    put_reason(out, start, "key", line->key);
    for (erg_figure figure = 0; figure < ERG_FIGURE_COUNT; figure++)
        put_reason(out, start, erg__figure_keys[figure].key, line->figures[figure]);
    erg__put_repeat(out, '"', out->length > start);
    erg__put(out, report->simulated ? ",true\r\n" : "\r\n");
}

void erg__put_report_csv(erg_buffer *out, const erg_report *report)
{
    erg__put(out, "since,until,by,part,key");
    for (erg_figure figure = 0; figure < ERG_FIGURE_COUNT; figure++)
        erg__put_format(out, ",%s", erg__figure_keys[figure].key);
    erg__put_format(out, ",currency,energy_partial,missing%s\r\n",
                    report->simulated ? ",simulated" : "");
    for (size_t i = 0; report->device_count > 0 && i < erg__line_count(report); i++) {
        erg_report_line line = erg__line_at(report, i);
        put_line(out, report, &line);
    }
}
