/* Planning GPU-shaped loops: neighbouring work-items make neighbouring accesses. */
#include "base/arithmetic.h"
#include "plan/dims.h"

enum {
    GROUPS_PER_UNIT = 8, /* enough in flight to hide the latency of memory */
    LEAST_TURNS = 16,    /* of a work-item's loop, to pay for the tree that ends it */
    MOST_TURNS = 2048    /* some drivers end longer loops, or time them out */
};

/* 32-bit arithmetic is several times cheaper on a GPU. Offsets count from each operand's first
 * element, and the margin covers work-items past the end. */
static bool needs_wide_indices(const clbi_plan *plan)
{
    const int64_t limit = INT32_MAX - (1 << 20);
    for (size_t i = 0; i < plan->noperands; i++) {
        uint64_t reach = 0;
        for (int d = 0; d < plan->form.rank; d++)
            reach += clbi_magnitude(plan->stride[i][d]) * (uint64_t)(plan->size[d] - 1);
        if (reach > (uint64_t)limit)
            return true;
    }
    return clbi_plan_count(plan, 0, plan->form.rank) > limit;
}

static void mark_aligned(clbi_plan *plan, const clbi_problem *problem)
{
    clbi_form *form = &plan->form;
    for (size_t i = 0; i < plan->noperands; i++) {
        clbi_operand_form *operand = &form->operands[i];
        operand->aligned =
            problem->operands[i].aligned && operand->step == 1 &&
            (operand->route == CLBI_ROUTE_DIRECT || operand->route == CLBI_ROUTE_FLAT);
        for (int d = 0; d < form->rank && operand->route == CLBI_ROUTE_DIRECT; d++)
            if (d != form->lane_dim && plan->size[d] > 1 && plan->stride[i][d] % form->lanes != 0)
                operand->aligned = false;
    }
}

static void plan_flat(clbi_plan *plan)
{
    clbi_form *form = &plan->form;
    const bool vectors_stay_in_rows = form->rank == 1 || plan->size[0] % form->lanes == 0;
    for (size_t i = 0; i < plan->noperands; i++) {
        if (clbi_plan_is_linear(plan, i, form->rank, 1))
            form->operands[i].route = CLBI_ROUTE_FLAT;
        else if (!vectors_stay_in_rows && !clbi_plan_is_linear(plan, i, form->rank, 0))
            form->operands[i].route = CLBI_ROUTE_SCATTERED;
    }
    plan->work.count = clbi_plan_count(plan, 0, form->rank);
    plan->groups = clbi_ceil_div(plan->work.count, form->lanes * plan->group_size);
}

/* From here on, `size` counts pieces of `dim`. */
static void cut(clbi_plan *plan, int64_t *extent, int dim, int64_t piece)
{
    *extent = plan->size[dim];
    plan->size[dim] = clbi_ceil_div(plan->size[dim], piece);
}

static int64_t power_of_two_from(int64_t n, int64_t limit)
{
    int64_t power = 1;
    while (power < n && power < limit)
        power *= 2;
    return power;
}

/* A work-group is a rectangle: `chunk` work-items across the outputs, the rest down the reduction.
 */
static void plan_reduction(clbi_plan *plan, const clbi_target *target)
{
    clbi_form *form = &plan->form;
    clbi_work *work = &plan->work;
    const int64_t group = plan->group_size;
    const int64_t vectors = clbi_ceil_div(plan->size[form->lane_dim], form->lanes);
    work->count = clbi_plan_count(plan, 1, form->kept) * (form->lane_dim ? plan->size[0] : vectors);
    work->depth = clbi_plan_count(plan, form->kept + 1, form->rank) *
                  (form->lane_dim ? vectors : plan->size[form->kept]);

    int64_t deep = power_of_two_from(work->depth / LEAST_TURNS, group);
    if (form->lane_dim > 0) /* a warp should cover a row's neighbouring vectors */
        deep = clbi_max(deep, power_of_two_from(work->depth, clbi_min(group, 32)));
    else /* and here those of the outputs */
        deep = clbi_min(deep, group / power_of_two_from(work->count, clbi_min(group, 32)));
    work->chunk = group / deep;

    const int64_t groups = clbi_ceil_div(work->count, work->chunk);
    const int64_t turns = clbi_ceil_div(work->depth, deep);
    const int64_t to_fill = clbi_ceil_div(target->compute_units * GROUPS_PER_UNIT, groups);
    clbi_plan_split(
        plan, clbi_max(clbi_min(to_fill, turns / LEAST_TURNS), clbi_ceil_div(turns, MOST_TURNS)),
        deep);
    plan->groups = groups * work->splits;
}

void clbi_plan_for_gpu(clbi_plan *plan, const clbi_problem *problem, const clbi_target *target)
{
    clbi_form *form = &plan->form;
    form->wide = target->wide_indices || needs_wide_indices(plan);
    plan->group_size = CLBI_GPU_GROUP;
    while (plan->group_size > 1 && plan->group_size > target->max_group_size)
        plan->group_size /= 2;

    const int64_t tile_elements = (int64_t)CLBI_GPU_TILE * (CLBI_GPU_TILE + 1);
    const int64_t tile_bytes = clbi_min(target->local_memory_bytes / tile_elements, 16);
    if (problem->reduces) {
        form->loop = CLBI_LOOP_GPU_REDUCE;
        clbi_plan_choose_lane_dim(plan, problem);
        plan_reduction(plan, target);
    } else if (clbi_plan_stage_transposed(plan, problem, tile_bytes)) {
        form->loop = CLBI_LOOP_GPU_TILES;
    } else {
        form->loop = CLBI_LOOP_GPU_FLAT;
        plan_flat(plan);
    }
    clbi_plan_set_steps(plan);
    mark_aligned(plan, problem);

    if (form->loop == CLBI_LOOP_GPU_REDUCE) {
        form->operands[plan->ninputs].aligned &= form->lane_dim == 0 && plan->work.splits == 1;
        cut(plan, &plan->work.extent[0], form->lane_dim, form->lanes);
    } else if (form->loop == CLBI_LOOP_GPU_TILES) {
        cut(plan, &plan->work.extent[0], 0, CLBI_GPU_TILE);
        cut(plan, &plan->work.extent[1], 1, CLBI_GPU_TILE);
        plan->groups = plan->work.count = clbi_plan_count(plan, 0, form->rank);
    }
}
