/* The CPU-shaped loop for any stage without rows. Its unit of work is a point of the dimensions
 * that a run does not span whole. Costs are in instructions for each point, roughly. */
#include "base/arithmetic.h"
#include "loops/common/cpu.h"
#include "loops/loop.h"
#include "plan/cost.h"

#include <math.h>

typedef struct config {
    int buffer_length; /* in elements: it should stay in the first-level cache */
} config;

static const config configs[] = {{4096}, {1024}};

enum { LONGEST_PERIOD = 8 }; /* to compile in */

/* One way to cut the points into runs. */
typedef struct runs {
    clbi_plan *plan;
    int buffer_length;
    bool floods_cache;
    int folded; /* how many dimensions a run spans whole */
    bool short_lines;
} runs;

/* How many steps a folded run takes along its last dimension. */
static int64_t units_in_run(const runs *r)
{
    const int64_t units = r->buffer_length / clbi_plan_count(r->plan, 0, r->folded);
    return units < 16 ? units : units - units % 16;
}

static int64_t run_length(const runs *r)
{
    if (r->folded == 0)
        return r->plan->size[0];
    return clbi_plan_count(r->plan, 0, r->folded) *
           clbi_min(units_in_run(r), r->plan->size[r->folded]);
}

/* How many runs in a row find an operand's buffer as they need it. */
static int64_t runs_for_each_fill(const runs *r, size_t k)
{
    const clbi_plan *plan = r->plan;
    int64_t count = clbi_ceil_div(plan->size[r->folded], units_in_run(r));
    if (count > 1 && plan->stride[k][r->folded] != 0)
        return 1;
    for (int d = r->folded + 1; d < plan->rank && plan->stride[k][d] == 0; d++)
        count *= plan->size[d];
    return count;
}

/* A large operand counts twice, as memory then only reads for a while, and then only writes. */
static double filling_cost(const runs *r, size_t k)
{
    enum { LINE_START = 4 };
    const clbi_plan *plan = r->plan;
    const int64_t size = plan->size[0], stride = plan->stride[k][0];
    const int64_t copies = stride == 0 || stride == 1 ? clbi_ceil_div(size, plan->width) : size;
    double cost = (double)(LINE_START + 2 * copies) / (double)size;
    if (stride != 1 && plan->stride[k][1] == 1 && size <= LONGEST_PERIOD)
        cost = (double)(stride == 0 ? 2 : size + 1) / plan->width;
    if (stride == 1 && 2 * clbi_stage_footprint(plan->stage, k) > clbi_stage_points(plan->stage))
        cost *= 2;
    return cost / (double)runs_for_each_fill(r, k);
}

static double cost_of(const runs *r)
{
    const clbi_plan *plan = r->plan;
    const double fetching_outputs = 0.4;
    double cost = clbi_plan_point_cost(plan, 0, run_length(r), r->short_lines);
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        cost += plan->operands[k].route == CLBI_ROUTE_BUFFERED ? filling_cost(r, k) : 0;
    if (r->floods_cache && !clbi_cpu_line_may_bypass(plan, run_length(r)))
        cost += fetching_outputs;
    return cost;
}

static bool try_folding(runs *r, int folded)
{
    clbi_plan *plan = r->plan;
    r->folded = folded;
    r->short_lines = folded == 0 && plan->rank > 1 && plan->size[0] < CLBI_CPU_LONG_LINE;
    return clbi_cpu_fold(plan, folded) && clbi_plan_count(plan, 0, folded) <= r->buffer_length / 4;
}

/* A strided line that one run after another reads again is copied once. */
static void buffer_shared_lines(clbi_plan *plan, int buffer_length)
{
    enum { FEWEST_RUNS = 8 };
    if (plan->rank == 1 || plan->size[0] > buffer_length || plan->size[1] < FEWEST_RUNS)
        return;
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        if (plan->stride[k][1] == 0 && clbi_magnitude(plan->stride[k][0]) > 1 &&
            clbi_plan_can_buffer(plan, k) &&
            clbi_plan_buffered_bytes(plan) + clbi_plan_element_bytes(plan, k) <=
                CLBI_CPU_BUFFERED_BYTES)
            plan->operands[k].route = CLBI_ROUTE_BUFFERED;
}

static void choose_folding(runs *r)
{
    clbi_plan *plan = r->plan;
    int best = 0, folded = 0;
    for (double least = INFINITY; try_folding(r, folded); folded++) {
        const double cost = cost_of(r);
        if (cost < 0.9 * least) {
            least = cost;
            best = folded;
        }
    }
    const bool cannot_fold = folded == 1 && plan->rank > 1;
    if (cannot_fold && plan->size[0] < 4 && plan->size[1] > plan->size[0])
        clbi_plan_move_dim(plan, 1, 0); /* scattered whole vectors beat short ones */
    (void)try_folding(r, best);
    if (best == 0)
        buffer_shared_lines(plan, r->buffer_length);
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    if (plan->kept < plan->rank)
        return false;
    runs r = {plan, c->buffer_length, .floods_cache = clbi_cpu_floods_cache(plan)};
    if (plan->is_general)
        (void)try_folding(&r, 0);
    else
        choose_folding(&r);

    clbi_work *work = &plan->work;
    const int whole = r.short_lines ? 1 : r.folded;
    const int64_t unit = clbi_plan_count(plan, 0, whole);
    work->count = clbi_plan_count(plan, whole, plan->rank);
    work->batch = r.folded > 0 ? units_in_run(&r) : work->count;
    work->chunk = clbi_round_up(clbi_ceil_div(clbi_cpu_share(plan), unit), CLBI_CPU_LINE);
    work->bypass = r.floods_cache && clbi_cpu_line_may_bypass(plan, run_length(&r));

    const bool buffers = clbi_plan_buffered_bytes(plan) > 0;
    const bool is_periodic = r.folded > 0 && plan->size[0] <= LONGEST_PERIOD;
    clbi_plan_define(plan, "FOLDED", r.folded);
    clbi_plan_define(plan, "PERIOD", is_periodic ? plan->size[0] : 0);
    clbi_plan_define(plan, "BUFFER_LENGTH", buffers ? c->buffer_length : 0);
    clbi_plan_set_vector_strides(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    clbi_cpu_define_lines(plan, r.short_lines, true);
    clbi_cpu_finish(plan);
    return true;
}

const clbi_loop clbi_cpu_runs = {"cpu_runs", .for_cpu = true, CLBI_CONFIGS(configs),
                                 .plan = make_plan};
