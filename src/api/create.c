/* Constructors of constant, evenly spaced and random tensors. */
#include "base/memory.h"
#include "runtime/call.h"
#include <clbroadcast/create.h>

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
    if (value.kind == CLB_OPERAND_NONE || clb_operand_is_tensor(value))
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

/* An empty tensor tells the function its context and dtype. */
static clb_status make_range(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                             const char *function, clb_operand a, clb_operand b, clb_operand c)
{
    CLBI_REQUIRE_OUT(out);
    clb_tensor *like = NULL;
    CLB_TRY(clb_tensor_empty(&like, ctx, dtype, 1, &(int64_t){0}));
    const clb_operand args[] = {clb_operand_tensor(like), a, b, c};
    const clb_status status = clbi_evaluate_function(out, NULL, function, 4, args);
    clb_tensor_release(like);
    return status;
}

clb_status clb_arange(clb_tensor **out, clb_context *ctx, clb_dtype dtype, clb_operand start,
                      clb_operand stop, clb_operand step)
{
    return make_range(out, ctx, dtype, "_eager_arange", start, stop, step);
}

/* Integers are cut from float64 values, so the reference makes them for a device without those. */
static clb_status linspace_on_host(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                   double start, double stop, int64_t count)
{
    clb_context *reference;
    clb_tensor *made;
    CLB_TRY(clb_context_create(&reference, "ref", NULL));
    clb_status status = clb_linspace(&made, reference, dtype, start, stop, count);
    clb_context_release(reference);
    CLB_TRY(status);
    const size_t nbytes = clb_tensor_nbytes(made);
    void *values = clbi_alloc(nbytes, 1);
    status = values ? clb_tensor_read(values, nbytes, made) : CLB_ERROR_NO_MEMORY;
    if (status == CLB_OK)
        status = clb_tensor_from_host(out, ctx, dtype, 1, &count, values, nbytes);
    clbi_free(values);
    clb_tensor_release(made);
    return status;
}

clb_status clb_linspace(clb_tensor **out, clb_context *ctx, clb_dtype dtype, double start,
                        double stop, int64_t count)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(ctx);
    CLB_TRY(clbi_dtype_check(dtype));
    if (clbi_dtype_kind(dtype) == CLBI_KIND_INTEGER && !ctx->backend->device.has_float64)
        return linspace_on_host(out, ctx, dtype, start, stop, count);
    return make_range(out, ctx, dtype, "_eager_linspace", clb_operand_float(start),
                      clb_operand_float(stop), clb_operand_int(count));
}

/* Fills the tensor that has just been made, or else releases it. */
static clb_status draw(clb_tensor **out, const char *function, uint64_t seed)
{
    const clb_operand args[] = {clb_operand_tensor(*out), clb_operand_uint(seed)};
    return clbi_tensor_keep_if(out, clbi_evaluate_function(NULL, *out, function, 2, args));
}

clb_status clb_rand(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                    const int64_t *shape, uint64_t seed)
{
    CLB_TRY(clb_tensor_empty(out, ctx, dtype, ndim, shape));
    return draw(out, "_eager_rand", seed);
}

clb_status clb_rand_like(clb_tensor **out, const clb_tensor *t, uint64_t seed)
{
    CLB_TRY(clb_empty_like(out, t));
    return draw(out, "_eager_rand", seed);
}

clb_status clb_randn(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t ndim,
                     const int64_t *shape, uint64_t seed)
{
    CLB_TRY(clb_tensor_empty(out, ctx, dtype, ndim, shape));
    return draw(out, "_eager_randn", seed);
}

clb_status clb_randn_like(clb_tensor **out, const clb_tensor *t, uint64_t seed)
{
    CLB_TRY(clb_empty_like(out, t));
    return draw(out, "_eager_randn", seed);
}
