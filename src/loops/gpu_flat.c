/* The GPU-shaped loop for any stage without rows. Its unit of work is a point. */
#include "base/arithmetic.h"
#include "loops/common/coalescing.h"
#include "loops/common/gpu.h"
#include "loops/loop.h"

typedef struct config {
    int group_size;
} config;

static const config configs[] = {{256}, {128}};

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    if (plan->kept < plan->rank)
        return false;
    clbi_gpu_size_group(plan, c->group_size, 0);
    clbi_gpu_choose_arrangement(plan);
    clbi_gpu_choose_indices(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    plan->work.count = clbi_plan_count(plan, 0, plan->rank);
    plan->groups = clbi_ceil_div(plan->work.count, plan->width * plan->group_size);
    return true;
}

const clbi_loop clbi_gpu_flat = {"gpu_flat", CLBI_CONFIGS(configs), .plan = make_plan};
