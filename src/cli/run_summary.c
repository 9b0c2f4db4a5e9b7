/* Sums over devices, and means over runs. */
#include "cli/run.h"

#include "core/arithmetic.h"
#include "core/overlap.h"

#include <math.h>
#include <stdlib.h>

bool erg__part_is_in_packages(const erg_rig *rig, const erg_run *run, size_t part)
{
    for (size_t i = 0; erg__names_cpu(rig->parts[part].includes) && i < rig->part_count; i++)
        if (rig->parts[i].kind == ERG_PART_CPU && erg__known(run->parts[i].of[ERG_FIGURE_ENERGY]))
            return true;
    return false;
}

static bool is_included(const erg_rig *rig, const erg_run *run, size_t part)
{
    return erg__known(run->parts[part].of[ERG_FIGURE_ENERGY]) &&
           !erg__part_is_in_packages(rig, run, part);
}

/* Over the devices that `chooser` includes. One reason spoils it. */
static erg_value sum_of(const erg_rig *rig, const erg_run *chooser, const erg_run *run,
                        erg_figure figure)
{
    erg_value sum = erg__missing(ERG_NONE);
    for (size_t i = 0; i < rig->part_count && !erg__is_reason(sum.status); i++) {
        erg_value value = run->parts[i].of[figure];
        if (is_included(rig, chooser, i) && value.status != ERG_NONE)
            sum = erg__known(value) && erg__known(sum) ? erg__real(sum.real + value.real) : value;
    }
    return sum;
}

static erg_status why_nothing(const erg_rig *rig, const erg_run *run)
{
    if (rig->gpu_trouble)
        return rig->gpu_trouble;
    return rig->part_count > 0 ? run->parts[0].of[ERG_FIGURE_ENERGY].status : rig->cpu_trouble;
}

void erg__run_add_up(const erg_rig *rig, erg_run *run)
{
    erg_value *total = run->total.of;
    for (int figure = 0; figure <= ERG_FIGURE_SHARE; figure++)
        total[figure] = sum_of(rig, run, run, figure);
    if (erg__known(total[ERG_FIGURE_ENERGY]))
        return;
    for (int figure = 0; figure <= ERG_FIGURE_PEAK_POWER; figure++)
        total[figure] = erg__missing(why_nothing(rig, run));
    if (!rig->options->rates[ERG_PRICE])
        total[ERG_FIGURE_COST] = erg__missing(ERG_NONE);
    if (!rig->options->rates[ERG_CARBON])
        total[ERG_FIGURE_CO2E] = erg__missing(ERG_NONE);
}

void erg__put_parts(erg_buffer *out, const erg_rig *rig, const erg_run *run, bool included)
{
    static const char *const words[ERG_PART_KINDS] = {"gpu", "cpu", "dram"};
    const char *between = "";
    for (size_t i = 0; i < rig->part_count; i++) {
        if (is_included(rig, run, i) != included || erg__part_is_in_packages(rig, run, i) ||
            erg__part_is_absent(&rig->parts[i], &run->parts[i]))
            continue;
        erg__put_format(out, "%s%s%d", between, words[rig->parts[i].kind], rig->parts[i].number);
        between = ";";
    }
}

size_t erg__runs_counted(const erg_rig *rig)
{
    return rig->run_count -
           (rig->run_count > 1 && rig->runs[rig->run_count - 1].ending.status != 0);
}

/* Takes in the `count`th value. */
static void merge(erg_value *into, erg_value value, size_t count, bool peak)
{
    if (count == 1 || (erg__known(*into) && !erg__known(value)))
        *into = value;
    else if (erg__known(*into))
        into->real = peak ? erg__larger(into->real, value.real)
                          : into->real + (value.real - into->real) / (double)count;
}

static void merge_figures(erg_figures *into, const erg_figures *from, size_t count)
{
    for (int figure = 0; figure < ERG_FIGURE_COUNT; figure++)
        merge(&into->of[figure], from->of[figure], count, figure >= ERG_FIGURE_PEAK_POWER);
    into->method = from->method > into->method ? from->method : into->method;
}

/* Standard deviations of the sample. A total's peak cannot be had for other devices than its own.
 */
static void add_spreads(const erg_rig *rig, erg_run *summary, size_t count)
{
    erg_value energy_j = summary->total.of[ERG_FIGURE_ENERGY];
    double squares_s = 0, squares_j = 0;
    for (const erg_run *run = rig->runs; run < rig->runs + count; run++) {
        squares_s += pow(run->elapsed_s - summary->elapsed_s, 2);
        if (erg__known(energy_j))
            squares_j += pow(sum_of(rig, summary, run, ERG_FIGURE_ENERGY).real - energy_j.real, 2);
        for (size_t i = 0; i < rig->part_count; i++)
            if (is_included(rig, run, i) && !is_included(rig, summary, i))
                summary->total.of[ERG_FIGURE_PEAK_POWER] = summary->parts[i].of[ERG_FIGURE_ENERGY];
    }
    summary->elapsed_spread_s = summary->energy_spread_j = erg__missing(ERG_NONE);
    if (count < 2)
        return;
    summary->elapsed_spread_s = erg__real(sqrt(squares_s / (double)(count - 1)));
    summary->energy_spread_j =
        erg__known(energy_j) ? erg__real(sqrt(squares_j / (double)(count - 1))) : energy_j;
}

bool erg__runs_summarize(const erg_rig *rig, erg_run *summary)
{
    *summary = (erg_run){.ending = rig->runs[rig->run_count - 1].ending,
                         .start_wall_ns = rig->runs[0].start_wall_ns,
                         .parts = calloc(rig->part_count + 1, sizeof *summary->parts)};
    if (!summary->parts)
        return false;
    size_t counted = erg__runs_counted(rig);
    for (size_t count = 1; count <= counted; count++) {
        const erg_run *run = &rig->runs[count - 1];
        summary->elapsed_s += run->elapsed_s / (double)counted;
        merge(&summary->ending.cpu_time_s, run->ending.cpu_time_s, count, false);
        merge_figures(&summary->total, &run->total, count);
        for (size_t i = 0; i < rig->part_count; i++)
            merge_figures(&summary->parts[i], &run->parts[i], count);
    }
    erg__run_add_up(rig, summary);
    add_spreads(rig, summary, counted);
    return true;
}
