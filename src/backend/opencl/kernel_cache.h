/* The compiled kernels of one back end, found by a binary key. The context's lock guards them. */
#ifndef CLBI_BACKEND_OPENCL_KERNEL_CACHE_H
#define CLBI_BACKEND_OPENCL_KERNEL_CACHE_H

#include "backend/opencl/opencl.h"
#include "codegen/source.h"

typedef struct clbi_kernel {
    cl_kernel handle;
    size_t max_group_size; /* which may be below the device's */
    /* What the arguments were last set to, so that a repeated call sets none again. */
    uint64_t argument_serials[CLBI_MAX_STAGE_OPERANDS];
    const clbi_task *metadata_owner; /* NULL if its metadata has changed since, or it is gone */

    size_t users;
    uint64_t last_use;
    size_t key_bytes;
    char *key;
} clbi_kernel;

/* Finds or builds the kernel, which stays until it is given back. */
clb_status clbi_kernel_acquire(clbi_kernel **out, clbi_opencl *cl, const clbi_stage *stage,
                               const clbi_kernel_form *form);

/* `kernel` may be NULL. */
void clbi_kernel_give_back(clbi_kernel *kernel);

#endif
