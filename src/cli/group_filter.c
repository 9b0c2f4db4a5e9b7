#include "cli/groups.h"

#include "core/parse.h"
#include "os/console.h"

#include <stdlib.h>
#include <string.h>

enum { ONLY, ONLY_VISIBLE, COMPUTE, ONLY_COMPUTE, GRAPHICS, ONLY_GRAPHICS, USER, PID, COUNT };
_Static_assert((int)COUNT <= (int)ERG_GROUP_SIZE, "raise ERG_GROUP_SIZE");

/* clang-format off */
static const erg_flag table[COUNT] = {
    [ONLY]          = {{"--only", "-o"}, ERG_TAKES_ONE_OR_MORE, "INDEX", "these GPUs; the others are left alone", true},
    [ONLY_VISIBLE]  = {{"--only-visible", "-ov"}, ERG_TAKES_NOTHING, NULL, "the GPUs in CUDA_VISIBLE_DEVICES; --only beats it", true},
    [COMPUTE]       = {{"--compute", "-c"}, ERG_TAKES_NOTHING, NULL, "processes that compute: types C and C+G", true},
    [ONLY_COMPUTE]  = {{"--only-compute", "-C"}, ERG_TAKES_NOTHING, NULL, "processes that do nothing else: type C", true},
    [GRAPHICS]      = {{"--graphics", "-g"}, ERG_TAKES_NOTHING, NULL, "processes that draw: types G and C+G", true},
    [ONLY_GRAPHICS] = {{"--only-graphics", "-G"}, ERG_TAKES_NOTHING, NULL, "processes that do nothing else: type G", true},
    [USER]          = {{"--user", "-u"}, ERG_TAKES_ANY, "USER", "processes of these users; with no name, yours", true},
    [PID]           = {{"--pid", "-p"}, ERG_TAKES_ONE_OR_MORE, "PID", "these processes", true},
};
/* clang-format on */

erg_flag_group erg__filter_group(erg_group_flags *flags)
{
    return (erg_flag_group){"Filters", table, COUNT, flags->given};
}

static bool out_of_memory(erg_buffer *why)
{
    erg__put(why, "out of memory");
    return false;
}

/* Commas separate too, so that the output of `pgrep -d,` will do. */
bool erg__read_numbers(const erg_given *flag, const char *wanted, erg_numbers *numbers,
                       erg_buffer *why)
{
    for (size_t i = 0; i < flag->count; i++) {
        const char *at = flag->values[i];
        do {
            uint64_t number;
            if (!erg__scan_unsigned(&at, &number) || (*at != ',' && *at != '\0'))
                return erg__flag_refuse(flag, wanted, flag->values[i], why);
            if (!erg__numbers_add(numbers, number))
                return out_of_memory(why);
        } while (*at++ == ',');
    }
    return true;
}

static bool read_users(const erg_given *flag, erg_buffer *users, erg_buffer *why)
{
    for (size_t i = 0; i < flag->count; i++) {
        const char *at = flag->values[i];
        do {
            size_t length = strcspn(at, ",");
            if (length == 0)
                return erg__flag_refuse(flag, "the names of users", flag->values[i], why);
            erg__put_bytes(users, at, length);
            erg__put_char(users, '\0');
            at += length;
        } while (*at++ == ',');
    }
    if (flag->name && flag->count == 0) {
        erg__os_put_user(users);
        erg__put_char(users, '\0');
    }
    return !users->failed || out_of_memory(why);
}

bool erg__filter_read(const erg_group_flags *flags, erg_filter *filter, erg_buffer *why)
{
    /* No process could pass both. */
    static const int clashes[][2] = {
        {ONLY_COMPUTE, GRAPHICS}, {ONLY_COMPUTE, ONLY_GRAPHICS}, {ONLY_GRAPHICS, COMPUTE}};
    const erg_given *given = flags->given;
    *filter = (erg_filter){
        .only_visible = given[ONLY_VISIBLE].name,
        .cuda_devices = getenv("CUDA_VISIBLE_DEVICES"),
        .cuda_order = getenv("CUDA_DEVICE_ORDER"),
        .compute = given[COMPUTE].name,
        .only_compute = given[ONLY_COMPUTE].name,
        .graphics = given[GRAPHICS].name,
        .only_graphics = given[ONLY_GRAPHICS].name,
    };
    erg__runtime_lists_read(&filter->lists);
    for (size_t i = 0; i < ERG_LENGTH(clashes); i++)
        if (given[clashes[i][0]].name && given[clashes[i][1]].name)
            return erg__flags_conflict(&given[clashes[i][0]], &given[clashes[i][1]], why);
    return erg__read_numbers(&given[ONLY], "GPU indices, which count from 0", &filter->gpus, why) &&
           erg__read_numbers(&given[PID], "process ids", &filter->pids, why) &&
           read_users(&given[USER], &filter->users, why);
}
