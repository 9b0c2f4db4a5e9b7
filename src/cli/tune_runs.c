/* The runs of `ergtop tune`: one to warm up, the search, and then enough of the baseline and the
 * best to tell a saving from noise. */
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/tune.h"
#include "core/arithmetic.h"
#include "os/os.h"
#include "tune/hold.h"

#include <math.h>

enum { CONFIRMING_RUNS = 3, USUAL_LIMITS = 9 };

/* Student's t, at 95% on both sides, for two sets of three. More runs make it cautious. */
#define NOISE_FACTOR 2.78

/* The sensors step ten times a second, and a GPU takes about a second to heed a new limit. */
#define SHORT_RUN_S 5.0

typedef struct {
    erg_tune *tune;
    erg_runner *runner;
    erg_progress progress;
    bool has_warned;
} session;

static size_t place_of(const erg_tune *tune, double limit_w)
{
    size_t place = 0;
    while (place < tune->search.limit_count && tune->search.limits_w[place] != limit_w)
        place++;
    return place;
}

const erg_trials *erg__tune_trials(const erg_tune *tune, double limit_w)
{
    size_t place = place_of(tune, limit_w);
    return place < tune->search.limit_count && tune->trials[place].runs ? &tune->trials[place]
                                                                        : NULL;
}

/* ---- Noise ---- */

/* A slowdown is allowed for the sake of energy, so that is what has to differ. */
static double score_of(const erg_search *search, erg_measurement measured)
{
    erg_goal goal = search->goal;
    goal.kind = goal.kind == ERG_GOAL_SLOWDOWN ? ERG_GOAL_ENERGY : goal.kind;
    return erg__goal_score(goal, measured, search->limits_w[0] * (double)search->gpus);
}

static double variance_of_mean(const erg_trials *trials)
{
    double runs = (double)trials->runs, mean = trials->score / runs;
    return erg__larger(0, trials->score_squared - runs * mean * mean) / (runs - 1) / runs;
}

erg_value erg__tune_within_noise(const erg_tune *tune)
{
    const erg_search *search = &tune->search;
    size_t chosen = erg__search_best(search);
    const erg_trials *base = erg__tune_trials(tune, search->measured[0].limit_w);
    const erg_trials *best = erg__tune_trials(tune, search->measured[chosen].limit_w);
    if (chosen == 0)
        return erg__missing(ERG_NONE);
    if (!base || !best || base->runs < CONFIRMING_RUNS || best->runs < CONFIRMING_RUNS)
        return erg__missing(tune->profile_path ? ERG_UNSUPPORTED : ERG_TOO_SOON);
    double gain = base->score / (double)base->runs - best->score / (double)best->runs;
    double scatter = NOISE_FACTOR * sqrt(variance_of_mean(base) + variance_of_mean(best));
    erg_measurement doubt = {.energy_j = base->uncertainty_j / (double)base->runs +
                                         best->uncertainty_j / (double)best->runs};
    return erg__integer(fabs(gain) <= erg__larger(scatter, score_of(search, doubt)));
}

/* ---- Other people ---- */

static bool is_tuned(const erg_rig *rig, erg_value gpu)
{
    for (size_t i = 0; i < rig->part_count; i++)
        if (rig->parts[i].kind == ERG_PART_GPU && rig->parts[i].number == gpu.integer)
            return true;
    return false;
}

static bool lists(const erg_frame *frame, erg_value pid)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_PROCESSES); i++)
        if (erg__row(frame, ERG_PROCESSES, i)[ERG_PROCESS_PID].integer == pid.integer)
            return true;
    return false;
}

/* A process that was there before a run, and is there after it began, is not the command's. */
static void warn_of_others(session *self, const erg_frame *before)
{
    erg_rig *rig = &self->tune->rig;
    for (size_t i = 0; i < erg__rows(rig->frame, ERG_PROCESSES) && !self->has_warned; i++) {
        const erg_value *process = erg__row(rig->frame, ERG_PROCESSES, i);
        if (!is_tuned(rig, process[ERG_PROCESS_GPU]) || !lists(before, process[ERG_PROCESS_PID]))
            continue;
        size_t count = rig->notice_count;
        erg__rig_note(rig, ERG_FAILED,
                      "Another process (PID %u) uses GPU %d: each limit slows it too, and its "
                      "energy is in the figures.",
                      (unsigned)process[ERG_PROCESS_PID].integer,
                      (int)process[ERG_PROCESS_GPU].integer);
        if (rig->notice_count > count)
            erg__say("warning: %s", rig->notices[count].message);
        self->has_warned = true;
    }
}

/* ---- One run ---- */

static int set_limit(erg_tune *tune, double limit_w)
{
    erg_buffer why = {0};
    bool is_set = erg__hold_set(tune->hold, limit_w, &why) == ERG_OK;
    if (!is_set)
        erg__say("%s", erg__buffer_text(&why));
    erg__buffer_free(&why);
    return is_set ? ERG_EXIT_OK : ERG_EXIT_OWN_FAILURE;
}

/* Setting the limit again afterwards finds out whether somebody changed it during the run. */
static int run_at(session *self, double limit_w)
{
    erg_rig *rig = &self->tune->rig;
    int status = erg__os_runner_interruption(self->runner);
    if (status != 0 || (status = set_limit(self->tune, limit_w)) != 0)
        return status;
    const erg_frame *before = erg__frame_retain(rig->frame);
    int64_t began_ns = erg__os_monotonic_ns();
    status = erg__rig_measure(rig, self->runner);
    if (rig->frame->at_ns > began_ns + rig->options->interval_ns)
        warn_of_others(self, before);
    erg_frame_release(before);
    if (status != 0 || (status = rig->runs[rig->run_count - 1].ending.status) != 0)
        return status;
    status = erg__os_runner_interruption(self->runner); /* it may have ended early, and well */
    return status != 0 ? status : set_limit(self->tune, limit_w);
}

