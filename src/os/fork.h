/* Telling a forked child from its parent, where asking for the PID would cost too much. */
#ifndef ERG_OS_FORK_H
#define ERG_OS_FORK_H

#include <stdint.h>

/* The same in every call, except that it differs in a child forked after the first. */
uint64_t erg__os_generation(void);

#endif
