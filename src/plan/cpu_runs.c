/* Planning the CPU-shaped loops for stages without reductions. Costs are in instructions for each
 * point, roughly. */
#include "base/arithmetic.h"
#include "plan/cpu_memory.h"
#include "plan/dims.h"
#include "plan/families.h"
#include "plan/sweeps.h"

#include <math.h>

enum {
    LONGEST_PERIOD = 8, /* to compile in */
    MOST_FOLDED = 3,    /* as many as `unfold` in kernels/access/buffers.cl has loops for */
    BUFFER_BYTES = 32   /* for each point, over all buffered operands, which live on the stack */
};

static int64_t element_bytes(const clbi_plan *plan, size_t k)
{
    return (int64_t)clb_dtype_size(plan->stage->operands[k].dtype);
}

static bool is_buffered(const clbi_plan *plan, size_t k)
{
    return plan->operands[k].route == CLBI_ROUTE_BUFFERED;
}

static int64_t buffered_bytes(const clbi_plan *plan)
{
    int64_t bytes = 0;
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        bytes += is_buffered(plan, k) ? element_bytes(plan, k) : 0;
    return bytes;
}

/* Lets a run span the first `folded` dimensions whole and go on along the next. What does not go
 * straight through those is buffered. False if it cannot be. */
static bool fold(clbi_plan *plan, int folded)
{
    bool is_possible = folded < plan->rank && folded <= MOST_FOLDED;
    plan->folded = folded;
    for (size_t k = 0; k < plan->stage->noperands && is_possible; k++) {
        const bool is_straight = clbi_plan_is_linear(plan, k, folded + 1, plan->stride[k][0]);
        plan->operands[k].route = is_straight ? CLBI_ROUTE_DIRECT : CLBI_ROUTE_BUFFERED;
        is_possible = is_straight || clbi_plan_can_buffer(plan, k);
    }
    return is_possible && buffered_bytes(plan) <= BUFFER_BYTES;
}

/* Runs */

/* How many steps a folded run takes along its last dimension. */
static int64_t units_in_run(const clbi_plan *plan)
{
    const int64_t units = CLBI_CPU_RUN_BUFFER / clbi_plan_count(plan, 0, plan->folded);
    return units < 16 ? units : units - units % 16;
}

static int64_t run_length(const clbi_plan *plan)
{
    if (plan->folded == 0)
        return plan->size[0];
    return clbi_plan_count(plan, 0, plan->folded) *
           clbi_min(units_in_run(plan), plan->size[plan->folded]);
}

/* How many runs in a row find an operand's buffer as they need it. */
static int64_t runs_for_each_fill(const clbi_plan *plan, size_t k)
{
    int64_t runs = clbi_ceil_div(plan->size[plan->folded], units_in_run(plan));
    if (runs > 1 && plan->stride[k][plan->folded] != 0)
        return 1;
    for (int d = plan->folded + 1; d < plan->rank && plan->stride[k][d] == 0; d++)
        runs *= plan->size[d];
    return runs;
}

/* A large operand counts twice, as memory then only reads for a while, and then only writes. */
static double filling_cost(const clbi_plan *plan, size_t k)
{
    enum { LINE_START = 4 };
    const int64_t size = plan->size[0], stride = plan->stride[k][0];
    const int64_t copies = stride == 0 || stride == 1 ? clbi_ceil_div(size, plan->lanes) : size;
    double cost = (double)(LINE_START + 2 * copies) / (double)size;
    if (stride != 1 && plan->stride[k][1] == 1 && size <= LONGEST_PERIOD)
        cost = (double)(stride == 0 ? 2 : size + 1) / plan->lanes;
    if (stride == 1 && 2 * clbi_stage_footprint(plan->stage, k) > clbi_stage_points(plan->stage))
        cost *= 2;
    return cost / (double)runs_for_each_fill(plan, k);
}

static double cost_of_runs(const clbi_plan *plan, bool floods_cache)
{
    const double fetching_outputs = 0.4;
    double cost = clbi_plan_lane_cost(plan, 0, run_length(plan));
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        cost += is_buffered(plan, k) ? filling_cost(plan, k) : 0;
    if (floods_cache && !clbi_cpu_line_may_bypass(plan, run_length(plan)))
        cost += fetching_outputs;
    return cost;
}

static bool try_runs(clbi_plan *plan, int folded)
{
    plan->brief = folded == 0 && plan->rank > 1 && plan->size[0] < CLBI_CPU_LONG_LINE;
    return fold(plan, folded) && clbi_plan_count(plan, 0, folded) <= CLBI_CPU_RUN_BUFFER / 4;
}

/* A strided line that one run after another reads again is copied once. */
static void buffer_shared_lines(clbi_plan *plan)
{
    enum { FEWEST_RUNS = 8 };
    if (plan->rank == 1 || plan->size[0] > CLBI_CPU_RUN_BUFFER || plan->size[1] < FEWEST_RUNS)
        return;
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        if (plan->stride[k][1] == 0 && clbi_magnitude(plan->stride[k][0]) > 1 &&
            clbi_plan_can_buffer(plan, k) &&
            buffered_bytes(plan) + element_bytes(plan, k) <= BUFFER_BYTES)
            plan->operands[k].route = CLBI_ROUTE_BUFFERED;
}

