/* Constructors. Each makes a new dense tensor. A `_like` form takes the context, dtype, shape,
 * names and memory order of `t`. */
#ifndef CLBROADCAST_CREATE_H
#define CLBROADCAST_CREATE_H

#include <clbroadcast/core.h>
#include <clbroadcast/operand.h>
#include <clbroadcast/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* PyTorch's name for clb_tensor_empty. */
#define clb_empty clb_tensor_empty

CLB_API clb_status clb_zeros(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                             const int64_t *shape);
CLB_API clb_status clb_ones(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                            const int64_t *shape);

/* `value` is a number: CLB_ARG(2.5). */
CLB_API clb_status clb_full(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                            const int64_t *shape, clb_operand value);

/* start, start + step, ... up to but without `stop`. The three are numbers. */
CLB_API clb_status clb_arange(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                              clb_operand start, clb_operand stop, clb_operand step);

/* `count` evenly spaced values, from `start` to `stop` inclusive. */
CLB_API clb_status clb_linspace(clb_tensor **out, clb_context *ctx, clb_dtype dtype, double start,
                                double stop, int64_t count);

/* Uniform on [0, 1), and standard normal, for float dtypes. An element depends only on the seed,
 * the dtype and its row-major position: every device gives the same values (clb_randn, to
 * rounding). They are not the values that PyTorch gives for that seed. */
CLB_API clb_status clb_rand(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                            const int64_t *shape, uint64_t seed);
CLB_API clb_status clb_randn(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                             const int64_t *shape, uint64_t seed);

CLB_API clb_status clb_empty_like(clb_tensor **out, const clb_tensor *t);
CLB_API clb_status clb_zeros_like(clb_tensor **out, const clb_tensor *t);
CLB_API clb_status clb_ones_like(clb_tensor **out, const clb_tensor *t);
CLB_API clb_status clb_full_like(clb_tensor **out, const clb_tensor *t, clb_operand value);
CLB_API clb_status clb_rand_like(clb_tensor **out, const clb_tensor *t, uint64_t seed);
CLB_API clb_status clb_randn_like(clb_tensor **out, const clb_tensor *t, uint64_t seed);

/* Joins tensors along an existing dimension, or along a new one. Their dtypes promote. */
CLB_API clb_status clb_cat(clb_tensor **out, size_t ntensors, clb_tensor *const *tensors,
                           int64_t dim);
CLB_API clb_status clb_stack(clb_tensor **out, size_t ntensors, clb_tensor *const *tensors,
                             int64_t dim);

#ifdef __cplusplus
}
#endif

#endif
