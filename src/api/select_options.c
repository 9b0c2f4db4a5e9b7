#include "api/select_options.h"

#include "core/option.h"
#include "core/parse.h"
#include "os/console.h"

#include <stdlib.h>
#include <string.h>

/* The limits come first, in the order of erg_limit. */
enum { TOLERANCE = ERG_LIMIT_COUNT, EXACTLY, AT_LEAST, AT_MOST, NUMBER_COUNT };
enum { NO_SORT = NUMBER_COUNT, WAIT, RESERVE, IGNORE, SWITCH_END };
enum { AS_FREE = SWITCH_END, INHERIT, VENDOR, AMONG, OWN_COUNT };

static const char *const names[] = {
    [ERG_FREE_MEMORY] = "min-free-memory",
    [ERG_TOTAL_MEMORY] = "min-total-memory",
    [ERG_UTILIZATION] = "max-gpu-utilization",
    [ERG_MEMORY_UTILIZATION] = "max-memory-utilization",
    [TOLERANCE] = "tolerance",
    [EXACTLY] = "count",
    [AT_LEAST] = "min-count",
    [AT_MOST] = "max-count",
    [NO_SORT] = "no-sort",
    [WAIT] = "wait",
    [RESERVE] = "reserve",
    [IGNORE] = "ignore-reservations",
    [AS_FREE] = "account-as-free",
    [INHERIT] = "inherit",
    [VENDOR] = "vendor",
    [AMONG] = "among",
    /* The monitor's. */
    [OWN_COUNT] = "interval",
    "sysfs",
    "host-proc",
    "demo",
};

static bool read_number(int which, const char *value, erg_value *into, erg_buffer *why)
{
    uint64_t whole;
    into->status = ERG_OK;
    if (which == ERG_FREE_MEMORY || which == ERG_TOTAL_MEMORY)
        return (value && erg__parse_size(value, &into->integer)) ||
               erg__option_refuse("a size such as 20GiB or 500MB", value, why);
    if (!value || !erg__parse_unsigned(value, &whole) || whole > INT32_MAX)
        return erg__option_refuse("a whole number from 0 up", value, why);
    into->integer = (int64_t)whole;
    return true;
}

/* NULL is kept as NULL. */
static bool keep(char **into, const char *text, erg_buffer *why)
{
    free(*into);
    *into = text ? strdup(text) : NULL;
    if (text && !*into)
        erg__put(why, "cannot be kept: out of memory");
    return *into || !text;
}

static bool add_free_user(erg_select_options *options, const char *name, erg_buffer *why)
{
    size_t *count = &options->criteria.free_user_count;
    if (*count == ERG_MOST_FREE_USERS) {
        erg__put(why, "is given too often");
        return false;
    }
    erg_buffer own = {0};
    if (!name)
        erg__os_put_user(&own);
    bool kept = keep(&options->free_users[(*count)++], name ? name : erg__buffer_text(&own), why);
    erg__buffer_free(&own);
    return kept;
}

static bool scan_index(const char **text, int *index)
{
    uint64_t number;
    if (!erg__scan_unsigned(text, &number) || number >= ERG_MAX_GPUS)
        return false;
    *index = (int)number;
    return true;
}

static bool skip(const char **text, char mark)
{
    bool found = **text == mark;
    *text += found;
    return found;
}

static bool read_among(erg_select_options *options, const char *text)
{
    options->has_among = true;
    options->among_count = 0;
    while (*text && options->among_count < ERG_MAX_GPUS) {
        erg_cuda_device *device = &options->among[options->among_count++];
        device->instance = -1;
        if (!scan_index(&text, &device->gpu) ||
            (skip(&text, ':') && !scan_index(&text, &device->instance)) ||
            (*text && !skip(&text, ',')))
            return false;
    }
    return !*text;
}

