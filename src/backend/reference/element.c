/* One op or cast on one element: picks the function for its kind, and holds the float ops that
 * give no float or that work on the encoding. */
#include "backend/reference/element.h"

#include "backend/reference/reference.h"
#include <math.h>

static clbi_bits sign_bit(clb_dtype dtype)
{
    return UINT64_C(1) << (8 * clb_dtype_size(dtype) - 1);
}

static bool is_close(const double *x, clb_dtype dtype)
{
    if (isnan(x[0]) && isnan(x[1]))
        return x[4] != 0;
    const double distance = clbi_reference_round(fabs(x[0] - x[1]), dtype);
    const double relative = clbi_reference_round(fabs(x[2] * x[1]), dtype);
    return x[0] == x[1] ||
           (isfinite(distance) && distance <= clbi_reference_round(x[3] + relative, dtype));
}

static bool test(clbi_op op, clb_dtype dtype, const double *x)
{
    // clang-format off
    switch (op) {
    case CLB_OP_EQ: return x[0] == x[1];
    case CLB_OP_NE: return x[0] != x[1];
    case CLB_OP_LT: return x[0] < x[1];
    case CLB_OP_LE: return x[0] <= x[1];
    case CLB_OP_GT: return x[0] > x[1];
    case CLB_OP_GE: return x[0] >= x[1];
    case CLB_OP_SIGNBIT: return signbit(x[0]);
    case CLB_OP_ISNAN: return isnan(x[0]);
    case CLB_OP_ISINF: return isinf(x[0]);
    case CLB_OP_ISFINITE: return isfinite(x[0]);
    default: return is_close(x, dtype);
    }
    // clang-format on
}

/* Within one sign, the encodings count through the magnitudes in order. */
static clbi_bits next_after(const clbi_bits *bits, const double *x, clb_dtype dtype)
{
    if (isnan(x[0]))
        return bits[0];
    if (isnan(x[1]) || x[0] == x[1])
        return bits[1];
    if (x[0] == 0)
        return (bits[1] & sign_bit(dtype)) | 1;
    return (x[0] < x[1]) == (x[0] > 0) ? bits[0] + 1 : bits[0] - 1;
}

static clbi_bits float_order(clbi_bits bits, double x, clb_dtype dtype)
{
    const clbi_bits top = sign_bit(dtype) - 1;
    const int64_t magnitude = (int64_t)(isnan(x) ? top : bits & top);
    return clbi_number_to_bits(clb_operand_int(x < 0 ? -magnitude : magnitude),
                               dtype == CLB_FLOAT64 ? CLB_INT64 : CLB_INT32);
}

void clbi_reference_decode(double *values, clbi_op op, clb_dtype dtype, const clbi_bits *operands)
{
    const int arity = clbi_op_arity(op);
    for (int i = 0; i < CLBI_MAX_ARITY; i++) {
        const bool is_mask = clbi_op_get(op)->roles[i] == CLBI_ROLE_MASK;
        values[i] = i < arity ? clbi_bits_to_double(operands[i], is_mask ? CLB_BOOL : dtype) : 0;
    }
}

clbi_bits clbi_reference_op(clbi_op op, clb_dtype dtype, const clbi_bits *operands)
{
    if (op == CLBI_OP_BIT_CAST)
        return operands[0];
    if (clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT)
        return clbi_reference_integer_op(op, dtype, operands);

    double x[CLBI_MAX_ARITY];
    clbi_reference_decode(x, op, dtype, operands);
    if (clbi_op_get(op)->rule == CLBI_RULE_TEST)
        return test(op, dtype, x);
    if (op == CLB_OP_NEXTAFTER)
        return next_after(operands, x, dtype);
    if (op == CLBI_OP_FLOAT_ORDER)
        return float_order(operands[0], x[0], dtype);
    const long double exact = clbi_reference_real_op(op, (clbi_precision){dtype, false}, x);
    return clbi_number_to_bits(clb_operand_float(clbi_reference_round(exact, dtype)), dtype);
}

clbi_bits clbi_reference_cast(clbi_bits value, clb_dtype from, clb_dtype to)
{
    return clbi_number_to_bits(clbi_bits_to_number(value, from), to);
}
