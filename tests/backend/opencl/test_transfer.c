/* What crosses the bus, and when, with the mock posing as a card that has memory of its own. */
#include "backend/opencl/pinned.h"
#include "io/dlpack_abi.h"
#include "mock/mock.h"
#include "support/scratch.h"

#include <clbroadcast/dlpack.h>
#include <stdio.h>
#include <string.h>

/* Two and a half pinned buffers, and a bit. */
enum { COUNT = CLBI_PINNED_BYTES / sizeof(int32_t) * 5 / 2 + 3 };

static int32_t values[COUNT], found[COUNT];

static clb_context *open_as(mock_device device)
{
    for (int32_t i = 0; i < COUNT; i++)
        values[i] = i;
    memset(found, 0, sizeof found);
    mock_pose_as(device);
    clb_context *ctx = open_engine(ENGINE_GPU_LOOPS);
    mock_count.bytes_up = mock_count.bytes_down = mock_count.bytes_pinned = 0;
    mock_count.most_copies_held = 0;
    return ctx;
}

static clb_context *open_card(void)
{
    return open_as((mock_device){.type = CL_DEVICE_TYPE_GPU, .discrete = true});
}

static clb_tensor *upload(clb_context *ctx, const int32_t *data, int64_t count)
{
    clb_tensor *t = NULL;
    assert_ok(clb_tensor_from_host(&t, ctx, CLB_INT32, CLB_DIMS(count), data,
                                   (size_t)count * sizeof *data));
    return t;
}

static clb_tensor *wrap(clb_context *ctx, int32_t *data, int64_t count)
{
    clb_tensor *t = NULL;
    assert_ok(clb_tensor_wrap_host(&t, ctx, CLB_INT32, CLB_DIMS(count), NULL, data, NULL));
    return t;
}

static void assert_holds_values(const clb_tensor *t)
{
    assert_ok(clb_tensor_read(found, sizeof found, t));
    assert_true(memcmp(found, values, sizeof values) == 0);
}

static void data_goes_both_ways_through_two_pinned_buffers_in_turn(void **state)
{
    (void)state;
    const long objects = mock_count.objects;
    clb_context *ctx = open_card();
    memcpy(found, values, sizeof found);
    clb_tensor *t = upload(ctx, found, COUNT);
    assert_int_equal(mock_count.copies_held, 2);
    memset(found, 0, sizeof found); /* the caller may reuse its memory at once */
    assert_ok(clb_context_sync(ctx));
    mock_count.most_copies_held = 0;
    assert_holds_values(t);
    assert_int_equal(mock_count.most_copies_held, 2);
    assert_int_equal(mock_count.bytes_up + mock_count.bytes_down, 2 * sizeof values);
    assert_int_equal(mock_count.bytes_pinned, 2 * sizeof values);
    clb_tensor_release(t);
    clb_context_release(ctx);
    assert_int_equal(mock_count.objects, objects);
}

static void only_a_card_that_pins_memory_is_given_pinned_memory(void **state)
{
    (void)state;
    const mock_device devices[] = {{.discrete = true, .pins_nothing = true}, {.integrated = true}};
    for (size_t i = 0; i < 2; i++) {
        CLB_AUTO(clb_context) *ctx = open_as(devices[i]);
        CLB_AUTO(clb_tensor) *t = upload(ctx, values, COUNT);
        assert_holds_values(t);
        assert_int_equal(mock_count.bytes_pinned, 0);
    }
}

static void a_new_tensor_does_not_wait_for_the_kernels_but_a_write_does(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_card();
    CLB_AUTO(clb_tensor) *x = upload(ctx, values, 4);
    assert_ok(clb_context_sync(ctx));
    assert_ok(clb_add_(x, 10));
    CLB_AUTO(clb_tensor) *y = upload(ctx, values, 4);
    assert_int_equal(mock_count.launches_waited_for, mock_count.launches - 1);
    assert_ok(clb_add_(x, y));
    assert_ok(clb_tensor_write(y, values + 4, 4 * sizeof *values));
    assert_int_equal(mock_count.launches_waited_for, mock_count.launches);
    assert_values(x, 10, 12, 14, 16);
    assert_values(y, 4, 5, 6, 7);
}

