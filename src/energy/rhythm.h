/* When a counter steps, worked out from nothing but which readings differed from the one before.
 * Pure: the caller brings the clock. */
#ifndef ERG_ENERGY_RHYTHM_H
#define ERG_ENERGY_RHYTHM_H

#include "core/value.h"

/* Something happened between these two moments. */
typedef struct {
    int64_t after_ns, by_ns;
} erg_bracket;

static inline int64_t erg__width_ns(erg_bracket bracket)
{
    return bracket.by_ns - bracket.after_ns;
}

static inline int64_t erg__middle_ns(erg_bracket bracket)
{
    return bracket.after_ns + erg__width_ns(bracket) / 2;
}

static inline int64_t erg__earlier(int64_t a_ns, int64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

static inline int64_t erg__later(int64_t a_ns, int64_t b_ns)
{
    return a_ns > b_ns ? a_ns : b_ns;
}

typedef enum {
    ERG_LISTENING, /* polls often, until two steps have been seen well apart */
    ERG_LOCKED,    /* polls around the expected steps */
    ERG_RACING,    /* the counter steps faster than it can be read, so any moment will do */
} erg_rhythm_state;

enum { ERG_RHYTHM_MEMORY = 32 };

/* Zeroed has heard nothing. */
typedef struct {
    erg_rhythm_state state;
    erg_bracket read; /* the latest call */
    int64_t due_ns;   /* when to make the next */
    int64_t lateness_ns;

    struct {
        int64_t number;
        erg_bracket when;
    } steps[ERG_RHYTHM_MEMORY]; /* oldest first */
    size_t count;

    /* Locked: each of those lies within the jitter of a beat whose period is between these two. */
    double shortest_ns, longest_ns;
    int64_t jitter_ns;
    int64_t awaited; /* the number of the step to watch for */
    int doubts;      /* changes in a row that could have come from either of two steps */

    /* Not locked. */
    int64_t listening_since_ns, listening_gap_ns, restless_since_ns, staleness_ns;
    int changes;
} erg_rhythm;

/* Takes a call's times, and whether its value differed from the last; sets `due_ns`. True if the
 * value is new, and it can be told when the counter took it. */
bool erg__rhythm_hear(erg_rhythm *rhythm, erg_bracket read, bool changed, erg_bracket *step);

/* 0 unless locked. */
int64_t erg__rhythm_period_ns(const erg_rhythm *rhythm);

#endif
