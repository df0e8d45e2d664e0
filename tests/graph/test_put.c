/* Scatters with repeated indices against plain loops, on both sides of each threshold of
 * schedule/scatters.c. The checker judges each run too. */
#include "support/support.h"

#include "base/memory.h"
#include <math.h>
#include <stdlib.h>

typedef struct sizes {
    int64_t bins, count, width;
} sizes;

/* Few indices for their bins are sorted. Others fill one set of bins, and many a set for each of up
 * to 16 parts, of which the last is short. */
static const sizes sparse = {3000, 67, 3};
static const sizes dense = {50, 333, 3};
static const sizes in_parts = {37, 90001, 3};

/* Rows that are added as whole vectors, and single elements, whose indices lie along a vector. */
static const sizes wide = {50, 333, 21};
static const sizes single = {50, 333, 1};

/* Bins that do not fit the cache are filled one after another. */
static const sizes by_bin = {2000, 1500, 37};

typedef enum way { ADD, ASSIGN, AMAX, ADD_ALONG, ASSIGN_ALONG, PROD } way;

static const char *const texts[] = {
    [ADD] = "x, i, s -> x.index_add(0, i, s)",
    [ASSIGN] = "x, i, s -> x.index_put((i,), s)",
    [AMAX] = "x, i, s -> x.scatter_reduce(0, i[:, None].expand_as(s), s, 'amax')",
    [ADD_ALONG] = "x, i, s -> x.T.scatter_add(1, i.expand_as(s.T), s.T).T",
    [ASSIGN_ALONG] = "x, i, s -> x.scatter(0, i[:, None].expand_as(s), s)",
    [PROD] = "x, i, s -> x.index_reduce(0, i, s, 'prod')",
};

static double combine(way how, double old, double value)
{
    return how == ADD || how == ADD_ALONG ? old + value
           : how == PROD                  ? old * value
           : how == AMAX                  ? fmax(old, value)
                                          : value;
}

/* Whole numbers from `low` to `high`, which keep every result exact. */
static double *draw(uint64_t *seed, int64_t count, int64_t low, int64_t high)
{
    double *values = calloc((size_t)count, sizeof *values);
    assert_non_null(values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)(low + random_below(seed, high - low + 1));
    return values;
}

static void try_scatter(clb_context *ctx, way how, clb_dtype dtype, sizes n)
{
    uint64_t seed = (uint64_t)n.count;
    const int64_t most = how == ASSIGN || how == ASSIGN_ALONG || how == AMAX ? 100 : 1;
    const size_t nbase = (size_t)(n.bins * n.width);
    const size_t nsource = (size_t)(n.count * n.width);
    double *base = draw(&seed, n.bins * n.width, -9, 9);
    double *index = draw(&seed, n.count, 1, 30);
    double *source = draw(&seed, n.count * n.width, -most, most);
    for (size_t i = 0; how == PROD && i < nsource; i++)
        source[i] += source[i] == 0;
    index[n.count - 1] = (double)(n.bins - 1);
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, dtype, CLB_DIMS(n.bins, n.width), nbase, base);
    CLB_AUTO(clb_tensor) *i = tensor_of(ctx, CLB_INT64, CLB_DIMS(n.count), (size_t)n.count, index);
    CLB_AUTO(clb_tensor) *s = tensor_of(ctx, dtype, CLB_DIMS(n.count, n.width), nsource, source);
    for (int64_t k = 0; k < n.count * n.width; k++) {
        double *element = &base[(int64_t)index[k / n.width] * n.width + k % n.width];
        *element = combine(how, *element, source[k]);
    }

    CLB_AUTO(clb_expr) *e = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    clb_check_report report = {.struct_size = sizeof report};
    assert_ok(clb_expr_parse(&e, texts[how]));
    assert_ok(clb_expr_eval(1, &y, e, CLB_ARGS(x, i, s)));
    check_values(y, nbase, base, __FILE__, __LINE__);
    assert_ok(clb_expr_check(&report, e, CLB_ARGS(x, i, s)));
    assert_true(report.checked >= nbase && report.mismatches == 0);
    free(base);
    free(index);
    free(source);
}

