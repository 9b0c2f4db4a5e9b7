/* The monitor's options, as both the program and the C API take them. */
#include "core/option.h"
#include "core/parse.h"
#include "core/text.h"
#include "monitor/monitor.h"
#include "os/console.h"
#include "os/os.h"
#include "os/stream.h"
#include "sources/cpu/pcm.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_INTERVAL_S 0.1
#define LONGEST_S 86400
#define LARGEST_FILE_BYTES (64 * ERG_MIB)
#define MOST_IDLE_W 10000

void erg__monitor_options_init(erg_monitor_options *options)
{
    const char *sysfs = getenv("ERGTOP_SYSFS"), *host_proc = getenv("ERGTOP_HOST_PROC");
    const char *pcm = getenv("ERGTOP_PCM");
    *options = (erg_monitor_options){.interval_ns = ERG_NS_PER_S,
                                     .sample_ns = erg__os_sample_gap_ns(),
                                     .sysfs = sysfs && *sysfs ? sysfs : "/sys",
                                     .host_proc = host_proc && *host_proc ? host_proc : NULL,
                                     .pcm = pcm && *pcm ? pcm : NULL};
    erg__fields_add_defaults(&options->fields);
}

void erg__monitor_options_free(erg_monitor_options *options)
{
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++) {
        erg__rates_release(options->rates[kind]);
        options->rates[kind] = NULL;
    }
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
           erg__option_refuse("seconds from 0.1 to 86400", value, why);
}

static bool set_sample(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    return parse_seconds(value, 0, &options->sample_ns) ||
           erg__option_refuse("seconds from 0 to 86400", value, why);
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
        return erg__option_refuse("watts from 0 to 10000", value, why);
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
        return erg__option_refuse("a folder that can be read", value, why);
    options->sysfs = value;
    return true;
}

static bool set_host_proc(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    if (erg__os_list(value, ignore, NULL) != ERG_OK)
        return erg__option_refuse("a folder that can be read", value, why);
    options->host_proc = value;
    return true;
}

static erg_rates *read_rates(erg_rate_kind kind, const char *path, erg_buffer *why)
{
    erg_buffer bytes = {0}, cause = {0};
    erg_rates *rates = NULL;
    if (erg__os_read_input(path, LARGEST_FILE_BYTES, &bytes, &cause) != ERG_OK) {
        erg__option_refuse(kind == ERG_PRICE ? "a price per kWh or a CSV file"
                                             : "grams per kWh or a CSV file",
                           path, why);
        erg__put_format(why, ": %s", erg__buffer_text(&cause));
    } else {
        erg__put_visible(why, path, false);
        erg__put(why, ": ");
        rates = erg__rates_of_file(kind, erg__buffer_text(&bytes), bytes.length,
                                   erg__os_utc_offset_s, why);
    }
    erg__buffer_free(&bytes);
    erg__buffer_free(&cause);
    return rates;
}

static bool set_rates(erg_monitor_options *options, erg_rate_kind kind, const char *value,
                      erg_buffer *why)
{
    erg__rates_release(options->rates[kind]);
    options->rates[kind] = erg__is_one_rate(value) ? erg__rates_of_number(kind, value, why)
                                                   : read_rates(kind, value, why);
    return options->rates[kind] != NULL;
}

static bool set_price(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    return set_rates(options, ERG_PRICE, value, why);
}

static bool set_carbon(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    return set_rates(options, ERG_CARBON, value, why);
}

static bool set_pcm(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    if (!erg__pcm_address(value, &(erg_address){0}))
        return erg__option_refuse("HOST or HOST:PORT", value, why);
    options->pcm = value;
    return true;
}

static bool set_only(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    for (size_t gpu = 0; gpu < ERG_MAX_GPUS; gpu++)
        options->skip_gpu[gpu] = true;
    uint64_t gpu;
    for (const char *at = value; erg__scan_unsigned(&at, &gpu) && gpu < ERG_MAX_GPUS; at++) {
        options->skip_gpu[gpu] = false;
        if (*at == '\0')
            return true;
        if (*at != ',')
            break;
    }
    return erg__option_refuse("the indices of GPUs, with commas", value, why);
}

static bool set_demo(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    (void)value;
    (void)why;
    options->demo = true;
    return true;
}

static bool set_on_demand(erg_monitor_options *options, const char *value, erg_buffer *why)
{
    (void)value;
    (void)why;
    options->on_demand = true;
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
        {"idle-power", true, set_idle_power}, {"price", true, set_price},
        {"carbon", true, set_carbon},         {"pcm", true, set_pcm},
        {"on-demand", false, set_on_demand},  {"only", true, set_only},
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
    return erg__option_unknown(&nearest, why);
}
