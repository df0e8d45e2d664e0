/* Shapes, their dimensions and the broadcasting rule. */
#include "shape/shape.h"

#include "base/arithmetic.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

clb_status clbi_rank_check(size_t rank)
{
    if (rank > CLBI_MAX_RANK)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "%zu dimensions are too many: the limit is %d", rank,
                         CLBI_MAX_RANK);
    return CLB_OK;
}

clb_status clbi_list_check(size_t count, const void *list, const char *what)
{
    if (count && !list)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the list of %zu %s is NULL", count, what);
    return clbi_rank_check(count);
}

clb_status clbi_shape_check(const clbi_shape *shape)
{
    int64_t count = 1;
    for (int d = 0; d < shape->rank; d++) {
        const int64_t size = shape->size[d];
        if (size < 0)
            return CLBI_FAIL(CLB_ERROR_SHAPE, "the shape %s has a negative size at dimension %d",
                             clbi_shape_spell(shape).text, d);
        /* Two factors below 2^29 cannot pass the limit, which spares most shapes a division. */
        if ((size | count) >> 29 && size > CLBI_MAX_ELEMENTS / count)
            return CLBI_FAIL(CLB_ERROR_LIMIT,
                             "the shape %s is too large: the limit is %" PRId64 " elements",
                             clbi_shape_spell(shape).text, CLBI_MAX_ELEMENTS);
        count *= clbi_max(size, 1);
    }
    return CLB_OK;
}

clb_status clbi_shape_take(clbi_shape *shape, size_t rank, const int64_t *sizes)
{
    CLB_TRY(clbi_list_check(rank, sizes, "sizes"));
    clbi_shape taken = {.rank = (int)rank};
    for (size_t d = 0; d < rank; d++)
        taken.size[d] = sizes[d];
    *shape = taken;
    return CLB_OK;
}

clb_status clbi_shape_make(clbi_shape *shape, size_t rank, const int64_t *sizes)
{
    CLB_TRY(clbi_shape_take(shape, rank, sizes));
    return clbi_shape_check(shape);
}

int64_t clbi_shape_count(const clbi_shape *shape)
{
    int64_t count = 1;
    for (int d = 0; d < shape->rank; d++)
        count *= shape->size[d];
    return count;
}

bool clbi_shape_same_sizes(const clbi_shape *a, const clbi_shape *b)
{
    bool same = a->rank == b->rank;
    for (int d = 0; same && d < a->rank; d++)
        same = a->size[d] == b->size[d] && clbi_shape_mark(a, d) == clbi_shape_mark(b, d);
    return same;
}

clbi_dims clbi_shape_padded(const clbi_shape *shape)
{
    clbi_dims padded = 0;
    for (int d = 0; d < shape->rank; d++)
        padded |= (clbi_dims)(clbi_shape_mark(shape, d) != 0) << d;
    return padded;
}

bool clbi_shape_has_names(const clbi_shape *shape)
{
    for (int d = 0; d < shape->rank; d++)
        if (shape->name[d])
            return true;
    return false;
}

clb_status clbi_shape_unify_names(clbi_shape *result, const clbi_shape *a, const clbi_shape *b)
{
    for (int d = result->rank - 1, i = a->rank - 1, j = b->rank - 1; d >= 0; d--, i--, j--) {
        const clbi_name left = i >= 0 ? a->name[i] : 0;
        const clbi_name right = j >= 0 ? b->name[j] : 0;
        if (left && right && left != right)
            return CLBI_FAIL(CLB_ERROR_SHAPE,
                             "cannot broadcast %s with %s: the names '%s' and '%s' clash at "
                             "dimension %d; align_as or align_to lines dimensions up by name",
                             clbi_shape_spell(a).text, clbi_shape_spell(b).text,
                             clbi_name_text(left), clbi_name_text(right), d);
        result->name[d] = left ? left : right;
        for (int later = d + 1; result->name[d] && later < result->rank; later++)
            if (result->name[later] == result->name[d])
                return CLBI_FAIL(CLB_ERROR_SHAPE,
                                 "cannot broadcast %s with %s: '%s' is at different positions from "
                                 "the right; align_as or align_to lines dimensions up by name",
                                 clbi_shape_spell(a).text, clbi_shape_spell(b).text,
                                 clbi_name_text(result->name[d]));
    }
    return CLB_OK;
}

