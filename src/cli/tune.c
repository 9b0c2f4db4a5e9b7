/* `ergtop tune`: the power limit that suits a command. */
#include "cli/tune.h"

#include "cli/command.h"
#include "core/arithmetic.h"
#include "os/console.h"
#include "os/stream.h"
#include "tune/hold.h"
#include "tune/proxy.h"
#include "tune/restore.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_INTERVAL_NS (200 * ERG_NS_PER_MS)

/* Says `why` if it has something, and frees it. */
static bool said_unless(bool fine, erg_buffer *why)
{
    if (why->length > 0)
        erg__say("%s", why->data);
    erg__buffer_free(why);
    return fine;
}

static bool restore_abandoned(const erg_tune *self)
{
    if (self->options.demo || erg__journal_abandoned(NULL, NULL) == 0) {
        if (self->restores)
            erg__say("no tuner has left a power limit behind");
        return true;
    }
    erg_buffer said = {0};
    erg_status status = erg__restore_abandoned(self->options.sysfs, NULL, &said);
    for (const char *line = erg__buffer_text(&said), *end; (end = strchr(line, '\n'));
         line = end + 1)
        erg__say("after a tuner that was killed, %.*s", (int)(end - line), line);
    if (said.length == 0)
        erg__say("a tuner that was killed has left a limit on a GPU that cannot be seen from here");
    bool restored = status == ERG_OK && said.length > 0;
    erg__buffer_free(&said);
    return restored;
}

/* ---- The GPUs ---- */

static bool take_hold(erg_tune *self)
{
    erg_meter_options chosen;
    erg_buffer why = {0};
    erg__meter_options(&chosen, (const char *const[]){self->options.demo ? "demo" : NULL, NULL},
                       &why);
    chosen.sysfs = self->options.sysfs;
    chosen.by_frame = self->only.count > 0 || !chosen.lists.hinted;
    chosen.gpus.all = self->only.count == 0;
    for (size_t i = 0; i < self->only.count && i < ERG_MAX_GPUS; i++)
        chosen.gpus.numbers[chosen.gpus.count++] =
            (int)erg__smaller((double)self->only.items[i], ERG_MAX_GPUS);
    if (!erg__proxy_path())
        restore_abandoned(self);
    /* Keeping what was found changes nothing, and tells now whether --apply will work. */
    return said_unless(erg__hold_open(&chosen, &self->hold, &why) == ERG_OK &&
                           (!self->applies || erg__hold_keep(self->hold, &why) == ERG_OK),
                       &why);
}

static double extreme(const erg_hold *hold, const char *key, double (*pick)(double, double))
{
    double found = erg__hold_figure(hold, 0, key);
    for (size_t row = 1; row < erg_hold_rows(hold); row++)
        found = pick(found, erg__hold_figure(hold, row, key));
    return found;
}

/* A limit below the maximum may be all that the power supply bears, so none above it is tried
 * unless the user names it. */
static bool choose_limits(erg_tune *self)
{
    erg_search *search = &self->search;
    erg_buffer why = {0};
    double least_w = extreme(self->hold, "min_w", erg__larger);
    double most_w = extreme(self->hold, "max_w", erg__smaller);
    double found_w = extreme(self->hold, "found_w", erg__smaller);
    search->gpus = erg_hold_rows(self->hold);
    if (search->limit_count == 0 && !erg__search_span(search, least_w, found_w, self->step_w))
        erg__put_format(&why, "that --step gives over %d limits. ", ERG_MOST_LIMITS);
    else if (search->limit_count == 0 || (search->limit_count == 1 && !search->exhaustive))
        erg__put(&why, "there is no step below the present limit; name some with --limits. ");
    else if (search->limits_w[0] > most_w || search->limits_w[search->limit_count - 1] < least_w)
        erg__put(&why, "--limits has one that cannot be set. ");
    else
        return true;
    erg__put(&why, least_w > most_w ? "These GPUs have no limit in common; choose some with --only"
                                    : "The range is ");
    if (least_w <= most_w) {
        erg__put_watts(&why, least_w);
        erg__put(&why, " to ");
        erg__put_watts(&why, most_w);
    }
    return said_unless(false, &why);
}

