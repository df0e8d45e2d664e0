/* The CPU-shaped loop for reductions whose vectors lie across the rows. It takes any reduction. */
#include "base/arithmetic.h"
#include "loops/common/cpu_reduce.h"
#include "loops/loop.h"

typedef struct config {
    int most_columns; /* in a batch */
    int band;         /* the lines whose sum stays in a register */
} config;

static const config configs[] = {{2048, 4}, {512, 8}};

enum {
    LINE = CLBI_CPU_LINE,
    LONGEST_PERIOD = 4,     /* to compile in */
    BATCH_BYTES = 96 << 10, /* for the totals and the kept values of a batch */
    FAIR_LINE = 256
};

static int most_columns(const clbi_plan *plan, const config *c)
{
    size_t bytes = 0;
    for (size_t s = 0; s < plan->stage->nsteps; s++) {
        const clbi_step *step = &plan->stage->steps[s];
        const size_t copies = (step->kind == CLBI_STEP_REDUCE ? 3 : 0) + plan->steps[s].kept;
        bytes += step->per_row ? copies * clb_dtype_size(step->dtype) : 0;
    }
    int columns = c->most_columns;
    while (columns > LINE && (size_t)columns * bytes > BATCH_BYTES)
        columns /= 2;
    return columns;
}

/* Memory reads best in long lines. Columns that are swept again are taken few enough at a time to
 * stay in the cache, if that leaves the lines a fair length. */
static void choose_batch(clbi_plan *plan, const config *c)
{
    clbi_work *work = &plan->work;
    const int64_t most_cached = CLBI_CPU_SWEEP_BUFFER / work->depth;
    const bool cached = plan->stage->nsweeps > 1 && most_cached >= LINE;
    clbi_plan_sweeps(plan, cached ? CLBI_REUSE_FROM_SCRATCH : CLBI_RECOMPUTE);
    work->batch = most_columns(plan, c);
    clbi_plan_define(plan, "COLUMNS", work->batch);
    if (cached) {
        const int64_t best =
            clbi_min(clbi_max(CLBI_CPU_FIRST_LEVEL / work->depth, FAIR_LINE), most_cached);
        work->batch = clbi_min(work->batch, best - best % LINE);
    }
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    if (!plan->stage->inner)
        return false;
    clbi_cpu_start_reduction(plan);
    choose_batch(plan, c);

    /* Short rows that are swept once may have two dimensions, as the windows of an image do. */
    clbi_work *work = &plan->work;
    const bool swept_again = plan->nsweeps > 1;
    const bool short_rows = !plan->is_general && plan->rank <= plan->kept + (swept_again ? 1 : 2) &&
                            work->depth <= CLBI_CPU_PLAIN_VECTORS;
    int64_t least = short_rows ? LINE : clbi_min(work->batch, clbi_max(plan->size[0], LINE));
    if (swept_again) /* there is no splitting to fall back on */
        least = clbi_min(
            least, clbi_round_up(clbi_ceil_div(work->count, plan->target->compute_units), LINE));
    work->chunk = clbi_round_up(clbi_ceil_div(clbi_cpu_share(plan), work->depth), least);

    if (short_rows && !swept_again) /* it keeps no totals in memory */
        work->batch = work->chunk;

    const bool is_periodic = short_rows && !swept_again && plan->size[plan->kept] <= LONGEST_PERIOD;
    clbi_plan_define(plan, "PERIOD", is_periodic ? plan->size[plan->kept] : 0);
    clbi_plan_define(plan, "BAND", c->band);
    clbi_cpu_finish_reduction(plan, short_rows);
    return true;
}

const clbi_loop clbi_cpu_columns = {"cpu_columns", .for_cpu = true, CLBI_CONFIGS(configs),
                                    .plan = make_plan};
