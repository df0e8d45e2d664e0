/* Exchanging tensors with other array libraries through DLPack. See docs/dlpack.md.
 *
 * The structs are those of the official dlpack.h, which this header only names. Include your own
 * copy, of version 0.4 or later, before or after it; the `_versioned` calls go with 1.0 and later.
 */
#ifndef CLBROADCAST_DLPACK_H
#define CLBROADCAST_DLPACK_H

#include <clbroadcast/core.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* A tensor over the producer's memory, by the rules of clb_tensor_wrap_host for kDLCPU and of
 * clb_opencl_wrap_buffer for kDLOpenCL. Success hands `managed` over: the library calls its deleter
 * once the last view is released. After a failure it is still the caller's. */
CLB_API clb_status clb_dlpack_import(clb_tensor **out, clb_context *ctx,
                                     struct DLManagedTensor *managed);

/* The same. DLPACK_FLAG_BITMASK_READ_ONLY gives a read-only tensor. */
CLB_API clb_status clb_dlpack_import_versioned(clb_tensor **out, clb_context *ctx,
                                               struct DLManagedTensorVersioned *managed);

/* The values are those of kDLCPU and kDLOpenCL. */
typedef enum clb_dlpack_memory {
    CLB_DLPACK_HOST = 1,  /* a row-major copy, which any consumer can read */
    CLB_DLPACK_OPENCL = 4 /* the tensor's own cl_mem, with its strides and offset */
} clb_dlpack_memory;

/* Whoever ends up with *out calls its deleter; `t` may be released first. This struct cannot mark
 * memory as read-only, so sharing a tensor that is not writable is CLB_ERROR_UNSUPPORTED. Waits, so
 * that the consumer need not. */
CLB_API clb_status clb_dlpack_export(struct DLManagedTensor **out, clb_tensor *t,
                                     clb_dlpack_memory memory);

/* The same, with flags for a copy and for a read-only tensor. */
CLB_API clb_status clb_dlpack_export_versioned(struct DLManagedTensorVersioned **out, clb_tensor *t,
                                               clb_dlpack_memory memory);

#ifdef __cplusplus
}
#endif

#endif
