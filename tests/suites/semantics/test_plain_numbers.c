/* Plain numbers mean what they do in Python. Python 3 and PyTorch 2.10 gave the expected values. */
#include "support/support.h"

#include <math.h>
#include <stdio.h>

static clb_context *ctx;

/* `body` can use the tensors x, a float64 1, and u, a uint8 200, and the operand `n`. */
static clb_status evaluate(clb_tensor **out, const char *body, clb_operand n)
{
    char source[256];
    snprintf(source, sizeof source, "x, u, n -> %s", body);
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, CLB_FLOAT64, 0, NULL, VALUES(1));
    CLB_AUTO(clb_tensor) *u = tensor_of(ctx, CLB_UINT8, CLB_DIMS(1), VALUES(200));
    return clb_eval(out, source, CLB_ARGS(x, u, n));
}

static void check_tensor(const char *body, clb_operand n, clb_dtype dtype, double value, int line)
{
    CLB_AUTO(clb_tensor) *y = NULL;
    check_status(evaluate(&y, body, n), CLB_OK, "", __FILE__, line);
    if (clb_tensor_dtype(y) != dtype)
        fail_msg("line %d: %s is %s", line, body, clb_dtype_name(clb_tensor_dtype(y)));
    check_values(y, VALUES(value), __FILE__, line);
}

/* A number shows its kind in the dtype that it gets alone, and all its digits beside a float64. */
static void check_number(const char *body, clb_dtype kind, double value, int line)
{
    char text[200];
    CLB_AUTO(clb_tensor) *alone = NULL;
    check_status(evaluate(&alone, body, clb_operand_none()), CLB_OK, "", __FILE__, line);
    if (clb_tensor_dtype(alone) != kind)
        fail_msg("line %d: %s is %s", line, body, clb_dtype_name(clb_tensor_dtype(alone)));
    snprintf(text, sizeof text, "x * (%s)", body);
    check_tensor(text, clb_operand_none(), CLB_FLOAT64, value, line);
}

#define assert_bool(body, value) check_number(body, CLB_BOOL, value, __LINE__)
#define assert_int(body, value) check_number(body, CLB_INT64, value, __LINE__)
#define assert_float(body, value) check_number(body, CLB_FLOAT32, value, __LINE__)
#define assert_tensor(body, dtype, value)                                                          \
    check_tensor(body, clb_operand_none(), dtype, value, __LINE__)
#define assert_with(n, body, dtype, value) check_tensor(body, CLB_ARG(n), dtype, value, __LINE__)
#define assert_fails(body, status, words)                                                          \
    assert_refused(evaluate(&(clb_tensor *){NULL}, body, clb_operand_none()), status, words)

static void python_types_are_64_bit_dtypes(void **state)
{
    (void)state;
    assert_tensor("u.to(int)", CLB_INT64, 200);
    assert_tensor("u.mean(dtype=float)", CLB_FLOAT64, 200);
    assert_tensor("ones_like(u, dtype=bool)", CLB_BOOL, 1);
    assert_tensor("u.to(torch.int)", CLB_INT32, 200);
    assert_tensor("u.to(torch.float)", CLB_FLOAT32, 200);
}

static void conversions_give_numbers_of_numbers_and_of_tensors(void **state)
{
    (void)state;
    assert_int("int(-2.9)", -2);
    assert_int("int(True)", 1);
    assert_int("int(1e20) - 10**20 + 1", 1);
    assert_float("float(16777217)", 16777217);
    assert_float("float('-Infinity')", -INFINITY);
    assert_bool("bool(1e-300)", 1);
    assert_int("bool(2) + bool(nan)", 2);
    assert_with(0.1, "x * float(n)", CLB_FLOAT64, 0.1);
    assert_tensor("int(u)", CLB_INT64, 200);
    assert_tensor("float(x)", CLB_FLOAT64, 1);
    assert_tensor("int32(3)", CLB_INT32, 3);
    assert_fails("int(inf)", CLB_ERROR_DTYPE, "infinity to an integer");
    assert_fails("round(nan)", CLB_ERROR_DTYPE, "NaN to an integer");
    assert_fails("int(n)", CLB_ERROR_SYNTAX, "None");
}

static void rounding_gives_integers_unless_digits_are_given(void **state)
{
    (void)state;
    assert_int("round(2.5)", 2);
    assert_int("math.floor(-0.5)", -1);
    assert_int("math.ceil(16777216.5)", 16777217);
    assert_int("math.trunc(-1.5)", -1);
    assert_float("round(2.5, 0)", 2);
    assert_float("round(2.675, 2)", 2.67);
    assert_float("round(-0.125, ndigits=2)", -0.12);
    assert_float("round(1234.5, -2)", 1200);
    assert_int("round(10**30 + 1, 0) % 10", 1);
    assert_int("round(-250, -2)", -200);
    assert_tensor("u + round(2.5)", CLB_UINT8, 202);
    assert_tensor("round(x, 0) + round(x)", CLB_FLOAT64, 2);
    assert_fails("round(x, 2)", CLB_ERROR_SYNTAX, "torch.round(x, decimals=2)");
    assert_fails("round(1.5, 1.0)", CLB_ERROR_DTYPE, "integer number of digits");
}

static void signs_take_a_bool_for_an_integer(void **state)
{
    (void)state;
    assert_int("~True", -2);
    assert_int("+(1 < 2)", 1);
    assert_int("abs(True)", 1);
    assert_bool("True ^ True", 0);
    assert_bool("torch.bitwise_not(True)", 0);
    assert_tensor("~(u > 0)", CLB_BOOL, 0);
    assert_tensor("+u", CLB_UINT8, 200);
}

