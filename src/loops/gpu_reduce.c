/* The GPU-shaped loop for any reduction. */
#include "base/arithmetic.h"
#include "loops/common/coalescing.h"
#include "loops/common/gpu_rectangle.h"
#include "loops/loop.h"
#include "plan/online.h"
#include "schedule/cost.h"
#include "schedule/split.h"

#include <math.h>

typedef struct config {
    int group_size;
    int batch;     /* the vectors that a work-item loads at once */
    int most_held; /* and those that it may keep in registers from sweep to sweep; at most 8 */
} config;

static const config configs[] = {{256, 4, 8}, {128, 8, 8}, {512, 2, 4}};

/* The bytes of a vector's values that a later sweep needs, if nothing is computed twice. */
static int64_t bytes_to_hold(clbi_plan *plan)
{
    clbi_plan_sweeps(plan, CLBI_REUSE_FROM_REGISTERS);
    int64_t most = 0;
    for (int sweep = 1; sweep < plan->nsweeps; sweep++) {
        int64_t bytes = 0;
        for (size_t s = 0; s < plan->stage->nsteps; s++) {
            const clbi_step *step = &plan->stage->steps[s];
            if (!step->per_row && plan->steps[s].runs < 1 << sweep && plan->steps[s].used >> sweep)
                bytes += clbi_max((int64_t)clb_dtype_size(step->dtype), 4);
        }
        most = clbi_max(most, bytes * plan->width);
    }
    return most;
}

static int64_t most_held(clbi_plan *plan, const config *c)
{
    enum { REGISTER_BYTES = 256 };
    if (plan->target->is_plain)
        return 0;
    const int64_t bytes = bytes_to_hold(plan), code_size = clbi_stage_code_size(plan->stage);
    int64_t held = c->most_held;
    while (held * bytes > REGISTER_BYTES || held * code_size > (int64_t)2 * CLBI_MAX_CODE_SIZE)
        held /= 2;
    return held;
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    const clbi_stage *stage = plan->stage;
    if (!stage->inner)
        return false;
    clbi_gpu_choose_arrangement(plan);
    clbi_rectangle wanted = {c->group_size, .batch = c->batch, .most_held = most_held(plan, c)};
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        if (step->kind == CLBI_STEP_REDUCE)
            wanted.bytes_for_row += (int64_t)clb_dtype_size(step->dtype);
    clbi_rectangle_plan(plan, wanted);

    const int64_t vectors = clbi_rectangle_iterations(plan);
    const bool holds = vectors <= wanted.most_held && plan->work.parts == 1;
    clbi_plan_sweeps(plan, holds ? CLBI_REUSE_FROM_REGISTERS : CLBI_RECOMPUTE);
    clbi_plan_define(plan, "HELD", holds ? vectors : 0);
    clbi_plan_define(plan, "FILLS_HELD", holds && plan->work.depth == plan->work.part_depth);
    clbi_plan_define(plan, "BATCH",
                     clbi_gpu_batch(plan, clbi_power_of_two_from(vectors, c->batch)));
    clbi_plan_define(plan, "ONLINE_SWEEPS",
                     holds || plan->target->is_plain ? 0 : clbi_plan_find_online_sums(plan));
    return true;
}

/* Rows that cannot be split must not be too long. */
static double overhead(const clbi_plan *plan)
{
    const bool too_long = clbi_rectangle_iterations(plan) > CLBI_GPU_MOST_ITERATIONS;
    return too_long && !clbi_stage_can_split(plan->stage) ? INFINITY : 0;
}

const clbi_loop clbi_gpu_reduce = {"gpu_reduce", CLBI_CONFIGS(configs), .plan = make_plan,
                                   .overhead = overhead};
