/* Partial results of a reduction, and the fixed tree in which they combine.
 *
 * The blocks of a tile are the leaves of a binary tree. A partial result waits until its sibling
 * arrives, and the two then move up as one. So sums are pairwise, no thread waits for another, and
 * the bits depend neither on timing nor on which rank had which block. */
#ifndef CLBI_BACKEND_STREAM_PARTIAL_H
#define CLBI_BACKEND_STREAM_PARTIAL_H

#include "backend/stream/sweep.h"

typedef struct clbi_tree_place {
    int64_t tile;
    int64_t level; /* 0 for a leaf */
    int64_t index; /* within the level */
} clbi_tree_place;

typedef struct clbi_partial {
    struct clbi_partial *next;
    clbi_tree_place place;
    uint64_t data[]; /* the packed tile, in the accumulating dtype */
} clbi_partial;

/* Room for one; NULL if memory runs out. */
clbi_partial *clbi_partial_create(const clbi_sweep *sweep, clbi_tree_place place);

/* Takes over `partial`, and stores its tile if that is now whole. It takes the sweep's lock. */
clb_status clbi_partial_add(clbi_sweep *sweep, clbi_partial *partial);

void clbi_partial_free_list(clbi_partial *first);

#endif
