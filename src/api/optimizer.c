/* The public functions of the power-limit optimizer. */
#include "api/optimizer_rig.h"
#include "os/fork.h"
#include "tune/settings.h"

#include <stdlib.h>
#include <string.h>

enum {
    GPUS,
    GOAL,
    GPU_COUNT,
    MIN_LIMIT,
    MAX_LIMIT,
    STEP,
    EXHAUSTIVE,
    WAIT_STEPS,
    WARMUP_STEPS,
    PROFILE_STEPS,
    MIN_SECONDS,
    PROFILE,
    OWN_METER,
    OWN_LIMITS,
    SETTING_COUNT
};

#define WATTS(otherwise) ERG_TAKES_REAL, "watts above 0", otherwise, 0.001, 1e5

static const erg_setting_rule rules[] = {
    [GPUS] = {"gpus", ERG_TAKES_TEXT, "all, or indices with commas between", 0, 0, 0},
    [GOAL] = {"goal", ERG_TAKES_TEXT, "energy, time, cost:ETA or slowdown:FACTOR", 0, 0, 0},
    [GPU_COUNT] = {"gpu-count", ERG_WHOLE_FROM(1, 0)},
    [MIN_LIMIT] = {"min-limit", WATTS(0)},
    [MAX_LIMIT] = {"max-limit", WATTS(0)},
    [STEP] = {"step", WATTS(25)},
    [EXHAUSTIVE] = {.name = "exhaustive"},
    [WAIT_STEPS] = {"wait-steps", ERG_WHOLE_FROM(0, 1)},
    [WARMUP_STEPS] = {"warmup-steps", ERG_WHOLE_FROM(0, 10)},
    [PROFILE_STEPS] = {"profile-steps", ERG_WHOLE_FROM(1, 40)},
    [MIN_SECONDS] = {"min-seconds", ERG_TAKES_REAL, "seconds from 0 to 86400", 2, 0, 86400},
    [PROFILE] = {"profile", ERG_TAKES_TEXT, "a file's path", 0, 0, 0},
    [OWN_METER] = {.name = "own-meter"},
    [OWN_LIMITS] = {.name = "own-limits"},
};

struct erg_optimizer {
    uint64_t generation;
    erg_gear gear;
    erg_loop loop;
    erg_buffer profile_path;
};

static bool read_goal(erg_goal *goal, const char *text, erg_buffer *why)
{
    erg__put(why, "'goal' ");
    if (!erg__goal_parse(goal, text, why))
        return false;
    erg__buffer_clear(why);
    return true;
}

static bool copy_figures(erg_measurement *measured, const double *figures, size_t count,
                         erg_buffer *why)
{
    for (size_t i = 0; i < 3 * count; i++) {
        if (!(figures[i] > 0 && figures[i] < 1e30)) {
            erg__put_format(why, "measurement %zu has a figure that is no number above 0", i / 3);
            return false;
        }
    }
    memcpy(measured, figures, count * sizeof *measured);
    return true;
}

erg_status erg_choose_limit(const char *goal, const double *figures, size_t count, size_t gpus,
                            double *limit_w, char *why, size_t why_size)
{
    erg_goal aim;
    erg_buffer message = {0};
    erg_measurement *measured = NULL;
    erg_status status = ERG_INVALID;
    if (!goal || !figures || !limit_w || count == 0 || gpus == 0) {
        erg__put(&message, "choosing needs a goal, a measurement and a GPU");
    } else if (!(measured = calloc(count, sizeof *measured))) {
        message.failed = true;
        status = ERG_FAILED;
    } else if (read_goal(&aim, goal, &message) &&
               copy_figures(measured, figures, count, &message)) {
        *limit_w = measured[erg__goal_choose(aim, measured, count, gpus)].limit_w;
        status = ERG_OK;
    }
    free(measured);
    erg__hand_over(&message, why, why_size);
    return status;
}

static bool check_owners(const erg_gear *gear, const erg_setting *given, erg_buffer *why)
{
    for (int own = OWN_METER; own <= OWN_LIMITS; own++) {
        if (given[own].text && !gear->hook) {
            erg__put_format(why, "'%s' needs a hook", rules[own].name);
            return false;
        }
    }
    for (int bound = MIN_LIMIT; bound <= MAX_LIMIT; bound++)
        if (given[OWN_LIMITS].text && !given[bound].text)
            return erg__setting_refuse(&rules[bound], NULL, why);
    return true;
}

static erg_status open_gear(erg_gear *gear, const erg_setting *given, erg_buffer *why)
{
    const char *gpus = given[GPUS].text ? given[GPUS].text : "all";
    gear->gpus = 1;
    gear->highest_w = rules[MAX_LIMIT].most;
    if (!check_owners(gear, given, why))
        return ERG_INVALID;
    erg_status status = given[OWN_LIMITS].text ? ERG_OK : erg__gear_hold(gear, gpus, why);
    if (status == ERG_OK && !given[OWN_METER].text && !erg__gear_meter(gear, gpus, why))
        return ERG_UNSUPPORTED;
    return status;
}

/* A limit below the maximum may be there to spare a fuse, so only the caller can go above it. */
static bool read_range(erg_loop *loop, const erg_gear *gear, const erg_setting *given,
                       erg_buffer *why)
{
    loop->lowest_w = given[MIN_LIMIT].text ? given[MIN_LIMIT].number : gear->lowest_w;
    loop->highest_w = given[MAX_LIMIT].text ? given[MAX_LIMIT].number : gear->found_w;
    bool top_fits = loop->highest_w >= gear->lowest_w && loop->highest_w <= gear->highest_w;
    if (top_fits && loop->lowest_w >= gear->lowest_w && loop->lowest_w <= loop->highest_w)
        return true;
    erg__put_format(why, "'%s' has to be from ", rules[top_fits ? MIN_LIMIT : MAX_LIMIT].name);
    erg__put_decimal(why, gear->lowest_w, 0);
    erg__put(why, " to ");
    erg__put_decimal(why, top_fits ? loop->highest_w : gear->highest_w, 0);
    erg__put(why, " W here");
    return false;
}

