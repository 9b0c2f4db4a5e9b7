/* `ergtop run`: `time` for energy. */
#include "cli/run.h"

#include "cli/command.h"
#include "cli/groups.h"
#include "cli/progress.h"
#include "core/parse.h"
#include "os/console.h"
#include "os/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RUNS = 100000, USUAL_WIDTH = 80 };
#define USUAL_INTERVAL_NS (200 * ERG_NS_PER_MS)

enum { REPEAT, JSON, OUTPUT, ONLY, INTERVAL, FLAG_COUNT };

/* clang-format off */
static const erg_flag flags[FLAG_COUNT] = {
    [REPEAT]   = {{"--repeat"}, ERG_TAKES_ONE, "N", .help = "run it N times, or until it fails, and give the\nmean and the spread"},
    [JSON]     = {{"--json"}, .help = "report as JSON"},
    [OUTPUT]   = {{"--output"}, ERG_TAKES_ONE, "FILE", .help = "write the report there, not to standard error"},
    [ONLY]     = {{"--only"}, ERG_TAKES_ONE_OR_MORE, "INDEX", .help = "measure these GPUs (default: those in\nCUDA_VISIBLE_DEVICES, or else all)"},
    [INTERVAL] = {{"--interval"}, ERG_TAKES_ONE, "S", .help = "seconds between looks at the GPUs' processes\n(default 0.2)"},
};
/* clang-format on */

typedef struct {
    erg_given given[FLAG_COUNT];
    erg_group_flags machine_flags;
    char **command;

    erg_monitor_options options;
    erg_numbers only;
    uint64_t repeat; /* 0 if it was not given */
    const char *path;
    FILE *file;
} request;

static bool read_interval(request *self, erg_buffer *why)
{
    const erg_given *flag = &self->given[INTERVAL];
    self->options.interval_ns = USUAL_INTERVAL_NS;
    erg__put(why, "--interval ");
    return !flag->name || erg__monitor_option(&self->options, "interval", flag->values[0], why);
}

static bool read_flags(request *self, erg_buffer *why)
{
    const erg_given *repeat = &self->given[REPEAT];
    if (!*self->command) {
        erg__put(why,
                 "name the command to measure after '--', as in: ergtop run -- python train.py");
        return false;
    }
    if (repeat->name && (!erg__parse_unsigned(repeat->values[0], &self->repeat) ||
                         self->repeat < 1 || self->repeat > MOST_RUNS))
        return erg__flag_refuse(repeat, "a number of runs from 1 to 100000", repeat->values[0],
                                why);
    self->path = self->given[OUTPUT].name ? self->given[OUTPUT].values[0] : NULL;
    return erg__read_numbers(&self->given[ONLY], "GPU indices, which count from 0", &self->only,
                             why) &&
           erg__sampling_read(&self->machine_flags, &self->options, why) &&
           read_interval(self, why);
}

/* It is emptied now, so that an old report cannot pass for this one, and appended to later, as it
 * may be where the command writes too. */
static bool open_output(request *self)
{
    FILE *emptied = NULL;
    if (self->path && (self->file = erg__os_fopen(self->path, "ab")))
        emptied = erg__os_fopen(self->path, "wb");
    if (emptied)
        fclose(emptied);
    else if (self->path)
        erg__say("cannot write to '%s': %s; the command was not run", self->path, strerror(errno));
    return emptied || !self->path;
}

static void show_progress(erg_progress *progress, const erg_rig *rig)
{
    const erg_run *run = &rig->runs[rig->run_count - 1];
    erg_buffer detail = {0};
    erg__put_seconds(&detail, run->elapsed_s);
    if (erg__known(run->total.of[ERG_FIGURE_ENERGY])) {
        erg__put(&detail, "  ");
        erg__put_joules(&detail, run->total.of[ERG_FIGURE_ENERGY].real);
    }
    erg__progress_step(progress, rig->run_count, erg__buffer_text(&detail));
    erg__buffer_free(&detail);
}

static int repeat(const request *self, erg_rig *rig, erg_runner *runner)
{
    erg_progress progress = erg__progress_begin(self->repeat);
    for (;;) {
        int status = erg__rig_measure(rig, runner);
        if (status != 0 || (status = rig->runs[rig->run_count - 1].ending.status) != 0)
            return status;
        show_progress(&progress, rig);
        if (rig->run_count >= self->repeat || (status = erg__os_runner_interruption(runner)) != 0)
            return status;
    }
}

