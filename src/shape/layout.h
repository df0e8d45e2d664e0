/* Layouts: where the elements of a shape lie in a buffer. */
#ifndef CLBI_SHAPE_LAYOUT_H
#define CLBI_SHAPE_LAYOUT_H

#include "base/span.h"
#include "shape/shape.h"

typedef struct clbi_layout {
    clbi_shape shape;
    int64_t stride[CLBI_MAX_RANK];
    int64_t offset;
} clbi_layout;

void clbi_layout_row_major(clbi_layout *layout, const clbi_shape *shape);
bool clbi_layout_is_row_major(const clbi_layout *layout);

/* Whether two layouts of one shape put each element in the same place. */
bool clbi_layouts_agree(const clbi_layout *a, const clbi_layout *b);

/* Orders dimensions from the fastest-varying in memory to the slowest, as PyTorch does for a
 * result: the first operand whose strides tell two dimensions apart decides, by magnitude. A zero
 * stride or a size of 1 tells nothing, and what stays undecided is row-major. strides[i] has `rank`
 * entries. */
void clbi_memory_order(int *order, int rank, const int64_t *size, size_t noperands,
                       const int64_t *const *strides);

/* A layout without gaps, at offset 0, in that order. */
void clbi_layout_dense(clbi_layout *layout, const clbi_shape *shape, const int *order);

/* The same in the order of `like`, which has the shape's rank and may be `layout`. */
void clbi_layout_like(clbi_layout *layout, const clbi_shape *shape, const clbi_layout *like);

/* Resolves a user's target sizes, one of which may be -1, against the count of `source`.
 * Dimensions at either end whose sizes stay keep their names. */
clb_status clbi_shape_reshape(clbi_shape *result, const clbi_shape *source, size_t rank,
                              const int64_t *sizes);

/* Merges the dimensions from `first` to `last` into one. Rank 0 becomes (1,). */
clb_status clbi_shape_flatten(clbi_shape *result, const clbi_shape *source, int64_t first,
                              int64_t last);

/* Lays `shape` over the same elements in the same row-major order; false if that needs a copy. */
bool clbi_layout_reshape(clbi_layout *result, const clbi_layout *source, const clbi_shape *shape);

/* The lowest and highest element offsets of a layout that is not empty; false on overflow. */
bool clbi_layout_span(int64_t *lowest, int64_t *highest, const clbi_layout *layout);

/* The bytes from the lowest element to the highest, of a layout that lies in a buffer. */
clbi_span clbi_layout_bytes(const clbi_layout *layout, size_t element_bytes);

#endif
