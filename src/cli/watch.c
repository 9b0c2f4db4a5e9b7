/* `ergtop` without a command word: the screen, or printed frames. */
#include "cli/command.h"
#include "cli/group_connect.h"
#include "cli/groups.h"
#include "os/console.h"
#include "os/os.h"
#include "tui/tui.h"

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

typedef struct {
    erg_given screen_given[SCREEN_FLAG_COUNT];
    erg_group_flags output_flags, sampling_flags, filter_flags, look_flags;

    erg_output output;
    erg_monitor_options monitor;
    erg_connection connection;
    erg_filter filter;
    erg_tui_options screen;
    bool on_screen;
} erg_watching;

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

static bool choose_screen(erg_watching *watch, erg_buffer *why)
{
    const erg_given *monitor = &watch->screen_given[MONITOR];
    if (monitor->name && watch->output.asked)
        return erg__flags_conflict(monitor, watch->output.asked, why);
    const char *terminal = getenv("TERM");
    bool capable = monitor->name || !terminal || strcmp(terminal, "dumb") != 0;
    watch->on_screen = !watch->output.asked && capable && erg__os_is_terminal(ERG_STDIN) &&
                       erg__os_is_terminal(ERG_STDOUT);
    const erg_given *readonly = &watch->screen_given[READONLY];
    watch->screen.readonly = readonly->name || (!readonly->is_off && erg__mode_has("readonly"));
    return read_layout(monitor, &watch->screen.layout, why);
}

static bool read_flags(erg_watching *watch, erg_buffer *why)
{
    return erg__sampling_read(&watch->sampling_flags, &watch->monitor, why) &&
           erg__output_read(&watch->output_flags, &watch->output, why) &&
           erg__filter_read(&watch->filter_flags, &watch->filter, why) &&
           choose_screen(watch, why) &&
           erg__look_read(&watch->look_flags, &watch->screen.look, why);
}

static erg_feed *open_remote(erg_watching *watch, erg_buffer *why)
{
    erg_remote_options *options = &watch->connection.options;
    options->fields = watch->monitor.fields;
    options->interval_ns = watch->monitor.interval_ns;
    options->outage = watch->on_screen                    ? ERG_OUTAGE_SHOWS
                      : watch->output.count == UINT64_MAX ? ERG_OUTAGE_WAITS
                                                          : ERG_OUTAGE_ENDS;
    return erg__connect_open(&watch->connection, why);
}

/* The monitor reads only what is shown, and only on the GPUs that are. */
static erg_feed *open_monitor(erg_watching *watch, erg_buffer *why)
{
    erg_monitor_options *options = &watch->monitor;
    options->fields = (erg_fields){0};
    options->in_a_hurry = watch->on_screen;
    if (watch->on_screen)
        erg__tui_fields(&options->fields);
    else
        erg__output_fields(&watch->output, &options->fields);
    erg__filter_fields(&watch->filter, &options->fields);
    if (watch->connection.asked)
        return open_remote(watch, why);
    for (size_t gpu = 0; gpu < ERG_MAX_GPUS && watch->filter.gpus.count > 0; gpu++)
        options->skip_gpu[gpu] = !erg__numbers_have(&watch->filter.gpus, gpu);
    return erg__monitor_open(options, why);
}

/* Only a frame can tell whether the GPUs named by --only exist. The screen does not wait long for
 * one: it must answer keys, and has a notice for that mistake. */
static int check_gpus(const erg_watching *watch, erg_feed *monitor, erg_buffer *why)
{
    if (watch->filter.gpus.count == 0)
        return ERG_EXIT_OK;
    const erg_frame *frame = NULL;
    if (watch->on_screen)
        monitor->next(monitor, 0, SCREEN_CHECK_MS, &frame);
    else
        frame = erg__first_frame(monitor, watch->monitor.sample_ns);
    if (!frame)
        return watch->on_screen ? ERG_EXIT_OK : ERG_EXIT_FAILURE;
    bool exist = erg__filter_check(&watch->filter, frame, why);
    erg_frame_release(frame);
    if (!exist)
        erg__say("--only: %s", erg__buffer_text(why));
    return exist ? ERG_EXIT_OK : ERG_EXIT_USAGE;
}

static int show_screen(erg_watching *watch, erg_feed *feed, erg_buffer *why)
{
    watch->screen.look.utc_offset_s = erg__os_utc_offset_s(erg__os_wall_ns());
    int status = erg__tui_run(feed, &watch->screen, why);
    if (why->length > 0)
        erg__say("%s", erg__buffer_text(why));
    return status;
}

static int print(const erg_watching *watch, erg_feed *feed)
{
    const erg_frame *first = erg__first_frame(feed, watch->monitor.sample_ns);
    if (!first)
        return ERG_EXIT_FAILURE;
    int status = erg__print_frames(feed, first, &watch->output, watch->screen.look);
    if (!watch->screen_given[MONITOR].name)
        return status;
    erg__say("%s needs a terminal for both input and output, so one table was printed",
             watch->screen_given[MONITOR].name);
    return ERG_EXIT_FAILURE;
}

static int start(erg_watching *watch, erg_buffer *why)
{
    erg_feed *monitor = open_monitor(watch, why);
    erg_feed *feed = monitor ? erg__filter_open(monitor, &watch->filter) : NULL;
    watch->screen.filtered = feed != monitor;
    int status = ERG_EXIT_FAILURE;
    if (!feed)
        erg__say("%s", monitor ? "out of memory" : erg__buffer_text(why));
    else if ((status = check_gpus(watch, monitor, why)) == ERG_EXIT_OK)
        status = watch->on_screen ? show_screen(watch, feed, why) : print(watch, feed);
    if (monitor)
        erg__close_feed(feed ? feed : monitor, status);
    return status;
}

static int run(char **arguments)
{
    erg_watching watch = {0};
    const erg_flag_group groups[] = {
        erg__output_group(&watch.output_flags),     erg__screen_group(watch.screen_given),
        erg__sampling_group(&watch.sampling_flags), erg__filter_group(&watch.filter_flags),
        erg__look_group(&watch.look_flags),         erg__connect_group(&watch.connection),
    };
    int status;
    if (!erg__command_parse(&erg__watch_command, groups, ERG_LENGTH(groups), arguments, NULL,
                            &status))
        return status;

    erg_buffer why = {0};
    bool fine = read_flags(&watch, &why) &&
                erg__connect_read(&watch.connection, groups, ERG_LENGTH(groups), &why);
    status = fine ? start(&watch, &why) : erg__wrong_usage(&erg__watch_command, &why);
    erg__buffer_free(&watch.connection.token);
    erg__monitor_options_free(&watch.monitor);
    erg__filter_free(&watch.filter);
    erg__buffer_free(&why);
    return status;
}

const erg_command erg__watch_command = {
    .usage = "Usage: ergtop [FLAG...]\n"
             "       ergtop COMMAND [FLAG...]\n"
             "\n"
             "Shows this machine's GPUs and who is using them: on the full screen in a\n"
             "terminal, and otherwise as one table.\n",
    .run = run,
};
