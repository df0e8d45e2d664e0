/* The GPU-shaped loop for a store that adds integers into a few bins. Its unit of work is a row,
 * which has bins of its own. See Note [put] in schedule/scatters.c. */
#include "base/arithmetic.h"
#include "loops/common/coalescing.h"
#include "loops/common/gpu.h"
#include "loops/loop.h"

#include <math.h>

typedef struct config {
    int group_size;
} config;

static const config configs[] = {{1024}, {256}};

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    const clbi_stage *stage = plan->stage;
    const clbi_access *bins = stage->operands + clbi_stage_find_bins(stage);
    if (bins == stage->operands + stage->noperands)
        return false;
    clbi_gpu_size_group(plan, c->group_size, 0);
    clbi_gpu_arrange(plan, (clbi_arrangement){4, true, plan->kept, plan->rank, plan->kept});
    clbi_gpu_choose_indices(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    plan->groups = plan->work.count = clbi_plan_count(plan, 0, plan->kept);
    plan->work.depth = clbi_plan_count(plan, plan->kept, plan->rank);
    clbi_plan_define(plan, "BINS", bins->span / plan->groups);
    clbi_plan_define(plan, "WORDS", (int64_t)clb_dtype_size(bins->dtype) / 4);
    return true;
}

/* It does nothing else on the way. */
static double overhead(const clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    return stage->nreductions > 0 || stage->noperands > stage->ninputs + 1 ? INFINITY : 0;
}

/* The bins take half of the local memory at most, so that work-groups can overlap. Each
 * part adds a line of sums for the next stage to read. */
static void advise(clbi_policy *policy, const clbi_target *target, const void *chosen)
{
    enum { MOST_BINS = 4096, ITEMS_PER_UNIT = 2048, MOST_PARTS = 384 };
    const config *c = chosen;
    const int64_t group_size = clbi_min(c->group_size, target->max_group_size);
    const int64_t fitting = target->local_memory_bytes / 2 / (int64_t)sizeof(int64_t);
    policy->most_counters = clbi_power_of_two_from(fitting / 2 + 1, MOST_BINS);
    policy->counting_parts =
        clbi_min(ITEMS_PER_UNIT / group_size * target->compute_units, MOST_PARTS);
}

const clbi_loop clbi_gpu_bins = {"gpu_bins", CLBI_CONFIGS(configs), .plan = make_plan,
                                 .overhead = overhead, .advise = advise};
