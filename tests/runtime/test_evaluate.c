/* What an evaluation means, whatever runs it: fusion, numbers, layouts, overlap, strict mode. */
#include "support/support.h"

#include <math.h>
#include <stdio.h>

static clb_tensor *counting(clb_context *ctx, clb_dtype dtype, size_t ndim, const int64_t *shape)
{
    double values[256];
    size_t count = 1;
    for (size_t d = 0; d < ndim; d++)
        count *= (size_t)shape[d];
    assert_true(count <= 256);
    for (size_t i = 0; i < count; i++)
        values[i] = (double)i;
    return tensor_of(ctx, dtype, ndim, shape, count, values);
}

static clb_tensor *eval(const char *source, size_t nargs, const clb_operand *args)
{
    clb_tensor *y = NULL;
    assert_ok(clb_eval(&y, source, nargs, args));
    return y;
}

static uint64_t passes_of(const char *source, size_t nargs, const clb_operand *args)
{
    clb_context *ctx = clb_tensor_context(args[0].as.tensor);
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, source));
    const uint64_t before = stats_of(ctx).kernels_launched;
    clb_tensor *outs[3] = {NULL};
    assert_ok(clb_expr_eval(count_results(e, nargs, args), outs, e, nargs, args));
    for (int i = 0; i < 3; i++)
        clb_tensor_release(outs[i]);
    return stats_of(ctx).kernels_launched - before;
}

static void views_broadcasts_and_several_results_fuse(void **state)
{
    CLB_AUTO(clb_tensor) *x = counting(*state, CLB_FLOAT16, CLB_DIMS(2, 4, 3));
    CLB_AUTO(clb_tensor) *w = counting(*state, CLB_FLOAT16, CLB_DIMS(3));
    assert_int_equal(passes_of("x, w -> r = hypot(x, w); x/r, w/r, r > 1", CLB_ARGS(x, w)), 1);
    assert_int_equal(passes_of("x, w -> contiguous(permute(x/255 - w, (2, 0, 1)))", CLB_ARGS(x, w)),
                     1);
    assert_int_equal(passes_of("x, w -> sum((x*w)[:, ::-1], 2).T", CLB_ARGS(x, w)), 1);
    assert_int_equal(passes_of("x, w -> softmax(x + w, -1)", CLB_ARGS(x, w)), 1);
}

static void a_view_of_a_computed_value_reaches_the_right_elements(void **state)
{
    CLB_AUTO(clb_tensor) *x = counting(*state, CLB_INT32, CLB_DIMS(2, 3));
    CLB_AUTO(clb_tensor) *a = eval("x -> t = x*x; t[:, 1:] - t[:, :-1]", CLB_ARGS(x));
    assert_values(a, 1, 3, 7, 9);
    CLB_AUTO(clb_tensor) *b = eval("x -> (x + 1).T.reshape(6)[::-2]", CLB_ARGS(x));
    assert_values(b, 6, 5, 4);
}

static void a_result_takes_the_memory_order_of_its_first_operand(void **state)
{
    CLB_AUTO(clb_tensor) *x = counting(*state, CLB_FLOAT32, CLB_DIMS(3, 3));
    CLB_AUTO(clb_tensor) *columns = eval("x -> x.T + x", CLB_ARGS(x));
    CLB_AUTO(clb_tensor) *rows = eval("x -> x + x.T", CLB_ARGS(x));
    CLB_AUTO(clb_tensor) *forced = eval("x -> contiguous(x.T + x)", CLB_ARGS(x));
    assert_int_equal(clb_tensor_strides(columns)[0], 1);
    assert_true(clb_tensor_is_contiguous(rows));
    assert_true(clb_tensor_is_contiguous(forced));
}

