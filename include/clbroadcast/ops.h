/* Element-wise ops. Operands broadcast and promote as in PyTorch. Each op has three forms:
 *
 *     clb_add(&y, x, 2.0)        makes a tensor
 *     clb_add_(x, b)             overwrites its first operand
 *     clb_add_into(dst, a, b)    fills `dst`
 *
 * The forms take tensors, numbers and clb_operand values alike, and evaluate each argument once.
 * docs/ops.md gives each op's dtypes, error bound and keywords.
 */
#ifndef CLBROADCAST_OPS_H
#define CLBROADCAST_OPS_H

#include <clbroadcast/core.h>
#include <clbroadcast/operand.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An op takes one operand unless its comment lists more. One with a default may be left off the
 * end, or passed as clb_operand_none(). */
typedef enum clb_op {
    /* Arithmetic */
    CLB_OP_ADD = 0,          /* a, b */
    CLB_OP_SUB = 1,          /* a, b */
    CLB_OP_MUL = 2,          /* a, b */
    CLB_OP_DIV = 3,          /* a, b */
    CLB_OP_FLOOR_DIVIDE = 4, /* a, b */
    CLB_OP_TRUNC_DIVIDE = 5, /* a, b */
    CLB_OP_REMAINDER = 6,    /* a, b */
    CLB_OP_FMOD = 7,         /* a, b */
    CLB_OP_POW = 8,          /* base, exponent */
    CLB_OP_NEG = 9,
    CLB_OP_ABS = 10,
    CLB_OP_SIGN = 11,
    CLB_OP_SIGNBIT = 12,
    CLB_OP_COPYSIGN = 13, /* magnitude, sign */
    CLB_OP_RECIPROCAL = 14,
    CLB_OP_SQUARE = 15,
    CLB_OP_SQRT = 16,
    CLB_OP_RSQRT = 17,

    /* Exponentials and special functions */
    CLB_OP_EXP = 18,
    CLB_OP_EXP2 = 19,
    CLB_OP_EXPM1 = 20,
    CLB_OP_LOG = 21,
    CLB_OP_LOG2 = 22,
    CLB_OP_LOG10 = 23,
    CLB_OP_LOG1P = 24,
    CLB_OP_LOGADDEXP = 25, /* a, b */
    CLB_OP_XLOGY = 26,     /* x, y */
    CLB_OP_LOGIT = 27,     /* x, eps=None */
    CLB_OP_ERF = 28,
    CLB_OP_ERFC = 29,
    CLB_OP_LGAMMA = 30,
    CLB_OP_HYPOT = 31,     /* a, b */
    CLB_OP_NEXTAFTER = 32, /* x, towards */
    CLB_OP_LDEXP = 33,     /* x, exponent */

    /* Trigonometry */
    CLB_OP_SIN = 34,
    CLB_OP_COS = 35,
    CLB_OP_TAN = 36,
    CLB_OP_ASIN = 37,
    CLB_OP_ACOS = 38,
    CLB_OP_ATAN = 39,
    CLB_OP_ATAN2 = 40, /* y, x */
    CLB_OP_SINH = 41,
    CLB_OP_COSH = 42,
    CLB_OP_TANH = 43,
    CLB_OP_ASINH = 44,
    CLB_OP_ACOSH = 45,
    CLB_OP_ATANH = 46,
    CLB_OP_DEG2RAD = 47,
    CLB_OP_RAD2DEG = 48,

    /* Rounding, limiting and blending */
    CLB_OP_FLOOR = 49,
    CLB_OP_CEIL = 50,
    CLB_OP_ROUND = 51,
    CLB_OP_TRUNC = 52,
    CLB_OP_FRAC = 53,
    CLB_OP_MAXIMUM = 54,    /* a, b */
    CLB_OP_MINIMUM = 55,    /* a, b */
    CLB_OP_FMAX = 56,       /* a, b */
    CLB_OP_FMIN = 57,       /* a, b */
    CLB_OP_CLAMP = 58,      /* x, min=None, max=None */
    CLB_OP_CLAMP_MIN = 59,  /* x, min */
    CLB_OP_CLAMP_MAX = 60,  /* x, max */
    CLB_OP_LERP = 61,       /* start, end, weight */
    CLB_OP_ADDCMUL = 62,    /* x, a, b, value=1 */
    CLB_OP_ADDCDIV = 63,    /* x, a, b, value=1 */
    CLB_OP_HEAVISIDE = 64,  /* x, at_zero */
    CLB_OP_NAN_TO_NUM = 65, /* x, nan=0, posinf=None, neginf=None */

    /* Comparing and choosing */
    CLB_OP_EQ = 66, /* a, b */
    CLB_OP_NE = 67, /* a, b */
    CLB_OP_LT = 68, /* a, b */
    CLB_OP_LE = 69, /* a, b */
    CLB_OP_GT = 70, /* a, b */
    CLB_OP_GE = 71, /* a, b */
    CLB_OP_ISNAN = 72,
    CLB_OP_ISINF = 73,
    CLB_OP_ISFINITE = 74,
    CLB_OP_ISCLOSE = 75,     /* a, b, rtol=1e-5, atol=1e-8, equal_nan=False */
    CLB_OP_WHERE = 76,       /* condition, a, b */
    CLB_OP_MASKED_FILL = 77, /* x, mask, value */

    /* Logic and bits */
    CLB_OP_LOGICAL_AND = 78, /* a, b */
    CLB_OP_LOGICAL_OR = 79,  /* a, b */
    CLB_OP_LOGICAL_XOR = 80, /* a, b */
    CLB_OP_LOGICAL_NOT = 81,
    CLB_OP_BITWISE_AND = 82, /* a, b */
    CLB_OP_BITWISE_OR = 83,  /* a, b */
    CLB_OP_BITWISE_XOR = 84, /* a, b */
    CLB_OP_BITWISE_NOT = 85,
    CLB_OP_BITWISE_LEFT_SHIFT = 86,  /* x, count */
    CLB_OP_BITWISE_RIGHT_SHIFT = 87, /* x, count */

    /* Activations */
    CLB_OP_RELU = 88,
    CLB_OP_LEAKY_RELU = 89, /* x, negative_slope=0.01 */
    CLB_OP_ELU = 90,        /* x, alpha=1 */
    CLB_OP_GELU = 91,
    CLB_OP_GELU_TANH = 92,
    CLB_OP_SILU = 93,
    CLB_OP_SIGMOID = 94,
    CLB_OP_SOFTPLUS = 95, /* x, beta=1, threshold=20 */
    CLB_OP_HARDTANH = 96, /* x, min_val=-1, max_val=1 */
    CLB_OP_HARDSWISH = 97,
    CLB_OP_MISH = 98,

    /* The second operand, in the shape and dtype of the first */
    CLB_OP_COPY = 99,  /* x, source */
    CLB_OP_FILL = 100, /* x, value */
} clb_op;

