/* Options as the public functions take them: "name" or "name=value". */
#ifndef ERG_API_MONITOR_OPTION_H
#define ERG_API_MONITOR_OPTION_H

#include "core/buffer.h"

typedef struct {
    char name[64];
    const char *value; /* NULL for a switch */
} erg_option;

/* Also begins `why` anew with the quoted name, for a complaint to continue. */
erg_option erg__option_split(const char *text, erg_buffer *why);

#endif
