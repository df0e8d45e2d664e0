/* The GPU-shaped loop for scans. */
#include "loops/common/coalescing.h"
#include "loops/common/gpu_rectangle.h"
#include "loops/loop.h"

enum { MOST_WIDE_OPERANDS = 6 };

typedef struct config {
    int group_size;
    int batch; /* the vectors that a work-item loads at once */
} config;

static const config configs[] = {{256, 4}, {128, 2}};

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    const clbi_stage *stage = plan->stage;
    if (!stage->ordered || stage->nreductions == 0)
        return false;
    /* Work-items share each total, and whether a scan restarts, in two places. */
    clbi_rectangle wanted = {c->group_size, .batch = c->batch};
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        if (step->kind == CLBI_STEP_SCAN)
            wanted.bytes_for_row +=
                2 * ((int64_t)clb_dtype_size(step->dtype) + (step->noperands > 1));
    clbi_gpu_choose_arrangement(plan);
    /* Each striped element keeps an offset for each operand, and Intel's registers run out. */
    if (plan->striped && stage->noperands > MOST_WIDE_OPERANDS)
        plan->width = 2;
    clbi_rectangle_plan(plan, wanted);
    clbi_plan_sweeps(plan, CLBI_REUSE_FROM_REGISTERS);
    /* A striped vector is several loads already. */
    const bool batches =
        !plan->striped && stage->nreductions == 1 && clbi_rectangle_iterations(plan) >= c->batch;
    clbi_plan_define(plan, "BATCH", clbi_gpu_batch(plan, batches ? c->batch : 1));
    return true;
}

const clbi_loop clbi_gpu_scan = {"gpu_scan", CLBI_CONFIGS(configs), .plan = make_plan};
