/* DLPack from C: ownership, OpenCL memory, and what is refused. test_numpy.py has a real peer. */
#include "io/dlpack_abi.h"
#include "support/support.h"

#include <clbroadcast/dlpack.h>
#include <clbroadcast/opencl.h>

static int deletions;

static void count_deletion(DLManagedTensor *self)
{
    (void)self;
    deletions++;
}

/* {3, 1} out of {0, 1, 2, 3}. */
static DLManagedTensor backwards(float values[4])
{
    static int64_t shape[] = {2};
    static int64_t strides[] = {-2};
    for (int i = 0; i < 4; i++)
        values[i] = (float)i;
    deletions = 0;
    return (DLManagedTensor){{values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, shape, strides, 12},
                             .deleter = count_deletion};
}

static void host_memory_is_shared_until_the_last_view_goes(void **state)
{
    float values[4];
    DLManagedTensor managed = backwards(values);
    clb_tensor *t;
    clb_tensor *view;
    assert_ok(clb_dlpack_import(&t, *state, &managed));
    assert_ok(clb_unsqueeze(&view, t, 0));
    assert_ok(clb_mul_(t, 10));
    clb_tensor_release(t);
    assert_int_equal(deletions, 0);
    clb_tensor_release(view);
    assert_int_equal(deletions, 1);
    assert_memory_equal(values, ((float[]){0, 10, 2, 30}), sizeof values);
}

static void a_refused_tensor_stays_the_callers(void **state)
{
    float values[4];
    DLManagedTensor bad[5];
    for (size_t i = 0; i < 5; i++)
        bad[i] = backwards(values);
    bad[0].dl_tensor.dtype.lanes = 4;
    bad[1].dl_tensor.dtype.bits = 8;
    bad[2].dl_tensor.device.device_type = (DLDeviceType)2;
    bad[3].dl_tensor.ndim = -1;
    bad[4].dl_tensor.device.device_type = kDLOpenCL;
    bad[4].dl_tensor.byte_offset = 2;
    clb_tensor *t;
    assert_refused(clb_dlpack_import(&t, *state, &bad[0]), CLB_ERROR_UNSUPPORTED, "4 lanes");
    assert_refused(clb_dlpack_import(&t, *state, &bad[1]), CLB_ERROR_UNSUPPORTED, "8 bits");
    assert_refused(clb_dlpack_import(&t, *state, &bad[2]), CLB_ERROR_UNSUPPORTED, "device type 2");
    assert_refused(clb_dlpack_import(&t, *state, &bad[3]), CLB_ERROR_ARGUMENT, "ndim is -1");
    assert_refused(clb_dlpack_import(&t, *state, &bad[4]), CLB_ERROR_ARGUMENT, "byte_offset 2");
    DLManagedTensorVersioned later = {.version = {2, 0}};
    assert_refused(clb_dlpack_import_versioned(&t, *state, &later), CLB_ERROR_UNSUPPORTED, "2.x");
    assert_null(t);
    assert_int_equal(deletions, 0);
}

static void a_host_export_is_an_aligned_row_major_copy(void **state)
{
    clb_tensor *t = tensor_of(*state, CLB_INT16, CLB_DIMS(1, 3), VALUES(1, 2, 3));
    DLManagedTensorVersioned *managed;
    assert_refused(clb_dlpack_export_versioned(&managed, t, (clb_dlpack_memory)0),
                   CLB_ERROR_ARGUMENT, "clb_dlpack_memory");
    assert_ok(clb_dlpack_export_versioned(&managed, t, CLB_DLPACK_HOST));
    clb_tensor_release(t);
    const DLTensor *copy = &managed->dl_tensor;
    assert_true(managed->version.major == 1 && managed->flags == CLBI_DL_IS_COPIED);
    assert_true(copy->device.device_type == kDLCPU && copy->strides[0] == 3);
    assert_int_equal((uintptr_t)copy->data % 256, 0);
    assert_memory_equal(copy->data, ((int16_t[]){1, 2, 3}), 6);
    managed->deleter(managed);
}

static void an_opencl_export_is_the_tensors_own_buffer(void **state)
{
    clb_tensor *t = tensor_of(*state, CLB_FLOAT32, CLB_DIMS(4), VALUES(0, 1, 2, 3));
    clb_tensor *view;
    DLManagedTensor *managed;
    assert_ok(clb_slice(&view, t, 0, 3, INT64_MIN, -2));
    const clb_status status = clb_dlpack_export(&managed, view, CLB_DLPACK_OPENCL);
    clb_tensor_release(view);
    CLB_AUTO(clb_tensor) *whole = t;
    cl_command_queue queue = clb_opencl_queue(*state);
    if (!queue) {
        assert_refused(status, CLB_ERROR_UNSUPPORTED, "reference");
        return;
    }
    assert_ok(status);
    const DLTensor *shared = &managed->dl_tensor;
    float first = 0;
    assert_true(shared->device.device_type == kDLOpenCL && shared->strides[0] == -2);
    assert_int_equal(clEnqueueReadBuffer(queue, shared->data, CL_TRUE, shared->byte_offset,
                                         sizeof first, &first, 0, NULL, NULL),
                     CL_SUCCESS);
    assert_true(first == 3);

    CLB_AUTO(clb_tensor) *back = NULL;
    assert_ok(clb_dlpack_import(&back, *state, managed));
    assert_ok(clb_mul_(back, 10));
    assert_values(whole, 0, 10, 2, 30);
}

static void a_read_only_tensor_stays_read_only(void **state)
{
    float values[4];
    DLManagedTensorVersioned frozen = {
        {1, 9}, .flags = CLBI_DL_READ_ONLY, .dl_tensor = backwards(values).dl_tensor};
    CLB_AUTO(clb_tensor) *t = NULL;
    assert_ok(clb_dlpack_import_versioned(&t, *state, &frozen));
    assert_false(clb_tensor_is_writable(t));
    DLManagedTensor *plain;
    assert_refused(clb_dlpack_export(&plain, t, CLB_DLPACK_OPENCL), CLB_ERROR_UNSUPPORTED,
                   "read-only");
    if (!clb_opencl_queue(*state))
        return;
    DLManagedTensorVersioned *managed;
    assert_ok(clb_dlpack_export_versioned(&managed, t, CLB_DLPACK_OPENCL));
    assert_int_equal(managed->flags, CLBI_DL_READ_ONLY);
    managed->deleter(managed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_memory_is_shared_until_the_last_view_goes),
        cmocka_unit_test(a_refused_tensor_stays_the_callers),
        cmocka_unit_test(a_host_export_is_an_aligned_row_major_copy),
        cmocka_unit_test(an_opencl_export_is_the_tensors_own_buffer),
        cmocka_unit_test(a_read_only_tensor_stays_read_only),
    };
    return run_on_every_engine(tests);
}
