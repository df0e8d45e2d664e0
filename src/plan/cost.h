/* What it costs to lay vectors along a dimension. The unit is roughly one instruction. */
#ifndef CLBI_PLAN_COST_H
#define CLBI_PLAN_COST_H

#include "plan/plan.h"

/* A bit for each dimension of a plan. */
typedef uint64_t clbi_plan_dims;

/* For each step, the dimensions along which its value changes. */
void clbi_plan_find_moves(clbi_plan_dims *moves, const clbi_plan *plan);

/* To load or store one vector of an operand, and to load or store only some of its elements. */
double clbi_plan_access_cost(const clbi_plan *plan, const clbi_plan_dims *moves, size_t operand,
                             int dim);
double clbi_plan_partial_access_cost(const clbi_plan *plan, const clbi_plan_dims *moves,
                                     size_t operand, int dim);

/* To run every sweep at one point of a line of `size`. `short_lines` are taken several at once. */
double clbi_plan_point_cost(const clbi_plan *plan, int dim, int64_t size, bool short_lines);

/* Lays the vectors of a stage with rows along its first kept or its first inner dimension. */
void clbi_plan_choose_vector_dim(clbi_plan *plan);

/* Whether each element would fetch a cache line of its own, though the operand has a denser
 * order. */
bool clbi_plan_goes_against_order(const clbi_plan *plan, size_t k);

#endif
