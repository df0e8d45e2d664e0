/* Long rows in the GPU-shaped loop, whose sums run around a moving base, on the values that are
 * hardest for that. The reference computes the same formulas in float64. */
#include "backend/opencl/opencl.h"
#include "runtime/context.h"
#include "support/support.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 9001, ROWS = 12 };

static double value_at(int row, int i, double noise)
{
    const double values[ROWS] = {
        noise,
        i * 0.01, /* the maximum keeps moving */
        i * -0.01,
        1e5 + noise,                   /* far from zero */
        i == 0 ? 1e4 : noise,          /* an outlier comes first */
        i == LENGTH - 1 ? 1e4 : noise, /* or last */
        0.1,
        i < 8000 ? -INFINITY : noise, /* masked */
        i % 2 ? -FLT_MAX / 1e5 : noise,
        -INFINITY,
        i == 77 ? INFINITY : noise,
        i == 77 ? NAN : noise,
    };
    return values[row];
}

static clb_tensor *hard_rows(clb_context *ctx)
{
    static double values[ROWS * LENGTH];
    uint64_t seed = 1;
    for (int i = 0; i < ROWS * LENGTH; i++)
        values[i] = value_at(i / LENGTH, i % LENGTH, (double)random_below(&seed, 4096) / 512 - 4);
    return tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(ROWS, LENGTH), (size_t)ROWS * LENGTH, values);
}

static bool is_planned_with(const char *words, const char *formula, clb_tensor *x)
{
    CLB_AUTO(clb_expr) *e = NULL;
    char *text = NULL;
    assert_ok(clb_expr_parse(&e, formula));
    assert_ok(clb_expr_explain(&text, e, CLB_ARGS(x), CLB_EXPLAIN_PLAN));
    const bool found = strstr(text, words) != NULL;
    clb_text_release(text);
    return found;
}

/* The row with huge values is left out where their squares would overflow in float32. */
static void compare(clb_context *ctx, const char *formula, double absolute, bool has_squares)
{
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *x = hard_rows(ctx), *narrow = hard_rows(reference), *wide = NULL;
    CLB_AUTO(clb_tensor) *y = NULL, *exact = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, formula));
    assert_true(is_planned_with("ONLINE_SWEEPS=2", formula, x));
    assert_ok(clb_expr_eval(1, &y, e, CLB_ARGS(x)));
    assert_ok(clb_eval(&wide, "x -> x.double()", CLB_ARGS(narrow)));
    assert_ok(clb_expr_eval(1, &exact, e, CLB_ARGS(wide)));

    double *actual = values_of(y), *expected = values_of(exact);
    const int64_t in_row = clb_tensor_numel(y) / ROWS;
    for (int64_t i = 0; i < ROWS * in_row; i++) {
        const double a = actual[i], b = expected[i];
        const bool agrees =
            a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= absolute + 1e-5 * fabs(b);
        if (!agrees && !(has_squares && i / in_row == 8))
            fail_msg("%s, row %d: %.9g for %.9g", formula, (int)(i / in_row), a, b);
    }
    free(actual);
    free(expected);
}

static void exponentials_keep_their_digits_and_their_infinities(void **state)
{
    compare(*state, "x -> softmax(x, 1)", 1e-37, false);
    compare(*state, "x -> logsumexp(x, 1)", 0, false);
}

static void deviations_keep_their_digits_far_from_zero_and_beside_outliers(void **state)
{
    compare(*state, "x -> F.layer_norm(x, x.shape[1:])", 1e-6, true);
}

/* A card has too many compute units for these rows, so it splits them. */
static void so_do_the_parts_of_a_split_row(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *card = open_engine(ENGINE_GPU_LOOPS);
    clbi_opencl_of(card->backend)->target.compute_units = 132;
    static const char *const formulas[] = {"x -> logsumexp(x, 1)",
                                           "x -> square(x - x.mean(1, True)).sum(1)",
                                           "x -> ((x - x.sum(1, True) / 7) * 0.5).sum(1)"};
    for (size_t i = 0; i < sizeof formulas / sizeof *formulas; i++) {
        CLB_AUTO(clb_tensor) *x = hard_rows(card);
        assert_true(is_planned_with("partial results", formulas[i], x));
        /* The mean of the constant row may be an ulp off, in each of its squares. */
        compare(card, formulas[i], i == 1 ? LENGTH * 0x1p-54 : 0, i > 0);
    }
}

static void a_shift_that_varies_along_the_row_is_not_online(void **state)
{
    static const char *const formulas[] = {"x -> exp(x - where(x > 0, 0, x.amax(1, True))).sum(1)",
                                           "x -> square(x - x.sum(1, True) / (x + 5)).sum(1)"};
    CLB_AUTO(clb_tensor) *x = hard_rows(*state);
    for (size_t i = 0; i < sizeof formulas / sizeof *formulas; i++) {
        assert_true(is_planned_with("HELD=0", formulas[i], x));
        assert_false(is_planned_with("ONLINE_SWEEPS=2", formulas[i], x));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exponentials_keep_their_digits_and_their_infinities),
        cmocka_unit_test(deviations_keep_their_digits_far_from_zero_and_beside_outliers),
        cmocka_unit_test(so_do_the_parts_of_a_split_row),
        cmocka_unit_test(a_shift_that_varies_along_the_row_is_not_online),
    };
    return run_on_engine(tests, ENGINE_GPU_LOOPS);
}
