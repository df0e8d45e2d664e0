/* A launch that is cut into ranges gives the same bits as a whole one, in every kind of loop. */
#include "support/support.h"

#include "backend/opencl/opencl.h"
#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

typedef struct range_case {
    const char *loops[2]; /* what the CPU-shaped and the GPU-shaped family must run it in */
    const char *source;
    int64_t rows, columns;
} range_case;

static const range_case cases[] = {
    {{"cpu_runs", "gpu_flat"}, "x -> x*16 + x[0]", 70, 1031},
    {{"cpu_tiles", "gpu_tiles"}, "x -> x*16 + x.T", 300, 300},
    {{"cpu_rows", "gpu_reduce"}, "x -> sum(x, 1)", 70, 1031},
    {{"cpu_rows", "gpu_reduce"}, "x -> sum(x, 1)", 3, 200001},
    {{"cpu_columns", "gpu_reduce"}, "x -> sum(x, 0)", 300, 2101},
    {{"cpu_rows", "gpu_reduce"}, "x -> x - amax(x, 1, keepdim=True)", 70, 1031},
    {{"cpu_contraction", "gpu_contraction"}, "x -> x @ x.T", 400, 33},
    {{"cpu_scan", "gpu_scan"}, "x -> cumsum(x, 1)", 700, 103},
    {{"cpu_sort", "gpu_sort"}, "x -> argsort(x, 1)", 70, 1031},
};

static clb_tensor *random_matrix(clb_context *ctx, const range_case *c)
{
    const size_t count = (size_t)(c->rows * c->columns);
    double *values = test_calloc(count, sizeof *values);
    uint64_t seed = 1;
    for (size_t i = 0; i < count; i++)
        values[i] = (double)random_below(&seed, 1 << 24) * 0.37 - 1e6;
    clb_tensor *x = tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(c->rows, c->columns), count, values);
    test_free(values);
    return x;
}

static void assert_runs_in(const clb_expr *e, clb_tensor *x, const char *loop)
{
    char *text = NULL;
    assert_ok(clb_expr_explain(&text, e, CLB_ARGS(x), 0));
    if (!strstr(text, loop))
        fail_msg("no loop %s in:\n%s", loop, text);
    clb_text_release(text);
}

/* Each call parses its own expression, so that it plans afresh. It gives the number of launches. */
static uint64_t evaluate(clb_tensor **result, clb_context *ctx, const range_case *c, int64_t cap)
{
    clbi_target *target = &clbi_opencl_of(ctx->backend)->target;
    const int64_t usual_cap = target->max_launch_items;
    CLB_AUTO(clb_tensor) *x = random_matrix(ctx, c);
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, c->source));
    assert_runs_in(e, x, c->loops[!target->cpu_loops]);
    const uint64_t before = stats_of(ctx).kernels_launched;
    target->max_launch_items = cap ? cap : usual_cap;
    assert_ok(clb_expr_eval(1, result, e, CLB_ARGS(x)));
    target->max_launch_items = usual_cap;
    return stats_of(ctx).kernels_launched - before;
}

static void compare(clb_context *ctx, const range_case *c, int64_t cap)
{
    /* The cut one goes first, lest it inherit the whole one's buffer with the answer in it. */
    CLB_AUTO(clb_tensor) *cut = NULL;
    CLB_AUTO(clb_tensor) *whole = NULL;
    const uint64_t launches = evaluate(&cut, ctx, c, cap);
    assert_true(launches > evaluate(&whole, ctx, c, 0));
    double *actual = values_of(cut);
    double *expected = values_of(whole);
    assert_memory_equal(actual, expected, (size_t)clb_tensor_numel(whole) * sizeof *actual);
    free(actual);
    free(expected);
}

static void a_tiny_cap_changes_no_bit(void **state)
{
    clb_context *ctx = *state;
    const int64_t cap = clbi_opencl_of(ctx->backend)->target.cpu_loops ? 2 : 2 * CLBI_GPU_GROUP;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        compare(ctx, &cases[i], cap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_tiny_cap_changes_no_bit)};
    return run_on_engine(tests, ENGINE_CPU_LOOPS) + run_on_engine(tests, ENGINE_GPU_LOOPS) != 0;
}
