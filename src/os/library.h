/* Libraries that few commands need. They are loaded when first used, so the rest do not pay. */
#ifndef ERG_OS_LIBRARY_H
#define ERG_OS_LIBRARY_H

#include "core/buffer.h"

/* A member of a table of functions, typed by the library's own header. */
#define ERG_POINTER_TO(function, member) __typeof__(function) *(member);

typedef struct {
    const char *title;        /* for messages */
    const char *cure;         /* likewise: what to install */
    const char *const *files; /* best first, ending in NULL */
    const char *const *names; /* of its functions, in the table's order */
    size_t count;
    _Atomic(void *) table; /* library.c's */
} erg_library;

/* The table of its functions, which lasts for ever, or NULL with the cause and cure in `why`. Any
 * thread may call it. */
const void *erg__library_functions(erg_library *library, erg_buffer *why);

#endif
