#include "cli/groups.h"

#include "cli/command.h"
#include "core/parse.h"
#include "os/console.h"

#include <stdlib.h>
#include <string.h>

enum { ASCII, COLORFUL, FORCE_COLOR, LIGHT, UTIL_THRESHOLDS, MEMORY_THRESHOLDS, COUNT };
_Static_assert((int)COUNT <= (int)ERG_GROUP_SIZE, "raise ERG_GROUP_SIZE");

/* clang-format off */
static const erg_flag table[COUNT] = {
    [ASCII]             = {{"--ascii", "--no-unicode", "-U"}, ERG_TAKES_NOTHING, NULL, "draw with ASCII alone", true},
    [COLORFUL]          = {{"--colorful"}, ERG_TAKES_NOTHING, NULL, "gradients in bars; needs 256 colours", true},
    [FORCE_COLOR]       = {{"--force-color"}, ERG_TAKES_NOTHING, NULL, "colour the table even in a pipe", true},
    [LIGHT]             = {{"--light"}, ERG_TAKES_NOTHING, NULL, "colours for a light background", true},
    [UTIL_THRESHOLDS]   = {{"--gpu-util-thresh"}, ERG_TAKES_TWO, "LOW HIGH", "percent of use at which green turns to yellow, and\nyellow to red (default 10 75)", true},
    [MEMORY_THRESHOLDS] = {{"--mem-util-thresh"}, ERG_TAKES_TWO, "LOW HIGH", "the same for GPU memory (default 10 80)", true},
};
/* clang-format on */

erg_flag_group erg__look_group(erg_group_flags *flags)
{
    return (erg_flag_group){"Appearance", table, COUNT, flags->given};
}

erg_flag_group erg__text_look_group(erg_group_flags *flags)
{
    return (erg_flag_group){"Appearance", table, UTIL_THRESHOLDS, flags->given};
}

bool erg__mode_has(const char *word)
{
    const char *at = getenv("NVITOP_MONITOR_MODE");
    while (at && *(at += strspn(at, ", \t"))) {
        size_t length = strcspn(at, ", \t"), same = 0;
        while (same < length && (at[same] | 0x20) == word[same]) /* in either case */
            same++;
        if (same == length && word[same] == '\0')
            return true;
        at += length;
    }
    return false;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

static bool wants_color(void)
{
    const char *terminal = getenv("TERM");
    if (is_set("NO_COLOR") || is_set("ANSI_COLORS_DISABLED"))
        return false;
    return is_set("FORCE_COLOR") ||
           (erg__os_is_terminal(ERG_STDOUT) && !(terminal && strcmp(terminal, "dumb") == 0));
}

static bool is_threshold(uint64_t percent)
{
    return percent >= 1 && percent <= 99;
}

static void set_thresholds(const uint64_t pair[2], int thresholds[2])
{
    thresholds[0] = (int)pair[pair[0] > pair[1]];
    thresholds[1] = (int)pair[pair[0] <= pair[1]];
}

/* As in nvitop, a variable that makes no sense does not stop the program. */
static void read_threshold_variable(const char *variable, int thresholds[2])
{
    const char *value = getenv(variable), *at = value;
    uint64_t pair[2];
    if (!value || !*value)
        return;
    if (erg__scan_unsigned(&at, &pair[0]) && *(at += strspn(at, " ")) == ',' &&
        (at++, erg__scan_unsigned(&at, &pair[1])) && strchr(", ", *at) && is_threshold(pair[0]) &&
        is_threshold(pair[1]))
        set_thresholds(pair, thresholds);
    else
        erg__say("ignoring %s: it takes two numbers from 1 to 99, such as 10,75, not '%s'",
                 variable, value);
}

static bool read_thresholds(const erg_given *flag, const char *variable, int thresholds[2],
                            erg_buffer *why)
{
    uint64_t pair[2];
    if (!flag->name) {
        if (!flag->is_off)
            read_threshold_variable(variable, thresholds);
        return true;
    }
    for (size_t i = 0; i < 2; i++)
        if (!erg__parse_unsigned(flag->values[i], &pair[i]) || !is_threshold(pair[i]))
            return erg__flag_refuse(flag, "whole numbers from 1 to 99", flag->values[i], why);
    set_thresholds(pair, thresholds);
    return true;
}

static bool is_on(const erg_given *flag, const char *word, const char *opposite)
{
    return flag->name || (!flag->is_off && erg__mode_has(word) && !erg__mode_has(opposite));
}

bool erg__look_read(const erg_group_flags *flags, erg_look *look, erg_buffer *why)
{
    const erg_given *given = flags->given;
    *look = (erg_look){
        .color = given[FORCE_COLOR].name || wants_color(),
        .ascii = given[ASCII].name || !erg__os_console_is_utf8(),
        .colorful = is_on(&given[COLORFUL], "colorful", "plain"),
        .light = is_on(&given[LIGHT], "light", "dark"),
        .util_thresholds = {10, 75},
        .memory_thresholds = {10, 80},
    };
    return read_thresholds(&given[UTIL_THRESHOLDS], "NVITOP_GPU_UTILIZATION_THRESHOLDS",
                           look->util_thresholds, why) &&
           read_thresholds(&given[MEMORY_THRESHOLDS], "NVITOP_MEMORY_UTILIZATION_THRESHOLDS",
                           look->memory_thresholds, why);
}
