/* The width of a reduction's vectors, and the parts of its rows. */
#include "loops/common/cpu_reduce.h"

#include "base/arithmetic.h"
#include "plan/dims.h"

/* Along a short line, a vector costs more than it gains if it is half empty or takes two registers.
 */
static bool prefers_shorter_vectors(const clbi_plan *plan)
{
    const int64_t size = clbi_plan_planned_size(plan, plan->vector_dim);
    const bool has_two = plan->width * clbi_plan_widest_value(plan) > 4 * plan->target->float_width;
    return plan->width > 4 &&
           (size <= plan->width / 2 || (has_two && size < 8 * (int64_t)plan->width));
}

void clbi_cpu_start_reduction(clbi_plan *plan)
{
    while (prefers_shorter_vectors(plan))
        plan->width /= 2;
    clbi_plan_set_vector_strides(plan);
    plan->work.count = clbi_plan_count(plan, 0, plan->kept);
    plan->work.depth = clbi_plan_count(plan, plan->kept, plan->rank);
}

void clbi_cpu_finish_reduction(clbi_plan *plan, bool short_rows)
{
    clbi_work *work = &plan->work;
    const bool along_rows = plan->vector_dim > 0;
    const int64_t items = clbi_ceil_div(work->count, work->chunk);
    const int64_t taken = clbi_min(work->count, work->chunk) * work->depth;
    const int64_t wanted =
        clbi_min(clbi_ceil_div(plan->target->compute_units * CLBI_CPU_ITEMS_PER_CORE, items),
                 taken / ((int64_t)4 * CLBI_CPU_LEAST_WORK));
    clbi_plan_split(plan, short_rows ? 1 : wanted,
                    (int64_t)CLBI_CPU_LINE * (along_rows ? plan->width : 1));
    work->bypass =
        clbi_cpu_floods_cache(plan) && clbi_cpu_line_may_bypass(plan, plan->size[plan->vector_dim]);
    clbi_plan_define(plan, "BUFFER_LENGTH", CLBI_CPU_SWEEP_BUFFER);
    clbi_cpu_define_lines(plan, short_rows, along_rows);
    clbi_cpu_finish(plan);
}
