/* `ergtop replay`. */
#include "store/replay.h"

#include "cli/command.h"
#include "cli/viewing.h"
#include "core/arithmetic.h"
#include "core/parse.h"
#include "core/when.h"
#include "os/console.h"

#include <string.h>

enum { AT, SINCE, UNTIL, SPEED, COUNT };

/* Far past any recording, and still a time in nanoseconds. */
#define LAST_S INT64_C(8000000000)

static const erg_flag flags[COUNT] = {
    [AT] = {{"--at"},
            ERG_TAKES_ONE,
            "TIME",
            .help = "the frame of that time, such as '2h ago', 03:15 or\n"
                    "now; the screen begins there, paused"},
    [SINCE] = {{"--since"}, ERG_TAKES_ONE, "TIME", .help = "leave out earlier frames"},
    [UNTIL] = {{"--until"}, ERG_TAKES_ONE, "TIME", .help = "leave out the frames from then on"},
    [SPEED] = {{"--speed"},
               ERG_TAKES_ONE,
               "N",
               .help = "play the screen N times as fast as it happened\n"
                       "(default: at least a frame a second)"},
};

typedef struct {
    const char *path;
    erg_given given[COUNT];
    erg_viewing viewing;
    int64_t times_s[UNTIL + 1];
    bool at_names_period;
    double speed;
    bool follows;
} erg_replaying;

static const erg_zone zone = {ERG_ZONE_LOCAL, 0, erg__os_utc_offset_s};

static bool read_times(erg_replaying *self, erg_buffer *why)
{
    int64_t now_s = erg__os_wall_ns() / ERG_NS_PER_S;
    for (int flag = AT; flag <= UNTIL; flag++) {
        const erg_given *given = &self->given[flag];
        erg_when when;
        if (!given->name)
            continue;
        erg__put_format(why, "%s ", given->name);
        erg__put_quoted(why, given->values[0]);
        erg__put_char(why, ' ');
        if (!erg__parse_when(given->values[0], now_s, &zone, &when, why))
            return false;
        erg__buffer_clear(why);
        if (flag == AT)
            self->at_names_period = when.to_s > when.from_s;
        bool wraps =
            flag == UNTIL && self->given[SINCE].name && when.from_s <= self->times_s[SINCE];
        int64_t time_s = wraps ? when.next_s : when.from_s;
        self->times_s[flag] = time_s < 0 ? 0 : time_s < LAST_S ? time_s : LAST_S;
    }
    bool is_empty = self->given[SINCE].name && self->given[UNTIL].name &&
                    self->times_s[UNTIL] <= self->times_s[SINCE];
    if (is_empty)
        erg__put(why, "--until must be later than --since");
    return !is_empty;
}

static bool read_flags(erg_replaying *self, erg_buffer *why)
{
    const erg_given *speed = &self->given[SPEED];
    erg_output *output = &self->viewing.output;
    if (!erg__viewing_read(&self->viewing, why) || !read_times(self, why))
        return false;
    if (speed->name && output->asked)
        return erg__flags_conflict(speed, output->asked, why);
    if (speed->name && (!erg__parse_decimal(speed->values[0], &self->speed) || self->speed < 0.1 ||
                        self->speed > 100000))
        return erg__flag_refuse(speed, "a number from 0.1 to 100000", speed->values[0], why);

    self->follows = output->count == UINT64_MAX;
    if (!output->is_counted && output->format != ERG_FORMAT_PAGE && !self->given[AT].name)
        output->count = UINT64_MAX;
    if (!self->path)
        erg__put(why, "replay needs a file that `ergtop record` has written");
    return self->path != NULL;
}

static void put_time_of(erg_buffer *out, const char *before, const erg_entry *entry)
{
    erg__put(out, before);
    erg__put_moment(out, &zone, erg__floor_div(entry->wall_ns, ERG_NS_PER_S));
}

static void explain_absence(const erg_replaying *self, erg_db *db, erg_buffer *why)
{
    erg_entries all = erg__entries(db, INT64_MIN, INT64_MAX);
    erg_entry first = erg__entry_at(&all, 0, true), last = erg__entry_before(&all, INT64_MAX);
    erg__put_format(why, "%s holds no frames", self->path);
    if (first.frame && last.frame) {
        put_time_of(why, " of that time; they are from ", &first);
        put_time_of(why, " to ", &last);
    }
}

