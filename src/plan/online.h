/* Skipping sweeps; see Note [online sums] in schedule/online.h. */
#ifndef CLBI_PLAN_ONLINE_H
#define CLBI_PLAN_ONLINE_H

#include "plan/plan.h"

/* For a plan whose sweeps are planned. If a sweep has no other work than such sums, this lists them
 * in plan->online, and the loop need not walk it. Returns a bit for each such sweep. */
unsigned clbi_plan_find_online_sums(clbi_plan *plan);

#endif
