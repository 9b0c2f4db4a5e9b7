/* All that the stand-in needs of the operating system. */
#ifndef STANDIN_OS_H
#define STANDIN_OS_H

#include <stddef.h>
#include <stdint.h>

/* The clock behind Python's time.monotonic_ns() on Linux. */
uint64_t os_monotonic_us(void);
uint64_t os_unix_us(void);
void os_sleep_us(uint64_t duration_us);

void os_lock(void);
void os_unlock(void);

/* Maps an existing file for good, shared and writable. NULL if it is absent or too short. */
void *os_map(const char *path, size_t size);

#endif
