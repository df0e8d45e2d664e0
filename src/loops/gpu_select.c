/* The GPU-shaped loop for selections: sorts that store only a few places of each row's order. Its
 * unit of work is a part of a row. `batch` is the most passes that a row can need, `chunk` the
 * number of the launch, and `part_stride` the places that are stored of each row. */
#include "base/arithmetic.h"
#include "loops/common/gpu.h"
#include "loops/loop.h"

typedef struct config {
    int group_size;
    int loads; /* that a work-item has in flight */
} config;

static const config configs[] = {{256, 4}, {256, 8}};

enum {
    DIGITS = 256,
    MOST_CANDIDATES = 1024,
    LONGEST_PART = 1 << 16,
    SHORTEST_PART = 1 << 13,
    GROUPS_PER_UNIT = 4
};

/* A key's bytes, and then those of its place. */
static int64_t count_passes(const clbi_plan *plan)
{
    int64_t passes = clbi_plan_element_bytes(plan, 0);
    for (int64_t rest = plan->work.depth - 1; rest > 0; rest /= DIGITS)
        passes++;
    return passes;
}

/* The work-groups of a row add their counts and their candidates to a temporary. One launch clears
 * it, one makes each pass, one gathers the candidates, and one puts those in order. */
static void share_rows(clbi_plan *plan)
{
    clbi_work *work = &plan->work;
    const int64_t share =
        work->count * work->depth / (GROUPS_PER_UNIT * plan->target->compute_units);
    work->part_depth =
        clbi_round_up(clbi_min(clbi_max(share, SHORTEST_PART), LONGEST_PART), SHORTEST_PART);
    work->parts = clbi_ceil_div(work->depth, work->part_depth);
    plan->nlaunches = (int)work->batch + 3;
    const int64_t words = work->count * (work->batch * DIGITS + 1 + MOST_CANDIDATES);
    plan->temporary_bytes[plan->ntemporaries++] = (size_t)words * sizeof(uint32_t);
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    const clbi_stage *stage = plan->stage;
    if (!clbi_stage_selects(stage))
        return false;
    clbi_work *work = &plan->work;
    clbi_gpu_size_group(plan, c->group_size, 0);
    plan->vector_dim = plan->kept;
    clbi_plan_set_vector_strides(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    work->count = clbi_plan_count(plan, 0, plan->kept);
    work->depth = work->part_depth = plan->size[plan->kept];
    work->batch = count_passes(plan);
    work->part_stride = clbi_stage_sorted_places(stage);
    if (work->depth > LONGEST_PART)
        share_rows(plan);
    plan->groups = work->count * work->parts;
    clbi_plan_define(plan, "KEY_BYTES", clbi_plan_element_bytes(plan, 0));
    clbi_plan_define(plan, "LOADS", c->loads);
    clbi_plan_define(plan, "MOST_CANDIDATES", MOST_CANDIDATES);
    clbi_plan_define(plan, "SHARES_ROWS", work->parts > 1);
    clbi_plan_define(plan, "BY_RANK", stage->steps[stage->nsteps - 2].noperands > 1);
    return true;
}

static void launch(clbi_launch *launch, const clbi_plan *plan, int nth)
{
    launch->work.chunk = nth;
    if (plan->ntemporaries > 0)
        launch->buffers[launch->nbuffers++] = (uint8_t)plan->stage->noperands;
    if (nth == 0 || nth == plan->nlaunches - 1) {
        launch->work.parts = 1;
        launch->groups = plan->work.count;
    }
}

static bool suits(const void *chosen, const clbi_target *target)
{
    (void)chosen;
    return target->local_memory_bytes >= 16 << 10;
}

static void advise(clbi_policy *policy, const clbi_target *target, const void *chosen)
{
    (void)target, (void)chosen;
    policy->most_selected = MOST_CANDIDATES;
    policy->longest_selection = LONGEST_PART;
}

const clbi_loop clbi_gpu_select = {"gpu_select",      CLBI_CONFIGS(configs), .suits = suits,
                                   .plan = make_plan, .launch = launch,      .advise = advise};
