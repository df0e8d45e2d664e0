/* Shapes, dimension names and the broadcasting rule. */
#ifndef CLBI_SHAPE_SHAPE_H
#define CLBI_SHAPE_SHAPE_H

#include "base/limits.h"
#include <clbroadcast/core.h>

/* A dimension name, interned for the life of the process. 0 is no name. */
typedef uint16_t clbi_name;

/* A set of dimensions: bit d stands for dimension d. */
typedef uint32_t clbi_dims;

/* In a valid shape the sizes are not negative, and the product of those that are not 0 is at most
 * CLBI_MAX_ELEMENTS, so that no count of elements or of their bytes overflows. */
#define CLBI_MAX_ELEMENTS (INT64_MAX / 16)

typedef struct clbi_shape {
    int rank;
    int64_t size[CLBI_MAX_RANK];
    clbi_name name[CLBI_MAX_RANK];
    uint8_t mark[CLBI_MAX_RANK]; /* see clbi_shape_mark */
} clbi_shape;

/* 0, except while a graph is built, and a size is only a bound: then it names the real length. See
 * Note [Padding] in graph/padding.h. */
static inline int clbi_shape_mark(const clbi_shape *shape, int dim)
{
    return shape->size[dim] > 1 ? shape->mark[dim] : 0;
}

/* The dimensions that have a mark. */
clbi_dims clbi_shape_padded(const clbi_shape *shape);

/* What a program keeps of a result's marks: for each of `dims`, the place of its real length among
 * the call's numbers. */
typedef struct clbi_padding {
    clbi_dims dims;
    int lengths[CLBI_MAX_RANK];
} clbi_padding;

static inline bool clbi_dims_has(clbi_dims dims, int dim)
{
    return (dims >> dim) & 1U;
}

static inline clbi_dims clbi_dims_all(int rank)
{
    return (clbi_dims)((UINT64_C(1) << rank) - 1);
}

/* Both refuse a rank past the limit. The second checks a user's list that has one entry for each
 * dimension, and also refuses a NULL list, which its message calls `what`. */
clb_status clbi_rank_check(size_t rank);
clb_status clbi_list_check(size_t count, const void *list, const char *what);

/* Validates a user's sizes. The shape has no names. */
clb_status clbi_shape_make(clbi_shape *shape, size_t rank, const int64_t *sizes);

/* The two halves of clbi_shape_make, for sizes such as -1 that need work in between. */
clb_status clbi_shape_take(clbi_shape *shape, size_t rank, const int64_t *sizes);
clb_status clbi_shape_check(const clbi_shape *shape);

int64_t clbi_shape_count(const clbi_shape *shape);
bool clbi_shape_same_sizes(const clbi_shape *a, const clbi_shape *b);
bool clbi_shape_has_names(const clbi_shape *shape);

/* Broadcasts sizes and unifies names, from the right. `result` may be `a` or `b`. */
clb_status clbi_shape_broadcast(clbi_shape *result, const clbi_shape *a, const clbi_shape *b);

/* Unifies only the names. `result` is neither `a` nor `b`, and has the larger of their ranks. */
clb_status clbi_shape_unify_names(clbi_shape *result, const clbi_shape *a, const clbi_shape *b);

/* Wraps a negative dimension and checks its range. As in PyTorch, rank 0 accepts 0 and -1. */
clb_status clbi_dim_resolve(int *resolved, int64_t dim, int rank);

/* The same for a list without repeats, whose `count` may be CLB_ALL_DIMS. Empty for rank 0. */
clb_status clbi_dims_resolve(clbi_dims *resolved, size_t count, const int64_t *dims, int rank);

/* A shape as messages show it: "(3, 2)", "(4,)", "()", "(N=2, 3)". Use it within one expression:
 * CLBI_FAIL(..., "%s", clbi_shape_spell(&shape).text). */
typedef struct clbi_spelling {
    char text[768];
} clbi_spelling;

clbi_spelling clbi_shape_spell(const clbi_shape *shape);

/* Checks that `text` is an identifier, and interns it. NULL gives 0. */
clb_status clbi_name_intern(clbi_name *name, const char *text);

/* Returns the text of a name, or NULL for 0. */
const char *clbi_name_text(clbi_name name);

/* The dimension with this name, or CLB_ERROR_SHAPE. */
clb_status clbi_shape_find_name(int *dim, const clbi_shape *shape, clbi_name name);

#endif