/* The frame that was the newest at that time. In a gap it says so, and takes the frame before, or
 * for "yesterday" or a date the one after. */
static erg_entry find_start(const erg_replaying *self, const erg_entries *entries)
{
    if (!self->given[AT].name)
        return erg__entry_after(entries, 0);
    int64_t at_ns = erg__end_of_second_ns(self->times_s[AT]);
    erg_entry before = erg__entry_at(entries, at_ns, false);
    if (before.frame && erg__entry_covers(&before, at_ns - ERG_NS_PER_S))
        return before;
    erg_entry after = erg__entry_at(entries, at_ns, true);
    bool goes_on = after.frame && (!before.frame || self->at_names_period);
    erg_entry found = goes_on ? after : before;
    erg_buffer text = {0};
    erg__put_moment(&text, &zone, self->times_s[AT]);
    put_time_of(&text, goes_on ? "; the next frame is of " : "; the last frame before is of ",
                &found);
    if (found.frame)
        erg__say("nothing was recorded at %s", erg__buffer_text(&text));
    erg__buffer_free(&text);
    return found;
}

static int64_t limit_ns(const erg_replaying *self, int flag, int64_t otherwise)
{
    return self->given[flag].name ? self->times_s[flag] * ERG_NS_PER_S : otherwise;
}

static int play(erg_replaying *self, erg_db *db, erg_buffer *why)
{
    /* More than it takes to search ten years' frames, and to read the largest. */
    enum { SEARCH_STEPS = 500 * 1000 * 1000, FRAME_STEPS = 20 * 1000 * 1000 };
    erg__db_limit(db, SEARCH_STEPS);
    erg_entries entries =
        erg__entries(db, limit_ns(self, SINCE, INT64_MIN), limit_ns(self, UNTIL, INT64_MAX));
    erg_entry start = find_start(self, &entries);
    erg__db_limit(db, FRAME_STEPS);
    if (start.frame == 0) {
        explain_absence(self, db, why);
        return ERG_EXIT_FAILURE;
    }
    const erg_replay_options options = {self->viewing.on_screen ? ERG_TUI_PAST_FRAMES : 0,
                                        self->follows};
    erg_player *player;
    erg_feed *feed = erg__replay_open(&entries, &start, &options, &player);
    if (!feed) {
        erg__put(why, "out of memory");
        return ERG_EXIT_FAILURE;
    }
    player->paused = self->given[AT].name != NULL;
    player->speed = self->speed > 0 ? self->speed : erg__larger(1, erg__seconds(start.interval_ns));
    self->viewing.screen.player = player;
    return erg__view_feed(&self->viewing, feed);
}

static int open_and_play(erg_replaying *self, erg_buffer *why)
{
    erg_db *db = erg__recording_open(self->path, why);
    int status = db ? play(self, db, why) : ERG_EXIT_FAILURE;
    if (db && db->failure) {
        erg__buffer_clear(why);
        erg__db_fine(db, why);
        status = ERG_EXIT_FAILURE;
    }
    if (why->length > 0)
        erg__say("%s", erg__buffer_text(why));
    erg__db_close(db);
    return status;
}

static int run(char **arguments)
{
    erg_replaying self = {0};
    erg_viewing *viewing = &self.viewing;
    const erg_flag_group groups[] = {
        {"Time", flags, COUNT, self.given},
        erg__output_group(&viewing->output_flags),
        erg__screen_group(viewing->screen_flags.given),
        erg__filter_group(&viewing->filter_flags),
        erg__look_group(&viewing->look_flags),
    };
    int status;
    if (!erg__command_parse_file(&erg__replay_command, groups, ERG_LENGTH(groups), arguments,
                                 &self.path, &status))
        return status;

    erg_buffer why = {0};
    status = read_flags(&self, &why) ? open_and_play(&self, &why)
                                     : erg__wrong_usage(&erg__replay_command, &why);
    erg__filter_free(&viewing->filter);
    erg__buffer_free(&why);
    return status;
}

const erg_command erg__replay_command = {
    .word = "replay",
    .operands = "FILE",
    .summary = "the screen, JSON or CSV of a recording",
    .usage = "Usage: ergtop replay FILE [FLAG...]\n"
             "\n"
             "Plays what `ergtop record` has written on the full screen, where ? lists the\n"
             "keys. --json and --csv print every frame, or with --at that one.\n"
             "\n"
             "  ergtop replay gpus.db --at 'yesterday 23:00'\n",
    .run = run,
};
