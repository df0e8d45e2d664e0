/* The steps of planning that both families of loop share. */
#ifndef CLBI_PLAN_DIMS_H
#define CLBI_PLAN_DIMS_H

#include "plan/plan.h"

/* Drops dimensions of size 1, sorts the rest and merges neighbours that every operand walks as one.
 */
void clbi_plan_order_dims(clbi_plan *plan, const clbi_problem *problem);

/* Moves dimension `from` down to `to`; those between move up. */
void clbi_plan_move_dim(clbi_plan *plan, int from, int to);

/* The product of the sizes in [first, last). */
int64_t clbi_plan_count(const clbi_plan *plan, int first, int last);

/* Whether an operand walks dimensions [0, last) as one, at this stride. */
bool clbi_plan_is_linear(const clbi_plan *plan, size_t operand, int last, int64_t stride);

/* Sets each operand's step from its stride in the lane dimension. */
void clbi_plan_set_steps(clbi_plan *plan);

/* If some inputs are dense along another dimension than the first, as a transposed matrix is, makes
 * that dimension the second and stages as many of them as `bytes_per_element` allows. */
bool clbi_plan_stage_transposed(clbi_plan *plan, const clbi_problem *problem,
                                int64_t bytes_per_element);

/* Lays a reduction's vectors along its first kept or its first reduced dimension. */
void clbi_plan_choose_lane_dim(clbi_plan *plan, const clbi_problem *problem);

/* Cuts work.depth into about `wanted` spans, each a multiple of `multiple`. If there are several,
 * it points the output at their partial results. Call it while `size` still counts elements. */
void clbi_plan_split(clbi_plan *plan, int64_t wanted, int64_t multiple);

void clbi_plan_for_cpu(clbi_plan *plan, const clbi_problem *problem, const clbi_target *target);
void clbi_plan_for_gpu(clbi_plan *plan, const clbi_problem *problem, const clbi_target *target);

#endif
