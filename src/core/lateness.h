/* When a monitor counts as held up, as by Ctrl-Z or a frozen container. */
#ifndef ERG_CORE_LATENESS_H
#define ERG_CORE_LATENESS_H

#include "core/frame.h"

/* Whether it came so long after the one before that it cannot stand for the time between. */
static inline bool erg__is_late(const erg_frame *frame, int64_t after_ns)
{
    return frame->interval_ns > 0 && after_ns > 2 * frame->interval_ns + 30 * ERG_NS_PER_S;
}

#endif
