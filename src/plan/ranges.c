/* Cutting a launch into ranges, by its count of work-items and by its estimated time. */
#include "plan/ranges.h"

#include "base/arithmetic.h"
#include "schedule/cost.h"

enum {
    /* A display's driver resets a kernel after about two seconds. This is a quarter of a second of
     * a compute unit that adds just once in each nanosecond. */
    MOST_TIME_FOR_UNIT = 1 << 28,
    /* So many run at once on a compute unit, and fewer would take no less time. */
    LEAST_GROUPS_FOR_UNIT = 4
};

static double estimate_time(const clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    const double points = (double)clbi_stage_points(stage);
    const double rows = (double)clbi_stage_count(stage, ~stage->inner);
    double time = clbi_stage_traffic_time(stage);
    if (stage->attends)
        return time + 4 * points;
    for (size_t s = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        const double count = step->per_row && step->kind != CLBI_STEP_REDUCE ? rows : points;
        for (unsigned runs = plan->steps[s].runs; runs != 0; runs &= runs - 1)
            time += count * clbi_step_time(stage, step);
    }
    return time;
}

int64_t clbi_plan_range_length(const clbi_plan *plan, int64_t groups)
{
    const clbi_target *target = plan->target;
    const double time = estimate_time(plan);
    int64_t most = clbi_max(target->max_launch_items / plan->group_size, 1);
    const double allowed = (double)MOST_TIME_FOR_UNIT * (double)target->compute_units;
    if (!target->cpu_loops && time > allowed)
        most = clbi_min(most, clbi_max((int64_t)(allowed / time * (double)groups),
                                       LEAST_GROUPS_FOR_UNIT * target->compute_units));
    return clbi_ceil_div(groups, clbi_ceil_div(groups, most)); /* so that the last is not tiny */
}
