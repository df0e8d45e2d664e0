/* Finding the sweeps that have no other work than online sums. */
#include "plan/online.h"

static bool recognise(clbi_online_sum *found, const clbi_plan *plan, int s)
{
    return clbi_stage_find_online_sum(found, plan->stage, s) &&
           plan->steps[found->value].runs >> (plan->steps[s].sweep - 1) & 1;
}

static bool is_all_online(clbi_plan *plan, int sweep)
{
    const clbi_stage *stage = plan->stage;
    int count = plan->nonline;
    for (int s = 0; s < (int)stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        if (step->kind == CLBI_STEP_STORE && !step->per_row && plan->steps[s].runs >> sweep & 1)
            return false;
        if (step->kind == CLBI_STEP_REDUCE && plan->steps[s].sweep == sweep &&
            !recognise(&plan->online[count++], plan, s))
            return false;
    }
    plan->nonline = count;
    return true;
}

unsigned clbi_plan_find_online_sums(clbi_plan *plan)
{
    unsigned skipped = 0;
    for (int sweep = 1; sweep < plan->nreducing; sweep++)
        if (!(skipped >> (sweep - 1) & 1) && is_all_online(plan, sweep))
            skipped |= 1U << sweep;
    return skipped;
}
