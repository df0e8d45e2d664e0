/* The formulas of the reductions and of softmax, and the derivatives of the four primitives. */
#include "lang/library/composites.h"

#define PAST_EVERY_INDEX "9223372036854775807"

/* Note [Variance]
 * The first pass estimates the mean. It sums the distances from the first element, so a constant
 * gives its own value back, however large, and has a variance of exactly 0. The second pass sums
 * the squared deviations from that estimate, and also the deviations themselves, whose mean is the
 * estimate's error. Taking the error out makes the variance independent of the estimate, so no
 * gradient needs to flow through the first pass. An infinite sum of squares is left as it is,
 * because the subtraction could turn it into NaN. */
#define VARIANCE                                                                                   \
    "estimate = detach(first + sum(x - first)/n);"                                                 \
    "d = x - estimate;"                                                                            \
    "squares = sum(d*d);"                                                                          \
    "error = sum(d)/n;"                                                                            \
    "v = (squares - where(isinf(squares), 0, n*(error*error)))/relu(n - correction);"

/* Note [argmax]
 * The general formula takes two passes: one for the largest value, and one for the lowest index
 * that has it. A value of up to 32 bits needs only one, because it fits in an int64 together with
 * its index. The value goes in the upper half and the complement of the index in the lower, so
 * that amax prefers the first of equal values. argmin is argmax of the operand after its order has
 * been reversed, by negating floats and complementing integers. */
#define ARGMAX "amin(where((x == amax(x)) | isnan(x), index, " PAST_EVERY_INDEX "))"
#define PACKED_ARGMAX "~amax((int64(x) << 32) | (4294967295 - index)) & 4294967295"

// clang-format off
static const clbi_composite composites[] = {
    [CLB_REDUCE_SUM] = {"sum", CLBI_WIDENS_INTEGERS, .formula = "sum(x)"},
    [CLB_REDUCE_PROD] = {"prod", CLBI_WIDENS_INTEGERS, .formula = "prod(x)"},
    [CLB_REDUCE_MEAN] = {"mean", CLBI_NEEDS_FLOAT, .formula = "sum(x)/n"},
    [CLB_REDUCE_AMAX] = {"amax", CLBI_KEEPS_DTYPE, .formula = "amax(x)", .needs_elements = true},
    [CLB_REDUCE_AMIN] = {"amin", CLBI_KEEPS_DTYPE, .formula = "amin(x)", .needs_elements = true},
    [CLB_REDUCE_ARGMAX] = {"argmax", CLBI_FINDS_INDEX, .formula = ARGMAX, .needs_elements = true},
    [CLB_REDUCE_ARGMIN] = {"argmin", CLBI_FINDS_INDEX, .formula = ARGMAX, .needs_elements = true},
    [CLB_REDUCE_ANY] = {"any", CLBI_TESTS_TRUTH, .formula = "amax(x)"},
    [CLB_REDUCE_ALL] = {"all", CLBI_TESTS_TRUTH, .formula = "amin(x)"},
    [CLB_REDUCE_VAR] = {"var", CLBI_NEEDS_FLOAT, .formula = VARIANCE "v"},

    /* sqrt never sees a variance of 0, where its infinite slope would make the gradient NaN. */
    [CLB_REDUCE_STD] = {"std", CLBI_NEEDS_FLOAT, .formula =
        VARIANCE "where(v == 0, 0, sqrt(where(v == 0, 1, v)))"},

    [CLB_REDUCE_LOGSUMEXP] = {"logsumexp", CLBI_MAKES_FLOAT, .formula =
        "top = detach(amax(x));"
        "m = where(isinf(top), 0, top);"
        "log(sum(exp(x - m))) + m"},
    [CLB_REDUCE_NANSUM] = {"nansum", CLBI_WIDENS_INTEGERS, .formula =
        "sum(where(isnan(x), 0, x))"},
    [CLB_REDUCE_NANMEAN] = {"nanmean", CLBI_NEEDS_FLOAT, .formula =
        "sum(where(isnan(x), 0, x))/sum(int64(~isnan(x)))"},
    [CLBI_COMPOSITE_SOFTMAX] = {"softmax", CLBI_NEEDS_FLOAT, .formula =
        "e = exp(x - detach(amax(x)));"
        "e*reciprocal(sum(e))"},
    [CLBI_COMPOSITE_LOG_SOFTMAX] = {"log_softmax", CLBI_NEEDS_FLOAT, .formula =
        "d = x - detach(amax(x));"
        "d - log(sum(exp(d)))"},
};
// clang-format on

/* Note [The gradient of a product]
 * Each element gets the product of the others. That is y/a while the product `y` is a normal
 * number, which it is in any dtype if both `y` and 4/y are finite. Otherwise `y` has lost its
 * digits, although the product of the others may be in range. So one element, the pivot, is left
 * out: the largest if `y` overflowed, and else the smallest. The product of the rest is the pivot's
 * own gradient, and the ratio pivot/a turns it into that of any other element. Zeros are kept out
 * of the arithmetic: an element that has a zero among the others gets 0. */
static const char product_derivative[] =
    "zero = a == 0;"
    "size = abs(a);"
    "extreme = where(isinf(y), amax(size), amin(size));"
    "is_pivot = index == amin(where(size == extreme, index, " PAST_EVERY_INDEX "));"
    "pivot = sum(where(is_pivot, a, 0));"
    "rest = prod(where(is_pivot | zero, 1, a));"
    "others = where(isfinite(y) & isfinite(4/y), y/a, where(is_pivot, rest, rest*(pivot/a)));"
    "g*where(sum(int64(zero)) > zero, 0, others)";

/* The elements that tie for the largest or the smallest share the gradient evenly. */
static const char extreme_derivative[] = "tie = a == y; g/sum(int64(tie))*tie";

const clbi_composite *clbi_composite_get(int which)
{
    return &composites[which];
}

const char *clbi_composite_packed_argmax(void)
{
    return PACKED_ARGMAX;
}

const char *clbi_reduction_derivative(clbi_op combine)
{
    if (combine == CLB_OP_ADD)
        return "g";
    return combine == CLB_OP_MUL ? product_derivative : extreme_derivative;
}
