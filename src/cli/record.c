/* `ergtop record`. */
#include "cli/record.h"

#include "cli/command.h"
#include "os/stop.h"

enum { STOP_CHECK_MS = 200 };

/* The first two stand where the sampling group has its own, and are read with that. */
enum { INTERVAL, SAMPLE, TIMING_COUNT };

static const erg_flag timing_flags[TIMING_COUNT] = {
    [INTERVAL] = {{"--interval"},
                  ERG_TAKES_ONE,
                  "S",
                  .help = "seconds between frames, at least 0.1 (default 10)"},
    [SAMPLE] = {{"--sample"},
                ERG_TAKES_ONE,
                "S",
                .help = "seconds between the samples behind the first frame"},
};

static const erg_flag fields_flag = {
    {"--fields"}, ERG_TAKES_ONE, "KEY,...", .help = "record these slow fields too, such as tree"};

typedef struct {
    const char *path;
    erg_group_flags sampling_flags, file_flags;
    erg_given fields;
    erg_monitor_options monitor;
    erg_recorder_options recorder;
} erg_record;

/* Energy is shared among the processes that a sample sees, so one that lives for less than an
 * interval would get none. Hence there is a sample every second or so, whatever is kept. */
static void choose_intervals(erg_record *record)
{
    bool is_given = record->sampling_flags.given[INTERVAL].name != NULL;
    int64_t kept_ns = is_given ? record->monitor.interval_ns : ERG_RECORDER_INTERVAL_NS;
    record->recorder.interval_ns = kept_ns;
    record->monitor.interval_ns = kept_ns / (kept_ns > ERG_NS_PER_S ? kept_ns / ERG_NS_PER_S : 1);
}

static bool read_flags(erg_record *record, erg_buffer *why)
{
    if (!erg__sampling_read(&record->sampling_flags, &record->monitor, why) ||
        !erg__recording_read(&record->file_flags, &record->recorder, why))
        return false;
    choose_intervals(record);
    record->recorder.simulated = record->monitor.demo;
    erg__put(why, "--fields: ");
    if (record->fields.name &&
        !erg__fields_parse(&record->monitor.fields, record->fields.values[0], -1, why))
        return false;
    erg__buffer_clear(why);
    if (!record->path)
        erg__put(why, "record needs a file to write to, such as gpus.db");
    return record->path != NULL;
}

static void say_and_clear(erg_buffer *why)
{
    if (why->length > 0)
        erg__say("%s", erg__buffer_text(why));
    erg__buffer_clear(why);
}

static bool record_until_stopped(erg_feed *feed, erg_recorder *recorder, erg_buffer *why)
{
    erg_status status = ERG_OK;
    for (uint64_t seen = 0; status == ERG_OK && !erg__os_stop_asked();) {
        const erg_frame *frame;
        if (feed->next(feed, seen, STOP_CHECK_MS, &frame) != ERG_OK)
            continue;
        if (seen == 0)
            erg__say_notices(frame);
        seen = frame->sequence;
        status = erg__recorder_add(recorder, frame, why);
        erg_frame_release(frame);
        say_and_clear(why);
    }
    return status == ERG_OK;
}

static int start(const erg_record *record, erg_buffer *why)
{
    erg__os_catch_stop();
    erg_recorder *recorder = erg__recorder_open(record->path, &record->recorder, why);
    erg_feed *feed = recorder ? erg__monitor_open(&record->monitor, why) : NULL;
    if (feed)
        erg__say_recording(recorder, record->path);
    say_and_clear(why);

    bool was_stopped = feed && record_until_stopped(feed, recorder, why);
    int status = erg__recorder_close(recorder, why) && was_stopped ? ERG_EXIT_OK : ERG_EXIT_FAILURE;
    if (feed && !was_stopped)
        erg__say("the recording has stopped; what %s already holds is safe", record->path);
    else
        say_and_clear(why);
    if (feed)
        erg__close_feed(feed, status);
    return status;
}

static int run(char **arguments)
{
    erg_record record = {0};
    const erg_flag_group groups[] = {
        {"Frames", timing_flags, TIMING_COUNT, record.sampling_flags.given},
        {"More", &fields_flag, 1, &record.fields},
        erg__recording_group(&record.file_flags),
        erg__machine_group(&record.sampling_flags),
    };
    int status;
    if (!erg__command_parse_file(&erg__record_command, groups, ERG_LENGTH(groups), arguments,
                                 &record.path, &status))
        return status;

    erg_buffer why = {0};
    status = read_flags(&record, &why) ? start(&record, &why)
                                       : erg__wrong_usage(&erg__record_command, &why);
    erg__monitor_options_free(&record.monitor);
    erg__buffer_free(&why);
    return status;
}

const erg_command erg__record_command = {
    .word = "record",
    .operands = "FILE",
    .summary = "keep a history, for replay and report",
    .usage = "Usage: ergtop record FILE [FLAG...]\n"
             "\n"
             "Adds this machine's frames and energy totals to an SQLite file, until it is\n"
             "stopped. `ergtop replay` and `ergtop report` can read the file meanwhile.\n",
    .run = run,
};
