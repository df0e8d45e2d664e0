/* Planning the CPU-shaped loops for reductions. */
#include "base/arithmetic.h"
#include "plan/cpu_memory.h"
#include "plan/dims.h"
#include "plan/families.h"
#include "plan/sweeps.h"

enum {
    LINE = CLBI_CPU_LINE,
    FIRST_LEVEL = 4096, /* points that stay in the first-level cache from one sweep to the next */
    LONGEST_PERIOD = 4, /* to compile in */
    MOST_COLUMNS = 2048,
    COLUMN_BYTES = 64 << 10, /* for the totals and the kept values of the columns in hand */
    BRIEF_VECTORS = 32       /* added one after another, with no compensation */
};

static void plan_rows(clbi_plan *plan, int64_t share)
{
    clbi_work *work = &plan->work;
    plan->loop = CLBI_LOOP_CPU_ROWS;
    const int64_t line = plan->size[plan->kept];
    const int64_t padded = work->depth / line * clbi_round_up(line, plan->lanes);
    const bool swept_again = plan->stage->nsweeps > 1;
    clbi_plan_sweeps(plan, padded <= CLBI_CPU_SWEEP_BUFFER);
    work->batch =
        swept_again ? clbi_min(clbi_max(FIRST_LEVEL / 2 / padded, 1), plan->lanes) : plan->lanes;
    work->chunk =
        clbi_round_up(clbi_ceil_div(share, work->depth), plan->brief ? LINE : work->batch);
}

static int most_columns(const clbi_plan *plan)
{
    size_t bytes = 0;
    for (size_t s = 0; s < plan->stage->nsteps; s++) {
        const clbi_step *step = &plan->stage->steps[s];
        const size_t copies = (step->kind == CLBI_STEP_REDUCE ? 2 : 0) + plan->steps[s].kept;
        bytes += step->per_row ? copies * clb_dtype_size(step->dtype) : 0;
    }
    int columns = MOST_COLUMNS;
    while (columns > LINE && (size_t)columns * bytes > COLUMN_BYTES)
        columns /= 2;
    return columns;
}

/* Memory reads best in long lines. Columns that are swept again are taken few enough at a time to
 * stay in the cache, if that leaves the lines a fair length. */
static void plan_columns(clbi_plan *plan, int64_t share, const clbi_target *target)
{
    enum { FAIR_LINE = 256 };
    clbi_work *work = &plan->work;
    plan->loop = CLBI_LOOP_CPU_COLUMNS;
    const bool swept_again = plan->stage->nsweeps > 1;
    const int64_t most_cached = CLBI_CPU_SWEEP_BUFFER / work->depth;
    const bool cached = swept_again && most_cached >= LINE;
    clbi_plan_sweeps(plan, cached);
    work->batch = plan->columns = most_columns(plan);
    if (cached) {
        const int64_t best = clbi_min(clbi_max(FIRST_LEVEL / work->depth, FAIR_LINE), most_cached);
        work->batch = clbi_min(work->batch, best - best % LINE);
    }
    if (plan->brief && !swept_again && plan->size[plan->kept] <= LONGEST_PERIOD)
        plan->period = (int)plan->size[plan->kept];

    int64_t least = plan->brief ? LINE : clbi_min(work->batch, clbi_max(plan->size[0], LINE));
    if (swept_again) /* there is no splitting to fall back on */
        least =
            clbi_min(least, clbi_round_up(clbi_ceil_div(work->count, target->compute_units), LINE));
    work->chunk = clbi_round_up(clbi_ceil_div(share, work->depth), least);
}

/* Along a short line, a vector costs more than it gains if it is half empty or takes two registers.
 */
static bool prefers_shorter_vectors(const clbi_plan *plan, const clbi_target *target)
{
    const int64_t size = clbi_plan_planned_size(plan, plan->lane_dim);
    const bool has_two = plan->lanes * clbi_plan_widest_value(plan) > 4 * target->float_lanes;
    return plan->lanes > 4 &&
           (size <= plan->lanes / 2 || (has_two && size < 8 * (int64_t)plan->lanes));
}

void clbi_plan_cpu_rows(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    clbi_work *work = &plan->work;
    clbi_plan_choose_lane_dim(plan);
    while (prefers_shorter_vectors(plan, target))
        plan->lanes /= 2;
    clbi_plan_set_lane_strides(plan);
    const bool along_rows = plan->lane_dim > 0;
    work->count = clbi_plan_count(plan, 0, plan->kept);
    work->depth = clbi_plan_count(plan, plan->kept, plan->rank);
    const bool takes_windows = !along_rows && plan->stage->nsweeps == 1;
    plan->brief = !plan->is_general && plan->rank <= plan->kept + (takes_windows ? 2 : 1) &&
                  work->depth <= (int64_t)BRIEF_VECTORS * (along_rows ? plan->lanes : 1);
    const int64_t share = clbi_cpu_share(work->count * work->depth, target);
    if (along_rows)
        plan_rows(plan, share);
    else
        plan_columns(plan, share, target);

    const int64_t items = clbi_ceil_div(work->count, work->chunk);
    const int64_t taken = clbi_min(work->count, work->chunk) * work->depth;
    const int64_t wanted =
        clbi_min(clbi_ceil_div(target->compute_units * CLBI_CPU_ITEMS_PER_CORE, items),
                 taken / ((int64_t)4 * CLBI_CPU_LEAST_WORK));
    clbi_plan_split(plan, may_split && !plan->brief ? wanted : 1,
                    along_rows ? LINE * plan->lanes : LINE);
    work->bypass = clbi_cpu_floods_cache(plan->stage, target) &&
                   clbi_cpu_line_may_bypass(plan, plan->size[plan->lane_dim]);
}
