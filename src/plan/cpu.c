/* Planning CPU-shaped loops: a few work-items for each core, each walking far in vectors. */
#include "base/arithmetic.h"
#include "plan/dims.h"
#include "plan/families.h"
#include "plan/sweeps.h"

#include <string.h>

enum {
    LEAST_WORK = 1 << 14, /* points, below which waking another core costs more than it saves */
    MOST_WORK = 1 << 20,  /* points, so that a core that falls behind holds up little */
    ITEMS_PER_CORE = 8,
    LINE = 64,          /* elements, so that two work-items never write one cache line */
    FIRST_LEVEL = 4096, /* points that stay in the first-level cache from one sweep to the next */
    LONGEST_PERIOD = 8, /* to compile in */
    MOST_FOLDED = 3,    /* as many as `unfold` in kernels/access/buffers.cl has loops for */
    RUN_BYTES = 32,     /* for each point of a folded run, over all buffered operands */
    TILE_BYTES = 8,     /* and of a tile; both live on a thread's stack */
    MOST_COLUMNS = 2048,
    COLUMN_BYTES = 64 << 10, /* for the totals and the kept values of the columns in hand */
    BRIEF_VECTORS = 32       /* added one after another, with no compensation */
};

/* How many points a work-item takes. */
static int64_t share_of(int64_t points, const clbi_target *target)
{
    const int64_t even = clbi_ceil_div(points, target->compute_units * ITEMS_PER_CORE);
    return clbi_min(clbi_max(even, LEAST_WORK), MOST_WORK);
}

/* The points that a loop stores one after another. */
static int64_t stored_line(const clbi_plan *plan)
{
    if (plan->loop == CLBI_LOOP_CPU_TILES)
        return CLBI_CPU_TILE_COLUMNS;
    return plan->lane_dim > 0 ? plan->size[plan->kept] : clbi_plan_count(plan, 0, plan->folded + 1);
}

/* Outputs should bypass the cache if the pass would push them out again before anyone reads them.
 * But a cache line that is written partly so and partly not is very slow, and a line of points that
 * ends inside a cache line makes one. */
bool clbi_plan_should_bypass(const clbi_plan *plan, const clbi_target *target)
{
    enum { LONG_LINE = 1000 };
    const clbi_stage *stage = plan->stage;
    if (stored_line(plan) % 16 != 0 && stored_line(plan) < LONG_LINE)
        return false;
    double bytes[2] = {0, 0}; /* read and written */
    for (size_t k = 0; k < stage->noperands; k++)
        if (!clbi_access_is_irregular(&stage->operands[k]) &&
            !clbi_access_is_position(&stage->operands[k]))
            bytes[k >= stage->ninputs] += (double)clbi_stage_footprint(stage, k) *
                                          (double)clb_dtype_size(stage->operands[k].dtype);
    const double cache = (double)clbi_min(clbi_max(target->cache_bytes, 4 << 20), 64 << 20);
    return bytes[0] + bytes[1] > 1.25 * cache && bytes[1] >= cache / 4;
}

/* An input is in the cache if it is small and read over and over, or lies just beside an earlier
 * one. */
static bool is_cached(const clbi_plan *plan, size_t k)
{
    enum { SMALL_BYTES = 256 << 10, BESIDE = 16 };
    const clbi_stage *stage = plan->stage;
    const clbi_access *own = &stage->operands[k];
    for (size_t j = 0; j < k; j++)
        if (stage->operands[j].slot == own->slot && plan->operands[j].route == CLBI_ROUTE_DIRECT &&
            clbi_magnitude(stage->operands[j].offset - own->offset) < BESIDE &&
            memcmp(plan->stride[j], plan->stride[k], sizeof *plan->stride) == 0)
            return true;
    bool repeats = false;
    for (int d = 0; d < plan->rank; d++)
        repeats |= plan->stride[k][d] == 0 && plan->size[d] > 1;
    return repeats &&
           clbi_stage_footprint(stage, k) * (int64_t)clb_dtype_size(own->dtype) <= SMALL_BYTES;
}

/* Without reductions */

static bool needs_buffer(const clbi_plan *plan, size_t operand, int folded)
{
    return !clbi_plan_is_linear(plan, operand, folded + 1, plan->stride[operand][0]);
}

/* Whether one run can span the first `folded` dimensions whole and go on along the next. */
static bool can_fold(const clbi_plan *plan, int folded)
{
    if (folded >= plan->rank || folded > MOST_FOLDED ||
        clbi_plan_count(plan, 0, folded) > CLBI_CPU_RUN_BUFFER / 4)
        return false;
    size_t bytes = 0;
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        if (!needs_buffer(plan, k, folded))
            continue;
        if (!clbi_plan_can_buffer(plan, k))
            return false;
        bytes += clb_dtype_size(plan->stage->operands[k].dtype);
    }
    return bytes <= RUN_BYTES;
}

/* A run pays for its start, and again for ends that fall inside a cache line. */
static bool is_good_run(int64_t length)
{
    return length >= LINE && length % 16 == 0;
}

