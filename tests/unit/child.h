/* Real processes for the tests to watch, on either system. They end when the test does. */
#ifndef TESTS_CHILD_H
#define TESTS_CHILD_H

#include <stdbool.h>
#include <stdint.h>

/* Its PID, or 0. */
uint32_t child_start(bool spins);
void child_end(uint32_t pid);

/* Negative on failure. */
double child_cpu_time_s(uint32_t pid);

#endif
