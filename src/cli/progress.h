/* A progress bar for steps that share the terminal with it, such as runs of the user's command.
 * It comes as whole lines between steps and is never redrawn, so it cannot garble what they
 * print. It appears only if standard error is a terminal. */
#ifndef ERG_CLI_PROGRESS_H
#define ERG_CLI_PROGRESS_H

#include "core/buffer.h"

typedef struct {
    size_t total;
    int64_t started_ns, shown_ns;
} erg_progress;

erg_progress erg__progress_begin(size_t total);

/* After a step. Where steps are quick, most get no line. `detail` is our own text, or empty. */
void erg__progress_step(erg_progress *progress, size_t done, const char *detail);

#endif
