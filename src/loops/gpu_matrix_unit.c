/* The GPU-shaped loop for products of halves, on a matrix unit. A product of two halves is exact in
 * float32, so the unit computes what the stage says. See Note [GPU products] in
 * common/gpu_product.h. */
#include "base/arithmetic.h"
#include "loops/common/gpu.h"
#include "loops/common/gpu_product.h"
#include "loops/loop.h"

static const clbi_product_config configs[] = {
    {.columns = 128, .lines = 128, .depth = 32, .items = 128},
    {.columns = 128, .lines = 64, .depth = 32, .items = 128},
    {.columns = 64, .lines = 64, .depth = 64, .items = 128},
};

enum { WIDTH = 8 }; /* both the sums that a lane holds of a piece, and the halves in 128 bits */

_Static_assert(CLBI_MOST_PART_DEPTH <= 32 * CLBI_UNIT_PLAIN_TERMS,
               "see empty_sums in gpu_product.cl");

static bool suits(const void *config, const clbi_target *target)
{
    (void)config;
    return clbi_target_matrix_unit(target, CLB_FLOAT16) ||
           clbi_target_matrix_unit(target, CLB_BFLOAT16);
}

/* Whether the stage is a matrix product of two casts from one dtype. */
static bool find_dtype_of_factors(clb_dtype *dtype, const clbi_stage *stage)
{
    int factors[2], term_time;
    if (!clbi_stage_find_factors(factors, &term_time, stage))
        return false;
    const clbi_step *term = &stage->steps[clbi_stage_reduction(stage)->operands[0]];
    const clbi_step *a = &stage->steps[factors[0]], *b = &stage->steps[factors[1]];
    if (term->code != CLBI_OP_TERM || term->dtype != CLB_FLOAT32 ||
        term->operands[0] != factors[0] || term->operands[1] != factors[1] ||
        a->kind != CLBI_STEP_CAST || b->kind != CLBI_STEP_CAST)
        return false;
    *dtype = clbi_step_key_dtype(stage, a);
    return *dtype == clbi_step_key_dtype(stage, b);
}

/* A sub-group takes as many pieces as it can, up to 4 by 2, since it reads a fragment for each line
 * and each column of them. Intel's are so flat that it stacks them in one column. */
static bool share_out(clbi_product_tile *t, const clbi_target *target, int64_t items,
                      int64_t most_sums)
{
    enum { MOST_DOWN = 4, MOST_ACROSS = 2, TERMS_IN_CYCLE = 1024 };
    const clbi_matrix_unit *unit = &target->matrix_unit;
    if (t->lines < unit->lines)
        return false;
    const int64_t down = t->lines / unit->lines, across = t->columns / unit->columns;
    const int64_t wanted = clbi_min(down * across * unit->lanes / items, most_sums / WIDTH);
    const int64_t pieces = clbi_power_of_two_from(wanted / 2 + 1, (int64_t)MOST_DOWN * MOST_ACROSS);
    t->across =
        unit->lines < CLBI_SMALLEST_TILE ? 1 : clbi_min(clbi_min(across, MOST_ACROSS), pieces);
    t->down = clbi_min(clbi_min(down, MOST_DOWN), pieces / t->across);
    t->items = down / t->down * across / t->across * unit->lanes;
    t->cycles = (double)(t->columns * t->lines) / TERMS_IN_CYCLE *
                (1 + 1 / (double)t->down + 1 / (double)t->across);
    return true;
}

static bool make_plan(clbi_plan *plan, const void *config)
{
    clb_dtype dtype;
    if (!find_dtype_of_factors(&dtype, plan->stage))
        return false;
    const clbi_matrix_unit *unit = clbi_target_matrix_unit(plan->target, dtype);
    if (!unit)
        return false;
    const clbi_multiplier multiplier = {.width = WIDTH,
                                        .smallest_columns = CLBI_SMALLEST_TILE,
                                        .smallest_lines =
                                            (int)clbi_max(CLBI_SMALLEST_TILE, unit->lines),
                                        .least_depth = CLBI_UNIT_DEPTH,
                                        .takes_halves = true,
                                        .share_out = share_out};
    if (!clbi_gpu_plan_product(plan, config, &multiplier))
        return false;
    clbi_plan_define(plan, "TERMS_AT_ONCE", CLBI_UNIT_PLAIN_TERMS);
    clbi_gpu_use_matrix_unit(plan, dtype);
    return true;
}

const clbi_loop clbi_gpu_matrix_unit = {
    "gpu_matrix_unit", CLBI_CONFIGS(configs), .suits = suits, .plan = make_plan,
    .sample =
        "a = x[:len(x)//2].view(-1, 1024).half().contiguous(); a.float() @ a[:1024].float().T"};
