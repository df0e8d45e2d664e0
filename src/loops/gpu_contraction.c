/* The GPU-shaped loop for contractions, in portable code. Each work-item sums up to 8 by 8 elements
 * of a tile. See Note [GPU products] in common/gpu_product.h. */
#include "base/arithmetic.h"
#include "loops/common/gpu_product.h"
#include "loops/loop.h"

/* Smaller work-groups load more, but several share a compute unit and fill each other's waits. */
static const clbi_product_config configs[] = {
    {.columns = 128, .lines = 128, .depth = 16, .items = 256},
    {.columns = 128, .lines = 64, .depth = 8, .items = 128},
    {.columns = 64, .lines = 64, .depth = 16, .items = 256},
    {.columns = 64, .lines = 64, .depth = 8, .items = 64},
};

enum { WIDTH = 4, MOST_SIDE = 2 * WIDTH };

_Static_assert(CLBI_MOST_PART_DEPTH <= 22 * CLBI_PLAIN_TERMS, "see empty_sums in gpu_product.cl");

/* Reading the panels slows the arithmetic less if a work-item has more sums. */
static bool share_out(clbi_product_tile *t, const clbi_target *target, int64_t items,
                      int64_t most_sums)
{
    enum { TERMS_IN_CYCLE = 128 };
    (void)target;
    const int64_t sums = clbi_max(t->columns * t->lines / items, (int64_t)WIDTH * WIDTH);
    if (sums > clbi_min(most_sums, (int64_t)MOST_SIDE * MOST_SIDE))
        return false;
    t->down = sums > (int64_t)WIDTH * WIDTH ? MOST_SIDE : WIDTH;
    t->across = sums / t->down / WIDTH;
    t->items = t->columns * t->lines / sums;
    t->cycles = (double)(t->columns * t->lines) / TERMS_IN_CYCLE *
                (1 + 2.0 / (double)t->down + 2.0 / (double)(t->across * WIDTH));
    return true;
}

static bool make_plan(clbi_plan *plan, const void *config)
{
    if (!plan->stage->inner)
        return false;
    const bool is_long = clb_dtype_size(clbi_stage_reduction(plan->stage)->dtype) == 8;
    const clbi_multiplier multiplier = {.width = WIDTH,
                                        .smallest_columns = CLBI_SMALLEST_TILE,
                                        .smallest_lines = CLBI_SMALLEST_TILE,
                                        .least_depth = is_long ? 4 : 8, /* a sector */
                                        .share_out = share_out};
    return clbi_gpu_plan_product(plan, config, &multiplier);
}

static void advise(clbi_policy *policy, const clbi_target *target, const void *config)
{
    (void)target;
    policy->factor_reuse = ((const clbi_product_config *)config)->lines;
}

const clbi_loop clbi_gpu_contraction = {"gpu_contraction", CLBI_CONFIGS(configs), .plan = make_plan,
                                        .advise = advise};
