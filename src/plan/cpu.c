/* Planning CPU-shaped loops: a few work-items for each core, each walking far in vectors. */
#include "base/arithmetic.h"
#include "plan/dims.h"

enum {
    LEAST_WORK = 1 << 14, /* elements, below which waking another core costs more than it saves */
    MOST_WORK = 1 << 20,  /* elements, so that a core that falls behind holds up little */
    ITEMS_PER_CORE = 8,
    LINE = 64,          /* elements, so that two work-items never write one cache line */
    LONGEST_PERIOD = 8, /* to compile in */
    MOST_FOLDED = 3,    /* as many as cpu_runs.cl has loops for */
    BLOCK_BYTES = 32,   /* for each element of a block, over all staged operands */
    TILE_BYTES = 8,     /* and of a tile; both live on a thread's stack */
    BRIEF_VECTORS = 32  /* added one after another, with no compensation */
};

/* How many elements a work-item takes. */
static int64_t share_of(int64_t elements, const clbi_target *target)
{
    const int64_t even = clbi_ceil_div(elements, target->compute_units * ITEMS_PER_CORE);
    return clbi_min(clbi_max(even, LEAST_WORK), MOST_WORK);
}

/* A result should bypass the cache if the pass would push it out again before anyone reads it. */
static bool should_stream(const clbi_plan *plan, const clbi_problem *problem,
                          const clbi_target *target)
{
    const int64_t written =
        clbi_plan_count(plan, 0, plan->form.kept) * problem->operands[plan->ninputs].element_bytes;
    const int64_t cache = clbi_min(clbi_max(target->cache_bytes, 4 << 20), 64 << 20);
    return problem->noutputs == 1 && written >= cache / 4;
}

static bool needs_staging(const clbi_plan *plan, size_t operand, int folded)
{
    return !clbi_plan_is_linear(plan, operand, folded + 1, plan->stride[operand][0]);
}

/* Whether one run can span the first `folded` dimensions whole and go on along the next. */
static bool can_fold(const clbi_plan *plan, const clbi_problem *problem, int folded)
{
    if (folded >= plan->form.rank || folded > MOST_FOLDED ||
        clbi_plan_count(plan, 0, folded) > CLBI_CPU_BLOCK / 4)
        return false;
    int bytes = 0;
    for (size_t i = 0; i < plan->noperands; i++) {
        if (needs_staging(plan, i, folded) && i >= plan->ninputs)
            return false;
        bytes += needs_staging(plan, i, folded) ? problem->operands[i].element_bytes : 0;
    }
    return bytes <= BLOCK_BYTES;
}

/* A run pays for its start, and again for ends that fall inside a cache line. */
static bool is_good_run(int64_t length)
{
    return length >= LINE && length % 16 == 0;
}

static void plan_runs(clbi_plan *plan, const clbi_problem *problem, const clbi_target *target)
{
    clbi_form *form = &plan->form;
    while (!is_good_run(clbi_plan_count(plan, 0, form->folded + 1)) &&
           can_fold(plan, problem, form->folded + 1) &&
           (form->folded == 0 || clbi_plan_count(plan, 0, form->folded + 1) < LINE))
        form->folded++;
    if (form->folded == 0 && form->rank > 1 && plan->size[0] < form->lanes &&
        plan->size[1] > plan->size[0])
        clbi_plan_move_dim(plan, 1, 0); /* scattered whole vectors beat short ones */

    for (size_t i = 0; i < plan->ninputs; i++)
        if (needs_staging(plan, i, form->folded))
            form->operands[i].route = CLBI_ROUTE_STAGED;
    if (form->folded > 0 && plan->size[0] <= LONGEST_PERIOD)
        form->period = (uint8_t)plan->size[0];

    clbi_work *work = &plan->work;
    const int64_t step = clbi_plan_count(plan, 0, form->folded);
    work->count = clbi_plan_count(plan, form->folded, form->rank);
    work->block = form->folded > 0 ? CLBI_CPU_BLOCK / step : work->count;
    if (form->folded > 0 && work->block >= 16)
        work->block -= work->block % 16;
    work->chunk = clbi_round_up(clbi_ceil_div(share_of(work->count * step, target), step), LINE);
}

