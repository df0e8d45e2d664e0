/* Laying the vectors and the work-items of a GPU-shaped loop over the points.
 *
 * Note [coalescing]
 * A GPU runs about 32 neighbouring work-items in step: a sub-group, or warp. Each of their loads or
 * stores is one request, which fetches every sector of 32 bytes that it touches. A vector of
 * adjacent points is one request only if it is aligned. Otherwise each element makes a request of
 * its own, and each of those touches all the sectors that the vectors do.
 *
 * So vectors may instead be striped: neighbouring work-items take neighbouring points, and a
 * work-item's next element lies past all of theirs. Every request is then dense, whatever the
 * alignment, but each element must find its own offset. docs/gpu-traffic.md has the counts. */
#ifndef CLBI_LOOPS_COMMON_COALESCING_H
#define CLBI_LOOPS_COMMON_COALESCING_H

#include "plan/plan.h"

enum {
    CLBI_COALESCED = 32,     /* neighbouring work-items, whose requests should be dense together */
    CLBI_SECTOR = 32,        /* bytes */
    CLBI_WIDEST_REQUEST = 16 /* bytes for one work-item */
};

/* The members of a plan of the same names. */
typedef struct clbi_arrangement {
    int width;
    bool striped;
    int vector_dim, vector_end, item_dim;
} clbi_arrangement;

/* Takes an arrangement, and finds the route to each operand that is not buffered. */
void clbi_gpu_arrange(clbi_plan *plan, clbi_arrangement way);

/* Takes the one that asks least of memory. */
void clbi_gpu_choose_arrangement(clbi_plan *plan);

/* Marks the operands whose vectors are all aligned. No size may count vectors or tiles yet. */
void clbi_gpu_find_aligned(clbi_plan *plan);

/* Whether an operand is loaded or stored a whole vector at a time, at every point. */
bool clbi_gpu_moves_vectors(const clbi_plan *plan, size_t k);

/* How many work-items it takes to cover the rows, and one row, if each has a single vector. */
int64_t clbi_gpu_items_across(const clbi_plan *plan);
int64_t clbi_gpu_items_down(const clbi_plan *plan);

/* How many neighbouring work-items cover `bytes` of the narrowest operand; at most
 * CLBI_COALESCED. */
int64_t clbi_gpu_items_for(const clbi_plan *plan, int64_t bytes);

#endif
