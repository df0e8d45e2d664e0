/* The GPU-shaped loop for any stage without rows. Its unit of work is a point. */
#include "base/arithmetic.h"
#include "loops/common/coalescing.h"
#include "loops/common/gpu.h"
#include "loops/loop.h"

typedef struct config {
    int group_size;
    int batch; /* the vectors that a work-item loads at once */
} config;

static const config configs[] = {{256, 4}, {256, 1}, {128, 8}};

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
    const int64_t batch = clbi_gpu_batch(plan, c->batch);
    plan->groups = clbi_ceil_div(plan->work.count, batch * plan->width * plan->group_size);
    clbi_plan_define(plan, "BATCH", batch);
    return true;
}

const clbi_loop clbi_gpu_flat = {"gpu_flat", CLBI_CONFIGS(configs), .plan = make_plan};
