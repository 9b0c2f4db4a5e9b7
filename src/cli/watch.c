/* `ergtop` without a command word: the screen, or printed frames. */
#include "cli/command.h"
#include "cli/group_connect.h"
#include "cli/viewing.h"

typedef struct {
    erg_group_flags sampling_flags;
    erg_monitor_options monitor;
    erg_connection connection;
    erg_viewing viewing;
} erg_watching;

static erg_feed *open_remote(erg_watching *watch, erg_buffer *why)
{
    erg_remote_options *options = &watch->connection.options;
    options->fields = watch->monitor.fields;
    options->interval_ns = watch->monitor.interval_ns;
    options->outage = watch->viewing.on_screen                    ? ERG_OUTAGE_SHOWS
                      : watch->viewing.output.count == UINT64_MAX ? ERG_OUTAGE_WAITS
                                                                  : ERG_OUTAGE_ENDS;
    return erg__connect_open(&watch->connection, why);
}

/* The monitor reads only what is shown, and only on the GPUs that are. */
static erg_feed *open_monitor(erg_watching *watch, erg_buffer *why)
{
    const erg_viewing *viewing = &watch->viewing;
    erg_monitor_options *options = &watch->monitor;
    options->fields = (erg_fields){0};
    options->in_a_hurry = options->frugal = viewing->on_screen;
    if (viewing->on_screen)
        erg__tui_fields(&options->fields);
    else
        erg__output_fields(&viewing->output, &options->fields);
    erg__filter_fields(&viewing->filter, &options->fields);
    if (watch->connection.asked)
        return open_remote(watch, why);
    for (size_t gpu = 0; gpu < ERG_MAX_GPUS && viewing->filter.gpus.count > 0; gpu++)
        options->skip_gpu[gpu] = !erg__numbers_have(&viewing->filter.gpus, gpu);
    return erg__monitor_open(options, why);
}

static int start(erg_watching *watch, erg_buffer *why)
{
    erg_feed *monitor = open_monitor(watch, why);
    watch->viewing.sample_ns = watch->monitor.sample_ns;
    if (monitor)
        return erg__view_feed(&watch->viewing, monitor);
    erg__say("%s", erg__buffer_text(why));
    return ERG_EXIT_FAILURE;
}

static int run(char **arguments)
{
    erg_watching watch = {0};
    erg_viewing *viewing = &watch.viewing;
    const erg_flag_group groups[] = {
        erg__output_group(&viewing->output_flags),  erg__screen_group(viewing->screen_flags.given),
        erg__sampling_group(&watch.sampling_flags), erg__filter_group(&viewing->filter_flags),
        erg__look_group(&viewing->look_flags),      erg__connect_group(&watch.connection),
    };
    int status;
    if (!erg__command_parse(&erg__watch_command, groups, ERG_LENGTH(groups), arguments, NULL,
                            &status))
        return status;

    erg_buffer why = {0};
    bool fine = erg__sampling_read(&watch.sampling_flags, &watch.monitor, &why) &&
                erg__viewing_read(viewing, &why) &&
                erg__connect_read(&watch.connection, groups, ERG_LENGTH(groups), &why);
    status = fine ? start(&watch, &why) : erg__wrong_usage(&erg__watch_command, &why);
    erg__monitor_options_free(&watch.monitor);
    erg__buffer_free(&watch.connection.token);
    erg__filter_free(&viewing->filter);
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
