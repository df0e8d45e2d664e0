/* Short ways to make and compare tensors in tests. */
#include "support/support.h"

#include "ops/dtype.h"
#include "runtime/context.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void check_status(clb_status actual, clb_status expected, const char *words, const char *file,
                  int line)
{
    if (actual == expected && strstr(clb_last_error(), words))
        return;
    print_error("expected %s \"%s\", got %s \"%s\"\n", clb_status_name(expected), words,
                clb_status_name(actual), actual == CLB_OK ? "" : clb_last_error());
    _fail(file, line);
    abort(); /* _fail never returns, but is not declared so */
}

void check_values(const clb_tensor *t, size_t count, const double *values, const char *file,
                  int line)
{
    _assert_int_equal(clb_tensor_numel(t), count, file, line);
    double *actual = values_of(t);
    size_t i = 0;
    while (i < count && (actual[i] == values[i] || (isnan(actual[i]) && isnan(values[i]))))
        i++;
    if (i < count)
        print_error("element %zu is %.17g, not %.17g\n", i, actual[i], values[i]);
    free(actual);
    if (i < count)
        _fail(file, line);
}

void check_shape(const clb_tensor *t, size_t ndim, const int64_t *shape, const char *file, int line)
{
    _assert_int_equal(clb_tensor_ndim(t), ndim, file, line);
    for (size_t d = 0; d < ndim; d++)
        _assert_int_equal(clb_tensor_shape(t)[d], shape[d], file, line);
}

bool engine_is_skipped(engine which)
{
    return (which != ENGINE_REFERENCE && getenv("TEST_REFERENCE_ONLY")) ||
           (which == ENGINE_CPU_LOOPS && getenv("TEST_ON_GPU"));
}

bool has_float64(const clb_context *ctx)
{
    clb_device_info device = {.struct_size = sizeof device};
    assert_ok(clb_context_get_device(&device, ctx));
    if (!device.has_float64)
        print_message("Skipped float64: the device has none.\n");
    return device.has_float64;
}

clb_context *open_selected(engine which, const char *selector)
{
    if (which == ENGINE_CPU_LOOPS && getenv("TEST_ON_GPU")) {
        print_message("Skipped the CPU-shaped loops on a GPU: the GPU-shaped ones stand in.\n");
        which = ENGINE_GPU_LOOPS;
    }
    const clb_context_options options = {
        .struct_size = sizeof options,
        .kernels = which == ENGINE_GPU_LOOPS ? CLB_KERNELS_GPU : CLB_KERNELS_CPU,
    };
    clb_context *ctx = NULL;
    assert_ok(clb_context_create(&ctx, which == ENGINE_REFERENCE ? "ref" : selector, &options));
    return ctx;
}

clb_context *open_engine(engine which)
{
    return open_selected(which, NULL);
}

static engine current_engine;
static bool ended_badly; /* cmocka does not count a failed group teardown as a failure */

static int set_up(void **state)
{
    *state = open_engine(current_engine);
    return 0;
}

static int tear_down(void **state)
{
    if (*state && stats_of(*state).live_tensors != 0) {
        print_error("the tests leaked a tensor\n");
        ended_badly = true;
    }
    const clb_context *ctx = *state;
    if (ctx && atomic_load(&ctx->backend->stages_planned_plainly) != 0) {
        print_error(
            "the driver rejected a kernel, so the tests checked a plainer one in its place; "
            "CLB_FAILED_KERNELS keeps it\n");
        ended_badly = true;
    }
    clb_context_release(*state);
    return 0;
}

int run_on_engines(const struct CMUnitTest *tests, size_t count, engine first, engine end)
{
    static const char *const names[] = {"reference", "CPU-shaped loops", "GPU-shaped loops"};
    int failed = 0;
    for (current_engine = first; current_engine < end; current_engine++) {
        if (engine_is_skipped(current_engine)) {
            print_message("Skipped on the %s.\n", names[current_engine]);
            continue;
        }
        print_message("On the %s:\n", names[current_engine]);
        failed += _cmocka_run_group_tests(names[current_engine], tests, count, set_up, tear_down);
    }
    return failed != 0 || ended_badly;
}

clb_tensor *tensor_of(clb_context *ctx, clb_dtype dtype, size_t ndim, const int64_t *shape,
                      size_t count, const double *values)
{
    const size_t size = clb_dtype_size(dtype);
    char *data = calloc(count + 1, size);
    assert_non_null(data);
    for (size_t i = 0; i < count; i++)
        clbi_bits_store(data + i * size, dtype,
                        clbi_number_to_bits(clb_operand_float(values[i]), dtype));
    clb_tensor *t = NULL;
    const clb_status status = clb_tensor_from_host(&t, ctx, dtype, ndim, shape, data, count * size);
    free(data);
    assert_ok(status);
    return t;
}

double *values_of(const clb_tensor *t)
{
    const clb_dtype dtype = clb_tensor_dtype(t);
    const size_t count = (size_t)clb_tensor_numel(t);
    char *data = malloc(clb_tensor_nbytes(t) + 1);
    double *values = calloc(count + 1, sizeof *values);
    assert_true(data && values);
    assert_ok(clb_tensor_read(data, clb_tensor_nbytes(t), t));
    for (size_t i = 0; values && i < count; i++)
        values[i] =
            clbi_bits_to_double(clbi_bits_load(data + i * clb_dtype_size(dtype), dtype), dtype);
    free(data);
    return values;
}

clb_context_stats stats_of(clb_context *ctx)
{
    clb_context_stats stats = {.struct_size = sizeof stats};
    assert_ok(clb_context_get_stats(&stats, ctx));
    return stats;
}

uint64_t random_next(uint64_t *state)
{
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

int64_t random_below(uint64_t *state, int64_t limit)
{
    return (int64_t)(random_next(state) % (uint64_t)limit);
}

size_t count_results(const clb_expr *e, size_t nargs, const clb_operand *args)
{
    size_t count;
    assert_ok(clb_expr_count_results(&count, e, nargs, args));
    return count;
}
