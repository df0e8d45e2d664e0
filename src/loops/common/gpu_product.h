/* What the GPU-shaped loops for contractions share. Their unit of work is a tile of the result.
 *
 * Note [GPU products]
 * A work-group goes down the depth of its tile a panel at a time. While it multiplies the panels in
 * one buffer of local memory, the loads for the next are in flight. The arithmetic of a factor
 * waits until they are packed into the other buffer, so a panel costs one barrier and no wait for
 * memory.
 *
 * An aligned factor is loaded in vectors that lie as it does in memory. The vectors of any other
 * lie across that, so that neighbouring work-items still read neighbouring elements.
 *
 * The sums leave through the same buffers, a slab of lines in each round. So the steps after the
 * sum are compiled once, and their stores are dense however the sums lay in the registers. */
#ifndef CLBI_LOOPS_COMMON_GPU_PRODUCT_H
#define CLBI_LOOPS_COMMON_GPU_PRODUCT_H

#include "plan/contraction.h"

enum { CLBI_SMALLEST_TILE = 16, CLBI_MOST_PART_DEPTH = 8192 };

typedef struct clbi_product_config {
    int columns,
        lines; /* of the largest tile; the planner takes a smaller one where that is faster */
    int depth; /* of the deepest panel */
    int items; /* in a work-group, as far as the loop has a choice */
} clbi_product_config;

/* How a work-group shares out a tile. */
typedef struct clbi_product_tile {
    int64_t columns, lines;
    int64_t down, across; /* a work-item's vectors of sums */
    int64_t items;
    double cycles; /* of a compute unit, for one step down the depth */
} clbi_product_tile;

/* How a loop multiplies. */
typedef struct clbi_multiplier {
    int width;
    int smallest_columns, smallest_lines; /* of a tile */
    int least_depth;                      /* of a panel */
    bool takes_halves; /* its panels hold the operands of the factors, which are casts */
    /* Fills in a tile whose sides are set, for about so many work-items. A work-item should have no
     * more than `most_sums`. Returns false if it cannot. */
    bool (*share_out)(clbi_product_tile *tile, const clbi_target *target, int64_t items,
                      int64_t most_sums);
} clbi_multiplier;

/* The `plan` of a loop, for a stage with reductions. */
bool clbi_gpu_plan_product(clbi_plan *plan, const clbi_product_config *config,
                           const clbi_multiplier *multiplier);

#endif
