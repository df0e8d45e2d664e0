/* Comparing single values with the reference's, each within its error bound. */
#include "check/compare.h"

#include <float.h>
#include <math.h>

/* A float sum is within this many epsilons of the sum of its terms' magnitudes, however long it is:
 * no term passes through more than twice as many uncompensated additions. */
enum { SUM_EPSILONS = 40, CONTRACTION_EPSILONS = SUM_EPSILONS + CLBI_PLAIN_TERMS / 2 };

typedef struct comparison {
    bool accepted;
    const char *op;
    clb_dtype dtype;
    clbi_bits actual, expected;
    double ulp;
} comparison;

static void record(clbi_judge *judge, comparison result, int64_t index)
{
    clb_check_report *report = &judge->report;
    const bool is_worst = result.accepted
                              ? report->mismatches == 0 && result.ulp > report->worst_ulp
                              : report->mismatches == 0 || result.ulp > report->worst_ulp;
    if (is_worst || report->checked == 0) {
        report->worst_op = result.op;
        report->worst_index = index;
        report->worst_actual = clbi_bits_to_double(result.actual, result.dtype);
        report->worst_expected = clbi_bits_to_double(result.expected, result.dtype);
        report->worst_ulp = result.ulp;
    }
    report->checked++;
    report->mismatches += !result.accepted;
}

/* How many values of the dtype lie between the two; 0 for two NaNs. */
static double distance(clb_dtype dtype, clbi_bits a, clbi_bits b)
{
    if (a == b)
        return 0;
    const double x = clbi_bits_to_double(a, dtype);
    const double y = clbi_bits_to_double(b, dtype);
    if (clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT)
        return fmax(fabs(x - y), 1);
    if (isnan(x) || isnan(y))
        return isnan(x) && isnan(y) ? 0 : INFINITY;
    const clbi_bits sign = (clbi_bits)1 << (8 * clb_dtype_size(dtype) - 1);
    if ((a ^ b) & sign)
        return (double)(a & ~sign) + (double)(b & ~sign) + 1;
    return (double)(a > b ? a - b : b - a);
}

static comparison compare_exactly(const clbi_judge *judge, const char *op, clb_dtype dtype,
                                  clbi_bits actual, clbi_bits expected)
{
    const double ulp = distance(dtype, actual, expected);
    const bool flushed = ulp > 0 && !judge->keeps_subnormals &&
                         clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT &&
                         clbi_bits_to_double(actual, dtype) == 0 &&
                         fabs(clbi_bits_to_double(expected, dtype)) < FLT_MIN;
    return (comparison){ulp == 0 || flushed, op, dtype, actual, expected, flushed ? 0 : ulp};
}

void clbi_judge_exact(clbi_judge *judge, const char *op, clb_dtype dtype, clbi_bits actual,
                      clbi_bits expected, int64_t index)
{
    record(judge, compare_exactly(judge, op, dtype, actual, expected), index);
}

void clbi_judge_step(clbi_judge *judge, const clbi_stage *stage, const clbi_step *step,
                     const clbi_bits *values, clbi_bits actual, int64_t index)
{
    const clb_dtype key = clbi_step_key_dtype(stage, step);
    clbi_bits operands[CLBI_MAX_ARITY];
    for (int k = 0; k < CLBI_MAX_ARITY; k++)
        operands[k] = values[step->operands[k]];
    comparison result = {.dtype = step->dtype, .actual = actual};
    if (step->kind == CLBI_STEP_CAST) {
        result = compare_exactly(judge, "cast", result.dtype, actual,
                                 clbi_reference_cast(operands[0], key, result.dtype));
        if (!result.accepted && !judge->keeps_subnormals && key == CLB_FLOAT32 &&
            fabs(clbi_bits_to_double(operands[0], key)) < FLT_MIN)
            result = compare_exactly(judge, "cast", result.dtype, actual, 0);
    } else {
        result.op = clbi_op_get(step->code)->name;
        result.accepted =
            clbi_reference_accepts(&result.ulp, step->code, key, result.dtype, operands, actual,
                                   judge->keeps_subnormals, &result.expected);
    }
    record(judge, result, index);
}

/* A product that is rounded alone may overflow, or lose its digits among the subnormals. */
void clbi_accumulator_allow_fusing(clbi_accumulator *acc, clb_dtype dtype, clbi_bits a, clbi_bits b)
{
    if (clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT)
        return;
    const double x = clbi_bits_to_double(a, dtype);
    const double y = clbi_bits_to_double(b, dtype);
    const bool overflows = isfinite(x) && isfinite(y) && fabs(x * y) > clbi_dtype_largest(dtype);
    acc->is_blas_like = true;
    acc->scale += overflows ? INFINITY : (dtype == CLB_FLOAT64 ? DBL_MIN : FLT_MIN) / 128;
}

static clbi_bits rounded(long double value, clb_dtype dtype)
{
    return clbi_number_to_bits(clb_operand_float((double)value), dtype);
}

static comparison compare_rounded(const clbi_judge *judge, bool is_sum, const clbi_accumulator *acc,
                                  comparison result)
{
    const clb_dtype dtype = result.dtype;
    const long double epsilon = dtype == CLB_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
    const long double smallest = dtype == CLB_FLOAT64 ? DBL_MIN : FLT_MIN;
    const long double value = is_sum ? acc->value + acc->lost : acc->value;
    const int epsilons = acc->is_blas_like ? CONTRACTION_EPSILONS : SUM_EPSILONS;
    long double bound =
        is_sum ? epsilons * epsilon * acc->scale : (long double)acc->count * epsilon * fabsl(value);
    bound = isfinite(value) ? bound + (judge->keeps_subnormals ? 0 : acc->count * smallest) : 0;

    result.expected = rounded(value, dtype);
    result.ulp = distance(result.dtype, result.actual, result.expected);
    const double actual = clbi_bits_to_double(result.actual, result.dtype);
    /* Where some order of the terms leaves the dtype's range on the way, no one result is right. */
    const bool may_overflow = acc->scale > clbi_dtype_largest(dtype) &&
                              (!isfinite(actual) || (acc->is_blas_like && isinf(acc->scale)));
    const bool may_underflow = !is_sum && acc->lost < smallest;
    result.accepted = result.ulp == 0 || may_overflow || may_underflow ||
                      (actual >= clbi_bits_to_double(rounded(value - bound, dtype), result.dtype) &&
                       actual <= clbi_bits_to_double(rounded(value + bound, dtype), result.dtype));
    return result;
}

void clbi_judge_reduction(clbi_judge *judge, const clbi_step *reduction,
                          const clbi_accumulator *acc, clbi_bits actual, int64_t index)
{
    static const char *const names[] = {[CLB_OP_ADD] = "sum",
                                        [CLB_OP_MUL] = "prod",
                                        [CLB_OP_MAXIMUM] = "amax",
                                        [CLB_OP_MINIMUM] = "amin"};
    comparison result = {.op = names[reduction->code], .dtype = reduction->dtype, .actual = actual};
    if (clbi_depends_on_order(reduction->code, result.dtype)) {
        result = compare_rounded(judge, reduction->code == CLB_OP_ADD, acc, result);
    } else {
        result = compare_exactly(judge, result.op, result.dtype, actual, acc->exact);
        /* The largest of 0 and -0 may be either. */
        if (clbi_bits_to_double(actual, result.dtype) == 0 &&
            clbi_bits_to_double(result.expected, result.dtype) == 0)
            result = (comparison){true, result.op, result.dtype, actual, result.expected, 0};
    }
    record(judge, result, index);
}
