/* Planning GPU-shaped loops: neighbouring work-items make neighbouring accesses. */
#include "base/arithmetic.h"
#include "plan/dims.h"
#include "plan/families.h"
#include "plan/sweeps.h"

enum {
    WARP = 32,
    GROUPS_PER_UNIT = 8, /* enough in flight to hide the latency of memory */
    LEAST_TURNS = 16     /* of a work-item's loop, to pay for the tree that ends it */
};

/* 32-bit arithmetic is several times cheaper on a GPU. It must hold each offset, which counts from
 * its operand's first element, and the number of a row and of a point in a row; but never their
 * product. The margin covers work-items past the end. */
bool clbi_plan_needs_wide_indices(const clbi_plan *plan)
{
    const int64_t limit = INT32_MAX - (1 << 20);
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        const clbi_access *access = &plan->stage->operands[k];
        uint64_t reach = clbi_magnitude(access->span_start) + (uint64_t)access->span;
        for (int d = 0; d < plan->rank; d++)
            reach += clbi_magnitude(plan->stride[k][d]) * (uint64_t)(plan->size[d] - 1);
        if (reach > (uint64_t)limit)
            return true;
    }
    return clbi_plan_count(plan, 0, plan->kept) > limit / plan->work.parts ||
           clbi_plan_count(plan, plan->kept, plan->rank) > limit;
}

static bool stays_aligned(const clbi_plan *plan, size_t k)
{
    const clbi_access *access = &plan->stage->operands[k];
    const clbi_operand_plan *operand = &plan->operands[k];
    const int lane_dim = clbi_plan_lane_dim(plan, k);
    const bool is_partial = k >= plan->stage->ninputs && plan->work.parts > 1 &&
                            clbi_stage_step_of(plan->stage, k)->per_row;
    if (access->unaligned || access->offset % plan->lanes != 0 || operand->lane_stride != 1 ||
        lane_dim != plan->lane_dim || is_partial || clbi_access_is_position(access) ||
        clbi_access_is_irregular(access))
        return false;
    for (int d = 0; d < plan->rank && operand->route == CLBI_ROUTE_DIRECT; d++)
        if (d != lane_dim && plan->size[d] > 1 && plan->stride[k][d] % plan->lanes != 0)
            return false;
    return operand->route == CLBI_ROUTE_DIRECT || operand->route == CLBI_ROUTE_FLAT;
}

void clbi_plan_find_aligned(clbi_plan *plan)
{
    for (size_t k = 0; k < plan->stage->noperands; k++)
        plan->operands[k].aligned = stays_aligned(plan, k);
}

static void plan_flat(clbi_plan *plan)
{
    plan->loop = CLBI_LOOP_GPU_FLAT;
    const bool vectors_stay_in_line = plan->rank == 1 || plan->size[0] % plan->lanes == 0;
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        if (clbi_plan_is_linear(plan, k, plan->rank, 1))
            plan->operands[k].route = CLBI_ROUTE_FLAT;
        else if (!vectors_stay_in_line && !clbi_plan_is_linear(plan, k, plan->rank, 0))
            plan->operands[k].route = CLBI_ROUTE_SCATTERED;
    }
    plan->work.count = clbi_plan_count(plan, 0, plan->rank);
    plan->groups = clbi_ceil_div(plan->work.count, plan->lanes * plan->group_size);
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

int64_t clbi_plan_gpu_turns(const clbi_plan *plan)
{
    return clbi_ceil_div(plan->work.depth, plan->group_size / plan->work.chunk);
}

/* Each work-item has a vector of every reduction in local memory. */
static void fit_local_memory(clbi_plan *plan, const clbi_target *target)
{
    int64_t widest = 0;
    for (size_t s = 0; s < plan->stage->nsteps; s++)
        if (plan->stage->steps[s].kind == CLBI_STEP_REDUCE)
            widest = clbi_max(widest, (int64_t)clb_dtype_size(plan->stage->steps[s].dtype));
    const int64_t bytes = widest * plan->lanes * plan->stage->nreductions;
    while (plan->group_size > 1 && plan->group_size * bytes > target->local_memory_bytes)
        plan->group_size /= 2;
}

