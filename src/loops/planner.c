/* Finding the loop for a stage, and what the stage would lose in it. */
#include "loops/planner.h"

#include "base/arithmetic.h"
#include "loops/tuning.h"
#include "plan/cost.h"
#include "plan/metadata.h"
#include "schedule/cost.h"
#include "schedule/split.h"

#include <math.h>
#include <string.h>

/* A CPU gets two registers of the widest value: the halves overlap their latencies, and with AVX
 * they make a whole cache line. A GPU gets 128 bits of the widest operand, within what a reduction
 * can keep in local memory. */
static int choose_width(const clbi_plan *plan)
{
    const clbi_target *target = plan->target;
    const clbi_stage *stage = plan->stage;
    const int widest_value = clbi_plan_widest_value(plan);
    if (target->cpu_loops)
        return (int)clbi_min(16, 8 * clbi_max(target->float_width, 4) / widest_value);
    int64_t widest_operand = 1;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        if (clbi_step_combines(step) || (clbi_step_has_access(step) && !step->per_row))
            widest_operand = clbi_max(widest_operand, (int64_t)clb_dtype_size(step->dtype));
    return (int)clbi_max(4, clbi_min(16 / widest_operand, 32 / widest_value));
}

static bool make(clbi_plan *plan, const clbi_stage *stage, const clbi_target *target,
                 bool may_split, bool is_general)
{
    memset(plan, 0, sizeof *plan);
    plan->stage = stage;
    plan->target = target;
    plan->may_split = may_split;
    plan->is_general = is_general;
    plan->work.parts = plan->nlaunches = 1;
    clbi_plan_order_dims(plan);
    const int width = choose_width(plan);
    for (const clbi_loop *const *loop = clbi_loops; *loop && !plan->loop; loop++) {
        const void *config = clbi_loop_choose_config(&plan->configuration, &plan->nconfigurations,
                                                     (size_t)(loop - clbi_loops), target);
        plan->width = width;
        plan->vector_dim = 0;
        memset(plan->operands, 0, stage->noperands * sizeof *plan->operands);
        if (config && (*loop)->for_attention == stage->attends && (*loop)->plan(plan, config))
            plan->loop = *loop;
    }
    /* Where 16 work-items in step are the fewest, Intel's compiler would take 32, and spill. */
    if (!target->cpu_loops && !target->is_plain && target->shuffles == CLBI_SHUFFLES_INTEL &&
        target->subgroup_size == 16)
        clbi_plan_define(plan, "INTEL_SUBGROUP", target->subgroup_size);
    const size_t words =
        clbi_metadata_layout_of(plan).nwords + stage->noperands + plan->has_workspace;
    plan->metadata_in_buffer = (int64_t)(words * sizeof(int64_t)) > target->max_argument_bytes;
    plan->loop_name = plan->loop ? plan->loop->name : NULL;
    return plan->loop != NULL;
}

/* Note [general plans]
 * Short sizes have kernels of their own, and compiling one takes as long as thousands of launches.
 * A program whose sizes keep changing would stall again and again. So a stage is first planned as
 * if all its dimensions were long, and keeps that plan if it would still be about as quick as a
 * launch.
 */
static bool make_general_or_special(clbi_plan *plan, const clbi_stage *stage,
                                    const clbi_target *target, bool may_split)
{
    const double points = (double)clbi_stage_points(stage);
    if (points / 16 < target->most_general_cost && make(plan, stage, target, may_split, true) &&
        plan->cost > 0 && plan->cost * points < target->most_general_cost)
        return true;
    return make(plan, stage, target, may_split, false);
}

clb_status clbi_plan_make(clbi_plan *plan, const clbi_stage *stage, const clbi_target *target,
                          bool may_split)
{
    if (!make_general_or_special(plan, stage, target, may_split))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "no loop of this family takes the stage");
    return CLB_OK;
}

/* A CPU gains nothing by splitting a second sweep, as its loops walk a part once for each. */
static bool can_split(const clbi_stage *stage, const clbi_target *target)
{
    return (stage->nsweeps == 1 || !target->cpu_loops) && clbi_stage_can_split(stage);
}

static clb_status try_splitting(clbi_split_plan *split, clbi_builder *builder,
                                const clbi_stage *stage, const clbi_target *target)
{
    clbi_plan *plan = &split->plan;
    CLB_TRY(clbi_split_head(&split->head, builder, stage));
    CLB_TRY(clbi_plan_make(plan, &split->head, target, true));
    if (plan->work.parts == 1)
        return CLB_OK;
    for (size_t k = split->head.ninputs; k < split->head.noperands; k++)
        if ((size_t)split->head.operands[k].slot >= stage->noperands)
            plan->temporary_bytes[plan->ntemporaries++] =
                (size_t)(plan->work.parts * plan->work.part_stride *
                         clbi_plan_element_bytes(plan, k));
    return clbi_split_tail(&split->tail, builder, stage, plan->work.parts);
}

