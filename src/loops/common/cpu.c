/* A CPU's shares of work, and what is in its cache. */
#include "loops/common/cpu.h"

#include "base/arithmetic.h"
#include "plan/cost.h"
#include "plan/dims.h"
#include "schedule/cost.h"

#include <string.h>

int64_t clbi_cpu_share(const clbi_plan *plan)
{
    enum { MOST_WORK = 1 << 20 }; /* so that a core that falls behind holds up little */
    const int64_t even = clbi_ceil_div(clbi_stage_points(plan->stage),
                                       plan->target->compute_units * CLBI_CPU_ITEMS_PER_CORE);
    return clbi_min(clbi_max(even, CLBI_CPU_LEAST_WORK), MOST_WORK);
}

/* The bytes of operands [first, last). Views of one tensor, as in a stencil, count once. */
static double bytes_of(const clbi_stage *stage, size_t first, size_t last)
{
    double bytes = 0;
    for (size_t k = first; k < last; k++) {
        const clbi_access *access = &stage->operands[k];
        bool counts = !clbi_access_is_irregular(access) && !clbi_access_is_position(access);
        for (size_t j = first; j < k; j++)
            counts &= stage->operands[j].slot != access->slot;
        if (counts)
            bytes += (double)clbi_stage_footprint(stage, k) * (double)clb_dtype_size(access->dtype);
    }
    return bytes;
}

bool clbi_cpu_floods_cache(const clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    const double cache = (double)plan->target->cache_bytes;
    const double written = bytes_of(stage, stage->ninputs, stage->noperands);
    return written >= cache / 4 && bytes_of(stage, 0, stage->ninputs) + written > 1.25 * cache;
}

/* A line that ends inside a cache line must store that one through the cache, which holds up the
 * stores around it. */
bool clbi_cpu_line_may_bypass(const clbi_plan *plan, int64_t points)
{
    const clbi_stage *stage = plan->stage;
    bool is_even = points % plan->width == 0;
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        is_even &= points * (int64_t)clb_dtype_size(stage->operands[k].dtype) % 64 == 0;
    return is_even || points >= CLBI_CPU_LONG_LINE;
}

bool clbi_cpu_fold(clbi_plan *plan, int folded)
{
    enum { MOST_FOLDED = 3 }; /* as many as `unfold` in kernels/access/buffers.cl has loops for */
    bool is_possible = folded < plan->rank && folded <= MOST_FOLDED;
    for (size_t k = 0; k < plan->stage->noperands && is_possible; k++) {
        const bool is_straight = clbi_plan_is_linear(plan, k, folded + 1, plan->stride[k][0]);
        plan->operands[k].route = is_straight ? CLBI_ROUTE_DIRECT : CLBI_ROUTE_BUFFERED;
        is_possible = is_straight || clbi_plan_can_buffer(plan, k);
    }
    return is_possible && clbi_plan_buffered_bytes(plan) <= CLBI_CPU_BUFFERED_BYTES;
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

static void classify_inputs(clbi_plan *plan)
{
    for (size_t k = 0; k < plan->stage->ninputs; k++) {
        plan->operands[k].is_cached = is_cached(plan, k);
        /* An output moves along the vectors, so it can replace only an input that does. */
        plan->operands[k].is_restrict = plan->kept == plan->rank && plan->size[0] > 1 &&
                                        plan->stride[k][0] == 0 &&
                                        !clbi_access_is_irregular(&plan->stage->operands[k]);
    }
}

/* Whether a sweep's code is short enough to repeat in an unrolled loop. */
static bool is_light(const clbi_plan *plan, int sweep)
{
    enum { MOST_TIME = 12 };
    const clbi_stage *stage = plan->stage;
    int time = 0;
    for (size_t s = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        if (step->kind == CLBI_STEP_REDUCE)
            time += plan->steps[s].sweep == sweep;
        else if (!step->per_row && plan->steps[s].runs >> sweep & 1)
            time += clbi_step_time(stage, step) > 2 ? MOST_TIME : 1;
    }
    return time <= MOST_TIME;
}

void clbi_cpu_define_lines(clbi_plan *plan, bool are_short, bool are_whole)
{
    /* A loop over one or two vectors would cost more than they do. */
    const int64_t vectors = clbi_ceil_div(plan->size[plan->vector_dim], plan->width);
    const bool are_tiny = are_short && are_whole && !plan->is_general && vectors <= 2;
    clbi_plan_define(plan, "SHORT_LINES", are_short);
    clbi_plan_define(plan, "VECTORS", are_tiny ? vectors : 0);
    int light = 0;
    for (int sweep = 0; sweep < plan->nsweeps; sweep++)
        light |= is_light(plan, sweep) << sweep;
    clbi_plan_define(plan, "LIGHT_SWEEPS", light);
    plan->cost =
        clbi_plan_point_cost(plan, plan->vector_dim, plan->size[plan->vector_dim], are_short);
}

void clbi_cpu_finish(clbi_plan *plan)
{
    if (!plan->is_contraction)
        classify_inputs(plan);
    plan->wide = true;
    plan->groups = clbi_ceil_div(plan->work.count, plan->work.chunk) * plan->work.parts;
    plan->group_size = 1;
}
