/* In place of the maths library's: loading that adds a twentieth to a running monitor's memory.
 * None of these is for NaN, or for numbers beyond 64 bits. */
#ifndef ERG_CORE_ARITHMETIC_H
#define ERG_CORE_ARITHMETIC_H

#include <stdint.h>

static inline double erg__larger(double a, double b)
{
    return a > b ? a : b;
}

static inline double erg__smaller(double a, double b)
{
    return a < b ? a : b;
}

static inline int64_t erg__rounded(double number)
{
    return (int64_t)(number < 0 ? number - 0.5 : number + 0.5);
}

static inline int64_t erg__rounded_up(double number)
{
    return (int64_t)number + (number > (double)(int64_t)number);
}

#endif
