/* Integer arithmetic on sizes, with overflow checks where a user's numbers enter. */
#ifndef CLBI_BASE_ARITHMETIC_H
#define CLBI_BASE_ARITHMETIC_H

#include <stdbool.h>
#include <stdint.h>

/* These return false on overflow, and then leave *result alone. */
static inline bool clbi_checked_add(int64_t *result, int64_t a, int64_t b)
{
    if (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b)
        return false;
    *result = a + b;
    return true;
}

static inline uint64_t clbi_magnitude(int64_t a)
{
    return a < 0 ? 0 - (uint64_t)a : (uint64_t)a;
}

/* A product of INT64_MIN counts as overflow, so that every product can be negated. */
static inline bool clbi_checked_mul(int64_t *result, int64_t a, int64_t b)
{
    if (a != 0 && clbi_magnitude(b) > INT64_MAX / clbi_magnitude(a))
        return false;
    *result = a * b;
    return true;
}

static inline int64_t clbi_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t clbi_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
static inline int64_t clbi_ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

static inline int64_t clbi_round_up(int64_t a, int64_t multiple)
{
    return clbi_ceil_div(a, multiple) * multiple;
}

/* For a, b >= 0. */
static inline int64_t clbi_gcd(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The least power of two from n on, but no more than `limit`, which is one too. */
static inline int64_t clbi_power_of_two_from(int64_t n, int64_t limit)
{
    int64_t power = 1;
    while (power < n && power < limit)
        power *= 2;
    return power;
}

#endif
