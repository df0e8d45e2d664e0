/* Judging single values. */
#include "check/verdict.h"

#include "backend/reference/reference.h"

#include <float.h>
#include <math.h>

/* A float sum is within this many epsilons of the sum of its terms' magnitudes, however long it is:
 * no term passes through more than twice as many uncompensated additions. */
enum { SUM_EPSILONS = 40, CONTRACTION_EPSILONS = SUM_EPSILONS + CLBI_PLAIN_TERMS / 2 };

typedef struct verdict {
    bool accepted;
    const char *op;
    clb_dtype dtype;
    clbi_bits actual, expected;
    double ulp;
} verdict;

static void record(clbi_judge *judge, verdict v, int64_t index)
{
    clb_check_report *report = &judge->report;
    const bool is_worst = v.accepted ? report->mismatches == 0 && v.ulp > report->worst_ulp
                                     : report->mismatches == 0 || v.ulp > report->worst_ulp;
    if (is_worst || report->checked == 0) {
        report->worst_op = v.op;
        report->worst_index = index;
        report->worst_actual = clbi_bits_to_double(v.actual, v.dtype);
        report->worst_expected = clbi_bits_to_double(v.expected, v.dtype);
        report->worst_ulp = v.ulp;
    }
    report->checked++;
    report->mismatches += !v.accepted;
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

static verdict compare_exactly(const clbi_judge *judge, const char *op, clb_dtype dtype,
                               clbi_bits actual, clbi_bits expected)
{
    const double ulp = distance(dtype, actual, expected);
    const bool flushed = ulp > 0 && !judge->keeps_subnormals &&
                         clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT &&
                         clbi_bits_to_double(actual, dtype) == 0 &&
                         fabs(clbi_bits_to_double(expected, dtype)) < FLT_MIN;
    return (verdict){ulp == 0 || flushed, op, dtype, actual, expected, flushed ? 0 : ulp};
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
    verdict v = {.dtype = step->dtype, .actual = actual};
    if (step->kind == CLBI_STEP_CAST) {
        v = compare_exactly(judge, "cast", v.dtype, actual,
                            clbi_reference_cast(operands[0], key, v.dtype));
        if (!v.accepted && !judge->keeps_subnormals && key == CLB_FLOAT32 &&
            fabs(clbi_bits_to_double(operands[0], key)) < FLT_MIN)
            v = compare_exactly(judge, "cast", v.dtype, actual, 0);
    } else {
        v.op = clbi_op_get(step->code)->name;
        v.accepted = clbi_reference_accepts(&v.ulp, step->code, key, v.dtype, operands, actual,
                                            judge->keeps_subnormals, &v.expected);
    }
    record(judge, v, index);
}

static bool depends_on_order(clbi_op combine, clb_dtype dtype)
{
    return clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT &&
           (combine == CLB_OP_ADD || combine == CLB_OP_MUL);
}

void clbi_tally_add(clbi_tally *tally, clbi_op combine, clb_dtype dtype, clbi_bits term)
{
    const bool first = tally->count++ == 0;
    if (!depends_on_order(combine, dtype)) {
        const clbi_bits operands[CLBI_MAX_ARITY] = {tally->exact, term};
        tally->exact = first ? term : clbi_reference_op(combine, dtype, operands);
        return;
    }
    const long double x = clbi_bits_to_double(term, dtype);
    if (combine == CLB_OP_ADD) {
        const long double sum = tally->value + x;
        if (isfinite(sum))
            tally->lost += fabsl(tally->value) >= fabsl(x) ? (tally->value - sum) + x
                                                           : (x - sum) + tally->value;
        tally->value = sum;
        tally->scale += isfinite(x) ? fabsl(x) : 0;
        return;
    }
    if (first)
        tally->value = tally->lost = tally->scale = 1;
    tally->value *= x;
    if (x != 0 && isfinite(x))
        *(fabsl(x) < 1 ? &tally->lost : &tally->scale) *= fabsl(x);
}

/* A product that is rounded alone may overflow, or lose its digits among the subnormals. */
void clbi_tally_allow_fusing(clbi_tally *tally, clb_dtype dtype, clbi_bits a, clbi_bits b)
{
    if (clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT)
        return;
    const double x = clbi_bits_to_double(a, dtype);
    const double y = clbi_bits_to_double(b, dtype);
    const bool overflows = isfinite(x) && isfinite(y) && fabs(x * y) > clbi_dtype_largest(dtype);
    tally->is_blas_like = true;
    tally->scale += overflows ? INFINITY : (dtype == CLB_FLOAT64 ? DBL_MIN : FLT_MIN) / 128;
}

static clbi_bits rounded(long double value, clb_dtype dtype)
{
    return clbi_number_to_bits(clb_operand_float((double)value), dtype);
}

static verdict compare_rounded(const clbi_judge *judge, bool is_sum, const clbi_tally *tally,
                               verdict v)
{
    const clb_dtype dtype = v.dtype;
    const long double epsilon = dtype == CLB_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
    const long double smallest = dtype == CLB_FLOAT64 ? DBL_MIN : FLT_MIN;
    const long double value = is_sum ? tally->value + tally->lost : tally->value;
    const int epsilons = tally->is_blas_like ? CONTRACTION_EPSILONS : SUM_EPSILONS;
    long double bound = is_sum ? epsilons * epsilon * tally->scale
                               : (long double)tally->count * epsilon * fabsl(value);
    bound = isfinite(value) ? bound + (judge->keeps_subnormals ? 0 : tally->count * smallest) : 0;

    v.expected = rounded(value, dtype);
    v.ulp = distance(v.dtype, v.actual, v.expected);
    const double actual = clbi_bits_to_double(v.actual, v.dtype);
    /* Where some order of the terms leaves the dtype's range on the way, no one result is right. */
    const bool may_overflow = tally->scale > clbi_dtype_largest(dtype) &&
                              (!isfinite(actual) || (tally->is_blas_like && isinf(tally->scale)));
    const bool may_underflow = !is_sum && tally->lost < smallest;
    v.accepted = v.ulp == 0 || may_overflow || may_underflow ||
                 (actual >= clbi_bits_to_double(rounded(value - bound, dtype), v.dtype) &&
                  actual <= clbi_bits_to_double(rounded(value + bound, dtype), v.dtype));
    return v;
}

void clbi_judge_reduction(clbi_judge *judge, const clbi_step *reduction, const clbi_tally *tally,
                          clbi_bits actual, int64_t index)
{
    static const char *const names[] = {[CLB_OP_ADD] = "sum",
                                        [CLB_OP_MUL] = "prod",
                                        [CLB_OP_MAXIMUM] = "amax",
                                        [CLB_OP_MINIMUM] = "amin"};
    verdict v = {.op = names[reduction->code], .dtype = reduction->dtype, .actual = actual};
    if (depends_on_order(reduction->code, v.dtype)) {
        v = compare_rounded(judge, reduction->code == CLB_OP_ADD, tally, v);
    } else {
        v = compare_exactly(judge, v.op, v.dtype, actual, tally->exact);
        /* The largest of 0 and -0 may be either. */
        if (clbi_bits_to_double(actual, v.dtype) == 0 &&
            clbi_bits_to_double(v.expected, v.dtype) == 0)
            v = (verdict){true, v.op, v.dtype, actual, v.expected, 0};
    }
    record(judge, v, index);
}
