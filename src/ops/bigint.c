/* Schoolbook arithmetic on integers of a fixed, large width. */
#include "ops/bigint.h"

#include "base/arithmetic.h"

#include <float.h>
#include <math.h>

enum { LIMBS = CLBI_BIGINT_LIMBS, LIMB_BITS = 32, WIDTH = LIMBS * LIMB_BITS };

static const clbi_bigint zero = {{0}};
static const clbi_bigint one = {{1}};

static bool is_negative(const clbi_bigint *a)
{
    return a->limb[LIMBS - 1] >> (LIMB_BITS - 1);
}

/* The limbs go on for ever: with zeros below, and with the sign above. */
static uint32_t limb_at(const clbi_bigint *a, int index)
{
    if (index >= LIMBS)
        return is_negative(a) ? UINT32_MAX : 0;
    return index < 0 ? 0 : a->limb[index];
}

static bool bit_at(const clbi_bigint *a, int index)
{
    return a->limb[index / LIMB_BITS] >> index % LIMB_BITS & 1;
}

static uint64_t lowest_64_bits(const clbi_bigint *a)
{
    return (uint64_t)a->limb[1] << LIMB_BITS | a->limb[0];
}

/* Returns a + b, or a - b as a + ~b + 1. */
static clbi_bigint add_or_subtract(const clbi_bigint *a, const clbi_bigint *b, bool subtracts)
{
    clbi_bigint sum;
    uint64_t carry = subtracts;
    for (int i = 0; i < LIMBS; i++) {
        carry += (uint64_t)a->limb[i] + (subtracts ? ~b->limb[i] : b->limb[i]);
        sum.limb[i] = (uint32_t)carry;
        carry >>= LIMB_BITS;
    }
    return sum;
}

static clbi_bigint add(const clbi_bigint *a, const clbi_bigint *b)
{
    return add_or_subtract(a, b, false);
}

static clbi_bigint subtract(const clbi_bigint *a, const clbi_bigint *b)
{
    return add_or_subtract(a, b, true);
}

static clbi_bigint negate_if(bool negates, const clbi_bigint *a)
{
    return negates ? subtract(&zero, a) : *a;
}

static clbi_bigint absolute(const clbi_bigint *a)
{
    return negate_if(is_negative(a), a);
}

int clbi_bigint_compare(const clbi_bigint *a, const clbi_bigint *b)
{
    if (is_negative(a) != is_negative(b))
        return is_negative(a) ? -1 : 1;
    for (int i = LIMBS - 1; i >= 0; i--)
        if (a->limb[i] != b->limb[i])
            return a->limb[i] < b->limb[i] ? -1 : 1;
    return 0;
}

static bool is_zero(const clbi_bigint *a)
{
    return clbi_bigint_compare(a, &zero) == 0;
}

/* The number of bits in the magnitude. */
static int bit_length(const clbi_bigint *a)
{
    const clbi_bigint size = absolute(a);
    int length = WIDTH;
    while (length > 0 && size.limb[length / LIMB_BITS - 1] == 0)
        length -= LIMB_BITS;
    while (length > 0 && !bit_at(&size, length - 1))
        length--;
    return length;
}

/* Returns the floor of a * 2^count, for a count from -WIDTH to WIDTH. */
static clbi_bigint shift(const clbi_bigint *a, int count)
{
    const int limbs = (count + WIDTH) / LIMB_BITS - LIMBS;
    const int bits = (count + WIDTH) % LIMB_BITS;
    clbi_bigint result;
    for (int i = 0; i < LIMBS; i++) {
        const uint64_t pair =
            (uint64_t)limb_at(a, i - limbs) << LIMB_BITS | limb_at(a, i - limbs - 1);
        result.limb[i] = (uint32_t)(pair >> (LIMB_BITS - bits));
    }
    return result;
}

static clbi_bigint multiply(const clbi_bigint *a, const clbi_bigint *b)
{
    clbi_bigint product = zero;
    for (int i = 0; i < LIMBS; i++) {
        uint64_t carry = 0;
        for (int j = 0; a->limb[i] != 0 && i + j < LIMBS; j++) {
            carry += (uint64_t)a->limb[i] * b->limb[j] + product.limb[i + j];
            product.limb[i + j] = (uint32_t)carry;
            carry >>= LIMB_BITS;
        }
    }
    return product;
}

