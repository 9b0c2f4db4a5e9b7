/* The report of `ergtop tune`, for people and as JSON. */
#include "cli/tune.h"
#include "core/arithmetic.h"
#include "core/text.h"
#include "export/json_text.h"
#include "tune/restore.h"

#include <string.h>

enum { TEXT_COLUMNS = 80 };

void erg__put_watts(erg_buffer *out, double limit_w)
{
    erg__put_limit(out, erg__rounded(erg__smaller(limit_w, 1e12) * 1000));
}

static double percent_above(double value, double baseline)
{
    return (value / baseline - 1) * 100;
}

/* ---- JSON ---- */

static void put_measurements(erg_buffer *out, const erg_tune *tune)
{
    for (size_t i = 0; i < tune->search.count; i++) {
        erg_measurement one = tune->search.measured[i];
        const erg_trials *trials = erg__tune_trials(tune, one.limit_w);
        erg__json_add_item(out, "{");
        erg__json_add_number(out, "power_limit_w", erg__real(one.limit_w), 3);
        erg__json_add_number(out, "energy_j", erg__real(one.energy_j), 6);
        erg__json_add_number(out, "elapsed_s", erg__real(one.elapsed_s), 9);
        erg__json_add_number(out, "runs",
                             trials ? erg__real((double)trials->runs) : erg__missing(ERG_NONE), 0);
        erg__put_char(out, '}');
    }
}

void erg__put_tune_json(erg_buffer *out, const erg_tune *tune, int status)
{
    const erg_search *search = &tune->search;
    erg_measurement base = search->measured[0], best = search->measured[erg__search_best(search)];
    erg_value noise = erg__tune_within_noise(tune);
    erg__put(out, "{\"schema\":1,\"goal\":\"");
    erg__put_goal(out, search->goal);
    erg__put_char(out, '"');
    erg__json_add_number(out, "power_limit_w", erg__real(best.limit_w), 3);
    erg__json_add_number(out, "baseline_limit_w", erg__real(base.limit_w), 3);
    erg__json_add_number(out, "energy_saved_percent",
                         erg__real((1 - best.energy_j / base.energy_j) * 100), 2);
    erg__json_add_number(out, "time_added_percent",
                         erg__real(percent_above(best.elapsed_s, base.elapsed_s)), 2);
    erg__json_add_key(out, "within_noise");
    erg__put(out, !erg__known(noise) ? "null" : noise.integer ? "true" : "false");
    erg__json_add_bool(out, "complete", tune->is_complete);
    erg__json_add_bool(out, "applied", tune->is_applied);
    erg__json_add_number(out, "exit_code", erg__real(status), 0);
    erg__json_add_number(out, "gpu_count", erg__real((double)search->gpus), 0);
    erg__put(out, ",\"measurements\":[");
    put_measurements(out, tune);
    erg__put(out, "],\"notices\":[");
    for (size_t i = 0; i < tune->rig.notice_count; i++) {
        erg__json_add_item(out, "{");
        erg__json_add_text(out, "status", erg_status_name(tune->rig.notices[i].status));
        erg__json_add_text(out, "message", tune->rig.notices[i].message);
        erg__put_char(out, '}');
    }
    erg__put(out, "],\"missing\":{");
    if (erg__lacks(noise))
        erg__json_add_text(out, "within_noise", erg_status_name(noise.status));
    erg__put(out, "}}\n");
}

/* ---- Text ---- */

static void put_change(erg_buffer *out, double percent)
{
    erg__put(out, percent < 0 ? "-" : "+");
    erg__put_decimal(out, percent < 0 ? -percent : percent, 1);
    erg__put_char(out, '%');
}

static void put_cell(erg_buffer *out, void (*put)(erg_buffer *, double), double value, bool shown)
{
    erg_buffer text = {0};
    if (shown)
        put(&text, value);
    erg__put_format(out, " %9s", erg__buffer_text(&text));
    erg__buffer_free(&text);
}

