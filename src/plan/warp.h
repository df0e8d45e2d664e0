/* Laying the lanes and the work-items of a GPU-shaped loop over the points.
 *
 * Note [warps]
 * A GPU runs about 32 neighbouring work-items, a warp, in step. Each of their loads or stores is
 * one request, which fetches every sector of 32 bytes that it touches. A vector of adjacent points
 * is one request only if it is aligned. Otherwise each lane makes a request of its own, and each of
 * those touches all the sectors that the vectors do. So a plan may instead spread its lanes:
 * neighbouring work-items take neighbouring points, and a work-item's next lane lies past all of
 * theirs. Every request is then dense, whatever the alignment, but each lane must find its own
 * offset. docs/gpu-traffic.md has the counts. */
#ifndef CLBI_PLAN_WARP_H
#define CLBI_PLAN_WARP_H

#include "plan/plan.h"

enum {
    CLBI_WARP = 32,
    CLBI_SECTOR = 32, /* bytes */
    CLBI_BANK = 4     /* bytes; local memory has a bank for each work-item of a warp */
};

/* For a plan whose loop is chosen, sets the `lanes`, `spread`, `lane_dim` and `item_dim` that ask
 * least of memory, and the way to each operand that is not buffered. */
void clbi_warp_arrange(clbi_plan *plan);

/* Marks the operands whose vectors are all aligned. No size may count vectors or tiles yet. */
void clbi_warp_find_aligned(clbi_plan *plan);

/* How many work-items it takes to cover the rows, and one row, if each has a single vector. */
int64_t clbi_warp_items_across(const clbi_plan *plan);
int64_t clbi_warp_items_down(const clbi_plan *plan);

/* How many neighbouring work-items cover `bytes` of the narrowest operand; at most a warp. */
int64_t clbi_warp_items_for(const clbi_plan *plan, int64_t bytes);

/* The least power of two from n on, but no more than `limit`, which is one too. */
static inline int64_t clbi_power_of_two_from(int64_t n, int64_t limit)
{
    int64_t power = 1;
    while (power < n && power < limit)
        power *= 2;
    return power;
}

#endif
