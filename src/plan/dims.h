/* Ordering, merging and cutting a plan's dimensions. */
#ifndef CLBI_PLAN_DIMS_H
#define CLBI_PLAN_DIMS_H

#include "plan/plan.h"

/* Drops dimensions of size 1, sorts the rest and merges neighbours that every operand walks as one.
 */
void clbi_plan_order_dims(clbi_plan *plan);

/* Moves dimension `from` down to `to`; those between move up. */
void clbi_plan_move_dim(clbi_plan *plan, int from, int to);

/* The product of the sizes in [first, last). */
int64_t clbi_plan_count(const clbi_plan *plan, int first, int last);

/* In bytes. The values of whole rows are too few to have a say. */
int clbi_plan_widest_value(const clbi_plan *plan);

/* Whether an operand walks dimensions [0, last) as one, at this stride. */
bool clbi_plan_is_linear(const clbi_plan *plan, size_t operand, int last, int64_t stride);

/* Whether an operand has a stride in any of the dimensions [first, last). */
bool clbi_plan_moves_in(const clbi_plan *plan, size_t operand, int first, int last);

/* Only what is loaded at every point can be copied to a buffer beforehand. */
bool clbi_plan_can_buffer(const clbi_plan *plan, size_t operand);

void clbi_plan_set_vector_strides(clbi_plan *plan);

/* The size for which the loop is chosen. A general plan takes every dimension to be long. */
static inline int64_t clbi_plan_planned_size(const clbi_plan *plan, int dim)
{
    return plan->is_general ? 384 : plan->size[dim];
}

/* Cuts work.depth into about `wanted` parts, each a multiple of `multiple`, if the plan may. */
void clbi_plan_split(clbi_plan *plan, int64_t wanted, int64_t multiple);

/* From here on the size of `dim` counts pieces, and work.extent[nth] holds its true size. */
void clbi_plan_cut(clbi_plan *plan, int nth, int dim, int64_t piece);

#endif
