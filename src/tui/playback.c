/* Moving through a recording, and keeping what was gathered from earlier frames true. */
#include "tui/playback.h"

#include "core/when.h"
#include "os/console.h"
#include "os/os.h"
#include "tui/panels.h"

#include <limits.h>

/* clang-format off */
const erg_binding erg__playback_bindings[] = {
    {.meaning = "Replay"},
    {ERG_DO_PAUSE,        0, "p Space",             "pause, or play"},
    {ERG_DO_FRAME_BACK,   0, "j",                   "a frame back"},
    {ERG_DO_FRAME_ON,     0, "l",                   "a frame on"},
    {ERG_DO_MINUTES_BACK, 0, "J",                   "five minutes back"},
    {ERG_DO_MINUTES_ON,   0, "L",                   "five minutes on"},
    {ERG_DO_HOUR_BACK,    0, "{",                   "an hour back"},
    {ERG_DO_HOUR_ON,      0, "}",                   "an hour on"},
    {ERG_DO_DAY_BACK,     0, "(",                   "a day back"},
    {ERG_DO_DAY_ON,       0, ")",                   "a day on"},
    {ERG_DO_TENTH,        0, "0 1 2 3 4 5 6 7 8 9", "to the start, or that tenth; or click the bar"},
    {ERG_DO_NEWEST,       0, "G",                   "to the end"},
    {ERG_DO_GO_TO,        0, "@",                   "to a time, typed next"},
    {ERG_DO_FASTER,       0, "s",                   "faster"},
    {ERG_DO_SLOWER,       0, "S",                   "slower"},
};
/* clang-format on */

const size_t erg__playback_binding_count = ERG_LENGTH(erg__playback_bindings);

static const double speeds[] = {0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600};

/* ---- Frames ---- */

static void tell_of_break(erg_view *view, const erg_frame *frame)
{
    const erg_player *player = view->player;
    erg_buffer *text = &view->events.text;
    bool back = player->break_ns < 0;
    if (player->broken == ERG_BREAK_CLOCK)
        erg__put(text, back ? "The clock was set back by "
                            : "The machine slept, or its clock was set forward, for ");
    else if (back)
        erg__put(text, "The recorder started again, on a clock set back by ");
    else
        erg__put(text, player->broken == ERG_BREAK_GAP
                           ? "Nothing was recorded for "
                           : "The recorder started again after a gap of ");
    erg__put_duration(text, erg__seconds(back ? -player->break_ns : player->break_ns) + 0.5);
    if (player->broken == ERG_BREAK_RESTART)
        erg__put(text, "; energy counts anew");
    erg__events_add(&view->events, frame, ERG_TONE_WARNING);
}

/* The next frame is then compared with nothing: who came or left in between is not known. */
static void forget_frame(erg_view *view)
{
    erg_frame_release(view->frame);
    view->frame = NULL;
    view->events.stays.rows.count = 0;
}

bool erg__playback_accept(erg_view *view, const erg_frame *frame)
{
    erg_playback *playback = &view->playback;
    erg_break broken = view->player->broken;
    if (broken == ERG_BREAK_JUMP || frame->interval_ns != view->history.interval_ns)
        erg__history_free(&view->history);
    if (broken == ERG_BREAK_JUMP || broken == ERG_BREAK_RESTART)
        forget_frame(view);
    if (broken == ERG_BREAK_JUMP)
        view->events.total = view->most_processes = 0;
    else if (broken != ERG_BREAK_NONE)
        tell_of_break(view, frame);

    /* The cursor's process may not yet have started in the frames that lead up to the position. */
    if (playback->is_catching_up) {
        view->processes.selected = playback->had_cursor;
        view->tree_list.selected = playback->had_tree_cursor;
    } else {
        playback->had_cursor = view->processes.selected;
        playback->had_tree_cursor = view->tree_list.selected;
    }
    playback->is_catching_up = view->player->catching_up;
    return erg__view_accept(view, frame);
}

/* ---- A typed time ---- */

static void go_to_typed(erg_view *view)
{
    erg_player *player = view->player;
    const char *typed = view->playback.typed;
    const erg_zone zone = {ERG_ZONE_LOCAL, 0, erg__os_utc_offset_s};
    erg_when when;
    erg__put_format(&view->message, "'%s' ", typed);
    if (!erg__parse_when(typed, erg__os_wall_ns() / ERG_NS_PER_S, &zone, &when, &view->message))
        return;
    erg__buffer_clear(&view->message);

    /* A time of day alone is on the day that is showing. */
    erg_buffer ignored = {0};
    int64_t position_s = player->position_ns / ERG_NS_PER_S;
    if (when.next_s != when.from_s)
        erg__parse_when(typed, erg__calendar_start_s(&zone, position_s, ERG_DAYS, 1) - 1, &zone,
                        &when, &ignored);
    erg__buffer_free(&ignored);

    int64_t wall_ns = erg__end_of_second_ns(when.from_s);
    bool is_covered = player->covers(player, wall_ns - ERG_NS_PER_S, wall_ns);
    player->seek(player, wall_ns, !is_covered);
    player->paused = true;
    if (is_covered)
        return;
    erg__put(&view->message, "Nothing was recorded at ");
    erg__put_local_time(&view->message, wall_ns);
}

