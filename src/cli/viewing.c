#include "cli/viewing.h"

#include "cli/command.h"
#include "os/console.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

enum { MONITOR, READONLY, SCREEN_FLAG_COUNT };

static const erg_flag screen_flags[SCREEN_FLAG_COUNT] = {
    [MONITOR] = {{"--monitor", "-m"},
                 ERG_TAKES_AT_MOST_ONE,
                 "LAYOUT",
                 "the full screen, laid out auto, full or compact",
                 true},
    [READONLY] = {{"--readonly"}, .help = "never signal a process", .by_prefix = true},
};

erg_flag_group erg__screen_group(erg_given *given)
{
    return (erg_flag_group){"The screen", screen_flags, SCREEN_FLAG_COUNT, given};
}

enum { SCREEN_CHECK_MS = 500 };

static bool read_layout(const erg_given *flag, erg_layout *layout, erg_buffer *why)
{
    static const char *const names[] = {
        [ERG_LAYOUT_AUTO] = "auto", [ERG_LAYOUT_FULL] = "full", [ERG_LAYOUT_COMPACT] = "compact"};
    size_t matches = 0;
    for (size_t i = 0; i < ERG_LENGTH(names); i++) {
        if (flag->count > 0 ? strcmp(flag->values[0], names[i]) == 0 : erg__mode_has(names[i])) {
            *layout = (erg_layout)i;
            matches++;
        }
    }
    if (matches != 1 || flag->is_off)
        *layout = ERG_LAYOUT_AUTO;
    return matches == 1 || flag->count == 0 ||
           erg__flag_refuse(flag, "auto, full or compact", flag->values[0], why);
}

bool erg__has_screen(bool insists)
{
    const char *terminal = getenv("TERM");
    return (insists || !terminal || strcmp(terminal, "dumb") != 0) &&
           erg__os_is_terminal(ERG_STDIN) && erg__os_is_terminal(ERG_STDOUT);
}

static bool choose_screen(erg_viewing *viewing, erg_buffer *why)
{
    const erg_given *monitor = &viewing->screen_flags.given[MONITOR];
    if (monitor->name && viewing->output.asked)
        return erg__flags_conflict(monitor, viewing->output.asked, why);
    viewing->on_screen = !viewing->output.asked && erg__has_screen(monitor->name != NULL);
    const erg_given *readonly = &viewing->screen_flags.given[READONLY];
    viewing->screen.readonly = readonly->name || (!readonly->is_off && erg__mode_has("readonly"));
    return read_layout(monitor, &viewing->screen.layout, why);
}

bool erg__viewing_read(erg_viewing *viewing, erg_buffer *why)
{
    return erg__output_read(&viewing->output_flags, &viewing->output, why) &&
           erg__filter_read(&viewing->filter_flags, &viewing->filter, why) &&
           choose_screen(viewing, why) &&
           erg__look_read(&viewing->look_flags, &viewing->screen.look, why);
}

/* Only a frame can tell whether the GPUs named by --only exist. The screen does not wait long for
 * one: it must answer keys, and has a notice for that mistake. */
static int check_gpus(const erg_viewing *viewing, erg_feed *whole, erg_buffer *why)
{
    if (viewing->filter.gpus.count == 0)
        return ERG_EXIT_OK;
    const erg_frame *frame = NULL;
    if (viewing->on_screen)
        whole->next(whole, 0, SCREEN_CHECK_MS, &frame);
    else
        frame = erg__first_frame(whole, viewing->sample_ns);
    if (!frame)
        return viewing->on_screen ? ERG_EXIT_OK : ERG_EXIT_FAILURE;
    bool exist = erg__filter_check(&viewing->filter, frame, why);
    erg_frame_release(frame);
    if (!exist)
        erg__say("--only: %s", erg__buffer_text(why));
    return exist ? ERG_EXIT_OK : ERG_EXIT_USAGE;
}

static int show_screen(erg_viewing *viewing, erg_feed *feed, erg_buffer *why)
{
    viewing->screen.look.utc_offset_s = erg__os_utc_offset_s(erg__os_wall_ns());
    int status = erg__tui_run(feed, &viewing->screen, why);
    if (why->length > 0)
        erg__say("%s", erg__buffer_text(why));
    return status;
}

static int print(const erg_viewing *viewing, erg_feed *feed)
{
    const erg_frame *first = erg__first_frame(feed, viewing->sample_ns);
    if (!first)
        return ERG_EXIT_FAILURE;
    int status = erg__print_frames(feed, first, &viewing->output, viewing->screen.look);
    if (!viewing->screen_flags.given[MONITOR].name)
        return status;
    erg__say("%s needs a terminal for both input and output, so one table was printed",
             viewing->screen_flags.given[MONITOR].name);
    return ERG_EXIT_FAILURE;
}

int erg__view_feed(erg_viewing *viewing, erg_feed *whole)
{
    erg_buffer why = {0};
    erg_feed *feed = erg__filter_open(whole, &viewing->filter);
    viewing->screen.filtered = feed != whole;
    int status = ERG_EXIT_FAILURE;
    if (!feed)
        erg__say("out of memory");
    else if ((status = check_gpus(viewing, whole, &why)) == ERG_EXIT_OK)
        status = viewing->on_screen ? show_screen(viewing, feed, &why) : print(viewing, feed);
    erg__buffer_free(&why);
    erg__close_feed(feed ? feed : whole, status);
    return status;
}
