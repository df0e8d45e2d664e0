/* Views as index maps.
 *
 * Nothing here can overflow, whatever a user asks for: a slice of fewer than two elements gets
 * step 1, so every step is smaller than its source dimension, and every start lies inside it. */
#include "shape/view.h"

#include "base/arithmetic.h"
#include "base/error.h"

#include <inttypes.h>

void clbi_view_begin(clbi_view *view, const clbi_shape *source)
{
    *view = (clbi_view){.source_rank = source->rank};
}

void clbi_view_append(clbi_view *view, const clbi_shape *source, int from)
{
    const int d = view->shape.rank++;
    const bool is_new = from == CLBI_NEW_DIM;
    view->from[d] = from;
    view->step[d] = !is_new;
    view->shape.size[d] = is_new ? 1 : source->size[from];
    view->shape.name[d] = is_new ? 0 : source->name[from];
    view->shape.mark[d] = is_new ? 0 : source->mark[from];
}

void clbi_view_identity(clbi_view *view, const clbi_shape *source)
{
    clbi_view_squeeze(view, source, 0);
}

void clbi_view_broadcast(clbi_view *view, const clbi_shape *source, const clbi_shape *target)
{
    clbi_view_begin(view, source);
    for (int d = 0, s = source->rank - target->rank; d < target->rank; d++, s++) {
        const bool kept = s >= 0 && source->size[s] == target->size[d];
        clbi_view_append(view, source, kept ? s : CLBI_NEW_DIM);
    }
    view->shape = *target;
}

clb_status clbi_view_expand(clbi_view *view, const clbi_shape *source, size_t rank,
                            const int64_t *sizes)
{
    clbi_shape asked;
    CLB_TRY(clbi_shape_take(&asked, rank, sizes));
    if (asked.rank < source->rank)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot expand %s to %s, which has fewer dimensions",
                         clbi_shape_spell(source).text, clbi_shape_spell(&asked).text);
    clbi_shape target = asked;
    for (int s = 0, d = target.rank - source->rank; s < source->rank; s++, d++) {
        if (target.size[d] == -1)
            target.size[d] = source->size[s];
        if (target.size[d] != source->size[s] && source->size[s] != 1)
            return CLBI_FAIL(CLB_ERROR_SHAPE,
                             "cannot expand %s to %s: size %" PRId64 " cannot become %" PRId64
                             " at dimension %d, as only a size of 1 stretches",
                             clbi_shape_spell(source).text, clbi_shape_spell(&asked).text,
                             source->size[s], target.size[d], d);
        target.name[d] = source->name[s];
    }
    CLB_TRY(clbi_shape_check(&target));
    clbi_view_broadcast(view, source, &target);
    return CLB_OK;
}

clb_status clbi_view_unsqueeze(clbi_view *view, const clbi_shape *source, int64_t dim)
{
    int at;
    CLB_TRY(clbi_rank_check((size_t)source->rank + 1));
    CLB_TRY(clbi_dim_resolve(&at, dim, source->rank + 1));
    clbi_view_begin(view, source);
    for (int d = 0; d <= source->rank; d++)
        clbi_view_append(view, source, d == at ? CLBI_NEW_DIM : d - (d > at));
    return CLB_OK;
}

void clbi_view_squeeze(clbi_view *view, const clbi_shape *source, clbi_dims dims)
{
    clbi_view_begin(view, source);
    for (int d = 0; d < source->rank; d++)
        if (source->size[d] != 1 || !clbi_dims_has(dims, d))
            clbi_view_append(view, source, d);
}

void clbi_view_flip(clbi_view *view, const clbi_shape *source, clbi_dims dims)
{
    clbi_view_identity(view, source);
    for (int d = 0; d < source->rank; d++) {
        if (clbi_dims_has(dims, d) && source->size[d] > 1) {
            view->start[d] = source->size[d] - 1;
            view->step[d] = -1;
        }
    }
}

static int wrapped(int64_t valid_dim, int rank)
{
    return (int)(valid_dim < 0 ? valid_dim + rank : valid_dim);
}

clb_status clbi_view_permute(clbi_view *view, const clbi_shape *source, size_t count,
                             const int64_t *dims)
{
    if (count != (size_t)source->rank)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "a permutation of %s needs %d dimensions, not %zu",
                         clbi_shape_spell(source).text, source->rank, count);
    clbi_dims listed;
    CLB_TRY(clbi_dims_resolve(&listed, count, dims, source->rank));
    clbi_view_begin(view, source);
    for (size_t i = 0; i < count; i++)
        clbi_view_append(view, source, wrapped(dims[i], source->rank));
    return CLB_OK;
}

