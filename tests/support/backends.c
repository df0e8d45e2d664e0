/* Opening the back ends of the seeded tests, and running cases on them. */
#include "support/backends.h"

#include "backend/opencl/opencl.h"
#include "runtime/context.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const test_backend backends[] = {
    {"reference", ENGINE_REFERENCE, .streamed = 0},
    {"streamed", ENGINE_REFERENCE, .streamed = 2},
    {"cpu", ENGINE_CPU_LOOPS, .streamed = 0},
    {"cpu-general", ENGINE_CPU_LOOPS, .general = true},
    {"cpu-streamed", ENGINE_CPU_LOOPS, .general = true, .streamed = 1},
    {"gpu", ENGINE_GPU_LOOPS, .streamed = 0},
    {"card", ENGINE_GPU_LOOPS, .card = true},
    {"two-cards", ENGINE_GPU_LOOPS, .card = true, .streamed = 2},
};

enum { BACKENDS = sizeof backends / sizeof *backends, MOST_DEVICES = 2, MOST_TESTS = 8 };

static const char *program_path;

static clb_context *open_device(const test_backend *which, const char *selector)
{
    clb_context *ctx = open_selected(which->engine, selector);
    if (is_reference(which))
        return ctx;
    clbi_opencl *cl = clbi_opencl_of(ctx->backend);
    if (!which->general)
        cl->target.most_general_cost = 0;
    if (which->card) {
        cl->base.device.shares_host_memory = false;
        cl->target.compute_units = 132;
    }
    return ctx;
}

clb_context *open_backend(const test_backend *which, uint64_t block_bytes)
{
    if (!which->streamed)
        return open_device(which, NULL);
    clb_context *devices[MOST_DEVICES];
    for (size_t i = 0; i < which->streamed; i++)
        devices[i] = open_device(which, i > 0 ? getenv("CLB_TEST_SECOND_DEVICE") : NULL);
    const clb_stream_options options = {.struct_size = sizeof options,
                                        .max_block_bytes = block_bytes};
    clb_context *stream = NULL;
    assert_ok(clb_stream_context_create(&stream, which->streamed, devices, &options));
    for (size_t i = 0; i < which->streamed; i++)
        clb_context_release(devices[i]);
    return stream;
}

static const test_backend *find_backend(const char *name)
{
    for (size_t i = 0; i < BACKENDS; i++)
        if (strcmp(backends[i].name, name) == 0)
            return &backends[i];
    print_error("there is no back end '%s'; choose from these:\n", name);
    for (size_t i = 0; i < BACKENDS; i++)
        print_error("    %s\n", backends[i].name);
    return NULL;
}

static int run_on_backend(const backend_test *tests, size_t count, const test_backend *which)
{
    if (engine_is_skipped(which->engine)) {
        print_message("Skipped on %s.\n", which->name);
        return 0;
    }
    struct CMUnitTest chosen[MOST_TESTS];
    size_t nchosen = 0;
    assert_in_range(count, 1, MOST_TESTS);
    for (size_t i = 0; i < count; i++) {
        if (tests[i].is_for && (getenv("CLB_TEST_CASES") || !tests[i].is_for(which)))
            continue;
        chosen[nchosen] = tests[i].test;
        chosen[nchosen++].initial_state = (void *)which;
    }
    print_message("On %s:\n", which->name);
    const int failed = _cmocka_run_group_tests(which->name, chosen, nchosen, NULL, NULL);
    if (failed)
        print_error("Repeat these tests with: %s %s\n", program_path, which->name);
    return failed;
}

int run_on_named_backends(const backend_test *tests, size_t count, int argc, char **argv)
{
    program_path = argv[0];
    int failed = 0;
    for (int i = 0; i < (argc > 1 ? argc - 1 : BACKENDS); i++) {
        const test_backend *which = argc > 1 ? find_backend(argv[i + 1]) : &backends[i];
        if (!which)
            return 2;
        failed += run_on_backend(tests, count, which);
    }
    return failed != 0;
}

uint64_t setting(const char *variable, uint64_t usual)
{
    const char *text = getenv(variable);
    if (!text)
        return usual;
    char *end;
    const uint64_t value = strtoull(text, &end, 10);
    if (end == text || *end)
        fail_msg("%s is \"%s\", which is no number", variable, text);
    return value;
}

void run_seeded_cases(const test_backend *which, uint64_t usual,
                      bool (*passes)(const test_backend *which, uint64_t seed))
{
    /* Each back end has seeds of its own, so that together they reach more. */
    const uint64_t first = setting("CLB_TEST_SEED", 1000000 * (uint64_t)(which - backends));
    const uint64_t count = setting("CLB_TEST_CASES", usual);
    uint64_t failures = 0;
    for (uint64_t seed = first; seed - first < count; seed++) {
        if (passes(which, seed))
            continue;
        print_error("Repeat it with: CLB_TEST_SEED=%" PRIu64 " CLB_TEST_CASES=1 %s %s\n", seed,
                    program_path, which->name);
        failures++;
    }
    print_message("%" PRIu64 " cases from seed %" PRIu64 " on %s: %" PRIu64 " failed\n", count,
                  first, which->name, failures);
    assert_int_equal(failures, 0);
}

static bool is_near(double got, double want, double tolerance)
{
    return got == want || (isnan(got) && isnan(want)) ||
           (isfinite(want) && fabs(got - want) <= tolerance * (1 + fabs(want)));
}

/* A double cannot hold every int64. */
static bool bytes_agree(const clb_tensor *actual, const clb_tensor *expected)
{
    const size_t bytes = clb_tensor_nbytes(expected);
    char *both = test_malloc(2 * bytes + 1);
    assert_ok(clb_tensor_read(both, bytes, actual));
    assert_ok(clb_tensor_read(both + bytes, bytes, expected));
    const bool equal = memcmp(both, both + bytes, bytes) == 0;
    test_free(both);
    if (!equal)
        print_error("the low bits of an element differ\n");
    return equal;
}

bool tensors_agree(const clb_tensor *actual, const clb_tensor *expected, double tolerance)
{
    assert_int_equal(clb_tensor_dtype(actual), clb_tensor_dtype(expected));
    check_shape(actual, clb_tensor_ndim(expected), clb_tensor_shape(expected), __FILE__, __LINE__);
    const int64_t count = clb_tensor_numel(expected);
    double *got = values_of(actual);
    double *want = values_of(expected);
    int64_t i = 0;
    while (i < count && is_near(got[i], want[i], tolerance))
        i++;
    if (i < count)
        print_error("element %" PRId64 " is %.17g, not %.17g\n", i, got[i], want[i]);
    free(got);
    free(want);
    return i == count && (clb_tensor_dtype(expected) != CLB_INT64 || bytes_agree(actual, expected));
}
