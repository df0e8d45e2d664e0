/* Fragments: the steps of a stage in sets, which a loop runs at different times, and with their
 * vectors along different dimensions. In such a plan, bit k of a step's `runs` stands for fragment
 * k.
 */
#ifndef CLBI_PLAN_FRAGMENT_H
#define CLBI_PLAN_FRAGMENT_H

#include "plan/plan.h"

/* Adds the fragment that runs the `wanted` steps and all that they need, except for reductions,
 * dots and the `given` steps, whose values it finds in place. It overwrites `wanted`. `given` may
 * be NULL. */
void clbi_plan_add_fragment(clbi_plan *plan, clbi_fragment fragment, bool *wanted,
                            const bool *given);

/* One fragment as a stage without rows, in which only its steps run. */
typedef struct clbi_fragment_plan {
    clbi_plan plan;
    clbi_stage stage;
    clbi_step steps[CLBI_MAX_STAGE_STEPS];
} clbi_fragment_plan;

void clbi_plan_fragment(clbi_fragment_plan *fragment, const clbi_plan *plan, int nth);

#endif
