/* Views as index maps, which apply alike to a tensor's layout and to a value in an expression.
 *
 * Element (i0, i1, ...) of a view is the source element whose index is `start`, with i_d * step[d]
 * added in dimension from[d] for each d. The builders validate a user's arguments, and carry names.
 * They name each source dimension at most once, which inverting a view relies on.
 */
#ifndef CLBI_SHAPE_VIEW_H
#define CLBI_SHAPE_VIEW_H

#include "shape/layout.h"

enum { CLBI_NEW_DIM = -1 };

typedef struct clbi_view {
    clbi_shape shape;
    int from[CLBI_MAX_RANK];     /* a source dimension, or CLBI_NEW_DIM */
    int64_t step[CLBI_MAX_RANK]; /* 0 exactly where `from` is CLBI_NEW_DIM */
    int source_rank;
    int64_t start[CLBI_MAX_RANK]; /* by source dimension */
} clbi_view;

/* One item between the square brackets of a subscript. */
typedef struct clbi_subscript {
    enum { CLBI_AT, CLBI_RANGE, CLBI_NEW_AXIS, CLBI_ELLIPSIS } kind;
    int64_t start; /* the index of CLBI_AT */
    int64_t stop;  /* the bounds of CLBI_RANGE clamp as in clb_slice */
    int64_t step;
} clbi_subscript;

void clbi_view_identity(clbi_view *view, const clbi_shape *source);

/* Stretches `source` to `target`, which it is known to broadcast to. A stretched dimension is new.
 */
void clbi_view_broadcast(clbi_view *view, const clbi_shape *source, const clbi_shape *target);

clb_status clbi_view_expand(clbi_view *view, const clbi_shape *source, size_t rank,
                            const int64_t *sizes);
clb_status clbi_view_unsqueeze(clbi_view *view, const clbi_shape *source, int64_t dim);

/* Drops those of `dims` that have size 1. */
void clbi_view_squeeze(clbi_view *view, const clbi_shape *source, clbi_dims dims);
void clbi_view_flip(clbi_view *view, const clbi_shape *source, clbi_dims dims);
clb_status clbi_view_permute(clbi_view *view, const clbi_shape *source, size_t count,
                             const int64_t *dims);
clb_status clbi_view_transpose(clbi_view *view, const clbi_shape *source, int64_t dim0,
                               int64_t dim1);
clb_status clbi_view_subscript(clbi_view *view, const clbi_shape *source, size_t count,
                               const clbi_subscript *items);

/* Applies one subscript item to dimension `dim`: a slice, or with CLBI_AT a selection. */
clb_status clbi_view_index(clbi_view *view, const clbi_shape *source, int64_t dim,
                           clbi_subscript item);

/* Unlike a slice, it refuses bounds that are out of range. */
clb_status clbi_view_narrow(clbi_view *view, const clbi_shape *source, int64_t dim, int64_t start,
                            int64_t length);

/* Moves dimension from[i] to position to[i]. The others keep their order. */
clb_status clbi_view_movedim(clbi_view *view, const clbi_shape *source, size_t count,
                             const int64_t *from, const int64_t *to);

/* A reshape as a view, unless it joins dimensions. One that splits a dimension names it twice. */
bool clbi_view_split(clbi_view *view, const clbi_shape *source, const clbi_shape *target);

/* For builders: clbi_view_begin starts a view of rank 0, and clbi_view_append adds the whole of
 * source dimension `from` to it, or with CLBI_NEW_DIM a dimension of size 1. */
void clbi_view_begin(clbi_view *view, const clbi_shape *source);
void clbi_view_append(clbi_view *view, const clbi_shape *source, int from);

/* Whether the view shows some source element more than once. */
bool clbi_view_stretches(const clbi_view *view);

/* The view `outer`, which was taken of the result of `inner`, as a view of the source of `inner`.
 */
void clbi_view_compose(clbi_view *result, const clbi_view *outer, const clbi_view *inner);

/* The lowest and the highest index that a view shows of one dimension of its source. */
void clbi_view_range(int64_t *first, int64_t *last, const clbi_view *view, int dim);

/* The map from the source of a view that stretches nothing back to the view. At an element that the
 * view does not show, it points outside. The view's steps must be 1 or -1. */
void clbi_view_invert(clbi_view *inverse, const clbi_view *view, const clbi_shape *source);

/* `result` may be `source`. */
void clbi_view_apply(clbi_layout *result, const clbi_view *view, const clbi_layout *source);

#endif
