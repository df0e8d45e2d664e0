/* The compiled kernels of one back end. Any thread may call these, without the context's lock. */
#ifndef CLBI_BACKEND_OPENCL_KERNEL_CACHE_H
#define CLBI_BACKEND_OPENCL_KERNEL_CACHE_H

#include "backend/opencl/opencl.h"
#include "base/cache.h"

typedef struct clbi_kernel {
    clbi_cache_entry entry;
    clbi_lock building;    /* held by the thread that compiles it */
    cl_kernel handle;      /* NULL until that has succeeded */
    bool was_rejected;     /* by the driver, when it was last built */
    size_t max_group_size; /* which may be below the device's */

    /* What the arguments were last set to, so that a repeated call sets none again. The context's
     * lock guards these. */
    uint64_t argument_serials[CLBI_MAX_STAGE_OPERANDS];
    uint64_t metadata_serial; /* that of a launch; 0 if its metadata has changed since */
} clbi_kernel;

/* Finds or builds a plan's kernel, which stays until it is given back. A thread waits for another's
 * compiling only if both want the same kernel. Where there is a plainer form, a kernel that was
 * rejected is not built again, and the failure has no message. */
clb_status clbi_kernel_acquire(clbi_kernel **out, clbi_opencl *cl, const clbi_plan *plan);

/* `kernel` may be NULL. */
void clbi_kernel_give_back(clbi_opencl *cl, clbi_kernel *kernel);

/* All kernels have been given back. */
void clbi_kernel_cache_empty(clbi_opencl *cl);

#endif
