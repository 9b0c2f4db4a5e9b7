/* The public functions of the batch-size optimizer. */
#include "core/parse.h"
#include "os/fork.h"
#include "tune/batch_file.h"

#include <stdlib.h>
#include <string.h>

/* Those before JOB define the job, and are kept with it. */
enum {
    SIZES,
    DEFAULT_SIZE,
    TARGET,
    LOWER_IS_BETTER,
    MAX_EPOCHS,
    FULL_POWER,
    HARDWARE,
    ETA,
    STOP_RATIO,
    ROUNDS,
    EXPLORATIONS,
    WINDOW,
    PRIOR_MEAN,
    PRIOR_PRECISION,
    SEED,
    JOB,
    STATE,
    SETTING_COUNT
};

static const erg_setting_rule rules[] = {
    [SIZES] = {"sizes", ERG_TAKES_TEXT, "up to 256 whole numbers above 0, with commas between", 0,
               0, 0},
    [DEFAULT_SIZE] = {"default-size", ERG_TAKES_WHOLE, "one of the sizes", 0, 1, 1e15},
    [TARGET] = {"target", ERG_TAKES_REAL, "a number", 0, -1e300, 1e300},
    [LOWER_IS_BETTER] = {.name = "lower-is-better"},
    [MAX_EPOCHS] = {"max-epochs", ERG_WHOLE_FROM(1, 100)},
    [FULL_POWER] = {"full-power", ERG_TAKES_REAL, "watts from 1 up", 0, 1, 1e12},
    [HARDWARE] = {"hardware", ERG_TAKES_TEXT, "some text", 0, 0, 0},
    [ETA] = {"eta", ERG_TAKES_REAL, "a number from 0 to 1", 0.5, 0, 1},
    [STOP_RATIO] = {"stop-ratio", ERG_TAKES_REAL, "a number above 0, or 0 for never", 2, 0, 1e300},
    [ROUNDS] = {"pruning-rounds", ERG_TAKES_WHOLE, "a whole number from 0 to 1000", 2, 0, 1000},
    [EXPLORATIONS] = {"explorations", ERG_WHOLE_FROM(0, 2)},
    [WINDOW] = {"window", ERG_WHOLE_FROM(0, 0)},
    [PRIOR_MEAN] = {"prior-mean", ERG_TAKES_REAL, "joules", 0, -1e30, 1e30},
    [PRIOR_PRECISION] = {"prior-precision", ERG_TAKES_REAL, "a number from 0 up", 0, 0, 1e30},
    [SEED] = {"seed", ERG_WHOLE_FROM(0, -1)},
    [JOB] = {"job", ERG_TAKES_TEXT, "a name", 0, 0, 0},
    [STATE] = {"state", ERG_TAKES_TEXT, "a file's path", 0, 0, 0},
};

struct erg_batch {
    uint64_t generation;
    erg_batch_plan plan;
    double numbers[SETTING_COUNT];
    erg_batch_file file; /* with no path, `past` is all there is */
    erg_trials past;
    erg_trial trial;
    bool running;
    double most_j; /* 0 for no bound */
};

static int by_size(const void *one, const void *other)
{
    int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;
    return (a > b) - (a < b);
}

static size_t place_of(const erg_batch_plan *plan, int64_t size)
{
    size_t place = 0;
    while (place < plan->size_count && plan->sizes[place] != size)
        place++;
    return place;
}

static bool read_sizes(erg_batch_plan *plan, const char *text)
{
    for (uint64_t size;; text++) {
        if (!erg__scan_unsigned(&text, &size) || size == 0 || size > INT64_MAX)
            return false;
        size_t place = place_of(plan, (int64_t)size);
        if (place == ERG_MOST_BATCH_SIZES)
            return false;
        plan->sizes[place] = (int64_t)size;
        plan->size_count += place == plan->size_count;
        if (*text != ',')
            break;
    }
    qsort(plan->sizes, plan->size_count, sizeof *plan->sizes, by_size);
    return *text == '\0';
}

