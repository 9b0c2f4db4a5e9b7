/* An APU's power is that of its whole chip, which the CPU package's counter measures too. A total
 * must have only one of the two. */
#ifndef ERG_CORE_OVERLAP_H
#define ERG_CORE_OVERLAP_H

#include "core/buffer.h"
#include "core/frame.h"

/* Takes a GPU's `power_includes`. */
bool erg__names_cpu(erg_value includes);

static inline bool erg__includes_cpu(const erg_value *gpu)
{
    return erg__names_cpu(gpu[ERG_GPU_POWER_INCLUDES]);
}

/* Whether it has a figure for its power that needs a word of warning. */
static inline bool erg__shares_power(const erg_value *gpu)
{
    return erg__known(gpu[ERG_GPU_POWER_INCLUDES]) && gpu[ERG_GPU_POWER_INCLUDES].text[0] &&
           gpu[ERG_GPU_POWER].status != ERG_UNSUPPORTED;
}

/* Whether a total that has the frame's CPU packages already has this GPU's energy. */
bool erg__is_in_packages(const erg_frame *frame, const erg_value *gpu);

/* What else a shared sensor measures, for the middle of a sentence: "the CPU". */
const char *erg__included_parts(erg_value includes);

/* "GPU 2's power includes the CPU", for such a GPU. */
void erg__put_sharing(erg_buffer *out, const erg_value *gpu);

#endif
