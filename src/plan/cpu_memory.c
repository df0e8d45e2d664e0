/* Shares of work, and what is in the cache. */
#include "plan/cpu_memory.h"

#include "base/arithmetic.h"

#include <string.h>

int64_t clbi_cpu_share(int64_t points, const clbi_target *target)
{
    enum { MOST_WORK = 1 << 20 }; /* so that a core that falls behind holds up little */
    const int64_t even = clbi_ceil_div(points, target->compute_units * CLBI_CPU_ITEMS_PER_CORE);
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

bool clbi_cpu_floods_cache(const clbi_stage *stage, const clbi_target *target)
{
    const double cache = (double)clbi_min(clbi_max(target->cache_bytes, 4 << 20), 64 << 20);
    const double written = bytes_of(stage, stage->ninputs, stage->noperands);
    return written >= cache / 4 && bytes_of(stage, 0, stage->ninputs) + written > 1.25 * cache;
}

/* A line that ends inside a cache line must store that one through the cache, which holds up the
 * stores around it. */
bool clbi_cpu_line_may_bypass(const clbi_plan *plan, int64_t points)
{
    const clbi_stage *stage = plan->stage;
    bool is_even = points % plan->lanes == 0;
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        is_even &= points * (int64_t)clb_dtype_size(stage->operands[k].dtype) % 64 == 0;
    return is_even || points >= CLBI_CPU_LONG_LINE;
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

void clbi_cpu_classify_inputs(clbi_plan *plan)
{
    for (size_t k = 0; k < plan->stage->ninputs; k++) {
        plan->operands[k].is_cached = is_cached(plan, k);
        /* An output moves along the lanes, so it can replace only an input that does. */
        plan->operands[k].is_apart = plan->kept == plan->rank && plan->size[0] > 1 &&
                                     plan->stride[k][0] == 0 &&
                                     !clbi_access_is_irregular(&plan->stage->operands[k]);
    }
}
