/* What a reader must know before trusting the figures. */
#include "core/arithmetic.h"
#include "core/text.h"
#include "export/energy_text.h"
#include "report/figures.h"
#include "report/report_parts.h"

#include <float.h>

/* Of the recorded time. A driver's start and a passing error stay below it. */
#define NOTABLE_SHARE 0.001

/* Takes the text in `scratch`. */
static void say(erg_report *report, const char *source)
{
    if (report->scratch.failed ||
        !ERG_RESERVE(report->notices, report->notice_capacity, report->notice_count + 1)) {
        report->failed = true;
        return;
    }
    erg_report_notice *notice = &report->notices[report->notice_count++];
    notice->source = source;
    erg__copy_text(notice->message, sizeof notice->message, erg__buffer_text(&report->scratch));
    erg__buffer_clear(&report->scratch);
}

void erg__report_add_notice(erg_report *report, const char *source, const char *message)
{
    erg__buffer_clear(&report->scratch);
    erg__put(&report->scratch, message);
    say(report, source);
}

/* Scrapes fall a little before a period's ends, so each node lacks some seconds. */
static void explain_nodes(erg_report *report)
{
    enum { SCRAPES_S = 90 };
    erg_buffer *text = &report->scratch, names = {0};
    size_t count = 0;
    for (size_t i = 0; i < report->hosts.count; i++) {
        const erg_report_host *host = erg__keyed_at(&report->hosts, i);
        double lacking_s = report->recorded_s - host->recorded_s;
        if (lacking_s <= (host->recorded_s > 0 ? SCRAPES_S : 0) || ++count > ERG_NAMED_HOSTS)
            continue;
        erg__put_format(&names, "%s%.48s for ", count > 1 ? ", " : "", erg__key_of(host));
        if (host->recorded_s > 0)
            erg__put_duration(&names, lacking_s + 0.5);
        else
            erg__put(&names, "all of it");
    }
    if (count > 0) {
        erg__put_format(text,
                        "%zu of %zu nodes %s down or absent for some of the time, which is "
                        "not filled in: %s%s.",
                        count, report->hosts.count, count > 1 ? "were" : "was",
                        erg__buffer_text(&names),
                        count > ERG_NAMED_HOSTS ? ", and others; --json lists all" : "");
        say(report, "nodes");
    }
    erg__buffer_free(&names);
}

static void say_time(erg_report *report, const char *source, double seconds, const char *before,
                     const char *after)
{
    erg__put(&report->scratch, before);
    erg__put_duration(&report->scratch, erg__larger(seconds + 0.5, 1));
    erg__put(&report->scratch, after);
    say(report, source);
}

static void explain_record(erg_report *report)
{
    erg_buffer *text = &report->scratch;
    if (report->device_count == 0) {
        /* Prometheus is asked about the period alone, and may well have other times. */
        const char *none = report->is_cluster ? "Nothing was recorded in this period."
                                              : "Nothing has been recorded yet.";
        erg__put(text, report->stretch_count == 0 ? none
                       : report->recorded_s > 0
                           ? "No GPU and no CPU sensor was found in this period."
                           : "Nothing was recorded in this period. The record runs from ");
        if (report->stretch_count > 0 && report->recorded_s == 0) {
            erg__put_period(text, &report->query.zone, report->first_ms, report->last_ms);
            erg__put_char(text, '.');
        }
        say(report, "record");
    }
    if (report->repeated_s >= 1)
        say_time(report, "clock", report->repeated_s, "The clock went back, so ",
                 " of this period came twice. Both times count.");
    if (report->carried_in_s >= 1)
        say_time(report, "record", report->carried_in_s, "The energy includes that of ",
                 " before this period, in which the recorder was held up.");
    if (report->carried_out_s >= 1)
        say_time(report, "record", report->carried_out_s, "The energy of this period's last ",
                 ", in which the recorder was held up, counts in a later period.");
    int64_t left_ms = report->until_ms - erg__later(report->query.now_ms, report->last_ms);
    if (report->device_count > 0 && left_ms > ERG_MINUTE_S * INT64_C(1000))
        say_time(report, "period", (double)left_ms / 1000,
                 "The period is not over: ", " of it is still to come.");
    if (report->with_fewer_devices_s > NOTABLE_SHARE * report->recorded_s)
        say_time(report, "record", report->with_fewer_devices_s, "For ",
                 ", only some of the devices were watched.");
    if (report->is_cluster) {
        explain_nodes(report);
    } else if (report->hosts.count > 1) {
        erg__put(text, "The record is from several hosts. Their devices are summed by number.");
        say(report, "record");
    }
}

static double unread_s(const erg_report_device *device)
{
    return device->parts[ERG_PART_UNATTRIBUTED].amounts[ERG_UNREAD_S].real;
}

static double unread_for_a_time_s(const erg_report_device *device)
{
    return erg__is_included(device) ? unread_s(device) : 0;
}

static double never_read_s(const erg_report_device *device)
{
    return erg__is_included(device) ? 0 : unread_s(device);
}

static double without_idle_s(const erg_report_device *device)
{
    return device->parts[ERG_PART_IDLE].amounts[ERG_UNREAD_S].real;
}

static double unseen_s(const erg_report_device *device)
{
    return device->parts[ERG_PART_UNSEEN].amounts[ERG_GPU_S].real;
}

