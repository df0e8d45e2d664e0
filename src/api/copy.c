/* New tensors made of the elements of others. Each is an allocation, then copies between views. */
#define CLB_DETAIL_DEFINES_VIEWS
#include "base/arithmetic.h"
#include "base/memory.h"
#include "runtime/tensor.h"
#include <clbroadcast/create.h>
#include <clbroadcast/view.h>

static clb_status allocate_row_major(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                     const clbi_shape *shape)
{
    clbi_layout layout;
    clbi_layout_row_major(&layout, shape);
    return clbi_tensor_allocate(out, ctx, dtype, &layout);
}

/* Copies between two layouts of equal sizes, which lie over the storage of `dst` and of `source`.
 */
static clb_status copy_between(const clb_tensor *dst, const clbi_layout *to,
                               const clb_tensor *source, const clbi_layout *from)
{
    clb_tensor *target = NULL;
    clb_tensor *values = NULL;
    clb_status status = clbi_tensor_share(&target, dst, to);
    if (status == CLB_OK)
        status = clbi_tensor_share(&values, source, from);
    if (status == CLB_OK)
        status = clb_copy_(target, values);
    clb_tensor_release(target);
    clb_tensor_release(values);
    return status;
}

clb_status clb_contiguous(clb_tensor **out, clb_tensor *t)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    if (!clbi_layout_is_row_major(&t->layout))
        return clbi_tensor_copy_row_major(out, t);
    *out = clb_tensor_retain(t);
    return CLB_OK;
}

clb_status clb_clone(clb_tensor **out, const clb_tensor *t)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return clb_cast(out, t, t->dtype);
}

static clb_status repeated_shape(clbi_shape *shape, const clbi_shape *source, size_t ndim,
                                 const int64_t *repeats)
{
    CLB_TRY(clbi_shape_make(shape, ndim, repeats));
    if (shape->rank < source->rank)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "repeating %s needs at least %d counts, not %zu",
                         clbi_shape_spell(source).text, source->rank, ndim);
    for (int s = 0, d = shape->rank - source->rank; s < source->rank; s++, d++) {
        if (!clbi_checked_mul(&shape->size[d], shape->size[d], source->size[s]))
            return CLBI_FAIL(CLB_ERROR_LIMIT, "repeating %s makes dimension %d too large",
                             clbi_shape_spell(source).text, d);
        shape->name[d] = source->name[s];
    }
    return clbi_shape_check(shape);
}

/* Adds a dimension unless its size is 1. Tiling doubles the number of dimensions, and leaving
 * those out keeps most tensors within the limit on rank. */
static clb_status append_dim(clbi_layout *layout, int64_t size, int64_t stride)
{
    if (size == 1)
        return CLB_OK;
    CLB_TRY(clbi_rank_check((size_t)layout->shape.rank + 1));
    layout->shape.size[layout->shape.rank] = size;
    layout->stride[layout->shape.rank++] = stride;
    return CLB_OK;
}

/* Each dimension of the result splits in two: which tile, and where in the tile. The source has
 * stride 0 along the first, so every tile reads the same elements. */
static clb_status copy_tiles(const clb_tensor *dst, const clb_tensor *tile, const int64_t *repeats)
{
    if (clb_tensor_numel(dst) == 0)
        return CLB_OK;
    clbi_layout to = {.offset = 0};
    clbi_layout from = {.offset = tile->layout.offset};
    const int rank = dst->layout.shape.rank;
    for (int d = 0, s = tile->layout.shape.rank - rank; d < rank; d++, s++) {
        const int64_t size = s < 0 ? 1 : tile->layout.shape.size[s];
        CLB_TRY(append_dim(&to, repeats[d], size * dst->layout.stride[d]));
        CLB_TRY(append_dim(&from, repeats[d], 0));
        CLB_TRY(append_dim(&to, size, dst->layout.stride[d]));
        CLB_TRY(append_dim(&from, size, s < 0 ? 0 : tile->layout.stride[s]));
    }
    return copy_between(dst, &to, tile, &from);
}

clb_status clb_repeat(clb_tensor **out, const clb_tensor *t, size_t nrepeats,
                      const int64_t *repeats)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLB_TRY(clbi_tensor_check_readable(t));
    clbi_shape shape;
    CLB_TRY(repeated_shape(&shape, &t->layout.shape, nrepeats, repeats));
    CLB_TRY(allocate_row_major(out, t->ctx, t->dtype, &shape));
    return clbi_tensor_keep_if(out, copy_tiles(*out, t, repeats));
}

