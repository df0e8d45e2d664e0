/* What the OpenCL back end makes of a device and of the environment, and of a rejected kernel. */
#include "backend/opencl/opencl.h"
#include "mock/mock.h"
#include "runtime/context.h"

#include <stdlib.h>

static clbi_target target_for(const char *name, cl_device_type type, clb_kernels kernels)
{
    mock_pose_as((mock_device){.name = name, .type = type});
    const clb_context_options options = {.struct_size = sizeof options, .kernels = kernels};
    CLB_AUTO(clb_context) *ctx = NULL;
    assert_ok(clb_context_create(&ctx, "auto", &options));
    return clbi_opencl_of(ctx->backend)->target;
}

static void the_option_then_the_variable_then_the_device_picks_the_loops(void **state)
{
    (void)state;
    unsetenv("CLB_KERNELS");
    unsetenv("CLB_INDEX");
    assert_true(target_for("chip", CL_DEVICE_TYPE_CPU, CLB_KERNELS_AUTO).cpu_loops);
    assert_false(target_for("chip", CL_DEVICE_TYPE_GPU, CLB_KERNELS_AUTO).cpu_loops);
    assert_false(target_for("llvmpipe", CL_DEVICE_TYPE_CPU, CLB_KERNELS_AUTO).cpu_loops);
    assert_false(target_for("chip", CL_DEVICE_TYPE_CPU, CLB_KERNELS_AUTO).wide_indices);
    setenv("CLB_KERNELS", "gpu", 1);
    setenv("CLB_INDEX", "64", 1);
    assert_false(target_for("chip", CL_DEVICE_TYPE_CPU, CLB_KERNELS_AUTO).cpu_loops);
    assert_true(target_for("chip", CL_DEVICE_TYPE_GPU, CLB_KERNELS_CPU).cpu_loops);
    assert_true(target_for("chip", CL_DEVICE_TYPE_CPU, CLB_KERNELS_AUTO).wide_indices);
}

static void a_rejected_kernel_comes_with_the_drivers_log(void **state)
{
    (void)state;
    const long objects = mock_count.objects;
    clb_context *ctx = open_engine(ENGINE_CPU_LOOPS);
    cl_kernel kernel;
    assert_refused(clbi_opencl_build(&kernel, clbi_opencl_of(ctx->backend),
                                     "__kernel void stage(__global int *x) { *x = mystery; }"),
                   CLB_ERROR_COMPILE, "mystery");
    assert_null(kernel);
    assert_int_equal(stats_of(ctx).kernels_compiled, 0);
    clb_context_release(ctx);
    assert_int_equal(mock_count.objects, objects);
}

static void float64_is_refused_where_the_device_lacks_it(void **state)
{
    (void)state;
    mock_pose_as((mock_device){.lacks_float64 = true});
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(1), VALUES(1));
    clb_tensor *y;
    double value = 0;
    assert_refused(clb_eval(&y, "x -> float32(float64(x) + 1)", CLB_ARGS(x)), CLB_ERROR_UNSUPPORTED,
                   "float64");
    assert_refused(clb_tensor_wrap_host(&y, ctx, CLB_FLOAT64, 0, NULL, NULL, &value, NULL),
                   CLB_ERROR_UNSUPPORTED, "float64");
}

#define TEST(name) cmocka_unit_test_teardown(name, mock_reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_rejected_kernel_comes_with_the_drivers_log),
        TEST(float64_is_refused_where_the_device_lacks_it),
        TEST(the_option_then_the_variable_then_the_device_picks_the_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
