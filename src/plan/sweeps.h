/* Deciding in which sweeps each step runs. */
#ifndef CLBI_PLAN_SWEEPS_H
#define CLBI_PLAN_SWEEPS_H

#include "plan/plan.h"

/* Fills in plan->steps, once the lane strides are set. With `has_buffers`, a costly value that
 * several sweeps need is computed by the first and kept for the others. */
void clbi_plan_sweeps(clbi_plan *plan, bool has_buffers);

/* The part of that which sets `uniform`. */
void clbi_plan_find_uniform_steps(clbi_plan *plan);

/* Whether a sweep's code is short enough to repeat in an unrolled loop. */
bool clbi_plan_sweep_is_light(const clbi_plan *plan, int sweep);

#endif
