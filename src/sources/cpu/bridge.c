#include "sources/cpu/bridge.h"

#include "core/parse.h"
#include "core/text.h"

#include <inttypes.h>
#include <string.h>

#define LARGEST_NUMBER (UINT64_C(1) << 61)
#define JUMP_NS (500 * ERG_NS_PER_MS)

static const char *const parts[] = {
    [ERG_PART_APART] = "apart", [ERG_PART_PACKAGE] = "package", [ERG_PART_DRAM] = "dram"};

static void put_last_field(erg_buffer *out, const char *text)
{
    erg__put_visible(out, text, false);
    erg__put_char(out, '\n');
}

void erg__bridge_put_answer(erg_buffer *out, const erg_cpu_channels *channels, size_t told,
                            int64_t begin_ns, int64_t end_ns)
{
    erg__put_format(out, "begin %" PRId64 "\nsource %s %" PRId64 " %d\n", begin_ns,
                    channels->source, channels->step_ns, channels->interrupted);
    for (size_t i = 0; i < channels->count; i++) {
        const erg_cpu_channel *it = &channels->list[i];
        if (it->part == ERG_PART_APART && i < told)
            continue;
        erg__put_format(out, "channel %s %d %s %" PRIu64 " %" PRIu64 " %" PRId64 " ",
                        parts[it->part], it->package < 0 ? 0 : it->package,
                        erg_status_name(it->uj.status), it->uj.count, it->range_uj,
                        it->uj.at_ns < 0 ? 0 : it->uj.at_ns);
        put_last_field(out, it->name);
    }
    if (channels->notice.status != ERG_UNREAD) {
        erg__put_format(out, "notice %s ", erg_status_name(channels->notice.status));
        put_last_field(out, channels->notice.message);
    }
    erg__put_format(out, "end %" PRId64 "\n", end_ns);
}

static void skip_word(const char **line)
{
    *line += strcspn(*line, " ");
    *line += **line == ' ';
}

/* Moves past the next word if it is this one. */
static bool take_word(const char **line, const char *word)
{
    bool same = strcspn(*line, " ") == strlen(word) && strncmp(*line, word, strlen(word)) == 0;
    if (same)
        skip_word(line);
    return same;
}

/* The place of the next word among these, or 0 for one of a later version. */
static size_t take_one_of(const char **line, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (take_word(line, words[i]))
            return i;
    skip_word(line);
    return 0;
}

static erg_status take_status(const char **line)
{
    for (erg_status status = ERG_OK; status < ERG_FAILED; status++)
        if (status != ERG_NONE && take_word(line, erg_status_name(status)))
            return status;
    skip_word(line);
    return ERG_FAILED;
}

static bool take_number(const char **line, int64_t *into)
{
    uint64_t number;
    if (!erg__scan_unsigned(line, &number) || number > LARGEST_NUMBER || (**line && **line != ' '))
        return false;
    skip_word(line);
    *into = (int64_t)number;
    return true;
}

static bool hear_source(erg_cpu_channels *channels, const char *line)
{
    static const char *const sources[] = {"windows", "emi", "pdh", "pcm", "rapl", "perf"};
    int64_t interrupted = 0;
    channels->source = sources[take_one_of(&line, sources, ERG_LENGTH(sources))];
    bool sound = take_number(&line, &channels->step_ns) && take_number(&line, &interrupted);
    channels->interrupted = interrupted != 0;
    return sound;
}

static bool hear_channel(erg_cpu_channels *channels, const char *line)
{
    erg_cpu_part part = (erg_cpu_part)take_one_of(&line, parts, ERG_LENGTH(parts));
    int64_t package, uj, range_uj, at_ns;
    if (!take_number(&line, &package) || package > ERG_LARGEST_PACKAGE)
        return false;
    erg_status status = take_status(&line);
    if (!take_number(&line, &uj) || !take_number(&line, &range_uj) || !take_number(&line, &at_ns))
        return false;
    erg_cpu_channel *channel = erg__cpu_channel_add(channels, line, part, (int)package);
    if (channel) {
        channel->range_uj = (uint64_t)range_uj;
        channel->uj = (erg_counter){status, (uint64_t)uj, at_ns};
    }
    return channel;
}

