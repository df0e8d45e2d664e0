/* Views of tensors. src/shape computes each layout, and this file wraps it in a new tensor. */
#define CLB_DETAIL_DEFINES_VIEWS
#include "base/arithmetic.h"
#include "runtime/tensor.h"
#include "shape/names.h"
#include <clbroadcast/detail/bindings.h>
#include <clbroadcast/view.h>

#include <inttypes.h>

static clb_status take_view(clb_tensor **out, const clb_tensor *t, const clbi_view *view)
{
    clbi_layout layout;
    clbi_view_apply(&layout, view, &t->layout);
    CLB_TRY(clbi_tensor_share(out, t, &layout));
    (*out)->read_only |= clbi_view_stretches(view);
    return CLB_OK;
}

clb_status clb_expand(clb_tensor **out, clb_tensor *t, size_t ndim, const int64_t *shape)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    clbi_view view;
    CLB_TRY(clbi_view_expand(&view, &t->layout.shape, ndim, shape));
    return take_view(out, t, &view);
}

clb_status clb_unsqueeze(clb_tensor **out, clb_tensor *t, int64_t dim)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    clbi_view view;
    CLB_TRY(clbi_view_unsqueeze(&view, &t->layout.shape, dim));
    return take_view(out, t, &view);
}

static clb_status view_of_dims(clb_tensor **out, const clb_tensor *t, size_t ndims,
                               const int64_t *dims,
                               void (*build)(clbi_view *, const clbi_shape *, clbi_dims))
{
    clbi_dims chosen;
    CLB_TRY(clbi_dims_resolve(&chosen, ndims, dims, t->layout.shape.rank));
    clbi_view view;
    build(&view, &t->layout.shape, chosen);
    return take_view(out, t, &view);
}

clb_status clb_squeeze(clb_tensor **out, clb_tensor *t, size_t ndims, const int64_t *dims)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return view_of_dims(out, t, ndims, dims, clbi_view_squeeze);
}

clb_status clb_flip(clb_tensor **out, clb_tensor *t, size_t ndims, const int64_t *dims)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return view_of_dims(out, t, ndims, dims, clbi_view_flip);
}

clb_status clb_permute(clb_tensor **out, clb_tensor *t, size_t ndims, const int64_t *dims)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    clbi_view view;
    CLB_TRY(clbi_view_permute(&view, &t->layout.shape, ndims, dims));
    return take_view(out, t, &view);
}

clb_status clb_transpose(clb_tensor **out, clb_tensor *t, int64_t dim0, int64_t dim1)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    clbi_view view;
    CLB_TRY(clbi_view_transpose(&view, &t->layout.shape, dim0, dim1));
    return take_view(out, t, &view);
}

static clb_status index_dim(clb_tensor **out, const clb_tensor *t, int64_t dim, clbi_subscript item)
{
    clbi_view view;
    CLB_TRY(clbi_view_index(&view, &t->layout.shape, dim, item));
    return take_view(out, t, &view);
}

clb_status clb_slice(clb_tensor **out, clb_tensor *t, int64_t dim, int64_t start, int64_t stop,
                     int64_t step)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return index_dim(out, t, dim, (clbi_subscript){CLBI_RANGE, start, stop, step});
}

clb_status clb_select(clb_tensor **out, clb_tensor *t, int64_t dim, int64_t index)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return index_dim(out, t, dim, (clbi_subscript){.kind = CLBI_AT, .start = index});
}

static clb_status check_inside_storage(const clbi_layout *layout, const clb_tensor *t)
{
    int64_t lowest;
    int64_t highest;
    bool addressable = clbi_layout_span(&lowest, &highest, layout);
    for (int d = 0; d < layout->shape.rank; d++)
        addressable &= clbi_magnitude(layout->stride[d]) <= CLBI_MAX_ELEMENTS;
    if (!addressable || highest > CLBI_MAX_ELEMENTS || lowest < -CLBI_MAX_ELEMENTS)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "the strides and offset for %s reach past any storage",
                         clbi_shape_spell(&layout->shape).text);

    int64_t capacity = t->buffer ? (int64_t)(t->buffer->bytes / clb_dtype_size(t->dtype)) : 0;
    if (t->placeholder)
        capacity = CLBI_MAX_ELEMENTS;
    const bool empty = clbi_shape_count(&layout->shape) == 0;
    if (empty ? layout->offset < 0 : lowest < 0 || highest >= capacity)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "the view %s reaches from element %" PRId64 " to element %" PRId64
                         ", outside its storage of %" PRId64 " elements",
                         clbi_shape_spell(&layout->shape).text, lowest, highest, capacity);
    return CLB_OK;
}

clb_status clb_as_strided(clb_tensor **out, clb_tensor *t, size_t ndim, const int64_t *shape,
                          const int64_t *strides, int64_t offset)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    clbi_layout layout = {.offset = offset};
    CLB_TRY(clbi_shape_make(&layout.shape, ndim, shape));
    CLB_TRY(clbi_list_check(ndim, strides, "strides"));
    for (size_t d = 0; d < ndim; d++)
        layout.stride[d] = strides[d];
    CLB_TRY(check_inside_storage(&layout, t));
    CLB_TRY(clbi_tensor_share(out, t, &layout));
    (*out)->read_only |= clbi_layout_overlaps_itself(&layout);
    return CLB_OK;
}

