/* `ergtop doctor`: one frame of the real monitor, and beside it what the system says of the causes.
 */
#include "cli/doctor.h"

#include "cli/command.h"
#include "cli/config.h"
#include "cli/groups.h"
#include "os/console.h"
#include "os/os.h"
#include "tune/restore.h"

#include <stdlib.h>
#include <string.h>

static void report_abandoned(const char *key, erg_entry entry, void *findings)
{
    erg_buffer *text = erg__find(findings, "abandoned", ERG_LEVEL_WARNING,
                                 "A tuner was killed, and may have left the GPU %s at ", key);
    erg__put_limit(text, entry.after_mw);
    erg__put(text, " instead of ");
    erg__put_limit(text, entry.found_mw);
    erg__put(text, ". Run `ergtop tune --restore` as that tuner's user: for root, with sudo.");
}

static void check_limits(erg_findings *findings, const erg_monitor_options *options)
{
    if (!options->demo)
        erg__journal_abandoned(report_abandoned, findings);
}

/* A source of GPUs needs only its name, a title and a vendor. One that is not listed here still has
 * its notices shown. */
static const struct {
    const char *source, *title, *vendor;
    void (*ask_system)(const erg_checkup *checkup);
    void (*read_frame)(erg_findings *findings, const erg_frame *frame, const erg_machine *machine);
    void (*ask_source)(erg_findings *findings, const erg_monitor_options *options);
    const char *vendor_too;
} sections[] = {
    {"system", "System", .ask_system = erg__os_check_system},
    {"nvml", "NVIDIA", "nvidia", .ask_system = erg__os_check_nvidia},
    {"jetson", "Jetson", .vendor = NULL},
    {"drm", "AMD and Intel", "amd", .vendor_too = "intel"},
    {"processes", "Processes", NULL, erg__os_check_processes, .read_frame = erg__doctor_processes},
    {"jobs", "Jobs", NULL, erg__os_check_jobs, .read_frame = erg__doctor_jobs},
    {"rapl", "CPU energy", .ask_source = erg__doctor_cpu},
    {"tune", "Power limits", .ask_source = check_limits},
    {"monitor", "Monitor", .vendor = NULL},
};

static const char *title_of(const char *source)
{
    for (size_t i = 0; i < ERG_LENGTH(sections); i++)
        if (strcmp(sections[i].source, source) == 0)
            return sections[i].title;
    return NULL;
}

static void check_build(erg_findings *findings)
{
    erg_buffer *text = erg__find(findings, "ergtop", ERG_LEVEL_OK, "Version %s, with libuv %s",
                                 ERG_VERSION, uv_version_string());
#if defined(__clang__)
    erg__put_format(text, ", built by clang %d.%d", __clang_major__, __clang_minor__);
#elif defined(__GNUC__)
    erg__put_format(text, ", built by gcc %d.%d", __GNUC__, __GNUC_MINOR__);
#else
    (void)text;
#endif
}

static void check_terminal(erg_findings *findings, const erg_look *look)
{
    if (erg__os_console_is_utf8())
        erg__find(findings, "locale", ERG_LEVEL_OK, "UTF-8");
    else
        erg__find(findings, "locale", ERG_LEVEL_NOTE,
                  "Not UTF-8, so ergtop draws in ASCII. Try `export LC_ALL=C.UTF-8`, or on "
                  "Windows `chcp 65001`.");

    int columns, rows;
    const char *name = getenv("TERM");
    if (!erg__os_is_terminal(ERG_STDIN) || !erg__os_terminal_size(&columns, &rows))
        erg__find(findings, "terminal", ERG_LEVEL_NOTE,
                  "None, so `ergtop` would print one table here.");
    else if (name && strcmp(name, "dumb") == 0)
        erg__find(
            findings, "terminal", ERG_LEVEL_NOTE,
            "It has no cursor control, so `ergtop` prints one table. Try `export TERM=xterm`.");
    else
        erg__find(findings, "terminal", ERG_LEVEL_OK, "%d columns, %d rows, colour %s", columns,
                  rows, look->color ? "on" : "off");
}

