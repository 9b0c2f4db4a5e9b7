#include "report/columns.h"

static const erg_report_column all[] = {
    {ERG_FIGURE_ENERGY, "~ENERGY", "Energy", .rank = 0},
    {ERG_FIGURE_CPU_ENERGY, "~ON CPUS", "Of that on CPUs", .rank = 7},
    {ERG_FIGURE_GPU_HOURS, "GPU-HOURS", "GPU hours", .rank = 1},
    {ERG_FIGURE_HELD_HOURS, "HELD IDLE", "Held but idle", .rank = 3},
    {ERG_FIGURE_COST, "~COST", "Cost", .rank = 2},
    {ERG_FIGURE_CO2E, "~CO2E", "CO2e", .rank = 4},
};

const char erg__lower_bound_note[] =
    "* A lower bound: for some of the time a GPU's energy could not "
    "be shared, as under MIG. That part is unattributed.";

erg_report_columns erg__report_columns(const erg_report *report)
{
    erg_report_columns result = {.total = erg__line_of(report, report->parts, ERG_PART_COUNT)};
    const erg_value *totals = result.total.figures;
    for (size_t i = 0; i < ERG_LENGTH(all); i++) {
        erg_figure figure = all[i].figure, like = figure;
        if (totals[figure].status == ERG_NONE ||
            (figure == ERG_FIGURE_CPU_ENERGY && !erg__known(totals[figure])))
            continue;
        if (figure == ERG_FIGURE_CPU_ENERGY || figure == ERG_FIGURE_HELD_HOURS)
            like = all[i - 1].figure;
        result.columns[result.count] = all[i];
        result.columns[result.count++].scale = erg__scale_for(report, like, totals[like].real);
    }
    return result;
}

erg_value erg__share_percent(const erg_report_columns *columns, const erg_report_line *line)
{
    erg_value part_j = line->figures[ERG_FIGURE_ENERGY];
    double whole_j = columns->total.figures[ERG_FIGURE_ENERGY].real;
    if (!erg__known(part_j))
        return part_j;
    return whole_j > 0 ? erg__real(100 * part_j.real / whole_j) : erg__missing(ERG_NONE);
}

erg_value erg__whole_gpu_j(const erg_report_device *device)
{
    erg_value sum_j = erg__missing(ERG_UNSUPPORTED);
    for (erg_part part = 0; erg__is_included(device) && part < ERG_PART_COUNT; part++)
        erg__add_amount(&sum_j, device->parts[part].amounts[ERG_GPU_J], 1);
    return sum_j;
}
