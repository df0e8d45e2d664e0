/* Planning, from a stage to a loop; and what the loop would lose. */
#include "plan/plan.h"

#include "base/arithmetic.h"
#include "plan/contraction.h"
#include "plan/dims.h"
#include "plan/families.h"
#include "plan/metadata.h"
#include "schedule/cost.h"

#include <math.h>
#include <string.h>

/* A CPU gets two registers of the widest value: the halves overlap their latencies, and with AVX
 * they make a whole cache line. A GPU gets 128 bits of the widest operand, within what a reduction
 * can keep in local memory. */
static int choose_lanes(const clbi_plan *plan, const clbi_target *target)
{
    const clbi_stage *stage = plan->stage;
    const int widest_value = clbi_plan_widest_value(plan);
    if (target->cpu_loops)
        return (int)clbi_min(16, 8 * clbi_max(target->float_lanes, 4) / widest_value);
    int64_t widest_operand = 1;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        if (clbi_step_combines(step) || (clbi_step_has_access(step) && !step->per_row))
            widest_operand = clbi_max(widest_operand, (int64_t)clb_dtype_size(step->dtype));
    return (int)clbi_max(4, clbi_min(16 / widest_operand, 32 / widest_value));
}

static void make(clbi_plan *plan, const clbi_stage *stage, const clbi_target *target,
                 bool may_split, bool is_general)
{
    memset(plan, 0, sizeof *plan);
    plan->stage = stage;
    plan->is_general = is_general;
    plan->lanes = choose_lanes(plan, target);
    plan->work.parts = 1;
    clbi_plan_order_dims(plan);
    plan->for_gpu = !target->cpu_loops;
    if (clbi_plan_find_contraction(plan, target))
        clbi_plan_contraction(plan, target, may_split);
    else if (target->cpu_loops)
        clbi_plan_for_cpu(plan, target, may_split);
    else
        clbi_plan_for_gpu(plan, target, may_split);
    const size_t words = clbi_metadata_layout_of(plan).nwords + stage->noperands;
    plan->metadata_in_buffer = (int64_t)(words * sizeof(int64_t)) > target->max_argument_bytes;
}

/* Note [general plans]
 * Short sizes have kernels of their own, and compiling one takes as long as thousands of launches.
 * A program whose sizes keep changing would stall again and again. So a stage is first planned as
 * if all its dimensions were long, and keeps that plan if it would still be about as quick as a
 * launch.
 */
void clbi_plan_make(clbi_plan *plan, const clbi_stage *stage, const clbi_target *target,
                    bool may_split)
{
    const double points = (double)clbi_stage_points(stage);
    if (points / 16 < target->most_general_cost) {
        make(plan, stage, target, may_split, true);
        if (plan->cost > 0 && plan->cost * points < target->most_general_cost)
            return;
    }
    make(plan, stage, target, may_split, false);
}

/* Whether each lane would fetch a cache line of its own, though the operand has a denser way. */
static bool goes_against_its_order(const clbi_plan *plan, size_t k)
{
    enum { LINE_ELEMENTS = 16, CACHE_WAY_BYTES = 4096 };
    const uint64_t lane_stride =
        clbi_magnitude(plan->stride[k][plan->spread ? plan->item_dim : plan->lane_dim]);
    if (clbi_stage_step_of(plan->stage, k)->per_row || lane_stride <= LINE_ELEMENTS ||
        plan->operands[k].route == CLBI_ROUTE_BUFFERED ||
        clbi_access_is_position(&plan->stage->operands[k]))
        return false;
    /* A CPU's reduction takes several lines at once, which then share those cache lines, unless all
     * of them compete for one set. */
    const int64_t next_line = plan->stride[k][plan->lane_dim ? 0 : plan->kept];
    const uint64_t lane_bytes = lane_stride * clb_dtype_size(plan->stage->operands[k].dtype);
    if (!plan->for_gpu && plan->stage->inner && clbi_magnitude(next_line) <= 1 &&
        lane_bytes % CACHE_WAY_BYTES != 0)
        return false;
    for (int d = 0; d < plan->rank; d++)
        if (plan->stride[k][d] != 0 && clbi_magnitude(plan->stride[k][d]) < lane_stride)
            return true;
    return false;
}

/* Rows that are swept more than once cannot be split, so a few long ones leave the device idle. */
static double idle_time(const clbi_plan *plan, const clbi_target *target)
{
    const clbi_stage *stage = plan->stage;
    const double points = (double)clbi_stage_points(stage);
    const double short_work = target->cpu_loops ? 1 << 18 : 1 << 17; /* about a launch's time */
    if (stage->nsweeps == 1)
        return 0;
    if (!target->cpu_loops && clbi_plan_gpu_turns(plan) > CLBI_GPU_MOST_TURNS)
        return INFINITY;
    if (plan->groups >= target->compute_units || points <= short_work * (double)plan->groups)
        return 0;
    double time = clbi_stage_traffic_time(stage);
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        time += step->per_row ? 0 : points * clbi_step_time(stage, step);
    return time * ((double)target->compute_units / (double)plan->groups - 1);
}

/* Long rows that interleave in memory, as those of a few columns do, each fetch all of it in every
 * sweep. A stage of one sweep is split, so that its parts stay in the cache. */
static double refetching_time(const clbi_plan *plan, size_t k)
{
    enum { CACHE_LINE = 64, CACHED_BYTES = 1 << 20 };
    const clbi_stage *stage = plan->stage;
    const double own = (double)clb_dtype_size(stage->operands[k].dtype);
    const double fetched =
        fmin(own * (double)clbi_magnitude(plan->stride[k][plan->lane_dim]), CACHE_LINE);
    if (plan->loop != CLBI_LOOP_CPU_ROWS || stage->nsweeps == 1 ||
        clbi_access_is_position(&stage->operands[k]) ||
        fetched * (double)plan->work.depth <= CACHED_BYTES)
        return 0;
    return (fetched - own) * CLBI_BYTE_TIME * (double)clbi_stage_points(stage);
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
    make(&other, &simpler, target, false, false);
    return fmax(plan->cost - other.cost, 0) * INSTRUCTION_TIME * (double)clbi_stage_points(stage);
}

double clbi_plan_overhead(const clbi_stage *stage, const clbi_target *target)
{
    enum { LINE_TIME = 32 };
    clbi_plan plan;
    clbi_plan_make(&plan, stage, target, false);
    /* It gains a step for each point, which a stage that is no contraction would give up. */
    if (clbi_plan_is_contraction(&plan))
        return -(double)clbi_stage_points(stage);
    double time = idle_time(&plan, target) + repeated_time(&plan) + unmerged_time(&plan, target);
    for (size_t k = 0; k < stage->noperands; k++)
        time += goes_against_its_order(&plan, k) ? LINE_TIME * (double)clbi_stage_points(stage)
                                                 : refetching_time(&plan, k);
    return time;
}
