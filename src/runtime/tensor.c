/* Tensor handles: making them, releasing them, and their properties. */
#include "runtime/tensor.h"

#include "base/memory.h"
#include "runtime/constants.h"

/* A new reference is always made from a live one, so it needs no ordering. */
static void add_reference(atomic_size_t *count)
{
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

static bool drop_reference(atomic_size_t *count)
{
    return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

clb_status clbi_tensor_wrap(clb_tensor **out, clb_context *ctx, clbi_buffer *buffer,
                            clb_dtype dtype, const clbi_layout *layout)
{
    clb_tensor *t = *out = clbi_alloc(1, sizeof *t);
    if (!t)
        return CLB_ERROR_NO_MEMORY;
    atomic_init(&t->references, 1);
    t->ctx = ctx;
    t->buffer = buffer;
    t->dtype = dtype;
    t->layout = *layout;
    add_reference(&ctx->references);
    add_reference(&ctx->live_tensors);
    if (buffer)
        add_reference(&buffer->references);
    return CLB_OK;
}

clb_status clbi_tensor_allocate(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                const clbi_layout *layout)
{
    *out = NULL;
    clbi_backend *backend = ctx->backend;
    CLB_TRY(clbi_context_check_process(ctx));
    CLB_TRY(clbi_context_check_dtype(ctx, dtype));
    const uint64_t bytes = (uint64_t)clbi_shape_count(&layout->shape) * clb_dtype_size(dtype);
    if (bytes > PTRDIFF_MAX)
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY, "%s %s does not fit the address space",
                         clb_dtype_name(dtype), clbi_shape_spell(&layout->shape).text);
    CLB_TRY(clbi_tensor_wrap(out, ctx, NULL, dtype, layout));
    if (bytes == 0)
        return CLB_OK;

    clbi_buffer *buffer = NULL;
    clbi_lock_acquire(&ctx->lock);
    clb_status status = backend->calls->allocate(&buffer, backend, (size_t)bytes);
    if (status == CLB_ERROR_NO_MEMORY && clbi_constants_drop_all(&ctx->keepers, backend))
        status = backend->calls->allocate(&buffer, backend, (size_t)bytes);
    clbi_lock_release(&ctx->lock);
    if (status == CLB_OK)
        (*out)->buffer = buffer;
    return clbi_tensor_keep_if(out, status);
}

clb_status clbi_tensor_keep_if(clb_tensor **out, clb_status status)
{
    if (status != CLB_OK) {
        clb_tensor_release(*out);
        *out = NULL;
    }
    return status;
}

clb_status clbi_tensors_keep_if(size_t count, clb_tensor **outs, clb_status status)
{
    for (size_t i = 0; i < count && status != CLB_OK; i++)
        (void)clbi_tensor_keep_if(&outs[i], status);
    return status;
}

clb_status clbi_tensor_placeholder(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                   const clbi_layout *layout)
{
    CLB_TRY(clbi_tensor_wrap(out, ctx, NULL, dtype, layout));
    (*out)->placeholder = true;
    return CLB_OK;
}

clb_status clbi_tensor_share(clb_tensor **out, const clb_tensor *t, const clbi_layout *layout)
{
    CLB_TRY(clbi_tensor_wrap(out, t->ctx, t->buffer, t->dtype, layout));
    (*out)->placeholder = t->placeholder;
    (*out)->read_only = t->read_only;
    return CLB_OK;
}

/* Waits until the user's memory is up to date, and no work touches it. */
static void finish_with(clb_context *ctx, clbi_buffer *buffer)
{
    clbi_saved_error saved;
    clbi_error_save(&saved);
    clbi_host_copy_remove(&ctx->host_copies, buffer);
    if (ctx->backend->calls->sync)
        (void)ctx->backend->calls->sync(ctx->backend);
    clbi_error_restore(&saved);
}

void clbi_buffer_release(clb_context *ctx, clbi_buffer *buffer)
{
    if (!buffer || !drop_reference(&buffer->references) || clbi_context_is_inherited(ctx))
        return;
    clbi_backend *backend = ctx->backend;
    const clbi_loan loan = buffer->loan;
    if (loan.is_host || loan.release)
        finish_with(ctx, buffer);
    clbi_lock_acquire(&ctx->lock);
    clbi_taint_drop(buffer);
    backend->calls->release(backend, buffer);
    clbi_lock_release(&ctx->lock);
    if (loan.release) /* outside the lock: it may release other tensors */
        loan.release(loan.user);
}

clb_status clbi_tensor_check_readable(const clb_tensor *t)
{
    if (t->placeholder)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the tensor %s is a placeholder, and has no values",
                         clbi_shape_spell(&t->layout.shape).text);
    return clbi_context_check_process(t->ctx);
}

