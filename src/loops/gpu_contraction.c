/* The GPU-shaped loop for contractions. Its unit of work is a square tile of the result, of which
 * each work-item sums 4 by 4 elements. */
#include "base/arithmetic.h"
#include "loops/common/coalescing.h"
#include "loops/common/contraction.h"
#include "loops/common/gpu.h"
#include "loops/loop.h"

typedef struct config {
    int tile; /* the length of a side */
} config;

static const config configs[] = {{64}, {32}, {16}};

enum {
    WIDTH = 4,
    GROUPS_PER_UNIT = 2,
    LEAST_DEPTH = 128,
    MOST_DEPTH = 4 * CLBI_GPU_MOST_ITERATIONS
};

_Static_assert(MOST_DEPTH <= 22 * CLBI_PLAIN_TERMS, "see the plain sums in gpu_contraction.cl");

/* The work-items along a side of the tile. A panel is as deep, so that each packs one vector. */
static int64_t side_of(const config *c)
{
    return c->tile / WIDTH;
}

static bool suits(const void *chosen, const clbi_target *target)
{
    return side_of(chosen) * side_of(chosen) <= target->max_group_size;
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    if (!plan->stage->inner)
        return false;
    const int64_t bytes = (int64_t)clb_dtype_size(clbi_stage_reduction(plan->stage)->dtype);
    if (bytes * 2 * side_of(c) * (c->tile + WIDTH) > plan->target->local_memory_bytes ||
        !clbi_contraction_orient(
            plan,
            (clbi_product_unit){.width = WIDTH, .columns = c->tile, .lines = c->tile, .cost = 0.5}))
        return false;

    clbi_work *work = &plan->work;
    const int64_t tiles = clbi_plan_count(plan, 2, plan->kept) *
                          clbi_ceil_div(plan->size[0], c->tile) *
                          clbi_ceil_div(plan->size[1], c->tile);
    const int64_t to_fill = plan->target->compute_units * GROUPS_PER_UNIT / tiles;
    const int64_t wanted = clbi_max(clbi_min(to_fill, work->depth / LEAST_DEPTH),
                                    clbi_ceil_div(work->depth, MOST_DEPTH));
    clbi_plan_split(plan, wanted, side_of(c));
    clbi_gpu_choose_indices(plan);
    clbi_gpu_find_aligned(plan);
    clbi_contraction_cut(plan, c->tile, c->tile);
    plan->groups = work->count * work->parts;
    plan->group_size = side_of(c) * side_of(c);
    clbi_plan_define(plan, "PANEL", c->tile);
    clbi_plan_define(plan, "PANEL_DEPTH", side_of(c));
    return true;
}

static void advise(clbi_policy *policy, const clbi_target *target, const void *chosen)
{
    (void)target;
    policy->factor_reuse = ((const config *)chosen)->tile;
}

const clbi_loop clbi_gpu_contraction = {"gpu_contraction", CLBI_CONFIGS(configs), .suits = suits,
                                        .plan = make_plan, .advise = advise};
