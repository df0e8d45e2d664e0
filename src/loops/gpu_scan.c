/* The GPU-shaped loop for scans. */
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
    if (!stage->ordered || stage->nreductions == 0)
        return false;
    /* Work-items share each total, what a sum has lost, and whether a scan restarts. */
    int64_t bytes = 0;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        if (step->kind == CLBI_STEP_SCAN)
            bytes += (int64_t)clb_dtype_size(step->dtype) * (1 + clbi_step_is_float_sum(step)) +
                     (step->noperands > 1);
    clbi_rectangle_plan(plan, c->group_size, bytes);
    clbi_plan_sweeps(plan, CLBI_REUSE_FROM_REGISTERS);
    clbi_plan_define(plan, "SHARES_ROWS", !clbi_stage_scans_sequentially(stage));
    return true;
}

/* Each scan that needs another's outcome adds a loop with barriers, and each such loop doubles the
 * time that PoCL takes to compile the kernel. */
static double overhead(const clbi_plan *plan)
{
    return plan->nreducing > 2 ? INFINITY : 0;
}

const clbi_loop clbi_gpu_scan = {"gpu_scan", CLBI_CONFIGS(configs), .plan = make_plan,
                                 .overhead = overhead};
