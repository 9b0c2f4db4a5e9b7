#include "cli/command.h"
#include "cli/record.h"
#include "core/when.h"
#include "core/words.h"
#include "select/choice.h"

#include <string.h>

enum { READERS = ERG_RETENTION_COUNT, COUNT };
enum { SMALLEST_BYTES = 1000 * 1000 };

static const erg_flag table[COUNT] = {
    [ERG_KEEP_S] = {{"--keep"},
                    ERG_TAKES_ONE,
                    "AGE",
                    .help = "drop older frames: 12h, 90d, forever (default 30d)"},
    [ERG_KEEP_TOTALS_S] = {{"--keep-totals"},
                           ERG_TAKES_ONE,
                           "AGE",
                           .help = "drop older totals too (default: forever)"},
    [ERG_MAX_BYTES] = {{"--max-size"},
                       ERG_TAKES_ONE,
                       "SIZE",
                       .help = "drop the oldest frames to stay within SIZE, such\n"
                               "as 500MB (default: none)"},
    [READERS] = {{"--readable-by"},
                 ERG_TAKES_ONE,
                 "owner|group|all",
                 .help = "who may read the file, and so everyone's command\n"
                         "lines (default: owner)"},
};

erg_flag_group erg__recording_group(erg_group_flags *flags)
{
    return (erg_flag_group){"The file, which remembers these", table, COUNT, flags->given};
}

/* A slip here deletes data, so nothing is guessed. */
static bool read_age(const erg_given *flag, int64_t *age_s, erg_buffer *why)
{
    if (!flag->name)
        return true;
    const char *text = flag->values[0];
    size_t length = strlen(text);
    *age_s = ERG_NO_LIMIT;
    if (strcmp(text, "forever") == 0)
        return true;
    if (length > 1 && strchr("mM", text[length - 1]))
        return erg__flag_refuse(flag, "'min' for minutes or 'mo' for months", text, why);

    /* Counted back from a moment at which no named period ends, in a zone without summer time. */
    const int64_t end_s = erg__days(2100, 6, 15) * ERG_DAY_S + 7;
    erg_when when;
    erg_buffer ignored = {0};
    bool fine =
        erg__is_digit(*text) &&
        erg__parse_when(text, end_s, &(erg_zone){.kind = ERG_ZONE_FIXED}, &when, &ignored) &&
        when.to_s == end_s && when.from_s < end_s;
    erg__buffer_free(&ignored);
    if (fine)
        *age_s = end_s - when.from_s;
    return fine || erg__flag_refuse(flag, "an age such as 12h, 90d or 2y, or forever", text, why);
}

static bool read_size(const erg_given *flag, int64_t *bytes, erg_buffer *why)
{
    if (!flag->name)
        return true;
    *bytes = ERG_NO_LIMIT;
    return strcmp(flag->values[0], "none") == 0 ||
           (erg__parse_size(flag->values[0], bytes) && *bytes >= SMALLEST_BYTES) ||
           erg__flag_refuse(flag, "a size from 1MB up, or none", flag->values[0], why);
}

static bool read_readers(const erg_given *flag, erg_readers *readers, erg_buffer *why)
{
    static const char *const names[] = {
        [ERG_READERS_OWNER] = "owner", [ERG_READERS_GROUP] = "group", [ERG_READERS_ALL] = "all"};
    if (!flag->name)
        return true;
    for (*readers = ERG_READERS_OWNER; *readers <= ERG_READERS_ALL; ++*readers)
        if (strcmp(flag->values[0], names[*readers]) == 0)
            return true;
    return erg__flag_refuse(flag, "owner, group or all", flag->values[0], why);
}

bool erg__recording_read(const erg_group_flags *flags, erg_recorder_options *options,
                         erg_buffer *why)
{
    const erg_given *given = flags->given;
    int64_t *limits = options->limits.of;
    return read_age(&given[ERG_KEEP_S], &limits[ERG_KEEP_S], why) &&
           read_age(&given[ERG_KEEP_TOTALS_S], &limits[ERG_KEEP_TOTALS_S], why) &&
           read_size(&given[ERG_MAX_BYTES], &limits[ERG_MAX_BYTES], why) &&
           read_readers(&given[READERS], &options->readers, why);
}

static void put_age(erg_buffer *out, int64_t age_s)
{
    erg__put(out, "for ");
    if (age_s == ERG_NO_LIMIT)
        erg__put(out, "ever");
    else if (age_s % ERG_DAY_S == 0)
        erg__put_format(out, "%lldd", (long long)(age_s / ERG_DAY_S));
    else
        erg__put_duration(out, (double)age_s);
}

void erg__say_recording(const erg_recorder *recorder, const char *path)
{
    const int64_t *limits = erg__recorder_limits(recorder)->of;
    erg_buffer text = {0};
    put_age(&text, limits[ERG_KEEP_S]);
    if (limits[ERG_MAX_BYTES] != ERG_NO_LIMIT) {
        erg__put(&text, " within ");
        erg__put_size(&text, (double)limits[ERG_MAX_BYTES]);
    }
    erg__put(&text, ", and totals ");
    put_age(&text, limits[ERG_KEEP_TOTALS_S]);
    erg__say("recording to %s, which keeps frames %s", path, erg__buffer_text(&text));
    erg__buffer_free(&text);
}
