/* The GPU-shaped loop for sorts. */
#include "loops/common/gpu.h"
#include "loops/common/merge_sort.h"

typedef struct config {
    int group_size;
    int keys; /* for each work-item */
} config;

static const config configs[] = {{256, 4}, {256, 8}};

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    if (!clbi_stage_sorts(plan->stage))
        return false;
    clbi_gpu_size_group(plan, c->group_size, c->keys * (int64_t)sizeof(int64_t));
    const int64_t tile = c->keys * plan->group_size;
    clbi_merge_sort_plan(plan, tile, tile);
    plan->wide = plan->target->wide_indices || clbi_plan_element_bytes(plan, 0) > 4 ||
                 plan->work.depth > INT32_MAX / 2;
    clbi_plan_define(plan, "KEYS", c->keys);
    return true;
}

static void advise(clbi_policy *policy, const clbi_target *target, const void *chosen)
{
    (void)target, (void)chosen;
    policy->takes_narrow_keys = policy->fuses_scans = true;
}

const clbi_loop clbi_gpu_sort = {"gpu_sort", CLBI_CONFIGS(configs), .plan = make_plan,
                                 .launch = clbi_merge_sort_launch, .advise = advise};
