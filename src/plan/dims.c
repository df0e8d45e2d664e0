/* Sorting, merging and classifying dimensions. */
#include "plan/dims.h"

#include "base/arithmetic.h"
#include "shape/layout.h"

/* The elements of an operand that the walk reaches, each counted once. */
static int64_t footprint(const clbi_problem *problem, const clbi_plan_operand *operand)
{
    int64_t bytes = operand->element_bytes;
    for (int d = 0; d < problem->rank; d++)
        bytes *= operand->stride[d] != 0 ? problem->size[d] : 1;
    return bytes;
}

/* Writing out of order costs more than reading so, so outputs choose the order first; but a
 * reduction reads far more than it writes, so there the largest input does. */
static void sort_dims(int *order, const clbi_problem *problem)
{
    const size_t noperands = problem->ninputs + problem->noutputs;
    const int64_t *voters[CLBI_PLAN_MAX_OPERANDS];
    int64_t weights[CLBI_PLAN_MAX_OPERANDS];
    size_t nvoters = 0;
    for (size_t i = 0; i < noperands; i++) {
        if (problem->operands[i].is_position)
            continue;
        int64_t weight = footprint(problem, &problem->operands[i]);
        if (i >= problem->ninputs)
            weight = problem->reduces ? 0 : INT64_MAX;
        size_t at = nvoters++;
        for (; at > 0 && weights[at - 1] < weight; at--) {
            voters[at] = voters[at - 1];
            weights[at] = weights[at - 1];
        }
        voters[at] = problem->operands[i].stride;
        weights[at] = weight;
    }
    clbi_memory_order(order, problem->rank, problem->size, nvoters, voters);
}

static bool continues(const clbi_plan *plan, int inner, const clbi_problem *problem, int dim)
{
    for (size_t i = 0; i < plan->noperands; i++)
        if (problem->operands[i].stride[dim] != plan->stride[i][inner] * plan->size[inner])
            return false;
    return true;
}

/* Appends the kept or the reduced dimensions; at least one, so that no loop has a special case. */
static void append_dims(clbi_plan *plan, const clbi_problem *problem, const int *order,
                        bool reduced)
{
    const int first = plan->form.rank;
    for (int k = 0; k < problem->rank; k++) {
        const int dim = order[k];
        const int next = plan->form.rank;
        if (problem->size[dim] == 1 || clbi_dims_has(problem->reduced, dim) != reduced)
            continue;
        if (next > first && continues(plan, next - 1, problem, dim)) {
            plan->size[next - 1] *= problem->size[dim];
            continue;
        }
        plan->size[next] = problem->size[dim];
        for (size_t i = 0; i < plan->noperands; i++)
            plan->stride[i][next] = problem->operands[i].stride[dim];
        plan->form.rank++;
    }
    if (plan->form.rank > first)
        return;
    /* Any stride will do here. This one shares its kernel with longer tensors. */
    plan->size[plan->form.rank++] = 1;
    for (size_t i = plan->ninputs; i < plan->noperands && !reduced; i++)
        plan->stride[i][first] = 1;
}

void clbi_plan_order_dims(clbi_plan *plan, const clbi_problem *problem)
{
    int order[CLBI_MAX_RANK];
    sort_dims(order, problem);
    append_dims(plan, problem, order, false);
    plan->form.kept = plan->form.rank;
    if (problem->reduces)
        append_dims(plan, problem, order, true);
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
    for (size_t i = 0; i < plan->noperands; i++)
        move_entry(plan->stride[i], from, to);
}

int64_t clbi_plan_count(const clbi_plan *plan, int first, int last)
{
    int64_t count = 1;
    for (int d = first; d < last; d++)
        count *= plan->size[d];
    return count;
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

/* Up to this stride, whole vectors are loaded and their lanes picked out: interleaved channels. */
enum { LARGEST_SMALL_STEP = 4 };

void clbi_plan_set_steps(clbi_plan *plan)
{
    for (size_t i = 0; i < plan->noperands; i++) {
        const int64_t stride = plan->stride[i][i < plan->ninputs ? plan->form.lane_dim : 0];
        const bool known =
            i < plan->ninputs ? stride >= -1 && stride <= LARGEST_SMALL_STEP : stride == 1;
        plan->form.operands[i].step = (int8_t)(known ? stride : CLBI_ANY_STEP);
    }
}

enum { SMALLEST_TILE_SIDE = 16 };

static bool is_transposed(const clbi_plan *plan, const clbi_problem *problem, size_t input, int dim)
{
    return !problem->operands[input].is_position && plan->stride[input][dim] == 1 &&
           clbi_magnitude(plan->stride[input][0]) > LARGEST_SMALL_STEP;
}

bool clbi_plan_stage_transposed(clbi_plan *plan, const clbi_problem *problem,
                                int64_t bytes_per_element)
{
    for (int dim = 1; dim < plan->form.rank && plan->size[0] >= SMALLEST_TILE_SIDE; dim++) {
        bool found = false;
        for (size_t i = 0; i < plan->ninputs && plan->size[dim] >= SMALLEST_TILE_SIDE; i++) {
            const int bytes = problem->operands[i].element_bytes;
            if (!is_transposed(plan, problem, i, dim) || bytes > bytes_per_element)
                continue;
            plan->form.operands[i].route = CLBI_ROUTE_STAGED;
            bytes_per_element -= bytes;
            found = true;
        }
        if (found) {
            clbi_plan_move_dim(plan, dim, 1);
            return true;
        }
    }
    return false;
}

/* Roughly the instructions that one element costs if vectors lie along `dim`. */
static double lane_cost(const clbi_plan *plan, const clbi_problem *problem, int dim)
{
    const int lanes = problem->lanes;
    double per_vector = 1;
    for (size_t i = 0; i < plan->ninputs; i++) {
        const uint64_t stride = clbi_magnitude(plan->stride[i][dim]);
        if (stride <= 1 || plan->size[dim] == 1 || problem->operands[i].is_position)
            per_vector += 1;
        else if (plan->stride[i][dim] > 0 && stride <= LARGEST_SMALL_STEP)
            per_vector += (double)stride;
        else
            per_vector += 2 * lanes;
    }
    const int64_t size = plan->size[dim];
    const double row =
        size < lanes ? 2.0 * lanes + per_vector : per_vector * (double)clbi_ceil_div(size, lanes);
    return (row + (dim > 0 ? 4 : 0)) / (double)size; /* along a reduced row, its lanes must meet */
}

void clbi_plan_choose_lane_dim(clbi_plan *plan, const clbi_problem *problem)
{
    const int kept = plan->form.kept;
    if (plan->size[0] == 1 || lane_cost(plan, problem, kept) < lane_cost(plan, problem, 0))
        plan->form.lane_dim = (uint8_t)kept;
}

void clbi_plan_split(clbi_plan *plan, int64_t wanted, int64_t multiple)
{
    clbi_work *work = &plan->work;
    work->span = clbi_round_up(clbi_ceil_div(work->depth, clbi_max(wanted, 1)), multiple);
    work->splits = clbi_ceil_div(work->depth, work->span);
    if (work->splits == 1)
        return;
    int64_t *output = plan->stride[plan->ninputs];
    work->split_stride = 1;
    for (int d = 0; d < plan->form.kept; d++) {
        plan->final_size[d] = plan->size[d];
        plan->final_stride[d] = output[d];
        output[d] = work->split_stride;
        work->split_stride *= plan->size[d];
    }
}
