/* Planning CPU-shaped loops: a few work-items for each core, each walking far in vectors. */
#include "base/arithmetic.h"
#include "plan/cpu_memory.h"
#include "plan/dims.h"
#include "plan/families.h"

/* A loop over one or two vectors would cost more than they do. */
static void count_vectors(clbi_plan *plan)
{
    const int64_t vectors = clbi_ceil_div(plan->size[plan->lane_dim], plan->lanes);
    const bool walks_lines = plan->loop == CLBI_LOOP_CPU_RUNS || plan->loop == CLBI_LOOP_CPU_ROWS;
    plan->vectors =
        plan->brief && walks_lines && !plan->is_general && vectors <= 2 ? (int)vectors : 0;
}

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
    count_vectors(plan);
    clbi_cpu_classify_inputs(plan);
    plan->wide = true;
    plan->groups = clbi_ceil_div(plan->work.count, plan->work.chunk) * plan->work.parts;
    plan->group_size = 1;
}
