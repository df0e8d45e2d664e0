/* Shaping the rectangle of work-items, and splitting rows that are too few to fill the device. */
#include "loops/common/gpu_rectangle.h"

#include "base/arithmetic.h"
#include "loops/common/coalescing.h"
#include "plan/dims.h"

enum {
    AMPLE_ITERATIONS = 16, /* of a work-item's loop, to pay for the join that ends it */
    LEAST_ITERATIONS = 2,  /* where the device would otherwise be idle */
    WORTH_SPLITTING = 8,   /* iterations that take about as long as a second launch */
    CACHE_LINE = 128
};

/* How far down a row, in the units of `depth`, a group gets in one iteration. */
static int64_t iteration_depth(const clbi_plan *plan)
{
    const int64_t deep = plan->group_size / plan->work.chunk;
    return plan->striped && plan->vector_dim ? deep * plan->width : deep;
}

int64_t clbi_rectangle_iterations(const clbi_plan *plan)
{
    return clbi_ceil_div(plan->work.depth, iteration_depth(plan));
}

/* How many work-items of a group share one row. */
static int64_t choose_deep(const clbi_plan *plan, clbi_rectangle wanted)
{
    const int64_t across = clbi_gpu_items_across(plan), down = clbi_gpu_items_down(plan);
    const int64_t group = plan->group_size;
    const bool can_split = plan->stage->inner && (plan->stage->nsweeps == 1 || plan->may_split);
    if (clbi_stage_scans_sequentially(plan->stage))
        return 1;

    /* Neighbours should cover a cache line along a row, or be a whole sub-group across the rows. */
    const int64_t ample = clbi_power_of_two_from(down / AMPLE_ITERATIONS, group);
    const int64_t line = clbi_min(clbi_gpu_items_for(plan, CACHE_LINE), group);
    int64_t deep = clbi_max(ample, clbi_power_of_two_from(down, line));
    int64_t deepest = clbi_power_of_two_from(down, group);
    if (plan->item_dim == 0) {
        /* To fill the device they may cover two sectors, or a single aligned one as a last resort.
         */
        const int64_t sectors = can_split || plan->striped ? 2 : 1;
        const int64_t fewest = clbi_min(clbi_gpu_items_for(plan, sectors * CLBI_SECTOR), group);
        deep = clbi_min(ample,
                        group / clbi_power_of_two_from(across, clbi_min(CLBI_COALESCED, group)));
        deepest = clbi_min(deepest, group / clbi_power_of_two_from(across, fewest));
    }

    /* A row that the registers can hold is cut so that each work-item has one batch of it. */
    if (!can_split && clbi_ceil_div(down, deepest) <= wanted.most_held)
        while (deep < deepest &&
               clbi_ceil_div(down, deep) > clbi_min(wanted.most_held, wanted.batch))
            deep *= 2;

    /* Deeper groups are more groups, and need no second launch as split rows do. */
    for (; deep < deepest; deep *= 2) {
        const int64_t parts = can_split ? clbi_max(down / deep / AMPLE_ITERATIONS, 1) : 1;
        const bool has_idle_half = across * deep <= group / 2;
        if (!has_idle_half &&
            clbi_ceil_div(across * deep, group) * parts >= plan->target->compute_units)
            break;
    }
    return deep;
}

static int64_t choose_parts(int64_t groups, int64_t iterations, const clbi_target *target)
{
    const int64_t to_fill = clbi_ceil_div(target->compute_units * CLBI_GPU_GROUPS_PER_UNIT, groups);
    int64_t parts = clbi_max(clbi_min(to_fill, iterations / AMPLE_ITERATIONS), 1);
    if (groups * parts < target->compute_units && iterations >= WORTH_SPLITTING)
        parts = clbi_min(clbi_ceil_div(2 * target->compute_units, groups),
                         iterations / LEAST_ITERATIONS);
    return clbi_max(parts, clbi_ceil_div(iterations, CLBI_GPU_MOST_ITERATIONS));
}

/* A row's work-items meet in two steps: first in teams, and then a member of each team. With
 * shuffles a team is the row's share of a sub-group. */
static void define_teams(clbi_plan *plan)
{
    enum { PORTABLE_TEAM = 16 };
    const clbi_target *target = plan->target;
    const int64_t deep = plan->group_size / plan->work.chunk;
    const int64_t lanes = target->subgroup_size / (plan->item_dim ? 1 : plan->work.chunk);
    const bool shuffles = target->shuffles != CLBI_SHUFFLES_NONE && !target->is_plain && deep > 1 &&
                          lanes > 1 && plan->group_size >= target->subgroup_size;
    clbi_plan_define(plan, "SHARES_ROWS", deep > 1);
    clbi_plan_define(plan, "SHUFFLES", shuffles ? target->shuffles : 0);
    clbi_plan_define(plan, "SHUFFLE_WIDTH", shuffles ? target->subgroup_size : 0);
    clbi_plan_define(plan, "SEVERAL_TEAMS", shuffles ? deep > lanes : deep > 1);
    clbi_plan_define(plan, "PORTABLE_TEAM", PORTABLE_TEAM);
}

void clbi_rectangle_plan(clbi_plan *plan, clbi_rectangle wanted)
{
    clbi_work *work = &plan->work;
    const int64_t shared = plan->vector_dim ? 1 : plan->width;
    const int64_t twin = plan->target->shuffles == CLBI_SHUFFLES_TWIN ? sizeof(uint32_t) : 0;
    clbi_gpu_size_group(plan, wanted.group_size, wanted.bytes_for_row * shared + twin);
    const int64_t across = clbi_gpu_items_across(plan), down = clbi_gpu_items_down(plan);
    work->chunk = plan->group_size / choose_deep(plan, wanted);
    work->count = plan->striped ? clbi_plan_count(plan, 0, plan->kept) : across;
    work->depth = plan->striped ? clbi_plan_count(plan, plan->kept, plan->rank) : down;

    const int64_t groups = clbi_ceil_div(across, work->chunk);
    clbi_plan_split(plan, choose_parts(groups, clbi_rectangle_iterations(plan), plan->target),
                    iteration_depth(plan));
    plan->groups = groups * work->parts;
    clbi_gpu_find_aligned(plan); /* partial results may not be */
    clbi_gpu_choose_indices(plan);
    clbi_plan_define(plan, "WHOLE_VECTORS",
                     !plan->striped && plan->size[plan->vector_dim] % plan->width == 0);
    if (!plan->striped)
        clbi_plan_cut(plan, 0, plan->vector_dim, plan->width);
    clbi_plan_define(plan, "ITEM_DIM", plan->item_dim);
    clbi_plan_define(plan, "SHARED_ELEMENTS", shared);
    define_teams(plan);
}