/* A strided line that one run after another reads again is copied once. */
static void buffer_shared_lines(clbi_plan *plan)
{
    enum { FEWEST_RUNS = 8 };
    if (plan->rank == 1 || plan->size[0] > CLBI_CPU_RUN_BUFFER || plan->size[1] < FEWEST_RUNS)
        return;
    size_t bytes = 0;
    for (size_t k = 0; k < plan->stage->ninputs; k++) {
        if (plan->stride[k][1] != 0 || clbi_magnitude(plan->stride[k][0]) <= 1 ||
            !clbi_plan_can_buffer(plan, k))
            continue;
        bytes += clb_dtype_size(plan->stage->operands[k].dtype);
        if (bytes <= RUN_BYTES)
            plan->operands[k].route = CLBI_ROUTE_BUFFERED;
    }
}

static void plan_runs(clbi_plan *plan, const clbi_target *target)
{
    plan->loop = CLBI_LOOP_CPU_RUNS;
    while (!plan->is_general && !is_good_run(clbi_plan_count(plan, 0, plan->folded + 1)) &&
           can_fold(plan, plan->folded + 1) &&
           (plan->folded == 0 || clbi_plan_count(plan, 0, plan->folded + 1) < LINE))
        plan->folded++;
    if (plan->folded == 0 && plan->rank > 1 && !plan->is_general && plan->size[0] < 4 &&
        plan->size[1] > plan->size[0])
        clbi_plan_move_dim(plan, 1, 0); /* scattered whole vectors beat short ones */

    for (size_t k = 0; k < plan->stage->ninputs; k++)
        if (needs_buffer(plan, k, plan->folded))
            plan->operands[k].route = CLBI_ROUTE_BUFFERED;
    if (plan->folded == 0 && !plan->is_general)
        buffer_shared_lines(plan);
    if (plan->folded > 0 && plan->size[0] <= LONGEST_PERIOD)
        plan->period = (int)plan->size[0];

    clbi_work *work = &plan->work;
    const int64_t unit = clbi_plan_count(plan, 0, plan->folded);
    work->count = clbi_plan_count(plan, plan->folded, plan->rank);
    work->batch = plan->folded > 0 ? CLBI_CPU_RUN_BUFFER / unit : work->count;
    if (plan->folded > 0 && work->batch >= 16)
        work->batch -= work->batch % 16;
    work->chunk = clbi_round_up(clbi_ceil_div(share_of(work->count * unit, target), unit), LINE);
}

static void plan_tiles(clbi_plan *plan, const clbi_target *target)
{
    plan->loop = CLBI_LOOP_CPU_TILES;
    clbi_work *work = &plan->work;
    const int64_t points = clbi_plan_count(plan, 0, plan->rank);
    work->extent[0] = plan->size[0];
    work->extent[1] = plan->size[1];
    plan->size[0] = clbi_ceil_div(plan->size[0], CLBI_CPU_TILE_COLUMNS);
    plan->size[1] = clbi_ceil_div(plan->size[1], CLBI_CPU_TILE_LINES);
    work->count = clbi_plan_count(plan, 0, plan->rank);
    work->chunk = clbi_ceil_div(share_of(points, target), points / work->count);
}

/* With reductions */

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
    if (plan->brief && !swept_again && work->depth <= LONGEST_PERIOD / 2)
        plan->period = (int)work->depth;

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

static void plan_reductions(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    clbi_work *work = &plan->work;
    clbi_plan_choose_lane_dim(plan);
    while (prefers_shorter_vectors(plan, target))
        plan->lanes /= 2;
    clbi_plan_set_lane_strides(plan);
    const bool along_rows = plan->lane_dim > 0;
    work->count = clbi_plan_count(plan, 0, plan->kept);
    work->depth = clbi_plan_count(plan, plan->kept, plan->rank);
    plan->brief = !plan->is_general && plan->rank == plan->kept + 1 &&
                  work->depth <= (int64_t)BRIEF_VECTORS * (along_rows ? plan->lanes : 1);
    const int64_t share = share_of(work->count * work->depth, target);
    if (along_rows)
        plan_rows(plan, share);
    else
        plan_columns(plan, share, target);

    const int64_t items = clbi_ceil_div(work->count, work->chunk);
    const int64_t taken = clbi_min(work->count, work->chunk) * work->depth;
    const int64_t wanted = clbi_min(clbi_ceil_div(target->compute_units * ITEMS_PER_CORE, items),
                                    taken / ((int64_t)4 * LEAST_WORK));
    clbi_plan_split(plan, may_split && !plan->brief ? wanted : 1,
                    along_rows ? LINE * plan->lanes : LINE);
}

void clbi_plan_for_cpu(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    plan->wide = true;
    if (plan->stage->inner) {
        plan_reductions(plan, target, may_split);
    } else {
        if (!plan->is_general && clbi_plan_buffer_transposed(plan, TILE_BYTES))
            plan_tiles(plan, target);
        else
            plan_runs(plan, target);
        clbi_plan_set_lane_strides(plan);
        clbi_plan_sweeps(plan, false);
    }
    plan->cost = clbi_plan_lane_cost(plan, plan->lane_dim, plan->size[plan->lane_dim]);
    for (size_t k = 0; k < plan->stage->ninputs; k++) {
        plan->operands[k].is_cached = is_cached(plan, k);
        /* An output moves along the lanes, so it can replace only an input that does. */
        plan->operands[k].is_apart = !plan->stage->inner && plan->size[0] > 1 &&
                                     plan->stride[k][0] == 0 &&
                                     !clbi_access_is_irregular(&plan->stage->operands[k]);
    }
    plan->work.bypass = clbi_plan_should_bypass(plan, target);
    plan->groups = clbi_ceil_div(plan->work.count, plan->work.chunk) * plan->work.parts;
    plan->group_size = 1;
}