static void max_and_min_choose_one_of_their_numbers(void **state)
{
    (void)state;
    assert_int("max(3, 2.5)", 3);
    assert_int("min(4, 1, 2.0)", 1);
    assert_float("max([0.1, 0])", 0.1);
    assert_bool("max(True, 1)", 1);
    assert_int("max(1, nan)", 1);
    assert_float("min(nan, 1)", NAN);
    assert_with(0, "x / max(n, 4)", CLB_FLOAT64, 0.25);
    assert_tensor("max(x, 2.5)", CLB_FLOAT64, 2.5);
    assert_fails("max(x[None], 0)", CLB_ERROR_SYNTAX, "ambiguous");
    assert_fails("min(x[None], x, x)", CLB_ERROR_SYNTAX, "at most two tensors");
}

static void the_math_module_works_in_floats(void **state)
{
    (void)state;
    assert_float("math.pow(2, 70)", 0x1p70);
    assert_float("math.fabs(-3)", 3);
    assert_float("math.fmod(-7, 2)", -1);
    assert_float("math.log(256, 16)", 2);
    assert_float("math.tau / math.radians(180)", 2);
}

static void integers_are_exact_past_64_bits(void **state)
{
    (void)state;
    assert_tensor("2**63", CLB_UINT64, 0x1p63);
    assert_int("-2**63", -0x1p63);
    assert_int("((1 << 64) - 1) - 18446744073709551612", 3);
    assert_int("3**100 % 1000", 1);
    assert_int("-(10**30 + 1) // 10**28", -101);
    assert_int("(10**30 + 1) % -7", -5);
    assert_int("(-(2**80) >> 78 ^ 1) | (2**80 + 8) & 15", -3);
    assert_int("(-1)**(10**30 + 1)", -1);
    assert_float("1 / 2**100", 0x1p-100);
    assert_float("(2**53 + 1) / 3", 3002399751580331);
    assert_float("float(2**80 + 2**27 + 1)", 0x1p80 + 0x1p28);
    assert_bool("2**53 + 1 > 2.0**53", 1);
    assert_bool("10**30 == 1e30", 0);
    assert_fails("x / 2**64", CLB_ERROR_DTYPE, "about 2**64 is beyond int64 and uint64");
    assert_fails("-2**63 - 1", CLB_ERROR_DTYPE, "beyond int64");
    assert_fails("10**10**10", CLB_ERROR_DTYPE, "too large even for float64");
    assert_fails("1 << 10**10", CLB_ERROR_DTYPE, "too large even for float64");
}

static void torch_arithmetic_of_numbers_gives_a_tensor(void **state)
{
    (void)state;
    assert_tensor("x * torch.div(1, 3)", CLB_FLOAT64, 1.0F / 3);
    assert_tensor("torch.add(True, True)", CLB_BOOL, 1);
    assert_tensor("u + torch.multiply(20, 15)", CLB_UINT8, 244);
    assert_tensor("torch.div(7, 2, rounding_mode='floor')", CLB_INT64, 3);
    assert_float("torch.sqrt(2)", sqrt(2));
}

static void alpha_keeps_the_dtype_of_the_tensors(void **state)
{
    (void)state;
    assert_with(3, "sub(u, u, alpha=n)", CLB_UINT8, 112);
    assert_tensor("sub(uint32(u), 101, alpha=2)", CLB_UINT32, 0x1p32 - 2);
    assert_tensor("sub(uint64(u), 50, alpha=3)", CLB_UINT64, 50);
    assert_tensor("addcmul(u, u, u, value=-2)", CLB_UINT8, 72);
    assert_with(2, "add(u < 0, u > 0, alpha=n)", CLB_BOOL, 1);
    assert_with(0, "add(u < 0, u > 0, alpha=n)", CLB_BOOL, 0);
    assert_tensor("add(u, u, alpha=0.5)", CLB_FLOAT32, 300);
    assert_fails("sub(u, u, alpha=300)", CLB_ERROR_DTYPE, "outside the range of uint8");
    assert_fails("sub(u < 0, u > 0, alpha=2)", CLB_ERROR_DTYPE, "subtract with a bool");
}

/* 2.5 and 3.5 are alike to typing, but the exponents 2 and 3 pick different ops. */
static void a_cached_program_sees_each_calls_conversions(void **state)
{
    (void)state;
    assert_with(2.5, "(x + 1)**int(n)", CLB_FLOAT64, 4);
    assert_with(3.5, "(x + 1)**int(n)", CLB_FLOAT64, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(python_types_are_64_bit_dtypes),
        cmocka_unit_test(conversions_give_numbers_of_numbers_and_of_tensors),
        cmocka_unit_test(rounding_gives_integers_unless_digits_are_given),
        cmocka_unit_test(signs_take_a_bool_for_an_integer),
        cmocka_unit_test(max_and_min_choose_one_of_their_numbers),
        cmocka_unit_test(the_math_module_works_in_floats),
        cmocka_unit_test(integers_are_exact_past_64_bits),
        cmocka_unit_test(torch_arithmetic_of_numbers_gives_a_tensor),
        cmocka_unit_test(alpha_keeps_the_dtype_of_the_tensors),
        cmocka_unit_test(a_cached_program_sees_each_calls_conversions),
    };
    ctx = open_engine(ENGINE_REFERENCE);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    clb_context_release(ctx);
    return failed;
}
