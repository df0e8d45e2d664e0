/* Planning CPU-shaped loops for the stages that walk their rows in order: scans, sorts and stores
 * that accumulate. */
#include "base/arithmetic.h"
#include "plan/cpu_memory.h"
#include "plan/dims.h"
#include "plan/families.h"
#include "plan/sweeps.h"

/* A CPU reads memory best in long lines, so it takes as many columns as leave every core some. */
static void widen_batch(clbi_plan *plan, const clbi_target *target)
{
    enum { MOST_COLUMNS = 1024 };
    const int64_t planes = clbi_plan_count(plan, 1, plan->kept);
    const int64_t batches = clbi_max(clbi_ceil_div(plan->size[0], MOST_COLUMNS),
                                     clbi_ceil_div(target->compute_units, planes));
    plan->columns = MOST_COLUMNS;
    plan->work.batch = clbi_round_up(clbi_ceil_div(plan->size[0], batches), 16);
}

void clbi_plan_cpu_scan(clbi_plan *plan, const clbi_target *target)
{
    enum { SHARE = 1 << 15 /* points */ };
    clbi_work *work = &plan->work;
    plan->loop = clbi_stage_sorts(plan->stage) ? CLBI_LOOP_CPU_SORT : CLBI_LOOP_CPU_SCAN;
    if (!clbi_stage_scans_in_turn(plan->stage))
        clbi_plan_choose_lane_dim(plan);
    clbi_plan_set_lane_strides(plan);
    clbi_plan_sweeps(plan, false);

    plan->columns = plan->lanes;
    work->batch = 1;
    if (!plan->lane_dim)
        widen_batch(plan, target);
    work->bypass = clbi_cpu_floods_cache(plan->stage, target) &&
                   clbi_cpu_line_may_bypass(plan, plan->size[plan->lane_dim]);
    work->depth = plan->size[plan->kept];
    work->count = clbi_ceil_div(plan->size[0], work->batch) * clbi_plan_count(plan, 1, plan->kept);
    work->chunk = clbi_ceil_div(SHARE, work->depth * work->batch);
}
