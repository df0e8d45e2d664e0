/* A box is a part of an index space: one range of indices along each dimension. */
#ifndef CLBI_SHAPE_BOX_H
#define CLBI_SHAPE_BOX_H

#include "shape/shape.h"

typedef struct clbi_box {
    int rank;
    int64_t start[CLBI_MAX_RANK];
    int64_t size[CLBI_MAX_RANK];
} clbi_box;

/* The number of points in the box. */
static inline int64_t clbi_box_count(const clbi_box *box)
{
    int64_t count = 1;
    for (int d = 0; d < box->rank; d++)
        count *= box->size[d];
    return count;
}

/* How far the box's first point lies from index 0, in an operand with these strides. */
static inline int64_t clbi_box_offset(const clbi_box *box, const int64_t *stride)
{
    int64_t offset = 0;
    for (int d = 0; d < box->rank; d++)
        offset += box->start[d] * stride[d];
    return offset;
}

#endif
