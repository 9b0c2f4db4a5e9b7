#include "tune/loop.h"

#include "core/arithmetic.h"
#include "os/os.h"

#include <string.h>

enum { MOST_FAILURES = 4, MANY_INTERRUPTIONS = 3 };

/* The share of `least_s` in which a GPU's clocks and its sensor catch up with a new limit. */
static const double warmup_share = 0.25;

static void enter(erg_loop *loop, erg_loop_phase phase, int64_t steps)
{
    loop->phase = phase;
    loop->steps = 0;
    loop->wanted_steps = steps;
    loop->began_ns = erg__os_monotonic_ns();
}

/* Keeps the first cause. The other ranks hear of it at the next exchange. */
static void note(erg_loop *loop, bool fine, erg_buffer *cause)
{
    if (!fine && !loop->broken)
        erg__put(&loop->cause, erg__buffer_text(cause));
    loop->broken |= !fine;
    erg__buffer_free(cause);
}

static void break_off(erg_loop *loop, const char *words)
{
    erg_buffer cause = {0};
    erg__put(&cause, words);
    note(loop, false, &cause);
}

static void set_limit(erg_loop *loop, double limit_w)
{
    erg_buffer cause = {0};
    note(loop, loop->broken || loop->rig.set(loop->rig.context, limit_w, &cause), &cause);
}

static void end_window(erg_loop *loop, bool cancel)
{
    erg_buffer cause = {0};
    note(loop, loop->rig.end(loop->rig.context, loop->limit_w, cancel, &cause), &cause);
}

/* Combines up to three values over the ranks. False, and failed, if any rank is broken. */
static bool exchange(erg_loop *loop, const char *how, double *values, size_t count)
{
    erg_buffer cause = {0};
    double shared[4] = {loop->broken};
    memcpy(shared + 1, values, count * sizeof *values);
    note(loop, loop->rig.combine(loop->rig.context, how, shared, count + 1, &cause), &cause);
    memcpy(values, shared + 1, count * sizeof *values);
    if (shared[0] > 0)
        break_off(loop, "another rank could not go on");
    if (loop->broken && loop->phase == ERG_LOOP_MEASURING)
        end_window(loop, true);
    if (loop->broken)
        loop->phase = ERG_LOOP_FAILED;
    return !loop->broken;
}

static void choose(erg_loop *loop)
{
    const erg_profile *profile = &loop->profile;
    erg_buffer cause = {0};
    size_t gpus = profile->gpus && !loop->all_gpus ? profile->gpus : loop->search.gpus;
    size_t best = erg__goal_choose(loop->search.goal, profile->measured, profile->count, gpus);
    loop->limit_w = profile->measured[best].limit_w;
    note(loop, loop->rig.choose(loop->rig.context, profile, &loop->limit_w, &cause), &cause);
    if (!(loop->limit_w >= loop->lowest_w && loop->limit_w <= loop->highest_w))
        break_off(loop, "the limit that was chosen is outside the GPUs' range");
}

/* The ranks' files or selectors may differ. The highest of their choices slows none of them. */
static void finish(erg_loop *loop)
{
    double nothing = 0;
    choose(loop);
    if (exchange(loop, "max", &loop->limit_w, 1))
        set_limit(loop, loop->limit_w);
    if (loop->phase != ERG_LOOP_FAILED && exchange(loop, "max", &nothing, 1))
        enter(loop, ERG_LOOP_DONE, 0);
}

static bool plan(erg_loop *loop)
{
    loop->search.limit_count = 0;
    if (!erg__search_span(&loop->search, loop->lowest_w, loop->highest_w, loop->step_w))
        break_off(loop, "'step' is so small that there are over 1024 limits to try");
    else if (!erg__search_next(&loop->search, &loop->limit_w))
        break_off(loop, "no power limit is within the range of every GPU");
    return !loop->broken;
}

