#include "cli/tune.h"
#include "core/parse.h"

#include <stdio.h>

/* clang-format off */
enum {
    GOAL, PROFILE, GPU_COUNT, JSON, OUTPUT, ONLY, APPLY, RESTORE, STEP, LIMITS, EXHAUSTIVE, REPEAT,
    FLAG_COUNT
};

static const erg_flag flags[FLAG_COUNT] = {
    [GOAL]       = {{"--goal"}, ERG_TAKES_ONE, "GOAL", .help = "energy, time, cost:ETA or slowdown:FACTOR\n(default cost:0.5)"},
    [PROFILE]    = {{"--profile"}, ERG_TAKES_ONE, "FILE", .help = "run nothing, and choose from an earlier --json\nor from a profile of Zeus's"},
    [GPU_COUNT]  = {{"--gpu-count"}, ERG_TAKES_ONE, "N", .help = "how many GPUs that profile's energy is of"},
    [JSON]       = {{"--json"}, .help = "report as JSON"},
    [OUTPUT]     = {{"--output"}, ERG_TAKES_ONE, "FILE", .help = "write the report there"},
    [ONLY]       = {{"--only"}, ERG_TAKES_ONE_OR_MORE, "INDEX", .help = "tune these GPUs (default: those in\nCUDA_VISIBLE_DEVICES, or else all)"},
    [APPLY]      = {{"--apply"}, .help = "leave the best limit set"},
    [RESTORE]    = {{"--restore"}, .help = "only put back what a killed tuner has left"},
    [STEP]       = {{"--step"}, ERG_TAKES_ONE, "W", .help = "watts between the limits, which go down from the\npresent one (default 25)"},
    [LIMITS]     = {{"--limits"}, ERG_TAKES_ONE_OR_MORE, "W", .help = "try just these limits, and all of them"},
    [EXHAUSTIVE] = {{"--exhaustive"}, .help = "try every step, not only the promising ones"},
    [REPEAT]     = {{"--repeat"}, ERG_TAKES_ONE, "N", .help = "runs at each limit (default 1)"},
};
/* clang-format on */

_Static_assert((int)FLAG_COUNT <= (int)ERG_GROUP_SIZE, "room for each flag");

erg_flag_group erg__tune_group(erg_group_flags *given)
{
    return (erg_flag_group){"Tuning", flags, FLAG_COUNT, given->given};
}

static const char *text_of(const erg_given *flag)
{
    return flag->name ? flag->values[0] : NULL;
}

static bool read_count(const erg_given *flag, uint64_t *count, erg_buffer *why)
{
    return !flag->name ||
           (erg__parse_unsigned(flag->values[0], count) && *count >= 1 && *count <= 100000) ||
           erg__flag_refuse(flag, "a whole number from 1 to 100000", flag->values[0], why);
}

static bool read_watts(const erg_given *flag, size_t position, double *watts, erg_buffer *why)
{
    const char *text = flag->values[position];
    return (erg__parse_decimal(text, watts) && *watts >= 1 && *watts <= 20000) ||
           erg__flag_refuse(flag, "watts from 1 to 20000", text, why);
}

static bool read_limits(const erg_given *given, erg_tune *tune, erg_buffer *why)
{
    const erg_given *limits = &given[LIMITS];
    tune->search.exhaustive = given[EXHAUSTIVE].name || limits->name;
    if (given[STEP].name && limits->name)
        return erg__flags_conflict(&given[STEP], limits, why);
    for (size_t i = 0; i < limits->count; i++) {
        double limit_w;
        if (!read_watts(limits, i, &limit_w, why))
            return false;
        if (!erg__search_offer(&tune->search, limit_w))
            return erg__flag_refuse(limits, "at most 1024 limits", limits->values[i], why);
    }
    return !given[STEP].name || read_watts(&given[STEP], 0, &tune->step_w, why);
}

static bool read_goal(const erg_given *flag, erg_goal *goal, erg_buffer *why)
{
    *goal = ERG_DEFAULT_GOAL;
    erg__put(why, "--goal ");
    if (flag->name && !erg__goal_parse(goal, flag->values[0], why))
        return false;
    erg__buffer_clear(why);
    return true;
}

static bool check_mode(const erg_given *given, bool has_command, erg_buffer *why)
{
    for (int i = 0; i < FLAG_COUNT; i++) {
        if (given[i].name && given[RESTORE].name && i != RESTORE)
            return erg__flags_conflict(&given[i], &given[RESTORE], why);
        if (given[i].name && given[PROFILE].name && i >= STEP)
            return erg__flags_conflict(&given[i], &given[PROFILE], why);
    }
    const char *alone = given[RESTORE].name ? given[RESTORE].name : given[PROFILE].name;
    if (alone && has_command)
        erg__put_format(why, "%s runs no command", alone);
    else if (!alone && !has_command)
        erg__put(why, "name a command after '--', as in: ergtop tune -- python train.py; or give "
                      "--profile FILE");
    else if (given[GPU_COUNT].name && !alone)
        erg__put(why, "--gpu-count needs --profile FILE");
    else
        return true;
    return false;
}

bool erg__tune_read(erg_tune *tune, erg_buffer *why)
{
    const erg_given *given = tune->flags.given;
    tune->profile_path = text_of(&given[PROFILE]);
    tune->output_path = text_of(&given[OUTPUT]);
    tune->as_json = given[JSON].name;
    tune->applies = given[APPLY].name;
    tune->restores = given[RESTORE].name;
    tune->repeat = 1;
    tune->step_w = 25;
    return check_mode(given, *tune->command, why) &&
           read_goal(&given[GOAL], &tune->search.goal, why) && read_limits(given, tune, why) &&
           read_count(&given[REPEAT], &tune->repeat, why) &&
           read_count(&given[GPU_COUNT], &tune->gpu_count, why) &&
           erg__read_numbers(&given[ONLY], "GPU indices, which count from 0", &tune->only, why) &&
           erg__sampling_read(&tune->machine_flags, &tune->options, why);
}