bool erg__playback_type(erg_view *view, erg_key key)
{
    erg_playback *playback = &view->playback;
    size_t length = strlen(playback->typed);
    if (!playback->is_typing)
        return false;
    if (key == ERG_KEY_BACKSPACE && length > 0) {
        playback->typed[length - 1] = '\0';
    } else if (key >= ' ' && key <= '~' && length + 1 < sizeof playback->typed) {
        playback->typed[length] = (char)key;
        playback->typed[length + 1] = '\0';
    } else if (key == ERG_KEY_ENTER || key == ERG_KEY_ESCAPE) {
        playback->is_typing = false;
        if (key == ERG_KEY_ENTER && length > 0)
            go_to_typed(view);
    }
    return true;
}

/* ---- Actions ---- */

static void change_speed(erg_player *player, bool faster)
{
    for (size_t i = 0; i < ERG_LENGTH(speeds); i++) {
        double speed = speeds[faster ? i : ERG_LENGTH(speeds) - 1 - i];
        if (faster ? speed > player->speed : speed < player->speed) {
            player->speed = speed;
            return;
        }
    }
}

static void go_to_share(erg_player *player, int part, int whole)
{
    int64_t along_ns = (player->last_ns - player->first_ns) / whole * part;
    if (part == 0)
        player->step(player, INT_MIN);
    else
        player->seek(player, player->first_ns + along_ns, true);
}

static bool click(erg_view *view)
{
    erg_area bar = view->playback.bar;
    if (!erg__holds(bar, view->pointer_x, view->pointer_y))
        return false;
    go_to_share(view->player, view->pointer_x - bar.x, bar.width);
    return true;
}

static bool skip(erg_player *player, erg_action action)
{
    static const int seconds[] = {
        [ERG_DO_MINUTES_BACK] = -5 * ERG_MINUTE_S,
        [ERG_DO_MINUTES_ON] = 5 * ERG_MINUTE_S,
        [ERG_DO_HOUR_BACK] = -ERG_HOUR_S,
        [ERG_DO_HOUR_ON] = ERG_HOUR_S,
        [ERG_DO_DAY_BACK] = -ERG_DAY_S,
        [ERG_DO_DAY_ON] = ERG_DAY_S,
    };
    int64_t by_s = action < ERG_LENGTH(seconds) ? seconds[action] : 0;
    /* Frames are never quite on time, and one that is a little early is the one that is meant. */
    int64_t slack_ns = by_s > 0 ? -ERG_NS_PER_S / 2 : ERG_NS_PER_S / 2;
    if (by_s != 0)
        player->seek(player, player->position_ns + by_s * ERG_NS_PER_S + slack_ns, by_s > 0);
    return by_s != 0;
}

static erg_action action_of(const erg_view *view, erg_key key)
{
    for (size_t i = 0; i < erg__playback_binding_count; i++)
        if (erg__binds(&erg__playback_bindings[i], key))
            return erg__playback_bindings[i].action;
    return erg__action_of(key, view->screen->place);
}

bool erg__playback_key(erg_view *view, erg_key key)
{
    erg_player *player = view->player;
    erg_action action = action_of(view, key);
    if (action == ERG_DO_PAUSE) {
        player->paused = !player->paused;
    } else if (action == ERG_DO_FRAME_BACK || action == ERG_DO_FRAME_ON) {
        player->paused = true;
        player->step(player, action == ERG_DO_FRAME_ON ? 1 : -1);
    } else if (action == ERG_DO_FASTER || action == ERG_DO_SLOWER) {
        change_speed(player, action == ERG_DO_FASTER);
    } else if (action == ERG_DO_TENTH) {
        go_to_share(player, key - '0', 10);
    } else if (action == ERG_DO_NEWEST) {
        player->step(player, INT_MAX);
    } else if (action == ERG_DO_GO_TO) {
        view->playback.is_typing = true;
        view->playback.typed[0] = '\0';
    } else if (action == ERG_DO_TERMINATE || action == ERG_DO_KILL || action == ERG_DO_INTERRUPT) {
        erg__put(&view->message, "This is a recording, so no process can be signalled.");
    } else {
        /* The past is at hand, so a process's graphs need not begin with the cursor. */
        if (action == ERG_DO_GRAPHS && view->screen != &erg__graphs_screen)
            player->step(player, 0);
        return skip(player, action) || (action == ERG_DO_CLICK && click(view));
    }
    return true;
}
