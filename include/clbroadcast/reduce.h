/* Reductions, and what is built on them. A device gives the same bits on every run.
 *
 * To fuse element-wise work into a reduction, write both in one expression (expr.h). */
#ifndef CLBROADCAST_REDUCE_H
#define CLBROADCAST_REDUCE_H

#include <clbroadcast/core.h>
#include <clbroadcast/view.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum clb_reduction {
    CLB_REDUCE_SUM = 0,
    CLB_REDUCE_PROD = 1,
    CLB_REDUCE_MEAN = 2,
    CLB_REDUCE_AMAX = 3,
    CLB_REDUCE_AMIN = 4,
    CLB_REDUCE_ARGMAX = 5, /* over several dimensions, the row-major position among them */
    CLB_REDUCE_ARGMIN = 6,
    CLB_REDUCE_ANY = 7,
    CLB_REDUCE_ALL = 8,
    CLB_REDUCE_VAR = 9, /* with a correction of 1; clb_var and clb_std take any */
    CLB_REDUCE_STD = 10,
    CLB_REDUCE_LOGSUMEXP = 11,
    CLB_REDUCE_NANSUM = 12,
    CLB_REDUCE_NANMEAN = 13
} clb_reduction;

/* Queues a reduction over `dims`. An `ndims` of CLB_ALL_DIMS reduces every dimension, and 0 none.
 * With `keepdim` the reduced dimensions stay, with size 1. */
CLB_API clb_status clb_reduce(clb_tensor **out, clb_reduction reduction, const clb_tensor *t,
                              size_t ndims, const int64_t *dims, bool keepdim);

/* The same, over the dimensions that have these names. */
CLB_API clb_status clb_reduce_named(clb_tensor **out, clb_reduction reduction, const clb_tensor *t,
                                    size_t nnames, const char *const *names, bool keepdim);

/* These divide by the count less `correction`. */
CLB_API clb_status clb_var(clb_tensor **out, const clb_tensor *t, size_t ndims, const int64_t *dims,
                           double correction, bool keepdim);
CLB_API clb_status clb_std(clb_tensor **out, const clb_tensor *t, size_t ndims, const int64_t *dims,
                           double correction, bool keepdim);

/* Undoes a broadcast: sums `t` down to a shape that expands to its own. */
CLB_API clb_status clb_sum_to_size(clb_tensor **out, const clb_tensor *t, size_t ndim,
                                   const int64_t *shape);

CLB_API clb_status clb_softmax(clb_tensor **out, const clb_tensor *t, int64_t dim);
CLB_API clb_status clb_log_softmax(clb_tensor **out, const clb_tensor *t, int64_t dim);

/* PyTorch's matmul, in tiles. In an expression, the work before and after it is fused with it. */
CLB_API clb_status clb_matmul(clb_tensor **out, const clb_tensor *a, const clb_tensor *b);

/* Short forms of clb_reduce: clb_sum(&y, x, CLB_DIMS(0, 2), false). */
// clang-format off
#define clb_sum(out, ...) clb_reduce(out, CLB_REDUCE_SUM, __VA_ARGS__)
#define clb_prod(out, ...) clb_reduce(out, CLB_REDUCE_PROD, __VA_ARGS__)
#define clb_mean(out, ...) clb_reduce(out, CLB_REDUCE_MEAN, __VA_ARGS__)
#define clb_amax(out, ...) clb_reduce(out, CLB_REDUCE_AMAX, __VA_ARGS__)
#define clb_amin(out, ...) clb_reduce(out, CLB_REDUCE_AMIN, __VA_ARGS__)
#define clb_argmax(out, ...) clb_reduce(out, CLB_REDUCE_ARGMAX, __VA_ARGS__)
#define clb_argmin(out, ...) clb_reduce(out, CLB_REDUCE_ARGMIN, __VA_ARGS__)
#define clb_any(out, ...) clb_reduce(out, CLB_REDUCE_ANY, __VA_ARGS__)
#define clb_all(out, ...) clb_reduce(out, CLB_REDUCE_ALL, __VA_ARGS__)
#define clb_logsumexp(out, ...) clb_reduce(out, CLB_REDUCE_LOGSUMEXP, __VA_ARGS__)
#define clb_nansum(out, ...) clb_reduce(out, CLB_REDUCE_NANSUM, __VA_ARGS__)
#define clb_nanmean(out, ...) clb_reduce(out, CLB_REDUCE_NANMEAN, __VA_ARGS__)
// clang-format on

#ifdef __cplusplus
}
#endif

#endif
