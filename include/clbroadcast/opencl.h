/* Sharing queues, buffers and events with the program's own OpenCL code. See docs/interop.md.
 *
 * The library retains what it is given, so the caller may release its own reference at once. What
 * it lends is not retained for the caller. On the reference, which has no OpenCL objects, getters
 * give NULL and the other calls CLB_ERROR_UNSUPPORTED. */
#ifndef CLBROADCAST_OPENCL_H
#define CLBROADCAST_OPENCL_H

#include <clbroadcast/context.h>
#include <clbroadcast/tensor.h>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A context that works on the caller's queue, in turn with the caller's own commands. A queue that
 * runs out of order is CLB_ERROR_UNSUPPORTED. The device's `selector` is "". `options` may be NULL.
 */
CLB_API clb_status clb_opencl_adopt_queue(clb_context **out, cl_command_queue queue,
                                          const clb_context_options *options);

/* Getters. The objects live as long as `ctx`. */
CLB_API cl_context clb_opencl_context(const clb_context *ctx);
CLB_API cl_device_id clb_opencl_device(const clb_context *ctx);
CLB_API cl_command_queue clb_opencl_queue(const clb_context *ctx);

/* A tensor over a buffer or sub-buffer of the same OpenCL context, without a copy. `offset` is that
 * of element (0, 0, ...), and every element must lie inside the buffer. NULL `strides` means
 * row-major. A CL_MEM_READ_ONLY buffer gives a read-only tensor. `options` may be NULL. */
CLB_API clb_status clb_opencl_wrap_buffer(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                          size_t ndim, const int64_t *shape, const int64_t *strides,
                                          cl_mem buffer, int64_t offset,
                                          const clb_wrap_options *options);

/* Lends the buffer in which clb_tensor_offset and clb_tensor_strides locate the elements of `t`. It
 * lives as long as `t`, or longer if the caller retains it: the pool never reuses a buffer that was
 * lent. An empty tensor may have none, and then gives NULL.
 *
 * Lending counts as a read of `t`. So if `t` was computed from indices that are not yet known to be
 * in range, it waits for them (see indexing.h). */
CLB_API clb_status clb_opencl_lend_buffer(cl_mem *buffer, clb_tensor *t);

/* Makes all later work on `ctx` wait for the events, which belong to the same OpenCL context. The
 * call itself does not wait. Later ones may, so flush the queues that the events come from. */
CLB_API clb_status clb_opencl_wait(clb_context *ctx, size_t nevents, const cl_event *events);

/* An event that completes with all the work queued so far. Release it with clReleaseEvent. */
CLB_API clb_status clb_opencl_signal(cl_event *out, clb_context *ctx);

#ifdef __cplusplus
}
#endif

#endif
