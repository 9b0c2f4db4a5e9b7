/* cmocka, with the headers that it needs before it, and what the tests share. */
#ifndef TESTS_TESTING_H
#define TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **unused __attribute__((unused)))

/* A number below `limit` from a seeded sequence that is the same on every machine. */
uint32_t random_below(uint64_t *seed, uint32_t limit);

#endif
