/* Copying between the host's memory and a buffer. */
#include "backend/opencl/transfer.h"

#include "backend/opencl/compiler.h"
#include "backend/opencl/pinned.h"

static clbi_extent extent_of(clbi_opencl *cl, clbi_buffer *buffer, size_t at, size_t bytes)
{
    return (clbi_extent){cl, cl->queue, ((clbi_opencl_buffer *)buffer)->memory, at, bytes};
}

/* NULL if the driver is to be given the caller's own memory. */
static clbi_pinned *take_pinned(clbi_extent extent)
{
    return extent.cl->base.device.shares_host_memory ? NULL
                                                     : clbi_pinned_take(extent.cl, extent.queue);
}

static clb_status upload(clbi_extent to, const void *data)
{
    clbi_pinned *pair = take_pinned(to);
    if (!pair)
        return clbi_extent_write(to, data, NULL);
    const clb_status status = clbi_pinned_write(pair, to, data);
    clbi_pinned_give_back(to.cl, pair);
    return status;
}

static clb_status download(void *data, clbi_extent from)
{
    clbi_pinned *pair = take_pinned(from);
    if (!pair)
        return clbi_extent_read(data, from, NULL);
    const clb_status status = clbi_pinned_read(pair, data, from);
    clbi_pinned_give_back(from.cl, pair);
    return status;
}

clb_status clbi_transfer_write_queued(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                                      const void *data, size_t bytes)
{
    return upload(extent_of((clbi_opencl *)backend, buffer, at, bytes), data);
}

/* Like OpenCL's blocking write, it waits for earlier work, but not for its own data to arrive. So a
 * caller that loads a file reads the next piece while this one is on the bus. */
clb_status clbi_transfer_write(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                               const void *data, size_t bytes)
{
    const clbi_opencl *cl = (clbi_opencl *)backend;
    if (!backend->device.shares_host_memory)
        CLB_TRY(clbi_opencl_check("clFinish", clbi_opencl_finish(cl, cl->queue)));
    return clbi_transfer_write_queued(backend, buffer, at, data, bytes);
}

/* A queue of its own lets the copy run beside the kernels. */
clb_status clbi_transfer_write_idle(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                                    const void *data, size_t bytes)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    clbi_extent to = extent_of(cl, buffer, at, bytes);
    cl_int code = CL_SUCCESS;
    clbi_lock_acquire(&cl->guard);
    if (!cl->upload_queue)
        cl->upload_queue = clCreateCommandQueue(cl->context, cl->device, 0, &code);
    to.queue = cl->upload_queue;
    clbi_lock_release(&cl->guard);
    CLB_TRY(clbi_opencl_check("clCreateCommandQueue", code));
    const clb_status status = upload(to, data);
    code = clbi_opencl_finish(cl, to.queue); /* only then does the other queue see the data */
    return status == CLB_OK ? clbi_opencl_check("clFinish", code) : status;
}

clb_status clbi_transfer_read(clbi_backend *backend, void *data, clbi_buffer *buffer, size_t at,
                              size_t bytes)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    CLB_TRY(download(data, extent_of(cl, buffer, at, bytes)));
    clbi_compiler_save(cl);
    return CLB_OK;
}
