/* Indexing by tensors, scans and sorting, with PyTorch's meaning. A device gives the same bits on
 * every run.
 *
 * An index tensor has any integer dtype, and values from 0 to below the size of the dimension that
 * it indexes. Another value never reaches outside a tensor. It is found only when the work runs, so
 * the call succeeds. Then each read of the result, or of anything computed from it, fails with
 * CLB_ERROR_SHAPE and names the index and the size. A destination keeps its values, and only its
 * next read fails. The next clb_context_sync fails too. See docs/semantics.md.
 *
 * Expressions (expr.h) have many more forms, such as x[i, :, j] and index_add. They also give
 * gradients, write into a destination, and fuse these calls with the work around them. */
#ifndef CLBROADCAST_INDEXING_H
#define CLBROADCAST_INDEXING_H

#include <clbroadcast/core.h>
#include <clbroadcast/operand.h>
#include <clbroadcast/reduce.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The slices of `t` along `dim` that a vector of indices names, in its order. */
CLB_API clb_status clb_index_select(clb_tensor **out, const clb_tensor *t, int64_t dim,
                                    const clb_tensor *index);

/* With a `dim` of 1, out[i][j][k] is t[i][index[i][j][k]][k]. The result has the shape of `index`,
 * which has as many dimensions as `t`, and may be larger than it only along `dim`. */
CLB_API clb_status clb_gather(clb_tensor **out, const clb_tensor *t, int64_t dim,
                              const clb_tensor *index);

/* A copy of `t`, with `src` written where clb_gather would read. Of equal indices the last wins.
 * `src` is a number, or a tensor of t's dtype that is no smaller than `index` in any dimension. */
CLB_API clb_status clb_scatter(clb_tensor **out, const clb_tensor *t, int64_t dim,
                               const clb_tensor *index, clb_operand src);

/* The same, but all the values for one element combine, by CLB_REDUCE_SUM, _PROD, _MEAN, _AMAX or
 * _AMIN. With `include_self` the element of `t` is among them. One that no index names is kept. */
CLB_API clb_status clb_scatter_reduce(clb_tensor **out, const clb_tensor *t, int64_t dim,
                                      const clb_tensor *index, clb_operand src,
                                      clb_reduction reduction, bool include_self);

/* Each element becomes the reduction of those along `dim` up to and including itself, by
 * CLB_REDUCE_SUM, _PROD, _AMAX, _AMIN or _LOGSUMEXP. Sums and products have the dtype that
 * clb_reduce gives them. The others keep that of `t`, which for the last must be a float.
 * Neighbouring float prefixes may round differently, so a sum of positive terms can dip. */
CLB_API clb_status clb_scan(clb_tensor **out, clb_reduction reduction, const clb_tensor *t,
                            int64_t dim);

/* Short forms of clb_scan: clb_cumsum(&y, x, -1). */
#define clb_cumsum(out, ...) clb_scan(out, CLB_REDUCE_SUM, __VA_ARGS__)
#define clb_cumprod(out, ...) clb_scan(out, CLB_REDUCE_PROD, __VA_ARGS__)
#define clb_logcumsumexp(out, ...) clb_scan(out, CLB_REDUCE_LOGSUMEXP, __VA_ARGS__)

/* The elements in order along `dim`, and the int64 indices that they came from. Equal elements keep
 * their order, and NaN is the largest. One of `values` and `indices` may be NULL. */
CLB_API clb_status clb_sort(clb_tensor **values, clb_tensor **indices, const clb_tensor *t,
                            int64_t dim, bool descending);

/* The first `k` along `dim` of what clb_sort gives, with `largest` for `descending`. */
CLB_API clb_status clb_topk(clb_tensor **values, clb_tensor **indices, const clb_tensor *t,
                            int64_t k, int64_t dim, bool largest);

/* The int64 coordinates of the elements that are not zero: one row for each, in row-major order.
 * Waits, to learn how many there are. */
CLB_API clb_status clb_nonzero(clb_tensor **out, const clb_tensor *t);

/* A vector of the elements where the bool `mask` is true, in row-major order. The two tensors
 * broadcast against each other. Waits, to learn how many there are. */
CLB_API clb_status clb_masked_select(clb_tensor **out, const clb_tensor *t, const clb_tensor *mask);

#ifdef __cplusplus
}
#endif

#endif