/* Returns the floor of a/b. The remainder takes the sign of `b`, which must not be 0. */
static clbi_bigint divide(clbi_bigint *remainder, const clbi_bigint *a, const clbi_bigint *b)
{
    const clbi_bigint divisor = absolute(b);
    clbi_bigint rest = absolute(a);
    clbi_bigint quotient = zero;
    for (int bit = bit_length(a) - bit_length(b); bit >= 0; bit--) {
        const clbi_bigint part = shift(&divisor, bit);
        if (clbi_bigint_compare(&rest, &part) >= 0) {
            rest = subtract(&rest, &part);
            quotient.limb[bit / LIMB_BITS] |= UINT32_C(1) << bit % LIMB_BITS;
        }
    }
    const bool signs_differ = is_negative(a) != is_negative(b);
    if (signs_differ && !is_zero(&rest)) {
        quotient = add(&quotient, &one);
        rest = subtract(&divisor, &rest);
    }
    *remainder = negate_if(is_negative(b), &rest);
    return negate_if(signs_differ, &quotient);
}

/* Stops early, with a value that is too large as well, once the result needs over `limit` bits. */
static clbi_bigint power(const clbi_bigint *base, const clbi_bigint *exponent, int limit)
{
    clbi_bigint result = one;
    for (int bit = bit_length(exponent) - 1; bit >= 0 && bit_length(&result) <= limit; bit--) {
        result = multiply(&result, &result);
        if (bit_at(exponent, bit) && bit_length(&result) <= limit)
            result = multiply(&result, base);
    }
    return result;
}

/* Conversions */

clbi_bigint clbi_bigint_of(clb_operand number)
{
    const bool negative = clbi_number_to_double(number) < 0;
    uint64_t size = number.kind == CLB_OPERAND_BOOL ? number.as.b : number.as.u;
    int exponent = 0;
    if (number.kind == CLB_OPERAND_INT)
        size = clbi_magnitude(number.as.i);
    if (number.kind == CLB_OPERAND_FLOAT) {
        size = (uint64_t)ldexp(frexp(fabs(number.as.f), &exponent), DBL_MANT_DIG);
        exponent -= DBL_MANT_DIG;
    }
    clbi_bigint result = {{(uint32_t)size, (uint32_t)(size >> LIMB_BITS)}};
    result = shift(&result, exponent);
    return negate_if(negative, &result);
}

/* Returns the double nearest to a * 2^exponent. Only the top 64 bits are converted, with the last
 * of them set if any bit below is, which is all that rounding needs to know of the rest. */
static double to_double(const clbi_bigint *a, int exponent)
{
    const clbi_bigint size = absolute(a);
    const int dropped = bit_length(a) - 64;
    const clbi_bigint top = shift(&size, -dropped);
    const clbi_bigint kept = shift(&top, dropped);
    const uint64_t bits = lowest_64_bits(&top) | (clbi_bigint_compare(&kept, &size) != 0);
    return ldexp(is_negative(a) ? -(double)bits : (double)bits, dropped + exponent);
}

clb_operand clbi_bigint_to_number(const clbi_bigint *a)
{
    const uint64_t bits = lowest_64_bits(a);
    const clb_operand number = is_negative(a) || bits <= INT64_MAX ? clb_operand_int((int64_t)bits)
                                                                   : clb_operand_uint(bits);
    const clbi_bigint held = clbi_bigint_of(number);
    return clbi_bigint_compare(&held, a) == 0 ? number : clb_operand_float(to_double(a, 0));
}

/* Python's operators */

bool clbi_bigint_has_op(clbi_op op)
{
    return op == CLB_OP_ADD || op == CLB_OP_SUB || op == CLB_OP_MUL || op == CLB_OP_FLOOR_DIVIDE ||
           op == CLB_OP_REMAINDER || op == CLB_OP_POW || op == CLB_OP_NEG || op == CLB_OP_ABS ||
           op == CLB_OP_COPY || (op >= CLB_OP_BITWISE_AND && op <= CLB_OP_BITWISE_RIGHT_SHIFT);
}

static clbi_bigint bitwise(clbi_op op, const clbi_bigint *a, const clbi_bigint *b)
{
    clbi_bigint result;
    for (int i = 0; i < LIMBS; i++) {
        const uint32_t both = a->limb[i] & b->limb[i];
        const uint32_t either = a->limb[i] | b->limb[i];
        result.limb[i] = op == CLB_OP_BITWISE_AND   ? both
                         : op == CLB_OP_BITWISE_OR  ? either
                         : op == CLB_OP_BITWISE_XOR ? either ^ both
                                                    : ~a->limb[i];
    }
    return result;
}

