#include "core/overlap.h"

#include "core/slice.h"

static bool names(erg_value words, const char *word)
{
    for (erg_slice rest = erg__slice(erg__known(words) ? words.text : ""); rest.length > 0;)
        if (erg__slice_is(erg__slice_next(&rest, ';'), word))
            return true;
    return false;
}

bool erg__names_cpu(erg_value includes)
{
    return names(includes, "cpu");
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
    if (names(includes, "module"))
        return "the whole module";
    if (names(includes, "other_die"))
        return "the card's other die";
    if (names(includes, "cpu"))
        return names(includes, "cv") ? "the CPU and the vision engines" : "the CPU";
    return names(includes, "cv") ? "the vision engines" : "the SoC's other parts";
}

void erg__put_sharing(erg_buffer *out, const erg_value *gpu)
{
    erg__put_format(out, "GPU %d's power includes %s", (int)gpu[ERG_GPU_INDEX].integer,
                    erg__included_parts(gpu[ERG_GPU_POWER_INCLUDES]));
}
