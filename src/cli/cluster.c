/* ergtop cluster: all nodes, from Prometheus. */
#include "tui/cluster.h"

#include "cli/command.h"
#include "cli/group_prometheus.h"
#include "cluster/lists.h"
#include "net/cluster_read.h"
#include "os/console.h"

#include <stdlib.h>

enum { TIMEOUT_S = 30, INTERVAL_MS = 5000 };
enum { ONCE, JSON, INTERVAL, FLAG_COUNT };

/* clang-format off */
static const erg_flag table[FLAG_COUNT] = {
    [ONCE]     = {{"--once", "-1"}, .help = "print the tables once, even on a terminal"},
    [JSON]     = {{"--json"}, .help = "print JSON once"},
    [INTERVAL] = {{"--interval"}, ERG_TAKES_ONE, "S", .help = "seconds between the screen's queries (default 5)"},
};
/* clang-format on */

static int print(erg_prom *prom, erg_look look, bool as_json, erg_buffer *why)
{
    erg_cluster *cluster = erg__cluster_read(prom, why);
    if (!cluster)
        return ERG_EXIT_FAILURE;
    int columns, rows;
    erg_buffer text = {0};
    erg_sheet sheet = {.out = &text, .look = &look, .width = SIZE_MAX};
    look.utc_offset_s = erg__os_utc_offset_s(cluster->wall_ns);
    if (erg__os_terminal_size(&columns, &rows))
        sheet.width = (size_t)columns;
    if (as_json)
        erg__put_cluster_json(&text, cluster);
    else
        erg__put_cluster_table(&sheet, cluster);
    erg__sheet_free(&sheet);
    erg__cluster_free(cluster);
    return erg__print_and_free(&text);
}

static int show_screen(erg_prom *prom, const erg_look *look, int interval_ms, erg_buffer *why)
{
    erg_cluster_feed *feed = erg__cluster_poll(prom, interval_ms * ERG_NS_PER_MS, why);
    if (!feed)
        return ERG_EXIT_FAILURE;
    int status = erg__cluster_screen_run(feed, look, why);
    if (why->length > 0)
        erg__say("%s", why->data);
    erg__buffer_clear(why);
    if (!feed->close(feed))
        _Exit(status);
    return status;
}

static bool has_address(const erg_prom *prom, erg_buffer *why)
{
    if (!*prom->address.host)
        erg__put(why, "say where Prometheus is, as in --prometheus http://localhost:9090");
    return *prom->address.host;
}

static int run(char **arguments)
{
    erg_given given[FLAG_COUNT] = {0};
    erg_group_flags source_flags = {0}, look_flags = {0};
    const erg_flag_group groups[] = {erg__prometheus_group(&source_flags),
                                     {"Showing", table, FLAG_COUNT, given},
                                     erg__look_group(&look_flags)};
    int status, interval_ms = INTERVAL_MS;
    if (!erg__command_parse(&erg__cluster_command, groups, ERG_LENGTH(groups), arguments, NULL,
                            &status))
        return status;

    erg_prom prom = {0};
    erg_look look = {0};
    erg_buffer why = {0};
    if (erg__prometheus_read(&source_flags, TIMEOUT_S, &prom, &why) && has_address(&prom, &why) &&
        erg__read_wait_ms(&given[INTERVAL], &interval_ms, &why) &&
        erg__look_read(&look_flags, &look, &why)) {
        status = given[ONCE].name || given[JSON].name || !erg__has_screen(false)
                     ? print(&prom, look, given[JSON].name != NULL, &why)
                     : show_screen(&prom, &look, interval_ms, &why);
        if (why.length > 0)
            erg__say("%s", why.data);
    } else {
        status = erg__wrong_usage(&erg__cluster_command, &why);
    }
    erg__prom_free(&prom);
    erg__buffer_free(&why);
    return status;
}

const erg_command erg__cluster_command = {
    .word = "cluster",
    .summary = "all nodes and their free GPUs, from Prometheus",
    .usage = "Usage: ergtop cluster --prometheus URL [FLAG...]\n"
             "\n"
             "Shows every machine whose `ergtop serve` that Prometheus scrapes: on the full\n"
             "screen in a terminal, and otherwise as tables. A node that is down is never\n"
             "counted as free.\n"
             "\n"
             "  ergtop cluster --prometheus http://monitor:9090\n"
             "  ergtop cluster --prometheus monitor --match rack=a --json\n",
    .run = run,
};
