/* Deciding in which sweeps each step runs. */
#ifndef CLBI_PLAN_SWEEPS_H
#define CLBI_PLAN_SWEEPS_H

#include "plan/plan.h"

/* What becomes of a value that several sweeps need. */
typedef enum clbi_reuse {
    CLBI_RECOMPUTE,
    CLBI_REUSE_FROM_SCRATCH,  /* the costliest few; the others are computed again */
    CLBI_REUSE_FROM_REGISTERS /* the loop hands the same `values` to every sweep */
} clbi_reuse;

/* Fills in plan->steps and the counts of sweeps, once the vector strides are set. */
void clbi_plan_sweeps(clbi_plan *plan, clbi_reuse reuse);

/* The part of that which sets `uniform`. */
void clbi_plan_find_uniform_steps(clbi_plan *plan);

#endif
