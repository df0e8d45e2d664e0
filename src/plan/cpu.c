/* Planning CPU-shaped loops: a few work-items for each core, each walking far in vectors. */
#include "base/arithmetic.h"
#include "plan/cpu_memory.h"
#include "plan/dims.h"
#include "plan/families.h"

void clbi_plan_for_cpu(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    if (plan->stage->ordered)
        clbi_plan_cpu_scan(plan, target);
    else if (plan->stage->inner)
        clbi_plan_cpu_rows(plan, target, may_split);
    else
        clbi_plan_cpu_runs(plan, target);
    if (!plan->stage->ordered)
        plan->cost = clbi_plan_lane_cost(plan, plan->lane_dim, plan->size[plan->lane_dim]);
    clbi_cpu_classify_inputs(plan);
    plan->wide = true;
    plan->groups = clbi_ceil_div(plan->work.count, plan->work.chunk) * plan->work.parts;
    plan->group_size = 1;
}
