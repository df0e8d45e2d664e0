/* Planning GPU-shaped loops: which one, and the shape of its work-groups. */
#include "base/arithmetic.h"
#include "plan/dims.h"
#include "plan/families.h"
#include "plan/sweeps.h"
#include "plan/warp.h"

enum {
    GROUPS_PER_UNIT = 8, /* enough in flight to hide the latency of memory */
    AMPLE_TURNS = 16,    /* of a work-item's loop, to pay for the tree that ends it */
    LEAST_TURNS = 2,     /* where the device would otherwise be idle */
    WORTH_SPLITTING = 8, /* turns that take about as long as a second launch */
    CACHE_LINE = 128,
    TILE_POINTS = CLBI_GPU_TILE * CLBI_GPU_TILE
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

/* From here on, `size` counts pieces of `dim`. */
static void cut(clbi_plan *plan, int64_t *extent, int dim, int64_t piece)
{
    *extent = plan->size[dim];
    plan->size[dim] = clbi_ceil_div(plan->size[dim], piece);
}

/* Without reductions */

static void plan_flat(clbi_plan *plan)
{
    plan->loop = CLBI_LOOP_GPU_FLAT;
    clbi_warp_arrange(plan);
    plan->work.count = clbi_plan_count(plan, 0, plan->rank);
    plan->groups = clbi_ceil_div(plan->work.count, plan->lanes * plan->group_size);
}

/* If some inputs are dense along another dimension than the first, as a transposed matrix is, makes
 * that dimension the second and buffers as many of them as `bytes_per_element` allows. */
static bool buffer_transposed(clbi_plan *plan, int64_t bytes_per_element)
{
    enum { FEWEST_POINTS = 256 };
    const clbi_stage *stage = plan->stage;
    for (int dim = 1; dim < plan->rank; dim++) {
        for (size_t k = 0; k < stage->ninputs; k++) {
            const int64_t bytes = (int64_t)clb_dtype_size(stage->operands[k].dtype);
            if (plan->stride[k][dim] != 1 || clbi_magnitude(plan->stride[k][0]) <= 1 ||
                plan->size[0] * plan->size[dim] < FEWEST_POINTS || bytes > bytes_per_element ||
                !clbi_plan_can_buffer(plan, k))
                continue;
            plan->operands[k].route = CLBI_ROUTE_BUFFERED;
            bytes_per_element -= bytes;
        }
        if (clbi_plan_buffers_inputs(plan)) {
            clbi_plan_move_dim(plan, dim, 1);
            return true;
        }
    }
    return false;
}

/* A tile is square, unless a dimension is too short for that, as 3 channels are. In local memory it
 * lies along its longer side, with spare elements that send a warp that crosses it to every bank.
 */
static void plan_tiles(clbi_plan *plan)
{
    enum { SHORTEST_SIDE = 4 };
    plan->loop = CLBI_LOOP_GPU_TILES;
    const int shorter = plan->size[1] < plan->size[0];
    const int64_t side =
        clbi_max(clbi_power_of_two_from(plan->size[shorter], CLBI_GPU_TILE), SHORTEST_SIDE);
    plan->columns = (int)(shorter == 0 ? side : TILE_POINTS / side);

    int64_t widest = 1;
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        if (plan->operands[k].route == CLBI_ROUTE_BUFFERED)
            widest = clbi_max(widest, (int64_t)clb_dtype_size(plan->stage->operands[k].dtype));
    plan->pitch = (int)(TILE_POINTS / side + CLBI_WARP / side * clbi_ceil_div(CLBI_BANK, widest));
    clbi_warp_arrange(plan);
}

/* With reductions or scans */

/* How far down a row, in the units of `depth`, a group gets in one turn. */
static int64_t turn_depth(const clbi_plan *plan)
{
    const int64_t deep = plan->group_size / plan->work.chunk;
    return plan->spread && plan->lane_dim ? deep * plan->lanes : deep;
}

int64_t clbi_plan_gpu_turns(const clbi_plan *plan)
{
    return clbi_ceil_div(plan->work.depth, turn_depth(plan));
}

static void fit_local_memory(clbi_plan *plan, const clbi_target *target, int64_t bytes_for_item)
{
    while (plan->group_size > 1 && plan->group_size * bytes_for_item > target->local_memory_bytes)
        plan->group_size /= 2;
}

/* For each row that it has, a work-item shares every total, and whether a scan restarts. */
static int64_t shared_bytes(const clbi_plan *plan)
{
    int64_t bytes = plan->loop == CLBI_LOOP_GPU_SCAN;
    for (size_t s = 0; s < plan->stage->nsteps; s++)
        if (clbi_step_combines(&plan->stage->steps[s]))
            bytes += (int64_t)clb_dtype_size(plan->stage->steps[s].dtype);
    return bytes * (plan->lane_dim ? 1 : plan->lanes);
}

/* How many work-items of a group share one row. */
static int64_t choose_deep(const clbi_plan *plan, const clbi_target *target)
{
    const int64_t across = clbi_warp_items_across(plan), down = clbi_warp_items_down(plan);
    const int64_t group = plan->group_size;
    const bool can_split = plan->stage->inner && plan->stage->nsweeps == 1;
    if (clbi_stage_scans_in_turn(plan->stage))
        return 1;

    /* Neighbours should cover a cache line along a row, or be a whole warp across the rows. */
    const int64_t ample = clbi_power_of_two_from(down / AMPLE_TURNS, group);
    const int64_t line = clbi_min(clbi_warp_items_for(plan, CACHE_LINE), group);
    int64_t deep = clbi_max(ample, clbi_power_of_two_from(down, line));
    int64_t deepest = clbi_power_of_two_from(down, group);
    if (plan->item_dim == 0) {
        /* To fill the device they may cover two sectors, or a single aligned one as a last resort.
         */
        const int64_t sectors = can_split || plan->spread ? 2 : 1;
        const int64_t fewest = clbi_min(clbi_warp_items_for(plan, sectors * CLBI_SECTOR), group);
        deep = clbi_min(ample, group / clbi_power_of_two_from(across, clbi_min(CLBI_WARP, group)));
        deepest = clbi_min(deepest, group / clbi_power_of_two_from(across, fewest));
    }

    /* Deeper groups are more groups, and need no second launch as split rows do. */
    for (; deep < deepest; deep *= 2) {
        const int64_t parts = can_split ? clbi_max(down / deep / AMPLE_TURNS, 1) : 1;
        const bool has_idle_half = across * deep <= group / 2;
        if (!has_idle_half && clbi_ceil_div(across, group / deep) * parts >= target->compute_units)
            break;
    }
    return deep;
}

static int64_t choose_parts(int64_t groups, int64_t turns, const clbi_target *target)
{
    const int64_t to_fill = clbi_ceil_div(target->compute_units * GROUPS_PER_UNIT, groups);
    int64_t parts = clbi_max(clbi_min(to_fill, turns / AMPLE_TURNS), 1);
    if (groups * parts < target->compute_units && turns >= WORTH_SPLITTING)
        parts = clbi_min(clbi_ceil_div(2 * target->compute_units, groups), turns / LEAST_TURNS);
    return clbi_max(parts, clbi_ceil_div(turns, CLBI_GPU_MOST_TURNS));
}

/* A work-group is a rectangle: `chunk` work-items across the rows, and the rest down them. */
static void plan_rectangles(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    clbi_work *work = &plan->work;
    plan->loop = plan->stage->inner ? CLBI_LOOP_GPU_REDUCE : CLBI_LOOP_GPU_SCAN;
    clbi_warp_arrange(plan);
    fit_local_memory(plan, target, shared_bytes(plan));
    const int64_t across = clbi_warp_items_across(plan), down = clbi_warp_items_down(plan);
    work->chunk = plan->group_size / choose_deep(plan, target);
    work->count = plan->spread ? clbi_plan_count(plan, 0, plan->kept) : across;
    work->depth = plan->spread ? clbi_plan_count(plan, plan->kept, plan->rank) : down;

    const int64_t groups = clbi_ceil_div(across, work->chunk);
    const int64_t parts = may_split ? choose_parts(groups, clbi_plan_gpu_turns(plan), target) : 1;
    clbi_plan_split(plan, parts, turn_depth(plan));
    plan->groups = groups * work->parts;
    clbi_warp_find_aligned(plan); /* partial results may not be */
}

/* backend/opencl/sort.c works out each launch. */
static void plan_sort(clbi_plan *plan, const clbi_target *target)
{
    plan->loop = CLBI_LOOP_GPU_SORT;
    fit_local_memory(plan, target, CLBI_GPU_SORTED_KEYS * sizeof(int64_t));
    plan->lane_dim = plan->kept;
    clbi_plan_set_lane_strides(plan);
    plan->groups =
        clbi_ceil_div(clbi_stage_points(plan->stage), CLBI_GPU_SORTED_KEYS * plan->group_size);
}

void clbi_plan_for_gpu(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    plan->group_size = CLBI_GPU_GROUP;
    while (plan->group_size > 1 && plan->group_size > target->max_group_size)
        plan->group_size /= 2;

    const int64_t tile_elements = TILE_POINTS + CLBI_WARP * CLBI_BANK;
    const int64_t tile_bytes = clbi_min(target->local_memory_bytes / tile_elements, 16);
    if (clbi_stage_sorts(plan->stage))
        plan_sort(plan, target);
    else if (plan->kept < plan->rank)
        plan_rectangles(plan, target, may_split);
    else if (buffer_transposed(plan, tile_bytes))
        plan_tiles(plan);
    else
        plan_flat(plan);
    plan->wide = target->wide_indices || clbi_plan_needs_wide_indices(plan);
    clbi_plan_sweeps(plan, false);

    if (clbi_plan_is_rectangle(plan) && !plan->spread) {
        cut(plan, &plan->work.extent[0], plan->lane_dim, plan->lanes);
    } else if (plan->loop == CLBI_LOOP_GPU_TILES) {
        cut(plan, &plan->work.extent[0], 0, plan->columns);
        cut(plan, &plan->work.extent[1], 1, TILE_POINTS / plan->columns);
        plan->groups = plan->work.count = clbi_plan_count(plan, 0, plan->rank);
    }
}
