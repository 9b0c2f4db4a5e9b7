/* Between usage.c, which follows the energy, and usage_time.c. */
#ifndef ERG_REPORT_USAGE_PARTS_H
#define ERG_REPORT_USAGE_PARTS_H

#include "report/usage.h"

#include <string.h>

/* One GPU's uses in a step. */
typedef struct {
    erg_use *processes;
    size_t process_count;
    erg_use *idle, *unattributed, *unseen;
} erg_gpu_uses;

void erg__share_gpu_time(const erg_gpu_uses *uses, const erg_frame *frame, double seconds);

static inline bool erg__value_is(erg_value value, const char *word)
{
    return erg__known(value) && strcmp(value.text, word) == 0;
}

static inline bool erg__value_is_true(erg_value value)
{
    return erg__known(value) && value.integer;
}

#endif
