/* ergtop report: who used what in a period. */
#include "cli/report.h"

#include "cli/command.h"
#include "net/cluster_read.h"
#include "os/console.h"
#include "report/writers.h"
#include "store/recording.h"
#include "store/totals.h"

static void put_table(erg_buffer *text, const erg_report *report, const erg_look *look)
{
    int columns, rows;
    erg_sheet sheet = {.out = text, .look = look, .width = SIZE_MAX};
    if (erg__os_terminal_size(&columns, &rows))
        sheet.width = (size_t)columns;
    erg__put_report_table(&sheet, report);
    erg__sheet_free(&sheet);
}

/* CSV has no place for these. */
static void say_caveats(const erg_report *report)
{
    erg_buffer text = {0};
    for (size_t i = 0; i < report->gap_count; i++) {
        erg__buffer_clear(&text);
        erg__put_gap(&text, report, &report->gaps[i]);
        erg__say("%s", erg__buffer_text(&text));
    }
    for (size_t i = 0; i < report->notice_count; i++)
        erg__say("%s", report->notices[i].message);
    erg__buffer_free(&text);
}

static int print(const erg_report *report, const erg_report_request *request)
{
    erg_buffer text = {0};
    if (request->format == ERG_REPORT_JSON)
        erg__put_report_json(&text, report);
    else if (request->format == ERG_REPORT_CSV)
        erg__put_report_csv(&text, report);
    else if (request->format == ERG_REPORT_HTML)
        erg__put_report_html(&text, report);
    else
        put_table(&text, report, &request->look);
    erg_status written = erg__write_output(&text);
    if (written == ERG_OK && request->format == ERG_REPORT_CSV)
        say_caveats(report);
    erg__buffer_free(&text);
    return written == ERG_FAILED ? ERG_EXIT_FAILURE : ERG_EXIT_OK;
}

static bool make_from_file(const char *path, erg_report *report, erg_buffer *why)
{
    erg_db *db = erg__recording_open(path, why);
    bool made = db && erg__minutes_report(db, report, why);
    if (db)
        erg__db_close(db);
    return made;
}

static int run(char **arguments)
{
    erg_report_request request = {0};
    int status;
    if (erg__report_request_read(&request, arguments, &status)) {
        erg_report report = {.query = request.query};
        erg_buffer why = {0};
        bool made = request.path ? make_from_file(request.path, &report, &why)
                                 : erg__cluster_report(&request.prom, &report, &why);
        if (!made)
            erg__say("%s", erg__buffer_text(&why));
        status = made ? print(&report, &request) : ERG_EXIT_FAILURE;
        erg__report_free(&report);
        erg__buffer_free(&why);
    }
    erg__prom_free(&request.prom);
    erg__monitor_options_free(&request.rates);
    return status;
}

const erg_command erg__report_command = {
    .word = "report",
    .operands = "FILE",
    .summary = "who used how much energy and GPU time in a period",
    .usage = "Usage: ergtop report FILE [FLAG...]\n"
             "       ergtop report --prometheus URL [FLAG...]\n"
             "\n"
             "Sums energy, GPU hours, cost and CO2e from what `ergtop record` wrote, or for a\n"
             "cluster from Prometheus. The rows, idle and unattributed add up to what the\n"
             "devices measured. Gaps are stated.\n"
             "\n"
             "  ergtop report gpus.db --period 'last month' --price '0.30 EUR'\n"
             "  ergtop report gpus.db --since 2h --by command\n"
             "  ergtop report gpus.db --period yesterday --html > yesterday.html\n"
             "\n"
             "A TIME is like yesterday, 2h, '3 days ago', 'last month', March, 14:00,\n"
             "2026-03-01 or '2026-03-01 14:00 UTC'. Without a zone it is local. For --since\n"
             "and --until, a day or a month stands for its start. Periods are whole minutes.\n",
    .run = run,
};
