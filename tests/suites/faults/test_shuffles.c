/* Drivers that reject or miscompile a vendor's shuffles, or the faster forms of a loop. The mock
 * makes the twin stand in for the vendor's section, so that there is something to get wrong. */
#include "mock/mock.h"

#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS = 6, LENGTH = 520 };

static long builds_with_shuffles;

/* Overwrites the first occurrence with words of the same length. */
static bool overwrite(char *text, const char *old, const char *new)
{
    char *at = strstr(text, old);
    for (size_t i = 0; at && new[i]; i++)
        at[i] = new[i];
    return at != NULL;
}

static char *with_the_twin(const char *source)
{
    static char copy[1 << 18];
    assert_true(strlen(source) < sizeof copy);
    memcpy(copy, source, strlen(source) + 1);
    if (overwrite(copy, "#define SHUFFLES 2", "#define SHUFFLES 1"))
        builds_with_shuffles++;
    return copy;
}

static const char *compile_well(const char *source)
{
    return with_the_twin(source);
}

static const char *reject_them(const char *source)
{
    return strstr(source, "#define SHUFFLES 2") ? "#error planted by the mock\n" : source;
}

static const char *miscompile_them(const char *source)
{
    char *copy = with_the_twin(source);
    (void)overwrite(copy, "twin[first + lane]", "twin[first       ]");
    return copy;
}

/* It passes the proof, and then takes only the plainest kernels. */
static const char *reject_the_loops(const char *source)
{
    const bool is_fast =
        strstr(source, "A stage in the loop") &&
        (!strstr(source, "#define BATCH 1\n") || !strstr(source, "#define SHUFFLES 0\n"));
    return is_fast ? "#error planted by the mock\n" : with_the_twin(source);
}

typedef struct driver {
    const char *version; /* so that it inherits no other's proof */
    const char *(*compile)(const char *source);
    bool is_proven;
    long builds_with_shuffles; /* the proof's included */
} driver;

static void row_sums_are_right(void **state)
{
    const driver *d = *state;
    mock_pose_as((mock_device){.driver_version = d->version});
    mock.replace_source = d->compile;
    builds_with_shuffles = 0;
    assert_int_equal(setenv("CLB_SHUFFLES", "nvidia", 1), 0);
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);

    static double values[ROWS * LENGTH], sums[ROWS];
    memset(sums, 0, sizeof sums);
    for (int i = 0; i < ROWS * LENGTH; i++) {
        values[i] = i % 97;
        sums[i / LENGTH] += values[i];
    }
    CLB_AUTO(clb_tensor) *x =
        tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(ROWS, LENGTH), (size_t)ROWS * LENGTH, values);
    CLB_AUTO(clb_tensor) *y = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    char *text = NULL;
    assert_ok(clb_expr_parse(&e, "x -> x.sum(1)"));
    assert_ok(clb_expr_eval(1, &y, e, CLB_ARGS(x)));
    check_values(y, ROWS, sums, __FILE__, __LINE__);
    assert_null(strstr(clb_last_error(), "planted"));
    assert_ok(clb_expr_explain(&text, e, CLB_ARGS(x), CLB_EXPLAIN_PLAN));
    assert_int_equal(strstr(text, "shuffles nvidia:32") != NULL, d->is_proven);
    clb_text_release(text);
    assert_int_equal(builds_with_shuffles, d->builds_with_shuffles);
}

static clb_status sum_rows(clb_context *ctx, int rows)
{
    static const double zeros[(ROWS + 1) * LENGTH];
    CLB_AUTO(clb_tensor) *x =
        tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(rows, LENGTH), (size_t)rows * LENGTH, zeros);
    CLB_AUTO(clb_tensor) *y = NULL;
    return clb_eval(&y, "x -> x.sum(1)", CLB_ARGS(x));
}

static clb_context *open_rejecting(cl_int code)
{
    assert_int_equal(setenv("CLB_SHUFFLES", "twin", 1), 0);
    mock.replace_source = reject_the_loops;
    mock.rejection = code;
    return open_engine(ENGINE_GPU_LOOPS);
}

static void a_rejection_may_come_with_any_drivers_code(void **state)
{
    (void)state;
    static const cl_int codes[] = {CL_INVALID_BINARY, -9999, CL_OUT_OF_RESOURCES};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        CLB_AUTO(clb_context) *ctx = open_rejecting(codes[i]);
        assert_ok(sum_rows(ctx, ROWS));
        assert_int_equal(atomic_load(&ctx->backend->stages_planned_plainly), 1);
    }
}

static void a_rejected_kernel_is_not_built_again_for_another_shape(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_rejecting(CL_INVALID_BINARY);
    assert_ok(sum_rows(ctx, ROWS));
    const long builds = mock_count.source_builds;
    assert_ok(sum_rows(ctx, ROWS + 1));
    assert_int_equal(atomic_load(&ctx->backend->stages_planned_plainly), 2);
    assert_int_equal(mock_count.source_builds, builds);
}

#define ON(compile, ...)                                                                           \
    ((struct CMUnitTest){"row_sums_are_right " #compile, row_sums_are_right, NULL, mock_reset,     \
                         &(driver){#compile, compile, __VA_ARGS__}})

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(compile_well, true, 2),
        ON(reject_them, false, 0),
        ON(miscompile_them, false, 1),
        ON(reject_the_loops, true, 1),
        cmocka_unit_test_teardown(a_rejection_may_come_with_any_drivers_code, mock_reset),
        cmocka_unit_test_teardown(a_rejected_kernel_is_not_built_again_for_another_shape,
                                  mock_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