static void choose_runs(clbi_plan *plan, bool floods_cache)
{
    int best = 0, folded = 0;
    for (double least = INFINITY; try_runs(plan, folded); folded++) {
        const double cost = cost_of_runs(plan, floods_cache);
        if (cost < 0.9 * least) {
            least = cost;
            best = folded;
        }
    }
    const bool cannot_fold = folded == 1 && plan->rank > 1;
    if (cannot_fold && plan->size[0] < 4 && plan->size[1] > plan->size[0])
        clbi_plan_move_dim(plan, 1, 0); /* scattered whole vectors beat short ones */
    (void)try_runs(plan, best);
    if (best == 0)
        buffer_shared_lines(plan);
    else if (plan->size[0] <= LONGEST_PERIOD)
        plan->period = (int)plan->size[0];
}

static void plan_runs(clbi_plan *plan, const clbi_target *target, bool floods_cache)
{
    plan->loop = CLBI_LOOP_CPU_RUNS;
    if (plan->is_general)
        (void)try_runs(plan, 0);
    else
        choose_runs(plan, floods_cache);
    clbi_work *work = &plan->work;
    const int whole = plan->brief ? 1 : plan->folded;
    const int64_t unit = clbi_plan_count(plan, 0, whole);
    work->count = clbi_plan_count(plan, whole, plan->rank);
    work->batch = plan->folded > 0 ? units_in_run(plan) : work->count;
    work->chunk = clbi_round_up(clbi_ceil_div(clbi_cpu_share(work->count * unit, target), unit),
                                CLBI_CPU_LINE);
    work->bypass = floods_cache && clbi_cpu_line_may_bypass(plan, run_length(plan));
}

/* Tiles */

static bool is_transposed(const clbi_plan *plan, size_t k, int dim)
{
    const int64_t *stride = plan->stride[k];
    return clbi_plan_can_buffer(plan, k) && stride[dim] != 0 &&
           clbi_magnitude(stride[dim]) <= CLBI_MAX_INTERLEAVED &&
           clbi_magnitude(stride[0]) > CLBI_MAX_INTERLEAVED;
}

/* Folds dimensions below `dim` until a tile is wide, and buffers what is transposed along `dim`. */
static bool try_tiles(clbi_plan *plan, int dim)
{
    enum { SIDE = 16, WIDE = 128 };
    int folded = 0;
    while (folded + 1 < dim && clbi_plan_count(plan, 0, folded + 1) < WIDE &&
           fold(plan, folded + 1))
        folded++;
    (void)fold(plan, folded);
    const int64_t columns = clbi_plan_count(plan, 0, folded + 1);
    bool found = false;
    for (size_t k = 0; k < plan->stage->ninputs; k++) {
        if (!is_transposed(plan, k, dim) ||
            buffered_bytes(plan) + element_bytes(plan, k) > BUFFER_BYTES)
            continue;
        plan->operands[k].route = CLBI_ROUTE_BUFFERED;
        found = true;
    }
    return found && columns >= SIDE && columns * plan->size[dim] >= (int64_t)SIDE * SIDE;
}

/* The size of each of the fewest equal pieces that are at most `most`, where that is a multiple. */
static int64_t even_piece(int64_t size, int64_t most, int64_t multiple)
{
    multiple = most < multiple ? 1 : multiple;
    const int64_t pieces = clbi_ceil_div(size, most - most % multiple);
    return clbi_round_up(clbi_ceil_div(size, pieces), multiple);
}

/* A tile has `depth` lines, each a run of `batch` steps. One with few lines is the wider. */
static void plan_tiles(clbi_plan *plan, const clbi_target *target, bool floods_cache)
{
    enum { MOST_LINES = 128, USUAL_COLUMNS = 256, USUAL_BYTES = 8, SQUARE = 8 };
    clbi_work *work = &plan->work;
    plan->loop = CLBI_LOOP_CPU_TILES;
    const int64_t unit = clbi_plan_count(plan, 0, plan->folded);
    const int64_t units = plan->size[plan->folded], lines = plan->size[plan->folded + 1];
    const int64_t most_lines = MOST_LINES / clbi_ceil_div(buffered_bytes(plan), USUAL_BYTES);
    plan->columns = (int)most_lines * (USUAL_COLUMNS + CLBI_CPU_TILE_PADDING);
    work->depth = even_piece(lines, most_lines, SQUARE);
    const int64_t columns =
        clbi_min(plan->columns / work->depth - CLBI_CPU_TILE_PADDING, CLBI_CPU_TILE_COLUMNS);
    work->batch = even_piece(units, columns / unit, CLBI_CPU_LINE);
    plan->brief = unit * units < USUAL_COLUMNS;

    work->count = clbi_ceil_div(units, work->batch) * clbi_ceil_div(lines, work->depth) *
                  clbi_plan_count(plan, plan->folded + 2, plan->rank);
    const int64_t points = clbi_plan_count(plan, 0, plan->rank);
    work->chunk = clbi_ceil_div(clbi_cpu_share(points, target), points / work->count);
    work->bypass = floods_cache && (!plan->brief || clbi_cpu_line_may_bypass(plan, unit * units));
}

void clbi_plan_cpu_runs(clbi_plan *plan, const clbi_target *target)
{
    const bool floods_cache = clbi_cpu_floods_cache(plan->stage, target);
    int dim = plan->is_general ? plan->rank : 1;
    while (dim < plan->rank && !try_tiles(plan, dim))
        dim++;
    if (dim < plan->rank) {
        clbi_plan_move_dim(plan, dim, plan->folded + 1);
        plan_tiles(plan, target, floods_cache);
    } else {
        plan_runs(plan, target, floods_cache);
    }
    clbi_plan_set_lane_strides(plan);
    clbi_plan_sweeps(plan, false);
}
