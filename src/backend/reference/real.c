/* The reference's ops on floats, from their definitions and the C library's long double functions.
 *
 * Where PyTorch defines an op by a formula whose intermediate rounding shows in the result, as an
 * overflow or as a different whole number, that value is rounded here too. */
#include "backend/reference/element.h"

#include <float.h>
#include <math.h>

static const long double pi = 3.14159265358979323846264338327950288L;

static double narrow(long double value, clbi_precision precision)
{
    const double rounded = clbi_reference_round(value, precision.dtype);
    return precision.flushes && fabs(rounded) < FLT_MIN ? copysign(0, rounded) : rounded;
}

static double larger(double a, double b)
{
    return isnan(a) || a > b ? a : b;
}

static double smaller(double a, double b)
{
    return isnan(a) || a < b ? a : b;
}

static bool needs_flooring(double rest, double divisor)
{
    return rest != 0 && (rest < 0) != (divisor < 0);
}

static double floor_remainder(double a, double b, clbi_precision precision)
{
    const double rest = narrow(fmod(a, b), precision);
    return needs_flooring(rest, b) ? rest + b : rest;
}

/* Python's: take off the remainder, so that the quotient is a whole number but for rounding. */
static double floor_divide(double a, double b, clbi_precision precision)
{
    if (b == 0)
        return a / b;
    const double rest = narrow(fmod(a, b), precision);
    const double truncated = narrow(narrow(a - rest, precision) / b, precision);
    const double quotient = narrow(truncated - needs_flooring(rest, b), precision);
    if (quotient == 0)
        return copysign(0, a / b);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

static double lerp(double start, double end, double weight, clbi_precision precision)
{
    const double span = narrow(end - start, precision);
    return fabs(weight) < 0.5 ? fma(weight, span, start)
                              : fma(narrow(weight - 1, precision), span, end);
}

static long double log_add_exp(long double a, long double b)
{
    if (isinf(a) && a == b)
        return a;
    return a > b ? a + log1pl(expl(b - a)) : b + log1pl(expl(a - b));
}

static long double logit(double x, double eps, clbi_precision precision)
{
    const double highest = narrow(1 - eps, precision);
    long double p = x;
    if (eps >= 0 && (x < eps || x > highest))
        p = x < eps ? eps : highest;
    return p > 0.25 && p < 0.75 ? 2 * atanhl(2 * p - 1) : logl(p / (1 - p));
}

static long double sigmoid(long double x)
{
    return 1 / (1 + expl(-x));
}

static long double gelu_tanh(long double x)
{
    return x * sigmoid(2 * sqrtl(2 / pi) * (x + 0.044715L * x * x * x));
}

static long double softplus(double x, double beta, double threshold, clbi_precision precision)
{
    const double scaled = narrow(x * beta, precision);
    return scaled > threshold ? x : log_add_exp(scaled, 0) / beta;
}

static double hardswish(double x, clbi_precision precision)
{
    return narrow(x * smaller(larger(narrow(x + 3, precision), 0), 6), precision) / 6;
}

static double nan_to_num(const double *x)
{
    if (isinf(x[0]))
        return x[0] > 0 ? x[2] : x[3];
    return isnan(x[0]) ? x[1] : x[0];
}

static long double transcendental(clbi_op op, long double a, long double b)
{
    // clang-format off
    switch (op) {
    case CLB_OP_POW: return powl(a, b);
    case CLB_OP_RSQRT: return 1 / sqrtl(a);
    case CLB_OP_EXP: return expl(a);
    case CLB_OP_EXP2: return exp2l(a);
    case CLB_OP_EXPM1: return expm1l(a);
    case CLB_OP_LOG: return logl(a);
    case CLB_OP_LOG2: return log2l(a);
    case CLB_OP_LOG10: return log10l(a);
    case CLB_OP_LOG1P: return log1pl(a);
    case CLB_OP_LOGADDEXP: return log_add_exp(a, b);
    case CLB_OP_XLOGY: return a == 0 && !isnan(b) ? 0 : a * logl(b);
    case CLB_OP_HYPOT: return hypotl(a, b);

    case CLB_OP_SIN: return sinl(a);
    case CLB_OP_COS: return cosl(a);
    case CLB_OP_TAN: return tanl(a);
    case CLB_OP_ASIN: return asinl(a);
    case CLB_OP_ACOS: return acosl(a);
    case CLB_OP_ATAN: return atanl(a);
    case CLB_OP_ATAN2: return atan2l(a, b);
    case CLB_OP_SINH: return sinhl(a);
    case CLB_OP_COSH: return coshl(a);
    case CLB_OP_TANH: return tanhl(a);
    case CLB_OP_ASINH: return asinhl(a);
    case CLB_OP_ACOSH: return acoshl(a);
    case CLB_OP_ATANH: return atanhl(a);
    case CLB_OP_DEG2RAD: return a * (pi / 180);
    case CLB_OP_RAD2DEG: return a * (180 / pi);

    case CLB_OP_ELU: return a > 0 ? a : b * expm1l(a);
    case CLB_OP_GELU: return a / 2 * erfcl(-a / sqrtl(2));
    case CLB_OP_GELU_TANH: return gelu_tanh(a);
    case CLB_OP_SILU: return a * sigmoid(a);
    case CLB_OP_SIGMOID: return sigmoid(a);
    case CLB_OP_MISH: return a * tanhl(log_add_exp(a, 0));
    default: return clbi_reference_special_op(op, a);
    }
    // clang-format on
}

/* The basic operations run in double. That is exact for float64, and for float32 wide enough that
 * rounding twice does no harm; long double would be neither. */
long double clbi_reference_real_op(clbi_op op, clbi_precision precision, const double *operands)
{
    const double a = operands[0];
    const double b = operands[1];
    const double c = operands[2];
    const double d = operands[3];
    // clang-format off
    switch (op) {
    case CLB_OP_ADD: return a + b;
    case CLB_OP_SUB: return a - b;
    case CLB_OP_MUL: case CLBI_OP_TERM: return a * b;
    case CLB_OP_DIV: return a / b;
    case CLB_OP_FLOOR_DIVIDE: return floor_divide(a, b, precision);
    case CLB_OP_TRUNC_DIVIDE: return trunc(narrow(a / b, precision));
    case CLB_OP_REMAINDER: return floor_remainder(a, b, precision);
    case CLB_OP_FMOD: return fmod(a, b);
    case CLB_OP_NEG: return -a;
    case CLB_OP_ABS: return fabs(a);
    case CLB_OP_SIGN: return (a > 0) - (a < 0);
    case CLB_OP_COPYSIGN: return copysign(a, b);
    case CLB_OP_RECIPROCAL: return 1 / a;
    case CLB_OP_SQUARE: return a * a;
    case CLB_OP_SQRT: return sqrt(a);
    case CLB_OP_LOGIT: return logit(a, b, precision);
    case CLB_OP_LDEXP: return a * narrow(exp2l(b), precision);

    case CLB_OP_FLOOR: return floor(a);
    case CLB_OP_CEIL: return ceil(a);
    case CLB_OP_ROUND: return nearbyint(a);
    case CLB_OP_TRUNC: return trunc(a);
    case CLB_OP_FRAC: return a - trunc(a);
    case CLB_OP_MAXIMUM: case CLB_OP_CLAMP_MIN: return larger(a, b);
    case CLB_OP_MINIMUM: case CLB_OP_CLAMP_MAX: return smaller(a, b);
    case CLB_OP_FMAX: return isnan(b) || a > b ? a : b;
    case CLB_OP_FMIN: return isnan(b) || a < b ? a : b;
    case CLB_OP_CLAMP: case CLB_OP_HARDTANH: return smaller(larger(a, b), c);
    case CLB_OP_LERP: return lerp(a, b, c, precision);
    case CLB_OP_ADDCMUL: return a + narrow(narrow(d * b, precision) * c, precision);
    case CLB_OP_ADDCDIV: return a + narrow(narrow(d * b, precision) / c, precision);
    case CLB_OP_HEAVISIDE: return a == 0 ? b : a > 0;
    case CLB_OP_NAN_TO_NUM: return nan_to_num(operands);
    case CLB_OP_WHERE: return a != 0 ? b : c;
    case CLB_OP_MASKED_FILL: return b != 0 ? c : a;

    case CLB_OP_RELU: return a < 0 ? 0 : a;
    case CLB_OP_LEAKY_RELU: return a > 0 ? a : a * b;
    case CLB_OP_SOFTPLUS: return softplus(a, b, c, precision);
    case CLB_OP_HARDSWISH: return hardswish(a, precision);
    default: return transcendental(op, a, b);
    }
    // clang-format on
}
