/* Reading numbers without the locale, and guessing what a mistyped word meant. */
#ifndef ERG_CORE_PARSE_H
#define ERG_CORE_PARSE_H

#include "core/value.h"

/* Each skips blanks, reads a number without a sign, and moves *text past it. Where there is none,
 * or it overflows, they return false. */
bool erg__scan_unsigned(const char **text, uint64_t *number);
bool erg__scan_decimal(const char **text, double *number);

/* The whole text must be the number: "12", or for a decimal also "0.5", ".5" and "5e-2". */
bool erg__parse_unsigned(const char *text, uint64_t *number);
bool erg__parse_decimal(const char *text, double *number);

/* Set `word`, zero the rest, and offer each valid word. `best` is then the likeliest, and
 * `close` says whether it is near enough to be a slip of the hand. */
typedef struct {
    const char *word, *best;
    size_t distance;
    bool close;
} erg_nearest;

void erg__nearest_offer(erg_nearest *nearest, const char *candidate);

#endif
