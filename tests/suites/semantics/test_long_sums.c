/* The prefixes of a scan and the sums of a scatter keep the bound of a reduction, and their bits.
 * The terms are all near 0.1, on which a plain loop soon drifts by thousands of epsilons. */
#include "api/tensors.h"

#include <float.h>
#include <math.h>

enum { TERMS = 300007, BINS = 3, EPSILONS = 40 };

static float terms[TERMS], first[TERMS], second[TERMS];

static clb_tensor *make_terms(clb_context *ctx)
{
    for (int i = 0; i < TERMS; i++)
        terms[i] = 0.1F + (float)(i % 7) / 4096;
    return MADE(clb_tensor_from_host, ctx, CLB_FLOAT32, CLB_DIMS(TERMS), terms, sizeof terms);
}

/* Leaves the result in `first`. */
static void run_twice(const char *text, const clb_tensor *x, size_t count)
{
    assert_ok(clb_tensor_read(first, count * sizeof(float), MADE(clb_eval, text, CLB_ARGS(x))));
    assert_ok(clb_tensor_read(second, count * sizeof(float), MADE(clb_eval, text, CLB_ARGS(x))));
    assert_memory_equal(first, second, count * sizeof(float));
}

static void check_sum(int place, double exact)
{
    if (!(fabs(first[place] - exact) <= EPSILONS * FLT_EPSILON * exact))
        fail_msg("sum %d is %.9g, not %.9g", place, first[place], exact);
}

static void every_prefix_is_within_the_bound(void **state)
{
    run_twice("x -> x.cumsum(0)", make_terms(*state), TERMS);
    double exact = 0;
    for (int i = 0; i < TERMS; i++) {
        exact += terms[i];
        check_sum(i, exact);
    }
}

static void every_sum_of_a_scatter_is_within_the_bound(void **state)
{
    run_twice("x -> torch.zeros(3).index_add(0, torch.arange(len(x)) % 3, x)", make_terms(*state),
              BINS);
    double exact[BINS] = {0};
    for (int i = 0; i < TERMS; i++)
        exact[i % BINS] += terms[i];
    for (int bin = 0; bin < BINS; bin++)
        check_sum(bin, exact[bin]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        holding_test(every_prefix_is_within_the_bound),
        holding_test(every_sum_of_a_scatter_is_within_the_bound),
    };
    return run_on_every_engine(tests);
}
