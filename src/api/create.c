/* Constructors of constant and of random tensors. */
#include "lang/syntax/expr.h"
#include "runtime/tensor.h"
#include <clbroadcast/create.h>

#include <math.h>

clb_status clb_empty_like(clb_tensor **out, const clb_tensor *t)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    const clbi_shape *shape = &t->layout.shape;
    const int64_t *strides = t->layout.stride;
    int order[CLBI_MAX_RANK];
    clbi_layout layout;
    clbi_memory_order(order, shape->rank, shape->size, 1, &strides);
    clbi_layout_dense(&layout, shape, order);
    return clbi_tensor_allocate(out, t->ctx, t->dtype, &layout);
}

static clb_status fill(clb_tensor *t, clb_operand value)
{
    if (value.kind == CLB_OPERAND_NONE || value.kind == CLB_OPERAND_TENSOR)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "the value to fill a new tensor with must be a number");
    return clb_fill_(t, value);
}

clb_status clb_full(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                    const int64_t *shape, clb_operand value)
{
    CLB_TRY(clb_tensor_empty(out, ctx, dtype, ndim, shape));
    return clbi_tensor_keep_if(out, fill(*out, value));
}

clb_status clb_full_like(clb_tensor **out, const clb_tensor *t, clb_operand value)
{
    CLB_TRY(clb_empty_like(out, t));
    return clbi_tensor_keep_if(out, fill(*out, value));
}

clb_status clb_zeros(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                     const int64_t *shape)
{
    return clb_full(out, ctx, dtype, ndim, shape, clb_operand_int(0));
}

clb_status clb_zeros_like(clb_tensor **out, const clb_tensor *t)
{
    return clb_full_like(out, t, clb_operand_int(0));
}

clb_status clb_ones(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                    const int64_t *shape)
{
    return clb_full(out, ctx, dtype, ndim, shape, clb_operand_int(1));
}

clb_status clb_ones_like(clb_tensor **out, const clb_tensor *t)
{
    return clb_full_like(out, t, clb_operand_int(1));
}

static clb_status check_random_dtype(clb_dtype dtype)
{
    if (clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "random values need a float dtype, not %s",
                         clb_dtype_name(dtype));
    return CLB_OK;
}

/* Takes as many bits as the dtype holds exactly, so that no value rounds up to 1. */
static clb_status fill_uniform(clb_tensor *t, uint64_t seed)
{
    static const char narrow[] = "x, seed, shift, unit -> bits = random_bits("
                                 "uint64(position(x)), seed); "
                                 "float32(int32(bits >> shift)) * unit";
    static const char wide[] = "x, seed, shift, unit -> bits = random_bits("
                               "uint64(position(x)), seed); "
                               "float64(bits >> shift) * unit";
    static const int precision[CLBI_DTYPE_COUNT] = {
        [CLB_FLOAT16] = 11, [CLB_BFLOAT16] = 8, [CLB_FLOAT32] = 24, [CLB_FLOAT64] = 53};
    CLB_TRY(check_random_dtype(t->dtype));
    const int bits = precision[t->dtype];
    const clb_expr *e;
    CLB_TRY(clbi_expr_parse_once(&e, t->dtype == CLB_FLOAT64 ? wide : narrow, 0, NULL));
    return clb_expr_eval_into(1, &t, e, CLB_ARGS(t, seed, 64 - bits, ldexp(1, -bits)));
}

/* The Box-Muller transform. Adding a half keeps the logarithm's operand above 0. */
static clb_status fill_normal(clb_tensor *t, uint64_t seed)
{
    static const char narrow[] = "x, seed -> bits = random_bits(uint64(position(x)), seed);"
                                 "u = (float32(uint32(bits >> 32)) + 0.5) * 2.0**-32;"
                                 "angle = float32(int32(bits & 0xffffff)) * (2*pi * 2.0**-24);"
                                 "sqrt(-2 * log(u)) * cos(angle)";
    static const char wide[] =
        "x, seed -> counter = uint64(position(x)) * 2;"
        "u = (float64(random_bits(counter, seed)) + 0.5) * 2.0**-64;"
        "angle = float64(random_bits(counter + 1, seed) >> 11) * (2*pi * 2.0**-53);"
        "sqrt(-2 * log(u)) * cos(angle)";
    CLB_TRY(check_random_dtype(t->dtype));
    const clb_expr *e;
    CLB_TRY(clbi_expr_parse_once(&e, t->dtype == CLB_FLOAT64 ? wide : narrow, 0, NULL));
    return clb_expr_eval_into(1, &t, e, CLB_ARGS(t, seed));
}

clb_status clb_rand(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                    const int64_t *shape, uint64_t seed)
{
    CLB_TRY(clb_tensor_empty(out, ctx, dtype, ndim, shape));
    return clbi_tensor_keep_if(out, fill_uniform(*out, seed));
}

clb_status clb_rand_like(clb_tensor **out, const clb_tensor *t, uint64_t seed)
{
    CLB_TRY(clb_empty_like(out, t));
    return clbi_tensor_keep_if(out, fill_uniform(*out, seed));
}

clb_status clb_randn(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                     const int64_t *shape, uint64_t seed)
{
    CLB_TRY(clb_tensor_empty(out, ctx, dtype, ndim, shape));
    return clbi_tensor_keep_if(out, fill_normal(*out, seed));
}

clb_status clb_randn_like(clb_tensor **out, const clb_tensor *t, uint64_t seed)
{
    CLB_TRY(clb_empty_like(out, t));
    return clbi_tensor_keep_if(out, fill_normal(*out, seed));
}
