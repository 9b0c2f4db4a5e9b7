/* A figure and its status travel together. Zeroed memory reads as "not read", never as zero. */
#ifndef ERG_CORE_VALUE_H
#define ERG_CORE_VALUE_H

#include "ergtop.h"

#include <stdbool.h>

#define ERG_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define ERG_NS_PER_MS INT64_C(1000000)
#define ERG_NS_PER_S INT64_C(1000000000)
#define ERG_MIB (INT64_C(1) << 20)
#define ERG_GIB (INT64_C(1) << 30)

/* The metric's type says which member holds the value. */
typedef struct {
    erg_status status;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
} erg_value;

static inline erg_value erg__integer(int64_t integer)
{
    return (erg_value){.status = ERG_OK, .integer = integer};
}

static inline erg_value erg__real(double real)
{
    return (erg_value){.status = ERG_OK, .real = real};
}

/* Borrows the text. Rows of a frame take theirs from erg__frame_text instead. */
static inline erg_value erg__text(const char *text)
{
    return (erg_value){.status = ERG_OK, .text = text};
}

static inline erg_value erg__missing(erg_status reason)
{
    return (erg_value){.status = reason};
}

static inline bool erg__known(erg_value value)
{
    return value.status == ERG_OK;
}

/* Whether the status belongs in a "missing" object: not a value, "none" or "not asked for". */
static inline bool erg__is_reason(erg_status status)
{
    return status != ERG_OK && status != ERG_NONE && status != ERG_UNREAD;
}

static inline double erg__seconds(int64_t ns)
{
    return (double)ns / 1e9;
}

/* Two integers as a percentage, or the reason why there is none. */
erg_value erg__percent(erg_value part, erg_value whole);

/* What is left of one integer after another. A part above its whole is an impossible reading. */
erg_value erg__less(erg_value whole, erg_value part);

#endif