static bool set(erg_select_options *options, erg_value *given, int which, const char *value,
                erg_buffer *why)
{
    if (which < NUMBER_COUNT)
        return read_number(which, value, &given[which], why);
    if (which >= OWN_COUNT)
        return erg__monitor_option(&options->monitor, names[which], value, why);
    given[which].status = ERG_OK;
    if (which < SWITCH_END)
        return !value || erg__option_refuse("no value", value, why);
    if (which == AS_FREE)
        return add_free_user(options, value, why);
    if (which == VENDOR)
        return (value && (options->criteria.lists.vendor = erg__vendor_named(value))) ||
               erg__option_refuse("nvidia, amd or intel", value, why);
    if (which == INHERIT && value)
        erg__runtime_lists_replace(&options->criteria.lists, value);
    if (which == INHERIT)
        return keep(&options->cuda_devices, value ? value : getenv("CUDA_VISIBLE_DEVICES"), why);
    return (value && read_among(options, value)) ||
           erg__option_refuse("indices such as 0,2,3:1", value, why);
}

static bool apply(erg_select_options *options, erg_value *given, const char *text, erg_buffer *why)
{
    erg_option option = erg__option_split(text);
    erg__option_blame(option.name, why);
    erg_nearest nearest = {.word = option.name};
    for (int which = 0; which < (int)ERG_LENGTH(names); which++) {
        if (strcmp(option.name, names[which]) == 0)
            return set(options, given, which, option.value, why);
        erg__nearest_offer(&nearest, names[which]);
    }
    return erg__option_unknown(&nearest, why);
}

static int64_t or_else(erg_value value, int64_t fallback)
{
    return erg__known(value) ? value.integer : fallback;
}

static bool conclude(erg_select_options *options, const erg_value *given, erg_buffer *why)
{
    erg_criteria *criteria = &options->criteria;
    options->waits = erg__known(given[WAIT]);
    options->reserves = criteria->needs_uuid = erg__known(given[RESERVE]);
    options->ignores_reservations = erg__known(given[IGNORE]);

    /* Nobody waits for no GPU, or reserves none, without saying so. */
    int64_t most = or_else(given[EXACTLY], or_else(given[AT_MOST], INT32_MAX));
    int64_t least = most > 0 && (options->waits || options->reserves);
    criteria->min_count = (size_t)or_else(given[EXACTLY], or_else(given[AT_LEAST], least));
    criteria->max_count = (size_t)most;
    memcpy(criteria->limits, given, sizeof criteria->limits);
    criteria->tolerance_percent = or_else(given[TOLERANCE], 0);
    criteria->free_users = options->free_users;
    criteria->inherit = erg__known(given[INHERIT]);
    criteria->cuda_devices = options->cuda_devices;
    criteria->cuda_order = options->cuda_order;
    criteria->unsorted = erg__known(given[NO_SORT]);

    options->monitor.sample_ns = 0; /* no rate is needed */
    options->monitor.fields = (erg_fields){0};
    erg__choice_fields(criteria, &options->monitor.fields);

    erg__buffer_clear(why);
    if (criteria->max_count < criteria->min_count)
        erg__put(why, "'max-count' is below 'min-count'");
    else if (options->reserves && options->ignores_reservations)
        erg__put(why, "'reserve' cannot go with 'ignore-reservations'");
    return why->length == 0;
}

bool erg__select_options(erg_select_options *options, const char *const *given, erg_buffer *why)
{
    erg_value found[OWN_COUNT] = {0};
    erg__monitor_options_init(&options->monitor);
    erg__runtime_lists_read(&options->criteria.lists);
    bool sound = keep(&options->cuda_order, getenv("CUDA_DEVICE_ORDER"), why);
    for (; sound && given && *given; given++)
        sound = apply(options, found, *given, why);
    return sound && conclude(options, found, why);
}

void erg__select_options_free(erg_select_options *options)
{
    for (size_t i = 0; i < options->criteria.free_user_count; i++)
        free(options->free_users[i]);
    free(options->cuda_devices);
    free(options->cuda_order);
    erg__monitor_options_free(&options->monitor);
}