static void numbers_combine_as_in_python(void **state)
{
    CLB_AUTO(clb_tensor) *x = tensor_of(*state, CLB_FLOAT64, CLB_DIMS(1), VALUES(1));
    CLB_AUTO(clb_tensor) *a = eval("x, r -> x*(1 - r) + 2**-1 + 7//2", CLB_ARGS(x, 0.1));
    assert_values(a, 1 * (1 - 0.1) + 0.5 + 3);
    CLB_AUTO(clb_tensor) *b = eval("x, d -> x/sqrt(d)", CLB_ARGS(x, 2));
    assert_values(b, 1 / sqrt(2));
    clb_tensor *y = NULL;
    assert_refused(clb_eval(&y, "x -> x + 3**50", CLB_ARGS(x)), CLB_ERROR_DTYPE, "beyond int64");
    assert_refused(clb_eval(&y, "x -> x + (1 << 64)", CLB_ARGS(x)), CLB_ERROR_DTYPE,
                   "beyond int64");
}

/* A program is reused across numbers, but not across those that typing tells apart. */
static void a_cached_program_sees_each_calls_numbers(void **state)
{
    CLB_AUTO(clb_tensor) *x = tensor_of(*state, CLB_UINT8, CLB_DIMS(2), VALUES(5, 200));
    static const int limits[] = {4, 100, -7, 300, 4};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        CLB_AUTO(clb_tensor) *y = eval("x, n -> x > n + 1", CLB_ARGS(x, limits[i]));
        assert_values(y, 5 > limits[i] + 1, 200 > limits[i] + 1);
    }
}

/* More programs than the cache holds, at offsets that it does and does not tell apart. */
static void a_cached_program_sees_each_calls_offsets(void **state)
{
    CLB_AUTO(clb_tensor) *x = counting(*state, CLB_INT32, CLB_DIMS(256));
    for (int64_t i = 0; i < 1200; i++) {
        const int64_t start = i % 40;
        const int64_t count = 1 + i / 40;
        CLB_AUTO(clb_tensor) *part = NULL;
        assert_ok(clb_slice(&part, x, 0, start, start + count, 1));
        CLB_AUTO(clb_tensor) *y = eval("x -> sum(x)", CLB_ARGS(part));
        const int64_t expected = count * start + count * (count - 1) / 2;
        assert_values(y, (double)expected);
    }
}

static void destinations_may_be_inputs(void **state)
{
    CLB_AUTO(clb_tensor) *x = tensor_of(*state, CLB_FLOAT32, CLB_DIMS(3), VALUES(1, 2, 3));
    CLB_AUTO(clb_tensor) *s = tensor_of(*state, CLB_FLOAT32, 0, NULL, VALUES(10));
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, "x, s -> sum(x), x*s"));
    assert_ok(clb_expr_eval_into(2, (clb_tensor *[]){s, x}, e, CLB_ARGS(x, s)));
    assert_values(s, 6);
    assert_values(x, 10, 20, 30);
    assert_ok(clb_eval_into(x, "x -> x[::-1] - mean(x)", CLB_ARGS(x)));
    assert_values(x, 10, 0, -10);

    CLB_AUTO(clb_tensor) *first = NULL;
    assert_ok(clb_select(&first, x, 0, 0));
    assert_refused(clb_expr_eval_into(2, (clb_tensor *[]){first, x}, e, CLB_ARGS(x, s)),
                   CLB_ERROR_OVERLAP, "share memory");
    assert_values(x, 10, 0, -10);
}

static void identical_and_disjoint_views_need_no_temporary(void **state)
{
    CLB_AUTO(clb_tensor) *x = counting(*state, CLB_INT32, CLB_DIMS(3, 2));
    CLB_AUTO(clb_tensor) *left = NULL;
    CLB_AUTO(clb_tensor) *right = NULL;
    assert_ok(clb_select(&left, x, 1, 0));
    assert_ok(clb_select(&right, x, 1, 1));
    const uint64_t before = stats_of(*state).kernels_launched;
    assert_ok(clb_add_(left, right));
    assert_int_equal(stats_of(*state).kernels_launched - before, 1);
    assert_values(x, 1, 1, 5, 3, 9, 5);
}

