/* Streaming from files and into them, and what a failure leaves behind. */
#include "arrays.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

static const clb_stream_options small_blocks = {.max_block_bytes = 256};

static clb_status save(const char *path, const char *source, const clb_tensor *x)
{
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, source));
    return clb_stream_save_npy(1, &path, e, CLB_ARGS(x));
}

/* Writes x.npy and y.npy, and returns what both hold. */
static clb_tensor *make_files(void)
{
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    clb_tensor *x = seeded(ctx, 1, CLB_DIMS(301, 11));
    assert_ok(clb_npy_save("x.npy", x));
    assert_ok(clb_npy_save("y.npy", x));
    return x;
}

static void assert_old_output_is_whole(const clb_tensor *old)
{
    assert_file_holds("y.npy", old, 0);
    assert_int_equal(count_files(), 2);
}

static void an_output_may_replace_its_input(void **state)
{
    (void)state;
    CLB_AUTO(clb_tensor) *whole = make_files();
    CLB_AUTO(clb_context) *stream = open_stream(ENGINE_REFERENCE, 2, small_blocks);
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_stream_open_npy(&x, stream, "x.npy"));
    assert_ok(clb_expr_parse(&e, "x -> y = x.T * 2; y, y - amax(y), x[:0]"));
    const char *const paths[] = {"x.npy", "y.npy", "empty.npy"};
    assert_ok(clb_stream_save_npy(3, paths, e, CLB_ARGS(x)));
    clb_tensor *expected[3];
    assert_ok(clb_expr_eval(3, expected, e, CLB_ARGS(whole)));
    for (size_t i = 0; i < 3; i++) {
        assert_file_holds(paths[i], expected[i], 0);
        clb_tensor_release(expected[i]);
    }
    assert_same(x, whole, 0, "the open input");
}

static void the_other_byte_order_and_fortran_order_are_read(void **state)
{
    (void)state;
    static const char header[] = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)}\n";
    FILE *file = fopen("x.npy", "wb");
    assert_non_null(file);
    fprintf(file, "\x93NUMPY%c%c%c%c%s", 1, 0, (int)strlen(header), 0, header);
    for (int i = 1; i <= 6; i++)
        fprintf(file, "%c%c", 1, i);
    assert_int_equal(fclose(file), 0);
    CLB_AUTO(clb_context) *stream =
        open_stream(ENGINE_REFERENCE, 1, (clb_stream_options){.max_block_bytes = 8});
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    assert_ok(clb_stream_open_npy(&x, stream, "x.npy"));
    assert_ok(clb_eval(&y, "x -> x - 256", CLB_ARGS(x)));
    assert_values(y, 1, 3, 5, 2, 4, 6);
    assert_false(clb_tensor_is_writable(x));
    assert_refused(clb_eval_into(x, "x -> x + 1", CLB_ARGS(x)), CLB_ERROR_ARGUMENT, "read-only");
}

static void a_read_only_mapping_can_be_wrapped(void **state)
{
    (void)state;
    CLB_AUTO(clb_tensor) *whole = make_files();
    CLB_AUTO(clb_npy_header) *header = NULL;
    assert_ok(clb_npy_header_load(&header, "x.npy"));
    const size_t bytes = header->data_offset + header->data_bytes;
    const int descriptor = open("x.npy", O_RDONLY);
    char *mapping = mmap(NULL, bytes, PROT_READ, MAP_SHARED, descriptor, 0);
    assert_true(mapping != MAP_FAILED);
    CLB_AUTO(clb_context) *stream = open_stream(ENGINE_REFERENCE, 1, small_blocks);
    const clb_wrap_options options = {.struct_size = sizeof options, .read_only = true};
    clb_tensor *x;
    assert_ok(clb_tensor_wrap_host(&x, stream, header->dtype, header->ndim, header->shape,
                                   header->strides, mapping + header->data_offset, &options));
    assert_ok(save("copy.npy", "x -> x", x));
    assert_file_holds("copy.npy", whole, 0);
    clb_tensor_release(x);
    assert_int_equal(munmap(mapping, bytes) | close(descriptor), 0);
}

static bool stop_halfway(void *user, uint64_t done, uint64_t total)
{
    uint64_t *latest = user;
    assert_in_range(done, *latest, total);
    *latest = done;
    return done < total / 2;
}

static void cancelling_leaves_the_old_output_and_a_usable_context(void **state)
{
    (void)state;
    CLB_AUTO(clb_tensor) *old = make_files();
    uint64_t latest = 0;
    CLB_AUTO(clb_context) *stream = open_stream(
        ENGINE_REFERENCE, 2,
        (clb_stream_options){.max_block_bytes = 256, .progress = stop_halfway, .user = &latest});
    CLB_AUTO(clb_tensor) *x = NULL;
    assert_ok(clb_stream_open_npy(&x, stream, "x.npy"));
    for (int round = 0; round < 2; round++, latest = 0)
        assert_refused(save("y.npy", "x -> sum(x, 0)", x), CLB_ERROR_CANCELLED, "cancelled after");
    assert_old_output_is_whole(old);
}