static erg_status load_profile(erg_loop *loop, erg_buffer *why)
{
    erg_profile *profile = &loop->profile;
    erg_status status = erg__profile_read(profile, loop->profile_path, why);
    if (status == ERG_GONE)
        erg__buffer_clear(why);
    if (status != ERG_OK)
        return status == ERG_GONE ? ERG_OK : status;
    if (profile->is_partial) {
        erg__put_format(why, "the profile %s is of a search that was cut short",
                        loop->profile_path);
        return ERG_INVALID;
    }
    size_t kept = 0;
    for (size_t i = 0; i < profile->count; i++)
        if (profile->measured[i].limit_w >= loop->lowest_w &&
            profile->measured[i].limit_w <= loop->highest_w)
            profile->measured[kept++] = profile->measured[i];
    if ((profile->count = kept) == 0)
        erg__put_format(why, "the profile %s has no limit from %d to %d W, the range here",
                        loop->profile_path, (int)loop->lowest_w, (int)loop->highest_w);
    return kept > 0 ? ERG_OK : ERG_INVALID;
}

erg_status erg__loop_start(erg_loop *loop, erg_buffer *why)
{
    loop->search.gpus = loop->all_gpus ? loop->all_gpus : loop->own_gpus;
    erg_status status = loop->profile_path ? load_profile(loop, why) : ERG_OK;
    if (status != ERG_OK)
        return status;
    if (plan(loop) && loop->profile.count > 0)
        choose(loop);
    status = loop->broken ? ERG_INVALID : ERG_FAILED;
    set_limit(loop, loop->limit_w);
    enter(loop, loop->profile.count > 0 ? ERG_LOOP_DONE : ERG_LOOP_WAITING, loop->wait_steps);
    erg__put(why, erg__buffer_text(&loop->cause));
    return loop->broken ? status : ERG_OK;
}

/* At the first step rather than the start, when the ranks may not have found each other yet. */
static void join(erg_loop *loop)
{
    enum { RANKS, GPUS, PROFILES };
    double sums[] = {1, (double)loop->own_gpus, loop->profile.count > 0};
    double range[] = {loop->lowest_w, -loop->highest_w};
    loop->joined = true;
    if (!exchange(loop, "sum", sums, 3) || sums[RANKS] == 1 || !exchange(loop, "max", range, 2))
        return;
    loop->search.gpus = loop->all_gpus ? loop->all_gpus : (size_t)sums[GPUS];
    loop->lowest_w = range[0];
    loop->highest_w = -range[1];
    if (sums[PROFILES] == sums[RANKS]) {
        finish(loop);
        return;
    }
    loop->profile.count = 0;
    enter(loop, plan(loop) ? ERG_LOOP_WAITING : ERG_LOOP_FAILED, loop->wait_steps);
}

/* Where the steps have taken too little time, the ranks agree on how many more to take. */
static bool has_lasted(erg_loop *loop, double least_s)
{
    if (loop->steps < loop->wanted_steps || least_s == 0)
        return loop->steps >= loop->wanted_steps;
    double taken_s = erg__seconds(erg__os_monotonic_ns() - loop->began_ns), wanted = 0;
    if (taken_s < least_s)
        wanted = 1 + (double)loop->steps * erg__smaller(least_s / erg__larger(taken_s, 1e-9), 8);
    if (!exchange(loop, "max", &wanted, 1))
        return false;
    loop->wanted_steps = (int64_t)wanted;
    return loop->steps >= loop->wanted_steps;
}

static void begin_trial(erg_loop *loop)
{
    double nothing = 0;
    set_limit(loop, loop->limit_w);
    enter(loop, ERG_LOOP_WARMING, loop->warmup_steps);
    exchange(loop, "max", &nothing, 1);
}

static void begin_window(erg_loop *loop)
{
    erg_buffer cause = {0};
    note(loop, loop->rig.begin(loop->rig.context, loop->limit_w, &cause), &cause);
    /* A window with no energy may have been too short for the sensor. */
    enter(loop, ERG_LOOP_MEASURING, loop->profile_steps << loop->failures);
}

