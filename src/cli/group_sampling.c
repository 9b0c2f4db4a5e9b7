#include "cli/groups.h"

#include <string.h>

/* Each is the monitor's option of the same name. */
static const erg_flag table[] = {
    {{"--interval"}, ERG_TAKES_ONE, "S", "seconds between frames, at least 0.1 (default 1)", true},
    {{"--sample"},
     ERG_TAKES_ONE,
     "S",
     .help = "seconds between the two samples behind the first\n"
             "frame; 0 takes one, and gives no rates"},
    {{"--idle-power"},
     ERG_TAKES_ONE,
     "W",
     .help = "a GPU's idle draw (default: the lowest seen at rest)"},
    {{"--price"},
     ERG_TAKES_ONE,
     "RATE",
     .help = "price per kWh, or a CSV file of times and prices"},
    {{"--carbon"}, ERG_TAKES_ONE, "RATE", .help = "grams of CO2e per kWh, or such a file"},
    {{"--demo"}, .help = "watch a simulated machine"},
    {{"--sysfs"}, ERG_TAKES_ONE, "DIR", .help = "read DIR in place of /sys"},
    {{"--host-proc"},
     ERG_TAKES_ONE,
     "DIR",
     .help = "the host's /proc, as mounted in this container"},
    {{"--pcm"},
     ERG_TAKES_ONE,
     "ADDRESS",
     .help = "on Windows and WSL, take CPU energy from the\n"
             "pcm-sensor-server at HOST[:PORT]"},
};
_Static_assert(ERG_LENGTH(table) <= ERG_GROUP_SIZE, "raise ERG_GROUP_SIZE");

/* How many of the table's first rows are about timing, and about that or accounting; and how many
 * of its last are about CPU energy. */
enum { TIMING = 2, ACCOUNTING = 5, CPU_ENERGY = 1 };

static erg_flag_group group_from(size_t row, erg_group_flags *flags)
{
    return (erg_flag_group){"Sampling", table + row, ERG_LENGTH(table) - row, flags->given + row};
}

erg_flag_group erg__sampling_group(erg_group_flags *flags)
{
    return group_from(0, flags);
}

erg_flag_group erg__machine_group(erg_group_flags *flags)
{
    return group_from(TIMING, flags);
}

erg_flag_group erg__source_group(erg_group_flags *flags)
{
    return group_from(ACCOUNTING, flags);
}

erg_flag_group erg__gpus_group(erg_group_flags *flags)
{
    erg_flag_group group = erg__machine_group(flags);
    group.count -= CPU_ENERGY;
    return group;
}

static void forget_variable(const char *flag, erg_monitor_options *options)
{
    if (strcmp(flag, "--sysfs") == 0)
        options->sysfs = "/sys";
    else if (strcmp(flag, "--host-proc") == 0)
        options->host_proc = NULL;
    else if (strcmp(flag, "--pcm") == 0)
        options->pcm = NULL;
}

bool erg__sampling_read(const erg_group_flags *flags, erg_monitor_options *options, erg_buffer *why)
{
    erg__monitor_options_init(options);
    for (size_t i = 0; i < ERG_LENGTH(table); i++) {
        const erg_given *flag = &flags->given[i];
        if (flag->is_off)
            forget_variable(table[i].names[0], options);
        if (!flag->name)
            continue;
        erg__put_format(why, "%s ", flag->name);
        if (!erg__monitor_option(options, table[i].names[0] + 2,
                                 flag->count > 0 ? flag->values[0] : NULL, why))
            return false;
        erg__buffer_clear(why);
    }
    return true;
}