static bool make_plan(erg_batch_plan *plan, const erg_setting *given, erg_buffer *why)
{
    static const int needed[] = {SIZES, DEFAULT_SIZE, TARGET, FULL_POWER};
    for (size_t i = 0; i < ERG_LENGTH(needed); i++)
        if (!given[needed[i]].text)
            return erg__setting_refuse(&rules[needed[i]], NULL, why);
    if (given[STATE].text && !given[JOB].text)
        return erg__setting_refuse(&rules[JOB], NULL, why);
    *plan = (erg_batch_plan){.eta = given[ETA].number,
                             .full_power_w = given[FULL_POWER].number,
                             .prior_mean_j = given[PRIOR_MEAN].number,
                             .prior_precision = given[PRIOR_PRECISION].number,
                             .pruning_rounds = (int64_t)given[ROUNDS].number,
                             .explorations = (int64_t)given[EXPLORATIONS].number,
                             .window = (int64_t)given[WINDOW].number,
                             .seed = given[SEED].text ? (uint64_t)given[SEED].number
                                                      : (uint64_t)erg__os_wall_ns()};
    if (!read_sizes(plan, given[SIZES].text))
        return erg__setting_refuse(&rules[SIZES], given[SIZES].text, why);
    plan->first = place_of(plan, (int64_t)given[DEFAULT_SIZE].number);
    return plan->first < plan->size_count ||
           erg__setting_refuse(&rules[DEFAULT_SIZE], given[DEFAULT_SIZE].text, why);
}

static bool join(erg_batch *batch, erg_setting *given, erg_buffer *why)
{
    erg_buffer sizes = {0}; /* in order, as theirs makes no other job */
    for (size_t i = 0; i < batch->plan.size_count; i++)
        erg__put_format(&sizes, i ? ",%lld" : "%lld", (long long)batch->plan.sizes[i]);
    given[SIZES].text = sizes.data;
    why->failed |= sizes.failed;
    bool fine =
        !sizes.failed && erg__batch_file_join(&batch->file, given[STATE].text, given[JOB].text,
                                              rules, given, JOB, why) == ERG_OK;
    erg__buffer_free(&sizes);
    return fine;
}

erg_batch *erg_batch_open(const char *const *options, char *why, size_t why_size)
{
    erg_setting given[SETTING_COUNT];
    erg_batch *batch = calloc(1, sizeof *batch);
    erg_buffer message = {.failed = !batch};
    if (batch && erg__settings_read(rules, SETTING_COUNT, options, given, &message) &&
        make_plan(&batch->plan, given, &message) &&
        (!given[STATE].text || join(batch, given, &message))) {
        batch->generation = erg__os_generation();
        for (size_t i = 0; i < SETTING_COUNT; i++)
            batch->numbers[i] = given[i].number;
    } else {
        erg_batch_close(batch);
        batch = NULL;
    }
    erg__hand_over(&message, why, why_size);
    return batch;
}

static bool end_trial(erg_batch *batch, erg_trial_outcome outcome, erg_buffer *why)
{
    batch->trial.outcome = erg__trial_is_measured(&batch->trial) ? outcome : ERG_TRIAL_LOST;
    if (!batch->file.path.data)
        batch->past.trials[batch->past.count++] = batch->trial;
    else if (!erg__batch_file_end(&batch->file, &batch->trial, why))
        return false;
    batch->running = false;
    return true;
}

static erg_status check(const erg_batch *batch, erg_buffer *why)
{
    if (batch && batch->generation == erg__os_generation())
        return ERG_OK;
    erg__put(why, batch ? "this optimizer belongs to the process that forked this one"
                        : "there is no optimizer");
    return batch ? ERG_FAILED : ERG_INVALID;
}

