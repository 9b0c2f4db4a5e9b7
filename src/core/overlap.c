#include "core/overlap.h"

#include "core/predicates.h"

bool erg__names_cpu(erg_value includes)
{
    return erg__has_word(includes, "cpu");
}

bool erg__is_in_packages(const erg_frame *frame, const erg_value *gpu)
{
    for (size_t i = 0; erg__includes_cpu(gpu) && i < erg__rows(frame, ERG_CPUS); i++)
        if (erg__known(erg__row(frame, ERG_CPUS, i)[ERG_CPU_ENERGY]))
            return true;
    return false;
}

const char *erg__included_parts(erg_value includes)
{
    if (erg__has_word(includes, "module"))
        return "the whole module";
    if (erg__has_word(includes, "other_die"))
        return "the card's other die";
    if (erg__has_word(includes, "cpu"))
        return erg__has_word(includes, "cv") ? "the CPU and the vision engines" : "the CPU";
    return erg__has_word(includes, "cv") ? "the vision engines" : "the SoC's other parts";
}

void erg__put_sharing(erg_buffer *out, const erg_value *gpu)
{
    erg__put_format(out, "GPU %d's power includes %s", (int)gpu[ERG_GPU_INDEX].integer,
                    erg__included_parts(gpu[ERG_GPU_POWER_INCLUDES]));
}
