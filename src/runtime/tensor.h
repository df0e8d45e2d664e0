/* The tensor behind the public handle. */
#ifndef CLBI_RUNTIME_TENSOR_H
#define CLBI_RUNTIME_TENSOR_H

#include "runtime/context.h"
#include "shape/overlap.h"
#include <clbroadcast/tensor.h>

struct clb_tensor {
    atomic_size_t references;
    clb_context *ctx;
    clbi_buffer *buffer; /* NULL in a placeholder, and in an empty tensor that is no view */
    clb_dtype dtype;
    bool placeholder;
    bool read_only; /* see clb_tensor_is_writable */
    clbi_layout layout;
};

/* The addresses that the elements span, in the space of the tensor's buffer. */
static inline clbi_span clbi_tensor_span(const clb_tensor *t)
{
    const clbi_span bytes = clbi_layout_bytes(&t->layout, clb_dtype_size(t->dtype));
    return (clbi_span){t->buffer->origin + bytes.begin, t->buffer->origin + bytes.end};
}

/* Validates a user's arguments for a new tensor, and gives its row-major layout. */
clb_status clbi_tensor_describe(clbi_layout *layout, const clb_context *ctx, clb_dtype dtype,
                                size_t ndim, const int64_t *shape);

/* Makes a writable handle, which takes its own references to `ctx` and to `buffer`, if there is
 * one. It does not take the context's lock. */
clb_status clbi_tensor_wrap(clb_tensor **out, clb_context *ctx, clbi_buffer *buffer,
                            clb_dtype dtype, const clbi_layout *layout);

/* A tensor with new memory for a dense layout. It takes the context's lock. */
clb_status clbi_tensor_allocate(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                const clbi_layout *layout);

/* Another layout over the storage of `t`. It is a placeholder, or read-only, if `t` is. */
clb_status clbi_tensor_share(clb_tensor **out, const clb_tensor *t, const clbi_layout *layout);

/* Returns `status`. Unless that is CLB_OK, it first releases *out and sets it to NULL. */
clb_status clbi_tensor_keep_if(clb_tensor **out, clb_status status);

/* The same for each of a list. */
clb_status clbi_tensors_keep_if(size_t count, clb_tensor **outs, clb_status status);

/* A tensor that has no values. */
clb_status clbi_tensor_placeholder(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                   const clbi_layout *layout);

/* A copy of `t` in new row-major memory. */
clb_status clbi_tensor_copy_row_major(clb_tensor **out, const clb_tensor *t);

/* Drops one reference to a buffer, which may be NULL. The last one takes the context's lock. */
void clbi_buffer_release(clb_context *ctx, clbi_buffer *buffer);

/* Both refuse a placeholder, and a tensor from before a fork. The second also refuses a read-only
 * view. */
clb_status clbi_tensor_check_readable(const clb_tensor *t);
clb_status clbi_tensor_check_writable(const clb_tensor *t);

#endif
