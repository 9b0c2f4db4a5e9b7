#include "tune/goal.h"

#include "core/parse.h"
#include "core/slice.h"
#include "core/text.h"

static const char *const names[] = {[ERG_GOAL_COST] = "cost",
                                    [ERG_GOAL_ENERGY] = "energy",
                                    [ERG_GOAL_TIME] = "time",
                                    [ERG_GOAL_SLOWDOWN] = "slowdown"};

static bool has_number(erg_goal_kind kind)
{
    return kind == ERG_GOAL_COST || kind == ERG_GOAL_SLOWDOWN;
}

/* `rest` follows the name. */
static bool read_number(erg_goal *goal, const char *rest)
{
    if (*rest == '\0')
        return goal->kind != ERG_GOAL_SLOWDOWN;
    if (!has_number(goal->kind) || !erg__parse_decimal(rest + 1, &goal->number))
        return false;
    return goal->kind == ERG_GOAL_COST ? goal->number <= 1
                                       : goal->number >= 1 && goal->number <= 1e6;
}

bool erg__goal_parse(erg_goal *goal, const char *text, erg_buffer *why)
{
    const char *takes = "energy, time, cost:ETA or slowdown:FACTOR";
    erg_slice name = {text, strcspn(text, ":")};
    for (size_t i = 0; i < ERG_LENGTH(names); i++) {
        if (!erg__slice_is(name, names[i]))
            continue;
        erg_goal found = {(erg_goal_kind)i, ERG_DEFAULT_GOAL.number};
        if (read_number(&found, text + name.length)) {
            *goal = found;
            return true;
        }
        if (found.kind == ERG_GOAL_COST)
            takes = "cost:ETA with an ETA from 0 (time alone) to 1 (energy alone)";
        if (found.kind == ERG_GOAL_SLOWDOWN)
            takes = "slowdown:FACTOR with a factor from 1 up, such as 1.1 for 10% more time";
    }
    erg__put_format(why, "takes %s, not '", takes);
    erg__put_visible(why, text, false);
    erg__put_char(why, '\'');
    return false;
}

void erg__put_goal(erg_buffer *out, erg_goal goal)
{
    erg__put(out, names[goal.kind]);
    if (!has_number(goal.kind))
        return;
    int decimals = 9;
    for (int64_t digits = (int64_t)(goal.number * 1e9 + 0.5); decimals && digits % 10 == 0;) {
        digits /= 10;
        decimals--;
    }
    erg__put_char(out, ':');
    erg__put_decimal(out, goal.number, decimals);
}

size_t erg__baseline(const erg_measurement *measured, size_t count)
{
    size_t highest = 0;
    for (size_t i = 1; i < count; i++)
        if (measured[i].limit_w > measured[highest].limit_w)
            highest = i;
    return highest;
}

double erg__goal_score(erg_goal goal, erg_measurement measured, double full_power_w)
{
    if (goal.kind == ERG_GOAL_COST)
        return erg__cost_j(goal.number, measured.energy_j, measured.elapsed_s, full_power_w);
    return goal.kind == ERG_GOAL_ENERGY ? measured.energy_j : measured.elapsed_s;
}

size_t erg__goal_choose(erg_goal goal, const erg_measurement *measured, size_t count, size_t gpus)
{
    size_t top = erg__baseline(measured, count), best = goal.kind == ERG_GOAL_SLOWDOWN ? top : 0;
    double full_power_w = measured[top].limit_w * (double)gpus;
    for (size_t i = 0; i < count; i++) {
        double score = erg__goal_score(goal, measured[i], full_power_w);
        if (goal.kind == ERG_GOAL_SLOWDOWN
                ? score <= goal.number * measured[top].elapsed_s &&
                      measured[i].limit_w < measured[best].limit_w
                : score < erg__goal_score(goal, measured[best], full_power_w))
            best = i;
    }
    return best;
}
