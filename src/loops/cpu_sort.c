/* The CPU-shaped loop for sorts. */
#include "loops/common/merge_sort.h"

/* Their product keeps a work-item below the 65,535 iterations at which llvmpipe ends its loops. */
typedef struct config {
    int first_run; /* the keys that are sorted by counting */
    int share;     /* the keys that a work-item takes */
} config;

static const config configs[] = {{16, 2048}, {8, 4096}};

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    if (!clbi_stage_sorts(plan->stage))
        return false;
    plan->group_size = 1;
    clbi_merge_sort_plan(plan, c->first_run, c->share);
    return true;
}

const clbi_loop clbi_cpu_sort = {"cpu_sort", .for_cpu = true, CLBI_CONFIGS(configs),
                                 .plan = make_plan, .launch = clbi_merge_sort_launch};
