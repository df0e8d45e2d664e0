/* Devices at the low end of what OpenCL allows. The mock refuses a launch that passes a limit. */
#include "mock/mock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPERANDS = 32, RANK = 12 };

static clb_tensor *small_integers(clb_context *ctx, size_t ndim, const int64_t *shape,
                                  uint64_t seed)
{
    size_t count = 1;
    for (size_t d = 0; d < ndim; d++)
        count *= (size_t)shape[d];
    double *values = calloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (double)random_below(&seed, 9);
    clb_tensor *t = tensor_of(ctx, CLB_FLOAT32, ndim, shape, count, values);
    free(values);
    return t;
}

typedef clb_tensor *(*job)(clb_context *ctx, const char *source);

static void assert_agrees(clb_context *ctx, job run, const char *source)
{
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *expected = run(reference, source);
    CLB_AUTO(clb_tensor) *actual = run(ctx, source);
    double *values = values_of(expected);
    check_values(actual, (size_t)clb_tensor_numel(expected), values, __FILE__, __LINE__);
    free(values);
}

static clb_tensor *on_a_square(clb_context *ctx, const char *source)
{
    CLB_AUTO(clb_tensor) *x = small_integers(ctx, CLB_DIMS(301, 301), 1);
    clb_tensor *y;
    assert_ok(clb_eval(&y, source, CLB_ARGS(x)));
    return y;
}

static void every_kind_of_loop_fits(void **state)
{
    static const char *const sources[] = {"x -> x + x[0]",  "x -> x + x.T",
                                          "x -> sum(x, 0)", "x -> sum(x, 1)",
                                          "x -> sum(x)",    "x -> x[:70, :20] @ x[:20, :70]"};
    mock_pose_as(*(const mock_device *)*state);
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        assert_agrees(ctx, on_a_square, sources[i]);
}

/* Each operand is stretched along other dimensions, so that none of them merge. */
static clb_tensor *on_many_operands(clb_context *ctx, const char *source)
{
    clb_tensor *tensors[OPERANDS];
    clb_operand operands[OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
        int64_t shape[RANK];
        for (int d = 0; d < RANK; d++)
            shape[d] = d == i % RANK || d == (i * 5 + i / RANK) % RANK ? 2 : 1;
        tensors[i] = small_integers(ctx, RANK, shape, (uint64_t)i);
        operands[i] = CLB_ARG(tensors[i]);
    }
    clb_tensor *y;
    assert_ok(clb_eval(&y, source, OPERANDS, operands));
    for (int i = 0; i < OPERANDS; i++)
        clb_tensor_release(tensors[i]);
    return y;
}

static void many_operands_at_high_rank_fit_1024_bytes_of_arguments(void **state)
{
    (void)state;
    char source[1024] = "a0";
    for (int i = 1; i < OPERANDS; i++)
        sprintf(source + strlen(source), ", a%d", i);
    for (int i = 0; i < OPERANDS; i++)
        sprintf(source + strlen(source), "%s %d*a%d", i ? " +" : " ->", i + 1, i);
    mock_pose_as((mock_device){.max_argument_bytes = 1024});
    for (engine family = ENGINE_CPU_LOOPS; family <= ENGINE_GPU_LOOPS; family++) {
        CLB_AUTO(clb_context) *ctx = open_engine(family);
        assert_agrees(ctx, on_many_operands, source);
    }
}

static void only_what_is_stored_must_fit_the_largest_buffer(void **state)
{
    (void)state;
    mock_pose_as((mock_device){.max_buffer_bytes = 301 * 301 * sizeof(float)});
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    CLB_AUTO(clb_tensor) *x = small_integers(ctx, CLB_DIMS(1000), 1);
    clb_tensor *y;
    assert_refused(clb_eval(&y, "x -> x[:, None] * x", CLB_ARGS(x)), CLB_ERROR_NO_MEMORY,
                   "largest buffer");
    assert_agrees(ctx, on_a_square, "x -> sum(x[:, None] * x[:9], 1)");
}

/* Makes each float32 quotient and root an ULP or two too small. */
static const char *round_down(const char *source)
{
    static char changed[1 << 18];
    char *to = changed;
    assert_true(strlen(source) < sizeof changed / 2);
    for (const char *from = source; *from; *to++ = *from++)
        if (*from == ';' && from - source > 7 &&
            (strncmp(from - 5, "a / b", 5) == 0 || strncmp(from - 7, "sqrt(x)", 7) == 0))
            to += sprintf(to, " * 0.9999999f");
    *to = '\0';
    return changed;
}

static void whole_quotients_and_roots_are_exact_where_the_device_rounds_badly(void **state)
{
    (void)state;
    mock_pose_as((mock_device){.name = "inexact", .float32 = CL_FP_INF_NAN | CL_FP_FMA});
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    mock.replace_source = round_down;
    assert_agrees(ctx, on_a_square,
                  "x -> n = x * 37 + x.T; (n * (x + 3) / (x + 3)).long() + sqrt(n * n).long()");
}

#define ON(...)                                                                                    \
    ((struct CMUnitTest){"every_kind_of_loop_fits " #__VA_ARGS__, every_kind_of_loop_fits, NULL,   \
                         mock_reset, &(mock_device){__VA_ARGS__}})

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(.max_group_size = 1),
        ON(.max_group_size = 96, .local_memory_bytes = 32 << 10),
        ON(.max_group_size = 1024, .kernel_group_size = 48),
        cmocka_unit_test_teardown(many_operands_at_high_rank_fit_1024_bytes_of_arguments,
                                  mock_reset),
        cmocka_unit_test_teardown(whole_quotients_and_roots_are_exact_where_the_device_rounds_badly,
                                  mock_reset),
        cmocka_unit_test_teardown(only_what_is_stored_must_fit_the_largest_buffer, mock_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