erg_status erg__bridge_hear(erg_bridge_answer *answer, const char *line)
{
    erg_cpu_channels *channels = &answer->channels;
    bool sound = true;
    if (take_word(&line, "begin")) {
        sound = !answer->begun && take_number(&line, &answer->begin_ns);
        answer->begun = true;
        channels->source = NULL;
        channels->count = 0;
        channels->notice.status = ERG_UNREAD;
    } else if (!answer->begun) {
        return ERG_TOO_SOON;
    } else if (take_word(&line, "source")) {
        sound = hear_source(channels, line);
    } else if (take_word(&line, "channel")) {
        sound = hear_channel(channels, line);
    } else if (take_word(&line, "notice")) {
        erg_status status = take_status(&line);
        erg__notice_set(&channels->notice, status == ERG_OK ? ERG_FAILED : status, "%s", line);
    } else if (take_word(&line, "end")) {
        sound = channels->source && take_number(&line, &answer->end_ns) &&
                answer->end_ns >= answer->begin_ns;
        return sound ? ERG_OK : ERG_FAILED;
    }
    return sound ? ERG_TOO_SOON : ERG_FAILED;
}

/* They began after we asked, and ended before we heard. Earlier bounds still hold but for drift,
 * so one late answer does not move the estimate. Returns whether a clock has jumped: the virtual
 * machine's stands still while Windows sleeps. */
static bool set_clock(erg_bridge_clock *clock, const erg_bridge_answer *answer, int64_t asked_ns,
                      int64_t heard_ns)
{
    enum { USUAL_DRIFT = 1000, MOST_DRIFT = 8 }; /* one part in this many */
    int64_t least_ns = asked_ns - answer->begin_ns, most_ns = heard_ns - answer->end_ns;
    int64_t since_ns = heard_ns - clock->at_ns, drift_ns = since_ns / USUAL_DRIFT;
    int64_t low_ns = clock->least_ns - drift_ns > least_ns ? clock->least_ns - drift_ns : least_ns;
    int64_t high_ns = clock->most_ns + drift_ns < most_ns ? clock->most_ns + drift_ns : most_ns;
    bool agree = clock->at_ns && low_ns <= high_ns;
    bool jumped = clock->at_ns && low_ns - high_ns > JUMP_NS + since_ns / MOST_DRIFT;
    clock->least_ns = agree ? low_ns : least_ns;
    clock->most_ns = agree ? high_ns : most_ns;
    clock->at_ns = heard_ns;
    return jumped;
}

void erg__bridge_take(erg_bridge_clock *clock, const erg_bridge_answer *answer, int64_t asked_ns,
                      int64_t heard_ns, erg_cpu_channels *channels)
{
    const erg_cpu_channels *told = &answer->channels;
    bool jumped = set_clock(clock, answer, asked_ns, heard_ns);
    int64_t offset_ns = clock->least_ns + (clock->most_ns - clock->least_ns) / 2;
    channels->interrupted =
        jumped || told->interrupted || strcmp(channels->source, told->source) != 0;
    channels->source = told->source;
    channels->step_ns = told->step_ns;
    channels->notice = told->notice;
    erg__cpu_channels_release(channels);
    for (const erg_cpu_channel *it = told->list; it < told->list + told->count; it++) {
        const erg_cpu_channel *known = erg__cpu_channel_named(channels, it->name);
        erg_counter uj = it->uj;
        /* A reading that is told twice keeps its time, though the estimate has moved. */
        if (known && clock->their_ns[known - channels->list] == uj.at_ns)
            uj.at_ns = known->uj.at_ns;
        else
            uj.at_ns = (uj.at_ns < answer->end_ns ? uj.at_ns : answer->end_ns) + offset_ns;
        erg_cpu_channel *channel =
            erg__cpu_channel_claim(channels, it->name, it->part, it->package, uj);
        if (!channel)
            continue;
        channel->part = it->part;
        channel->range_uj = it->range_uj;
        clock->their_ns[channel - channels->list] = it->uj.at_ns;
    }
    erg__cpu_channels_settle(channels);
}