static void an_input_cut_short_midway_leaves_the_old_output(void **state)
{
    (void)state;
    CLB_AUTO(clb_tensor) *old = make_files();
    CLB_AUTO(clb_context) *stream = open_stream(ENGINE_REFERENCE, 2, small_blocks);
    CLB_AUTO(clb_tensor) *x = NULL;
    assert_ok(clb_stream_open_npy(&x, stream, "x.npy"));
    assert_int_equal(truncate("x.npy", 9000), 0);
    assert_refused(save("y.npy", "x -> x + 1", x), CLB_ERROR_IO, "x.npy: it was cut short");
    assert_old_output_is_whole(old);
    clb_tensor *again;
    assert_refused(clb_stream_open_npy(&again, stream, "x.npy"), CLB_ERROR_IO, "x.npy");
}

static bool limit_files(void *user, uint64_t done, uint64_t total)
{
    (void)done;
    (void)total;
    return setrlimit(RLIMIT_FSIZE, user) == 0;
}

/* The limit comes after the draft has its size, so it is a block's write that fails. */
static void a_write_that_fails_midway_leaves_the_old_output(void **state)
{
    (void)state;
    CLB_AUTO(clb_tensor) *old = make_files();
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    struct rlimit limit = {4096, before.rlim_max};
    CLB_AUTO(clb_context) *stream = open_stream(
        ENGINE_REFERENCE, 1,
        (clb_stream_options){.max_block_bytes = 256, .progress = limit_files, .user = &limit});
    CLB_AUTO(clb_tensor) *x = NULL;
    assert_ok(clb_stream_open_npy(&x, stream, "x.npy"));
    const clb_status status = save("y.npy", "x -> x - amax(x)", x);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_refused(status, CLB_ERROR_IO, "cannot write y.npy");
    assert_old_output_is_whole(old);
}

/* The budget has room for the blocks, but the device's other tensors have taken it. */
static void a_device_that_fails_leaves_the_old_output(void **state)
{
    (void)state;
    CLB_AUTO(clb_tensor) *old = make_files();
    const clb_context_options options = {.struct_size = sizeof options, .max_memory_bytes = 4096};
    CLB_AUTO(clb_context) *sound = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_context) *full = NULL;
    CLB_AUTO(clb_context) *stream = NULL;
    CLB_AUTO(clb_tensor) *hog = NULL;
    CLB_AUTO(clb_tensor) *x = NULL;
    assert_ok(clb_context_create(&full, "ref", &options));
    assert_ok(clb_tensor_empty(&hog, full, CLB_UINT8, CLB_DIMS(4000)));
    assert_ok(clb_stream_context_create(&stream, 2, (clb_context *[]){sound, full}, NULL));
    assert_ok(clb_stream_open_npy(&x, stream, "x.npy"));
    assert_refused(save("y.npy", "x -> x + 1", x), CLB_ERROR_NO_MEMORY, "cannot allocate");
    assert_old_output_is_whole(old);
    assert_int_equal(stats_of(sound).bytes_in_use, 0);
}

static void what_cannot_be_streamed_says_why(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *stream = open_stream(ENGINE_REFERENCE, 1, small_blocks);
    clb_tensor *t;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_refused(clb_stream_open_npy(&t, stream, "pipe"), CLB_ERROR_UNSUPPORTED,
                   "not a regular file");
    assert_refused(clb_stream_open_npy(&t, stream, "absent.npy"), CLB_ERROR_IO, "absent.npy");
    assert_refused(clb_tensor_empty(&t, stream, CLB_FLOAT32, CLB_DIMS(1 << 28, 1 << 28)),
                   CLB_ERROR_NO_MEMORY, "in a temporary file");
    CLB_AUTO(clb_tensor) *x = seeded(stream, 1, CLB_DIMS(3));
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    assert_refused(save("pipe", "x -> x", x), CLB_ERROR_UNSUPPORTED, "not a regular file");
    assert_int_equal(close(reader), 0);
    assert_refused(save("y.npy", "x -> x, x", x), CLB_ERROR_ARGUMENT, "2 results");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_output_may_replace_its_input),
        scratch_test(the_other_byte_order_and_fortran_order_are_read),
        scratch_test(a_read_only_mapping_can_be_wrapped),
        scratch_test(cancelling_leaves_the_old_output_and_a_usable_context),
        scratch_test(an_input_cut_short_midway_leaves_the_old_output),
        scratch_test(a_write_that_fails_midway_leaves_the_old_output),
        scratch_test(a_device_that_fails_leaves_the_old_output),
        scratch_test(what_cannot_be_streamed_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