static void an_expression_too_large_for_one_stage_is_cut(void **state)
{
    CLB_AUTO(clb_tensor) *x = counting(*state, CLB_INT64, CLB_DIMS(200));
    static char source[16384];
    int length = snprintf(source, sizeof source, "x -> x[0]");
    for (int i = 1; i < 200; i++)
        length += snprintf(source + length, sizeof source - (size_t)length, " + x[%d]", i);
    CLB_AUTO(clb_tensor) *wide = eval(source, CLB_ARGS(x));
    assert_values(wide, 19900);

    /* Each round doubles the paths to x. */
    length = snprintf(source, sizeof source, "x -> t0 = x*0 + 1;");
    for (int i = 1; i <= 60; i++)
        length += snprintf(source + length, sizeof source - (size_t)length,
                           "t%d = t%d[1:] + t%d[:-1];", i, i - 1, i - 1);
    (void)snprintf(source + length, sizeof source - (size_t)length, "t60[5]");
    CLB_AUTO(clb_tensor) *deep = eval(source, CLB_ARGS(x));
    assert_values(deep, 0x1p60);
}

static void strict_mode_refuses_silent_broadcasts(void **state)
{
    (void)state;
    static const struct {
        const char *source;
        unsigned refused_from; /* a clb_strict, or 3 for never */
    } cases[] = {{"x -> x[:, :1] - x[0]", 1},   {"x -> x[:, :1] - x[:1]", 2},
                 {"x -> x + x[0]", 2},          {"x -> x*x[0, 0] + 1", 3},
                 {"x -> softmax(x @ x, 0)", 3}, {"x -> x + x[0].expand(4, 4)", 3}};
    for (unsigned level = CLB_STRICT_OFF; level <= CLB_STRICT_ALL; level++) {
        const clb_context_options options = {.struct_size = sizeof options, .strict = level};
        CLB_AUTO(clb_context) *ctx = NULL;
        assert_ok(clb_context_create(&ctx, "ref", &options));
        CLB_AUTO(clb_tensor) *x = counting(ctx, CLB_FLOAT32, CLB_DIMS(4, 4));
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
            CLB_AUTO(clb_tensor) *y = NULL;
            if (level >= cases[i].refused_from)
                assert_refused(clb_eval(&y, cases[i].source, CLB_ARGS(x)), CLB_ERROR_SHAPE,
                               "strict");
            else
                assert_ok(clb_eval(&y, cases[i].source, CLB_ARGS(x)));
        }
    }
}

static void eager_reductions_agree_with_their_definitions(void **state)
{
    CLB_AUTO(clb_tensor) *x = counting(*state, CLB_FLOAT32, CLB_DIMS(2, 3));
    CLB_AUTO(clb_tensor) *named = NULL;
    assert_ok(clb_refine_names(&named, x, CLB_NAMES("rows", "columns")));
    clb_tensor *y[9] = {NULL};
    assert_ok(clb_sum(&y[0], x, CLB_ALL_DIMS, NULL, false));
    assert_values(y[0], 15);
    assert_ok(clb_sum(&y[1], x, 0, NULL, false));
    assert_values(y[1], 0, 1, 2, 3, 4, 5);
    assert_ok(clb_reduce_named(&y[2], CLB_REDUCE_MEAN, named, CLB_NAMES("rows"), false));
    assert_values(y[2], 1.5, 2.5, 3.5);
    assert_string_equal(clb_tensor_dim_name(y[2], 0), "columns");
    assert_ok(clb_var(&y[3], x, CLB_DIMS(0), 0, true));
    assert_shape(y[3], 1, 3);
    assert_values(y[3], 2.25, 2.25, 2.25);
    assert_ok(clb_std(&y[4], x, CLB_DIMS(-1), 1, false));
    assert_values(y[4], 1, 1);
    assert_ok(clb_sum_to_size(&y[5], x, CLB_DIMS(2, 1)));
    assert_values(y[5], 3, 12);
    assert_ok(clb_matmul(&y[6], y[4], x));
    assert_values(y[6], 3, 5, 7);
    assert_ok(clb_softmax(&y[7], y[4], 0));
    assert_values(y[7], 0.5, 0.5);
    assert_ok(clb_log_softmax(&y[8], y[5], 1));
    assert_values(y[8], 0, 0);
    for (size_t i = 0; i < 9; i++)
        clb_tensor_release(y[i]);
    assert_refused(clb_sum_to_size(&y[0], x, CLB_DIMS(2, 2)), CLB_ERROR_SHAPE, "does not expand");
    assert_refused(clb_matmul(&y[0], x, x), CLB_ERROR_SHAPE, "inner sizes 3 and 2");
    assert_refused(clb_sum(&y[0], x, CLB_DIMS(2), false), CLB_ERROR_SHAPE, "2");
    assert_refused(clb_reduce(&y[0], 99, x, CLB_DIMS(0), false), CLB_ERROR_ARGUMENT, "99");
}

