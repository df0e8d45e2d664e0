/* The user's own OpenCL queue, buffers and events. */
#include "support/support.h"

#include <clbroadcast/opencl.h>
#include <string.h>

enum { COUNT = 1024, BYTES = COUNT * sizeof(int32_t) };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static clb_context *ctx; /* on `queue` */

#define assert_cl(call) assert_int_equal(call, CL_SUCCESS)

static int set_up(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ours = open_engine(ENGINE_CPU_LOOPS);
    device = clb_opencl_device(ours);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    assert_ok(clb_opencl_adopt_queue(&ctx, queue, NULL));
    return clReleaseCommandQueue(queue) || clReleaseContext(context);
}

static int tear_down(void **state)
{
    (void)state;
    clb_context_release(ctx);
    return 0;
}

static cl_mem buffer_of_indices(cl_mem_flags access)
{
    int32_t indices[COUNT];
    for (int i = 0; i < COUNT; i++)
        indices[i] = i;
    cl_mem buffer = clCreateBuffer(context, access | CL_MEM_COPY_HOST_PTR, BYTES, indices, NULL);
    assert_non_null(buffer);
    return buffer;
}

static clb_tensor *wrap(cl_mem buffer, int64_t offset, int64_t count)
{
    clb_tensor *t;
    assert_ok(
        clb_opencl_wrap_buffer(&t, ctx, CLB_INT32, CLB_DIMS(count), NULL, buffer, offset, NULL));
    return t;
}

static int32_t element_of(cl_mem buffer, size_t index)
{
    int32_t value = 0;
    assert_cl(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value,
                                  &value, 0, NULL, NULL));
    return value;
}

static void an_adopted_queue_is_the_one_that_is_lent(void **state)
{
    (void)state;
    assert_ptr_equal(clb_opencl_queue(ctx), queue);
    assert_ptr_equal(clb_opencl_context(ctx), context);
    assert_ptr_equal(clb_opencl_device(ctx), device);
}

static void an_out_of_order_queue_is_refused(void **state)
{
    (void)state;
    cl_command_queue unordered =
        clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (!unordered)
        skip();
    clb_context *other;
    assert_refused(clb_opencl_adopt_queue(&other, unordered, NULL), CLB_ERROR_UNSUPPORTED,
                   "out of order");
    clReleaseCommandQueue(unordered);
}

static void a_wrapped_buffer_changes_in_place_and_stays_out_of_the_pool(void **state)
{
    (void)state;
    assert_ok(clb_context_trim(ctx));
    cl_mem buffer = buffer_of_indices(CL_MEM_READ_WRITE);
    clb_tensor *x;
    assert_ok(clb_opencl_wrap_buffer(&x, ctx, CLB_INT32, CLB_DIMS(2, 2), (int64_t[]){-10, 1},
                                     buffer, 13, NULL));
    assert_values(x, 13, 14, 3, 4);
    assert_ok(clb_add_(x, 100));
    clb_tensor_release(x);
    assert_int_equal(stats_of(ctx).bytes_pooled, 0);
    assert_int_equal(element_of(buffer, 4), 104);
    assert_int_equal(element_of(buffer, 5), 5);

    CLB_AUTO(clb_tensor) *survivor = wrap(buffer, 12, 2);
    clReleaseMemObject(buffer);
    assert_values(survivor, 12, 113);
}

/* Adds to each element from `first` on its left neighbour, as they were before. */
static void assert_overlap_is_seen(clb_tensor *dst, clb_tensor *source, cl_mem whole, size_t first)
{
    const size_t last = first + (size_t)clb_tensor_numel(dst) - 1;
    assert_ok(clb_add_(dst, source));
    for (size_t i = first; i <= last; i++)
        assert_int_equal(element_of(whole, i), 2 * i - 1);
    clb_tensor_release(dst);
    clb_tensor_release(source);
}

static void two_wraps_of_one_buffer_are_seen_to_overlap(void **state)
{
    (void)state;
    cl_mem buffer = buffer_of_indices(CL_MEM_READ_WRITE);
    assert_overlap_is_seen(wrap(buffer, 1, 200), wrap(buffer, 0, 200), buffer, 1);
    const cl_buffer_region half = {BYTES / 2, BYTES / 2};
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL);
    if (part) /* not every driver has sub-buffers */
        assert_overlap_is_seen(wrap(part, 1, 200), wrap(buffer, COUNT / 2, 200), buffer,
                               COUNT / 2 + 1);
    clReleaseMemObject(buffer);
    if (!part)
        skip();
    clReleaseMemObject(part);
}

static void so_are_a_tensor_and_a_wrap_of_its_lent_buffer(void **state)
{
    (void)state;
    static const int64_t counts[] = {COUNT, COUNT * COUNT}; /* the driver's memory, and our own */
    for (size_t i = 0; i < 2; i++) {
        CLB_AUTO(clb_tensor) *x = NULL;
        assert_ok(clb_arange(&x, ctx, CLB_INT32, CLB_ARG(0), CLB_ARG(counts[i]), CLB_ARG(1)));
        clb_tensor *head;
        assert_ok(clb_slice(&head, x, 0, 0, 200, 1));
        cl_mem lent;
        assert_ok(clb_opencl_lend_buffer(&lent, x));
        assert_overlap_is_seen(wrap(lent, 1, 200), head, lent, 1);
    }
}

