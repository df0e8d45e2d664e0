/* Building kernels, through the disk cache. */
#ifndef CLBI_BACKEND_OPENCL_COMPILER_H
#define CLBI_BACKEND_OPENCL_COMPILER_H

#include "backend/opencl/device.h"

typedef struct clbi_build_options {
    char text[160];
} clbi_build_options;

/* The options for a device with these abilities. `context_id` is 0 except on older PoCL. */
clbi_build_options clbi_compiler_options(cl_device_fp_config float32, unsigned context_id);

clb_status clbi_compiler_create(clbi_opencl *cl, const clbi_device *device);

/* Saves what is still unsaved, so the queue should be idle. */
void clbi_compiler_destroy(clbi_opencl *cl);

/* Saves the binaries of new kernels to the disk cache. Call it after waiting for the queue. */
void clbi_compiler_save(clbi_opencl *cl);

/* clbi_opencl_build without the disk cache. */
clb_status clbi_compiler_build_afresh(cl_kernel *out, clbi_opencl *cl, const char *source);

#endif
