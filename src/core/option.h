/* Options as the public functions take them, "name" or "name=value", and their complaints. */
#ifndef ERG_CORE_OPTION_H
#define ERG_CORE_OPTION_H

#include "core/buffer.h"
#include "core/parse.h"

typedef struct {
    char name[64];
    const char *value; /* NULL for a switch */
} erg_option;

erg_option erg__option_split(const char *text);

/* Begins `why` anew with the quoted name, for a complaint to continue. */
void erg__option_blame(const char *name, erg_buffer *why);

/* These continue one and return false, so that a check can end in them. */
bool erg__option_refuse(const char *wanted, const char *value, erg_buffer *why);
bool erg__option_unknown(const erg_nearest *nearest, erg_buffer *why);

/* Hands a message to the caller of a public function, whose `why` may be NULL, and frees it. */
void erg__hand_over(erg_buffer *message, char *why, size_t why_size);

#endif