/* Queues one op. At least one operand must be a tensor, and all tensors must share a context. */
CLB_API clb_status clb_apply(clb_tensor **out, clb_op op, size_t nargs, const clb_operand *args);

/* The same, into `dst`, which must have the result's shape and a dtype of no lower kind (bool <
 * integer < float). It may overlap the operands: they count as read before anything is written. */
CLB_API clb_status clb_apply_into(clb_tensor *dst, clb_op op, size_t nargs,
                                  const clb_operand *args);

/* clb_apply_into with args[0], which must be a tensor, as the destination. */
CLB_API clb_status clb_apply_in_place(clb_op op, size_t nargs, const clb_operand *args);

/* A converted copy. A float becomes an integer by truncating and saturating, and NaN becomes 0.
 * clb_copy_ converts into an existing tensor. */
CLB_API clb_status clb_cast(clb_tensor **out, const clb_tensor *t, clb_dtype dtype);

/* clb_where_(x, condition, other) keeps x where the condition holds, like PyTorch's x.where(). */
static inline clb_status clb_detail_where_(clb_tensor *x, clb_operand condition, clb_operand other)
{
    const clb_operand args[] = {condition, clb_operand_tensor(x), other};
    return clb_apply_into(x, CLB_OP_WHERE, 3, args);
}

#ifdef __cplusplus
}
#endif