/* Any count that is longer than the operands has the same outcome as the shortest such. */
static int shift_count(const clbi_bigint *count)
{
    const double value = to_double(count, 0);
    return value < 0 || value > DBL_MAX_EXP ? DBL_MAX_EXP : (int)value;
}

clbi_bigint clbi_bigint_op(clbi_op op, const clbi_bigint *a, const clbi_bigint *b)
{
    clbi_bigint remainder = zero;
    switch (op) {
    case CLB_OP_ADD:
        return add(a, b);
    case CLB_OP_SUB:
        return subtract(a, b);
    case CLB_OP_MUL:
        return multiply(a, b);
    case CLB_OP_FLOOR_DIVIDE:
        return is_zero(b) ? zero : divide(&remainder, a, b);
    case CLB_OP_REMAINDER:
        if (!is_zero(b))
            (void)divide(&remainder, a, b);
        return remainder;
    case CLB_OP_POW:
        return power(a, b, DBL_MAX_EXP);
    case CLB_OP_NEG:
        return subtract(&zero, a);
    case CLB_OP_ABS:
        return absolute(a);
    case CLB_OP_COPY:
        return *b;
    case CLB_OP_BITWISE_LEFT_SHIFT:
        return is_negative(b) ? zero : shift(a, shift_count(b));
    case CLB_OP_BITWISE_RIGHT_SHIFT:
        return shift(a, -shift_count(b));
    default:
        return bitwise(op, a, b);
    }
}

/* The quotient is worked out to at least 64 bits, and its last bit is set if it is not exact. */
double clbi_bigint_ratio(const clbi_bigint *a, const clbi_bigint *b)
{
    const int scale = (int)clbi_max(64 + bit_length(b) - bit_length(a), 0);
    const clbi_bigint size = absolute(a);
    const clbi_bigint dividend = shift(&size, scale);
    const clbi_bigint divisor = absolute(b);
    clbi_bigint remainder;
    clbi_bigint quotient = divide(&remainder, &dividend, &divisor);
    quotient.limb[0] |= !is_zero(&remainder);
    const double ratio = to_double(&quotient, -scale);
    return is_negative(a) != is_negative(b) ? -ratio : ratio;
}

/* Rounding to decimal digits */

/* Beyond these, every double stays as it is, or becomes 0. */
enum { MOST_DIGITS = 323, FEWEST_DIGITS = -308 };

static clbi_bigint power_of_ten(int64_t exponent)
{
    const clbi_bigint ten = {{10}};
    const clbi_bigint count = {{(uint32_t)exponent}};
    return power(&ten, &count, WIDTH);
}

/* Returns the integer nearest to a/b, or the even one of two. `b` must be positive. */
static clbi_bigint divide_to_nearest(const clbi_bigint *a, const clbi_bigint *b)
{
    clbi_bigint remainder;
    const clbi_bigint quotient = divide(&remainder, a, b);
    const clbi_bigint twice = shift(&remainder, 1);
    const int order = clbi_bigint_compare(&twice, b);
    return order > 0 || (order == 0 && bit_at(&quotient, 0)) ? add(&quotient, &one) : quotient;
}

clbi_bigint clbi_bigint_round(const clbi_bigint *a, int64_t digits)
{
    if (digits >= 0 || digits < FEWEST_DIGITS)
        return digits >= 0 ? *a : zero;
    const clbi_bigint unit = power_of_ten(-digits);
    const clbi_bigint count = divide_to_nearest(a, &unit);
    return multiply(&count, &unit);
}

double clbi_round_to_digits(double value, int64_t digits)
{
    if (!isfinite(value) || digits > MOST_DIGITS)
        return value;
    if (digits < FEWEST_DIGITS)
        return copysign(0, value);

    /* The value is exactly whole / 2^places. */
    int exponent;
    (void)frexp(value, &exponent);
    const int places = (int)clbi_max(DBL_MANT_DIG - exponent, 0);
    const clbi_bigint whole = clbi_bigint_of(clb_operand_float(ldexp(value, places)));

    const clbi_bigint up = power_of_ten(clbi_max(digits, 0));
    const clbi_bigint down = power_of_ten(clbi_max(-digits, 0));
    const clbi_bigint dividend = multiply(&whole, &up);
    const clbi_bigint divisor = shift(&down, places);
    const clbi_bigint count = divide_to_nearest(&dividend, &divisor);
    const clbi_bigint scaled = multiply(&count, &down);
    return copysign(clbi_bigint_ratio(&scaled, &up), value);
}
