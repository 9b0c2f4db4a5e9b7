/* What the files of `ergtop tune` share. */
#ifndef ERG_CLI_TUNE_H
#define ERG_CLI_TUNE_H

#include "cli/groups.h"
#include "cli/run.h"
#include "tune/profile.h"

/* Of the runs at one limit. */
typedef struct {
    size_t runs;
    double energy_j, elapsed_s, uncertainty_j; /* sums */
    double score, score_squared;               /* likewise */
} erg_trials;

typedef struct {
    erg_group_flags flags, machine_flags;
    char **command; /* empty with a profile, and for --restore */
    const char *profile_path, *output_path;
    bool as_json, applies, restores;
    uint64_t repeat, gpu_count; /* the last is 0 if it was not given */
    double step_w;
    erg_monitor_options options;
    erg_numbers only;

    erg_rig rig; /* with a profile, only its notices are used */
    erg_hold *hold;
    erg_search search;
    erg_trials trials[ERG_MOST_LIMITS]; /* as the search's `limits_w` */
    bool is_complete, is_applied;
} erg_tune;

/* tune_flags.c */
erg_flag_group erg__tune_group(erg_group_flags *given);
bool erg__tune_read(erg_tune *tune, erg_buffer *why);

/* tune_runs.c. Runs the command until the search is done. Returns 0 or the exit status. */
int erg__tune_measure(erg_tune *tune, erg_runner *runner);

/* NULL for a limit that has had no run. */
const erg_trials *erg__tune_trials(const erg_tune *tune, double limit_w);

/* Whether the best differs from the baseline by no more than runs do: 1, 0 or a reason. */
erg_value erg__tune_within_noise(const erg_tune *tune);

/* tune_report.c and tune_plot.c. There is at least one measurement. */
void erg__put_tune_json(erg_buffer *out, const erg_tune *tune, int status);
void erg__put_tune_text(erg_buffer *out, const erg_tune *tune, bool ascii);
void erg__put_tune_plot(erg_buffer *out, const erg_search *search, bool ascii);

/* 250 W, 262.5 W */
void erg__put_watts(erg_buffer *out, double limit_w);

#endif