static bool let_go(erg_tune *self)
{
    erg_buffer why = {0};
    bool fine = true;
    if (self->applies && self->is_complete) {
        double best_w = self->search.measured[erg__search_best(&self->search)].limit_w;
        fine = self->is_applied = erg__hold_set(self->hold, best_w, &why) == ERG_OK &&
                                  erg__hold_keep(self->hold, &why) == ERG_OK;
    }
    if (self->is_applied)
        erg__rig_note(
            &self->rig, ERG_NONE,
            "A limit lasts until the machine restarts, and on NVIDIA only while the driver "
            "stays loaded (`nvidia-smi -pm 1`).");
    fine = erg__hold_close(self->hold, &why) == ERG_OK && fine;
    self->hold = NULL;
    return said_unless(fine, &why);
}

/* ---- The report ---- */

static bool write_file(const char *path, const erg_buffer *text)
{
    FILE *file = erg__os_fopen(path, text->length > 0 ? "ab" : "wb");
    bool written = file && fwrite(erg__buffer_text(text), 1, text->length, file) == text->length;
    written = file && fclose(file) == 0 && written;
    if (!written)
        erg__say("cannot write to '%s': %s", path, strerror(errno));
    return written;
}

/* It is emptied before any run, so that an old report cannot pass for this one. */
static bool empty_output(const erg_tune *self)
{
    return !self->output_path || write_file(self->output_path, &(erg_buffer){0});
}

/* A report that its file does not take goes to standard error, so that the runs are not lost. */
static bool report(const erg_tune *self, int status)
{
    erg_buffer text = {0};
    bool to_stdout = self->profile_path && !self->output_path;
    if (self->as_json) {
        erg__put_tune_json(&text, self, status);
    } else {
        erg__put(&text, *self->command && !self->output_path ? "\n" : "");
        erg__put_tune_text(&text, self, !erg__os_console_is_utf8());
    }
    if (to_stdout)
        return erg__print_and_free(&text) == ERG_EXIT_OK;
    bool filed = self->output_path && !text.failed && write_file(self->output_path, &text);
    if (text.failed)
        erg__say("out of memory");
    else if (!filed)
        erg__os_write(ERG_STDERR, text.data, text.length);
    bool delivered = filed || (!self->output_path && !text.failed);
    erg__buffer_free(&text);
    return delivered;
}

/* ---- The two ways to a limit ---- */

static void count_gpus(erg_tune *self, const erg_profile *profile)
{
    erg_search *search = &self->search;
    search->gpus = self->gpu_count ? self->gpu_count : profile->gpus;
    if (search->gpus > 0)
        return;
    search->gpus = erg__profile_least_gpus(profile);
    erg__rig_note(&self->rig, ERG_UNSUPPORTED,
                  "The profile does not say how many GPUs it is of. This takes %d, the fewest that "
                  "could draw its power; --gpu-count gives another.",
                  (int)search->gpus);
}

static void note_origin(erg_tune *self, const erg_profile *profile)
{
    erg_buffer goal = {0};
    erg__put_goal(&goal, self->search.goal);
    if (*profile->goal && strcmp(profile->goal, erg__buffer_text(&goal)) != 0)
        erg__rig_note(&self->rig, ERG_NONE,
                      "The profile was made for another goal. Unless it was with --exhaustive, "
                      "it may lack the best limit for this one.");
    if (profile->has_notices)
        erg__rig_note(
            &self->rig, ERG_NONE,
            "The profile has \"notices\" of its own, which may put its figures in doubt.");
    erg__buffer_free(&goal);
}

/* A profile may be of another machine, whose power supply bears more. */
static bool may_apply(erg_tune *self, const erg_profile *profile)
{
    erg_buffer why = {0};
    if (profile->is_partial) {
        erg__say("the profile is of a search that stopped early, so its best is not applied");
        return false;
    }
    if (!take_hold(self))
        return false;
    double best_w = self->search.measured[erg__search_best(&self->search)].limit_w;
    if (best_w <= extreme(self->hold, "found_w", erg__smaller))
        return true;
    erg__put(&why, "the profile's best, ");
    erg__put_watts(&why, best_w);
    erg__put(&why, ", is above the present limit, which --apply does not raise");
    return said_unless(false, &why);
}