static void a_lent_buffer_is_never_handed_out_again(void **state)
{
    (void)state;
    clb_tensor *x = tensor_of(ctx, CLB_INT32, CLB_DIMS(1), VALUES(5));
    cl_mem lent;
    assert_ok(clb_opencl_lend_buffer(&lent, x));
    clRetainMemObject(lent);
    clb_tensor_release(x);
    CLB_AUTO(clb_tensor) *next = tensor_of(ctx, CLB_INT32, CLB_DIMS(1), VALUES(6));
    assert_values(next, 6);
    assert_int_equal(element_of(lent, 0), 5);
    clReleaseMemObject(lent);
}

static void unsuitable_buffers_are_refused(void **state)
{
    (void)state;
    cl_mem readable = buffer_of_indices(CL_MEM_READ_ONLY);
    cl_mem writable = buffer_of_indices(CL_MEM_WRITE_ONLY);
    CLB_AUTO(clb_context) *stranger = open_engine(ENGINE_CPU_LOOPS);
    clb_tensor *x;
#define WRAP_TWO(on, buffer, offset)                                                               \
    clb_opencl_wrap_buffer(&x, on, CLB_INT32, CLB_DIMS(2), NULL, buffer, offset, NULL)
    assert_refused(WRAP_TWO(ctx, readable, COUNT - 1), CLB_ERROR_SHAPE, "outside its storage");
    assert_refused(WRAP_TWO(ctx, readable, -1), CLB_ERROR_SHAPE, "outside its storage");
    assert_refused(WRAP_TWO(ctx, writable, 0), CLB_ERROR_UNSUPPORTED, "CL_MEM_WRITE_ONLY");
    assert_refused(WRAP_TWO(ctx, NULL, 0), CLB_ERROR_ARGUMENT, "NULL");
    assert_refused(WRAP_TWO(stranger, readable, 0), CLB_ERROR_ARGUMENT, "another OpenCL context");
    assert_ok(WRAP_TWO(ctx, readable, COUNT - 2));
    assert_refused(clb_add_(x, 1), CLB_ERROR_ARGUMENT, "read-only");
    clb_tensor_release(x);
    clReleaseMemObject(readable);
    clReleaseMemObject(writable);
}

static void events_order_work_across_queues(void **state)
{
    (void)state;
    clb_device_info info = {.struct_size = sizeof info};
    assert_ok(clb_context_get_device(&info, ctx));
    if (strstr(info.name, "Oclgrind"))
        skip(); /* its clFlush runs the queue to the end, and so would wait for the gate */
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = buffer_of_indices(CL_MEM_READ_WRITE);
    CLB_AUTO(clb_tensor) *x = wrap(buffer, 0, 200);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event written;
    cl_event added;
    int32_t value = 40;
    assert_cl(
        clEnqueueWriteBuffer(other, buffer, CL_FALSE, 0, sizeof value, &value, 1, &gate, &written));
    assert_cl(clFlush(other));
    assert_ok(clb_opencl_wait(ctx, 1, &written));
    assert_ok(clb_add_(x, 2));
    assert_ok(clb_opencl_signal(&added, ctx));
    cl_int progress = CL_COMPLETE;
    clGetEventInfo(added, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL);
    assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_true(progress > CL_COMPLETE);
    assert_cl(
        clEnqueueReadBuffer(other, buffer, CL_TRUE, 0, sizeof value, &value, 1, &added, NULL));
    assert_int_equal(value, 42);

    CLB_AUTO(clb_context) *stranger = open_engine(ENGINE_CPU_LOOPS);
    assert_refused(clb_opencl_wait(stranger, 1, &gate), CLB_ERROR_ARGUMENT, "another OpenCL");
    assert_refused(clb_opencl_wait(ctx, 2, ((cl_event[]){gate, NULL})), CLB_ERROR_ARGUMENT,
                   "event 1 is NULL");
    clReleaseEvent(gate);
    clReleaseEvent(written);
    clReleaseEvent(added);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(other);
}

static void the_reference_has_nothing_to_lend(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *x = tensor_of(reference, CLB_INT32, CLB_DIMS(1), VALUES(1));
    assert_null(clb_opencl_queue(reference));
    assert_null(clb_opencl_context(NULL));
    cl_mem buffer;
    cl_event event;
    assert_refused(clb_opencl_lend_buffer(&buffer, x), CLB_ERROR_UNSUPPORTED, "reference");
    assert_refused(clb_opencl_signal(&event, reference), CLB_ERROR_UNSUPPORTED, "reference");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_adopted_queue_is_the_one_that_is_lent),
        cmocka_unit_test(an_out_of_order_queue_is_refused),
        cmocka_unit_test(a_wrapped_buffer_changes_in_place_and_stays_out_of_the_pool),
        cmocka_unit_test(two_wraps_of_one_buffer_are_seen_to_overlap),
        cmocka_unit_test(so_are_a_tensor_and_a_wrap_of_its_lent_buffer),
        cmocka_unit_test(a_lent_buffer_is_never_handed_out_again),
        cmocka_unit_test(unsuitable_buffers_are_refused),
        cmocka_unit_test(events_order_work_across_queues),
        cmocka_unit_test(the_reference_has_nothing_to_lend),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
