/* Planning the stages that walk their rows in order, alike in both families: scans, sorts and
 * stores that accumulate. */
#include "base/arithmetic.h"
#include "plan/dims.h"
#include "plan/families.h"
#include "plan/sweeps.h"
#include "plan/warp.h"

/* Lanes along a row would multiply neighbours first, which can overflow where the running product
 * does not. */
static bool scans_a_float_product(const clbi_stage *stage)
{
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        if (step->kind == CLBI_STEP_SCAN && step->code == CLB_OP_MUL &&
            clbi_dtype_kind(step->dtype) == CLBI_KIND_FLOAT)
            return true;
    return false;
}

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

void clbi_plan_in_order(clbi_plan *plan, const clbi_target *target)
{
    enum { GPU_GROUP = 64, CPU_SHARE = 1 << 15 /* points */ };
    clbi_work *work = &plan->work;
    plan->loop = clbi_stage_sorts(plan->stage) ? CLBI_LOOP_SORT : CLBI_LOOP_SCAN;
    plan->wide = true;
    if (!scans_a_float_product(plan->stage))
        clbi_plan_choose_lane_dim(plan);
    clbi_plan_set_lane_strides(plan);
    if (plan->for_gpu)
        clbi_warp_find_aligned(plan);
    clbi_plan_sweeps(plan, false);

    plan->columns = plan->lanes;
    work->batch = plan->lane_dim ? 1 : plan->lanes;
    if (target->cpu_loops && !plan->lane_dim)
        widen_batch(plan, target);
    work->bypass = target->cpu_loops && clbi_plan_should_bypass(plan, target);
    const int64_t rows_in_unit = work->batch;
    work->depth = plan->size[plan->kept];
    work->count = clbi_ceil_div(plan->size[0], rows_in_unit) * clbi_plan_count(plan, 1, plan->kept);
    work->chunk = target->cpu_loops ? clbi_ceil_div(CPU_SHARE, work->depth * rows_in_unit) : 1;
    plan->group_size = target->cpu_loops ? 1 : clbi_min(GPU_GROUP, target->max_group_size);
    plan->groups = clbi_ceil_div(clbi_ceil_div(work->count, work->chunk), plan->group_size);
}
