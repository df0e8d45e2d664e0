/* Planning, from a strided problem to a loop. */
#include "plan/plan.h"

#include "plan/dims.h"

#include <string.h>

void clbi_plan_make(clbi_plan *plan, const clbi_problem *problem, const clbi_target *target)
{
    memset(plan, 0, sizeof *plan);
    plan->ninputs = problem->ninputs;
    plan->noperands = problem->ninputs + problem->noutputs;
    plan->form.lanes = (uint8_t)problem->lanes;
    plan->work.splits = 1;
    clbi_plan_order_dims(plan, problem);
    if (target->cpu_loops)
        clbi_plan_for_cpu(plan, problem, target);
    else
        clbi_plan_for_gpu(plan, problem, target);
}
