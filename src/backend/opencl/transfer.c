/* Copying between the host's memory and a buffer. */
#include "backend/opencl/transfer.h"

#include "backend/opencl/compiler.h"
#include "backend/opencl/pinned.h"
#include "backend/opencl/pool.h"

static clbi_extent extent_of(cl_command_queue queue, clbi_buffer *buffer, size_t at, size_t bytes)
{
    return (clbi_extent){queue, ((clbi_opencl_buffer *)buffer)->memory, at, bytes};
}

/* NULL if the driver is to be given the caller's own memory. */
static clbi_pinned *take_pinned(clbi_opencl *cl, cl_command_queue queue)
{
    return cl->base.device.shares_host_memory ? NULL : clbi_pinned_take(cl, queue);
}

static cl_int upload(clbi_opencl *cl, clbi_extent to, const void *data)
{
    clbi_pinned *pair = take_pinned(cl, to.queue);
    if (!pair)
        return clEnqueueWriteBuffer(to.queue, to.memory, CL_TRUE, to.at, to.bytes, data, 0, NULL,
                                    NULL);
    const cl_int code = clbi_pinned_write(pair, to, data);
    clbi_pinned_give_back(cl, pair);
    return code;
}

static cl_int download(clbi_opencl *cl, void *data, clbi_extent from)
{
    clbi_pinned *pair = take_pinned(cl, from.queue);
    if (!pair)
        return clEnqueueReadBuffer(from.queue, from.memory, CL_TRUE, from.at, from.bytes, data, 0,
                                   NULL, NULL);
    const cl_int code = clbi_pinned_read(pair, data, from);
    clbi_pinned_give_back(cl, pair);
    return code;
}

/* A write may be the first use of a buffer, which is when some drivers find the memory for it. */
static clb_status upload_or_retry(clbi_opencl *cl, clbi_extent to, const void *data)
{
    cl_int code = upload(cl, to, data);
    if (clbi_opencl_is_shortage(code)) {
        clbi_pool_reclaim(cl);
        code = upload(cl, to, data);
    }
    return clbi_opencl_check("clEnqueueWriteBuffer", code);
}

clb_status clbi_transfer_write_queued(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                                      const void *data, size_t bytes)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    const clb_status status = upload_or_retry(cl, extent_of(cl->queue, buffer, at, bytes), data);
    clbi_buffer_mark_written(buffer);
    return status;
}

/* Like OpenCL's blocking write, it waits for earlier work, but not for its own data to arrive. So a
 * caller that loads a file reads the next piece while this one is on the bus. */
clb_status clbi_transfer_write(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                               const void *data, size_t bytes)
{
    if (!backend->device.shares_host_memory)
        CLB_TRY(clbi_opencl_check("clFinish", clFinish(((clbi_opencl *)backend)->queue)));
    return clbi_transfer_write_queued(backend, buffer, at, data, bytes);
}

/* A queue of its own lets the copy run beside the kernels. */
clb_status clbi_transfer_write_idle(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                                    const void *data, size_t bytes)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    cl_int code = CL_SUCCESS;
    clbi_lock_acquire(&cl->guard);
    if (!cl->upload_queue)
        cl->upload_queue = clCreateCommandQueue(cl->context, cl->device, 0, &code);
    cl_command_queue queue = cl->upload_queue;
    clbi_lock_release(&cl->guard);
    CLB_TRY(clbi_opencl_check("clCreateCommandQueue", code));
    const clb_status status = upload_or_retry(cl, extent_of(queue, buffer, at, bytes), data);
    code = clFinish(queue); /* only then does the other queue see the data */
    return status == CLB_OK ? clbi_opencl_check("clFinish", code) : status;
}

clb_status clbi_transfer_read(clbi_backend *backend, void *data, clbi_buffer *buffer, size_t at,
                              size_t bytes)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    CLB_TRY(clbi_opencl_check("clEnqueueReadBuffer",
                              download(cl, data, extent_of(cl->queue, buffer, at, bytes))));
    clbi_compiler_save(cl);
    return CLB_OK;
}
