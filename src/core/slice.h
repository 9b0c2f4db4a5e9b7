/* A stretch of somebody's text, for taking it apart without copying. */
#ifndef ERG_CORE_SLICE_H
#define ERG_CORE_SLICE_H

#include "core/value.h"

#include <string.h>

#define ERG_DIGITS "0123456789"
#define ERG_HEX_DIGITS ERG_DIGITS "abcdef"

typedef struct {
    const char *text;
    size_t length;
} erg_slice;

static inline erg_slice erg__slice(const char *text)
{
    return (erg_slice){text, strlen(text)};
}

/* Takes what comes before the first separator, and that too, off the front. */
erg_slice erg__slice_next(erg_slice *rest, char separator);

/* The same from the back. */
erg_slice erg__slice_last(erg_slice *rest, char separator);

/* Each takes the text off that end, if it is there. */
bool erg__slice_skip(erg_slice *slice, const char *prefix);
bool erg__slice_trim(erg_slice *slice, const char *suffix);

bool erg__slice_is(erg_slice slice, const char *text);

/* Whether it is not empty, and has only these characters. */
bool erg__slice_is_of(erg_slice slice, const char *characters);

/* Copies it, terminated, if it is of these characters and fits whole. */
bool erg__slice_copy(erg_slice slice, const char *characters, char *into, size_t size);

#endif
