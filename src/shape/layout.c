/* Layouts: memory order, dense strides, and reshaping without a copy. */
#include "shape/layout.h"

#include "base/arithmetic.h"
#include "base/error.h"

#include <inttypes.h>

void clbi_layout_dense(clbi_layout *layout, const clbi_shape *shape, const int *order)
{
    layout->shape = *shape;
    layout->offset = 0;
    int64_t stride = 1;
    for (int i = 0; i < shape->rank; i++) {
        layout->stride[order[i]] = stride;
        stride *= clbi_max(shape->size[order[i]], 1);
    }
}

void clbi_layout_like(clbi_layout *layout, const clbi_shape *shape, const clbi_layout *like)
{
    int order[CLBI_MAX_RANK];
    const int64_t *strides = like->stride;
    clbi_memory_order(order, like->shape.rank, like->shape.size, 1, &strides);
    clbi_layout_dense(layout, shape, order);
}

void clbi_layout_row_major(clbi_layout *layout, const clbi_shape *shape)
{
    int order[CLBI_MAX_RANK];
    clbi_memory_order(order, shape->rank, shape->size, 0, NULL);
    clbi_layout_dense(layout, shape, order);
}

bool clbi_layout_is_row_major(const clbi_layout *layout)
{
    int64_t expected = 1;
    for (int d = layout->shape.rank - 1; d >= 0; d--) {
        if (layout->shape.size[d] != 1 && layout->stride[d] != expected)
            return clbi_shape_count(&layout->shape) == 0;
        expected *= layout->shape.size[d];
    }
    return true;
}

/* Positive if dimension `a` varies more slowly than `b`, negative if faster, 0 if nothing tells. */
static int compare_dims(int a, int b, const int64_t *size, size_t noperands,
                        const int64_t *const *strides)
{
    if (size[a] == 1 || size[b] == 1)
        return 0;
    for (size_t i = 0; i < noperands; i++) {
        const uint64_t first = clbi_magnitude(strides[i][a]);
        const uint64_t second = clbi_magnitude(strides[i][b]);
        if (first && second && first != second)
            return first > second ? 1 : -1;
    }
    return 0;
}

void clbi_memory_order(int *order, int rank, const int64_t *size, size_t noperands,
                       const int64_t *const *strides)
{
    /* The comparison is no total order, so this insertion sort looks past an undecided pair. */
    for (int i = 0; i < rank; i++) {
        const int dim = rank - 1 - i;
        int at = i;
        for (int earlier = i - 1; earlier >= 0; earlier--) {
            const int comparison = compare_dims(order[earlier], dim, size, noperands, strides);
            if (comparison < 0)
                break;
            if (comparison > 0) {
                order[at] = order[earlier];
                at = earlier;
            }
        }
        order[at] = dim;
    }
}

static void keep_names_at_both_ends(clbi_shape *result, const clbi_shape *source)
{
    int same = 0;
    for (; same < result->rank && same < source->rank && result->size[same] == source->size[same];
         same++)
        result->name[same] = source->name[same];
    for (int d = result->rank - 1, s = source->rank - 1;
         d >= same && s >= same && result->size[d] == source->size[s]; d--, s--)
        result->name[d] = source->name[s];
}

clb_status clbi_shape_reshape(clbi_shape *result, const clbi_shape *source, size_t rank,
                              const int64_t *sizes)
{
    clbi_shape asked;
    CLB_TRY(clbi_shape_take(&asked, rank, sizes));
    clbi_shape target = asked;
    int inferred = -1;
    for (int d = 0; d < target.rank; d++) {
        if (target.size[d] != -1)
            continue;
        if (inferred >= 0)
            return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot reshape to %s: only one size can be -1",
                             clbi_shape_spell(&asked).text);
        inferred = d;
        target.size[d] = 1;
    }
    CLB_TRY(clbi_shape_check(&target));

    const int64_t count = clbi_shape_count(source);
    const int64_t known = clbi_shape_count(&target);
    if (inferred >= 0 && known == 0 && count == 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot reshape %s to %s: the -1 could be any size",
                         clbi_shape_spell(source).text, clbi_shape_spell(&asked).text);
    if (inferred >= 0 && known != 0)
        target.size[inferred] = count / known;
    if (clbi_shape_count(&target) != count)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "cannot reshape %s, which has %" PRId64 " elements, to %s",
                         clbi_shape_spell(source).text, count, clbi_shape_spell(&asked).text);
    keep_names_at_both_ends(&target, source);
    *result = target;
    return CLB_OK;
}

