#include "cli/command.h"
#include "cli/select.h"
#include "core/parse.h"
#include "os/console.h"

#include <stdlib.h>
#include <string.h>

/* The limits come first, in the order of erg_limit. */
enum { TOLERANCE = ERG_LIMIT_COUNT, AS_FREE, INHERIT, VENDOR, NO_SORT, WHICH_COUNT };
enum { EXACTLY, AT_LEAST, AT_MOST, HOW_MANY_COUNT };
enum { WAIT, INTERVAL, RESERVE, TAKING_COUNT };
enum { FORMAT, SEPARATOR, NEWLINE, ZERO, PRINTING_COUNT };

/* clang-format off */
static const erg_flag how_many_flags[HOW_MANY_COUNT] = {
    [EXACTLY]  = {{"--count", "-n"}, ERG_TAKES_ONE, "N", "exactly N GPUs; this beats the next two", true},
    [AT_LEAST] = {{"--min-count", "-c"}, ERG_TAKES_ONE, "N", "fail with fewer (default 0; 1 with --wait,\n--reserve or a command)", true},
    [AT_MOST]  = {{"--max-count", "-C"}, ERG_TAKES_ONE, "N", "take no more (default: all that qualify)", true},
};

static const erg_flag which_flags[WHICH_COUNT] = {
    [ERG_FREE_MEMORY]        = {{"--min-free-memory", "-f"}, ERG_TAKES_ONE, "SIZE", "this much memory free, such as 20GiB", true},
    [ERG_TOTAL_MEMORY]       = {{"--min-total-memory", "-t"}, ERG_TAKES_ONE, "SIZE", "this much memory in all", true},
    [ERG_UTILIZATION]        = {{"--max-gpu-utilization", "-G"}, ERG_TAKES_ONE, "PERCENT", "no busier than this", true},
    [ERG_MEMORY_UTILIZATION] = {{"--max-memory-utilization", "-M"}, ERG_TAKES_ONE, "PERCENT", "the same for the memory's bandwidth", true},
    [TOLERANCE]              = {{"--tolerance", "--tol"}, ERG_TAKES_ONE, "PERCENT", "GPUs that miss a limit by this much come last", true},
    [AS_FREE]                = {{"--account-as-free"}, ERG_TAKES_ANY, "USER", "these users' memory counts as free; with no\nname, yours", true},
    [INHERIT]                = {{"--inherit", "-i"}, ERG_TAKES_AT_MOST_ONE, "LIST", "only from CUDA_VISIBLE_DEVICES, or from LIST", true},
    [VENDOR]                 = {{"--vendor"}, ERG_TAKES_ONE, "NAME", "nvidia, amd or intel (default: the one whose\nvariable is set, or else the first with a card)", false},
    [NO_SORT]                = {{"--no-sort", "-S"}, ERG_TAKES_NOTHING, NULL, "in their own order, not the emptiest first", true},
};

static const erg_flag taking_flags[TAKING_COUNT] = {
    [WAIT]     = {{"--wait"}, ERG_TAKES_AT_MOST_ONE, "S", "wait until enough qualify, or for S seconds", false},
    [INTERVAL] = {{"--interval"}, ERG_TAKES_ONE, "S", "seconds between looks while waiting (default 1)", false},
    [RESERVE]  = {{"--reserve"}, ERG_TAKES_ONE, "S", "keep other selections off them for S seconds", false},
};

static const erg_flag printing_flags[PRINTING_COUNT] = {
    [FORMAT]    = {{"--format", "-O"}, ERG_TAKES_ONE, "FORM", "index (default) or uuid", true},
    [SEPARATOR] = {{"--sep", "--separator", "-s"}, ERG_TAKES_ONE, "TEXT", "what stands between them (default: a comma)", true},
    [NEWLINE]   = {{"--newline"}, ERG_TAKES_NOTHING, NULL, "one on each line", true},
    [ZERO]      = {{"--null", "-0"}, ERG_TAKES_NOTHING, NULL, "a zero byte after each, for xargs -0", true},
};
/* clang-format on */

#define LONGEST_S (30 * 86400)

typedef struct {
    erg_given how_many[HOW_MANY_COUNT], which[WHICH_COUNT], taking[TAKING_COUNT],
        printing[PRINTING_COUNT];
    erg_group_flags machine;
} erg_select_flags;

