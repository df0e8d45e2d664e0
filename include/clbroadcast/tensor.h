/* Tensors: their lifetime, their properties, and moving their values to and from the host.
 *
 * A tensor's dtype, shape, strides and names never change; only its elements do. */
#ifndef CLBROADCAST_TENSOR_H
#define CLBROADCAST_TENSOR_H

#include <clbroadcast/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A row-major tensor whose elements are undefined. `shape` may be NULL when `ndim` is 0. */
CLB_API clb_status clb_tensor_empty(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                    size_t ndim, const int64_t *shape);

/* A copy of row-major host data. `nbytes` must be its exact size. The caller keeps `data`, and
 * may reuse it on return. It may wait for queued work. */
CLB_API clb_status clb_tensor_from_host(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                        size_t ndim, const int64_t *shape, const void *data,
                                        size_t nbytes);

/* Terms for a tensor over memory that stays the caller's. Zero means the default in every member.
 */
typedef struct clb_wrap_options {
    size_t struct_size;
    bool read_only; /* writes are CLB_ERROR_ARGUMENT */
    /* Called once, when the library is done with the memory: by the thread that releases the last
     * view, after it has waited for queued work. An empty tensor may call it at once. A wrap that
     * fails does not call it. */
    void (*release)(void *user);
    void *user;
} clb_wrap_options;

/* A tensor over host memory, without a copy where the device shares that memory. `data` is the
 * address of element (0, 0, ...). NULL `strides` means row-major, and `options` may be NULL.
 *
 * The elements hold the tensor's values after a sync, and after its last view is released, which
 * waits. The caller may change them before the tensor's first use, and between a sync or a read and
 * its next use; but never if it is `read_only`, since a device may then copy them just once. The
 * bytes between the elements must be readable, and are never written. */
CLB_API clb_status clb_tensor_wrap_host(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                        size_t ndim, const int64_t *shape, const int64_t *strides,
                                        void *data, const clb_wrap_options *options);

/* A row-major tensor of any size with no memory behind it. Views, clb_expr_infer and
 * clb_expr_explain take it; whatever needs its values fails with CLB_ERROR_ARGUMENT. */
CLB_API clb_status clb_tensor_placeholder(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                          size_t ndim, const int64_t *shape);

/* Adds a reference, and returns `t`. */
CLB_API clb_tensor *clb_tensor_retain(clb_tensor *t);

/* Drops a reference. Work already queued on the tensor still runs. */
CLB_API void clb_tensor_release(clb_tensor *t);

/* Copies the elements out in row-major order, whatever the strides. `nbytes` must be their exact
 * size. Waits. */
CLB_API clb_status clb_tensor_read(void *data, size_t nbytes, const clb_tensor *t);

/* Overwrites the elements from row-major data of exactly their size. The caller may reuse `data`
 * on return. Waits. */
CLB_API clb_status clb_tensor_write(clb_tensor *dst, const void *data, size_t nbytes);

/* The value of a tensor of one element, converted to double. That rounds an integer beyond 2^53,
 * which clb_tensor_read gives exactly. Waits. */
CLB_API clb_status clb_tensor_item(double *value, const clb_tensor *t);

/* Like clb_context_sync, but the only index error that it reports is the one that reading `t` would
 * (see indexing.h), and it counts as such a read. Call it before you use wrapped memory. */
CLB_API clb_status clb_tensor_sync(const clb_tensor *t);

/* Getters. Arrays have clb_tensor_ndim entries and live as long as `t`. NULL gives 0 or NULL. */
CLB_API clb_context *clb_tensor_context(const clb_tensor *t);
CLB_API clb_dtype clb_tensor_dtype(const clb_tensor *t);
CLB_API size_t clb_tensor_ndim(const clb_tensor *t);
CLB_API const int64_t *clb_tensor_shape(const clb_tensor *t);
CLB_API const int64_t *clb_tensor_strides(const clb_tensor *t);
CLB_API int64_t clb_tensor_offset(const clb_tensor *t); /* of the first element in its storage */
CLB_API int64_t clb_tensor_numel(const clb_tensor *t);
CLB_API size_t clb_tensor_nbytes(const clb_tensor *t); /* what clb_tensor_read needs */
CLB_API bool clb_tensor_is_contiguous(const clb_tensor *t);

/* False for a view that clb_expand stretched, for any view of one, and for a view whose elements
 * overlap. Writing to those is CLB_ERROR_OVERLAP. Also false for memory wrapped as read-only. */
CLB_API bool clb_tensor_is_writable(const clb_tensor *t);

/* The storage is the memory that a tensor shares with its views. Its identity is only for comparing
 * among living tensors, and is NULL where there is none, as in a placeholder. */
CLB_API const void *clb_tensor_storage_id(const clb_tensor *t);
CLB_API size_t clb_tensor_storage_nbytes(const clb_tensor *t);

/* Whether the storage is the caller's, from clb_tensor_wrap_host. */
CLB_API bool clb_tensor_wraps_host(const clb_tensor *t);

/* The name of a dimension; NULL if it has none or is out of range. */
CLB_API const char *clb_tensor_dim_name(const clb_tensor *t, int64_t dim);

/* The dimension with this name, or CLB_ERROR_SHAPE. */
CLB_API clb_status clb_tensor_find_dim(int64_t *dim, const clb_tensor *t, const char *name);

static inline void clb_tensor_cleanup(clb_tensor **t)
{
    clb_tensor_release(*t);
}

#ifdef __cplusplus
}
#endif

#endif
