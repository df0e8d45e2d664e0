/* Estimating what it costs to lay vectors along a dimension. */
#include "plan/cost.h"

#include "base/arithmetic.h"
#include "plan/dims.h"
#include "schedule/cost.h"

static bool needs_no_load(const clbi_plan *plan, size_t operand)
{
    return plan->operands[operand].route == CLBI_ROUTE_BUFFERED ||
           clbi_access_is_position(&plan->stage->operands[operand]);
}

void clbi_plan_find_moves(clbi_plan_dims *moves, const clbi_plan *plan)
{
    for (size_t s = 0; s < plan->stage->nsteps; s++) {
        const clbi_step *step = &plan->stage->steps[s];
        moves[s] = 0;
        for (int d = 0; d < plan->rank && clbi_step_has_access(step); d++)
            moves[s] |= (clbi_plan_dims)(plan->stride[step->code][d] != 0) << d;
        for (int k = 0; k < step->noperands; k++)
            moves[s] |= moves[step->operands[k]];
    }
}

static bool gathers(const clbi_plan *plan, const clbi_plan_dims *moves, size_t operand, int dim)
{
    const int index = clbi_step_index(clbi_stage_step_of(plan->stage, operand));
    return index >= 0 && moves[index] >> dim & 1;
}

double clbi_plan_access_cost(const clbi_plan *plan, const clbi_plan_dims *moves, size_t operand,
                             int dim)
{
    if (gathers(plan, moves, operand, dim))
        return 2 * plan->width;
    const int64_t stride = plan->stride[operand][dim];
    const bool is_input = operand < plan->stage->ninputs;
    if (clbi_magnitude(stride) <= 1 || plan->size[dim] == 1 || needs_no_load(plan, operand))
        return 1;
    return is_input && stride > 0 && stride <= CLBI_MAX_INTERLEAVED ? (double)stride
                                                                    : 2 * plan->width;
}

double clbi_plan_partial_access_cost(const clbi_plan *plan, const clbi_plan_dims *moves,
                                     size_t operand, int dim)
{
    if (gathers(plan, moves, operand, dim))
        return 2 * plan->width;
    const int64_t stride = plan->stride[operand][dim];
    if (stride == 0 || needs_no_load(plan, operand))
        return 1;
    if (stride == 1 && plan->target->cpu_loops)
        return operand < plan->stage->ninputs ? 3 : 8;
    return 2 * (double)clbi_min(plan->width, clbi_round_up(plan->size[dim], 4));
}

double clbi_plan_point_cost(const clbi_plan *plan, int dim, int64_t size, bool short_lines)
{
    const clbi_stage *stage = plan->stage;
    const int width = plan->width;
    double whole = 1, partial = 1;
    clbi_plan_dims moves[CLBI_MAX_STAGE_STEPS];
    clbi_plan_find_moves(moves, plan);
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++) {
        if (step->per_row)
            continue;
        const bool reaches_memory = clbi_step_has_access(step);
        const double time = clbi_step_time(stage, step) / 2.0; /* two issue at once */
        whole += reaches_memory ? clbi_plan_access_cost(plan, moves, step->code, dim) : time;
        partial +=
            reaches_memory ? clbi_plan_partial_access_cost(plan, moves, step->code, dim) : time;
    }
    const int64_t vectors = clbi_ceil_div(size, width);
    const double line = size < width ? partial : whole * (double)vectors;
    const double horizontal = dim > 0 ? 4 * stage->nreductions : 0;
    /* Columns and short lines go several lines at a time. */
    const double start = dim == 0 && (stage->inner || short_lines) ? 4 : 16;
    return (start * stage->nsweeps + line + horizontal) / (double)size;
}

void clbi_plan_choose_vector_dim(clbi_plan *plan)
{
    const double along =
        clbi_plan_point_cost(plan, plan->kept, clbi_plan_planned_size(plan, plan->kept), false);
    const double across = clbi_plan_point_cost(plan, 0, clbi_plan_planned_size(plan, 0), false);
    const bool along_rows = plan->size[0] == 1 || along < across;
    plan->vector_dim = along_rows ? plan->kept : 0;
}

bool clbi_plan_goes_against_order(const clbi_plan *plan, size_t k)
{
    enum { LINE_ELEMENTS = 16, CACHE_WAY_BYTES = 4096 };
    const uint64_t vector_stride =
        clbi_magnitude(plan->stride[k][plan->striped ? plan->item_dim : plan->vector_dim]);
    if (clbi_stage_step_of(plan->stage, k)->per_row || vector_stride <= LINE_ELEMENTS ||
        plan->operands[k].route == CLBI_ROUTE_BUFFERED ||
        clbi_access_is_position(&plan->stage->operands[k]))
        return false;
    /* A CPU's reduction takes several lines at once, which then share those cache lines, unless all
     * of them compete for one set. */
    const int64_t next_line = plan->stride[k][plan->vector_dim ? 0 : plan->kept];
    const uint64_t stride_bytes = vector_stride * clb_dtype_size(plan->stage->operands[k].dtype);
    if (plan->target->cpu_loops && plan->stage->inner && clbi_magnitude(next_line) <= 1 &&
        stride_bytes % CACHE_WAY_BYTES != 0)
        return false;
    for (int d = 0; d < plan->rank; d++)
        if (plan->stride[k][d] != 0 && clbi_magnitude(plan->stride[k][d]) < vector_stride)
            return true;
    return false;
}
