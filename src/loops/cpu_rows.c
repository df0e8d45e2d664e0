/* The CPU-shaped loop for reductions whose vectors lie along the rows. */
#include "base/arithmetic.h"
#include "loops/common/cpu_reduce.h"
#include "loops/loop.h"
#include "plan/cost.h"
#include "schedule/cost.h"

#include <math.h>

typedef struct config {
    int batch_points; /* in the rows that are swept again together */
} config;

static const config configs[] = {{CLBI_CPU_FIRST_LEVEL / 2}, {2 * CLBI_CPU_FIRST_LEVEL}};

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    if (!plan->stage->inner)
        return false;
    clbi_plan_choose_vector_dim(plan);
    if (plan->vector_dim == 0)
        return false;
    clbi_cpu_start_reduction(plan);

    clbi_work *work = &plan->work;
    const bool short_rows = !plan->is_general && plan->rank == plan->kept + 1 &&
                            work->depth <= (int64_t)CLBI_CPU_PLAIN_VECTORS * plan->width;
    const int64_t line = plan->size[plan->kept];
    const int64_t padded = work->depth / line * clbi_round_up(line, plan->width);
    clbi_plan_sweeps(plan,
                     padded <= CLBI_CPU_SWEEP_BUFFER ? CLBI_REUSE_FROM_SCRATCH : CLBI_RECOMPUTE);
    work->batch = plan->width;
    if (plan->nsweeps > 1)
        work->batch = clbi_min(clbi_max(c->batch_points / padded, 1), plan->width);
    work->chunk = clbi_round_up(clbi_ceil_div(clbi_cpu_share(plan), work->depth),
                                short_rows ? CLBI_CPU_LINE : work->batch);
    clbi_plan_define(plan, "PLAIN_VECTORS", CLBI_CPU_PLAIN_VECTORS);
    /* Short lines, as those of a small image are, would spend more on compensating than on adding.
     */
    enum { FEW_VECTORS = 8 };
    const bool has_short_lines = !plan->is_general && plan->rank > plan->kept + 1 &&
                                 plan->nsweeps == 1 && line <= (int64_t)FEW_VECTORS * plan->width;
    clbi_plan_define(plan, "PLAIN_LINES",
                     has_short_lines ? CLBI_CPU_PLAIN_VECTORS - FEW_VECTORS : 0);
    clbi_cpu_finish_reduction(plan, short_rows);
    return true;
}

/* Long rows that interleave in memory, as those of a few columns do, each fetch all of it in every
 * sweep. A stage of one sweep is split, so that its parts stay in the cache. */
static double refetching_time(const clbi_plan *plan)
{
    enum { CACHE_LINE = 64, CACHED_BYTES = 1 << 20 };
    const clbi_stage *stage = plan->stage;
    double wasted = 0;
    for (size_t k = 0; k < stage->noperands && plan->nsweeps > 1; k++) {
        const double own = (double)clbi_plan_element_bytes(plan, k);
        const double fetched =
            fmin(own * (double)clbi_magnitude(plan->stride[k][plan->vector_dim]), CACHE_LINE);
        if (!clbi_access_is_position(&stage->operands[k]) &&
            !clbi_plan_goes_against_order(plan, k) &&
            fetched * (double)plan->work.depth > CACHED_BYTES)
            wasted += fetched - own;
    }
    return wasted * CLBI_BYTE_TIME * (double)clbi_stage_points(stage);
}

const clbi_loop clbi_cpu_rows = {"cpu_rows", .for_cpu = true, CLBI_CONFIGS(configs),
                                 .plan = make_plan, .overhead = refetching_time};