static erg_status begin(erg_batch *batch, erg_buffer *why)
{
    erg_trials *past = &batch->past;
    if (batch->running && !end_trial(batch, ERG_TRIAL_LOST, why))
        return ERG_FAILED;
    erg_status status;
    if (batch->file.path.data)
        status = erg__batch_file_begin(&batch->file, &batch->plan, past, &batch->trial, why);
    else if ((why->failed = !ERG_RESERVE(past->trials, past->capacity, past->count + 1)))
        status = ERG_FAILED;
    else
        status = erg__next_trial(&batch->plan, past, &batch->trial) ? ERG_OK : ERG_NONE;
    if (status == ERG_NONE)
        erg__put(why, "no batch size has reached the target; change the sizes, the target or the "
                      "number of epochs, and give the job a new name");
    const erg_trial *cheapest = erg__cheapest_trial(&batch->plan, past);
    batch->most_j =
        cheapest ? batch->numbers[STOP_RATIO] * erg__trial_cost_j(&batch->plan, cheapest) : 0;
    batch->running = status == ERG_OK;
    return status;
}

erg_status erg_batch_begin(erg_batch *batch, int64_t *size, int64_t *trial, char *why,
                           size_t why_size)
{
    erg_buffer message = {0};
    erg_status status = check(batch, &message);
    if (status == ERG_OK && (status = begin(batch, &message)) == ERG_OK) {
        if (size)
            *size = batch->trial.size;
        if (trial)
            *trial = batch->trial.number;
    }
    erg__hand_over(&message, why, why_size);
    return status;
}

static erg_status judge(erg_batch *batch, double metric, erg_buffer *why)
{
    const erg_trial *trial = &batch->trial;
    const double *numbers = batch->numbers;
    bool reached =
        numbers[LOWER_IS_BETTER] > 0 ? metric <= numbers[TARGET] : metric >= numbers[TARGET];
    bool too_dear = batch->most_j > 0 && erg__trial_is_measured(trial) &&
                    erg__trial_cost_j(&batch->plan, trial) > batch->most_j;
    if (!reached && !too_dear && (double)trial->epochs < numbers[MAX_EPOCHS])
        return ERG_TOO_SOON;
    if (!end_trial(batch, reached ? ERG_TRIAL_REACHED : ERG_TRIAL_STOPPED, why))
        return ERG_FAILED;
    if (reached && trial->outcome == ERG_TRIAL_LOST)
        erg__put(why, "this run's energy is unknown, so it counts as lost, as if it had crashed");
    if (reached)
        return ERG_OK;
    erg__put_format(why, "batch size %lld has not reached the target in %lld epoch%s",
                    (long long)trial->size, (long long)trial->epochs,
                    trial->epochs == 1 ? "" : "s");
    if (too_dear) {
        erg__put(why, ", and has cost over ");
        erg__put_decimal(why, numbers[STOP_RATIO], 2);
        erg__put(why, " times as much as the cheapest run");
    }
    return ERG_NONE;
}

erg_status erg_batch_report(erg_batch *batch, double energy_j, double elapsed_s, double metric,
                            char *why, size_t why_size)
{
    erg_buffer message = {0};
    erg_status status = check(batch, &message);
    if (status == ERG_OK && !batch->running) {
        erg__put(&message, "no trial is running");
        status = ERG_INVALID;
    } else if (status == ERG_OK) {
        batch->trial.epochs++;
        batch->trial.energy_j = energy_j;
        batch->trial.elapsed_s = elapsed_s;
        status = judge(batch, metric, &message);
        batch->trial.epochs -= status == ERG_FAILED; /* so that it can be reported again */
    }
    erg__hand_over(&message, why, why_size);
    return status;
}

void erg_batch_close(erg_batch *batch)
{
    if (!batch)
        return;
    erg_buffer ignored = {0};
    if (batch->running && check(batch, &ignored) == ERG_OK)
        end_trial(batch, ERG_TRIAL_LOST, &ignored);
    erg__buffer_free(&ignored);
    erg__batch_file_free(&batch->file);
    free(batch->past.trials);
    free(batch);
}
