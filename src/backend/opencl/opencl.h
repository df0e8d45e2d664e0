/* The OpenCL back end: one device, its queue and its memory. */
#ifndef CLBI_BACKEND_OPENCL_OPENCL_H
#define CLBI_BACKEND_OPENCL_OPENCL_H

#include "backend/backend.h"
#include "backend/opencl/shares.h"
#include "base/cache.h"
#include "base/lock.h"
#include "plan/plan.h"
#include <clbroadcast/opencl.h>

#include <string.h>

typedef struct clbi_opencl {
    clbi_backend base;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    clbi_target target;
    bool wraps_in_place; /* the driver never keeps a copy of wrapped host memory */

    /* Some calls come without the runtime's lock. This one guards what they share with the others,
     * and is never held while waiting for the device or the compiler. */
    clbi_lock guard;
    clbi_cache kernels;               /* kernel_cache.c's */
    struct clbi_pool *pool;           /* pool.c's */
    struct clbi_compiler *compiler;   /* compiler.c's */
    struct clbi_pinned *idle_pinned;  /* pinned.c's */
    cl_command_queue upload_queue;    /* transfer.c's; NULL until it is needed */
    cl_event checkpoint;              /* queue.c's */
    struct clbi_opencl *next, **link; /* exit.c's */
    clbi_shares shares;               /* the kernels', if `cores` is set */
} clbi_opencl;

typedef struct clbi_opencl_buffer {
    clbi_buffer base;
    cl_mem memory;
    uint64_t serial; /* from 1; unlike a cl_mem's address, never used again in this back end */
    size_t capacity; /* of `memory`; 0 if it is the user's */
} clbi_opencl_buffer;

/* The OpenCL back end behind `backend`, or NULL if it is another. */
clbi_opencl *clbi_opencl_of(clbi_backend *backend);

/* The same, where another back end is CLB_ERROR_UNSUPPORTED. */
clb_status clbi_opencl_require(clbi_opencl **cl, clbi_backend *backend);

/* Sets the message for a failed OpenCL call, and returns the status that fits the code. */
clb_status clbi_opencl_fail(const char *call, cl_int code);

static inline clb_status clbi_opencl_check(const char *call, cl_int code)
{
    return code == CL_SUCCESS ? CLB_OK : clbi_opencl_fail(call, code);
}

/* Whether freeing memory might cure the failure. */
bool clbi_opencl_is_shortage(cl_int code);

/* Builds the one kernel in `source`, named CLBI_KERNEL_NAME, or loads it from the disk cache, and
 * counts it. The caller releases it with clReleaseKernel. */
#define CLBI_KERNEL_NAME "stage"
clb_status clbi_opencl_build(cl_kernel *out, clbi_opencl *cl, const char *source);

/* Queues a kernel whose arguments are set, and counts it. It keeps the queue bounded, and trims the
 * pool and tries again if the driver runs out of memory only now. */
clb_status clbi_opencl_enqueue(clbi_opencl *cl, cl_kernel kernel, size_t global, size_t local);

/* clFinish. Rusticl 22.3's waits only for commands that were queued since the last flush. */
static inline cl_int clbi_opencl_finish(const clbi_opencl *cl, cl_command_queue queue)
{
    if (strcmp(cl->base.device.platform, "rusticl") == 0)
        (void)clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL);
    return clFinish(queue);
}

#endif