static clb_status reshape(clb_tensor **out, const clb_tensor *t, size_t ndim, const int64_t *sizes,
                          bool may_copy)
{
    clbi_shape shape;
    clbi_layout layout;
    CLB_TRY(clbi_shape_reshape(&shape, &t->layout.shape, ndim, sizes));
    if (clbi_layout_reshape(&layout, &t->layout, &shape))
        return clbi_tensor_share(out, t, &layout);
    if (!may_copy)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "cannot view %s as %s: its strides do not allow that; reshape copies",
                         clbi_shape_spell(&t->layout.shape).text, clbi_shape_spell(&shape).text);
    CLB_TRY(clbi_tensor_copy_row_major(out, t));
    clbi_layout_row_major(&(*out)->layout, &shape);
    return CLB_OK;
}

clb_status clb_view(clb_tensor **out, clb_tensor *t, size_t ndim, const int64_t *shape)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return reshape(out, t, ndim, shape, false);
}

clb_status clb_reshape(clb_tensor **out, clb_tensor *t, size_t ndim, const int64_t *shape)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return reshape(out, t, ndim, shape, true);
}

/* Counts a length in elements of another size; false if they do not come out whole. */
static bool recount(int64_t *length, int64_t old_size, int64_t new_size)
{
    const bool is_whole = clbi_checked_mul(length, *length, old_size) && *length % new_size == 0;
    *length /= new_size;
    return is_whole;
}

clb_status clb_view_as_dtype(clb_tensor **out, const clb_tensor *t, clb_dtype dtype)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLB_TRY(clbi_dtype_check(dtype));
    CLB_TRY(clbi_context_check_dtype(t->ctx, dtype));
    const int64_t old_size = (int64_t)clb_dtype_size(t->dtype);
    const int64_t new_size = (int64_t)clb_dtype_size(dtype);
    clbi_layout layout = t->layout;
    const int last = layout.shape.rank - 1;
    bool fits = old_size == new_size;
    if (!fits && last >= 0 && (layout.stride[last] == 1 || layout.shape.size[last] <= 1)) {
        layout.stride[last] = 1;
        fits = recount(&layout.shape.size[last], old_size, new_size) &&
               recount(&layout.offset, old_size, new_size) &&
               (!t->buffer || t->buffer->origin % new_size == 0);
        for (int d = 0; d < last; d++)
            fits &= recount(&layout.stride[d], old_size, new_size) || layout.shape.size[d] <= 1;
    }
    if (!fits)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "cannot view %s %s as %s: the last dimension must have no gaps, and each "
                         "row must start and end at a multiple of %" PRId64 " bytes",
                         clb_dtype_name(t->dtype), clbi_shape_spell(&t->layout.shape).text,
                         clb_dtype_name(dtype), new_size);
    CLB_TRY(clbi_tensor_share(out, t, &layout));
    (*out)->dtype = dtype;
    return CLB_OK;
}

clb_status clb_broadcast_shapes(size_t *ndim, int64_t *shape, size_t nshapes, const size_t *ndims,
                                const int64_t *const *shapes)
{
    CLBI_REQUIRE(ndim);
    clbi_shape joint = {.rank = 0};
    for (size_t i = 0; i < nshapes; i++) {
        CLBI_REQUIRE(ndims);
        CLBI_REQUIRE(shapes);
        clbi_shape next;
        CLB_TRY(clbi_shape_make(&next, ndims[i], shapes[i]));
        CLB_TRY(clbi_shape_broadcast(&joint, &joint, &next));
    }
    for (int d = 0; d < joint.rank; d++) {
        CLBI_REQUIRE(shape);
        shape[d] = joint.size[d];
    }
    *ndim = (size_t)joint.rank;
    return CLB_OK;
}

clb_status clb_broadcast_tensors(size_t ntensors, clb_tensor **outs, clb_tensor *const *tensors)
{
    if (ntensors == 0)
        return CLB_OK;
    CLBI_REQUIRE(outs);
    for (size_t i = 0; i < ntensors; i++)
        outs[i] = NULL;
    CLBI_REQUIRE(tensors);
    clbi_shape joint = {.rank = 0};
    for (size_t i = 0; i < ntensors; i++) {
        CLBI_REQUIRE(tensors[i]);
        CLB_TRY(clbi_shape_broadcast(&joint, &joint, &tensors[i]->layout.shape));
    }
    clb_status status = CLB_OK;
    for (size_t i = 0; status == CLB_OK && i < ntensors; i++) {
        clbi_view view;
        clbi_view_broadcast(&view, &tensors[i]->layout.shape, &joint);
        status = take_view(&outs[i], tensors[i], &view);
    }
    return clbi_tensors_keep_if(ntensors, outs, status);
}

static clb_status view_of_names(clb_tensor **out, const clb_tensor *t, size_t nnames,
                                const char *const *names, clbi_naming_view build)
{
    clbi_name_list list;
    clbi_view view;
    CLB_TRY(clbi_name_list_make(&list, nnames, names));
    CLB_TRY(build(&view, &t->layout.shape, &list));
    return take_view(out, t, &view);
}

clb_status clb_refine_names(clb_tensor **out, clb_tensor *t, size_t nnames,
                            const char *const *names)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return view_of_names(out, t, nnames, names, clbi_view_refine_names);
}

clb_status clb_rename(clb_tensor **out, clb_tensor *t, size_t nnames, const char *const *names)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return view_of_names(out, t, nnames, names, clbi_view_rename);
}

clb_status clb_align_to(clb_tensor **out, clb_tensor *t, size_t nnames, const char *const *names)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return view_of_names(out, t, nnames, names, clbi_view_align_to);
}

clb_status clb_align_as(clb_tensor **out, clb_tensor *t, const clb_tensor *other)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLBI_REQUIRE(other);
    clbi_view view;
    CLB_TRY(clbi_view_align_as(&view, &t->layout.shape, &other->layout.shape));
    return take_view(out, t, &view);
}
