/* Where to start the rate of a counter that moves in steps, as CPU time does on Windows. Between
 * two close samples such a counter shows mostly where the steps happened to fall. */
#ifndef ERG_CORE_TRAIL_H
#define ERG_CORE_TRAIL_H

#include "core/sample.h"

enum { ERG_TRAIL_MARKS = 21 };

/* A counter's last few seconds. Zeroed is empty. */
typedef struct {
    struct {
        uint64_t count;
        int64_t at_ns;
    } marks[ERG_TRAIL_MARKS]; /* newest first */
    size_t count;
} erg_trail;

/* Takes a reading, and gives the earlier one that its rate should start from: about a second back,
 * or the reading before if that is older. While that spans only a few steps of `step`, it goes back
 * further, up to five seconds. Too soon at first, and after a failed reading or a fall. */
erg_counter erg__trail_follow(erg_trail *trail, erg_counter now, uint64_t step);

#endif