clb_status clbi_view_transpose(clbi_view *view, const clbi_shape *source, int64_t dim0,
                               int64_t dim1)
{
    int first;
    int second;
    CLB_TRY(clbi_dim_resolve(&first, dim0, source->rank));
    CLB_TRY(clbi_dim_resolve(&second, dim1, source->rank));
    clbi_view_begin(view, source);
    for (int d = 0; d < source->rank; d++)
        clbi_view_append(view, source, d == first || d == second ? first + second - d : d);
    return CLB_OK;
}

clb_status clbi_view_movedim(clbi_view *view, const clbi_shape *source, size_t count,
                             const int64_t *from, const int64_t *to)
{
    clbi_dims moved;
    clbi_dims taken;
    CLB_TRY(clbi_dims_resolve(&moved, count, from, source->rank));
    CLB_TRY(clbi_dims_resolve(&taken, count, to, source->rank));
    int64_t order[CLBI_MAX_RANK] = {0};
    for (size_t i = 0; source->rank > 0 && i < count; i++)
        order[wrapped(to[i], source->rank)] = from[i];
    for (int d = 0, next = 0; d < source->rank; d++) {
        if (clbi_dims_has(taken, d))
            continue;
        while (clbi_dims_has(moved, next))
            next++;
        order[d] = next++;
    }
    return clbi_view_permute(view, source, (size_t)source->rank, order);
}

static int64_t clamp_bound(int64_t bound, int64_t size, bool backwards)
{
    if (bound < 0)
        bound += size;
    return clbi_min(clbi_max(bound, backwards ? -1 : 0), backwards ? size - 1 : size);
}

static clb_status append_range(clbi_view *view, const clbi_shape *source, int dim,
                               clbi_subscript range)
{
    if (range.step == 0)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the step of a slice cannot be 0");
    const bool backwards = range.step < 0;
    const int64_t start = clamp_bound(range.start, source->size[dim], backwards);
    const int64_t stop = clamp_bound(range.stop, source->size[dim], backwards);
    const int64_t distance = backwards ? start - stop : stop - start;
    int64_t count = 0;
    if (distance > 0)
        count = (int64_t)((uint64_t)(distance - 1) / clbi_magnitude(range.step)) + 1;

    clbi_view_append(view, source, dim);
    view->shape.size[view->shape.rank - 1] = count;
    view->step[view->shape.rank - 1] = count > 1 ? range.step : 1;
    view->start[dim] = count > 0 ? start : 0;
    return CLB_OK;
}

static clb_status apply_item(clbi_view *view, const clbi_shape *source, int dim,
                             clbi_subscript item)
{
    if (item.kind == CLBI_RANGE)
        return append_range(view, source, dim, item);
    const int64_t size = source->size[dim];
    if (item.start < -size || item.start >= size)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "index %" PRId64 " is out of range for dimension %d of %s", item.start,
                         dim, clbi_shape_spell(source).text);
    view->start[dim] = item.start < 0 ? item.start + size : item.start;
    return CLB_OK;
}

/* Checks how many items there are of each kind. *spare is the dimensions that none addresses. */
static clb_status count_items(int *spare, const clbi_shape *source, size_t count,
                              const clbi_subscript *items)
{
    size_t of_kind[CLBI_ELLIPSIS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        of_kind[items[i].kind]++;
    const size_t addressed = of_kind[CLBI_AT] + of_kind[CLBI_RANGE];
    if (of_kind[CLBI_ELLIPSIS] > 1)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "a subscript can have only one '...'");
    if (addressed > (size_t)source->rank)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "too many indices for %s: %zu",
                         clbi_shape_spell(source).text, addressed);
    *spare = source->rank - (int)addressed;
    return clbi_rank_check((size_t)source->rank - of_kind[CLBI_AT] + of_kind[CLBI_NEW_AXIS]);
}

clb_status clbi_view_subscript(clbi_view *view, const clbi_shape *source, size_t count,
                               const clbi_subscript *items)
{
    int spare;
    CLB_TRY(count_items(&spare, source, count, items));
    clbi_view_begin(view, source);
    int dim = 0;
    for (size_t i = 0; i < count; i++) {
        if (items[i].kind == CLBI_NEW_AXIS)
            clbi_view_append(view, source, CLBI_NEW_DIM);
        else if (items[i].kind == CLBI_ELLIPSIS)
            for (int k = 0; k < spare; k++)
                clbi_view_append(view, source, dim++);
        else
            CLB_TRY(apply_item(view, source, dim++, items[i]));
    }
    while (dim < source->rank)
        clbi_view_append(view, source, dim++);
    return CLB_OK;
}