/* Trying again would hide that the earlier tensor never got its values. */
static void a_copy_that_failed_late_is_not_taken_for_a_shortage(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_card();
    CLB_AUTO(clb_tensor) *earlier = upload(ctx, values, COUNT);
    assert_non_null(earlier);
    CLB_AUTO(clb_tensor) *later = upload(ctx, values, 4);
    clb_tensor_release(later); /* so that the next call to the driver is the wait */
    mock.call = (mock_fault){.countdown = 1};
    mock.call_error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    assert_refused(
        clb_tensor_from_host(&later, ctx, CLB_INT32, CLB_DIMS(4), values, 4 * sizeof *values),
        CLB_ERROR_NO_MEMORY, "clWaitForEvents");
}

typedef struct watched_file {
    FILE *file;
    int reads_beside_a_copy;
} watched_file;

static int64_t read_watched(void *user, void *data, size_t bytes)
{
    watched_file *watched = user;
    watched->reads_beside_a_copy += mock_count.copies_held > 0;
    return (int64_t)fread(data, 1, bytes, watched->file);
}

static void a_file_is_read_while_its_last_piece_is_on_the_bus(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_card();
    CLB_AUTO(clb_tensor) *saved = upload(ctx, values, COUNT);
    assert_ok(clb_npy_save("x.npy", saved));
    watched_file watched = {fopen("x.npy", "rb"), 0};
    assert_non_null(watched.file);
    const clb_reader reader = {sizeof reader, .read = read_watched, .user = &watched};
    CLB_AUTO(clb_tensor) *loaded = NULL;
    assert_ok(clb_npy_load_from(&loaded, ctx, &reader));
    assert_int_equal(fclose(watched.file), 0);
    assert_int_equal(watched.reads_beside_a_copy, 2);
    assert_holds_values(loaded);
}

/* Streaming sends its blocks by the same road. On the main queue this would never end. */
static void a_wrap_is_uploaded_while_the_queue_is_busy(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_card();
    cl_event busy = clCreateUserEvent(clb_opencl_context(ctx), NULL);
    assert_ok(clb_opencl_wait(ctx, 1, &busy));
    CLB_AUTO(clb_tensor) *x = wrap(ctx, values, COUNT);
    assert_ok(clb_opencl_lend_buffer(&(cl_mem){NULL}, x));
    assert_int_equal(mock_count.bytes_pinned, sizeof values);
    assert_int_equal(mock_count.copies_held, 0);
    assert_int_equal(clSetUserEventStatus(busy, CL_COMPLETE), CL_SUCCESS);
    clReleaseEvent(busy);
    assert_holds_values(x);
}

static void a_card_computes_on_its_own_copy_of_wrapped_memory(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_card();
    clb_tensor *x = wrap(ctx, values + 1, 4);
    assert_ok(clb_add_(x, 10));
    assert_int_equal(clFinish(clb_opencl_queue(ctx)), CL_SUCCESS);
    assert_int_equal(values[1], 1);
    assert_values(x, 11, 12, 13, 14);
    clb_tensor_release(x);
    assert_memory_equal(values, ((int32_t[]){0, 11, 12, 13, 14, 5}), 6 * sizeof *values);
}

static uint64_t bytes_that_a_sync_reads(clb_context *ctx)
{
    const uint64_t before = mock_count.bytes_down;
    assert_ok(clb_context_sync(ctx));
    return mock_count.bytes_down - before;
}

static void check_that_only_what_was_written_comes_back(clb_context *ctx)
{
    clb_tensor *input = wrap(ctx, values, 4);
    clb_tensor *output = wrap(ctx, found, 4);
    assert_int_equal(bytes_that_a_sync_reads(ctx), 0);
    assert_ok(clb_add_(output, input));
    assert_int_equal(bytes_that_a_sync_reads(ctx), 4 * sizeof *found);
    assert_int_equal(found[3], 3);
    assert_int_equal(bytes_that_a_sync_reads(ctx), 0);
    assert_ok(clb_tensor_write(output, values + 4, 4 * sizeof *values));
    assert_int_equal(bytes_that_a_sync_reads(ctx), 4 * sizeof *found);
    assert_int_equal(found[3], 7);
    const uint64_t before = mock_count.bytes_down;
    clb_tensor_release(input);
    clb_tensor_release(output);
    assert_int_equal(mock_count.bytes_down, before);
}

static void wrapped_memory_comes_back_only_if_it_was_written(void **state)
{
    (void)state;
    const mock_device devices[] = {
        {.discrete = true},
        {.type = CL_DEVICE_TYPE_GPU, .integrated = true, .copies_host_memory = true}};
    for (size_t i = 0; i < 2; i++) {
        CLB_AUTO(clb_context) *ctx = open_as(devices[i]);
        check_that_only_what_was_written_comes_back(ctx);
    }
}

