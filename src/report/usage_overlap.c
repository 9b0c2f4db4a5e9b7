/* An APU's energy, which two sensors measure, counts once: as the CPU packages'. */
#include "core/arithmetic.h"
#include "report/usage_parts.h"

void erg__leave_to_packages(const erg_gpu_uses *uses)
{
    for (size_t i = 0; i < uses->process_count; i++)
        uses->processes[i].is_in_packages = true;
    for (erg_use *use = uses->idle; use <= uses->unseen; use++) {
        use->is_in_packages = true;
        use->amounts[ERG_GPU_J] = use->amounts[ERG_UNREAD_S] = erg__missing(ERG_NONE);
    }
}

/* Returns what that part of the packages could not give. */
static double take(erg_usage *usage, erg_part part, double wanted_j)
{
    for (erg_use *use = usage->uses; use < usage->uses + usage->count; use++) {
        erg_value *energy_j = &use->amounts[ERG_CPU_J];
        if (use->part != part || !erg__known(*energy_j))
            continue;
        double taken_j = erg__smaller(energy_j->real, wanted_j);
        energy_j->real -= taken_j;
        wanted_j -= taken_j;
    }
    return wanted_j;
}

void erg__take_from_packages(erg_usage *usage)
{
    double shares_j = 0;
    for (const erg_use *use = usage->uses; use < usage->uses + usage->count; use++)
        if (use->is_in_packages && erg__known(use->amounts[ERG_GPU_J]))
            shares_j += use->amounts[ERG_GPU_J].real;
    if (shares_j == 0)
        return;
    double lacking_j = take(usage, ERG_PART_IDLE, take(usage, ERG_PART_UNATTRIBUTED, shares_j));
    for (erg_use *use = usage->uses; use < usage->uses + usage->count; use++)
        if (use->is_in_packages && erg__known(use->amounts[ERG_GPU_J]))
            use->amounts[ERG_GPU_J].real *= 1 - lacking_j / shares_j;
}
