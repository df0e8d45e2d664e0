/* The CPU-shaped loop for scans. Its unit of work is a row or, if vectors lie across the rows, a
 * batch of them. */
#include "base/arithmetic.h"
#include "loops/common/cpu.h"
#include "loops/loop.h"
#include "plan/cost.h"

typedef struct config {
    int most_columns; /* in a batch */
} config;

static const config configs[] = {{1024}, {256}};

/* A CPU reads memory best in long lines, so it takes as many columns as leave every core some. */
static int64_t choose_batch(const clbi_plan *plan, const config *c)
{
    const int64_t planes = clbi_plan_count(plan, 1, plan->kept);
    const int64_t batches = clbi_max(clbi_ceil_div(plan->size[0], c->most_columns),
                                     clbi_ceil_div(plan->target->compute_units, planes));
    return clbi_round_up(clbi_ceil_div(plan->size[0], batches), 16);
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    enum { SHARE = 1 << 15 /* points */ };
    const config *c = chosen;
    if (!plan->stage->ordered)
        return false;
    clbi_plan_choose_vector_dim(plan);
    clbi_plan_set_vector_strides(plan);
    clbi_plan_sweeps(plan, CLBI_REUSE_FROM_REGISTERS);

    clbi_work *work = &plan->work;
    work->batch = plan->vector_dim ? 1 : choose_batch(plan, c);
    work->bypass =
        clbi_cpu_floods_cache(plan) && clbi_cpu_line_may_bypass(plan, plan->size[plan->vector_dim]);
    work->depth = plan->size[plan->kept];
    work->count = clbi_ceil_div(plan->size[0], work->batch) * clbi_plan_count(plan, 1, plan->kept);
    work->chunk = clbi_ceil_div(SHARE, work->depth * work->batch);
    clbi_plan_define(plan, "COLUMNS", plan->vector_dim ? plan->width : c->most_columns);
    clbi_plan_define(plan, "IN_TURN",
                     plan->vector_dim && clbi_stage_scans_sequentially(plan->stage));
    clbi_cpu_finish(plan);
    return true;
}

const clbi_loop clbi_cpu_scan = {"cpu_scan", .for_cpu = true, CLBI_CONFIGS(configs),
                                 .plan = make_plan};
