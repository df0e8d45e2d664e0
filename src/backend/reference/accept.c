/* Judges a device's result of one op against the op's bound. */
#include "backend/reference/reference.h"

#include "backend/reference/element.h"
#include <float.h>
#include <math.h>

/* One op on one element, and what the device made of it. */
typedef struct trial {
    clbi_op op;
    clb_dtype key_dtype;
    clb_dtype result_dtype;
    const clbi_bits *operands;
    clbi_bits actual;
    bool flushes;
} trial;

static double smallest_normal(clb_dtype dtype)
{
    return dtype == CLB_FLOAT64 ? DBL_MIN : FLT_MIN;
}

static double ulp_at(double value, clb_dtype dtype)
{
    const double magnitude =
        fmin(fmax(fabs(value), smallest_normal(dtype)), clbi_dtype_largest(dtype));
    return ldexp(dtype == CLB_FLOAT64 ? DBL_EPSILON : FLT_EPSILON, ilogb(magnitude));
}

/* These pick between equal values, and PyTorch's pick changes with the element's position. */
static bool gives_either_zero(clbi_op op)
{
    return (op >= CLB_OP_MAXIMUM && op <= CLB_OP_CLAMP_MAX) || op == CLB_OP_HARDTANH ||
           op == CLB_OP_RELU;
}

/* The size of the values whose rounding errors reach the result, where it can exceed the result. */
static double largest_term(const trial *t, const double *x)
{
    const double tiny = smallest_normal(t->key_dtype);
    switch (t->op) {
    case CLB_OP_LERP:
        return fmax(fabs(x[0]), fabs(x[1]));
    case CLB_OP_ADDCMUL:
    case CLB_OP_ADDCDIV:
        return fabs(x[0]); /* the other term is at most this plus the result */
    case CLB_OP_LDEXP:
    case CLB_OP_XLOGY:
        return fabs(x[0]) * tiny; /* a subnormal intermediate value is scaled up */
    case CLB_OP_ELU:
        return fabs(x[1]) * tiny;
    case CLB_OP_SOFTPLUS:
        return x[1] == 0 ? 0 : tiny / fabs(x[1]);
    default:
        return 0;
    }
}

/* An infinity stands for every value from the first one past the largest. */
static long double distance(double actual, long double exact, clb_dtype dtype)
{
    const double largest = clbi_dtype_largest(dtype);
    if (isinf(actual) && (actual < 0) == (exact < 0))
        return largest - fabsl(exact) + ulp_at(largest, dtype);
    return fabsl(actual - exact);
}

static bool accepts_real(double *error_ulp, const trial *t, bool flushes_terms)
{
    const clbi_bound bound = clbi_op_bound(t->op, t->key_dtype);
    const double actual = clbi_bits_to_double(t->actual, t->key_dtype);
    double x[CLBI_MAX_ARITY];
    clbi_reference_decode(x, t->op, t->key_dtype, t->operands);
    long double exact =
        clbi_reference_real_op(t->op, (clbi_precision){t->key_dtype, flushes_terms}, x);
    const double expected = clbi_reference_round(exact, t->key_dtype);
    if (bound.ulp == 0)
        exact = expected;

    *error_ulp = INFINITY;
    const bool zeros_differ = actual == 0 && exact == 0 && !signbit(actual) != !signbit(expected);
    if (zeros_differ && !gives_either_zero(t->op) && bound.absolute == 0 && !t->flushes)
        return false;
    if (actual == expected || (isnan(actual) && isnan(expected))) {
        *error_ulp = 0;
        return true;
    }
    if (isnan(actual) || !isfinite(exact))
        return false;

    const long double error = distance(actual, exact, t->key_dtype);
    const double term = largest_term(t, x);
    const double scale = isfinite(term) ? fmax(term, fabs(expected)) : expected;
    *error_ulp = (double)(error / ulp_at(scale, t->key_dtype));
    if (*error_ulp <= bound.ulp)
        return true;
    const double flushed = t->flushes && (actual == 0 || bound.ulp > 0) ? FLT_MIN : 0;
    if (error >= fmax(bound.absolute, flushed))
        return false;
    *error_ulp = bound.ulp;
    return true;
}

static bool accepts(double *error_ulp, const trial *t, clbi_bits *expected)
{
    *expected = clbi_reference_op(t->op, t->key_dtype, t->operands);
    const bool is_real = clbi_dtype_kind(t->result_dtype) == CLBI_KIND_FLOAT;
    const bool same = t->actual == *expected ||
                      (is_real && isnan(clbi_bits_to_double(t->actual, t->result_dtype)) &&
                       isnan(clbi_bits_to_double(*expected, t->result_dtype)));
    *error_ulp = same ? 0 : INFINITY;
    if (same || !is_real || t->op == CLB_OP_NEXTAFTER || t->op == CLBI_OP_BIT_CAST)
        return same;
    return accepts_real(error_ulp, t, false) || (t->flushes && accepts_real(error_ulp, t, true));
}

/* Tries each choice of the subnormal operands as zeros. */
static bool accepts_flushed(double *error_ulp, const trial *original)
{
    const int arity = clbi_op_arity(original->op);
    double x[CLBI_MAX_ARITY];
    clbi_reference_decode(x, original->op, CLB_FLOAT32, original->operands);
    for (unsigned choice = 1; choice < 1U << arity; choice++) {
        clbi_bits operands[CLBI_MAX_ARITY] = {0};
        for (int i = 0; i < arity; i++) {
            const bool vanishes = (choice >> i & 1) && fabs(x[i]) < FLT_MIN;
            operands[i] = original->operands[i] & (vanishes ? 0x80000000 : UINT64_MAX);
        }
        trial t = *original;
        t.operands = operands;
        double error = 0;
        clbi_bits expected = 0;
        if (accepts(&error, &t, &expected)) {
            *error_ulp = error;
            return true;
        }
    }
    return false;
}

bool clbi_reference_accepts(double *error_ulp, clbi_op op, clb_dtype key_dtype,
                            clb_dtype result_dtype, const clbi_bits *operands, clbi_bits actual,
                            bool keeps_subnormals, clbi_bits *expected)
{
    const bool flushes = !keeps_subnormals && key_dtype == CLB_FLOAT32;
    const trial t = {op, key_dtype, result_dtype, operands, actual, flushes};
    return accepts(error_ulp, &t, expected) || (flushes && accepts_flushed(error_ulp, &t));
}