static void every_way_to_combine_works_in_every_kind_of_dtype(void **state)
{
    static const clb_dtype dtypes[] = {CLB_INT8, CLB_INT64, CLB_BFLOAT16, CLB_FLOAT32, CLB_FLOAT64};
    for (way how = ADD; how <= PROD; how++) {
        for (size_t k = 0; k < CLBI_COUNT(dtypes); k++) {
            try_scatter(*state, how, dtypes[k], sparse);
            try_scatter(*state, how, dtypes[k], dense);
        }
    }
}

static void parts_meet_in_order(void **state)
{
    try_scatter(*state, ADD, CLB_FLOAT32, in_parts);
    try_scatter(*state, ASSIGN, CLB_INT32, in_parts);
}

static void each_form_of_bins_gives_the_right_values(void **state)
{
    try_scatter(*state, ADD, CLB_FLOAT32, wide);
    try_scatter(*state, ASSIGN_ALONG, CLB_FLOAT32, single);
    try_scatter(*state, ADD, CLB_FLOAT32, by_bin);
    try_scatter(*state, ADD_ALONG, CLB_FLOAT32, dense);
    try_scatter(*state, ASSIGN_ALONG, CLB_FLOAT32, dense);
}

/* Adding 1 to 2^24 changes nothing in float32, nor to 2^53 in float64. */
static void a_sum_into_one_bin_keeps_its_small_terms(void **state)
{
    double terms[1000];
    for (size_t n = 0; n < CLBI_COUNT(terms); n++)
        terms[n] = 1;
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        terms[0] = ldexp(1, is_wide ? 53 : 24);
        terms[999] = -terms[0];
        CLB_AUTO(clb_tensor) *y = NULL;
        CLB_AUTO(clb_tensor) *s =
            tensor_of(*state, is_wide ? CLB_FLOAT64 : CLB_FLOAT32, CLB_DIMS(1000), 1000, terms);
        assert_ok(
            clb_eval(&y, "s -> s.new_zeros(2).index_add(0, (s != s).long(), s)", CLB_ARGS(s)));
        assert_values(y, 998, 0);
    }
}

/* Short windows have a gradient of slices, and long ones a scatter. Both round once. */
static void overlapping_windows_add_their_gradients_in_float32(void **state)
{
    const double weights[] = {-60000, 60000, 60000, 0, 0, 0, 0, 0, 0};
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, "x, w -> x.unfold(0, len(w), 1) * w"));
    for (size_t size = 3; size <= CLBI_COUNT(weights); size += 6) {
        CLB_AUTO(clb_tensor) *x = NULL, *gradient = NULL, *start = NULL;
        CLB_AUTO(clb_tensor) *w = tensor_of(*state, CLB_FLOAT16, CLB_DIMS(size), size, weights);
        assert_ok(clb_ones(&x, *state, CLB_FLOAT16, CLB_DIMS(size + 2)));
        assert_ok(clb_expr_vjp(1, &gradient, e, (size_t[]){0}, CLB_ARGS(x, w), CLB_ARGS(1)));
        assert_ok(clb_eval(&start, "g -> g[:3]", CLB_ARGS(gradient)));
        assert_values(start, -60000, 0, 60000);
    }
}

int main(void)
{
    const struct CMUnitTest on_reference[] = {
        cmocka_unit_test(every_way_to_combine_works_in_every_kind_of_dtype),
        cmocka_unit_test(a_sum_into_one_bin_keeps_its_small_terms),
        cmocka_unit_test(overlapping_windows_add_their_gradients_in_float32),
    };
    /* The reference has one part, and the GPU family always sorts. */
    const struct CMUnitTest on_cpu[] = {cmocka_unit_test(parts_meet_in_order),
                                        cmocka_unit_test(each_form_of_bins_gives_the_right_values),
                                        cmocka_unit_test(a_sum_into_one_bin_keeps_its_small_terms)};
    const int failed = run_on_engine(on_reference, ENGINE_REFERENCE);
    return run_on_engine(on_cpu, ENGINE_CPU_LOOPS) || failed;
}