static void record(erg_loop *loop, erg_measurement measurement, erg_buffer *why)
{
    erg_profile *profile = &loop->profile;
    double share = (double)loop->profile_steps / (double)loop->measured_steps;
    measurement.energy_j *= share;
    measurement.elapsed_s *= share;
    erg__search_add(&loop->search, measurement);
    profile->count = loop->search.count;
    profile->gpus = loop->search.gpus;
    memcpy(profile->measured, loop->search.measured, profile->count * sizeof measurement);
    loop->failures = loop->interruptions = 0;
    if (erg__search_next(&loop->search, &loop->limit_w)) {
        begin_trial(loop);
        return;
    }
    if (loop->profile_path)
        erg__profile_write(profile, loop->profile_path, why);
    finish(loop);
}

/* Training goes on under the same limit until every rank's counter has stepped past the window. */
static bool settle(erg_loop *loop, erg_buffer *why)
{
    enum { PENDING, UNKNOWN, ENERGY };
    erg_measurement own = {.limit_w = loop->limit_w};
    bool is_final = loop->broken || loop->rig.read(loop->rig.context, &own);
    bool known = own.energy_j > 0 && own.energy_j < 1e18 && own.elapsed_s > 0;
    double sums[] = {!is_final, !known, known ? own.energy_j : 0};
    if (!exchange(loop, "sum", sums, 3) || sums[PENDING] > 0)
        return false;
    own.energy_j = sums[ENERGY];
    if (sums[UNKNOWN] == 0) {
        if (exchange(loop, "max", &own.elapsed_s, 1))
            record(loop, own, why);
    } else if (++loop->failures < MOST_FAILURES) {
        begin_window(loop);
    } else {
        break_off(loop, "a GPU's energy could not be measured, even over a longer time");
        loop->phase = ERG_LOOP_FAILED;
    }
    return true;
}

/* Whether it has entered another phase. */
static bool advance(erg_loop *loop, erg_buffer *why)
{
    if (loop->phase == ERG_LOOP_WAITING && has_lasted(loop, 0)) {
        begin_trial(loop);
    } else if (loop->phase == ERG_LOOP_WARMING && has_lasted(loop, warmup_share * loop->least_s)) {
        begin_window(loop);
    } else if (loop->phase == ERG_LOOP_MEASURING && has_lasted(loop, loop->least_s)) {
        loop->measured_steps = loop->steps;
        end_window(loop, false);
        enter(loop, ERG_LOOP_SETTLING, 0);
    } else {
        return loop->phase == ERG_LOOP_SETTLING && settle(loop, why);
    }
    return true;
}

static void explain(const erg_loop *loop, erg_buffer *why)
{
    if (loop->phase != ERG_LOOP_FAILED)
        return;
    erg__buffer_clear(why);
    erg__put(why, erg__buffer_text(&loop->cause));
}

void erg__loop_step(erg_loop *loop, erg_buffer *why)
{
    if (!loop->joined)
        join(loop);
    while (advance(loop, why))
        continue;
    loop->steps++;
    explain(loop, why);
}

void erg__loop_pause(erg_loop *loop, erg_buffer *why)
{
    if (loop->phase == ERG_LOOP_MEASURING)
        end_window(loop, true);
    if (loop->phase == ERG_LOOP_WARMING || loop->phase == ERG_LOOP_MEASURING) {
        set_limit(loop, loop->highest_w);
        enter(loop, ERG_LOOP_WAITING, 0);
        if (++loop->interruptions == MANY_INTERRUPTIONS)
            erg__put(why,
                     "the search for a power limit gets nowhere, as each trial is interrupted: "
                     "it needs fewer warm-up and profile steps, or longer epochs");
    }
    explain(loop, why);
}