static void a_wrong_call_names_its_cause(void **state)
{
    CLB_AUTO(clb_context) *other = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *x = counting(*state, CLB_FLOAT32, CLB_DIMS(2));
    CLB_AUTO(clb_tensor) *foreign = counting(other, CLB_FLOAT32, CLB_DIMS(2));
    CLB_AUTO(clb_tensor) *hollow = NULL;
    assert_ok(clb_tensor_placeholder(&hollow, *state, CLB_FLOAT32, CLB_DIMS(2)));
    clb_tensor *y = NULL;
    assert_refused(clb_add(&y, 1, 2), CLB_ERROR_ARGUMENT, "no operand is a tensor");
    assert_refused(clb_add(&y, x, foreign), CLB_ERROR_ARGUMENT, "another context");
    assert_refused(clb_add(&y, x, y), CLB_ERROR_ARGUMENT, "operand 2 is a NULL tensor");
    assert_refused(clb_add(&y, x, hollow), CLB_ERROR_ARGUMENT, "placeholder");
    assert_refused(clb_add(&y, x), CLB_ERROR_ARGUMENT, "takes 2 operands, not 1");
    assert_refused(clb_add_(1, x), CLB_ERROR_ARGUMENT, "must be a tensor");
    assert_refused(clb_apply(&y, 1000, CLB_ARGS(x)), CLB_ERROR_ARGUMENT, "no clb_op");
    assert_refused(clb_eval(&y, "a, b -> a", CLB_ARGS(x)), CLB_ERROR_ARGUMENT, "2 parameters");
    assert_refused(clb_eval(&y, "a -> a, a", CLB_ARGS(x)), CLB_ERROR_ARGUMENT, "2 results");
    assert_refused(clb_eval_into(x, "a -> sum(a)", CLB_ARGS(x)), CLB_ERROR_SHAPE, "never resized");

    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, "a, rate -> a*rate"));
    const size_t wrt[] = {0, 1, 2};
    assert_refused(clb_expr_vjp(1, &y, e, wrt + 1, CLB_ARGS(x, 2.0), CLB_ARGS(1)),
                   CLB_ERROR_ARGUMENT, "`rate` is a plain number");
    assert_refused(clb_expr_vjp(1, &y, e, wrt + 2, CLB_ARGS(x, x), CLB_ARGS(1)), CLB_ERROR_ARGUMENT,
                   "wrt[0] is 2");
    assert_refused(clb_expr_vjp(1, &y, e, wrt, CLB_ARGS(x, x), CLB_ARGS(1, 1)), CLB_ERROR_ARGUMENT,
                   "2 upstream");
    assert_null(y);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_broadcasts_and_several_results_fuse),
        cmocka_unit_test(a_view_of_a_computed_value_reaches_the_right_elements),
        cmocka_unit_test(a_result_takes_the_memory_order_of_its_first_operand),
        cmocka_unit_test(numbers_combine_as_in_python),
        cmocka_unit_test(a_cached_program_sees_each_calls_numbers),
        cmocka_unit_test(a_cached_program_sees_each_calls_offsets),
        cmocka_unit_test(destinations_may_be_inputs),
        cmocka_unit_test(identical_and_disjoint_views_need_no_temporary),
        cmocka_unit_test(an_expression_too_large_for_one_stage_is_cut),
        cmocka_unit_test(strict_mode_refuses_silent_broadcasts),
        cmocka_unit_test(eager_reductions_agree_with_their_definitions),
        cmocka_unit_test(a_wrong_call_names_its_cause),
    };
    return run_on_engine(tests, ENGINE_REFERENCE);
}