static void the_wrap_of_an_input_does_not_undo_a_result_in_the_same_memory(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_card();
    clb_tensor *input = wrap(ctx, values, 4);
    clb_tensor *output = wrap(ctx, values + 1, 4);
    assert_ok(clb_add_(output, input));
    clb_tensor_release(output);
    clb_tensor_release(input);
    assert_memory_equal(values, ((int32_t[]){0, 1, 3, 5, 7}), 5 * sizeof *values);
}

static void what_the_user_writes_to_a_lent_wrap_comes_back(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_card();
    CLB_AUTO(clb_tensor) *x = wrap(ctx, found, 4);
    cl_mem buffer = NULL;
    assert_ok(clb_opencl_lend_buffer(&buffer, x));
    for (int32_t i = 1; i < 3; i++) {
        assert_int_equal(clEnqueueWriteBuffer(clb_opencl_queue(ctx), buffer, CL_TRUE, 0, sizeof i,
                                              &i, 0, NULL, NULL),
                         CL_SUCCESS);
        assert_ok(clb_context_sync(ctx));
        assert_int_equal(found[0], i);
    }
}

static void read_only_pages_can_be_wrapped_by_intels_rule(void **state)
{
    (void)state;
    static const int32_t constants[] = {1, 2, 3};
    const clb_wrap_options options = {sizeof options, .read_only = true};
    const mock_device devices[] = {{.integrated = true, .read_only_page = constants},
                                   {.discrete = true, .read_only_page = constants}};
    for (size_t i = 0; i < 2; i++) {
        CLB_AUTO(clb_context) *ctx = open_as(devices[i]);
        CLB_AUTO(clb_tensor) *x = NULL;
        assert_ok(clb_tensor_wrap_host(&x, ctx, CLB_INT32, CLB_DIMS(3), NULL, (void *)constants,
                                       &options));
        assert_values(x, 1, 2, 3);
    }
}

static int exported_device(clb_context *ctx, clb_dlpack_memory memory)
{
    CLB_AUTO(clb_tensor) *x = upload(ctx, values, 4);
    DLManagedTensor *managed = NULL;
    assert_ok(clb_dlpack_export(&managed, x, memory));
    const int id = managed->dl_tensor.device.device_id;
    managed->deleter(managed);
    return id;
}

static void a_dlpack_export_names_its_device(void **state)
{
    (void)state;
    static const mock_platform platforms[] = {
        {"First", .ndevices = 1, .devices = {{.name = "chip"}}},
        {"Second", .ndevices = 2, .devices = {{.name = "card"}, {.name = "other card"}}},
    };
    mock.platforms = platforms;
    mock.nplatforms = 2;
    CLB_AUTO(clb_context) *ctx = NULL;
    CLB_AUTO(clb_context) *adopter = NULL;
    assert_ok(clb_context_create(&ctx, "other card", NULL));
    assert_ok(clb_opencl_adopt_queue(&adopter, clb_opencl_queue(ctx), NULL));
    assert_int_equal(exported_device(ctx, CLB_DLPACK_OPENCL), 2);
    assert_int_equal(exported_device(adopter, CLB_DLPACK_OPENCL), 2);
    assert_int_equal(exported_device(ctx, CLB_DLPACK_HOST), 0);
}

static int leave(void **state)
{
    return mock_reset(state) || leave_scratch(state);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(data_goes_both_ways_through_two_pinned_buffers_in_turn),
        TEST(only_a_card_that_pins_memory_is_given_pinned_memory),
        TEST(a_new_tensor_does_not_wait_for_the_kernels_but_a_write_does),
        TEST(a_copy_that_failed_late_is_not_taken_for_a_shortage),
        TEST(a_file_is_read_while_its_last_piece_is_on_the_bus),
        TEST(a_wrap_is_uploaded_while_the_queue_is_busy),
        TEST(a_card_computes_on_its_own_copy_of_wrapped_memory),
        TEST(wrapped_memory_comes_back_only_if_it_was_written),
        TEST(the_wrap_of_an_input_does_not_undo_a_result_in_the_same_memory),
        TEST(what_the_user_writes_to_a_lent_wrap_comes_back),
        TEST(read_only_pages_can_be_wrapped_by_intels_rule),
        TEST(a_dlpack_export_names_its_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