clb_status clbi_plan_or_split(clbi_split_plan *split, const clbi_stage *stage,
                              const clbi_target *target)
{
    clbi_stage_destroy(&split->head);
    clbi_stage_destroy(&split->tail);
    if (can_split(stage, target)) {
        clbi_builder *builder = clbi_alloc(1, sizeof *builder);
        const clb_status status =
            builder ? try_splitting(split, builder, stage, target) : CLB_ERROR_NO_MEMORY;
        clbi_free(builder);
        if (status != CLB_OK || split->tail.nsteps > 0)
            return status;
        clbi_stage_destroy(&split->head);
    }
    return clbi_plan_make(&split->plan, stage, target, false);
}

void clbi_plan_launch(clbi_launch *launch, const clbi_plan *plan, int nth)
{
    *launch = (clbi_launch){.work = plan->work, .groups = plan->groups};
    for (size_t k = 0; k < plan->stage->noperands; k++)
        if (!clbi_access_is_position(&plan->stage->operands[k]))
            launch->buffers[launch->nbuffers++] = (uint8_t)k;
    if (plan->loop->launch)
        plan->loop->launch(launch, plan, nth);
}

/* What a stage would lose in any loop */

/* A few long rows that cannot be split leave the device idle. */
static double idle_time(const clbi_plan *plan, const clbi_target *target)
{
    const clbi_stage *stage = plan->stage;
    const double points = (double)clbi_stage_points(stage);
    const double short_work = target->cpu_loops ? 1 << 18 : 1 << 17; /* about a launch's time */
    if (stage->nsweeps == 1 || can_split(stage, target) || plan->groups >= target->compute_units ||
        points <= short_work * (double)plan->groups)
        return 0;
    double time = clbi_stage_traffic_time(stage);
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        time += step->per_row ? 0 : points * clbi_step_time(stage, step);
    return time * ((double)target->compute_units / (double)plan->groups - 1);
}

/* What is not kept between sweeps is computed again. A function or two, as in a softmax, costs no
 * more than the memory that it saves. */
static double repeated_time(const clbi_plan *plan)
{
    enum { HARMLESS_TIME = 64 };
    const clbi_stage *stage = plan->stage;
    int64_t time = 0;
    for (size_t s = 0; s < stage->nsteps; s++) {
        const unsigned runs = plan->steps[s].runs;
        for (unsigned again = runs & (runs - 1); again != 0; again &= again - 1)
            time += clbi_step_time(stage, &stage->steps[s]);
    }
    return (double)clbi_max(time - HARMLESS_TIME, 0) * (double)clbi_stage_points(stage);
}

/* A small operand can keep dimensions from merging, and so leave a reduction's vectors half empty.
 * This is what that costs, beside a plan in which only the largest operand moves. */
static double unmerged_time(const clbi_plan *plan, const clbi_target *target)
{
    enum { INSTRUCTION_TIME = 8 };
    const clbi_stage *stage = plan->stage;
    if (!stage->inner || plan->cost < 1 || plan->is_general)
        return 0;
    const size_t largest = clbi_stage_largest_input(stage);
    if (stage->ninputs == 0 || clbi_stage_footprint(stage, largest) < clbi_stage_points(stage))
        return 0;
    clbi_access operands[CLBI_MAX_STAGE_OPERANDS];
    memcpy(operands, stage->operands, stage->noperands * sizeof *operands);
    for (size_t k = 0; k < stage->ninputs; k++)
        if (k != largest)
            memset(operands[k].stride, 0, sizeof operands[k].stride);
    clbi_stage simpler = *stage;
    simpler.operands = operands;
    clbi_plan other;
    (void)make(&other, &simpler, target, false, false);
    return fmax(plan->cost - other.cost, 0) * INSTRUCTION_TIME * (double)clbi_stage_points(stage);
}

static double overhead(const void *target, const clbi_stage *stage)
{
    enum { CACHE_LINE_TIME = 32 };
    const double points = (double)clbi_stage_points(stage);
    clbi_plan plan;
    if (!make_general_or_special(&plan, stage, target, false))
        return INFINITY;
    if (stage->attends)
        return plan.loop->overhead ? plan.loop->overhead(&plan) : 0;
    /* It gains a step for each point, which a stage that is no contraction would give up. */
    if (plan.is_contraction)
        return -points;
    double time = idle_time(&plan, target) + repeated_time(&plan) + unmerged_time(&plan, target);
    for (size_t k = 0; k < stage->noperands; k++)
        time += clbi_plan_goes_against_order(&plan, k) ? CACHE_LINE_TIME * points : 0;
    return time + (plan.loop->overhead ? plan.loop->overhead(&plan) : 0);
}

clbi_policy clbi_loops_policy(const clbi_target *target, uint64_t max_buffer_bytes)
{
    clbi_policy policy = {.overhead = overhead,
                          .backend = target,
                          .takes_masks = true,
                          .ignores_alignment = target->cpu_loops,
                          .stores_pairs = target->cpu_loops,
                          .has_quick_exp = !target->cpu_loops,
                          .longest_scan = CLBI_LONGEST_SCAN,
                          .max_optional_bytes = max_buffer_bytes};
    for (const clbi_loop *const *loop = clbi_loops; *loop; loop++) {
        int chosen, count;
        const void *config =
            clbi_loop_choose_config(&chosen, &count, (size_t)(loop - clbi_loops), target);
        if (config && (*loop)->advise)
            (*loop)->advise(&policy, target, config);
    }
    return policy;
}
