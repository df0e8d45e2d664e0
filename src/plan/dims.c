/* Sorting, merging and classifying dimensions. */
#include "plan/dims.h"

#include "base/arithmetic.h"
#include "schedule/cost.h"

/* Writing out of order costs more than reading so, so outputs choose the order first; but a stage
 * with reductions reads more than it writes, so there the largest operand does. */
static void sort_dims(int *order, const clbi_stage *stage)
{
    const int64_t *voters[CLBI_MAX_STAGE_OPERANDS];
    int64_t weights[CLBI_MAX_STAGE_OPERANDS];
    size_t nvoters = 0;
    for (size_t k = 0; k < stage->noperands; k++) {
        const clbi_access *access = &stage->operands[k];
        if (clbi_access_is_position(access))
            continue;
        int64_t weight = clbi_stage_footprint(stage, k) * (int64_t)clb_dtype_size(access->dtype);
        if (k >= stage->ninputs && !stage->inner)
            weight = INT64_MAX;
        size_t at = nvoters++;
        for (; at > 0 && weights[at - 1] < weight; at--) {
            voters[at] = voters[at - 1];
            weights[at] = weights[at - 1];
        }
        voters[at] = access->stride;
        weights[at] = weight;
    }
    clbi_memory_order(order, stage->rank, stage->size, nvoters, voters);
}

static bool continues(const clbi_plan *plan, int before, int dim)
{
    for (size_t k = 0; k < plan->stage->noperands; k++)
        if (plan->stage->operands[k].stride[dim] != plan->stride[k][before] * plan->size[before])
            return false;
    return true;
}

/* Appends the kept or the inner dimensions; at least one, so that no loop has a special case. */
static void append_dims(clbi_plan *plan, const int *order, bool inner)
{
    const clbi_stage *stage = plan->stage;
    const int first = plan->rank;
    for (int i = 0; i < stage->rank; i++) {
        const int dim = order[i];
        const int next = plan->rank;
        if (stage->size[dim] == 1 || clbi_dims_has(stage->inner | stage->ordered, dim) != inner)
            continue;
        if (next > first && continues(plan, next - 1, dim)) {
            plan->size[next - 1] *= stage->size[dim];
            continue;
        }
        plan->size[next] = stage->size[dim];
        for (size_t k = 0; k < stage->noperands; k++)
            plan->stride[k][next] = stage->operands[k].stride[dim];
        plan->rank++;
    }
    if (plan->rank > first)
        return;
    /* Any stride will do here. This one shares its kernel with longer tensors. */
    plan->size[plan->rank++] = 1;
    for (size_t k = stage->ninputs; k < stage->noperands && !inner; k++)
        plan->stride[k][first] = 1;
}

void clbi_plan_order_dims(clbi_plan *plan)
{
    int order[CLBI_MAX_RANK];
    sort_dims(order, plan->stage);
    append_dims(plan, order, false);
    plan->kept = plan->rank;
    if (plan->stage->inner || plan->stage->ordered)
        append_dims(plan, order, true);
}

static void move_entry(int64_t *entries, int from, int to)
{
    const int64_t moved = entries[from];
    for (int d = from; d > to; d--)
        entries[d] = entries[d - 1];
    entries[to] = moved;
}

void clbi_plan_move_dim(clbi_plan *plan, int from, int to)
{
    move_entry(plan->size, from, to);
    for (size_t k = 0; k < plan->stage->noperands; k++)
        move_entry(plan->stride[k], from, to);
}

int64_t clbi_plan_count(const clbi_plan *plan, int first, int last)
{
    int64_t count = 1;
    for (int d = first; d < last; d++)
        count *= plan->size[d];
    return count;
}

int clbi_plan_widest_value(const clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    int64_t widest = 1;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        if (!step->per_row || step->kind == CLBI_STEP_REDUCE)
            widest = clbi_max(widest, (int64_t)clb_dtype_size(step->dtype));
    return (int)widest;
}

bool clbi_plan_is_linear(const clbi_plan *plan, size_t operand, int last, int64_t stride)
{
    for (int d = 0; d < last; d++) {
        if (plan->stride[operand][d] != stride)
            return false;
        stride *= plan->size[d];
    }
    return true;
}

bool clbi_plan_can_buffer(const clbi_plan *plan, size_t operand)
{
    const clbi_step *step = clbi_stage_step_of(plan->stage, operand);
    return step->kind == CLBI_STEP_LOAD && step->noperands == 0;
}

void clbi_plan_set_lane_strides(clbi_plan *plan)
{
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        const int64_t stride = plan->stride[k][clbi_plan_lane_dim(plan, k)];
        const bool known =
            k < plan->stage->ninputs ? stride >= -1 && stride <= CLBI_MAX_INTERLEAVED : stride == 1;
        plan->operands[k].lane_stride = known ? (int)stride : CLBI_ANY_STRIDE;
    }
}

static bool is_at_hand(const clbi_plan *plan, size_t operand)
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
        return 2 * plan->lanes;
    const int64_t stride = plan->stride[operand][dim];
    const bool is_input = operand < plan->stage->ninputs;
    if (clbi_magnitude(stride) <= 1 || plan->size[dim] == 1 || is_at_hand(plan, operand))
        return 1;
    return is_input && stride > 0 && stride <= CLBI_MAX_INTERLEAVED ? (double)stride
                                                                    : 2 * plan->lanes;
}

double clbi_plan_partial_access_cost(const clbi_plan *plan, const clbi_plan_dims *moves,
                                     size_t operand, int dim)
{
    if (gathers(plan, moves, operand, dim))
        return 2 * plan->lanes;
    const int64_t stride = plan->stride[operand][dim];
    if (stride == 0 || is_at_hand(plan, operand))
        return 1;
    if (stride == 1 && !plan->for_gpu)
        return operand < plan->stage->ninputs ? 3 : 8;
    return 2 * (double)clbi_min(plan->lanes, clbi_round_up(plan->size[dim], 4));
}

double clbi_plan_lane_cost(const clbi_plan *plan, int dim, int64_t size)
{
    const clbi_stage *stage = plan->stage;
    const int lanes = plan->lanes;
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
    const int64_t vectors = clbi_ceil_div(size, lanes);
    const double line = size < lanes ? partial : whole * (double)vectors;
    const double lanes_meeting = dim > 0 ? 4 * stage->nreductions : 0;
    /* Columns and brief runs go several lines at a time. */
    const double start = dim == 0 && (stage->inner || plan->brief) ? 4 : 16;
    return (start * stage->nsweeps + line + lanes_meeting) / (double)size;
}

void clbi_plan_choose_lane_dim(clbi_plan *plan)
{
    const double along =
        clbi_plan_lane_cost(plan, plan->kept, clbi_plan_planned_size(plan, plan->kept));
    const double across = clbi_plan_lane_cost(plan, 0, clbi_plan_planned_size(plan, 0));
    const bool along_rows = plan->size[0] == 1 || along < across;
    plan->lane_dim = along_rows ? plan->kept : 0;
}

void clbi_plan_split(clbi_plan *plan, int64_t wanted, int64_t multiple)
{
    clbi_work *work = &plan->work;
    work->part_depth = clbi_round_up(clbi_ceil_div(work->depth, clbi_max(wanted, 1)), multiple);
    work->parts = clbi_ceil_div(work->depth, work->part_depth);
    work->part_stride = clbi_stage_count(plan->stage, ~plan->stage->inner);
}