static clb_status resolve_indexed_dim(int *resolved, const clbi_shape *source, int64_t dim)
{
    if (source->rank == 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "a 0-d tensor has no dimension to index");
    return clbi_dim_resolve(resolved, dim, source->rank);
}

clb_status clbi_view_index(clbi_view *view, const clbi_shape *source, int64_t dim,
                           clbi_subscript item)
{
    int at;
    CLB_TRY(resolve_indexed_dim(&at, source, dim));
    clbi_view_begin(view, source);
    for (int d = 0; d < source->rank; d++) {
        if (d == at)
            CLB_TRY(apply_item(view, source, d, item));
        else
            clbi_view_append(view, source, d);
    }
    return CLB_OK;
}

clb_status clbi_view_narrow(clbi_view *view, const clbi_shape *source, int64_t dim, int64_t start,
                            int64_t length)
{
    int at;
    CLB_TRY(resolve_indexed_dim(&at, source, dim));
    const int64_t first = start < 0 ? start + source->size[at] : start;
    if (first < 0 || length < 0 || length > source->size[at] - first)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "%" PRId64 " elements from index %" PRId64
                         " do not fit dimension %d of %s",
                         length, start, at, clbi_shape_spell(source).text);
    return clbi_view_index(view, source, at,
                           (clbi_subscript){CLBI_RANGE, first, first + length, 1});
}

bool clbi_view_stretches(const clbi_view *view)
{
    for (int d = 0; d < view->shape.rank; d++)
        if (view->from[d] == CLBI_NEW_DIM && view->shape.size[d] > 1)
            return clbi_shape_count(&view->shape) > 0;
    return false;
}

bool clbi_view_split(clbi_view *view, const clbi_shape *source, const clbi_shape *target)
{
    clbi_view_begin(view, source);
    view->shape = *target;
    int from = -1;
    int64_t left = 1; /* of the size of that dimension */
    for (int d = 0; d < target->rank; d++) {
        const int64_t size = target->size[d];
        while (left == 1 && size != 1 && from + 1 < source->rank)
            left = source->size[++from];
        if (size == 0 || left % size != 0)
            return false;
        left /= size;
        view->from[d] = size == 1 ? CLBI_NEW_DIM : from;
        view->step[d] = size == 1 ? 0 : left;
    }
    return true;
}

void clbi_view_compose(clbi_view *result, const clbi_view *outer, const clbi_view *inner)
{
    clbi_view both = *inner;
    both.shape = outer->shape;
    for (int d = 0; d < inner->shape.rank; d++)
        if (inner->from[d] != CLBI_NEW_DIM)
            both.start[inner->from[d]] += outer->start[d] * inner->step[d];
    for (int d = 0; d < outer->shape.rank; d++) {
        const int middle = outer->from[d];
        both.from[d] = middle == CLBI_NEW_DIM ? CLBI_NEW_DIM : inner->from[middle];
        both.step[d] = middle == CLBI_NEW_DIM ? 0 : outer->step[d] * inner->step[middle];
    }
    *result = both;
}

void clbi_view_range(int64_t *first, int64_t *last, const clbi_view *view, int dim)
{
    *first = *last = view->start[dim];
    for (int d = 0; d < view->shape.rank; d++)
        if (view->from[d] == dim && view->shape.size[d] > 1)
            *(view->step[d] < 0 ? first : last) += view->step[d] * (view->shape.size[d] - 1);
}

void clbi_view_invert(clbi_view *inverse, const clbi_view *view, const clbi_shape *source)
{
    *inverse = (clbi_view){.shape = *source, .source_rank = view->shape.rank};
    for (int d = 0; d < source->rank; d++)
        inverse->from[d] = CLBI_NEW_DIM;
    for (int d = 0; d < view->shape.rank; d++) {
        if (view->shape.size[d] == 1)
            continue;
        inverse->from[view->from[d]] = d;
        inverse->step[view->from[d]] = view->step[d];
        inverse->start[d] = -view->start[view->from[d]] * view->step[d];
    }
}

void clbi_view_apply(clbi_layout *result, const clbi_view *view, const clbi_layout *source)
{
    /* No buffer bounds the strides of an empty tensor, and none of them is ever followed. So an
     * empty view keeps its source's offset, and a stride that would overflow stays 0. */
    clbi_layout viewed = {.shape = view->shape, .offset = source->offset};
    if (clbi_shape_count(&view->shape) > 0)
        for (int s = 0; s < view->source_rank; s++)
            viewed.offset += view->start[s] * source->stride[s];
    for (int d = 0; d < view->shape.rank; d++)
        if (view->from[d] != CLBI_NEW_DIM)
            (void)clbi_checked_mul(&viewed.stride[d], view->step[d], source->stride[view->from[d]]);
    *result = viewed;
}
