/* The op table: one row for each op. Derivatives follow PyTorch, at kinks and ties too. */
#include "ops/op.h"

#include <float.h>

// clang-format off
#define UNARY {"input"}, 1
#define BINARY {"input", "other"}, 2

#define VALUE CLBI_ROLE_VALUE
#define OPTION CLBI_ROLE_OPTION
#define MASK CLBI_ROLE_MASK

#define INTEGER(value) {CLB_OPERAND_INT, {.i = (value)}}
#define REAL(value) {CLB_OPERAND_FLOAT, {.f = (value)}}

/* The name, the keywords and how many are required, the rule, the bound in ULP, and then the
 * derivative and any further members. */
#define OP(text, signature, typing, bound, ...) \
    {text, signature, CLBI_RULE_##typing, bound, .derivative = __VA_ARGS__}
#define TAKES(required, ...) {__VA_ARGS__}, required

#define LN_2 "0.6931471805599453"
#define TWO_OVER_SQRT_PI "1.1283791670955126"

static const clbi_op_info table[CLBI_OP_COUNT] = {
    [CLB_OP_ADD] = OP("add", BINARY, ANY, 0, "g, g"),
    [CLB_OP_SUB] = OP("sub", BINARY, NUMERIC, 0, "g, -g"),
    [CLB_OP_MUL] = OP("mul", BINARY, ANY, 0, "g*b, g*a"),
    [CLB_OP_DIV] = OP("div", BINARY, TO_FLOAT, 2.5, "g/b, -g*(y/b)"),
    [CLB_OP_FLOOR_DIVIDE] = OP("floor_divide", BINARY, NUMERIC, 4, "0"),
    [CLB_OP_TRUNC_DIVIDE] = OP("trunc_divide", BINARY, NUMERIC, 3, "0"),
    [CLB_OP_REMAINDER] = OP("remainder", BINARY, NUMERIC, 0, "g, -g*(a//b)"),
    [CLB_OP_FMOD] = OP("fmod", BINARY, NUMERIC, 0, "g, -g*trunc_divide(a, b)"),
    [CLB_OP_POW] = OP("pow", TAKES(2, "input", "exponent"), NUMERIC, 16,
        "where(b == 0, 0, g*(b*a**(b - 1))), g*where((a == 0) & (b >= 0), 0, y*log(a))"),
    [CLB_OP_NEG] = OP("neg", UNARY, NUMERIC, 0, "-g"),
    [CLB_OP_ABS] = OP("abs", UNARY, NUMERIC, 0, "g*sign(a)"),
    [CLB_OP_SIGN] = OP("sign", UNARY, ANY, 0, "0"),
    [CLB_OP_SIGNBIT] = OP("signbit", UNARY, TEST, 0, NULL),
    [CLB_OP_COPYSIGN] = OP("copysign", BINARY, TO_FLOAT, 0, "g*(sign(a)*sign(y))", .selects = true),
    [CLB_OP_RECIPROCAL] = OP("reciprocal", UNARY, TO_FLOAT, 2.5, "-g*(y*y)"),
    [CLB_OP_SQUARE] = OP("square", UNARY, ANY, 0, "g*(2*a)"),
    [CLB_OP_SQRT] = OP("sqrt", UNARY, TO_FLOAT, 3, "g/(2*y)"),
    [CLB_OP_RSQRT] = OP("rsqrt", UNARY, TO_FLOAT, 2, "-g*0.5*y**3"),

    [CLB_OP_EXP] = OP("exp", UNARY, TO_FLOAT, 3, "g*y"),
    [CLB_OP_EXP2] = OP("exp2", UNARY, TO_FLOAT, 3, "g*y*" LN_2),
    [CLB_OP_EXPM1] = OP("expm1", UNARY, TO_FLOAT, 3, "g*(y + 1)"),
    [CLB_OP_LOG] = OP("log", UNARY, TO_FLOAT, 3, "g/a"),
    [CLB_OP_LOG2] = OP("log2", UNARY, TO_FLOAT, 3, "g/(a*" LN_2 ")"),
    [CLB_OP_LOG10] = OP("log10", UNARY, TO_FLOAT, 3, "g/(a*2.302585092994046)"),
    [CLB_OP_LOG1P] = OP("log1p", UNARY, TO_FLOAT, 2, "g/(a + 1)"),
    [CLB_OP_LOGADDEXP] = OP("logaddexp", BINARY, FLOAT, 8, "g*sigmoid(a - b), g*sigmoid(b - a)",
        .slack = CLBI_SLACK_CANCELLATION),
    [CLB_OP_XLOGY] = OP("xlogy", BINARY, TO_FLOAT, 8,
        "where((a == 0) & (b <= 0), 0, xlogy(g, b)), g*a/b"),
    [CLB_OP_LOGIT] = OP("logit", TAKES(1, "input", "eps"), TO_FLOAT, 8,
        "slope = g/(a*(1 - a)); edge = g/(b*(1 - b)); low = a < b; high = a > 1 - b;"
        "where(b < 0, where((a >= 0) & (a <= 1), slope, nan), where(low | high, 0, slope)),"
        "where(b < 0, 0, where(low, edge, where(high, -edge, 0)))",
        .roles = {VALUE, OPTION}, .defaults = {[1] = INTEGER(-1)}, .slack = CLBI_SLACK_CANCELLATION),
    [CLB_OP_ERF] = OP("erf", UNARY, TO_FLOAT, 16, "g*exp(-(a*a))*" TWO_OVER_SQRT_PI),
    [CLB_OP_ERFC] = OP("erfc", UNARY, TO_FLOAT, 16, "-g*exp(-(a*a))*" TWO_OVER_SQRT_PI),
    [CLB_OP_LGAMMA] = OP("lgamma", UNARY, TO_FLOAT, 16, "g*digamma(a)",
        .slack = CLBI_SLACK_CANCELLATION),
    [CLB_OP_HYPOT] = OP("hypot", BINARY, FLOAT, 4, "g*(a/y), g*(b/y)"),
    [CLB_OP_NEXTAFTER] = OP("nextafter", BINARY, FLOAT, 0, "g", .selects = true),
    [CLB_OP_LDEXP] = OP("ldexp", BINARY, TO_FLOAT, 8, "g*exp2(b), g*y*" LN_2),

    [CLB_OP_SIN] = OP("sin", UNARY, TO_FLOAT, 4, "g*cos(a)"),
    [CLB_OP_COS] = OP("cos", UNARY, TO_FLOAT, 4, "-g*sin(a)"),
    [CLB_OP_TAN] = OP("tan", UNARY, TO_FLOAT, 5, "g*(1 + y*y)"),
    [CLB_OP_ASIN] = OP("asin", UNARY, TO_FLOAT, 4, "g*rsqrt(1 - a*a)"),
    [CLB_OP_ACOS] = OP("acos", UNARY, TO_FLOAT, 4, "-g*rsqrt(1 - a*a)"),
    [CLB_OP_ATAN] = OP("atan", UNARY, TO_FLOAT, 5, "g/(a*a + 1)"),
    [CLB_OP_ATAN2] = OP("atan2", BINARY, TO_FLOAT, 6,
        "n = a*a + b*b; r = where(n == 0, 0, reciprocal(n)); g*b*r, -g*a*r"),
    [CLB_OP_SINH] = OP("sinh", UNARY, TO_FLOAT, 4, "g*cosh(a)"),
    [CLB_OP_COSH] = OP("cosh", UNARY, TO_FLOAT, 4, "g*sinh(a)"),
    [CLB_OP_TANH] = OP("tanh", UNARY, TO_FLOAT, 5, "g*(1 - y*y)"),
    [CLB_OP_ASINH] = OP("asinh", UNARY, TO_FLOAT, 4, "g*rsqrt(a*a + 1)"),
    [CLB_OP_ACOSH] = OP("acosh", UNARY, TO_FLOAT, 4, "g*rsqrt(a*a - 1)"),
    [CLB_OP_ATANH] = OP("atanh", UNARY, TO_FLOAT, 5, "g/(1 - a*a)"),
    [CLB_OP_DEG2RAD] = OP("deg2rad", UNARY, TO_FLOAT, 2, "deg2rad(g)"),
    [CLB_OP_RAD2DEG] = OP("rad2deg", UNARY, TO_FLOAT, 2, "rad2deg(g)"),

    [CLB_OP_FLOOR] = OP("floor", UNARY, NUMERIC, 0, "0"),
    [CLB_OP_CEIL] = OP("ceil", UNARY, NUMERIC, 0, "0"),
    [CLB_OP_ROUND] = OP("round", UNARY, NUMERIC, 0, "0"),
    [CLB_OP_TRUNC] = OP("trunc", UNARY, NUMERIC, 0, "0"),
    [CLB_OP_FRAC] = OP("frac", UNARY, FLOAT, 0, "g"),
    [CLB_OP_MAXIMUM] = OP("maximum", BINARY, ANY, 0,
        "h = where(a == b, g*0.5, g); where(a < b, 0, h), where(a > b, 0, h)", .selects = true),
    [CLB_OP_MINIMUM] = OP("minimum", BINARY, ANY, 0,
        "h = where(a == b, g*0.5, g); where(a > b, 0, h), where(a < b, 0, h)", .selects = true),
    [CLB_OP_FMAX] = OP("fmax", BINARY, ANY, 0,
        "first = (a >= b) | isnan(b); where(first, g, 0), where(first, 0, g)", .selects = true),
    [CLB_OP_FMIN] = OP("fmin", BINARY, ANY, 0,
        "first = (a <= b) | isnan(b); where(first, g, 0), where(first, 0, g)", .selects = true),
    [CLB_OP_CLAMP] = OP("clamp", TAKES(1, "input", "min", "max"), NUMERIC, 0,
        "where((a >= b) & (a <= c), g, 0), where((a < b) & (b < c), g, 0),"
        "where((a > c) | (c < b), g, 0)", .selects = true),
    [CLB_OP_CLAMP_MIN] = OP("clamp_min", TAKES(2, "input", "min"), ANY, 0,
        "where(a >= b, g, 0), where(a < b, g, 0)", .selects = true),
    [CLB_OP_CLAMP_MAX] = OP("clamp_max", TAKES(2, "input", "max"), ANY, 0,
        "where(a <= b, g, 0), where(a > b, g, 0)", .selects = true),
    [CLB_OP_LERP] = OP("lerp", TAKES(3, "input", "end", "weight"), FLOAT, 2,
        "g*(1 - c), g*c, g*(b - a)", .same_dtype = true),
    [CLB_OP_ADDCMUL] = OP("addcmul", TAKES(3, "input", "tensor1", "tensor2", "value"), NUMERIC, 2,
        "g, g*(c*d), g*(b*d), g*(b*c)",
        .roles = {[3] = OPTION}, .defaults = {[3] = INTEGER(1)}),
    [CLB_OP_ADDCDIV] = OP("addcdiv", TAKES(3, "input", "tensor1", "tensor2", "value"), FLOAT, 4,
        "g, g*(d/c), -g*(d*b/(c*c)), g*(b/c)",
        .roles = {[3] = OPTION}, .defaults = {[3] = INTEGER(1)}),
    [CLB_OP_HEAVISIDE] = OP("heaviside", TAKES(2, "input", "values"), ANY, 0,
        "0, where(a == 0, g, 0)", .selects = true, .same_dtype = true),
    [CLB_OP_NAN_TO_NUM] = OP("nan_to_num", TAKES(1, "input", "nan", "posinf", "neginf"), ANY, 0,
        "g*isfinite(a), g*isnan(a), g*(a == inf), g*(-a == inf)",
        .roles = {VALUE, OPTION, OPTION, OPTION}, .defaults = {[1] = INTEGER(0)}, .selects = true),

    [CLB_OP_EQ] = OP("eq", BINARY, TEST, 0, NULL, .selects = true),
    [CLB_OP_NE] = OP("ne", BINARY, TEST, 0, NULL, .selects = true),
    [CLB_OP_LT] = OP("lt", BINARY, TEST, 0, NULL, .selects = true),
    [CLB_OP_LE] = OP("le", BINARY, TEST, 0, NULL, .selects = true),
    [CLB_OP_GT] = OP("gt", BINARY, TEST, 0, NULL, .selects = true),
    [CLB_OP_GE] = OP("ge", BINARY, TEST, 0, NULL, .selects = true),
    [CLB_OP_ISNAN] = OP("isnan", UNARY, TEST, 0, NULL),
    [CLB_OP_ISINF] = OP("isinf", UNARY, TEST, 0, NULL),
    [CLB_OP_ISFINITE] = OP("isfinite", UNARY, TEST, 0, NULL),
    [CLB_OP_ISCLOSE] = OP("isclose", TAKES(2, "input", "other", "rtol", "atol", "equal_nan"), TEST,
        0, NULL, .roles = {VALUE, VALUE, OPTION, OPTION, OPTION},
        .defaults = {[2] = REAL(1e-5), REAL(1e-8), {CLB_OPERAND_BOOL, {.b = false}}},
        .selects = true, .same_dtype = true),
    [CLB_OP_WHERE] = OP("where", TAKES(3, "condition", "input", "other"), ANY, 0,
        "0, where(a, g, 0), where(a, 0, g)", .roles = {MASK}, .selects = true),
    [CLB_OP_MASKED_FILL] = OP("masked_fill", TAKES(3, "input", "mask", "value"), ANY, 0,
        "where(b, 0, g), 0, where(b, g, 0)", .roles = {VALUE, MASK, OPTION}, .selects = true),

    [CLB_OP_LOGICAL_AND] = OP("logical_and", BINARY, LOGICAL, 0, NULL),
    [CLB_OP_LOGICAL_OR] = OP("logical_or", BINARY, LOGICAL, 0, NULL),
    [CLB_OP_LOGICAL_XOR] = OP("logical_xor", BINARY, LOGICAL, 0, NULL),
    [CLB_OP_LOGICAL_NOT] = OP("logical_not", UNARY, LOGICAL, 0, NULL),
    [CLB_OP_BITWISE_AND] = OP("bitwise_and", BINARY, BITS, 0, NULL),
    [CLB_OP_BITWISE_OR] = OP("bitwise_or", BINARY, BITS, 0, NULL),
    [CLB_OP_BITWISE_XOR] = OP("bitwise_xor", BINARY, BITS, 0, NULL),
    [CLB_OP_BITWISE_NOT] = OP("bitwise_not", UNARY, BITS, 0, NULL),
    [CLB_OP_BITWISE_LEFT_SHIFT] = OP("bitwise_left_shift", BINARY, INTEGER, 0, NULL),
    [CLB_OP_BITWISE_RIGHT_SHIFT] = OP("bitwise_right_shift", BINARY, INTEGER, 0, NULL),

    [CLB_OP_RELU] = OP("relu", UNARY, NUMERIC, 0, "where(a <= 0, 0, g)"),
    [CLB_OP_LEAKY_RELU] = OP("leaky_relu", TAKES(1, "input", "negative_slope"), FLOAT, 0,
        "where(a > 0, g, g*b), where(a > 0, 0, g*a)",
        .roles = {VALUE, OPTION}, .defaults = {[1] = REAL(0.01)}),
    [CLB_OP_ELU] = OP("elu", TAKES(1, "input", "alpha"), FLOAT, 8,
        "where(a <= 0, g*b*exp(a), g), where(a <= 0, g*expm1(a), 0)",
        .roles = {VALUE, OPTION}, .defaults = {[1] = INTEGER(1)}),
    [CLB_OP_GELU] = OP("gelu", UNARY, FLOAT, 16,
        "g*(0.5*erfc(-a*0.7071067811865476) + a*exp(-(a*a)*0.5)*0.3989422804014327)",
        .slack = CLBI_SLACK_CANCELLATION),
    [CLB_OP_GELU_TANH] = OP("gelu_tanh", UNARY, FLOAT, 16,
        "t = tanh(0.7978845608028654*(a + 0.044715*a**3));"
        "g*(0.5*(1 + t) + a*(1 - t*t)*0.3989422804014327*(1 + 0.134145*(a*a)))",
        .slack = CLBI_SLACK_CANCELLATION),
    [CLB_OP_SILU] = OP("silu", UNARY, FLOAT, 10, "s = sigmoid(a); g*s*(1 + a*(1 - s))",
        .slack = CLBI_SLACK_UNDERFLOW),
    [CLB_OP_SIGMOID] = OP("sigmoid", UNARY, TO_FLOAT, 8, "g*(1 - y)*y",
        .slack = CLBI_SLACK_UNDERFLOW),
    [CLB_OP_SOFTPLUS] = OP("softplus", TAKES(1, "input", "beta", "threshold"), FLOAT, 12,
        "s = sigmoid(a*b); where(a*b > c, g, g*s), where(a*b > c, 0, g*(a*s - y)/b)",
        .roles = {VALUE, OPTION, OPTION}, .defaults = {[1] = INTEGER(1), INTEGER(20)},
        .slack = CLBI_SLACK_UNDERFLOW),
    [CLB_OP_HARDTANH] = OP("hardtanh", TAKES(1, "input", "min_val", "max_val"), NUMERIC, 0,
        "where((a <= b) | (a >= c), 0, g), where(a <= b, g, 0), where(a >= c, g, 0)",
        .roles = {VALUE, OPTION, OPTION}, .defaults = {[1] = INTEGER(-1), INTEGER(1)},
        .selects = true),
    [CLB_OP_HARDSWISH] = OP("hardswish", UNARY, FLOAT, 6,
        "where(-a >= 3, 0, where(a < 3, g*(a/3 + 0.5), g))"),
    [CLB_OP_MISH] = OP("mish", UNARY, FLOAT, 16,
        "t = tanh(softplus(a)); g*(t + a*sigmoid(a)*(1 - t*t))", .slack = CLBI_SLACK_UNDERFLOW),

    [CLB_OP_COPY] = OP("copy", TAKES(2, "input", "src"), ASSIGN, 0, "0, g"),
    [CLB_OP_FILL] = OP("fill", TAKES(2, "input", "value"), ASSIGN, 0, "0, g",
        .roles = {VALUE, OPTION}),

    [CLBI_OP_RANDOM_BITS] = OP("random_bits", TAKES(3, "position", "draw", "seed"), INTEGER, 0, NULL,
        .roles = {VALUE, OPTION, OPTION}),
    [CLBI_OP_RANDOM_WORD] = OP("random_word", TAKES(3, "position", "draw", "seed"), INTEGER, 0, NULL,
        .roles = {VALUE, OPTION, OPTION}),
    [CLBI_OP_FLOAT_ORDER] = OP("float_order", UNARY, FLOAT, 0, NULL),
    [CLBI_OP_BIT_CAST] = OP("bit_cast", UNARY, NUMERIC, 0, NULL),
    [CLBI_OP_TRIGAMMA] = OP("trigamma", UNARY, TO_FLOAT, 16, NULL),
    [CLBI_OP_TERM] = OP("term", BINARY, NUMERIC, 0, NULL),

    [CLBI_OP_DIGAMMA] = OP("digamma", UNARY, TO_FLOAT, 32, "g*trigamma(a)",
        .slack = CLBI_SLACK_CANCELLATION),
    [CLBI_OP_ERFCX] = OP("erfcx", UNARY, TO_FLOAT, 16, "g*(2*a*y - " TWO_OVER_SQRT_PI ")"),
    [CLBI_OP_ERFINV] = OP("erfinv", UNARY, TO_FLOAT, 16, "g*exp(y*y)*0.886226925452758"),
    [CLBI_OP_NDTRI] = OP("ndtri", UNARY, TO_FLOAT, 16, "g*exp(y*y*0.5)*2.5066282746310007"),
    [CLBI_OP_I0] = OP("i0", UNARY, TO_FLOAT, 16, "g*i1(a)"),
    [CLBI_OP_I0E] = OP("i0e", UNARY, TO_FLOAT, 16, "g*(i1e(a) - sign(a)*y)"),
    [CLBI_OP_I1] = OP("i1", UNARY, TO_FLOAT, 16, "g*where(abs(a) < 1e-30, 0.5, i0(a) - y/a)"),
    [CLBI_OP_I1E] = OP("i1e", UNARY, TO_FLOAT, 16,
        "g*where(abs(a) < 1e-30, 0.5, i0e(a) - y*sign(a) - y/a)"),
    [CLBI_OP_GCD] = OP("gcd", BINARY, INTEGER, 0, NULL),
};
// clang-format on

const clbi_op_info *clbi_op_get(clbi_op op)
{
    return op >= 0 && op < CLBI_OP_COUNT ? &table[op] : NULL;
}

int clbi_op_arity(clbi_op op)
{
    int arity = 0;
    while (arity < CLBI_MAX_ARITY && table[op].parameters[arity])
        arity++;
    return arity;
}

bool clbi_op_takes_complex(clbi_op op)
{
    static const clbi_op takers[] = {
        CLB_OP_ADD,     CLB_OP_SUB,      CLB_OP_MUL,     CLB_OP_DIV,        CLB_OP_POW,
        CLB_OP_NEG,     CLB_OP_ABS,      CLB_OP_SIGN,    CLB_OP_RECIPROCAL, CLB_OP_SQUARE,
        CLB_OP_SQRT,    CLB_OP_RSQRT,    CLB_OP_EXP,     CLB_OP_EXP2,       CLB_OP_EXPM1,
        CLB_OP_LOG,     CLB_OP_LOG2,     CLB_OP_LOG10,   CLB_OP_LOG1P,      CLB_OP_LOGADDEXP,
        CLB_OP_LDEXP,   CLB_OP_SIN,      CLB_OP_COS,     CLB_OP_TAN,        CLB_OP_ASIN,
        CLB_OP_ACOS,    CLB_OP_ATAN,     CLB_OP_SINH,    CLB_OP_COSH,       CLB_OP_TANH,
        CLB_OP_ASINH,   CLB_OP_ACOSH,    CLB_OP_ATANH,   CLB_OP_SIGMOID,    CLB_OP_LERP,
        CLB_OP_ADDCMUL, CLB_OP_ADDCDIV,  CLB_OP_EQ,      CLB_OP_NE,         CLB_OP_ISNAN,
        CLB_OP_ISINF,   CLB_OP_ISFINITE, CLB_OP_ISCLOSE, CLB_OP_WHERE,      CLB_OP_MASKED_FILL,
        CLBI_OP_TERM};
    for (size_t i = 0; i < sizeof takers / sizeof *takers; i++)
        if (takers[i] == op)
            return true;
    return table[op].rule == CLBI_RULE_LOGICAL || table[op].rule == CLBI_RULE_ASSIGN;
}

clbi_bound clbi_op_bound(clbi_op op, clb_dtype key_dtype)
{
    const bool is_double = key_dtype == CLB_FLOAT64;
    /* OpenCL rounds these correctly in double precision, but need not in single. */
    const bool is_basic = op == CLB_OP_DIV || op == CLB_OP_RECIPROCAL || op == CLB_OP_SQRT;
    if (clbi_dtype_kind(key_dtype) != CLBI_KIND_FLOAT || (is_double && is_basic))
        return (clbi_bound){0, 0};

    clbi_bound bound = {table[op].ulp, 0};
    if (table[op].slack == CLBI_SLACK_UNDERFLOW)
        bound.absolute = 1024 * (is_double ? DBL_MIN : FLT_MIN);
    if (table[op].slack == CLBI_SLACK_CANCELLATION)
        bound.absolute = bound.ulp * (is_double ? DBL_EPSILON : FLT_EPSILON);
    return bound;
}
