/* The rules of docs/semantics.md for which PyTorch is no oracle, and the refusals of typing. They
 * are decided before a back end runs, or else the self-test holds devices to the reference. */
#include "support/support.h"

#include <math.h>
#include <stdio.h>

static clb_context *ctx;

static clb_status evaluate(clb_tensor **out, const char *body, clb_dtype dtype, double x)
{
    char source[256];
    snprintf(source, sizeof source, "x -> %s", body);
    CLB_AUTO(clb_tensor) *t = tensor_of(ctx, dtype, CLB_DIMS(1), VALUES(x));
    return clb_eval(out, source, CLB_ARGS(t));
}

static void check_gives(const char *body, clb_dtype dtype, double x, double expected, int line)
{
    CLB_AUTO(clb_tensor) *y = NULL;
    check_status(evaluate(&y, body, dtype, x), CLB_OK, "", __FILE__, line);
    check_values(y, VALUES(expected), __FILE__, line);
}

#define assert_gives(body, dtype, x, expected) check_gives(body, dtype, x, expected, __LINE__)
#define assert_fails(body, dtype, status, words)                                                   \
    assert_refused(evaluate(&(clb_tensor *){NULL}, body, dtype, 1), status, words)

static void integer_division_is_total(void **state)
{
    (void)state;
    assert_gives("x // 0", CLB_INT32, 7, 0);
    assert_gives("x % 0", CLB_UINT8, 7, 0);
    assert_gives("fmod(x, 0) + trunc_divide(x, 0)", CLB_INT64, -7, 0);
    assert_gives("x // -1", CLB_INT64, -0x1p63, -0x1p63);
    assert_gives("x % -1", CLB_INT64, -0x1p63, 0);
}

static void comparisons_past_the_dtype_are_exact(void **state)
{
    (void)state;
    assert_gives("x > -1", CLB_UINT8, 200, 1);
    assert_gives("-1 >= x", CLB_UINT64, 200, 0);
    assert_gives("x == 456", CLB_UINT8, 200, 0);
    assert_gives("x != 456", CLB_UINT8, 200, 1);
    assert_gives("x <= 128", CLB_INT8, 127, 1);
    assert_gives("128 < x", CLB_INT8, 127, 0);
    assert_gives("x < -129", CLB_INT8, 5, 0);
    assert_gives("x < 9223372036854775808", CLB_INT64, 5, 1);
}

static void integers_past_the_dtype_are_otherwise_refused(void **state)
{
    (void)state;
    assert_fails("x + 256", CLB_UINT8, CLB_ERROR_DTYPE, "256 is outside the range of uint8");
    assert_fails("x * -1", CLB_UINT32, CLB_ERROR_DTYPE, "-1 is outside the range of uint32");
    assert_fails("where(x > 0, x, 128)", CLB_INT8, CLB_ERROR_DTYPE, "128");
    assert_fails("fill(x, -1)", CLB_UINT8, CLB_ERROR_DTYPE, "-1");
    assert_fails("hardtanh(x)", CLB_UINT8, CLB_ERROR_DTYPE, "-1");
    assert_gives("x / -400", CLB_UINT8, 200, -0.5);
    assert_gives("x + 255", CLB_UINT8, 2, 1);
}

static void numbers_keep_float32_precision_in_half_arithmetic(void **state)
{
    (void)state;
    assert_gives("x + 100000", CLB_FLOAT16, -60000, 40000);
    assert_gives("100000 + x", CLB_FLOAT16, -60000, 40000);
    assert_gives("1048576 / x", CLB_FLOAT16, 1024, 1024);
    assert_gives("x - 257", CLB_BFLOAT16, 256, -1);
    assert_gives("x == 2049", CLB_FLOAT16, 2048, 1);
    assert_gives("masked_fill(x, x > 0, -1e9)", CLB_FLOAT16, 1, -INFINITY);
}