static void put_table(erg_buffer *out, const erg_tune *tune)
{
    const erg_search *search = &tune->search;
    erg_measurement base = search->measured[0];
    erg__put_format(out, "%10s%10s%10s%10s%10s%10s%s\n", "LIMIT", "TIME", "CHANGE", "ENERGY",
                    "CHANGE", "POWER", tune->profile_path ? "" : "  RUNS");
    for (size_t i = 0; i < search->count; i++) {
        erg_measurement one = search->measured[i];
        const erg_trials *trials = erg__tune_trials(tune, one.limit_w);
        put_cell(out, erg__put_watts, one.limit_w, true);
        put_cell(out, erg__put_seconds, one.elapsed_s, true);
        put_cell(out, put_change, percent_above(one.elapsed_s, base.elapsed_s), i > 0);
        put_cell(out, erg__put_joules, one.energy_j, true);
        put_cell(out, put_change, percent_above(one.energy_j, base.energy_j), i > 0);
        put_cell(out, erg__put_watts,
                 (double)erg__rounded(
                     erg__smaller(one.energy_j / one.elapsed_s / (double)search->gpus, 1e12)),
                 true);
        if (trials)
            erg__put_format(out, "%6d", (int)trials->runs);
        erg__put(out, i == erg__search_best(search) ? "  * best\n" : "\n");
    }
}

static void put_difference(erg_buffer *out, double percent, const char *what)
{
    erg__put_decimal(out, percent < 0 ? -percent : percent, 1);
    erg__put_format(out, "%% %s %s", percent < 0 ? "less" : "more", what);
}

static void put_noise(erg_buffer *out, const erg_tune *tune)
{
    erg_value noise = erg__tune_within_noise(tune);
    erg_goal_kind kind = tune->search.goal.kind;
    if (!erg__known(noise)) {
        erg__put(out, "Without repeated runs, the noise is unknown.\n");
        return;
    }
    erg__put_format(out, "The difference in %s is %s\n",
                    kind == ERG_GOAL_COST   ? "cost, which weighs both,"
                    : kind == ERG_GOAL_TIME ? "time"
                                            : "energy",
                    noise.integer ? "within the noise, so neither is clearly better. Longer runs, "
                                    "or --repeat, may tell."
                                  : "beyond the noise of the runs.");
}

static void put_verdict(erg_buffer *out, const erg_tune *tune)
{
    const erg_search *search = &tune->search;
    erg_measurement base = search->measured[0], best = search->measured[erg__search_best(search)];
    erg__put(out, tune->is_complete ? "Best for " : "Best so far for ");
    erg__put_goal(out, search->goal);
    erg__put(out, ": ");
    erg__put_watts(out, best.limit_w);
    if (best.limit_w == base.limit_w) {
        erg__put(out, search->count > 1 ? ", the highest tried.\n" : ", the only one tried.\n");
        return;
    }
    erg__put(out, ", with ");
    put_difference(out, percent_above(best.energy_j, base.energy_j), "GPU energy and ");
    put_difference(out, percent_above(best.elapsed_s, base.elapsed_s), "time than at ");
    erg__put_watts(out, base.limit_w);
    erg__put(out, ".\n");
    put_noise(out, tune);
}

static void put_wrapped(erg_buffer *out, const char *text)
{
    for (size_t column = 0; *text; text++) {
        size_t next = *text == ' ' ? 1 + strcspn(text + 1, " \n") : 0;
        bool breaks = *text == '\n' || (next && column + next >= TEXT_COLUMNS);
        erg__put_bytes(out, breaks ? "\n" : text, 1);
        column = breaks ? 0 : column + 1;
    }
}

void erg__put_tune_text(erg_buffer *out, const erg_tune *tune, bool ascii)
{
    put_table(out, tune);
    erg__put_char(out, '\n');
    if (tune->search.count > 1) {
        erg__put_tune_plot(out, &tune->search, ascii);
        erg__put_char(out, '\n');
    }
    erg_buffer prose = {0};
    put_verdict(&prose, tune);
    if (tune->is_applied)
        erg__put(&prose, "That limit is now set, and stays.\n");
    else if (tune->is_complete && !tune->applies && erg__search_best(&tune->search) > 0)
        erg__put(&prose, "With --apply, the best limit would stay set.\n");
    for (size_t i = 0; i < tune->rig.notice_count; i++) {
        erg__put(&prose, "note: ");
        erg__put_visible(&prose, tune->rig.notices[i].message, ascii);
        erg__put_char(&prose, '\n');
    }
    put_wrapped(out, erg__buffer_text(&prose));
    erg__buffer_free(&prose);
}
