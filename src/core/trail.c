#include "core/trail.h"

#include <string.h>

#define SPACING_NS (240 * ERG_NS_PER_MS)
#define USUAL_NS (900 * ERG_NS_PER_MS) /* a second, give or take a late sample */
#define LONGEST_NS (5100 * ERG_NS_PER_MS)

enum { FEW_STEPS = 8 };

static erg_counter look_back(const erg_trail *trail, erg_counter now, uint64_t step)
{
    if (trail->count == 0)
        return (erg_counter){.status = ERG_TOO_SOON};
    size_t at = 0;
    while (at + 1 < trail->count && now.at_ns - trail->marks[at].at_ns < USUAL_NS)
        at++;
    /* Never back into a busy time, or a process that has stopped would seem to go on. */
    while (at + 1 < trail->count && now.at_ns - trail->marks[at + 1].at_ns <= LONGEST_NS &&
           now.count - trail->marks[at + 1].count <= FEW_STEPS * step)
        at++;
    return (erg_counter){ERG_OK, trail->marks[at].count, trail->marks[at].at_ns};
}

erg_counter erg__trail_follow(erg_trail *trail, erg_counter now, uint64_t step)
{
    if (now.status != ERG_OK || now.count < trail->marks[0].count)
        trail->count = 0;
    erg_counter from = look_back(trail, now, step);
    if (now.status == ERG_OK &&
        (trail->count == 0 || now.at_ns - trail->marks[0].at_ns >= SPACING_NS)) {
        trail->count += trail->count < ERG_TRAIL_MARKS;
        memmove(trail->marks + 1, trail->marks, (trail->count - 1) * sizeof *trail->marks);
        trail->marks[0].count = now.count;
        trail->marks[0].at_ns = now.at_ns;
    }
    return from;
}