static void float64_rounds_once_to_a_half_type(void **state)
{
    (void)state;
    assert_gives("float16(x)", CLB_FLOAT64, 1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-10);
    assert_gives("bfloat16(x)", CLB_FLOAT64, 1 + 0x1p-8 + 0x1p-40, 1 + 0x1p-7);
}

static void a_zero_remainder_of_numbers_has_the_sign_of_the_divisor(void **state)
{
    (void)state;
    assert_gives("x / (-1 % 0.5)", CLB_FLOAT32, 1, INFINITY);
    assert_gives("x / (-x % 0.5)", CLB_FLOAT32, 1, -INFINITY);
}

static void large_inputs_stay_finite(void **state)
{
    (void)state;
    assert_gives("softplus(x, 1, 1000)", CLB_FLOAT32, 200, 200);
    assert_gives("gelu(x)", CLB_FLOAT32, 0x1.8p127, 0x1.8p127);
    assert_gives("logaddexp(x, x)", CLB_FLOAT32, 0x1p127, 0x1p127);
}

static void wide_unsigned_sums_follow_the_rule(void **state)
{
    (void)state;
    assert_gives("(sum(x) - 2)[None]", CLB_UINT32, 1, -1);
    assert_gives("(sum(x) - 2)[None]", CLB_UINT64, 1, 0x1p64);
    assert_fails("x + int8(x)", CLB_UINT64, CLB_ERROR_DTYPE, "uint64 and int8");
}

static void refusals_name_their_cause(void **state)
{
    (void)state;
    assert_fails("x - 1", CLB_BOOL, CLB_ERROR_DTYPE, "subtract with a bool");
    assert_fails("-x", CLB_BOOL, CLB_ERROR_DTYPE, "neg needs integers or floats, not bool");
    assert_fails("x & 1", CLB_FLOAT32, CLB_ERROR_DTYPE, "needs bools or integers, not float32");
    assert_fails("x ** -1", CLB_INT32, CLB_ERROR_DTYPE, "negative power");
    assert_fails("where(x, 1, 2)", CLB_INT32, CLB_ERROR_DTYPE, "`condition` must be bool");
    assert_fails("leaky_relu(x, x)", CLB_FLOAT32, CLB_ERROR_SHAPE, "a number or a 0-d tensor");
    assert_fails("lerp(x, x, 0.5)", CLB_INT32, CLB_ERROR_DTYPE, "lerp needs floats");
    assert_fails("lerp(x, float64(x), 0.5)", CLB_FLOAT32, CLB_ERROR_DTYPE, "one dtype");
}

static void operand_lists_are_checked(void **state)
{
    (void)state;
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(1), VALUES(1));
    clb_tensor *y = NULL;
    assert_refused(clb_add(&y, x), CLB_ERROR_ARGUMENT, "operand");
    assert_refused(clb_elu(&y, x, 1, 2), CLB_ERROR_ARGUMENT, "elu takes 1 to 2 operands, not 3");
    assert_refused(clb_add(&y, x, clb_operand_none()), CLB_ERROR_ARGUMENT, "None");
    assert_refused(clb_clamp(&y, x), CLB_ERROR_ARGUMENT, "`min`, `max` or both");
    assert_refused(clb_copy(&y, 1, x), CLB_ERROR_ARGUMENT, "must be a tensor");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_division_is_total),
        cmocka_unit_test(comparisons_past_the_dtype_are_exact),
        cmocka_unit_test(integers_past_the_dtype_are_otherwise_refused),
        cmocka_unit_test(numbers_keep_float32_precision_in_half_arithmetic),
        cmocka_unit_test(float64_rounds_once_to_a_half_type),
        cmocka_unit_test(a_zero_remainder_of_numbers_has_the_sign_of_the_divisor),
        cmocka_unit_test(large_inputs_stay_finite),
        cmocka_unit_test(wide_unsigned_sums_follow_the_rule),
        cmocka_unit_test(refusals_name_their_cause),
        cmocka_unit_test(operand_lists_are_checked),
    };
    ctx = open_engine(ENGINE_REFERENCE);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    clb_context_release(ctx);
    return failed;
}
