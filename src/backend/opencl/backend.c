/* Opening and closing the OpenCL back end, and its table of calls. */
#include "backend/opencl/compiler.h"
#include "backend/opencl/foreign.h"
#include "backend/opencl/launch.h"
#include "backend/opencl/pinned.h"
#include "backend/opencl/pool.h"
#include "backend/opencl/queue.h"
#include "backend/opencl/task.h"
#include "backend/opencl/transfer.h"
#include "backend/opencl/workers.h"
#include "base/arithmetic.h"
#include "base/memory.h"
#include "loops/planner.h"
#include "loops/tuning.h"

typedef struct described_backend {
    clbi_opencl cl;
    clbi_device device; /* holds the strings of cl.base.device */
} described_backend;

/* It copes with a back end that was only partly opened. */
static void destroy(clbi_backend *backend)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    if (cl->queue)
        (void)clbi_opencl_finish(cl, cl->queue);
    clbi_compiler_destroy(cl);
    clbi_kernel_cache_empty(cl);
    clbi_pinned_destroy(cl);
    clbi_pool_destroy(cl);
    clbi_queue_close(cl);
    if (cl->context)
        (void)clReleaseContext(cl->context);
    clbi_lock_destroy(&cl->guard);
    clbi_free(cl);
}

static void release(clbi_backend *backend, clbi_buffer *buffer)
{
    clbi_opencl_buffer *ours = (clbi_opencl_buffer *)buffer;
    if (ours->capacity > 0)
        clbi_pool_release((clbi_opencl *)backend, ours);
    else
        clbi_foreign_release(buffer);
}

static const clbi_backend_calls calls = {
    .destroy = destroy,
    .allocate = clbi_pool_allocate,
    .release = release,
    .trim = clbi_pool_trim,
    .wrap_host = clbi_foreign_wrap_host,
    .reload = clbi_foreign_reload,
    .write = clbi_transfer_write,
    .write_queued = clbi_transfer_write_queued,
    .write_idle = clbi_transfer_write_idle,
    .read = clbi_transfer_read,
    .sync = clbi_queue_sync,
    .prepare = clbi_opencl_prepare,
    .run = clbi_opencl_run,
    .discard = clbi_opencl_discard,
    .explain = clbi_opencl_explain,
};

clbi_opencl *clbi_opencl_of(clbi_backend *backend)
{
    return backend->calls == &calls ? (clbi_opencl *)backend : NULL;
}

clb_status clbi_opencl_require(clbi_opencl **cl, clbi_backend *backend)
{
    *cl = clbi_opencl_of(backend);
    return *cl ? CLB_OK : CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "the reference has no OpenCL objects");
}

static clb_status choose_target(clbi_target *target, const clbi_device *device, clb_kernels kernels)
{
    *target = clbi_device_target(device);
    clbi_identity identity;
    clbi_device_identify(&identity, device);
    clbi_tuning_load(target, identity.text);
    CLB_TRY(clbi_target_read_environment(target));
    if (kernels != CLB_KERNELS_AUTO)
        target->cpu_loops = kernels == CLB_KERNELS_CPU;
    return CLB_OK;
}

static clb_status open_context(clbi_opencl *cl, const clbi_device *device, cl_command_queue queue)
{
    if (queue) {
        cl_context theirs = NULL;
        CLB_TRY(clbi_opencl_check(
            "clGetCommandQueueInfo",
            clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &theirs, NULL)));
        CLB_TRY(clbi_opencl_check("clRetainContext", clRetainContext(theirs)));
        cl->context = theirs;
        return CLB_OK;
    }
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)device->platform_id, 0};
    cl_int code = CL_SUCCESS;
    cl->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &code);
    return clbi_opencl_check("clCreateContext", code);
}

static clb_status open_parts(clbi_opencl *cl, const clbi_device *device, cl_command_queue queue,
                             const clb_context_options *options)
{
    CLB_TRY(choose_target(&cl->target, device, options->kernels));
    if (cl->wraps_in_place && cl->target.cpu_loops)
        cl->shares.cores = (uint32_t)clbi_min(device->compute_units, CLBI_MOST_SHARES);
    cl->base.policy = clbi_loops_policy(&cl->target, device->max_buffer_bytes);
    CLB_TRY(clbi_pool_create(cl, device, options));
    CLB_TRY(clbi_compiler_create(cl, device));
    CLB_TRY(open_context(cl, device, queue));
    if (!queue) /* or the threads do the caller's work too, and may be busy with it */
        clbi_workers_bind(cl->context, device);
    return clbi_queue_open(cl, queue);
}

clb_status clbi_opencl_open(clbi_backend **out, const clbi_device *device, cl_command_queue queue,
                            const clb_context_options *options)
{
    *out = NULL;
    described_backend *whole = clbi_alloc(1, sizeof *whole);
    if (!whole)
        return CLB_ERROR_NO_MEMORY;
    whole->device = *device;
    clbi_opencl *cl = &whole->cl;
    cl->base.calls = &calls;
    cl->base.device = clbi_device_info(&whole->device);
    cl->device = device->id;
    cl->wraps_in_place = clbi_device_is_pocl(device) && cl->base.device.type == CLB_DEVICE_CPU &&
                         cl->base.device.shares_host_memory;
    clbi_lock_init(&cl->guard);
    const clb_status status = open_parts(cl, device, queue, options);
    if (status == CLB_OK)
        *out = &cl->base;
    else
        destroy(&cl->base);
    return status;
}