/* How many work-items of a group share one row. */
static int64_t choose_deep(const clbi_plan *plan, const clbi_target *target)
{
    const clbi_work *work = &plan->work;
    const int64_t group = plan->group_size;
    const int64_t warp = clbi_min(group, WARP);
    int64_t deep = power_of_two_from(work->depth / LEAST_TURNS, group);
    if (plan->lane_dim > 0) /* a warp should cover a row's neighbouring vectors */
        return clbi_max(deep, power_of_two_from(work->depth, warp));

    /* Here it should cover those of neighbouring rows. But rows that are swept again cannot be
     * split, so narrower groups must fill the device: two vectors still use a whole sector. */
    int64_t across = power_of_two_from(work->count, warp);
    while (plan->stage->nsweeps > 1 && across > 2 &&
           clbi_ceil_div(work->count, across) < target->compute_units)
        across /= 2;
    return clbi_min(deep, group / across);
}

/* A work-group is a rectangle: `chunk` work-items across the rows, and the rest down them. */
static void plan_reductions(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    clbi_work *work = &plan->work;
    plan->loop = CLBI_LOOP_GPU_REDUCE;
    clbi_plan_choose_lane_dim(plan);
    fit_local_memory(plan, target);
    const int64_t vectors = clbi_ceil_div(plan->size[plan->lane_dim], plan->lanes);
    work->count = clbi_plan_count(plan, 1, plan->kept) * (plan->lane_dim ? plan->size[0] : vectors);
    work->depth = clbi_plan_count(plan, plan->kept + 1, plan->rank) *
                  (plan->lane_dim ? vectors : plan->size[plan->kept]);
    const int64_t deep = choose_deep(plan, target);
    work->chunk = plan->group_size / deep;

    const int64_t groups = clbi_ceil_div(work->count, work->chunk);
    const int64_t turns = clbi_plan_gpu_turns(plan);
    const int64_t to_fill = clbi_ceil_div(target->compute_units * GROUPS_PER_UNIT, groups);
    const int64_t wanted =
        clbi_max(clbi_min(to_fill, turns / LEAST_TURNS), clbi_ceil_div(turns, CLBI_GPU_MOST_TURNS));
    clbi_plan_split(plan, may_split ? wanted : 1, deep);
    plan->groups = groups * work->parts;
}

void clbi_plan_for_gpu(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    plan->group_size = CLBI_GPU_GROUP;
    while (plan->group_size > 1 && plan->group_size > target->max_group_size)
        plan->group_size /= 2;

    const int64_t tile_elements = (int64_t)CLBI_GPU_TILE * (CLBI_GPU_TILE + 1);
    const int64_t tile_bytes = clbi_min(target->local_memory_bytes / tile_elements, 16);
    if (plan->stage->inner)
        plan_reductions(plan, target, may_split);
    else if (clbi_plan_buffer_transposed(plan, tile_bytes))
        plan->loop = CLBI_LOOP_GPU_TILES;
    else
        plan_flat(plan);
    plan->wide = target->wide_indices || clbi_plan_needs_wide_indices(plan);
    clbi_plan_set_lane_strides(plan);
    clbi_plan_sweeps(plan, false);
    clbi_plan_find_aligned(plan);

    if (plan->loop == CLBI_LOOP_GPU_REDUCE) {
        cut(plan, &plan->work.extent[0], plan->lane_dim, plan->lanes);
    } else if (plan->loop == CLBI_LOOP_GPU_TILES) {
        cut(plan, &plan->work.extent[0], 0, CLBI_GPU_TILE);
        cut(plan, &plan->work.extent[1], 1, CLBI_GPU_TILE);
        plan->groups = plan->work.count = clbi_plan_count(plan, 0, plan->rank);
    }
}
