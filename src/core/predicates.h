/* Questions about a value that may be missing, in which case the answer is no. */
#ifndef ERG_CORE_PREDICATES_H
#define ERG_CORE_PREDICATES_H

#include "core/slice.h"

static inline bool erg__is_true(erg_value value)
{
    return erg__known(value) && value.integer != 0;
}

static inline bool erg__is_word(erg_value value, const char *word)
{
    return erg__known(value) && strcmp(value.text, word) == 0;
}

/* Of a list of words. */
static inline bool erg__has_word(erg_value words, const char *word)
{
    for (erg_slice rest = erg__slice(erg__known(words) ? words.text : ""); rest.length > 0;)
        if (erg__slice_is(erg__slice_next(&rest, ';'), word))
            return true;
    return false;
}

#endif