// clang-format off
#define clb_add(out, ...) clb_apply(out, CLB_OP_ADD, CLB_ARGS(__VA_ARGS__))
#define clb_add_(...) clb_apply_in_place(CLB_OP_ADD, CLB_ARGS(__VA_ARGS__))
#define clb_add_into(dst, ...) clb_apply_into(dst, CLB_OP_ADD, CLB_ARGS(__VA_ARGS__))
#define clb_sub(out, ...) clb_apply(out, CLB_OP_SUB, CLB_ARGS(__VA_ARGS__))
#define clb_sub_(...) clb_apply_in_place(CLB_OP_SUB, CLB_ARGS(__VA_ARGS__))
#define clb_sub_into(dst, ...) clb_apply_into(dst, CLB_OP_SUB, CLB_ARGS(__VA_ARGS__))
#define clb_mul(out, ...) clb_apply(out, CLB_OP_MUL, CLB_ARGS(__VA_ARGS__))
#define clb_mul_(...) clb_apply_in_place(CLB_OP_MUL, CLB_ARGS(__VA_ARGS__))
#define clb_mul_into(dst, ...) clb_apply_into(dst, CLB_OP_MUL, CLB_ARGS(__VA_ARGS__))
#define clb_div(out, ...) clb_apply(out, CLB_OP_DIV, CLB_ARGS(__VA_ARGS__))
#define clb_div_(...) clb_apply_in_place(CLB_OP_DIV, CLB_ARGS(__VA_ARGS__))
#define clb_div_into(dst, ...) clb_apply_into(dst, CLB_OP_DIV, CLB_ARGS(__VA_ARGS__))
#define clb_floor_divide(out, ...) clb_apply(out, CLB_OP_FLOOR_DIVIDE, CLB_ARGS(__VA_ARGS__))
#define clb_floor_divide_(...) clb_apply_in_place(CLB_OP_FLOOR_DIVIDE, CLB_ARGS(__VA_ARGS__))
#define clb_floor_divide_into(dst, ...) clb_apply_into(dst, CLB_OP_FLOOR_DIVIDE, CLB_ARGS(__VA_ARGS__))
#define clb_trunc_divide(out, ...) clb_apply(out, CLB_OP_TRUNC_DIVIDE, CLB_ARGS(__VA_ARGS__))
#define clb_trunc_divide_(...) clb_apply_in_place(CLB_OP_TRUNC_DIVIDE, CLB_ARGS(__VA_ARGS__))
#define clb_trunc_divide_into(dst, ...) clb_apply_into(dst, CLB_OP_TRUNC_DIVIDE, CLB_ARGS(__VA_ARGS__))
#define clb_remainder(out, ...) clb_apply(out, CLB_OP_REMAINDER, CLB_ARGS(__VA_ARGS__))
#define clb_remainder_(...) clb_apply_in_place(CLB_OP_REMAINDER, CLB_ARGS(__VA_ARGS__))
#define clb_remainder_into(dst, ...) clb_apply_into(dst, CLB_OP_REMAINDER, CLB_ARGS(__VA_ARGS__))
#define clb_fmod(out, ...) clb_apply(out, CLB_OP_FMOD, CLB_ARGS(__VA_ARGS__))
#define clb_fmod_(...) clb_apply_in_place(CLB_OP_FMOD, CLB_ARGS(__VA_ARGS__))
#define clb_fmod_into(dst, ...) clb_apply_into(dst, CLB_OP_FMOD, CLB_ARGS(__VA_ARGS__))
#define clb_pow(out, ...) clb_apply(out, CLB_OP_POW, CLB_ARGS(__VA_ARGS__))
#define clb_pow_(...) clb_apply_in_place(CLB_OP_POW, CLB_ARGS(__VA_ARGS__))
#define clb_pow_into(dst, ...) clb_apply_into(dst, CLB_OP_POW, CLB_ARGS(__VA_ARGS__))
#define clb_neg(out, ...) clb_apply(out, CLB_OP_NEG, CLB_ARGS(__VA_ARGS__))
#define clb_neg_(...) clb_apply_in_place(CLB_OP_NEG, CLB_ARGS(__VA_ARGS__))
#define clb_neg_into(dst, ...) clb_apply_into(dst, CLB_OP_NEG, CLB_ARGS(__VA_ARGS__))
#define clb_abs(out, ...) clb_apply(out, CLB_OP_ABS, CLB_ARGS(__VA_ARGS__))
#define clb_abs_(...) clb_apply_in_place(CLB_OP_ABS, CLB_ARGS(__VA_ARGS__))
#define clb_abs_into(dst, ...) clb_apply_into(dst, CLB_OP_ABS, CLB_ARGS(__VA_ARGS__))
#define clb_sign(out, ...) clb_apply(out, CLB_OP_SIGN, CLB_ARGS(__VA_ARGS__))
#define clb_sign_(...) clb_apply_in_place(CLB_OP_SIGN, CLB_ARGS(__VA_ARGS__))
#define clb_sign_into(dst, ...) clb_apply_into(dst, CLB_OP_SIGN, CLB_ARGS(__VA_ARGS__))
#define clb_signbit(out, ...) clb_apply(out, CLB_OP_SIGNBIT, CLB_ARGS(__VA_ARGS__))
#define clb_signbit_(...) clb_apply_in_place(CLB_OP_SIGNBIT, CLB_ARGS(__VA_ARGS__))
#define clb_signbit_into(dst, ...) clb_apply_into(dst, CLB_OP_SIGNBIT, CLB_ARGS(__VA_ARGS__))
#define clb_copysign(out, ...) clb_apply(out, CLB_OP_COPYSIGN, CLB_ARGS(__VA_ARGS__))
#define clb_copysign_(...) clb_apply_in_place(CLB_OP_COPYSIGN, CLB_ARGS(__VA_ARGS__))
#define clb_copysign_into(dst, ...) clb_apply_into(dst, CLB_OP_COPYSIGN, CLB_ARGS(__VA_ARGS__))
#define clb_reciprocal(out, ...) clb_apply(out, CLB_OP_RECIPROCAL, CLB_ARGS(__VA_ARGS__))
#define clb_reciprocal_(...) clb_apply_in_place(CLB_OP_RECIPROCAL, CLB_ARGS(__VA_ARGS__))
#define clb_reciprocal_into(dst, ...) clb_apply_into(dst, CLB_OP_RECIPROCAL, CLB_ARGS(__VA_ARGS__))
#define clb_square(out, ...) clb_apply(out, CLB_OP_SQUARE, CLB_ARGS(__VA_ARGS__))
#define clb_square_(...) clb_apply_in_place(CLB_OP_SQUARE, CLB_ARGS(__VA_ARGS__))
#define clb_square_into(dst, ...) clb_apply_into(dst, CLB_OP_SQUARE, CLB_ARGS(__VA_ARGS__))
#define clb_sqrt(out, ...) clb_apply(out, CLB_OP_SQRT, CLB_ARGS(__VA_ARGS__))
#define clb_sqrt_(...) clb_apply_in_place(CLB_OP_SQRT, CLB_ARGS(__VA_ARGS__))
#define clb_sqrt_into(dst, ...) clb_apply_into(dst, CLB_OP_SQRT, CLB_ARGS(__VA_ARGS__))
#define clb_rsqrt(out, ...) clb_apply(out, CLB_OP_RSQRT, CLB_ARGS(__VA_ARGS__))
#define clb_rsqrt_(...) clb_apply_in_place(CLB_OP_RSQRT, CLB_ARGS(__VA_ARGS__))
#define clb_rsqrt_into(dst, ...) clb_apply_into(dst, CLB_OP_RSQRT, CLB_ARGS(__VA_ARGS__))
#define clb_exp(out, ...) clb_apply(out, CLB_OP_EXP, CLB_ARGS(__VA_ARGS__))
#define clb_exp_(...) clb_apply_in_place(CLB_OP_EXP, CLB_ARGS(__VA_ARGS__))
#define clb_exp_into(dst, ...) clb_apply_into(dst, CLB_OP_EXP, CLB_ARGS(__VA_ARGS__))
#define clb_exp2(out, ...) clb_apply(out, CLB_OP_EXP2, CLB_ARGS(__VA_ARGS__))
#define clb_exp2_(...) clb_apply_in_place(CLB_OP_EXP2, CLB_ARGS(__VA_ARGS__))
#define clb_exp2_into(dst, ...) clb_apply_into(dst, CLB_OP_EXP2, CLB_ARGS(__VA_ARGS__))
#define clb_expm1(out, ...) clb_apply(out, CLB_OP_EXPM1, CLB_ARGS(__VA_ARGS__))
#define clb_expm1_(...) clb_apply_in_place(CLB_OP_EXPM1, CLB_ARGS(__VA_ARGS__))
#define clb_expm1_into(dst, ...) clb_apply_into(dst, CLB_OP_EXPM1, CLB_ARGS(__VA_ARGS__))
#define clb_log(out, ...) clb_apply(out, CLB_OP_LOG, CLB_ARGS(__VA_ARGS__))
#define clb_log_(...) clb_apply_in_place(CLB_OP_LOG, CLB_ARGS(__VA_ARGS__))
#define clb_log_into(dst, ...) clb_apply_into(dst, CLB_OP_LOG, CLB_ARGS(__VA_ARGS__))
#define clb_log2(out, ...) clb_apply(out, CLB_OP_LOG2, CLB_ARGS(__VA_ARGS__))
#define clb_log2_(...) clb_apply_in_place(CLB_OP_LOG2, CLB_ARGS(__VA_ARGS__))
#define clb_log2_into(dst, ...) clb_apply_into(dst, CLB_OP_LOG2, CLB_ARGS(__VA_ARGS__))
#define clb_log10(out, ...) clb_apply(out, CLB_OP_LOG10, CLB_ARGS(__VA_ARGS__))
#define clb_log10_(...) clb_apply_in_place(CLB_OP_LOG10, CLB_ARGS(__VA_ARGS__))
#define clb_log10_into(dst, ...) clb_apply_into(dst, CLB_OP_LOG10, CLB_ARGS(__VA_ARGS__))
#define clb_log1p(out, ...) clb_apply(out, CLB_OP_LOG1P, CLB_ARGS(__VA_ARGS__))
#define clb_log1p_(...) clb_apply_in_place(CLB_OP_LOG1P, CLB_ARGS(__VA_ARGS__))
#define clb_log1p_into(dst, ...) clb_apply_into(dst, CLB_OP_LOG1P, CLB_ARGS(__VA_ARGS__))
#define clb_logaddexp(out, ...) clb_apply(out, CLB_OP_LOGADDEXP, CLB_ARGS(__VA_ARGS__))
#define clb_logaddexp_(...) clb_apply_in_place(CLB_OP_LOGADDEXP, CLB_ARGS(__VA_ARGS__))
#define clb_logaddexp_into(dst, ...) clb_apply_into(dst, CLB_OP_LOGADDEXP, CLB_ARGS(__VA_ARGS__))
#define clb_xlogy(out, ...) clb_apply(out, CLB_OP_XLOGY, CLB_ARGS(__VA_ARGS__))
#define clb_xlogy_(...) clb_apply_in_place(CLB_OP_XLOGY, CLB_ARGS(__VA_ARGS__))
#define clb_xlogy_into(dst, ...) clb_apply_into(dst, CLB_OP_XLOGY, CLB_ARGS(__VA_ARGS__))
#define clb_logit(out, ...) clb_apply(out, CLB_OP_LOGIT, CLB_ARGS(__VA_ARGS__))
#define clb_logit_(...) clb_apply_in_place(CLB_OP_LOGIT, CLB_ARGS(__VA_ARGS__))
#define clb_logit_into(dst, ...) clb_apply_into(dst, CLB_OP_LOGIT, CLB_ARGS(__VA_ARGS__))
#define clb_erf(out, ...) clb_apply(out, CLB_OP_ERF, CLB_ARGS(__VA_ARGS__))
#define clb_erf_(...) clb_apply_in_place(CLB_OP_ERF, CLB_ARGS(__VA_ARGS__))
#define clb_erf_into(dst, ...) clb_apply_into(dst, CLB_OP_ERF, CLB_ARGS(__VA_ARGS__))
#define clb_erfc(out, ...) clb_apply(out, CLB_OP_ERFC, CLB_ARGS(__VA_ARGS__))
#define clb_erfc_(...) clb_apply_in_place(CLB_OP_ERFC, CLB_ARGS(__VA_ARGS__))
#define clb_erfc_into(dst, ...) clb_apply_into(dst, CLB_OP_ERFC, CLB_ARGS(__VA_ARGS__))
#define clb_lgamma(out, ...) clb_apply(out, CLB_OP_LGAMMA, CLB_ARGS(__VA_ARGS__))
#define clb_lgamma_(...) clb_apply_in_place(CLB_OP_LGAMMA, CLB_ARGS(__VA_ARGS__))
#define clb_lgamma_into(dst, ...) clb_apply_into(dst, CLB_OP_LGAMMA, CLB_ARGS(__VA_ARGS__))
#define clb_hypot(out, ...) clb_apply(out, CLB_OP_HYPOT, CLB_ARGS(__VA_ARGS__))
#define clb_hypot_(...) clb_apply_in_place(CLB_OP_HYPOT, CLB_ARGS(__VA_ARGS__))
#define clb_hypot_into(dst, ...) clb_apply_into(dst, CLB_OP_HYPOT, CLB_ARGS(__VA_ARGS__))
#define clb_nextafter(out, ...) clb_apply(out, CLB_OP_NEXTAFTER, CLB_ARGS(__VA_ARGS__))
#define clb_nextafter_(...) clb_apply_in_place(CLB_OP_NEXTAFTER, CLB_ARGS(__VA_ARGS__))
#define clb_nextafter_into(dst, ...) clb_apply_into(dst, CLB_OP_NEXTAFTER, CLB_ARGS(__VA_ARGS__))
#define clb_ldexp(out, ...) clb_apply(out, CLB_OP_LDEXP, CLB_ARGS(__VA_ARGS__))
#define clb_ldexp_(...) clb_apply_in_place(CLB_OP_LDEXP, CLB_ARGS(__VA_ARGS__))
#define clb_ldexp_into(dst, ...) clb_apply_into(dst, CLB_OP_LDEXP, CLB_ARGS(__VA_ARGS__))
#define clb_sin(out, ...) clb_apply(out, CLB_OP_SIN, CLB_ARGS(__VA_ARGS__))
#define clb_sin_(...) clb_apply_in_place(CLB_OP_SIN, CLB_ARGS(__VA_ARGS__))
#define clb_sin_into(dst, ...) clb_apply_into(dst, CLB_OP_SIN, CLB_ARGS(__VA_ARGS__))
#define clb_cos(out, ...) clb_apply(out, CLB_OP_COS, CLB_ARGS(__VA_ARGS__))
#define clb_cos_(...) clb_apply_in_place(CLB_OP_COS, CLB_ARGS(__VA_ARGS__))
#define clb_cos_into(dst, ...) clb_apply_into(dst, CLB_OP_COS, CLB_ARGS(__VA_ARGS__))
#define clb_tan(out, ...) clb_apply(out, CLB_OP_TAN, CLB_ARGS(__VA_ARGS__))
#define clb_tan_(...) clb_apply_in_place(CLB_OP_TAN, CLB_ARGS(__VA_ARGS__))
#define clb_tan_into(dst, ...) clb_apply_into(dst, CLB_OP_TAN, CLB_ARGS(__VA_ARGS__))
#define clb_asin(out, ...) clb_apply(out, CLB_OP_ASIN, CLB_ARGS(__VA_ARGS__))
#define clb_asin_(...) clb_apply_in_place(CLB_OP_ASIN, CLB_ARGS(__VA_ARGS__))
#define clb_asin_into(dst, ...) clb_apply_into(dst, CLB_OP_ASIN, CLB_ARGS(__VA_ARGS__))
#define clb_acos(out, ...) clb_apply(out, CLB_OP_ACOS, CLB_ARGS(__VA_ARGS__))
#define clb_acos_(...) clb_apply_in_place(CLB_OP_ACOS, CLB_ARGS(__VA_ARGS__))
#define clb_acos_into(dst, ...) clb_apply_into(dst, CLB_OP_ACOS, CLB_ARGS(__VA_ARGS__))
#define clb_atan(out, ...) clb_apply(out, CLB_OP_ATAN, CLB_ARGS(__VA_ARGS__))
#define clb_atan_(...) clb_apply_in_place(CLB_OP_ATAN, CLB_ARGS(__VA_ARGS__))
#define clb_atan_into(dst, ...) clb_apply_into(dst, CLB_OP_ATAN, CLB_ARGS(__VA_ARGS__))
#define clb_atan2(out, ...) clb_apply(out, CLB_OP_ATAN2, CLB_ARGS(__VA_ARGS__))
#define clb_atan2_(...) clb_apply_in_place(CLB_OP_ATAN2, CLB_ARGS(__VA_ARGS__))
#define clb_atan2_into(dst, ...) clb_apply_into(dst, CLB_OP_ATAN2, CLB_ARGS(__VA_ARGS__))
#define clb_sinh(out, ...) clb_apply(out, CLB_OP_SINH, CLB_ARGS(__VA_ARGS__))
#define clb_sinh_(...) clb_apply_in_place(CLB_OP_SINH, CLB_ARGS(__VA_ARGS__))
#define clb_sinh_into(dst, ...) clb_apply_into(dst, CLB_OP_SINH, CLB_ARGS(__VA_ARGS__))
#define clb_cosh(out, ...) clb_apply(out, CLB_OP_COSH, CLB_ARGS(__VA_ARGS__))
#define clb_cosh_(...) clb_apply_in_place(CLB_OP_COSH, CLB_ARGS(__VA_ARGS__))
#define clb_cosh_into(dst, ...) clb_apply_into(dst, CLB_OP_COSH, CLB_ARGS(__VA_ARGS__))
#define clb_tanh(out, ...) clb_apply(out, CLB_OP_TANH, CLB_ARGS(__VA_ARGS__))
#define clb_tanh_(...) clb_apply_in_place(CLB_OP_TANH, CLB_ARGS(__VA_ARGS__))
#define clb_tanh_into(dst, ...) clb_apply_into(dst, CLB_OP_TANH, CLB_ARGS(__VA_ARGS__))
#define clb_asinh(out, ...) clb_apply(out, CLB_OP_ASINH, CLB_ARGS(__VA_ARGS__))
#define clb_asinh_(...) clb_apply_in_place(CLB_OP_ASINH, CLB_ARGS(__VA_ARGS__))
#define clb_asinh_into(dst, ...) clb_apply_into(dst, CLB_OP_ASINH, CLB_ARGS(__VA_ARGS__))
#define clb_acosh(out, ...) clb_apply(out, CLB_OP_ACOSH, CLB_ARGS(__VA_ARGS__))
#define clb_acosh_(...) clb_apply_in_place(CLB_OP_ACOSH, CLB_ARGS(__VA_ARGS__))
#define clb_acosh_into(dst, ...) clb_apply_into(dst, CLB_OP_ACOSH, CLB_ARGS(__VA_ARGS__))
#define clb_atanh(out, ...) clb_apply(out, CLB_OP_ATANH, CLB_ARGS(__VA_ARGS__))
#define clb_atanh_(...) clb_apply_in_place(CLB_OP_ATANH, CLB_ARGS(__VA_ARGS__))
#define clb_atanh_into(dst, ...) clb_apply_into(dst, CLB_OP_ATANH, CLB_ARGS(__VA_ARGS__))
#define clb_deg2rad(out, ...) clb_apply(out, CLB_OP_DEG2RAD, CLB_ARGS(__VA_ARGS__))
#define clb_deg2rad_(...) clb_apply_in_place(CLB_OP_DEG2RAD, CLB_ARGS(__VA_ARGS__))
#define clb_deg2rad_into(dst, ...) clb_apply_into(dst, CLB_OP_DEG2RAD, CLB_ARGS(__VA_ARGS__))
#define clb_rad2deg(out, ...) clb_apply(out, CLB_OP_RAD2DEG, CLB_ARGS(__VA_ARGS__))
#define clb_rad2deg_(...) clb_apply_in_place(CLB_OP_RAD2DEG, CLB_ARGS(__VA_ARGS__))
#define clb_rad2deg_into(dst, ...) clb_apply_into(dst, CLB_OP_RAD2DEG, CLB_ARGS(__VA_ARGS__))
#define clb_floor(out, ...) clb_apply(out, CLB_OP_FLOOR, CLB_ARGS(__VA_ARGS__))
#define clb_floor_(...) clb_apply_in_place(CLB_OP_FLOOR, CLB_ARGS(__VA_ARGS__))
#define clb_floor_into(dst, ...) clb_apply_into(dst, CLB_OP_FLOOR, CLB_ARGS(__VA_ARGS__))
#define clb_ceil(out, ...) clb_apply(out, CLB_OP_CEIL, CLB_ARGS(__VA_ARGS__))
#define clb_ceil_(...) clb_apply_in_place(CLB_OP_CEIL, CLB_ARGS(__VA_ARGS__))
#define clb_ceil_into(dst, ...) clb_apply_into(dst, CLB_OP_CEIL, CLB_ARGS(__VA_ARGS__))
#define clb_round(out, ...) clb_apply(out, CLB_OP_ROUND, CLB_ARGS(__VA_ARGS__))
#define clb_round_(...) clb_apply_in_place(CLB_OP_ROUND, CLB_ARGS(__VA_ARGS__))
#define clb_round_into(dst, ...) clb_apply_into(dst, CLB_OP_ROUND, CLB_ARGS(__VA_ARGS__))
#define clb_trunc(out, ...) clb_apply(out, CLB_OP_TRUNC, CLB_ARGS(__VA_ARGS__))
#define clb_trunc_(...) clb_apply_in_place(CLB_OP_TRUNC, CLB_ARGS(__VA_ARGS__))
#define clb_trunc_into(dst, ...) clb_apply_into(dst, CLB_OP_TRUNC, CLB_ARGS(__VA_ARGS__))
#define clb_frac(out, ...) clb_apply(out, CLB_OP_FRAC, CLB_ARGS(__VA_ARGS__))
#define clb_frac_(...) clb_apply_in_place(CLB_OP_FRAC, CLB_ARGS(__VA_ARGS__))
#define clb_frac_into(dst, ...) clb_apply_into(dst, CLB_OP_FRAC, CLB_ARGS(__VA_ARGS__))
#define clb_maximum(out, ...) clb_apply(out, CLB_OP_MAXIMUM, CLB_ARGS(__VA_ARGS__))
#define clb_maximum_(...) clb_apply_in_place(CLB_OP_MAXIMUM, CLB_ARGS(__VA_ARGS__))
#define clb_maximum_into(dst, ...) clb_apply_into(dst, CLB_OP_MAXIMUM, CLB_ARGS(__VA_ARGS__))
#define clb_minimum(out, ...) clb_apply(out, CLB_OP_MINIMUM, CLB_ARGS(__VA_ARGS__))
#define clb_minimum_(...) clb_apply_in_place(CLB_OP_MINIMUM, CLB_ARGS(__VA_ARGS__))
#define clb_minimum_into(dst, ...) clb_apply_into(dst, CLB_OP_MINIMUM, CLB_ARGS(__VA_ARGS__))
#define clb_fmax(out, ...) clb_apply(out, CLB_OP_FMAX, CLB_ARGS(__VA_ARGS__))
#define clb_fmax_(...) clb_apply_in_place(CLB_OP_FMAX, CLB_ARGS(__VA_ARGS__))
#define clb_fmax_into(dst, ...) clb_apply_into(dst, CLB_OP_FMAX, CLB_ARGS(__VA_ARGS__))
#define clb_fmin(out, ...) clb_apply(out, CLB_OP_FMIN, CLB_ARGS(__VA_ARGS__))
#define clb_fmin_(...) clb_apply_in_place(CLB_OP_FMIN, CLB_ARGS(__VA_ARGS__))
#define clb_fmin_into(dst, ...) clb_apply_into(dst, CLB_OP_FMIN, CLB_ARGS(__VA_ARGS__))
#define clb_clamp(out, ...) clb_apply(out, CLB_OP_CLAMP, CLB_ARGS(__VA_ARGS__))
#define clb_clamp_(...) clb_apply_in_place(CLB_OP_CLAMP, CLB_ARGS(__VA_ARGS__))
#define clb_clamp_into(dst, ...) clb_apply_into(dst, CLB_OP_CLAMP, CLB_ARGS(__VA_ARGS__))
#define clb_clamp_min(out, ...) clb_apply(out, CLB_OP_CLAMP_MIN, CLB_ARGS(__VA_ARGS__))
#define clb_clamp_min_(...) clb_apply_in_place(CLB_OP_CLAMP_MIN, CLB_ARGS(__VA_ARGS__))
#define clb_clamp_min_into(dst, ...) clb_apply_into(dst, CLB_OP_CLAMP_MIN, CLB_ARGS(__VA_ARGS__))
#define clb_clamp_max(out, ...) clb_apply(out, CLB_OP_CLAMP_MAX, CLB_ARGS(__VA_ARGS__))
#define clb_clamp_max_(...) clb_apply_in_place(CLB_OP_CLAMP_MAX, CLB_ARGS(__VA_ARGS__))
#define clb_clamp_max_into(dst, ...) clb_apply_into(dst, CLB_OP_CLAMP_MAX, CLB_ARGS(__VA_ARGS__))
#define clb_lerp(out, ...) clb_apply(out, CLB_OP_LERP, CLB_ARGS(__VA_ARGS__))
#define clb_lerp_(...) clb_apply_in_place(CLB_OP_LERP, CLB_ARGS(__VA_ARGS__))
#define clb_lerp_into(dst, ...) clb_apply_into(dst, CLB_OP_LERP, CLB_ARGS(__VA_ARGS__))
#define clb_addcmul(out, ...) clb_apply(out, CLB_OP_ADDCMUL, CLB_ARGS(__VA_ARGS__))
#define clb_addcmul_(...) clb_apply_in_place(CLB_OP_ADDCMUL, CLB_ARGS(__VA_ARGS__))
#define clb_addcmul_into(dst, ...) clb_apply_into(dst, CLB_OP_ADDCMUL, CLB_ARGS(__VA_ARGS__))
#define clb_addcdiv(out, ...) clb_apply(out, CLB_OP_ADDCDIV, CLB_ARGS(__VA_ARGS__))
#define clb_addcdiv_(...) clb_apply_in_place(CLB_OP_ADDCDIV, CLB_ARGS(__VA_ARGS__))
#define clb_addcdiv_into(dst, ...) clb_apply_into(dst, CLB_OP_ADDCDIV, CLB_ARGS(__VA_ARGS__))
#define clb_heaviside(out, ...) clb_apply(out, CLB_OP_HEAVISIDE, CLB_ARGS(__VA_ARGS__))
#define clb_heaviside_(...) clb_apply_in_place(CLB_OP_HEAVISIDE, CLB_ARGS(__VA_ARGS__))
#define clb_heaviside_into(dst, ...) clb_apply_into(dst, CLB_OP_HEAVISIDE, CLB_ARGS(__VA_ARGS__))
#define clb_nan_to_num(out, ...) clb_apply(out, CLB_OP_NAN_TO_NUM, CLB_ARGS(__VA_ARGS__))
#define clb_nan_to_num_(...) clb_apply_in_place(CLB_OP_NAN_TO_NUM, CLB_ARGS(__VA_ARGS__))
#define clb_nan_to_num_into(dst, ...) clb_apply_into(dst, CLB_OP_NAN_TO_NUM, CLB_ARGS(__VA_ARGS__))
#define clb_eq(out, ...) clb_apply(out, CLB_OP_EQ, CLB_ARGS(__VA_ARGS__))
#define clb_eq_(...) clb_apply_in_place(CLB_OP_EQ, CLB_ARGS(__VA_ARGS__))
#define clb_eq_into(dst, ...) clb_apply_into(dst, CLB_OP_EQ, CLB_ARGS(__VA_ARGS__))
#define clb_ne(out, ...) clb_apply(out, CLB_OP_NE, CLB_ARGS(__VA_ARGS__))
#define clb_ne_(...) clb_apply_in_place(CLB_OP_NE, CLB_ARGS(__VA_ARGS__))
#define clb_ne_into(dst, ...) clb_apply_into(dst, CLB_OP_NE, CLB_ARGS(__VA_ARGS__))
#define clb_lt(out, ...) clb_apply(out, CLB_OP_LT, CLB_ARGS(__VA_ARGS__))
#define clb_lt_(...) clb_apply_in_place(CLB_OP_LT, CLB_ARGS(__VA_ARGS__))
#define clb_lt_into(dst, ...) clb_apply_into(dst, CLB_OP_LT, CLB_ARGS(__VA_ARGS__))
#define clb_le(out, ...) clb_apply(out, CLB_OP_LE, CLB_ARGS(__VA_ARGS__))
#define clb_le_(...) clb_apply_in_place(CLB_OP_LE, CLB_ARGS(__VA_ARGS__))
#define clb_le_into(dst, ...) clb_apply_into(dst, CLB_OP_LE, CLB_ARGS(__VA_ARGS__))
#define clb_gt(out, ...) clb_apply(out, CLB_OP_GT, CLB_ARGS(__VA_ARGS__))
#define clb_gt_(...) clb_apply_in_place(CLB_OP_GT, CLB_ARGS(__VA_ARGS__))
#define clb_gt_into(dst, ...) clb_apply_into(dst, CLB_OP_GT, CLB_ARGS(__VA_ARGS__))
#define clb_ge(out, ...) clb_apply(out, CLB_OP_GE, CLB_ARGS(__VA_ARGS__))
#define clb_ge_(...) clb_apply_in_place(CLB_OP_GE, CLB_ARGS(__VA_ARGS__))
#define clb_ge_into(dst, ...) clb_apply_into(dst, CLB_OP_GE, CLB_ARGS(__VA_ARGS__))
#define clb_isnan(out, ...) clb_apply(out, CLB_OP_ISNAN, CLB_ARGS(__VA_ARGS__))
#define clb_isnan_(...) clb_apply_in_place(CLB_OP_ISNAN, CLB_ARGS(__VA_ARGS__))
#define clb_isnan_into(dst, ...) clb_apply_into(dst, CLB_OP_ISNAN, CLB_ARGS(__VA_ARGS__))
#define clb_isinf(out, ...) clb_apply(out, CLB_OP_ISINF, CLB_ARGS(__VA_ARGS__))
#define clb_isinf_(...) clb_apply_in_place(CLB_OP_ISINF, CLB_ARGS(__VA_ARGS__))
#define clb_isinf_into(dst, ...) clb_apply_into(dst, CLB_OP_ISINF, CLB_ARGS(__VA_ARGS__))
#define clb_isfinite(out, ...) clb_apply(out, CLB_OP_ISFINITE, CLB_ARGS(__VA_ARGS__))
#define clb_isfinite_(...) clb_apply_in_place(CLB_OP_ISFINITE, CLB_ARGS(__VA_ARGS__))
#define clb_isfinite_into(dst, ...) clb_apply_into(dst, CLB_OP_ISFINITE, CLB_ARGS(__VA_ARGS__))
#define clb_isclose(out, ...) clb_apply(out, CLB_OP_ISCLOSE, CLB_ARGS(__VA_ARGS__))
#define clb_isclose_(...) clb_apply_in_place(CLB_OP_ISCLOSE, CLB_ARGS(__VA_ARGS__))
#define clb_isclose_into(dst, ...) clb_apply_into(dst, CLB_OP_ISCLOSE, CLB_ARGS(__VA_ARGS__))
#define clb_where(out, ...) clb_apply(out, CLB_OP_WHERE, CLB_ARGS(__VA_ARGS__))
#define clb_where_(x, condition, other) clb_detail_where_(x, CLB_ARG(condition), CLB_ARG(other))
#define clb_where_into(dst, ...) clb_apply_into(dst, CLB_OP_WHERE, CLB_ARGS(__VA_ARGS__))
#define clb_masked_fill(out, ...) clb_apply(out, CLB_OP_MASKED_FILL, CLB_ARGS(__VA_ARGS__))
#define clb_masked_fill_(...) clb_apply_in_place(CLB_OP_MASKED_FILL, CLB_ARGS(__VA_ARGS__))
#define clb_masked_fill_into(dst, ...) clb_apply_into(dst, CLB_OP_MASKED_FILL, CLB_ARGS(__VA_ARGS__))
#define clb_logical_and(out, ...) clb_apply(out, CLB_OP_LOGICAL_AND, CLB_ARGS(__VA_ARGS__))
#define clb_logical_and_(...) clb_apply_in_place(CLB_OP_LOGICAL_AND, CLB_ARGS(__VA_ARGS__))
#define clb_logical_and_into(dst, ...) clb_apply_into(dst, CLB_OP_LOGICAL_AND, CLB_ARGS(__VA_ARGS__))
#define clb_logical_or(out, ...) clb_apply(out, CLB_OP_LOGICAL_OR, CLB_ARGS(__VA_ARGS__))
#define clb_logical_or_(...) clb_apply_in_place(CLB_OP_LOGICAL_OR, CLB_ARGS(__VA_ARGS__))
#define clb_logical_or_into(dst, ...) clb_apply_into(dst, CLB_OP_LOGICAL_OR, CLB_ARGS(__VA_ARGS__))
#define clb_logical_xor(out, ...) clb_apply(out, CLB_OP_LOGICAL_XOR, CLB_ARGS(__VA_ARGS__))
#define clb_logical_xor_(...) clb_apply_in_place(CLB_OP_LOGICAL_XOR, CLB_ARGS(__VA_ARGS__))
#define clb_logical_xor_into(dst, ...) clb_apply_into(dst, CLB_OP_LOGICAL_XOR, CLB_ARGS(__VA_ARGS__))
#define clb_logical_not(out, ...) clb_apply(out, CLB_OP_LOGICAL_NOT, CLB_ARGS(__VA_ARGS__))
#define clb_logical_not_(...) clb_apply_in_place(CLB_OP_LOGICAL_NOT, CLB_ARGS(__VA_ARGS__))
#define clb_logical_not_into(dst, ...) clb_apply_into(dst, CLB_OP_LOGICAL_NOT, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_and(out, ...) clb_apply(out, CLB_OP_BITWISE_AND, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_and_(...) clb_apply_in_place(CLB_OP_BITWISE_AND, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_and_into(dst, ...) clb_apply_into(dst, CLB_OP_BITWISE_AND, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_or(out, ...) clb_apply(out, CLB_OP_BITWISE_OR, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_or_(...) clb_apply_in_place(CLB_OP_BITWISE_OR, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_or_into(dst, ...) clb_apply_into(dst, CLB_OP_BITWISE_OR, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_xor(out, ...) clb_apply(out, CLB_OP_BITWISE_XOR, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_xor_(...) clb_apply_in_place(CLB_OP_BITWISE_XOR, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_xor_into(dst, ...) clb_apply_into(dst, CLB_OP_BITWISE_XOR, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_not(out, ...) clb_apply(out, CLB_OP_BITWISE_NOT, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_not_(...) clb_apply_in_place(CLB_OP_BITWISE_NOT, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_not_into(dst, ...) clb_apply_into(dst, CLB_OP_BITWISE_NOT, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_left_shift(out, ...) clb_apply(out, CLB_OP_BITWISE_LEFT_SHIFT, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_left_shift_(...) clb_apply_in_place(CLB_OP_BITWISE_LEFT_SHIFT, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_left_shift_into(dst, ...) clb_apply_into(dst, CLB_OP_BITWISE_LEFT_SHIFT, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_right_shift(out, ...) clb_apply(out, CLB_OP_BITWISE_RIGHT_SHIFT, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_right_shift_(...) clb_apply_in_place(CLB_OP_BITWISE_RIGHT_SHIFT, CLB_ARGS(__VA_ARGS__))
#define clb_bitwise_right_shift_into(dst, ...) clb_apply_into(dst, CLB_OP_BITWISE_RIGHT_SHIFT, CLB_ARGS(__VA_ARGS__))
#define clb_relu(out, ...) clb_apply(out, CLB_OP_RELU, CLB_ARGS(__VA_ARGS__))
#define clb_relu_(...) clb_apply_in_place(CLB_OP_RELU, CLB_ARGS(__VA_ARGS__))
#define clb_relu_into(dst, ...) clb_apply_into(dst, CLB_OP_RELU, CLB_ARGS(__VA_ARGS__))
#define clb_leaky_relu(out, ...) clb_apply(out, CLB_OP_LEAKY_RELU, CLB_ARGS(__VA_ARGS__))
#define clb_leaky_relu_(...) clb_apply_in_place(CLB_OP_LEAKY_RELU, CLB_ARGS(__VA_ARGS__))
#define clb_leaky_relu_into(dst, ...) clb_apply_into(dst, CLB_OP_LEAKY_RELU, CLB_ARGS(__VA_ARGS__))
#define clb_elu(out, ...) clb_apply(out, CLB_OP_ELU, CLB_ARGS(__VA_ARGS__))
#define clb_elu_(...) clb_apply_in_place(CLB_OP_ELU, CLB_ARGS(__VA_ARGS__))
#define clb_elu_into(dst, ...) clb_apply_into(dst, CLB_OP_ELU, CLB_ARGS(__VA_ARGS__))
#define clb_gelu(out, ...) clb_apply(out, CLB_OP_GELU, CLB_ARGS(__VA_ARGS__))
#define clb_gelu_(...) clb_apply_in_place(CLB_OP_GELU, CLB_ARGS(__VA_ARGS__))
#define clb_gelu_into(dst, ...) clb_apply_into(dst, CLB_OP_GELU, CLB_ARGS(__VA_ARGS__))
#define clb_gelu_tanh(out, ...) clb_apply(out, CLB_OP_GELU_TANH, CLB_ARGS(__VA_ARGS__))
#define clb_gelu_tanh_(...) clb_apply_in_place(CLB_OP_GELU_TANH, CLB_ARGS(__VA_ARGS__))
#define clb_gelu_tanh_into(dst, ...) clb_apply_into(dst, CLB_OP_GELU_TANH, CLB_ARGS(__VA_ARGS__))
#define clb_silu(out, ...) clb_apply(out, CLB_OP_SILU, CLB_ARGS(__VA_ARGS__))
#define clb_silu_(...) clb_apply_in_place(CLB_OP_SILU, CLB_ARGS(__VA_ARGS__))
#define clb_silu_into(dst, ...) clb_apply_into(dst, CLB_OP_SILU, CLB_ARGS(__VA_ARGS__))
#define clb_sigmoid(out, ...) clb_apply(out, CLB_OP_SIGMOID, CLB_ARGS(__VA_ARGS__))
#define clb_sigmoid_(...) clb_apply_in_place(CLB_OP_SIGMOID, CLB_ARGS(__VA_ARGS__))
#define clb_sigmoid_into(dst, ...) clb_apply_into(dst, CLB_OP_SIGMOID, CLB_ARGS(__VA_ARGS__))
#define clb_softplus(out, ...) clb_apply(out, CLB_OP_SOFTPLUS, CLB_ARGS(__VA_ARGS__))
#define clb_softplus_(...) clb_apply_in_place(CLB_OP_SOFTPLUS, CLB_ARGS(__VA_ARGS__))
#define clb_softplus_into(dst, ...) clb_apply_into(dst, CLB_OP_SOFTPLUS, CLB_ARGS(__VA_ARGS__))
#define clb_hardtanh(out, ...) clb_apply(out, CLB_OP_HARDTANH, CLB_ARGS(__VA_ARGS__))
#define clb_hardtanh_(...) clb_apply_in_place(CLB_OP_HARDTANH, CLB_ARGS(__VA_ARGS__))
#define clb_hardtanh_into(dst, ...) clb_apply_into(dst, CLB_OP_HARDTANH, CLB_ARGS(__VA_ARGS__))
#define clb_hardswish(out, ...) clb_apply(out, CLB_OP_HARDSWISH, CLB_ARGS(__VA_ARGS__))
#define clb_hardswish_(...) clb_apply_in_place(CLB_OP_HARDSWISH, CLB_ARGS(__VA_ARGS__))
#define clb_hardswish_into(dst, ...) clb_apply_into(dst, CLB_OP_HARDSWISH, CLB_ARGS(__VA_ARGS__))
#define clb_mish(out, ...) clb_apply(out, CLB_OP_MISH, CLB_ARGS(__VA_ARGS__))
#define clb_mish_(...) clb_apply_in_place(CLB_OP_MISH, CLB_ARGS(__VA_ARGS__))
#define clb_mish_into(dst, ...) clb_apply_into(dst, CLB_OP_MISH, CLB_ARGS(__VA_ARGS__))
#define clb_copy(out, ...) clb_apply(out, CLB_OP_COPY, CLB_ARGS(__VA_ARGS__))
#define clb_copy_(...) clb_apply_in_place(CLB_OP_COPY, CLB_ARGS(__VA_ARGS__))
#define clb_copy_into(dst, ...) clb_apply_into(dst, CLB_OP_COPY, CLB_ARGS(__VA_ARGS__))
#define clb_fill(out, ...) clb_apply(out, CLB_OP_FILL, CLB_ARGS(__VA_ARGS__))
#define clb_fill_(...) clb_apply_in_place(CLB_OP_FILL, CLB_ARGS(__VA_ARGS__))
#define clb_fill_into(dst, ...) clb_apply_into(dst, CLB_OP_FILL, CLB_ARGS(__VA_ARGS__))
// clang-format on

#endif