static bool add_up_gpus(const erg_rig *rig, const erg_run *run, double *energy_j, double *doubt_j)
{
    for (size_t i = 0; i < rig->part_count; i++) {
        const erg_value *figures = run->parts[i].of, energy = figures[ERG_FIGURE_ENERGY];
        if (rig->parts[i].kind != ERG_PART_GPU)
            continue;
        if (!erg__known(energy) || energy.real <= 0) {
            erg__say("cannot go on: GPU %d gave no energy for that run (%s)", rig->parts[i].number,
                     erg_status_name(erg__known(energy) ? ERG_TOO_SOON : energy.status));
            return false;
        }
        *energy_j += energy.real;
        if (erg__known(figures[ERG_FIGURE_UNCERTAINTY]))
            *doubt_j += figures[ERG_FIGURE_UNCERTAINTY].real;
    }
    return true;
}

static void show_progress(session *self, erg_measurement run, bool is_last)
{
    size_t done = self->tune->rig.run_count;
    erg_buffer detail = {0};
    erg__put_watts(&detail, run.limit_w);
    erg__put(&detail, "  ");
    erg__put_seconds(&detail, run.elapsed_s);
    erg__put(&detail, "  ");
    erg__put_joules(&detail, run.energy_j);
    if (is_last || self->progress.total <= done)
        self->progress.total = done + !is_last;
    erg__progress_step(&self->progress, done, erg__buffer_text(&detail));
    erg__buffer_free(&detail);
}

static void count_in(erg_tune *tune, erg_measurement run, double doubt_j)
{
    erg_trials *trials = &tune->trials[place_of(tune, run.limit_w)];
    double score = score_of(&tune->search, run), runs = (double)++trials->runs;
    trials->energy_j += run.energy_j;
    trials->elapsed_s += run.elapsed_s;
    trials->uncertainty_j += doubt_j;
    trials->score += score;
    trials->score_squared += score * score;
    erg__search_add(&tune->search, (erg_measurement){run.limit_w, trials->energy_j / runs,
                                                     trials->elapsed_s / runs});
}

/* ---- The order of runs ---- */

static size_t runs_at(const erg_tune *tune, size_t measurement)
{
    return tune->trials[place_of(tune, tune->search.measured[measurement].limit_w)].runs;
}

/* The baseline and the best take turns at the end, so that a drift favours neither. */
static bool next_limit(const erg_tune *tune, double *limit_w)
{
    const erg_search *search = &tune->search;
    for (size_t i = 0; i < search->count; i++) {
        *limit_w = search->measured[i].limit_w;
        if (runs_at(tune, i) < tune->repeat)
            return true;
    }
    if (erg__search_next(search, limit_w))
        return true;
    size_t best = erg__search_best(search);
    size_t due = runs_at(tune, 0) <= runs_at(tune, best) ? 0 : best;
    *limit_w = search->measured[due].limit_w;
    return best != 0 && runs_at(tune, due) < CONFIRMING_RUNS;
}

static size_t likely_runs(const erg_tune *tune)
{
    size_t limits = tune->search.limit_count;
    limits = tune->search.exhaustive || limits < USUAL_LIMITS ? limits : USUAL_LIMITS;
    size_t confirming = tune->repeat < CONFIRMING_RUNS ? CONFIRMING_RUNS - tune->repeat : 0;
    return 1 + limits * tune->repeat + 2 * confirming;
}

static void note_doubts(erg_tune *tune)
{
    erg_rig *rig = &tune->rig;
    if (tune->search.count > 0 && tune->search.measured[0].elapsed_s < SHORT_RUN_S)
        erg__rig_note(rig, ERG_TOO_SOON,
                      "The runs took under 5 s, which is little for a GPU's sensor and its limit. "
                      "Give the command more work.");
    for (size_t i = 0; i < rig->run_count; i++)
        if (rig->runs[i].ending.was_suspended || rig->runs[i].ending.left_running > 0)
            erg__rig_note(rig, ERG_FAILED,
                          "A run was suspended or left processes running, so its figures are not "
                          "those of the work.");
}

int erg__tune_measure(erg_tune *tune, erg_runner *runner)
{
    session self = {tune, runner, erg__progress_begin(likely_runs(tune)), false};
    warn_of_others(&self, tune->rig.frame);
    double limit_w = tune->search.limits_w[0];
    int status = ERG_EXIT_OK;
    while (!tune->is_complete && (status = run_at(&self, limit_w)) == ERG_EXIT_OK) {
        const erg_run *last = &tune->rig.runs[tune->rig.run_count - 1];
        erg_measurement run = {.limit_w = limit_w, .elapsed_s = last->elapsed_s};
        double doubt_j = 0;
        if (!add_up_gpus(&tune->rig, last, &run.energy_j, &doubt_j)) {
            status = ERG_EXIT_OWN_FAILURE;
            break;
        }
        /* The first run fills caches, and would make every other limit look good. */
        if (tune->rig.run_count > 1)
            count_in(tune, run, doubt_j);
        tune->is_complete = !next_limit(tune, &limit_w);
        show_progress(&self, run, tune->is_complete);
    }
    note_doubts(tune);
    return status;
}
