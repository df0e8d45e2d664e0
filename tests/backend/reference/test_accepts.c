/* What the judge of a device's results lets pass, and what it does not. */
#include "support/support.h"

#include "backend/reference/reference.h"
#include <float.h>
#include <math.h>

static double error_ulp;

static bool judge(clb_dtype dtype, bool keeps_subnormals, clbi_op op, double actual, size_t count,
                  const double *values)
{
    clbi_bits operands[CLBI_MAX_ARITY] = {0};
    for (size_t i = 0; i < count; i++)
        operands[i] = clbi_number_to_bits(clb_operand_float(values[i]), dtype);
    const clb_dtype result = clbi_op_get(op)->rule == CLBI_RULE_TEST ? CLB_BOOL : dtype;
    clbi_bits expected = 0;
    const bool passed = clbi_reference_accepts(
        &error_ulp, op, dtype, result, operands,
        clbi_number_to_bits(clb_operand_float(actual), result), keeps_subnormals, &expected);
    assert_int_equal(expected, clbi_reference_op(op, dtype, operands));
    return passed;
}

#define passes(op, actual, ...) judge(CLB_FLOAT32, true, op, actual, VALUES(__VA_ARGS__))
#define passes_flushing(op, actual, ...) judge(CLB_FLOAT32, false, op, actual, VALUES(__VA_ARGS__))

static void exact_ops_allow_no_error(void **state)
{
    (void)state;
    assert_true(passes(CLB_OP_ADD, 1, 0.25, 0.75));
    assert_false(passes(CLB_OP_ADD, 1 + FLT_EPSILON, 0.25, 0.75));
    assert_true(error_ulp == 1);
    assert_false(passes(CLB_OP_LT, 0, 1, 2));
    assert_false(judge(CLB_INT32, true, CLB_OP_ADD, 4, VALUES(1, 2)));
    assert_false(judge(CLB_FLOAT16, true, CLB_OP_NEXTAFTER, 1, VALUES(1, 2)));
}

static void inexact_ops_allow_their_bound_and_no_more(void **state)
{
    (void)state;
    assert_true(passes(CLB_OP_EXP, 1 + 3 * FLT_EPSILON, 0));
    assert_false(passes(CLB_OP_EXP, 1 + 4 * FLT_EPSILON, 0));
    assert_true(error_ulp == 4);
    assert_true(passes(CLB_OP_DIV, 1.5 + 2 * FLT_EPSILON, 3, 2));
    assert_false(judge(CLB_FLOAT64, true, CLB_OP_DIV, 1.5 + DBL_EPSILON, VALUES(3, 2)));
}

static void nan_and_infinity_must_match(void **state)
{
    (void)state;
    assert_true(passes(CLB_OP_SQRT, -NAN, -1));
    assert_true(passes(CLB_OP_SQRT, NAN, -1));
    assert_false(passes(CLB_OP_SQRT, 0, -1));
    assert_false(passes(CLB_OP_SQRT, NAN, 1));
    assert_false(passes(CLB_OP_EXP, INFINITY, 88));
    assert_false(passes(CLB_OP_EXP, FLT_MAX, 89));
    assert_false(passes(CLB_OP_EXP, FLT_MAX, INFINITY));
    assert_false(passes(CLB_OP_EXP, -INFINITY, 89));
    assert_false(passes(CLB_OP_ADD, INFINITY, FLT_MAX, 0));
    assert_true(passes(CLB_OP_HYPOT, INFINITY, FLT_MAX, 0));
}

static void the_sign_of_zero_counts_unless_the_op_picks(void **state)
{
    (void)state;
    assert_false(passes(CLB_OP_NEG, 0, 0));
    assert_false(passes(CLB_OP_SIN, 0, -0.0));
    assert_true(passes(CLB_OP_MAXIMUM, 0, 0, -0.0));
    assert_true(passes(CLB_OP_MAXIMUM, -0.0, 0, -0.0));
}

static void cancelling_ops_are_measured_against_their_terms(void **state)
{
    (void)state;
    assert_true(passes(CLB_OP_ADDCMUL, 1e-4, 1024, -32, 32, 1));
    assert_false(passes(CLB_OP_ADDCMUL, 1e-3, 1024, -32, 32, 1));
    assert_true(passes(CLB_OP_LGAMMA, 1e-7, 2));
    assert_false(passes(CLB_OP_LGAMMA, 1e-5, 2));
}

static void subnormals_may_vanish_only_on_devices_that_flush(void **state)
{
    (void)state;
    assert_false(passes(CLB_OP_MUL, 0, FLT_MIN, 0.5));
    assert_true(passes_flushing(CLB_OP_MUL, 0, FLT_MIN, 0.5));
    assert_true(passes_flushing(CLB_OP_MUL, 0, FLT_MIN / 2, 1e30));
    assert_true(passes_flushing(CLB_OP_GT, 0, FLT_MIN / 2, 0));
    assert_true(passes_flushing(CLB_OP_ADDCMUL, 1, 1, FLT_MIN, 1e38, 0.5));
    assert_false(passes(CLB_OP_ADDCMUL, 1, 1, FLT_MIN, 1e38, 0.5));
    assert_false(passes_flushing(CLB_OP_MUL, 0, FLT_MIN, 1));
    assert_false(judge(CLB_FLOAT64, false, CLB_OP_MUL, 0, VALUES(DBL_MIN, 0.5)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_ops_allow_no_error),
        cmocka_unit_test(inexact_ops_allow_their_bound_and_no_more),
        cmocka_unit_test(nan_and_infinity_must_match),
        cmocka_unit_test(the_sign_of_zero_counts_unless_the_op_picks),
        cmocka_unit_test(cancelling_ops_are_measured_against_their_terms),
        cmocka_unit_test(subnormals_may_vanish_only_on_devices_that_flush),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
