/* Planning fragments. */
#include "plan/fragment.h"

#include "plan/dims.h"
#include "plan/sweeps.h"

void clbi_plan_add_fragment(clbi_plan *plan, clbi_fragment fragment, bool *wanted,
                            const bool *given)
{
    for (size_t s = plan->stage->nsteps; s-- > 0;) {
        const clbi_step *step = &plan->stage->steps[s];
        if (!wanted[s] || (given && given[s]) || step->kind == CLBI_STEP_REDUCE ||
            step->kind == CLBI_STEP_DOT)
            continue;
        plan->steps[s].runs |= (uint16_t)(1U << plan->nfragments);
        for (int k = 0; k < step->noperands; k++)
            wanted[step->operands[k]] = true;
    }
    plan->fragments[plan->nfragments++] = fragment;
}

void clbi_plan_fragment(clbi_fragment_plan *fragment, const clbi_plan *plan, int nth)
{
    clbi_plan *own = &fragment->plan;
    *own = *plan;
    own->stage = &fragment->stage;
    own->vector_dim = plan->fragments[nth].vector_dim;
    fragment->stage = *plan->stage;
    fragment->stage.steps = fragment->steps;
    for (size_t s = 0; s < plan->stage->nsteps; s++) {
        fragment->steps[s] = plan->stage->steps[s];
        fragment->steps[s].per_row = false;
        own->steps[s].runs = plan->steps[s].runs >> nth & 1;
    }
    clbi_plan_set_vector_strides(own);
    clbi_plan_find_uniform_steps(own);
}
