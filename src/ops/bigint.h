/* Integers as wide as the range of a double, so that arithmetic on plain numbers can be as exact as
 * Python's in a formula such as (1 << 64) - 1. They are simple rather than fast. */
#ifndef CLBI_OPS_BIGINT_H
#define CLBI_OPS_BIGINT_H

#include "ops/op.h"

/* The width has room for the product of two of the largest values. */
enum { CLBI_BIGINT_LIMBS = 72 };

/* In two's complement, with the lowest limb first. */
typedef struct clbi_bigint {
    uint32_t limb[CLBI_BIGINT_LIMBS];
} clbi_bigint;

/* A float must be finite, and is truncated. */
clbi_bigint clbi_bigint_of(clb_operand number);

/* Returns an integer if int64 or uint64 holds the value. Otherwise it returns the nearest float,
 * which may be infinite. */
clb_operand clbi_bigint_to_number(const clbi_bigint *a);

/* Returns -1, 0 or 1. */
int clbi_bigint_compare(const clbi_bigint *a, const clbi_bigint *b);

/* Whether clbi_bigint_op has this op. It has those of Python's operators that yield an integer. */
bool clbi_bigint_has_op(clbi_op op);

/* The operands must be below 2^1024 in magnitude, and an exponent must not be negative. A unary op
 * ignores `b`. Where Python raises, the result is that of the op on int64. A result that would
 * pass 2^1024 may be any value that also passes it. */
clbi_bigint clbi_bigint_op(clbi_op op, const clbi_bigint *a, const clbi_bigint *b);

/* The double nearest to a/b. `b` must not be 0. */
double clbi_bigint_ratio(const clbi_bigint *a, const clbi_bigint *b);

/* These round to a multiple of 10^-digits, as Python's round() does: the exact value decides, and a
 * tie goes to the even multiple. */
clbi_bigint clbi_bigint_round(const clbi_bigint *a, int64_t digits);
double clbi_round_to_digits(double value, int64_t digits);

#endif
