/* DLPack import and export. */
#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/memory.h"
#include "io/dlpack_abi.h"
#include "ops/dtype.h"
#include <clbroadcast/dlpack.h>
#include <clbroadcast/opencl.h>

#include <inttypes.h>

enum { MAJOR_VERSION = 1, HOST_ALIGNMENT = 256 };

static clb_status find_dtype(clb_dtype *dtype, DLDataType type)
{
    for (size_t i = 0; i < CLBI_DTYPE_COUNT; i++) {
        *dtype = (clb_dtype)i;
        if (type.code == clbi_dtypes[i].dlpack && type.bits == 8 * clb_dtype_size(*dtype) &&
            type.lanes == 1)
            return CLB_OK;
    }
    return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                     "no dtype matches DLPack's type code %d with %d bits and %d lanes", type.code,
                     type.bits, type.lanes);
}

static clb_status wrap(clb_tensor **out, clb_context *ctx, const DLTensor *source,
                       const clb_wrap_options *options)
{
    clb_dtype dtype;
    CLB_TRY(find_dtype(&dtype, source->dtype));
    if (source->ndim < 0)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the DLPack tensor's ndim is %d", (int)source->ndim);
    const size_t ndim = (size_t)source->ndim;
    const uint64_t offset = source->byte_offset;
    const int device = (int)source->device.device_type;
    if (offset > PTRDIFF_MAX || (device == kDLOpenCL && offset % clb_dtype_size(dtype) != 0))
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "no %s element can lie at the byte_offset %" PRIu64,
                         clb_dtype_name(dtype), offset);
    if (device == kDLOpenCL)
        return clb_opencl_wrap_buffer(out, ctx, dtype, ndim, source->shape, source->strides,
                                      source->data, (int64_t)(offset / clb_dtype_size(dtype)),
                                      options);
    if (device == kDLCPU || device == CLBI_DL_CUDA_HOST || device == CLBI_DL_ROCM_HOST)
        return clb_tensor_wrap_host(out, ctx, dtype, ndim, source->shape, source->strides,
                                    source->data ? (char *)source->data + offset : NULL, options);
    return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                     "DLPack's device type %d is neither host nor OpenCL memory: have the producer "
                     "copy the tensor to the CPU",
                     device);
}

static void give_back(void *user)
{
    DLManagedTensor *managed = user;
    if (managed->deleter)
        managed->deleter(managed);
}

static void give_back_versioned(void *user)
{
    DLManagedTensorVersioned *managed = user;
    if (managed->deleter)
        managed->deleter(managed);
}

clb_status clb_dlpack_import(clb_tensor **out, clb_context *ctx, DLManagedTensor *managed)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(managed);
    const clb_wrap_options options = {sizeof options, false, give_back, managed};
    return wrap(out, ctx, &managed->dl_tensor, &options);
}

clb_status clb_dlpack_import_versioned(clb_tensor **out, clb_context *ctx,
                                       DLManagedTensorVersioned *managed)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(managed);
    if (managed->version.major != MAJOR_VERSION)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "DLPack %" PRIu32 ".x cannot be read, only %d.x",
                         managed->version.major, MAJOR_VERSION);
    const clb_wrap_options options = {sizeof options, (managed->flags & CLBI_DL_READ_ONLY) != 0,
                                      give_back_versioned, managed};
    return wrap(out, ctx, &managed->dl_tensor, &options);
}

/* All that a consumer is handed. It gets the one struct of the two that it asked for. */
typedef struct loan {
    DLManagedTensor plain;
    DLManagedTensorVersioned versioned;
    int64_t shape[CLBI_MAX_RANK];
    int64_t strides[CLBI_MAX_RANK];
    clb_tensor *shared; /* or else `copy` */
    char *copy;
} loan;

static void end_loan(loan *lent)
{
    clb_tensor_release(lent->shared);
    clbi_free(lent->copy);
    clbi_free(lent);
}

static void delete_plain(DLManagedTensor *self)
{
    end_loan(self->manager_ctx);
}

static void delete_versioned(DLManagedTensorVersioned *self)
{
    end_loan(self->manager_ctx);
}

