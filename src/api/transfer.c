/* Moving a tensor's values to and from the host. */
#include "base/memory.h"
#include "runtime/tensor.h"

#include <string.h>

/* Up to this many elements, putting a view in order on the host beats building a kernel for it. */
enum { HOST_GATHER_ELEMENTS = 1 << 16 };

static clb_status check_host_data(const void *data, size_t nbytes, clb_dtype dtype,
                                  const clbi_shape *shape)
{
    const unsigned long long needed = (uint64_t)clbi_shape_count(shape) * clb_dtype_size(dtype);
    if (nbytes != needed)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s %s takes %llu bytes, but `nbytes` is %zu",
                         clb_dtype_name(dtype), clbi_shape_spell(shape).text, needed, nbytes);
    if (nbytes && !data)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "`data` is NULL, but should hold %zu bytes", nbytes);
    return CLB_OK;
}

static clb_status read_run(void *data, const clb_tensor *t, int64_t first, int64_t count)
{
    clb_context *ctx = t->ctx;
    clbi_lock_acquire(&ctx->lock);
    const clb_status status = clbi_host_copy_refresh(&ctx->host_copies, t);
    clbi_lock_release(&ctx->lock);
    CLB_TRY(status);
    const size_t size = clb_dtype_size(t->dtype);
    CLB_TRY(ctx->backend->calls->read(ctx->backend, data, t->buffer, (size_t)first * size,
                                      (size_t)count * size));
    atomic_fetch_add(&ctx->backend->bytes_downloaded, (size_t)count * size);
    return clbi_host_copies_after_read(&ctx->host_copies);
}

/* Reads all of the storage from `lowest` to `highest`, and picks the elements out of it. */
static clb_status gather_on_host(char *data, const clb_tensor *t, int64_t lowest, int64_t highest)
{
    const clbi_layout *layout = &t->layout;
    const size_t size = clb_dtype_size(t->dtype);
    char *storage = clbi_alloc((size_t)(highest - lowest) + 1, size);
    if (!storage)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = read_run(storage, t, lowest, highest - lowest + 1);
    const int64_t count = status == CLB_OK ? clb_tensor_numel(t) : 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t at = layout->offset - lowest;
        int64_t rest = i;
        for (int d = layout->shape.rank - 1; d >= 0; d--) {
            at += rest % layout->shape.size[d] * layout->stride[d];
            rest /= layout->shape.size[d];
        }
        memcpy(data + (size_t)i * size, storage + (size_t)at * size, size);
    }
    clbi_free(storage);
    return status;
}

clb_status clbi_tensor_copy_row_major(clb_tensor **out, const clb_tensor *t)
{
    *out = NULL;
    CLB_TRY(clbi_tensor_check_readable(t));
    clbi_layout layout;
    clbi_layout_row_major(&layout, &t->layout.shape);
    CLB_TRY(clbi_tensor_allocate(out, t->ctx, t->dtype, &layout));
    return clbi_tensor_keep_if(out, clb_copy_(*out, t));
}

clb_status clb_tensor_sync(const clb_tensor *t)
{
    CLBI_REQUIRE(t);
    CLB_TRY(clbi_context_finish(t->ctx));
    return clbi_index_errors_report(&t->ctx->index_errors, t);
}

clb_status clb_tensor_read(void *data, size_t nbytes, const clb_tensor *t)
{
    CLBI_REQUIRE(t);
    CLB_TRY(clbi_tensor_check_readable(t));
    CLB_TRY(check_host_data(data, nbytes, t->dtype, &t->layout.shape));
    CLB_TRY(clbi_index_errors_report(&t->ctx->index_errors, t));
    const int64_t count = clb_tensor_numel(t);
    if (count == 0)
        return CLB_OK;
    if (clbi_layout_is_row_major(&t->layout))
        return read_run(data, t, t->layout.offset, count);

    int64_t lowest;
    int64_t highest;
    if (count <= HOST_GATHER_ELEMENTS && clbi_layout_span(&lowest, &highest, &t->layout) &&
        highest - lowest < HOST_GATHER_ELEMENTS)
        return gather_on_host(data, t, lowest, highest);

    clb_tensor *ordered;
    CLB_TRY(clbi_tensor_copy_row_major(&ordered, t));
    const clb_status status = read_run(data, ordered, 0, count);
    clb_tensor_release(ordered);
    return status;
}

static clb_status write_row_major(clb_tensor *dst, const void *data, size_t nbytes)
{
    if (nbytes == 0)
        return CLB_OK;
    clb_context *ctx = dst->ctx;
    const size_t at = (size_t)dst->layout.offset * clb_dtype_size(dst->dtype);
    CLB_TRY(ctx->backend->calls->write(ctx->backend, dst->buffer, at, data, nbytes));
    atomic_fetch_add(&ctx->backend->bytes_uploaded, nbytes);
    clbi_lock_acquire(&ctx->lock);
    clbi_taint_overwrite(&ctx->index_errors, dst, NULL);
    clbi_lock_release(&ctx->lock);
    return CLB_OK;
}

clb_status clb_tensor_from_host(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                                const int64_t *shape, const void *data, size_t nbytes)
{
    CLBI_REQUIRE_OUT(out);
    clbi_layout layout;
    CLB_TRY(clbi_tensor_describe(&layout, ctx, dtype, ndim, shape));
    CLB_TRY(check_host_data(data, nbytes, dtype, &layout.shape));
    CLB_TRY(clbi_tensor_allocate(out, ctx, dtype, &layout));
    const clbi_backend_calls *calls = ctx->backend->calls;
    if (nbytes == 0 || !calls->write_queued)
        return clbi_tensor_keep_if(out, write_row_major(*out, data, nbytes));
    atomic_fetch_add(&ctx->backend->bytes_uploaded, nbytes);
    return clbi_tensor_keep_if(out,
                               calls->write_queued(ctx->backend, (*out)->buffer, 0, data, nbytes));
}

clb_status clb_tensor_write(clb_tensor *dst, const void *data, size_t nbytes)
{
    CLBI_REQUIRE(dst);
    CLB_TRY(clbi_tensor_check_writable(dst));
    CLB_TRY(check_host_data(data, nbytes, dst->dtype, &dst->layout.shape));
    /* A write to a device's copy of host memory must be logged, as a call's is. */
    if (clbi_layout_is_row_major(&dst->layout) && !(dst->buffer && dst->buffer->host_copy))
        return write_row_major(dst, data, nbytes);

    clb_tensor *ordered;
    CLB_TRY(clb_tensor_from_host(&ordered, dst->ctx, dst->dtype, clb_tensor_ndim(dst),
                                 clb_tensor_shape(dst), data, nbytes));
    const clb_status status = clb_copy_(dst, ordered);
    clb_tensor_release(ordered);
    return status;
}

clb_status clb_tensor_item(double *value, const clb_tensor *t)
{
    CLBI_REQUIRE(value);
    CLBI_REQUIRE(t);
    if (clb_tensor_numel(t) != 1)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "only a tensor of one element has an item, not %s",
                         clbi_shape_spell(&t->layout.shape).text);
    if (clbi_dtype_is_complex(t->dtype))
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "a double cannot hold a complex item; use clb_tensor_read");
    clbi_bits element = 0;
    CLB_TRY(clb_tensor_read(&element, clb_tensor_nbytes(t), t));
    *value = clbi_bits_to_double(clbi_bits_load(&element, t->dtype), t->dtype);
    return CLB_OK;
}
