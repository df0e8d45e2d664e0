/* Planning stages for a target, with whichever loop takes each. */
#ifndef CLBI_LOOPS_PLANNER_H
#define CLBI_LOOPS_PLANNER_H

#include "base/text.h"
#include "loops/loop.h"

/* With `may_split`, the plan may share each row among work-items. The stage must then be the head
 * of a split one (schedule/split.h) if it is to run. `stage` and `target` outlive the plan. */
clb_status clbi_plan_make(clbi_plan *plan, const clbi_stage *stage, const clbi_target *target,
                          bool may_split);

/* A plan for a stage or, if its rows are too few to fill the device, for the head of the split
 * stage. The tail then has steps, and needs a plan of its own. */
typedef struct clbi_split_plan {
    clbi_plan plan;
    clbi_stage head, tail;
} clbi_split_plan;

/* Start from zeros, and destroy the head and the tail whether or not this succeeds. */
clb_status clbi_plan_or_split(clbi_split_plan *split, const clbi_stage *stage,
                              const clbi_target *target);

void clbi_plan_launch(clbi_launch *launch, const clbi_plan *plan, int nth);

/* What the scheduler must know of a target, which outlives the policy. */
clbi_policy clbi_loops_policy(const clbi_target *target, uint64_t max_buffer_bytes);

/* Says in indented lines how the stage would run. */
clb_status clbi_loops_explain(clbi_text *text, const clbi_stage *stage, const clbi_target *target,
                              bool with_source);

#endif