static clb_status copy_to_host(DLTensor *described, loan *lent, const clb_tensor *t)
{
    int64_t step = 1;
    for (size_t dim = clb_tensor_ndim(t); dim-- > 0; step *= clbi_max(lent->shape[dim], 1))
        lent->strides[dim] = step;
    const size_t bytes = clb_tensor_nbytes(t);
    if (clb_tensor_numel(t) == 0)
        return CLB_OK;
    lent->copy = clbi_alloc(bytes / HOST_ALIGNMENT + 2, HOST_ALIGNMENT);
    if (!lent->copy)
        return CLB_ERROR_NO_MEMORY;
    described->data = lent->copy + HOST_ALIGNMENT - (uintptr_t)lent->copy % HOST_ALIGNMENT;
    return clb_tensor_read(described->data, bytes, t);
}

/* DLPack has no way to hand over an OpenCL event, hence the wait. */
static clb_status share_buffer(DLTensor *described, loan *lent, clb_tensor *t)
{
    cl_mem buffer;
    CLB_TRY(clb_opencl_lend_buffer(&buffer, t));
    lent->shared = clb_tensor_retain(t);
    clb_device_info device = {.struct_size = sizeof device};
    CLB_TRY(clb_context_get_device(&device, clb_tensor_context(t)));
    described->device.device_id = (int32_t)device.index;
    for (size_t dim = 0; dim < clb_tensor_ndim(t); dim++)
        lent->strides[dim] = clb_tensor_strides(t)[dim];
    if (clb_tensor_numel(t) > 0) {
        described->data = buffer;
        described->byte_offset =
            (uint64_t)clb_tensor_offset(t) * clb_dtype_size(clb_tensor_dtype(t));
    }
    return clb_tensor_sync(t);
}

static clb_status lend(loan **out, clb_tensor *t, clb_dlpack_memory memory)
{
    if (memory != CLB_DLPACK_HOST && memory != CLB_DLPACK_OPENCL)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%d is not a clb_dlpack_memory", (int)memory);
    loan *lent = clbi_alloc(1, sizeof *lent);
    if (!lent)
        return CLB_ERROR_NO_MEMORY;
    const clb_dtype dtype = clb_tensor_dtype(t);
    DLTensor described = {
        .device = {(DLDeviceType)memory, 0},
        .ndim = (int32_t)clb_tensor_ndim(t),
        .dtype = {clbi_dtypes[dtype].dlpack, (uint8_t)(8 * clb_dtype_size(dtype)), 1},
        .shape = lent->shape,
        .strides = lent->strides,
    };
    for (size_t dim = 0; dim < clb_tensor_ndim(t); dim++)
        lent->shape[dim] = clb_tensor_shape(t)[dim];
    const bool copied = memory == CLB_DLPACK_HOST;
    const clb_status status =
        copied ? copy_to_host(&described, lent, t) : share_buffer(&described, lent, t);
    if (status != CLB_OK) {
        end_loan(lent);
        return status;
    }
    const uint64_t access = clb_tensor_is_writable(t) ? 0 : CLBI_DL_READ_ONLY;
    lent->plain = (DLManagedTensor){described, lent, delete_plain};
    lent->versioned = (DLManagedTensorVersioned){
        {MAJOR_VERSION, 0}, lent, delete_versioned, copied ? CLBI_DL_IS_COPIED : access, described};
    *out = lent;
    return CLB_OK;
}

clb_status clb_dlpack_export(DLManagedTensor **out, clb_tensor *t, clb_dlpack_memory memory)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    if (memory == CLB_DLPACK_OPENCL && !clb_tensor_is_writable(t))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "a DLManagedTensor cannot say that this tensor is read-only: clone it, or "
                         "use clb_dlpack_export_versioned");
    loan *lent;
    CLB_TRY(lend(&lent, t, memory));
    *out = &lent->plain;
    return CLB_OK;
}

clb_status clb_dlpack_export_versioned(DLManagedTensorVersioned **out, clb_tensor *t,
                                       clb_dlpack_memory memory)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    loan *lent;
    CLB_TRY(lend(&lent, t, memory));
    *out = &lent->versioned;
    return CLB_OK;
}
