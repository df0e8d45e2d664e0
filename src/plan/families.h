/* Choosing a loop within each family, for a plan whose dimensions are in order. */
#ifndef CLBI_PLAN_FAMILIES_H
#define CLBI_PLAN_FAMILIES_H

#include "plan/plan.h"

void clbi_plan_for_cpu(clbi_plan *plan, const clbi_target *target, bool may_split);
void clbi_plan_for_gpu(clbi_plan *plan, const clbi_target *target, bool may_split);

/* The parts of the former, for stages without reductions, with them, and with scans or a sort. */
void clbi_plan_cpu_runs(clbi_plan *plan, const clbi_target *target);
void clbi_plan_cpu_rows(clbi_plan *plan, const clbi_target *target, bool may_split);
void clbi_plan_cpu_scan(clbi_plan *plan, const clbi_target *target);

/* For a plan in which clbi_plan_find_contraction has found one. */
void clbi_plan_contraction(clbi_plan *plan, const clbi_target *target, bool may_split);

/* For GPU-shaped loops, before any size counts vectors or tiles. */
bool clbi_plan_needs_wide_indices(const clbi_plan *plan);

/* Some drivers end a loop that has more turns, or time it out. */
enum { CLBI_GPU_MOST_TURNS = 2048 };

/* How often a work-item of gpu_reduce.cl would go round its loop for a whole row. */
int64_t clbi_plan_gpu_turns(const clbi_plan *plan);

#endif
