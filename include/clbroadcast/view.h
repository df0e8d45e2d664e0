/* Views, which share their source's memory and copy nothing, and their copying relatives. A view
 * keeps that memory alive, so its source may be released first. */
#ifndef CLBROADCAST_VIEW_H
#define CLBROADCAST_VIEW_H

#include <clbroadcast/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stretches dimensions of size 1 and adds leading ones, with stride 0. -1 keeps a size. */
CLB_API clb_status clb_expand(clb_tensor **out, clb_tensor *t, size_t ndim, const int64_t *shape);

CLB_API clb_status clb_unsqueeze(clb_tensor **out, clb_tensor *t, int64_t dim);

/* As a count of dimensions, with a NULL array: all of them. */
#define CLB_ALL_DIMS SIZE_MAX

/* Drops those of `dims` that have size 1. `ndims` may be CLB_ALL_DIMS. */
CLB_API clb_status clb_squeeze(clb_tensor **out, clb_tensor *t, size_t ndims, const int64_t *dims);

CLB_API clb_status clb_permute(clb_tensor **out, clb_tensor *t, size_t ndims, const int64_t *dims);
CLB_API clb_status clb_transpose(clb_tensor **out, clb_tensor *t, int64_t dim0, int64_t dim1);

/* Bounds clamp as in Python, so INT64_MIN and INT64_MAX stand for an omitted one. `step` may be
 * negative: [::-1] runs from INT64_MAX to INT64_MIN. */
CLB_API clb_status clb_slice(clb_tensor **out, clb_tensor *t, int64_t dim, int64_t start,
                             int64_t stop, int64_t step);

/* Takes one index of `dim`, and drops the dimension. */
CLB_API clb_status clb_select(clb_tensor **out, clb_tensor *t, int64_t dim, int64_t index);

/* Reverses `dims` in a view, where PyTorch's flip copies. `ndims` may be CLB_ALL_DIMS. */
CLB_API clb_status clb_flip(clb_tensor **out, clb_tensor *t, size_t ndims, const int64_t *dims);

/* Any view that stays inside the storage of `t`. `offset` counts from the storage's start. */
CLB_API clb_status clb_as_strided(clb_tensor **out, clb_tensor *t, size_t ndim,
                                  const int64_t *shape, const int64_t *strides, int64_t offset);

/* The same elements in another shape, in which one size may be -1. Where the strides do not allow
 * a view, clb_view fails with CLB_ERROR_SHAPE and clb_reshape copies. */
CLB_API clb_status clb_view(clb_tensor **out, clb_tensor *t, size_t ndim, const int64_t *shape);
CLB_API clb_status clb_reshape(clb_tensor **out, clb_tensor *t, size_t ndim, const int64_t *shape);

/* A new reference to `t` if it is row-major already, or else a row-major copy. Release either. */
CLB_API clb_status clb_contiguous(clb_tensor **out, clb_tensor *t);

/* A dense, writable copy in the memory order of `t`. */
CLB_API clb_status clb_clone(clb_tensor **out, const clb_tensor *t);

/* A copy that is tiled repeats[i] times along each dimension. */
CLB_API clb_status clb_repeat(clb_tensor **out, const clb_tensor *t, size_t nrepeats,
                              const int64_t *repeats);

/* The shape that `nshapes` shapes broadcast to; shapes[i] has ndims[i] sizes. `shape` needs room
 * for the largest of `ndims`, which *ndim receives. */
CLB_API clb_status clb_broadcast_shapes(size_t *ndim, int64_t *shape, size_t nshapes,
                                        const size_t *ndims, const int64_t *const *shapes);

/* Expands each of `tensors` to their common shape. `outs` receives `ntensors` views. */
CLB_API clb_status clb_broadcast_tensors(size_t ntensors, clb_tensor **outs,
                                         clb_tensor *const *tensors);

/* Named dimensions. A name is an identifier, NULL leaves a dimension unnamed, and in
 * a list one "..." stands for the dimensions that are not listed. */

/* Names unnamed dimensions. A dimension that has a name must keep it. */
CLB_API clb_status clb_refine_names(clb_tensor **out, clb_tensor *t, size_t nnames,
                                    const char *const *names);

/* Replaces the names by position. With `nnames` 0 it drops them. */
CLB_API clb_status clb_rename(clb_tensor **out, clb_tensor *t, size_t nnames,
                              const char *const *names);

/* Orders the dimensions by name, adding one of size 1 for each name that `t` lacks. */
CLB_API clb_status clb_align_to(clb_tensor **out, clb_tensor *t, size_t nnames,
                                const char *const *names);
CLB_API clb_status clb_align_as(clb_tensor **out, clb_tensor *t, const clb_tensor *other);

#ifdef __cplusplus
}
#endif

/* A call may pass a const tensor as `t`, since taking a view changes nothing. Macros allow that,
 * so that the functions keep the types that pointers to them rely on. */
#ifndef CLB_DETAIL_DEFINES_VIEWS
static inline clb_tensor *clb_detail_viewed(const clb_tensor *t)
{
#ifdef __cplusplus
    return const_cast<clb_tensor *>(t);
#else
    const union {
        const clb_tensor *constant;
        clb_tensor *plain;
    } pointer = {t};
    return pointer.plain;
#endif
}
// clang-format off
#define clb_expand(out, t, ...) clb_expand(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_unsqueeze(out, t, ...) clb_unsqueeze(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_squeeze(out, t, ...) clb_squeeze(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_permute(out, t, ...) clb_permute(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_transpose(out, t, ...) clb_transpose(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_slice(out, t, ...) clb_slice(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_select(out, t, ...) clb_select(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_flip(out, t, ...) clb_flip(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_as_strided(out, t, ...) clb_as_strided(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_view(out, t, ...) clb_view(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_reshape(out, t, ...) clb_reshape(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_contiguous(out, t) clb_contiguous(out, clb_detail_viewed(t))
#define clb_refine_names(out, t, ...) clb_refine_names(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_rename(out, t, ...) clb_rename(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_align_to(out, t, ...) clb_align_to(out, clb_detail_viewed(t), __VA_ARGS__)
#define clb_align_as(out, t, ...) clb_align_as(out, clb_detail_viewed(t), __VA_ARGS__)
// clang-format on
#endif

#endif
