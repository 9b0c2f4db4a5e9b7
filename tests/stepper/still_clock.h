/* Replaces the C library's clocks and timed waits for a whole program, its driver included. Time
 * passes only when told to, so minutes take no time and no load can make a deadline pass. */
#ifndef TESTS_STILL_CLOCK_H
#define TESTS_STILL_CLOCK_H

#include <stdint.h>

/* A wait of exactly this length moves the clock and ends. All others last until they are woken. */
#define STILL_CLOCK_PAUSE_NS INT64_C(123000000)

/* Call it before any thread starts. */
void still_clock_stop(void);

/* Both count from the moment that it stopped. */
void still_clock_set(int64_t ns);
int64_t still_clock_now_ns(void);

/* Moves the wall clock alone, as an administrator can. */
void still_clock_step(int64_t seconds);

#endif