clb_status clbi_shape_broadcast(clbi_shape *result, const clbi_shape *a, const clbi_shape *b)
{
    /* Names are checked before sizes, because a clash of names explains a mistake better. */
    clbi_shape joint = {.rank = a->rank > b->rank ? a->rank : b->rank};
    CLB_TRY(clbi_shape_unify_names(&joint, a, b));
    for (int d = joint.rank - 1, i = a->rank - 1, j = b->rank - 1; d >= 0; d--, i--, j--) {
        const int64_t left = i >= 0 ? a->size[i] : 1;
        const int64_t right = j >= 0 ? b->size[j] : 1;
        if (left != 1 && right != 1 &&
            (left != right || clbi_shape_mark(a, i) != clbi_shape_mark(b, j)))
            return CLBI_FAIL(CLB_ERROR_SHAPE,
                             "cannot broadcast %s with %s: sizes %" PRId64 " and %" PRId64
                             " differ at dimension %d, and neither is 1",
                             clbi_shape_spell(a).text, clbi_shape_spell(b).text, left, right, d);
        joint.size[d] = left == 1 ? right : left;
        joint.mark[d] = left != 1 ? a->mark[i] : right != 1 ? b->mark[j] : 0;
    }
    CLB_TRY(clbi_shape_check(&joint));
    *result = joint;
    return CLB_OK;
}

clb_status clbi_dim_resolve(int *resolved, int64_t dim, int rank)
{
    const int count = rank > 0 ? rank : 1;
    if (dim < -count || dim >= count)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "dimension %" PRId64 " is out of range: it must be from %d to %d", dim,
                         -count, count - 1);
    *resolved = (int)(dim < 0 ? dim + count : dim);
    return CLB_OK;
}

clb_status clbi_dims_resolve(clbi_dims *resolved, size_t count, const int64_t *dims, int rank)
{
    if (count == SIZE_MAX) {
        *resolved = clbi_dims_all(rank);
        return CLB_OK;
    }
    CLB_TRY(clbi_list_check(count, dims, "dimensions"));
    clbi_dims seen = 0;
    for (size_t i = 0; i < count; i++) {
        int dim;
        CLB_TRY(clbi_dim_resolve(&dim, dims[i], rank));
        if (clbi_dims_has(seen, dim))
            return CLBI_FAIL(CLB_ERROR_SHAPE, "dimension %d is listed twice", dim);
        seen |= 1U << dim;
    }
    *resolved = seen & clbi_dims_all(rank);
    return CLB_OK;
}

clbi_spelling clbi_shape_spell(const clbi_shape *shape)
{
    enum { LONGEST_ENTRY = CLBI_MAX_NAME_BYTES + sizeof ", =-9223372036854775808, ...)" };
    clbi_spelling spelling = {"("};
    size_t length = 1;
    int d = 0;
    for (; d < shape->rank && length + LONGEST_ENTRY <= sizeof spelling.text; d++) {
        const char *name = clbi_name_text(shape->name[d]);
        length += (size_t)snprintf(spelling.text + length, sizeof spelling.text - length,
                                   "%s%s%s%" PRId64, d ? ", " : "", name ? name : "",
                                   name ? "=" : "", shape->size[d]);
    }
    const char *end = shape->rank == 1 ? ",)" : ")";
    (void)snprintf(spelling.text + length, sizeof spelling.text - length, "%s",
                   d < shape->rank ? ", ...)" : end);
    return spelling;
}
