/* The gradients of var and std, against the same sums in long double. */
#include "support/support.h"

#include <math.h>
#include <stdlib.h>

enum { COUNT = 20001 };

/* Values within 2 of `centre`, but for the first. */
static clb_tensor *sample(clb_context *ctx, double first, double centre)
{
    static double values[COUNT];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++)
        values[i] = centre + (double)random_below(&seed, 4000000) * 1e-6 - 2;
    values[0] = first;
    return tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(COUNT), COUNT, values);
}

/* Each gradient must be within a few float32 roundings of its own size, plus the error that the
 * bound of a sum allows the mean: 40 epsilons of the mean deviation. */
static void check_gradient(const clb_tensor *x, bool of_root)
{
    CLB_AUTO(clb_expr) *e = NULL;
    CLB_AUTO(clb_tensor) *gradient = NULL;
    assert_ok(clb_expr_parse(&e, of_root ? "x -> std(x)" : "x -> var(x)"));
    assert_ok(clb_expr_vjp(1, &gradient, e, (size_t[]){0}, CLB_ARGS(x), CLB_ARGS(1)));
    double *values = values_of(x);
    double *actual = values_of(gradient);

    long double mean = 0;
    long double squares = 0;
    long double spread = 0;
    for (size_t i = 0; i < COUNT; i++)
        mean += (long double)values[i] / COUNT;
    for (size_t i = 0; i < COUNT; i++) {
        squares += (values[i] - mean) * (values[i] - mean);
        spread += fabsl(values[i] - mean) / COUNT;
    }
    const long double slope = of_root ? 1 / sqrtl(squares * (COUNT - 1)) : 2.0L / (COUNT - 1);
    for (size_t i = 0; i < COUNT; i++) {
        const long double deviation = values[i] - mean;
        if (fabsl(actual[i] / slope - deviation) > 40 * 0x1p-23 * (fabsl(deviation) + spread))
            fail_msg("element %zu is %.9g, not %.9g", i, actual[i], (double)(slope * deviation));
    }
    free(values);
    free(actual);
}

static void an_outlier_in_first_place_costs_no_digits(void **state)
{
    CLB_AUTO(clb_tensor) *x = sample(*state, 9999, 0);
    check_gradient(x, false);
    check_gradient(x, true);
}

static void a_mean_far_from_zero_costs_no_digits(void **state)
{
    CLB_AUTO(clb_tensor) *x = sample(*state, 1e6, 1e6);
    check_gradient(x, false);
    check_gradient(x, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outlier_in_first_place_costs_no_digits),
        cmocka_unit_test(a_mean_far_from_zero_costs_no_digits),
    };
    return run_on_every_engine(tests);
}
