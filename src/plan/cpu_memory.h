/* What the plans of all CPU-shaped loops know of cores and caches. */
#ifndef CLBI_PLAN_CPU_MEMORY_H
#define CLBI_PLAN_CPU_MEMORY_H

#include "plan/plan.h"

enum {
    CLBI_CPU_LEAST_WORK = 1 << 14, /* points, below which waking another core does not pay */
    CLBI_CPU_ITEMS_PER_CORE = 8,
    CLBI_CPU_LINE = 64,       /* elements, so that two work-items never write one cache line */
    CLBI_CPU_LONG_LINE = 1000 /* points, from which the ends of a line hardly matter */
};

/* How many points a work-item takes. */
int64_t clbi_cpu_share(int64_t points, const clbi_target *target);

/* Whether the pass would push its outputs out of the cache before anyone reads them. */
bool clbi_cpu_floods_cache(const clbi_stage *stage, const clbi_target *target);

/* Whether stores can bypass the cache if a loop makes them in lines of so many points. */
bool clbi_cpu_line_may_bypass(const clbi_plan *plan, int64_t points);

/* Sets `is_cached` and `is_apart` for each input. */
void clbi_cpu_classify_inputs(clbi_plan *plan);

#endif