static void add_unlisted_sources(erg_findings *findings, const erg_frame *frame)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++) {
        findings->source = erg__row(frame, ERG_NOTICES, i)[ERG_NOTICE_SOURCE].text;
        bool is_new = !title_of(findings->source);
        for (size_t j = 0; is_new && j < findings->count; j++)
            is_new = strcmp(findings->items[j].source, findings->source) != 0;
        if (is_new)
            erg__doctor_notices(findings, frame);
    }
}

static void examine(const erg_checkup *checkup, const erg_frame *frame,
                    const erg_monitor_options *options, const erg_look *look)
{
    erg_findings *findings = checkup->findings;
    findings->gpu = -1;
    for (size_t i = 0; i < ERG_LENGTH(sections); i++) {
        findings->source = sections[i].source;
        if (i == 0)
            check_build(findings);
        if (checkup->machine && sections[i].ask_system)
            sections[i].ask_system(checkup);
        if (i == 0) {
            check_terminal(findings, look);
            erg__config_check(findings);
        }
        if (sections[i].vendor)
            erg__doctor_gpus(findings, frame, sections[i].vendor);
        if (sections[i].vendor_too)
            erg__doctor_gpus(findings, frame, sections[i].vendor_too);
        if (sections[i].read_frame)
            sections[i].read_frame(findings, frame, checkup->machine);
        if (sections[i].ask_source)
            sections[i].ask_source(findings, options);
        erg__doctor_notices(findings, frame);
    }
    add_unlisted_sources(findings, frame);
}

static int report(const erg_frame *frame, const erg_monitor_options *options, const erg_look *look,
                  bool json)
{
    erg_findings findings = {0};
    erg_buffer text = {0};
    erg_machine *machine = options->demo ? NULL : erg__os_machine_open(options->host_proc);
    examine(&(erg_checkup){machine, options->sysfs, &findings}, frame, options, look);
    if (json)
        erg__doctor_put_json(&text, &findings, frame);
    else
        erg__doctor_put_text(&text, &findings, frame, look, title_of);
    text.failed = text.failed || !erg__findings_whole(&findings) || (!machine && !options->demo);
    bool failed = erg__write_output(&text) == ERG_FAILED || frame->driver_broken;

    if (machine)
        machine->close(machine);
    erg__findings_free(&findings);
    erg__buffer_free(&text);
    return failed ? ERG_EXIT_FAILURE : ERG_EXIT_OK;
}

static int start(erg_monitor_options *options, const erg_look *look, bool json, erg_buffer *why)
{
    bool parsed = erg__fields_parse(&options->fields, "all", -1, why);
    options->fields.count[ERG_CPUS] = 0; /* or their notice would come twice */
    erg_feed *feed = parsed ? erg__monitor_open(options, why) : NULL;
    if (!feed) {
        erg__say("%s", erg__buffer_text(why));
        return ERG_EXIT_FAILURE;
    }
    const erg_frame *frame = erg__first_frame(feed, options->sample_ns);
    int status = frame ? report(frame, options, look, json) : ERG_EXIT_FAILURE;
    erg_frame_release(frame);
    erg__close_feed(feed, status);
    return status;
}

static int run(char **arguments)
{
    static const erg_flag json_flag = {{"--json"}, .help = "print the findings as JSON"};
    erg_given json = {0};
    erg_group_flags sampling = {0}, no_flags = {0};
    const erg_flag_group groups[] = {{"Printing", &json_flag, 1, &json},
                                     erg__machine_group(&sampling)};
    int status;
    if (!erg__command_parse(&erg__doctor_command, groups, ERG_LENGTH(groups), arguments, NULL,
                            &status))
        return status;

    erg_monitor_options options;
    erg_look look;
    erg_buffer why = {0};
    status = erg__sampling_read(&sampling, &options, &why) && erg__look_read(&no_flags, &look, &why)
                 ? start(&options, &look, json.name != NULL, &why)
                 : erg__wrong_usage(&erg__doctor_command, &why);
    erg__monitor_options_free(&options);
    erg__buffer_free(&why);
    return status;
}

const erg_command erg__doctor_command = {
    .word = "doctor",
    .summary = "what works here, and what cures the rest",
    .usage = "Usage: ergtop doctor [FLAG...]\n"
             "\n"
             "Says what works on this machine, what does not, why, and what cures it. The\n"
             "report names no user, host or command, so it can go into a bug report.\n",
    .run = run,
};
