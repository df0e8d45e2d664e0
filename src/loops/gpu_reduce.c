/* The GPU-shaped loop for any reduction. */
#include "loops/common/gpu_rectangle.h"
#include "loops/loop.h"

#include <math.h>

typedef struct config {
    int group_size;
} config;

static const config configs[] = {{256}, {128}};

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    const clbi_stage *stage = plan->stage;
    if (!stage->inner)
        return false;
    int64_t bytes = 0;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        bytes += step->kind == CLBI_STEP_REDUCE ? (int64_t)clb_dtype_size(step->dtype) : 0;
    clbi_rectangle_plan(plan, c->group_size, bytes);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    return true;
}

/* Rows that are swept more than once cannot be split, so they must not be too long. */
static double overhead(const clbi_plan *plan)
{
    const bool too_long = clbi_rectangle_iterations(plan) > CLBI_GPU_MOST_ITERATIONS;
    return plan->nsweeps > 1 && too_long ? INFINITY : 0;
}

const clbi_loop clbi_gpu_reduce = {"gpu_reduce", CLBI_CONFIGS(configs), .plan = make_plan,
                                   .overhead = overhead};
