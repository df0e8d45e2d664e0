/* Sorting, merging and classifying dimensions. */
#include "plan/dims.h"

#include "base/arithmetic.h"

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

bool clbi_plan_moves_in(const clbi_plan *plan, size_t operand, int first, int last)
{
    for (int d = first; d < last; d++)
        if (plan->stride[operand][d] != 0)
            return true;
    return false;
}

bool clbi_plan_can_buffer(const clbi_plan *plan, size_t operand)
{
    const clbi_step *step = clbi_stage_step_of(plan->stage, operand);
    return step->kind == CLBI_STEP_LOAD && step->noperands == 0;
}

void clbi_plan_set_vector_strides(clbi_plan *plan)
{
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        const int64_t stride = plan->stride[k][clbi_plan_vector_dim(plan, k)];
        size_t first = 0;
        const bool known = stride <= CLBI_MAX_INTERLEAVED &&
                           (k < plan->stage->ninputs
                                ? stride >= -1
                                : stride == clbi_stage_adjoining_outputs(&first, plan->stage, k));
        plan->operands[k].vector_stride = known ? (int)stride : CLBI_ANY_STRIDE;
    }
}

void clbi_plan_split(clbi_plan *plan, int64_t wanted, int64_t multiple)
{
    clbi_work *work = &plan->work;
    work->part_depth = clbi_round_up(
        clbi_ceil_div(work->depth, plan->may_split ? clbi_max(wanted, 1) : 1), multiple);
    work->parts = clbi_ceil_div(work->depth, work->part_depth);
    work->part_stride = clbi_stage_count(plan->stage, ~plan->stage->inner);
}

void clbi_plan_cut(clbi_plan *plan, int nth, int dim, int64_t piece)
{
    plan->work.extent[nth] = plan->size[dim];
    plan->size[dim] = clbi_ceil_div(plan->size[dim], piece);
}
