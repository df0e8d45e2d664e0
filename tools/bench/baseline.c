/* Building and launching the kernels of baseline.cl. */
#include "bench/baseline.h"

#include "bench/workloads.h"
#include "clb/message.h"

static const char source[] = {
#include "baseline.cl.inc"
};

static const char *const names[BASELINE_COUNT] = {
    "copy_driver", "copy_plain",     "copy_streaming", "fill_driver",
    "fill_plain",  "fill_streaming", "dividing",       "bare_launch",
};

/* How a device likes to walk memory: a CPU in long runs, a GPU in neighbouring 128-bit accesses. */
typedef struct walk {
    const char *options;
    size_t item_bytes;
    size_t local;
} walk;

enum { GROUP_SIZE = 256 };

static const walk cpu_walk = {"-DVECTOR=float8 -DRUN=2048", 32 * 2048, 1};
static const walk gpu_walk = {"-DVECTOR=float4 -DRUN=1", 16, GROUP_SIZE};

static int called(cl_int error, const char *what)
{
    return error == CL_SUCCESS ? STATUS_DONE
                               : FAIL(STATUS_FAILED, "cannot %s: OpenCL error %d", what, error);
}

static int fill(const baselines *all, cl_mem buffer)
{
    const float value = 1.5f;
    return called(
        clEnqueueFillBuffer(all->queue, buffer, &value, sizeof value, 0, all->bytes, 0, NULL, NULL),
        "fill a buffer");
}

/* The memory is the library's, which may be faster than the driver's own: huge pages on a CPU. It
 * is written at once, since reading pages that were never touched costs nothing. */
static int make_buffer(cl_mem *out, const baselines *all, clb_context *ctx, clb_tensor **owner)
{
    TRY(checked(clb_tensor_empty(owner, ctx, CLB_UINT8, CLB_DIMS((int64_t)all->bytes))));
    TRY(checked(clb_opencl_lend_buffer(out, *owner)));
    return fill(all, *out);
}

static int set_arguments(cl_kernel kernel, const baselines *all, baseline which)
{
    const cl_uint columns = BASELINE_SIDE;
    const cl_uint4 strides = {{BASELINE_SIDE, 1, 0, 1}};
    const void *const values[] = {&all->out, &all->in, &columns, &strides};
    const cl_mem addends[] = {all->out, all->in, all->other};
    const size_t sizes[] = {sizeof(cl_mem), sizeof(cl_mem), sizeof columns, sizeof strides};
    cl_uint count = 0;
    TRY(called(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL),
               "query a kernel"));
    const bool adds = which == BASELINE_BARE_LAUNCH;
    for (cl_uint i = 0; i < count && i < (adds ? 3 : 4); i++)
        TRY(called(clSetKernelArg(kernel, i, adds ? sizeof(cl_mem) : sizes[i],
                                  adds ? &addends[i] : values[i]),
                   "set a kernel's argument"));
    return STATUS_DONE;
}

static int make_launch(baselines *all, baseline which, cl_program program, const walk *way)
{
    struct baseline_launch *launch = &all->launches[which];
    *launch = (struct baseline_launch){NULL, all->bytes / way->item_bytes, way->local};
    if (which == BASELINE_DIVIDING)
        *launch = (struct baseline_launch){NULL, all->bytes / sizeof(float), GROUP_SIZE};
    if (which == BASELINE_BARE_LAUNCH)
        *launch = (struct baseline_launch){NULL, 1, 1};

    cl_int error;
    launch->kernel = clCreateKernel(program, names[which], &error);
    TRY(called(error, "create a kernel"));
    size_t limit = 1;
    TRY(called(clGetKernelWorkGroupInfo(launch->kernel, NULL, CL_KERNEL_WORK_GROUP_SIZE,
                                        sizeof limit, &limit, NULL),
               "query a kernel"));
    while (launch->local > limit)
        launch->local /= 2;
    return set_arguments(launch->kernel, all, which);
}

static int make_launches(baselines *all, cl_context context, const walk *way)
{
    cl_int error;
    const char *text = source;
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, &error);
    TRY(called(error, "create a program"));
    int status = called(clBuildProgram(program, 0, NULL, way->options, NULL, NULL),
                        "build the benchmark's own kernels");
    for (baseline which = 0; which < BASELINE_COUNT && status == STATUS_DONE; which++)
        if (which != BASELINE_COPY_DRIVER && which != BASELINE_FILL_DRIVER)
            status = make_launch(all, which, program, way);
    clReleaseProgram(program);
    return status;
}

int baselines_open(baselines *all, clb_context *ctx)
{
    *all = (baselines){.queue = clb_opencl_queue(ctx)};
    clb_device_info device = {.struct_size = sizeof device};
    TRY(checked(clb_context_get_device(&device, ctx)));
    all->bytes = BASELINE_BYTES * (size_t)workload_scale(&device);
    TRY(make_buffer(&all->in, all, ctx, &all->owners[0]));
    TRY(make_buffer(&all->out, all, ctx, &all->owners[1]));
    TRY(make_buffer(&all->other, all, ctx, &all->owners[2]));
    return make_launches(all, clb_opencl_context(ctx),
                         device.type == CLB_DEVICE_CPU ? &cpu_walk : &gpu_walk);
}

void baselines_close(baselines *all)
{
    if (all->queue)
        clFinish(all->queue);
    for (baseline which = 0; which < BASELINE_COUNT; which++)
        if (all->launches[which].kernel)
            clReleaseKernel(all->launches[which].kernel);
    for (size_t i = 0; i < 3; i++)
        clb_tensor_release(all->owners[i]);
    *all = (baselines){0};
}

int baseline_enqueue(const baselines *all, baseline which)
{
    if (which == BASELINE_FILL_DRIVER)
        return fill(all, all->out);
    if (which == BASELINE_COPY_DRIVER)
        return called(
            clEnqueueCopyBuffer(all->queue, all->in, all->out, 0, 0, all->bytes, 0, NULL, NULL),
            "copy a buffer");
    const struct baseline_launch *launch = &all->launches[which];
    return called(clEnqueueNDRangeKernel(all->queue, launch->kernel, 1, NULL, &launch->global,
                                         &launch->local, 0, NULL, NULL),
                  "launch a kernel");
}

const char *baseline_name(baseline which)
{
    return names[which];
}
