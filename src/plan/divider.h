/* Division by a number that is known before the launch, as a multiply and a shift. */
#ifndef CLBI_PLAN_DIVIDER_H
#define CLBI_PLAN_DIVIDER_H

#include <stdint.h>

/* With B-bit words, n / divisor is (mul_hi(n, magic) + n) >> shift for every n below 2^(B-1). This
 * is the round-up method of Granlund and Montgomery; the spare bit keeps the sum from overflowing.
 */
typedef struct clbi_divider {
    uint64_t magic;
    int shift;
} clbi_divider;

/* `bits` is 32 or 64, and `divisor` is from 1 to 2^(bits-1). */
clbi_divider clbi_divider_make(uint64_t divisor, int bits);

#endif
