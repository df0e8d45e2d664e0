/* Device memory: the account of it, and the pool of buffers kept for reuse. */
#ifndef CLBI_BACKEND_OPENCL_POOL_H
#define CLBI_BACKEND_OPENCL_POOL_H

#include "backend/opencl/device.h"

clb_status clbi_pool_create(clbi_opencl *cl, const clbi_device *device,
                            const clb_context_options *options);
void clbi_pool_destroy(clbi_opencl *cl);

/* The back end's `allocate` and `trim`. */
clb_status clbi_pool_allocate(clbi_buffer **out, clbi_backend *backend, size_t bytes);
void clbi_pool_trim(clbi_backend *backend);

void clbi_pool_release(clbi_opencl *cl, clbi_opencl_buffer *buffer);

/* CLB_ERROR_NO_MEMORY if the device has no buffers this large. */
clb_status clbi_pool_check_size(const clbi_opencl *cl, size_t bytes);

/* If `code` means that memory ran short, empties the pool, waits until the driver has the memory
 * back, and returns true: the caller should try once more. It needs no lock, and so leaves the
 * stats to the next allocation or release. */
bool clbi_pool_reclaim_after(clbi_opencl *cl, cl_int code);

/* A number for clbi_opencl_buffer's `serial`. */
uint64_t clbi_pool_next_serial(clbi_opencl *cl);

#endif
