#include "cli/command.h"
#include "cli/group_prometheus.h"
#include "cli/report.h"
#include "core/when.h"
#include "os/console.h"
#include "os/os.h"

#include <string.h>

/* A little more than Prometheus gives a query, so that its refusal comes first. */
enum { TIMEOUT_S = 130 };
enum { BY, SINCE, UNTIL, PERIOD, PRICE, CARBON, JSON, CSV, HTML, COUNT };

/* clang-format off */
static const erg_flag table[COUNT] = {
    [BY]     = {{"--by"}, ERG_TAKES_ONE, "user|job|container|gpu|command", .help = "what a row is (default user)"},
    [SINCE]  = {{"--since"}, ERG_TAKES_ONE, "TIME", .help = "begin here (default: the record's start)"},
    [UNTIL]  = {{"--until"}, ERG_TAKES_ONE, "TIME", .help = "end just before this (default: the record's end)"},
    [PERIOD] = {{"--period"}, ERG_TAKES_ONE, "TIME", .help = "all of that day, week, month or year"},
    [PRICE]  = {{"--price"}, ERG_TAKES_ONE, "RATE", .help = "price per kWh, or a CSV file of times and prices\n(default: those in force when recorded)"},
    [CARBON] = {{"--carbon"}, ERG_TAKES_ONE, "RATE", .help = "grams of CO2e per kWh, or such a file"},
    [JSON]   = {{"--json"}, .help = "print JSON"},
    [CSV]    = {{"--csv"}, .help = "print CSV"},
    [HTML]   = {{"--html"}, .help = "print a web page with charts, which needs no network"},
};
/* clang-format on */

static bool read_by(const erg_given *flag, erg_by *by, erg_buffer *why)
{
    for (*by = 0; flag->name && strcmp(flag->values[0], erg__by_names[*by]) != 0; ++*by)
        if (*by + 1 == ERG_BY_COUNT)
            return erg__flag_refuse(flag, "user, job, container, gpu or command", flag->values[0],
                                    why);
    return true;
}

static bool read_when(const erg_given *flag, const erg_report_query *query, erg_when *when,
                      erg_buffer *why)
{
    if (!flag->name)
        return true;
    erg__put_format(why, "%s ", flag->name);
    erg__put_quoted(why, flag->values[0]);
    erg__put_char(why, ' ');
    if (!erg__parse_when(flag->values[0], query->now_ms / 1000, &query->zone, when, why))
        return false;
    erg__buffer_clear(why);
    return true;
}

static bool refuse_order(const erg_report_query *query, erg_buffer *why)
{
    erg__put(why, "the period must end after it begins, but --since is ");
    erg__put_moment(why, &query->zone, query->since_s);
    erg__put(why, " and --until is ");
    erg__put_moment(why, &query->zone, query->until_s);
    if (query->since_s == query->until_s)
        erg__put(why, "; for all of one day or month, use --period");
    return false;
}

static bool read_period(const erg_given *given, erg_report_query *query, erg_buffer *why)
{
    erg_when since = {0}, until = {0};
    const erg_given *period = &given[PERIOD];
    for (int id = SINCE; id <= UNTIL; id++)
        if (period->name && given[id].name)
            return erg__flags_conflict(period, &given[id], why);
    if (!read_when(period->name ? period : &given[SINCE], query, &since, why) ||
        !read_when(&given[UNTIL], query, &until, why))
        return false;
    query->has_since = period->name || given[SINCE].name;
    query->has_until = period->name || given[UNTIL].name;
    query->since_s = since.from_s;

    /* At noon, "--since 9:00 --until 17:00" means today's. */
    query->until_s = period->name                  ? since.to_s
                     : until.from_s > since.from_s ? until.from_s
                                                   : until.next_s;
    if (period->name && since.to_s == since.from_s)
        return erg__flag_refuse(period, "a day, a week, a month, a year or a length of time",
                                period->values[0], why);
    return !query->has_since || !query->has_until || query->since_s < query->until_s ||
           refuse_order(query, why);
}

/* The config file has today's price, which should not replace that of the time. */
static bool read_rates(const erg_given *given, erg_report_request *request, erg_buffer *why)
{
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++) {
        const erg_given *flag = &given[PRICE + kind];
        if (!flag->name)
            continue;
        erg__put_format(why, "%s ", flag->name);
        if (!erg__monitor_option(&request->rates, table[PRICE + kind].names[0] + 2, flag->values[0],
                                 why))
            return false;
        erg__buffer_clear(why);
        request->query.rates[kind] = request->rates.rates[kind];
        request->query.is_fallback[kind] = flag->place != NULL;
    }
    return true;
}

static bool read_format(const erg_given *given, erg_report_request *request, erg_buffer *why)
{
    const erg_given *chosen = NULL;
    for (int id = JSON; id <= HTML; id++) {
        if (!given[id].name)
            continue;
        if (chosen)
            return erg__flags_conflict(chosen, &given[id], why);
        chosen = &given[id];
        request->format = ERG_REPORT_JSON + id - JSON;
    }
    request->query.wants_bins = request->format == ERG_REPORT_HTML;
    return true;
}

static bool has_source(const erg_report_request *request, erg_buffer *why)
{
    if (request->path && *request->prom.address.host)
        erg__put(why, "give a recording or --prometheus, but not both");
    else if (request->path && strstr(request->path, "://"))
        erg__put(why, "a recording is a file; for a URL, give --prometheus");
    else if (!request->path && !*request->prom.address.host)
        erg__put(why, "name a recording, as `ergtop record FILE` makes one, or give --prometheus");
    return why->length == 0;
}

bool erg__report_request_read(erg_report_request *request, char **arguments, int *status)
{
    erg_given given[COUNT] = {0};
    erg_group_flags look = {0}, prometheus = {0};
    const erg_flag_group groups[] = {
        {"What to sum", table, JSON, given},
        {"Printing", table + JSON, COUNT - JSON, given + JSON},
        erg__prometheus_group(&prometheus),
        erg__text_look_group(&look),
    };
    if (!erg__command_parse_file(&erg__report_command, groups, ERG_LENGTH(groups), arguments,
                                 &request->path, status))
        return false;

    erg_report_query *query = &request->query;
    query->now_ms = erg__os_wall_ns() / ERG_NS_PER_MS;
    query->zone = (erg_zone){ERG_ZONE_LOCAL, 0, erg__os_utc_offset_s};
    erg_buffer why = {0};
    bool fine = erg__prometheus_read(&prometheus, TIMEOUT_S, &request->prom, &why) &&
                has_source(request, &why) && read_by(&given[BY], &query->by, &why) &&
                read_period(given, query, &why) && read_format(given, request, &why) &&
                read_rates(given, request, &why) && erg__look_read(&look, &request->look, &why);
    if (!fine)
        *status = erg__wrong_usage(&erg__report_command, &why);
    erg__buffer_free(&why);
    return fine;
}
