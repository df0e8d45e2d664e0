/* DLPack's structs. They come from the official header where there is one, and what it lacks is
 * declared here, so that the library offers the same calls wherever it was built. */
#ifndef CLBI_IO_DLPACK_ABI_H
#define CLBI_IO_DLPACK_ABI_H

#include <stdint.h>

#if defined(__has_include) && !defined(CLBI_IGNORE_DLPACK_HEADER)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

#ifndef DLPACK_DLPACK_H_
typedef enum { kDLCPU = 1, kDLOpenCL = 4 } DLDeviceType;
typedef enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBfloat = 4 } DLDataTypeCode;

typedef struct {
    DLDeviceType device_type;
    int32_t device_id;
} DLDevice;

typedef struct {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
} DLDataType;

typedef struct {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape;
    int64_t *strides;
    uint64_t byte_offset;
} DLTensor;

typedef struct DLManagedTensor {
    DLTensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self);
} DLManagedTensor;
#endif

#ifndef DLPACK_MAJOR_VERSION
typedef struct {
    uint32_t major;
    uint32_t minor;
} DLPackVersion;

typedef struct DLManagedTensorVersioned {
    DLPackVersion version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;
#endif

/* Constants that some versions lack, or spell differently. */
enum {
    CLBI_DL_CUDA_HOST = 3,
    CLBI_DL_ROCM_HOST = 11,
    CLBI_DL_READ_ONLY = 1,
    CLBI_DL_IS_COPIED = 2
};

#endif
