/* Recognising a contraction, and planning its factors. */
#include "plan/contraction.h"

#include "plan/dims.h"
#include "plan/sweeps.h"
#include "schedule/cost.h"

#include <string.h>

static bool only_stores_one_sum(const clbi_stage *stage)
{
    if (!stage->inner || stage->nreductions != 1 || stage->nsweeps != 1)
        return false;
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        if (!clbi_stage_step_of(stage, k)->per_row)
            return false;
    const clbi_step *sum = clbi_stage_reduction(stage);
    return sum->code == CLB_OP_ADD && sum->dtype != CLB_BOOL;
}

/* Goes down from the term of the sum, through a few quick ops, to the one in which two values meet.
 */
bool clbi_stage_find_factors(int factors[2], int *term_time, const clbi_stage *stage)
{
    enum { MOST_TERM_TIME = 8 };
    if (!only_stores_one_sum(stage))
        return false;
    *term_time = 0;
    const clbi_step *sum = clbi_stage_reduction(stage);
    int count = 1;
    factors[0] = sum->operands[0];
    while (count == 1) {
        const clbi_step *step = &stage->steps[factors[0]];
        *term_time += clbi_step_time(stage, step);
        if (step->kind != CLBI_STEP_OP || step->per_row || *term_time > MOST_TERM_TIME)
            return false;
        count = 0;
        for (int k = 0; k < step->noperands; k++) {
            const int operand = step->operands[k];
            if (stage->steps[operand].kind == CLBI_STEP_NUMBER ||
                (count == 1 && operand == factors[0]))
                continue;
            if (count == 2 || stage->steps[operand].dtype != sum->dtype)
                return false;
            factors[count++] = operand;
        }
    }
    return count == 2;
}

void clbi_stage_mark_needed(bool *needs, const clbi_stage *stage, int step)
{
    memset(needs, 0, stage->nsteps * sizeof *needs);
    needs[step] = true;
    clbi_stage_mark_operands(needs, stage);
}

void clbi_plan_factor(clbi_factor_plan *factor, const clbi_plan *plan, int side)
{
    factor->stage = *plan->stage;
    factor->stage.steps = factor->steps;
    for (size_t s = 0; s < plan->stage->nsteps; s++) {
        factor->steps[s] = plan->stage->steps[s];
        factor->steps[s].per_row = false;
    }

    clbi_plan *own = &factor->plan;
    *own = *plan;
    own->stage = &factor->stage;
    own->vector_dim = plan->factors[side].vector_dim;
    own->vector_end = plan->factors[side].scattered_end;
    own->striped = false;
    clbi_plan_set_vector_strides(own);
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        clbi_operand_plan *operand = &own->operands[k];
        const bool is_scattered = clbi_plan_moves_in(plan, k, own->vector_dim, own->vector_end);
        operand->route = is_scattered ? CLBI_ROUTE_SCATTERED : CLBI_ROUTE_DIRECT;
        operand->aligned = plan->factors[side].is_aligned && operand->vector_stride == 1;
    }

    bool needs[CLBI_MAX_STAGE_STEPS];
    clbi_stage_mark_needed(needs, plan->stage, plan->factors[side].step);
    for (size_t s = 0; s < plan->stage->nsteps; s++)
        own->steps[s] = (clbi_step_plan){.runs = needs[s]};
    clbi_plan_find_uniform_steps(own);
}
