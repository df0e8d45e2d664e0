/* Thin products: a few lines by a large matrix, as in each step of a decoder.
 *
 * Note [thin products]
 * Each element of the matrix serves at most CLBI_FEW_LINES terms, so the time is that of reading
 * it, and packing it into panels would only add to that. These loops read it once, where it lies,
 * and keep the sums of a tile of the result in registers: a few columns by all the lines. A stage
 * may have several sums, as when products share their left factor.
 *
 * A kernel simply runs the stage's steps for each member of its tile. It is told which inputs stand
 * still along which dimension, so the compiler sees the equal loads, and all that is computed from
 * them, and keeps one of each. Narrow weights are therefore unpacked just once. */
#ifndef CLBI_LOOPS_COMMON_THIN_H
#define CLBI_LOOPS_COMMON_THIN_H

#include "plan/plan.h"

typedef struct clbi_thin {
    size_t matrix;  /* the operand that is most of the traffic */
    int column_dim; /* along which only the matrix moves */
    int line_dim;   /* along which only the other factor does, or -1 */
    int64_t lines;
    bool along_depth; /* how the matrix lies, and so the vectors; or else along the columns */
    int64_t sums, sum_bytes;
    int64_t products; /* the most in one term */
} clbi_thin;

/* False if the stage is no thin product. */
bool clbi_thin_find(clbi_thin *thin, const clbi_plan *plan);

/* Makes the columns dimension 0, and the lines, if there are several, dimension 1. */
void clbi_thin_orient(clbi_plan *plan, const clbi_thin *thin);

/* Plans the sweep and defines the constants of kernels/loops/common/thin.cl. A tile has so many
 * columns or, if vectors lie along the columns, so many vectors. From here on the lines count as
 * one. */
void clbi_thin_finish(clbi_plan *plan, const clbi_thin *thin, int64_t tile);

/* Like a contraction it gains a step for each product, which another loop would give up. */
double clbi_thin_overhead(const clbi_plan *plan);

#endif