static int choose_from_profile(erg_tune *self)
{
    erg_buffer why = {0};
    erg_profile profile = {0};
    if (!said_unless(erg__profile_read(&profile, self->profile_path, &why) == ERG_OK, &why))
        return ERG_EXIT_FAILURE;
    for (size_t i = 0; i < profile.count; i++)
        erg__search_add(&self->search, profile.measured[i]);
    count_gpus(self, &profile);
    note_origin(self, &profile);
    bool may = !self->applies || may_apply(self, &profile);
    self->is_complete = may && !profile.is_partial;
    bool fine = let_go(self) && may;
    return fine && empty_output(self) && report(self, ERG_EXIT_OK) ? ERG_EXIT_OK : ERG_EXIT_FAILURE;
}

static int open_rig(erg_tune *self)
{
    self->options.interval_ns = LOOK_INTERVAL_NS;
    self->rig = (erg_rig){.command = self->command, .options = &self->options, .only = &self->only};
    int status = erg__rig_open(&self->rig);
    size_t gpus = 0;
    self->rig.notice_count = 0; /* they are of CPUs, or the hold has said as much */
    for (size_t i = 0; i < self->rig.part_count; i++) {
        const erg_part *part = &self->rig.parts[i];
        gpus += part->kind == ERG_PART_GPU;
        if (part->kind == ERG_PART_GPU && part->shared)
            erg__rig_note(&self->rig, ERG_UNSUPPORTED,
                          "GPU %d is divided by MIG; its limit and energy are the whole card's.",
                          part->number);
    }
    if (status != ERG_EXIT_OK || gpus == erg_hold_rows(self->hold))
        return status;
    erg__say("not all of the GPUs can be measured; `ergtop doctor` says why");
    return ERG_EXIT_OWN_FAILURE;
}

static int choose_by_running(erg_tune *self)
{
    erg_runner *runner = erg__os_runner_open();
    if (!runner)
        erg__say("out of memory");
    bool ready = runner && take_hold(self) && choose_limits(self) && empty_output(self);
    int status = ready ? open_rig(self) : ERG_EXIT_OWN_FAILURE;
    if (status == ERG_EXIT_OK)
        status = erg__tune_measure(self, runner);
    bool interrupted = self->rig.run_count > 0 && erg__os_runner_interruption(runner) == status;
    if (!let_go(self))
        status = ERG_EXIT_OWN_FAILURE;
    else if (self->rig.run_count > 0 && !self->is_complete)
        erg__say("stopped early with status %d; no limit of ours stays", status);
    erg__os_runner_close(runner);
    if (self->search.count > 0 && !report(self, status))
        status = ERG_EXIT_OWN_FAILURE;
    if (interrupted)
        erg__os_end_if_interrupted(status);
    return status;
}

static int parse_and_tune(erg_tune *self, char **arguments)
{
    const erg_flag_group groups[] = {erg__tune_group(&self->flags),
                                     erg__source_group(&self->machine_flags)};
    int status;
    if (!erg__command_parse(&erg__tune_command, groups, ERG_LENGTH(groups), arguments,
                            &self->command, &status))
        return status;
    erg_buffer why = {0};
    status = erg__tune_read(self, &why) ? ERG_EXIT_OK : erg__wrong_usage(&erg__tune_command, &why);
    erg__buffer_free(&why);
    if (status != ERG_EXIT_OK)
        return status;
    if (self->restores)
        return restore_abandoned(self) ? ERG_EXIT_OK : ERG_EXIT_FAILURE;
    return self->profile_path ? choose_from_profile(self) : choose_by_running(self);
}

static int run(char **arguments)
{
    erg_tune *self = calloc(1, sizeof *self);
    if (!self) {
        erg__say("out of memory");
        return ERG_EXIT_OWN_FAILURE;
    }
    int status = parse_and_tune(self, arguments);
    erg__rig_close(&self->rig, status);
    erg__monitor_options_free(&self->options);
    erg__numbers_free(&self->only);
    free(self);
    return status;
}

const erg_command erg__tune_command = {
    .word = "tune",
    .operands = "-- COMMAND",
    .summary = "the power limit at which a command costs least",
    .usage = "Usage: ergtop tune [FLAG...] -- COMMAND [ARGUMENT...]\n"
             "       ergtop tune [FLAG...] --profile FILE\n"
             "\n"
             "Runs the command a dozen times or so under different GPU power limits, and\n"
             "reports time against energy and the best limit for the goal. The limits that it\n"
             "found are put back, even if it is killed. Setting them needs root, or a server\n"
             "that ERGTOP_CONTROL_SOCKET names.\n",
    .run = run,
};
