/* Sums that need not wait for the sweep before them.
 *
 * Note [online sums]
 * A softmax sums exp(x - c), where c is the row's maximum. A layer norm sums x - c and its square,
 * where c is the mean. Both could start only once a sweep has found c. But such a sum can be taken
 * around any base, and moved to another base afterwards:
 *
 *     sum(exp(x - c))  = sum(exp(x - b)) * exp(b - c)
 *     sum((x - c)**2)  = sum((x - b)**2) + 2 * (b - c) * sum(x - b) + n * (b - c)**2
 *
 * So each work-item takes it during the sweep that finds c, around a base that follows the maximum
 * or the mean of what it has seen. That saves one reading of the row. */
#ifndef CLBI_PLAN_ONLINE_H
#define CLBI_PLAN_ONLINE_H

#include "plan/plan.h"

/* For a plan whose sweeps are planned. If a sweep has no other work than such sums, this lists them
 * in plan->online, and the loop need not walk it. Returns a bit for each such sweep. */
unsigned clbi_plan_find_online_sums(clbi_plan *plan);

#endif