static void plan_tiles(clbi_plan *plan, const clbi_target *target)
{
    clbi_work *work = &plan->work;
    const int64_t elements = clbi_plan_count(plan, 0, plan->form.rank);
    work->extent[0] = plan->size[0];
    work->extent[1] = plan->size[1];
    plan->size[0] = clbi_ceil_div(plan->size[0], CLBI_CPU_TILE_COLUMNS);
    plan->size[1] = clbi_ceil_div(plan->size[1], CLBI_CPU_TILE_ROWS);
    work->count = clbi_plan_count(plan, 0, plan->form.rank);
    work->chunk = clbi_ceil_div(share_of(elements, target), elements / work->count);
}

/* Sweeps suit totals whose rows are the first dimension, if those fill vectors and fit the cache.
 */
static bool can_sweep(const clbi_plan *plan, const clbi_problem *problem)
{
    bool any = false;
    for (size_t i = 0; i < plan->ninputs; i++) {
        const clbi_plan_operand *input = &problem->operands[i];
        for (int d = 0; d < plan->form.rank && input->is_total; d++)
            if ((plan->stride[i][d] == 0) != (d == 0))
                return false;
        if (clbi_magnitude(plan->stride[i][0]) > 1)
            return false;
        any |= input->is_total;
    }
    /* A sweep adds its blocks of 64 vectors plainly, so their number bounds its error. */
    const int64_t longest =
        clbi_min(CLBI_CPU_LONGEST_SWEEP, (int64_t)BRIEF_VECTORS * 64 * problem->lanes);
    return any && plan->size[0] >= LINE && plan->size[0] <= longest;
}

static void plan_sweeps(clbi_plan *plan, const clbi_target *target)
{
    clbi_work *work = &plan->work;
    work->count = clbi_plan_count(plan, 1, plan->form.rank);
    work->chunk = clbi_ceil_div(share_of(work->count * plan->size[0], target), plan->size[0]);
}

static void plan_reduction(clbi_plan *plan, const clbi_problem *problem, const clbi_target *target)
{
    clbi_form *form = &plan->form;
    clbi_work *work = &plan->work;
    clbi_plan_choose_lane_dim(plan, problem);
    const bool along_rows = form->lane_dim > 0;
    form->loop = along_rows ? CLBI_LOOP_CPU_ROWS : CLBI_LOOP_CPU_COLUMNS;
    work->count = clbi_plan_count(plan, 0, form->kept);
    work->depth = clbi_plan_count(plan, form->kept, form->rank);
    form->brief = form->rank == form->kept + 1 &&
                  work->depth <= (int64_t)BRIEF_VECTORS * (along_rows ? form->lanes : 1);
    if (form->brief && !along_rows && work->depth <= LONGEST_PERIOD / 2)
        form->period = (uint8_t)work->depth;

    /* Columns read best in long runs, so they are split across their depth sooner than rows are. */
    const int64_t share = share_of(work->count * work->depth, target);
    const int64_t least = along_rows || form->brief ? form->lanes : CLBI_CPU_COLUMNS;
    work->chunk = clbi_round_up(clbi_ceil_div(share, work->depth), form->brief ? LINE : least);
    const int64_t items = clbi_ceil_div(work->count, work->chunk);
    const int64_t taken = clbi_min(work->count, work->chunk) * work->depth;
    const int64_t wanted = clbi_min(clbi_ceil_div(target->compute_units * ITEMS_PER_CORE, items),
                                    taken / ((int64_t)4 * LEAST_WORK));
    clbi_plan_split(plan, form->brief ? 1 : wanted, along_rows ? LINE * form->lanes : LINE);
}

void clbi_plan_for_cpu(clbi_plan *plan, const clbi_problem *problem, const clbi_target *target)
{
    plan->form.wide = true;
    plan->work.stream = should_stream(plan, problem, target);
    if (problem->reduces) {
        plan_reduction(plan, problem, target);
    } else if (can_sweep(plan, problem)) {
        plan->form.loop = CLBI_LOOP_CPU_SWEEPS;
        plan_sweeps(plan, target);
    } else if (clbi_plan_stage_transposed(plan, problem, TILE_BYTES)) {
        plan->form.loop = CLBI_LOOP_CPU_TILES;
        plan_tiles(plan, target);
    } else {
        plan->form.loop = CLBI_LOOP_CPU_RUNS;
        plan_runs(plan, problem, target);
    }
    clbi_plan_set_steps(plan);
    plan->groups = clbi_ceil_div(plan->work.count, plan->work.chunk) * plan->work.splits;
    plan->group_size = 1;
}
