/* One run of the command, in a window of the meter. */
#include "cli/command.h"
#include "cli/run_share.h"
#include "core/arithmetic.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

const char *const erg__methods[3] = {"counter", "integrated", "extrapolated"};

static void read_figures(const erg_result *result, const char *table, size_t row, erg_figures *into)
{
    into->of[ERG_FIGURE_ENERGY] = erg__result_value(result, table, row, "energy_j");
    into->of[ERG_FIGURE_UNCERTAINTY] = erg__result_value(result, table, row, "uncertainty_j");
    into->of[ERG_FIGURE_MEAN_POWER] = erg__result_value(result, table, row, "mean_power_w");
    into->of[ERG_FIGURE_PEAK_POWER] = erg__result_value(result, table, row, "peak_power_w");
    erg_value method = erg__result_value(result, table, row, "method");
    for (int i = 0; erg__known(method) && i < (int)ERG_LENGTH(erg__methods); i++)
        if (strcmp(method.text, erg__methods[i]) == 0)
            into->method = i;
}

static void read_result(const erg_rig *rig, const erg_result *result, erg_run *run)
{
    run->elapsed_s = erg__result_value(result, "total", 0, "elapsed_s").real;
    read_figures(result, "total", 0, &run->total);
    for (size_t i = 0; i < rig->part_count; i++)
        read_figures(result, erg__part_tables[rig->parts[i].kind], rig->parts[i].row,
                     &run->parts[i]);
}

static int out_of_memory(void)
{
    erg__say("out of memory");
    return ERG_EXIT_OWN_FAILURE;
}

static int start(const erg_rig *rig, erg_runner *runner)
{
    erg_buffer why = {0};
    int status = erg__os_runner_start(runner, rig->command, &why);
    if (status != 0)
        erg__say("cannot run '%s': %s", rig->command[0], erg__buffer_text(&why));
    erg__buffer_free(&why);
    return status;
}

/* Frames are looked at while their processes live, as only then can their parents be found. */
static int follow(erg_share *share, erg_window *window, erg_run *run)
{
    erg_rig *rig = share->rig;
    int pause_ms = (int)erg__smaller(erg__seconds(rig->options->interval_ns) / 4 * 1000, 250);
    while (!erg__os_runner_wait(share->runner, pause_ms))
        if (erg__rig_advance(rig))
            erg__share_follow(share);
    erg_window_end(window);
    int64_t end_ns = erg__os_monotonic_ns();
    if (erg__rig_advance(rig) && rig->frame->at_ns <= end_ns)
        erg__share_follow(share);
    run->ending = erg__os_runner_finish(share->runner);

    const erg_result *result;
    if (erg_window_result(window, -1, &result) != ERG_OK)
        return out_of_memory();
    read_result(rig, result, run);
    erg_result_release(result);
    erg__share_finish(share, end_ns, run);
    erg__run_add_up(rig, run);
    return ERG_EXIT_OK;
}

int erg__rig_measure(erg_rig *rig, erg_runner *runner)
{
    erg_run run = {.parts = calloc(rig->part_count + 1, sizeof *run.parts)};
    erg_share share;
    erg_window *window = NULL;
    bool ready = erg__share_begin(&share, rig, runner) && run.parts &&
                 ERG_RESERVE(rig->runs, rig->run_capacity, rig->run_count + 1) &&
                 erg_window_begin(rig->meter, &window) == ERG_OK;
    run.start_wall_ns = erg__os_wall_ns();
    int status = ready ? start(rig, runner) : out_of_memory();
    if (status == ERG_EXIT_OK)
        status = follow(&share, window, &run);
    if (status == ERG_EXIT_OK)
        rig->runs[rig->run_count++] = run;
    else
        free(run.parts);
    erg_window_release(window);
    erg__share_free(&share);
    return status;
}
