/* The monitor's options, as both the program and the C API take them. */
#include "core/parse.h"
#include "core/text.h"
#include "monitor/monitor.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_INTERVAL_S 0.1
#define LONGEST_S 86400
#define MOST_IDLE_W 10000

void erg__monitor_options_init(erg_monitor_options *options)
{
    const char *sysfs = getenv("ERGTOP_SYSFS"), *host_proc = getenv("ERGTOP_HOST_PROC");
    *options = (erg_monitor_options){.interval_ns = ERG_NS_PER_S,
                                     .sample_ns = erg__os_sample_gap_ns(),
                                     .sysfs = sysfs && *sysfs ? sysfs : "/sys",
                                     .host_proc = host_proc && *host_proc ? host_proc : NULL};
    erg__fields_add_defaults(&options->fields);
}

static bool refuse(const char *expected, const char *value, erg_buffer *why)
{
    erg__put_format(why, "takes %s, not '", expected);
    erg__put_visible(why, value, false);
    erg__put_char(why, '\'');
    return false;
}

static bool parse_seconds(const char *value, double least_s, int64_t *into_ns)
{
    double seconds;
    if (!erg__parse_decimal(value, &seconds) || seconds < least_s || seconds > LONGEST_S)
        return false;
    *into_ns = (int64_t)(seconds * 1e9 + 0.5);
    return true;
}

static bool set_interval(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    return parse_seconds(value, SHORTEST_INTERVAL_S, &options->interval_ns) ||
           refuse("seconds from 0.1 to 86400", value, why);
}

static bool set_sample(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    return parse_seconds(value, 0, &options->sample_ns) ||
           refuse("seconds from 0 to 86400", value, why);
}

static bool set_fields(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    erg_fields fields = {0};
    erg_buffer mistake = {0};
    bool parsed = erg__fields_parse(&fields, value, -1, &mistake);
    if (parsed)
        options->fields = fields;
    else
        erg__put_format(why, "is wrong: %s", erg__buffer_text(&mistake));
    erg__buffer_free(&mistake);
    return parsed;
}

static bool set_idle_power(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    double watts;
    if (!erg__parse_decimal(value, &watts) || watts > MOST_IDLE_W)
        return refuse("watts from 0 to 10000", value, why);
    options->idle_power_w = erg__real(watts);
    return true;
}

static void ignore(const char *name, void *context)
{
    (void)name;
    (void)context;
}

static bool set_sysfs(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    if (erg__os_list(value, ignore, NULL) != ERG_OK)
        return refuse("a folder that can be read", value, why);
    options->sysfs = value;
    return true;
}

static bool set_host_proc(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    if (erg__os_list(value, ignore, NULL) != ERG_OK)
        return refuse("a folder that can be read", value, why);
    options->host_proc = value;
    return true;
}

static bool set_demo(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    (void)value;
    (void)why;
    options->demo = true;
    return true;
}

bool erg__monitor_option(erg_monitor_options *options, const char *name, const char *value,
                         erg_buffer *why)
{
    static const struct {
        const char *name;
        bool takes_value;
        bool (*set)(erg_monitor_options *options, const char *value, erg_buffer *why);
    } known[] = {
        {"interval", true, set_interval},     {"sample", true, set_sample},
        {"fields", true, set_fields},         {"sysfs", true, set_sysfs},
        {"host-proc", true, set_host_proc},   {"demo", false, set_demo},
        {"idle-power", true, set_idle_power},
    };
    erg_nearest nearest = {.word = name};
    for (size_t i = 0; i < ERG_LENGTH(known); i++) {
        erg__nearest_offer(&nearest, known[i].name);
        if (strcmp(name, known[i].name) != 0)
            continue;
        if (known[i].takes_value == (value != NULL))
            return known[i].set(options, value, why);
        erg__put(why, value ? "takes no value" : "needs a value");
        return false;
    }
    erg__put_format(why, "is not an option; the nearest is '%s'", nearest.best);
    return false;
}