clb_status clbi_tensor_check_writable(const clb_tensor *t)
{
    CLB_TRY(clbi_tensor_check_readable(t));
    if (t->buffer && t->buffer->read_only)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "cannot write to %s: its memory is wrapped read-only",
                         clbi_shape_spell(&t->layout.shape).text);
    if (t->read_only)
        return CLBI_FAIL(CLB_ERROR_OVERLAP,
                         "cannot write to the view %s: it is, or comes from, an expanded or "
                         "overlapping view, whose elements share memory; clone it first",
                         clbi_shape_spell(&t->layout.shape).text);
    return CLB_OK;
}

clb_status clbi_tensor_describe(clbi_layout *layout, const clb_context *ctx, clb_dtype dtype,
                                size_t ndim, const int64_t *shape)
{
    if (!ctx)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "a new tensor needs a context, but `ctx` is NULL");
    CLB_TRY(clbi_context_check_process(ctx));
    CLB_TRY(clbi_dtype_check(dtype));
    clbi_shape sizes;
    CLB_TRY(clbi_shape_make(&sizes, ndim, shape));
    clbi_layout_row_major(layout, &sizes);
    return CLB_OK;
}

clb_status clb_tensor_empty(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                            const int64_t *shape)
{
    CLBI_REQUIRE_OUT(out);
    clbi_layout layout;
    CLB_TRY(clbi_tensor_describe(&layout, ctx, dtype, ndim, shape));
    return clbi_tensor_allocate(out, ctx, dtype, &layout);
}

clb_status clb_tensor_placeholder(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                                  const int64_t *shape)
{
    CLBI_REQUIRE_OUT(out);
    clbi_layout layout;
    CLB_TRY(clbi_tensor_describe(&layout, ctx, dtype, ndim, shape));
    return clbi_tensor_placeholder(out, ctx, dtype, &layout);
}

clb_tensor *clb_tensor_retain(clb_tensor *t)
{
    if (t)
        add_reference(&t->references);
    return t;
}

void clb_tensor_release(clb_tensor *t)
{
    if (!t || !drop_reference(&t->references))
        return;
    clb_context *ctx = t->ctx;
    clbi_buffer_release(ctx, t->buffer);
    clbi_free(t);
    atomic_fetch_sub_explicit(&ctx->live_tensors, 1, memory_order_relaxed);
    clb_context_release(ctx);
}

clb_context *clb_tensor_context(const clb_tensor *t)
{
    return t ? t->ctx : NULL;
}

clb_dtype clb_tensor_dtype(const clb_tensor *t)
{
    return t ? t->dtype : CLB_BOOL;
}

size_t clb_tensor_ndim(const clb_tensor *t)
{
    return t ? (size_t)t->layout.shape.rank : 0;
}

const int64_t *clb_tensor_shape(const clb_tensor *t)
{
    return t ? t->layout.shape.size : NULL;
}

const int64_t *clb_tensor_strides(const clb_tensor *t)
{
    return t ? t->layout.stride : NULL;
}

int64_t clb_tensor_offset(const clb_tensor *t)
{
    return t ? t->layout.offset : 0;
}

int64_t clb_tensor_numel(const clb_tensor *t)
{
    return t ? clbi_shape_count(&t->layout.shape) : 0;
}

size_t clb_tensor_nbytes(const clb_tensor *t)
{
    /* With 32-bit addresses, an expanded view can have more bytes than a size_t counts. */
    const uint64_t bytes = (uint64_t)clb_tensor_numel(t) * clb_dtype_size(clb_tensor_dtype(t));
    return bytes < SIZE_MAX ? (size_t)bytes : SIZE_MAX;
}

bool clb_tensor_is_contiguous(const clb_tensor *t)
{
    return t && clbi_layout_is_row_major(&t->layout);
}

bool clb_tensor_is_writable(const clb_tensor *t)
{
    return t && !t->read_only && !t->placeholder;
}

const void *clb_tensor_storage_id(const clb_tensor *t)
{
    return t ? t->buffer : NULL;
}

size_t clb_tensor_storage_nbytes(const clb_tensor *t)
{
    return t && t->buffer ? t->buffer->bytes : 0;
}

bool clb_tensor_wraps_host(const clb_tensor *t)
{
    return t && t->buffer && t->buffer->loan.is_host;
}

const char *clb_tensor_dim_name(const clb_tensor *t, int64_t dim)
{
    const int64_t rank = (int64_t)clb_tensor_ndim(t);
    if (!t || dim < -rank || dim >= rank)
        return NULL;
    return clbi_name_text(t->layout.shape.name[dim < 0 ? dim + rank : dim]);
}

clb_status clb_tensor_find_dim(int64_t *dim, const clb_tensor *t, const char *name)
{
    CLBI_REQUIRE(dim);
    CLBI_REQUIRE(t);
    CLBI_REQUIRE(name);
    clbi_name wanted;
    int found;
    CLB_TRY(clbi_name_intern(&wanted, name));
    CLB_TRY(clbi_shape_find_name(&found, &t->layout.shape, wanted));
    *dim = found;
    return CLB_OK;
}