/* Each of these leaves its result alone if the flag was not given. */

static bool read_whole(const erg_given *flag, int64_t *into, erg_buffer *why)
{
    uint64_t number;
    if (!flag->name)
        return true;
    if (!erg__parse_unsigned(flag->values[0], &number) || number > INT32_MAX)
        return erg__flag_refuse(flag, "a whole number from 0 up", flag->values[0], why);
    *into = (int64_t)number;
    return true;
}

/* "-f 20" is valid, and lets every GPU through. */
static bool read_size(const erg_given *flag, int64_t *into, erg_buffer *why)
{
    if (!flag->name)
        return true;
    if (!erg__parse_size(flag->values[0], into))
        return erg__flag_refuse(flag, "a size such as 20GiB or 500MB", flag->values[0], why);
    if (*into > 1 && *into < ERG_MIB && erg__parse_decimal(flag->values[0], &(double){0}))
        erg__say("%s %s is in bytes; add a unit, such as MiB or GiB", flag->name, flag->values[0]);
    return true;
}

static bool read_seconds(const erg_given *flag, int64_t *into_ns, erg_buffer *why)
{
    double seconds;
    if (flag->count == 0)
        return true;
    if (!erg__parse_decimal(flag->values[0], &seconds) || seconds < 0.001 || seconds > LONGEST_S)
        return erg__flag_refuse(flag, "seconds above 0, up to 30 days", flag->values[0], why);
    *into_ns = (int64_t)(seconds * 1e9);
    return true;
}

/* Nobody waits for no GPU, reserves none or runs a command on none without saying so. */
static bool read_counts(const erg_given *given, erg_selection *selection, erg_buffer *why)
{
    int64_t least = selection->waits || selection->criteria.needs_uuid, most = INT32_MAX;
    if (!read_whole(&given[AT_MOST], &most, why))
        return false;
    least = least < most ? least : most;
    if (!read_whole(&given[AT_LEAST], &least, why) || !read_whole(&given[EXACTLY], &least, why))
        return false;
    most = given[EXACTLY].name ? least : most;
    selection->criteria.min_count = (size_t)least;
    selection->criteria.max_count = (size_t)most;
    if (most < least)
        erg__put_format(why, "%s is below %s", given[AT_MOST].name, given[AT_LEAST].name);
    return most >= least;
}

static bool read_limits(const erg_given *given, erg_criteria *criteria, erg_buffer *why)
{
    for (int which = 0; which < ERG_LIMIT_COUNT; which++) {
        bool is_size = which == ERG_FREE_MEMORY || which == ERG_TOTAL_MEMORY;
        erg_value *limit = &criteria->limits[which];
        if (!(is_size ? read_size : read_whole)(&given[which], &limit->integer, why))
            return false;
        limit->status = given[which].name ? ERG_OK : ERG_NONE;
    }
    return read_whole(&given[TOLERANCE], &criteria->tolerance_percent, why);
}

static void read_pool(const erg_given *given, erg_selection *selection)
{
    erg_criteria *criteria = &selection->criteria;
    criteria->unsorted = given[NO_SORT].name;
    criteria->inherit = given[INHERIT].name;
    criteria->cuda_devices =
        given[INHERIT].count > 0 ? given[INHERIT].values[0] : getenv("CUDA_VISIBLE_DEVICES");
    criteria->cuda_order = getenv("CUDA_DEVICE_ORDER");
    erg__runtime_lists_read(&criteria->lists);
    if (given[INHERIT].count > 0)
        erg__runtime_lists_replace(&criteria->lists, criteria->cuda_devices);
    criteria->free_users = given[AS_FREE].values;
    criteria->free_user_count = given[AS_FREE].count;
    if (given[AS_FREE].name && given[AS_FREE].count == 0) {
        erg__os_put_user(&selection->own_name);
        selection->own_names[0] = selection->own_name.data;
        criteria->free_users = selection->own_names;
        criteria->free_user_count = selection->own_name.data != NULL;
    }
}

