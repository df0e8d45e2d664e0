/* A run of bytes in a device's buffer, and the two calls that copy it. */
#ifndef CLBI_BACKEND_OPENCL_EXTENT_H
#define CLBI_BACKEND_OPENCL_EXTENT_H

#include "backend/opencl/pool.h"

typedef struct clbi_extent {
    clbi_opencl *cl;
    cl_command_queue queue; /* in which it is copied */
    cl_mem memory;
    size_t at;
    size_t bytes;
} clbi_extent;

/* Both block, unless they are given room for the copy's `event`. */
static inline clb_status clbi_extent_read(void *data, clbi_extent from, cl_event *event)
{
    return clbi_opencl_check("clEnqueueReadBuffer",
                             clEnqueueReadBuffer(from.queue, from.memory, !event, from.at,
                                                 from.bytes, data, 0, NULL, event));
}

/* A write may be the first use of a buffer, which is when some drivers find the memory for it. */
static inline clb_status clbi_extent_write(clbi_extent to, const void *data, cl_event *event)
{
    cl_int code =
        clEnqueueWriteBuffer(to.queue, to.memory, !event, to.at, to.bytes, data, 0, NULL, event);
    if (clbi_pool_reclaim_after(to.cl, code))
        code = clEnqueueWriteBuffer(to.queue, to.memory, !event, to.at, to.bytes, data, 0, NULL,
                                    event);
    return clbi_opencl_check("clEnqueueWriteBuffer", code);
}

#endif
