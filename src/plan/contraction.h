/* Contractions: sums of products in which each factor serves many points, as in a matrix product.
 *
 * Note [contractions]
 * A stage is a contraction if its one reduction sums a product, and each factor stands still along
 * a kept dimension along which the other moves. That is read from the strides, so it finds `@`,
 * `einsum`, gradients and sum(a * b) alike. The loops compute each factor once for a whole tile,
 * into fast memory, and multiply from there. So a factor may be any formula, in any layout. And a
 * few quick ops may take the place of the multiplication, as in the squared distances
 * sum((a - b)**2).
 *
 * The plan's dimensions make four groups, in this order: the columns, along which only factor 0,
 * the right one, moves; the lines, along which only factor 1, the left one, does; the planes; and
 * the depth. The points of a group are numbered as one long dimension, and tiles are cut from those
 * numbers. A convolution is therefore a contraction too, whose depth is channels by window.
 *
 * A vector needs points that lie evenly apart. A stretch is the points of the first dimensions of a
 * group that a factor, or the result, walks as one. A vector never leaves its stretch. */
#ifndef CLBI_PLAN_CONTRACTION_H
#define CLBI_PLAN_CONTRACTION_H

#include "plan/plan.h"

/* Whether the stage only stores one sum, whose terms are a quick function of two steps. `term_time`
 * is that function's. */
bool clbi_stage_find_factors(int factors[2], int *term_time, const clbi_stage *stage);

/* For each step, whether `step` needs it. */
void clbi_stage_mark_needed(bool *needs, const clbi_stage *stage, int step);

/* One factor as a stage without reductions or stores, in which only the factor's steps run. */
typedef struct clbi_factor_plan {
    clbi_plan plan;
    clbi_stage stage;
    clbi_step steps[CLBI_MAX_STAGE_STEPS];
} clbi_factor_plan;

void clbi_plan_factor(clbi_factor_plan *factor, const clbi_plan *plan, int side);

/* The reduction of a stage that has only one. */
static inline const clbi_step *clbi_stage_reduction(const clbi_stage *stage)
{
    const clbi_step *step = stage->steps;
    while (step->kind != CLBI_STEP_REDUCE)
        step++;
    return step;
}

#endif
