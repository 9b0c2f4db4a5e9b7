/* Command lines hold passwords and tokens, so what leaves the machine goes without arguments. */
#ifndef ERG_CORE_REDACT_H
#define ERG_CORE_REDACT_H

#include "core/frame.h"

/* A copy in which every command line is only its program's name, or `denied` where that cannot be
 * told from the arguments. It borrows its other texts, so keep `frame` for as long. NULL if memory
 * has run out. */
const erg_frame *erg__without_arguments(const erg_frame *frame, erg_frame_pool *pool);

#endif
