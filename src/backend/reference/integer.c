/* The reference's ops on bools and integers. They run on 64 bits and keep the low ones. */
#include "backend/reference/element.h"

typedef struct integer {
    uint64_t bits; /* sign-extended */
    bool negative;
} integer;

static const integer zero = {0, false};

static integer decode(clbi_bits bits, clb_dtype dtype)
{
    const clb_operand number = clbi_bits_to_number(bits, dtype);
    if (number.kind == CLB_OPERAND_BOOL)
        return (integer){number.as.b, false};
    return (integer){number.as.u, number.kind == CLB_OPERAND_INT && number.as.i < 0};
}

static uint64_t magnitude(integer x)
{
    return x.negative ? 0 - x.bits : x.bits;
}

static bool less(integer a, integer b)
{
    return a.negative != b.negative ? a.negative : a.bits < b.bits;
}

static integer larger(integer a, integer b)
{
    return less(a, b) ? b : a;
}

static integer smaller(integer a, integer b)
{
    return less(b, a) ? b : a;
}

static uint64_t divide(clbi_op op, integer a, integer b)
{
    if (b.bits == 0)
        return 0;
    const bool signs_differ = a.negative != b.negative;
    const uint64_t whole = magnitude(a) / magnitude(b);
    uint64_t quotient = signs_differ ? 0 - whole : whole;
    const bool floors = op == CLB_OP_FLOOR_DIVIDE || op == CLB_OP_REMAINDER;
    if (floors && signs_differ && magnitude(a) % magnitude(b) != 0)
        quotient--;
    return op == CLB_OP_REMAINDER || op == CLB_OP_FMOD ? a.bits - quotient * b.bits : quotient;
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

static uint64_t power(integer base, integer exponent)
{
    if (exponent.negative && magnitude(base) != 1)
        return 0;
    uint64_t result = 1;
    for (int bit = 63; bit >= 0; bit--) {
        result *= result;
        if (magnitude(exponent) >> bit & 1)
            result *= base.bits;
    }
    return result;
}

/* One word of a block. The key is two words, and the counter four. */
static uint64_t philox(uint64_t block, uint64_t draw, uint64_t key, uint64_t word)
{
    uint32_t x[4] = {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)draw,
                     (uint32_t)(draw >> 32)};
    for (uint32_t round = 0; round < 10; round++) {
        const uint64_t first = UINT64_C(0xD2511F53) * x[0];
        const uint64_t second = UINT64_C(0xCD9E8D57) * x[2];
        x[0] = (uint32_t)(second >> 32) ^ x[1] ^ ((uint32_t)key + round * 0x9E3779B9U);
        x[1] = (uint32_t)second;
        x[2] = (uint32_t)(first >> 32) ^ x[3] ^ ((uint32_t)(key >> 32) + round * 0xBB67AE85U);
        x[3] = (uint32_t)first;
    }
    return x[word];
}

static uint64_t shift_right(integer x, uint64_t count)
{
    const uint64_t fill = x.negative ? UINT64_MAX : 0;
    return count < 64 ? ((x.bits ^ fill) >> count) ^ fill : fill;
}

static uint64_t compute(clbi_op op, const integer *x)
{
    const uint64_t a = x[0].bits;
    const uint64_t b = x[1].bits;
    // clang-format off
    switch (op) {
    case CLB_OP_ADD: return a + b;
    case CLB_OP_SUB: return a - b;
    case CLB_OP_MUL: case CLBI_OP_TERM: return a * b;
    case CLB_OP_FLOOR_DIVIDE: case CLB_OP_TRUNC_DIVIDE:
    case CLB_OP_REMAINDER: case CLB_OP_FMOD: return divide(op, x[0], x[1]);
    case CLB_OP_POW: return power(x[0], x[1]);
    case CLBI_OP_GCD: return greatest_common_divisor(magnitude(x[0]), magnitude(x[1]));
    case CLB_OP_NEG: return 0 - a;
    case CLB_OP_ABS: return magnitude(x[0]);
    case CLB_OP_SIGN: return x[0].negative ? UINT64_MAX : a != 0;
    case CLB_OP_SIGNBIT: return x[0].negative;
    case CLB_OP_SQUARE: return a * a;
    case CLB_OP_ADDCMUL: return a + x[3].bits * b * x[2].bits;

    case CLB_OP_MAXIMUM: case CLB_OP_FMAX: case CLB_OP_CLAMP_MIN: return larger(x[0], x[1]).bits;
    case CLB_OP_MINIMUM: case CLB_OP_FMIN: case CLB_OP_CLAMP_MAX: return smaller(x[0], x[1]).bits;
    case CLB_OP_CLAMP: case CLB_OP_HARDTANH: return smaller(larger(x[0], x[1]), x[2]).bits;
    case CLB_OP_RELU: return larger(x[0], zero).bits;
    case CLB_OP_HEAVISIDE: return a == 0 ? b : !x[0].negative;
    case CLB_OP_WHERE: return a ? b : x[2].bits;
    case CLB_OP_MASKED_FILL: return b ? x[2].bits : a;

    case CLB_OP_EQ: return a == b;
    case CLB_OP_NE: case CLB_OP_LOGICAL_XOR: return a != b;
    case CLB_OP_LT: return less(x[0], x[1]);
    case CLB_OP_LE: return !less(x[1], x[0]);
    case CLB_OP_GT: return less(x[1], x[0]);
    case CLB_OP_GE: return !less(x[0], x[1]);

    case CLB_OP_LOGICAL_AND: case CLB_OP_BITWISE_AND: return a & b;
    case CLB_OP_LOGICAL_OR: case CLB_OP_BITWISE_OR: return a | b;
    case CLB_OP_LOGICAL_NOT: return !a;
    case CLB_OP_BITWISE_XOR: return a ^ b;
    case CLB_OP_BITWISE_NOT: return ~a;
    /* A negative count is a huge one here. */
    case CLB_OP_BITWISE_LEFT_SHIFT: return b < 64 ? a << b : 0;
    case CLB_OP_BITWISE_RIGHT_SHIFT: return shift_right(x[0], b);
    case CLBI_OP_RANDOM_BITS: return philox(a, b, x[2].bits, 0) | philox(a, b, x[2].bits, 1) << 32;
    case CLBI_OP_RANDOM_WORD: return philox(a / 4, b, x[2].bits, a % 4);
    default: return 0; /* typing sends no other op here */
    }
    // clang-format on
}

clbi_bits clbi_reference_integer_op(clbi_op op, clb_dtype dtype, const clbi_bits *operands)
{
    integer x[CLBI_MAX_ARITY] = {{0}};
    for (int i = 0; i < clbi_op_arity(op); i++)
        x[i] = decode(operands[i], dtype);
    if (op == CLB_OP_BITWISE_NOT && dtype == CLB_BOOL)
        op = CLB_OP_LOGICAL_NOT;
    return clbi_number_to_bits(clb_operand_uint(compute(op, x)), dtype);
}