static double without_verdict_s(const erg_report_device *device)
{
    const erg_value *amounts = device->parts[ERG_PART_PROCESS].amounts;
    return erg__known(amounts[ERG_HELD_S]) ? 0 : amounts[ERG_GPU_S].real;
}

static double as_several_cards_s(const erg_report_device *device)
{
    return device->was_replaced ? DBL_MAX : 0;
}

/* Each is about the devices for which `seconds` is notable, or that have the `method`. Where there
 * is a text `after`, the time stands before it. */
static const struct {
    const char *source;
    double (*seconds)(const erg_report_device *device);
    unsigned method;
    const char *text, *after;
} concerns[] = {
    {"energy", never_read_s, 0, "The energy could not be read, and is not in the total.", NULL},
    {"energy", unread_for_a_time_s, 0, "The energy could not be read for ",
     ". What a counter gained meanwhile counts from when it was read again, if it was."},
    {"idle", without_idle_s, 0, "The idle power was not known for ",
     ", so for that time idle draw is in the other lines."},
    {"hours", unseen_s, 0, "Who was there could not be told for ", ", which the GPU hours lack."},
    {"hours", without_verdict_s, 0,
     "Whether it was held but idle could not be told, as under MIG. Held hours leave it out.",
     NULL},
    {"record", as_several_cards_s, 0,
     "More than one card had this number in the period. Their figures are summed.", NULL},
    {"energy", NULL, ERG_METHOD_INTEGRATED,
     "The energy is estimated from power readings, as there was no counter.", NULL},
    {"energy", NULL, ERG_METHOD_WHOLE_HOST,
     "The energy is that of all of Windows, and is unattributed.", NULL},
    {"energy", NULL, ERG_METHOD_WITH_CPU, "The energy includes that of the CPU.", NULL},
    {"energy", NULL, ERG_METHOD_WITH_OTHERS,
     "The energy includes that of other parts of its chip or module.", NULL},
    {"energy", NULL, ERG_METHOD_IN_PACKAGES,
     "The energy is part of the CPU's, and is counted once, with that.", NULL},
};

static void explain_devices(erg_report *report, size_t concern, erg_device_kind kind)
{
    static const char *const nouns[] = {"GPU ", "CPU ", "Memory of CPU "};
    erg_buffer *text = &report->scratch;
    erg_runs runs = {0};
    double longest_s = 0;
    int hosted = 0;
    erg__buffer_clear(text);
    erg__put(text, nouns[kind]);
    for (size_t i = 0; i < report->device_count; i++) {
        const erg_report_device *device = report->devices[i];
        double seconds = concerns[concern].seconds ? concerns[concern].seconds(device) : 0;
        if (device->kind == kind && (seconds > NOTABLE_SHARE * report->recorded_s ||
                                     (device->methods & concerns[concern].method))) {
            if (!device->host)
                erg__runs_add(&runs, text, device->number);
            else if (++hosted <= ERG_NAMED_HOSTS)
                erg__put_format(text, "%s%.40s:%d", hosted > 1 ? ", " : "", device->host,
                                device->number);
            longest_s = erg__larger(longest_s, seconds);
        }
    }
    erg__runs_end(&runs, text);
    runs.count += hosted;
    if (hosted > ERG_NAMED_HOSTS)
        erg__put_format(text, " and %d more", hosted - ERG_NAMED_HOSTS);
    erg__put_format(text, ": %s", concerns[concern].text);
    if (runs.count > 0 && concerns[concern].after)
        say_time(report, concerns[concern].source, longest_s, runs.count > 1 ? "up to " : "",
                 concerns[concern].after);
    else if (runs.count > 0)
        say(report, concerns[concern].source);
    erg__buffer_clear(text);
}

static void explain_rates(erg_report *report, erg_rate_kind kind)
{
    static const char *const words[][3] = {{"cost", "price", "price"},
                                           {"CO2e", "carbon intensity", "carbon"}};
    const erg_pricing *pricing = &report->pricing[kind];
    erg_buffer *text = &report->scratch;
    if (pricing->status != ERG_UNSUPPORTED)
        return;
    erg__put_format(text, "There is no %s, because ", words[kind][0]);
    if (pricing->given) {
        erg__put_lacking_rate(text, pricing->given, pricing->lacking_ns);
    } else if (pricing->lacking_ns == 0) {
        erg__put(text, "the recorded prices are in several currencies");
    } else {
        erg__put_format(text, "no %s was recorded for ", words[kind][1]);
        erg__put_moment(text, &report->query.zone, pricing->lacking_ns / ERG_NS_PER_S);
    }
    erg__put_format(text, pricing->given ? "." : ". Give --%s.", words[kind][2]);
    say(report, words[kind][2]);
}

void erg__report_explain(erg_report *report)
{
    erg__buffer_clear(&report->scratch);
    explain_record(report);
    for (erg_rate_kind kind = 0; kind < ERG_RATE_KINDS; kind++)
        explain_rates(report, kind);
    for (size_t concern = 0; concern < ERG_LENGTH(concerns); concern++)
        for (erg_device_kind kind = 0; kind < ERG_DEVICE_KINDS; kind++)
            explain_devices(report, concern, kind);
}