static void put_for_people(const request *self, const erg_rig *rig, const erg_run *summary,
                           erg_buffer *text)
{
    erg_look look;
    int columns = USUAL_WIDTH, rows;
    bool terminal = !self->path && erg__os_is_terminal(ERG_STDERR);
    erg__look_read(&(erg_group_flags){0}, &look, text);
    look.color = look.color && terminal;
    erg__os_terminal_size(&columns, &rows);
    erg__put(text, terminal ? "\n" : ""); /* after "^C", or a line that the command left open */
    erg__put_runs_text(text, rig, summary, self->repeat, &look,
                       terminal ? (size_t)columns : SIZE_MAX);
}

/* A report that its file does not take goes to standard error, so that the runs are not lost. */
static bool deliver(request *self, const erg_buffer *text)
{
    if (self->file) {
        bool written = fwrite(text->data, 1, text->length, self->file) == text->length;
        written = fclose(self->file) == 0 && written;
        self->file = NULL;
        if (written)
            return true;
        erg__say("cannot write to '%s': %s", self->path, strerror(errno));
    }
    erg__os_write(ERG_STDERR, text->data, text->length);
    return !self->path;
}

static bool report(request *self, erg_rig *rig, int status)
{
    erg_run summary;
    erg_buffer text = {0};
    bool whole = erg__runs_summarize(rig, &summary);
    if (whole) {
        erg__explain_runs(rig, &summary);
        if (self->given[JSON].name) {
            summary.ending.status = status;
            erg__put_runs_json(&text, rig, &summary, self->repeat);
        } else {
            put_for_people(self, rig, &summary, &text);
        }
    }
    if (!whole || text.failed)
        erg__say("out of memory");
    bool delivered = whole && !text.failed && deliver(self, &text);
    free(summary.parts);
    erg__buffer_free(&text);
    return delivered;
}

/* Not if the command caught the signal and chose that status itself. */
static bool was_interrupted(const erg_rig *rig, erg_runner *runner, int status)
{
    const erg_ending *last = &rig->runs[rig->run_count - 1].ending;
    return erg__os_runner_interruption(runner) == status && (last->signal || last->status == 0);
}

static int measure(request *self)
{
    erg_rig rig = {.command = self->command, .options = &self->options, .only = &self->only};
    erg_runner *runner = erg__os_runner_open();
    if (!runner)
        erg__say("out of memory");
    int status = runner ? erg__rig_open(&rig) : ERG_EXIT_OWN_FAILURE;
    if (status == ERG_EXIT_OK)
        status = open_output(self) ? repeat(self, &rig, runner) : ERG_EXIT_OWN_FAILURE;
    bool interrupted = rig.run_count > 0 && was_interrupted(&rig, runner, status);
    erg__os_runner_close(runner);
    if (rig.run_count > 0 && !report(self, &rig, status))
        status = ERG_EXIT_OWN_FAILURE;
    if (self->file)
        fclose(self->file);
    if (interrupted)
        erg__os_end_if_interrupted(status);
    erg__rig_close(&rig, status);
    return status;
}

/* With no flags before it, the command needs no "--". */
static bool parse(request *self, char **arguments, int *status)
{
    const erg_flag_group groups[] = {{"Measuring", flags, FLAG_COUNT, self->given},
                                     erg__machine_group(&self->machine_flags)};
    bool divided = false;
    for (char **argument = arguments; *argument; argument++)
        divided = divided || strcmp(*argument, "--") == 0;
    self->command = arguments;
    if (*arguments && **arguments != '-') /* no flags, but there may be settings */
        return erg__command_parse(&erg__run_command, groups, ERG_LENGTH(groups), (char *[]){NULL},
                                  NULL, status);
    if (erg__command_parse(&erg__run_command, groups, ERG_LENGTH(groups), arguments, &self->command,
                           status))
        return true;
    if (*status == ERG_EXIT_USAGE && !divided)
        erg__say("between the flags and the command, write '--'");
    return false;
}

static int run(char **arguments)
{
    request self = {0};
    int status;
    if (!parse(&self, arguments, &status))
        return status;

    erg_buffer why = {0};
    status = read_flags(&self, &why) ? ERG_EXIT_OK : erg__wrong_usage(&erg__run_command, &why);
    erg__buffer_free(&why);
    if (status == ERG_EXIT_OK)
        status = measure(&self);
    erg__monitor_options_free(&self.options);
    erg__numbers_free(&self.only);
    return status;
}

const erg_command erg__run_command = {
    .word = "run",
    .operands = "-- COMMAND",
    .summary = "the time and the energy that a command takes",
    .usage = "Usage: ergtop run [FLAG...] -- COMMAND [ARGUMENT...]\n"
             "\n"
             "Runs the command, and then reports on standard error how long it took and how\n"
             "much energy the GPUs and CPUs used meanwhile. The exit status is the command's.\n",
    .run = run,
};