clb_status clbi_shape_flatten(clbi_shape *result, const clbi_shape *source, int64_t first,
                              int64_t last)
{
    int from;
    int to;
    CLB_TRY(clbi_dim_resolve(&from, first, source->rank));
    CLB_TRY(clbi_dim_resolve(&to, last, source->rank));
    if (from > to)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot flatten from dimension %d back to dimension %d",
                         from, to);
    clbi_shape flat = {.rank = 1, .size = {1}};
    for (int d = 0; d < source->rank; d++) {
        if (d > from && d <= to) {
            flat.size[from] *= source->size[d];
            flat.name[from] = flat.mark[from] = 0;
            continue;
        }
        const int at = d > to ? d - (to - from) : d;
        flat.size[at] = source->size[d];
        flat.name[at] = source->name[d];
        flat.mark[at] = source->mark[d];
        flat.rank = at + 1;
    }
    *result = flat;
    return CLB_OK;
}

/* From the fastest dimension up, each new dimension is cut from a run of evenly spaced elements. A
 * run that is too short for it grows by the next source dimension, if that continues it. */
static bool cut_strides(clbi_layout *result, const clbi_layout *source)
{
    int next = source->shape.rank - 1;
    int64_t run = 1;
    int64_t spacing = 1;
    for (int d = result->shape.rank - 1; d >= 0; d--) {
        const int64_t size = result->shape.size[d];
        for (; next >= 0 && run % size != 0; next--) {
            if (source->shape.size[next] == 1)
                continue;
            if (run == 1)
                spacing = source->stride[next];
            else if (source->stride[next] != spacing * run)
                return false;
            run *= source->shape.size[next];
        }
        result->stride[d] = spacing;
        spacing *= size;
        run /= size;
    }
    return true;
}

bool clbi_layout_reshape(clbi_layout *result, const clbi_layout *source, const clbi_shape *shape)
{
    clbi_layout reshaped = {.offset = 0};
    clbi_layout_row_major(&reshaped, shape);
    reshaped.offset = source->offset;
    if (!clbi_layout_is_row_major(source) && !cut_strides(&reshaped, source))
        return false;
    *result = reshaped;
    return true;
}

bool clbi_layout_span(int64_t *lowest, int64_t *highest, const clbi_layout *layout)
{
    *lowest = *highest = layout->offset;
    for (int d = 0; d < layout->shape.rank; d++) {
        int64_t reach;
        if (!clbi_checked_mul(&reach, clbi_max(layout->shape.size[d] - 1, 0), layout->stride[d]))
            return false;
        int64_t *end = reach < 0 ? lowest : highest;
        if (!clbi_checked_add(end, *end, reach))
            return false;
    }
    return true;
}

clbi_span clbi_layout_bytes(const clbi_layout *layout, size_t element_bytes)
{
    int64_t lowest;
    int64_t highest;
    if (clbi_shape_count(&layout->shape) == 0 || !clbi_layout_span(&lowest, &highest, layout))
        return (clbi_span){0};
    return (clbi_span){lowest * (int64_t)element_bytes, (highest + 1) * (int64_t)element_bytes};
}

bool clbi_layouts_agree(const clbi_layout *a, const clbi_layout *b)
{
    bool same = a->offset == b->offset;
    for (int d = 0; d < a->shape.rank; d++)
        same &= a->shape.size[d] == 1 || a->stride[d] == b->stride[d];
    return same;
}