static clb_status check_parts(size_t count, clb_tensor *const *parts)
{
    if (count == 0 || !parts)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "there must be at least one tensor to join");
    for (size_t i = 0; i < count; i++) {
        if (!parts[i])
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "tensor %zu of those to join is NULL", i);
        if (parts[i]->ctx != parts[0]->ctx)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "tensors 0 and %zu belong to different contexts",
                             i);
        CLB_TRY(clbi_tensor_check_readable(parts[i]));
    }
    return CLB_OK;
}

/* PyTorch ignores a tensor of shape (0,) whatever the shapes of the others, because programs use
 * one as the first value of a result that they grow in a loop. */
static bool joins_anything(const clb_tensor *t)
{
    return t->layout.shape.rank == 1 && t->layout.shape.size[0] == 0;
}

static clb_status grow_by(clbi_shape *joined, const clbi_shape *first, const clbi_shape *part,
                          int dim)
{
    bool fits = part->rank == first->rank;
    for (int d = 0; fits && d < part->rank; d++)
        fits = d == dim || part->size[d] == first->size[d];
    if (!fits)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "cannot join %s and %s along dimension %d: all other sizes must be equal",
                         clbi_shape_spell(first).text, clbi_shape_spell(part).text, dim);
    const clbi_shape before = *joined;
    CLB_TRY(clbi_shape_unify_names(joined, &before, part));
    joined->size[dim] += part->size[dim];
    return clbi_shape_check(joined);
}

static clb_status joined_shape(clbi_shape *joined, int *along, size_t count,
                               clb_tensor *const *parts, int64_t dim)
{
    size_t first = 0;
    while (first + 1 < count && joins_anything(parts[first]))
        first++;
    const clbi_shape *model = &parts[first]->layout.shape;
    if (model->rank == 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "0-d tensors have no dimension to join along; use stack");
    CLB_TRY(clbi_dim_resolve(along, dim, model->rank));
    *joined = *model;
    for (size_t i = first + 1; i < count; i++)
        if (!joins_anything(parts[i]))
            CLB_TRY(grow_by(joined, model, &parts[i]->layout.shape, *along));
    return CLB_OK;
}

static clb_status copy_parts(const clb_tensor *dst, size_t count, clb_tensor *const *parts, int dim)
{
    clbi_layout slot = dst->layout;
    for (size_t i = 0; i < count; i++) {
        if (clb_tensor_numel(parts[i]) == 0)
            continue;
        slot.shape.size[dim] = parts[i]->layout.shape.size[dim];
        CLB_TRY(copy_between(dst, &slot, parts[i], &parts[i]->layout));
        slot.offset += slot.shape.size[dim] * slot.stride[dim];
    }
    return CLB_OK;
}

clb_status clb_cat(clb_tensor **out, size_t ntensors, clb_tensor *const *tensors, int64_t dim)
{
    CLBI_REQUIRE_OUT(out);
    CLB_TRY(check_parts(ntensors, tensors));
    clbi_shape shape;
    int along;
    CLB_TRY(joined_shape(&shape, &along, ntensors, tensors, dim));
    clb_dtype dtype = tensors[0]->dtype;
    for (size_t i = 1; i < ntensors; i++)
        CLB_TRY(clbi_dtype_promote(&dtype, dtype, tensors[i]->dtype));
    CLB_TRY(allocate_row_major(out, tensors[0]->ctx, dtype, &shape));
    return clbi_tensor_keep_if(out, copy_parts(*out, ntensors, tensors, along));
}

clb_status clb_stack(clb_tensor **out, size_t ntensors, clb_tensor *const *tensors, int64_t dim)
{
    CLBI_REQUIRE_OUT(out);
    CLB_TRY(check_parts(ntensors, tensors));
    const clbi_shape *first = &tensors[0]->layout.shape;
    for (size_t i = 1; i < ntensors; i++)
        if (!clbi_shape_same_sizes(first, &tensors[i]->layout.shape))
            return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot stack %s and %s: the shapes must be equal",
                             clbi_shape_spell(first).text,
                             clbi_shape_spell(&tensors[i]->layout.shape).text);

    clb_tensor **slices = clbi_alloc(ntensors, sizeof(clb_tensor *));
    if (!slices)
        return CLB_ERROR_NO_MEMORY;
    clb_status status = CLB_OK;
    for (size_t i = 0; status == CLB_OK && i < ntensors; i++)
        status = clb_unsqueeze(&slices[i], tensors[i], dim);
    if (status == CLB_OK)
        status = clb_cat(out, ntensors, slices, dim);
    for (size_t i = 0; i < ntensors; i++)
        clb_tensor_release(slices[i]);
    clbi_free(slices);
    return status;
}
