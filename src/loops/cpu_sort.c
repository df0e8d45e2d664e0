/* The CPU-shaped loop for sorts and selections. Its unit of work is a row. `extent[0]` is the bits
 * of a bucket's number, `part_stride` the places that are stored of each row, and `batch` the phase
 * that a launch runs if rows are shared. */
#include "base/arithmetic.h"
#include "loops/common/cpu.h"
#include "loops/loop.h"

typedef struct config {
    int few;           /* so many items are ordered by comparing all pairs */
    int longest_whole; /* a longer row is dealt into buckets */
} config;

static const config configs[] = {{40, 1 << 15}, {24, 1 << 12}};

enum { MOST_BUCKET_BITS = 11, PHASES = 4, PARTS_PER_CORE = 4, MOST_PARTS = 64 };

static void share_work(clbi_plan *plan, const config *c)
{
    enum { LEAST_KEYS = 1 << 12 };
    clbi_work *work = &plan->work;
    const int64_t wanted = PARTS_PER_CORE * plan->target->compute_units;
    const int64_t shortest =
        clbi_stage_selects(plan->stage) ? c->longest_whole * INT64_C(2) : c->longest_whole / 2;
    const int64_t parts = work->extent[0] == 0 || 2 * work->count >= wanted
                              ? 1
                              : clbi_min(clbi_ceil_div(wanted, work->count), MOST_PARTS);
    work->part_depth =
        clbi_ceil_div(work->depth, clbi_max(clbi_min(parts, work->depth / shortest), 1));
    work->parts = clbi_ceil_div(work->depth, work->part_depth);
    work->chunk = work->parts > 1 ? 1
                                  : clbi_max(clbi_ceil_div(work->count, wanted),
                                             clbi_ceil_div(LEAST_KEYS, work->depth));
    plan->nlaunches = work->parts > 1 ? PHASES : 1;
}

static void add_temporaries(clbi_plan *plan)
{
    const int64_t row_bytes = plan->work.depth * (int64_t)sizeof(int64_t);
    const int64_t tally_bytes = (2 + (1 << MOST_BUCKET_BITS)) * (int64_t)sizeof(int64_t);
    const size_t item_bytes = (size_t)(plan->groups / plan->work.parts * row_bytes);
    plan->temporary_bytes[plan->ntemporaries++] = (size_t)(plan->groups * tally_bytes);
    plan->temporary_bytes[plan->ntemporaries++] = item_bytes;
    if (clbi_stage_selects(plan->stage))
        plan->temporary_bytes[plan->ntemporaries++] = item_bytes;
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    const clbi_stage *stage = plan->stage;
    if (!clbi_stage_sorts(stage))
        return false;
    plan->width = 16;
    plan->vector_dim = plan->kept;
    clbi_plan_set_vector_strides(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    clbi_work *work = &plan->work;
    work->count = clbi_plan_count(plan, 0, plan->kept);
    work->depth = plan->size[plan->kept];
    work->part_stride = clbi_stage_sorted_places(stage);
    work->extent[0] = work->depth > c->longest_whole ? MOST_BUCKET_BITS : 0;
    share_work(plan, c);
    clbi_cpu_finish(plan);
    add_temporaries(plan);
    clbi_plan_define(plan, "KEY_BYTES", clbi_plan_element_bytes(plan, 0));
    clbi_plan_define(plan, "FEW", c->few);
    clbi_plan_define(plan, "MOST_BUCKETS", 1 << MOST_BUCKET_BITS);
    clbi_plan_define(plan, "SELECTS", clbi_stage_selects(stage));
    clbi_plan_define(plan, "BY_RANK", stage->steps[stage->nsteps - 2].noperands > 1);
    return true;
}

/* Where there are no ranks, or the items go straight to the output, any buffer stands in. */
static void launch(clbi_launch *launch, const clbi_plan *plan, int nth)
{
    const uint8_t output = (uint8_t)plan->stage->ninputs, tallies = output + 1;
    launch->work.batch = nth;
    launch->nbuffers = 6;
    launch->buffers[0] = 0;
    launch->buffers[1] = output - 1;
    launch->buffers[2] = output;
    launch->buffers[3] = (uint8_t)(output + plan->ntemporaries);
    launch->buffers[4] = tallies + 1;
    launch->buffers[5] = tallies;
}

static void advise(clbi_policy *policy, const clbi_target *target, const void *chosen)
{
    (void)target, (void)chosen;
    policy->most_selected = 1 << 16; /* one core sorts them */
    policy->longest_selection = 1 << 10;
}

const clbi_loop clbi_cpu_sort = {"cpu_sort",        .for_cpu = true,  CLBI_CONFIGS(configs),
                                 .plan = make_plan, .launch = launch, .advise = advise};
