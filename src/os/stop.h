/* For commands that run until they are told to stop, and have something to finish then. */
#ifndef ERG_OS_STOP_H
#define ERG_OS_STOP_H

#include <stdbool.h>

/* From now on the first Ctrl-C, SIGTERM or SIGHUP is only noted. A second of its kind ends the
 * program. */
void erg__os_catch_stop(void);

bool erg__os_stop_asked(void);

#endif
