/* Tensors over the user's own memory: the host's, or an OpenCL buffer. */
#include "backend/opencl/foreign.h"
#include "base/arithmetic.h"
#include "base/versioned.h"
#include "runtime/tensor.h"

#include <clbroadcast/opencl.h>
#include <clbroadcast/view.h>

typedef struct request {
    clb_context *ctx;
    clb_dtype dtype;
    clbi_layout layout;
    clb_wrap_options options;
} request;

static clb_status read_request(request *r, size_t ndim, const int64_t *shape,
                               const int64_t *strides, const clb_wrap_options *options)
{
    CLB_TRY(clbi_tensor_describe(&r->layout, r->ctx, r->dtype, ndim, shape));
    CLB_TRY(clbi_context_check_dtype(r->ctx, r->dtype));
    for (size_t d = 0; strides && d < ndim; d++)
        r->layout.stride[d] = strides[d];
    return clbi_versioned_read(&r->options, sizeof r->options, options);
}

/* A view of the whole buffer, which may be NULL, so that clb_as_strided checks the bounds. */
static clb_status view_buffer(clb_tensor **out, const request *r, clbi_buffer *buffer)
{
    const clbi_layout *layout = &r->layout;
    clb_tensor *storage;
    CLB_TRY(clbi_tensor_wrap(&storage, r->ctx, buffer, r->dtype, &(clbi_layout){0}));
    storage->read_only = r->options.read_only || (buffer && buffer->read_only);
    const clb_status status = clb_as_strided(out, storage, (size_t)layout->shape.rank,
                                             layout->shape.size, layout->stride, layout->offset);
    clb_tensor_release(storage);
    return status;
}

/* Drops the caller's reference to `buffer`. The user's callback is set only after a success.
 * `host` is where the buffer starts in host memory, or NULL. */
static clb_status finish(clb_tensor **out, const request *r, clbi_buffer *buffer, void *host)
{
    clb_status status = view_buffer(out, r, buffer);
    if (status == CLB_OK && buffer->is_copy)
        status = clbi_tensor_keep_if(out, clbi_host_copy_add(&r->ctx->host_copies, *out, host));
    if (status == CLB_OK) {
        buffer->read_only |= r->options.read_only;
        buffer->aliased = true;
        buffer->loan = (clbi_loan){host != NULL, r->options.release, r->options.user};
    }
    clbi_buffer_release(r->ctx, buffer);
    return status;
}

static clb_status wrap_nothing(clb_tensor **out, const request *r)
{
    CLB_TRY(view_buffer(out, r, NULL));
    if (r->options.release)
        r->options.release(r->options.user);
    return CLB_OK;
}

/* The bytes from the lowest element to the highest, and the layout's offset within them. */
static clb_status find_extent(char **start, size_t *bytes, request *r, char *first)
{
    const size_t size = clb_dtype_size(r->dtype);
    const uintptr_t address = (uintptr_t)first;
    if (address % size != 0)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "`data` is not aligned to the %zu bytes of a %s", size,
                         clb_dtype_name(r->dtype));
    const int64_t reach = (int64_t)(PTRDIFF_MAX / 2 / size);
    int64_t lowest;
    int64_t highest;
    if (!clbi_layout_span(&lowest, &highest, &r->layout) || lowest < -reach || highest >= reach ||
        clbi_magnitude(lowest) >= address / size ||
        (uint64_t)highest >= (UINTPTR_MAX - address) / size)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "the strides for %s reach outside the address space",
                         clbi_shape_spell(&r->layout.shape).text);
    *start = first + lowest * (int64_t)size;
    *bytes = (size_t)(highest - lowest + 1) * size;
    r->layout.offset = -lowest;
    return CLB_OK;
}

clb_status clb_tensor_wrap_host(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                                const int64_t *shape, const int64_t *strides, void *data,
                                const clb_wrap_options *options)
{
    CLBI_REQUIRE_OUT(out);
    request r = {.ctx = ctx, .dtype = dtype};
    CLB_TRY(read_request(&r, ndim, shape, strides, options));
    if (clbi_shape_count(&r.layout.shape) == 0)
        return wrap_nothing(out, &r);
    CLBI_REQUIRE(data);
    char *start;
    size_t bytes;
    CLB_TRY(find_extent(&start, &bytes, &r, data));
    CLB_TRY(clbi_host_copies_flush(&ctx->host_copies, start, bytes));

    clbi_buffer *buffer;
    CLB_TRY(
        ctx->backend->calls->wrap_host(&buffer, ctx->backend, start, bytes, r.options.read_only));
    CLB_TRY(finish(out, &r, buffer, start));
    atomic_fetch_add(&ctx->backend->bytes_uploaded, bytes);
    return CLB_OK;
}

clb_status clb_opencl_wrap_buffer(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                                  const int64_t *shape, const int64_t *strides, cl_mem buffer,
                                  int64_t offset, const clb_wrap_options *options)
{
    CLBI_REQUIRE_OUT(out);
    request r = {.ctx = ctx, .dtype = dtype};
    CLB_TRY(read_request(&r, ndim, shape, strides, options));
    clbi_opencl *cl;
    CLB_TRY(clbi_opencl_require(&cl, ctx->backend));
    if (!buffer && clbi_shape_count(&r.layout.shape) == 0)
        return wrap_nothing(out, &r);
    CLBI_REQUIRE(buffer);
    r.layout.offset = offset;

    clbi_buffer *wrapped;
    CLB_TRY(clbi_foreign_wrap_memory(&wrapped, cl, buffer));
    return finish(out, &r, wrapped, NULL);
}
