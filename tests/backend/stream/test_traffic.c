/* How many system calls streaming makes, and how many bytes they move. */
#include "arrays.h"
#include "base/random_access.h"

#include <stdatomic.h>

typedef struct traffic {
    atomic_llong calls;
    atomic_llong bytes;
} traffic;

static traffic reads;
static traffic writes;

__typeof__(clbi_random_read) __real_clbi_random_read, __wrap_clbi_random_read;
__typeof__(clbi_random_write) __real_clbi_random_write, __wrap_clbi_random_write;

clb_status __wrap_clbi_random_read(void *data, size_t bytes, clbi_random_file *file, uint64_t at)
{
    reads.calls++;
    reads.bytes += (long long)bytes;
    return __real_clbi_random_read(data, bytes, file, at);
}

clb_status __wrap_clbi_random_write(clbi_random_file *file, uint64_t at, const void *data,
                                    size_t bytes)
{
    writes.calls++;
    writes.bytes += (long long)bytes;
    return __real_clbi_random_write(file, at, data, bytes);
}

enum { LONG = 20011, BLOCK_BYTES = 64 << 10, MIN_BYTES_PER_CALL = 1024 };

typedef struct example {
    const char *source;
    size_t ndim;
    int64_t shape[3];
} example;

/* Streams the example from one file to another, on two devices. */
static void assert_few_calls(const example *it)
{
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *whole = seeded(ctx, 1, it->ndim, it->shape);
    CLB_AUTO(clb_tensor) *expected = NULL;
    assert_ok(clb_npy_save("x.npy", whole));
    assert_ok(clb_eval(&expected, it->source, CLB_ARGS(whole)));

    CLB_AUTO(clb_context) *stream =
        open_stream(ENGINE_REFERENCE, 2, (clb_stream_options){.max_block_bytes = BLOCK_BYTES});
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_stream_open_npy(&x, stream, "x.npy"));
    assert_ok(clb_expr_parse(&e, it->source));
    reads.calls = reads.bytes = writes.calls = writes.bytes = 0;
    assert_ok(clb_stream_save_npy(1, (const char *[]){"y.npy"}, e, CLB_ARGS(x)));

    const long long input_bytes = clb_tensor_numel(whole) * 4;
    const long long output_bytes = clb_tensor_numel(expected) * 4;
    if (reads.calls == 0 || reads.calls > input_bytes / MIN_BYTES_PER_CALL ||
        writes.calls > output_bytes / MIN_BYTES_PER_CALL || reads.bytes > input_bytes)
        fail_msg("%s: %lld reads move %lld of %lld bytes, and %lld writes move %lld", it->source,
                 (long long)reads.calls, (long long)reads.bytes, input_bytes,
                 (long long)writes.calls, (long long)writes.bytes);
    /* A write that covered a gap would add to this total. */
    assert_int_equal(writes.bytes, output_bytes);
    assert_file_holds("y.npy", expected, 0);
}

static void a_result_of_a_few_columns_is_written_in_long_runs(void **state)
{
    (void)state;
    for (int64_t few = 2; few <= 5; few++) {
        const example examples[] = {
            {"x -> x[:, 1:]", 2, {LONG, few + 1}},
            {"x -> x[::-1, ::2]", 2, {LONG, 2 * few}},
            {"x -> x.T", 2, {few, LONG}},
            {"x -> x.T", 3, {2, few, LONG}},
            {"x -> amax(x, 0).T", 3, {2, few, LONG}},
            {"x -> amax(x[:, 1:], 2)", 3, {LONG, few + 1, 2}},
        };
        for (size_t i = 0; i < sizeof examples / sizeof *examples; i++)
            assert_few_calls(&examples[i]);
    }
}

static void an_input_of_a_few_columns_is_read_once(void **state)
{
    (void)state;
    for (int64_t few = 2; few <= 5; few++) {
        const example examples[] = {
            {"x -> x.T", 2, {LONG, few}},
            {"x -> x[:, 1:].T", 2, {LONG, few + 1}},
            {"x -> x.T", 3, {2, LONG, few}},
        };
        for (size_t i = 0; i < sizeof examples / sizeof *examples; i++)
            assert_few_calls(&examples[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_result_of_a_few_columns_is_written_in_long_runs),
        scratch_test(an_input_of_a_few_columns_is_read_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