static bool read_printing(const erg_given *given, erg_selection *selection, erg_buffer *why)
{
    for (int flag = 0; flag < PRINTING_COUNT; flag++) {
        if (given[flag].name && selection->command) {
            erg__put_format(why, "%s cannot be used with a command, which always gets UUIDs",
                            given[flag].name);
            return false;
        }
        for (int other = SEPARATOR; other < flag; other++)
            if (given[flag].name && given[other].name)
                return erg__flags_conflict(&given[other], &given[flag], why);
    }
    selection->separator = given[ZERO].name        ? NULL
                           : given[NEWLINE].name   ? "\n"
                           : given[SEPARATOR].name ? given[SEPARATOR].values[0]
                                                   : ",";
    const char *form = given[FORMAT].name ? given[FORMAT].values[0] : "index";
    selection->as_uuids = selection->command || strcmp(form, "uuid") == 0;
    return selection->as_uuids || strcmp(form, "index") == 0 ||
           erg__flag_refuse(&given[FORMAT], "index or uuid", form, why);
}

static bool read_monitor(const erg_select_flags *flags, erg_selection *selection, erg_buffer *why)
{
    const erg_given *interval = &flags->taking[INTERVAL];
    erg_monitor_options *options = &selection->monitor;
    if (!erg__sampling_read(&flags->machine, options, why))
        return false;
    options->sample_ns = 0; /* no rate is needed */
    options->pcm = NULL;    /* nor CPU energy, so no server is asked for it */
    options->fields = (erg_fields){0};
    erg__choice_fields(&selection->criteria, &options->fields);
    if (!interval->name)
        return true;
    erg__put_format(why, "%s ", interval->name);
    return erg__monitor_option(options, "interval", interval->values[0], why);
}

static bool read_flags(const erg_select_flags *flags, erg_selection *selection, erg_buffer *why)
{
    selection->waits = flags->taking[WAIT].name;
    selection->patience_ns = INT64_MAX;
    selection->criteria.needs_uuid = selection->command || flags->taking[RESERVE].name;
    read_pool(flags->which, selection);
    const erg_given *vendor = &flags->which[VENDOR];
    if (vendor->name && !(selection->criteria.lists.vendor = erg__vendor_named(vendor->values[0])))
        return erg__flag_refuse(vendor, "nvidia, amd or intel", vendor->values[0], why);
    if (!read_counts(flags->how_many, selection, why) ||
        !read_limits(flags->which, &selection->criteria, why) ||
        !read_seconds(&flags->taking[WAIT], &selection->patience_ns, why) ||
        !read_seconds(&flags->taking[RESERVE], &selection->reserve_ns, why) ||
        !read_printing(flags->printing, selection, why))
        return false;
    selection->criteria.needs_uuid |= selection->as_uuids;
    return read_monitor(flags, selection, why);
}

static bool check_dashes(char **arguments, erg_buffer *why)
{
    char **dashes = arguments;
    while (*dashes && strcmp(*dashes, "--") != 0)
        dashes++;
    if (*arguments && **arguments != '-')
        erg__put_format(why, "'%s' is not a flag; a count goes after -n, and a command after '--'",
                        *arguments);
    else if (*dashes && !dashes[1])
        erg__put(why, "a command must follow '--'");
    return why->length == 0;
}

bool erg__selection_read(erg_selection *selection, char **arguments, int *status)
{
    erg_select_flags flags = {0};
    const erg_flag_group groups[] = {
        {"How many", how_many_flags, HOW_MANY_COUNT, flags.how_many},
        {"Which", which_flags, WHICH_COUNT, flags.which},
        {"Waiting and reserving", taking_flags, TAKING_COUNT, flags.taking},
        {"Printing", printing_flags, PRINTING_COUNT, flags.printing},
        erg__gpus_group(&flags.machine),
    };
    erg_buffer why = {0};
    char **rest = NULL;
    bool fine = check_dashes(arguments, &why);
    if (fine && !erg__command_parse(&erg__select_command, groups, ERG_LENGTH(groups), arguments,
                                    &rest, status)) {
        if (rest)
            erg__say("if that is a command, write '--' before it");
        return false;
    }
    selection->command = rest && *rest ? rest : NULL;
    fine = fine && read_flags(&flags, selection, &why);
    if (!fine)
        *status = erg__wrong_usage(&erg__select_command, &why);
    erg__buffer_free(&why);
    return fine;
}

void erg__selection_free(erg_selection *selection)
{
    erg__monitor_options_free(&selection->monitor);
    erg__buffer_free(&selection->own_name);
}
