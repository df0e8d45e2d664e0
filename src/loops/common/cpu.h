/* What the CPU-shaped loops share. They give each core a few work-items, which walk far. */
#ifndef CLBI_LOOPS_COMMON_CPU_H
#define CLBI_LOOPS_COMMON_CPU_H

#include "plan/plan.h"

enum {
    CLBI_CPU_LEAST_WORK = 1 << 14, /* points, below which waking another core does not pay */
    CLBI_CPU_ITEMS_PER_CORE = 8,
    CLBI_CPU_LINE = 64,           /* elements, so that two work-items never write one cache line */
    CLBI_CPU_BUFFERED_BYTES = 32, /* for each point, over all buffers, which are on the stack */
    CLBI_CPU_LONG_LINE = 1000     /* points, from which the ends of a line hardly matter */
};

/* How many points a work-item takes. */
int64_t clbi_cpu_share(const clbi_plan *plan);

/* Whether the pass would push its outputs out of the cache before anyone reads them. */
bool clbi_cpu_floods_cache(const clbi_plan *plan);

/* Whether stores can bypass the cache if a loop makes them in lines of so many points. */
bool clbi_cpu_line_may_bypass(const clbi_plan *plan, int64_t points);

/* Lets a run span the first `folded` dimensions whole and go on along the next. What does not go
 * straight through those is buffered. False if it cannot be. */
bool clbi_cpu_fold(clbi_plan *plan, int folded);

/* Sets the cost, and SHORT_LINES, VECTORS and LIGHT_SWEEPS, once the sweeps are planned. Short
 * lines need no aligning, and their sums no compensation. Whole ones span the vectors'
 * dimension. */
void clbi_cpu_define_lines(clbi_plan *plan, bool are_short, bool are_whole);

/* Sets the launch from plan->work, and what is known of each input. */
void clbi_cpu_finish(clbi_plan *plan);

#endif
