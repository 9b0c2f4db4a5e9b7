/* Telling a forked child from its parent, where asking for the PID would cost too much, and leaving
 * it a driver that it can use. */
#ifndef ERG_OS_FORK_H
#define ERG_OS_FORK_H

#include <stdint.h>

/* The same in every call, except that it differs in a child forked after the first. */
uint64_t erg__os_generation(void);

/* A child that is forked while another thread is in a driver finds that driver's locks held for
 * good. So, once the first has been called, fork() waits up to 2 s for the calls that lie between
 * the other two, and new ones wait for the fork. */
void erg__os_guard_forks(void);
void erg__os_driver_enter(void);
void erg__os_driver_leave(void);

#endif
