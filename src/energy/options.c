#include "energy/options.h"

#include "core/option.h"
#include "core/parse.h"
#include "core/text.h"
#include "energy/gauge.h"
#include "os/os.h"
#include "sources/cpu/pcm.h"

#include <stdlib.h>
#include <string.h>

static bool add_number(erg_choice *choice, uint64_t number)
{
    for (size_t i = 0; i < choice->count; i++)
        if ((uint64_t)choice->numbers[i] == number)
            return false;
    if (number >= ERG_MAX_GPUS)
        return false;
    choice->numbers[choice->count++] = (int)number;
    return true;
}

static bool parse_choice(erg_choice *choice, const char *value)
{
    *choice = (erg_choice){.all = strcmp(value, "all") == 0};
    if (choice->all || strcmp(value, "none") == 0)
        return true;
    for (uint64_t number;; value++) {
        if (!erg__scan_unsigned(&value, &number) || !add_number(choice, number))
            return false;
        if (*value != ',')
            return *value == '\0';
    }
}

static bool set_gpus(erg_meter_options *options, const char *value)
{
    return parse_choice(&options->gpus, value);
}

static bool set_cpus(erg_meter_options *options, const char *value)
{
    return parse_choice(&options->cpus, value);
}

static bool set_numbering(erg_meter_options *options, const char *value)
{
    options->by_frame = strcmp(value, "frame") == 0;
    return options->by_frame || strcmp(value, "cuda") == 0;
}

static void ignore(const char *name, void *context)
{
    (void)name;
    (void)context;
}

static bool set_sysfs(erg_meter_options *options, const char *value)
{
    options->sysfs = value;
    return erg__os_list(value, ignore, NULL) == ERG_OK;
}

static bool set_pcm(erg_meter_options *options, const char *value)
{
    options->pcm = value;
    return erg__pcm_address(value, &(erg_address){0});
}

static bool set_demo(erg_meter_options *options, const char *value)
{
    (void)value;
    options->demo = true;
    return true;
}

static bool set_vendor(erg_meter_options *options, const char *value)
{
    options->lists.vendor = erg__vendor_named(value);
    return options->lists.vendor != ERG_MAIN_VENDOR;
}

static bool set_polling(erg_meter_options *options, const char *value)
{
    options->rests = strcmp(value, "off") == 0;
    return options->rests || strcmp(value, "on") == 0;
}

static bool set_record(erg_meter_options *options, const char *value)
{
    for (options->recording.gauges = 0;; value++) {
        char key[32];
        size_t length = strcspn(value, ",");
        erg__copy_text(key, length < sizeof key ? length + 1 : sizeof key, value);
        int gauge = erg__gauge_named(key);
        if (gauge < 0)
            return false;
        options->recording.gauges |= 1U << gauge;
        value += length;
        if (*value == '\0')
            return true;
    }
}

static bool set_interval(erg_meter_options *options, const char *value)
{
    double seconds;
    if (!erg__parse_decimal(value, &seconds) || !(seconds >= 0.001 && seconds <= 86400))
        return false;
    options->recording.interval_ns = (int64_t)(seconds * 1e9);
    return true;
}

static bool set_history(erg_meter_options *options, const char *value)
{
    uint64_t count;
    if (!erg__parse_unsigned(value, &count) || count == 0 || count > 1000000000)
        return false;
    options->recording.most_samples = (size_t)count;
    return true;
}

typedef struct {
    const char *name, *takes; /* NULL for a switch */
    bool (*set)(erg_meter_options *options, const char *value);
} known_option;

static const known_option known[] = {
    {"gpus", "all, none, or indices below 256 with commas between, each once", set_gpus},
    {"cpus", "all, none, or packages below 256 with commas between, each once", set_cpus},
    {"numbering", "cuda or frame", set_numbering},
    {"sysfs", "a folder that can be read", set_sysfs},
    {"pcm", "HOST or HOST:PORT", set_pcm},
    {"demo", NULL, set_demo},
    {"vendor", "nvidia, amd or intel", set_vendor},
    {"polling", "on or off", set_polling},
    {"record", "keys such as instant_power_w or temperature_c, with commas between", set_record},
    {"interval", "seconds from 0.001 to 86400", set_interval},
    {"history", "a number of samples from 1 to 1000000000", set_history},
};

static bool set(erg_meter_options *options, const known_option *option, const char *value,
                erg_buffer *why)
{
    bool is_complete = !option->takes == !value;
    if (is_complete && option->set(options, value))
        return true;
    erg__option_blame(option->name, why);
    if (is_complete)
        return erg__option_refuse(option->takes, value, why);
    erg__put(why, value ? "takes no value" : "needs a value");
    return false;
}

static bool apply(erg_meter_options *options, const char *text, erg_buffer *why)
{
    erg_option option = erg__option_split(text);
    erg_nearest nearest = {.word = option.name};
    for (size_t i = 0; i < ERG_LENGTH(known); i++) {
        if (strcmp(option.name, known[i].name) == 0)
            return set(options, &known[i], option.value, why);
        erg__nearest_offer(&nearest, known[i].name);
    }
    erg__option_blame(option.name, why);
    return erg__option_unknown(&nearest, why);
}

bool erg__meter_options(erg_meter_options *options, const char *const *given, erg_buffer *why)
{
    const char *sysfs = getenv("ERGTOP_SYSFS"), *pcm = getenv("ERGTOP_PCM");
    *options = (erg_meter_options){.gpus.all = true,
                                   .cpus.all = true,
                                   .recording = {0, 100 * ERG_NS_PER_MS, 100000},
                                   .sysfs = sysfs && *sysfs ? sysfs : "/sys",
                                   .pcm = pcm && *pcm ? pcm : NULL,
                                   .cuda_devices = getenv("CUDA_VISIBLE_DEVICES"),
                                   .cuda_order = getenv("CUDA_DEVICE_ORDER")};
    erg__runtime_lists_read(&options->lists);
    for (; given && *given; given++)
        if (!apply(options, *given, why))
            return false;
    /* This machine's list says nothing about the demo's GPUs. */
    if (options->demo) {
        options->cuda_devices = NULL;
        options->lists.hinted = ERG_MAIN_VENDOR;
    }
    return true;
}