static erg_status start(erg_optimizer *optimizer, const erg_setting *given, erg_buffer *why)
{
    erg_loop *loop = &optimizer->loop;
    loop->search.goal = ERG_DEFAULT_GOAL;
    if (given[GOAL].text && !read_goal(&loop->search.goal, given[GOAL].text, why))
        return ERG_INVALID;
    erg_status status = open_gear(&optimizer->gear, given, why);
    if (status != ERG_OK)
        return status;
    if (!read_range(loop, &optimizer->gear, given, why))
        return ERG_INVALID;
    if (given[PROFILE].text)
        erg__put(&optimizer->profile_path, given[PROFILE].text);
    loop->profile_path = optimizer->profile_path.data;
    loop->rig = erg__gear_rig(&optimizer->gear);
    loop->search.exhaustive = given[EXHAUSTIVE].text != NULL;
    loop->step_w = given[STEP].number;
    loop->least_s = given[MIN_SECONDS].number;
    loop->wait_steps = (int64_t)given[WAIT_STEPS].number;
    loop->warmup_steps = (int64_t)given[WARMUP_STEPS].number;
    loop->profile_steps = (int64_t)given[PROFILE_STEPS].number;
    loop->own_gpus = optimizer->gear.gpus;
    loop->all_gpus = (size_t)given[GPU_COUNT].number;
    why->failed |= optimizer->profile_path.failed;
    return why->failed ? ERG_FAILED : erg__loop_start(loop, why);
}

erg_status erg_optimizer_open(const char *const *options, erg_optimizer_hook hook, void *context,
                              erg_optimizer **optimizer, char *why, size_t why_size)
{
    erg_setting given[SETTING_COUNT];
    erg_optimizer *made = calloc(1, sizeof *made);
    erg_buffer message = {.failed = !made};
    erg_status status = made ? ERG_INVALID : ERG_FAILED;
    if (made && optimizer && erg__settings_read(rules, SETTING_COUNT, options, given, &message)) {
        made->generation = erg__os_generation();
        made->gear = (erg_gear){.hook = hook, .context = context};
        status = start(made, given, &message);
    }
    if (status != ERG_OK)
        erg_optimizer_close(made, NULL, 0);
    if (optimizer)
        *optimizer = status == ERG_OK ? made : NULL;
    erg__hand_over(&message, why, why_size);
    return status;
}

static erg_status drive(erg_optimizer *optimizer, void (*move)(erg_loop *, erg_buffer *), char *why,
                        size_t why_size)
{
    erg_buffer message = {0};
    erg_status status = optimizer ? ERG_FAILED : ERG_INVALID;
    if (optimizer && optimizer->generation != erg__os_generation()) {
        erg__put(&message, "this optimizer belongs to the process that forked this one");
    } else if (optimizer) {
        erg_loop *loop = &optimizer->loop;
        move(loop, &message);
        if (loop->phase == ERG_LOOP_FAILED)
            erg__gear_close(&optimizer->gear, &message);
        else
            status = loop->phase == ERG_LOOP_DONE ? ERG_OK : ERG_TOO_SOON;
        if (status == ERG_OK && loop->joined)
            erg__gear_rest(&optimizer->gear);
    }
    erg__hand_over(&message, why, why_size);
    return status;
}

erg_status erg_optimizer_step(erg_optimizer *optimizer, char *why, size_t why_size)
{
    return drive(optimizer, erg__loop_step, why, why_size);
}

erg_status erg_optimizer_pause(erg_optimizer *optimizer, char *why, size_t why_size)
{
    return drive(optimizer, erg__loop_pause, why, why_size);
}

const char *erg_optimizer_state(const erg_optimizer *optimizer, double *limit_w,
                                int64_t *steps_left)
{
    static const char *const names[] = {"waiting",  "warming", "measuring",
                                        "settling", "done",    "failed"};
    if (!optimizer)
        return names[ERG_LOOP_FAILED];
    const erg_loop *loop = &optimizer->loop;
    bool counts = loop->phase < ERG_LOOP_SETTLING && loop->wanted_steps > loop->steps;
    if (limit_w)
        *limit_w = loop->limit_w;
    if (steps_left)
        *steps_left = counts ? loop->wanted_steps - loop->steps : 0;
    return names[loop->phase];
}

erg_status erg_optimizer_measurement(const erg_optimizer *optimizer, size_t position,
                                     double *figures)
{
    if (!optimizer || !figures)
        return ERG_INVALID;
    if (position >= optimizer->loop.profile.count)
        return ERG_NONE;
    memcpy(figures, &optimizer->loop.profile.measured[position], sizeof(erg_measurement));
    return ERG_OK;
}

erg_status erg_optimizer_close(erg_optimizer *optimizer, char *why, size_t why_size)
{
    erg_buffer message = {0};
    if (optimizer) {
        erg__gear_close(&optimizer->gear, &message);
        erg__buffer_free(&optimizer->loop.cause);
        erg__buffer_free(&optimizer->profile_path);
        free(optimizer);
    }
    erg_status status = message.length || message.failed ? ERG_FAILED : ERG_OK;
    erg__hand_over(&message, why, why_size);
    return status;
}
