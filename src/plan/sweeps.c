/* Each step runs as late as it can, and only in the sweeps that need it. */
#include "plan/sweeps.h"

#include "base/arithmetic.h"
#include "schedule/cost.h"

#include <string.h>

enum { MOST_BUFFERS = 2, WORTH_KEEPING = 8 };

static uint16_t earliest(unsigned sweeps)
{
    return (uint16_t)(sweeps & (0U - sweeps));
}

static int time_of(const clbi_plan *plan, const clbi_step *step)
{
    const bool by_element =
        step->kind == CLBI_STEP_LOAD && plan->operands[step->code].vector_stride == CLBI_ANY_STRIDE;
    return by_element ? WORTH_KEEPING : clbi_step_time(plan->stage, step);
}

/* The time from memory to each step, as far as it matters. */
static void add_up_times(uint8_t *times, const clbi_plan *plan)
{
    for (size_t s = 0; s < plan->stage->nsteps; s++) {
        const clbi_step *step = &plan->stage->steps[s];
        int64_t time = time_of(plan, step);
        for (int k = 0; k < step->noperands; k++)
            time += times[step->operands[k]];
        times[s] = step->per_row ? 0 : (uint8_t)clbi_min(time, WORTH_KEEPING);
    }
}

void clbi_plan_find_uniform_steps(clbi_plan *plan)
{
    for (size_t s = 0; s < plan->stage->nsteps; s++) {
        const clbi_step *step = &plan->stage->steps[s];
        bool uniform = step->kind == CLBI_STEP_NUMBER || clbi_step_is_arithmetic(step);
        if (clbi_step_has_access(step))
            uniform = plan->operands[step->code].route == CLBI_ROUTE_DIRECT &&
                      plan->operands[step->code].vector_stride == 0;
        for (int k = 0; k < step->noperands; k++)
            uniform &= clbi_plan_is_uniform(plan, step, step->operands[k]);
        plan->steps[s].uniform = uniform;
    }
}

/* A reduction or a scan takes its terms in the first sweep in which it can. */
static void count_sweeps(clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    uint8_t after[CLBI_MAX_STAGE_STEPS];
    for (size_t s = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        after[s] = 0;
        for (int k = 0; k < step->noperands; k++)
            after[s] = (uint8_t)clbi_max(after[s], after[step->operands[k]]);
        if (clbi_step_combines(step))
            plan->steps[s].sweep = after[s]++;
        plan->nreducing = (int)clbi_max(plan->nreducing, after[s]);
    }
    plan->nsweeps = stage->ordered ? plan->nreducing + 1 : stage->nsweeps;
}

static uint16_t when_it_runs(const clbi_plan *plan, size_t s, clbi_reuse reuse)
{
    const clbi_step *step = &plan->stage->steps[s];
    const clbi_step_plan *own = &plan->steps[s];
    if (clbi_step_combines(step))
        return (uint16_t)(2U << own->sweep);
    if (step->kind == CLBI_STEP_STORE)
        return (uint16_t)(1U << (step->per_row ? plan->nreducing : plan->nsweeps - 1));
    return step->per_row || reuse == CLBI_REUSE_FROM_REGISTERS ? earliest(own->used) : own->used;
}

void clbi_plan_sweeps(clbi_plan *plan, clbi_reuse reuse)
{
    const clbi_stage *stage = plan->stage;
    uint8_t times[CLBI_MAX_STAGE_STEPS];
    memset(plan->steps, 0, stage->nsteps * sizeof *plan->steps);
    add_up_times(times, plan);
    count_sweeps(plan);
    clbi_plan_find_uniform_steps(plan);
    int buffers = reuse == CLBI_REUSE_FROM_SCRATCH ? MOST_BUFFERS : 0;
    for (size_t s = stage->nsteps; s-- > 0;) {
        const clbi_step *step = &stage->steps[s];
        clbi_step_plan *own = &plan->steps[s];
        own->runs = when_it_runs(plan, s, reuse);
        if (own->runs != earliest(own->runs) && times[s] == WORTH_KEEPING && buffers > 0) {
            own->runs = earliest(own->runs);
            own->kept = true;
            buffers--;
        }
        own->kept |= step->per_row && (own->used & ~own->runs) != 0;
        own->kept &= step->kind != CLBI_STEP_NUMBER;

        /* A reduction or a scan takes its terms one sweep before it has its value. */
        const bool combines = clbi_step_combines(step);
        for (int k = 0; k < step->noperands; k++) {
            clbi_step_plan *operand = &plan->steps[step->operands[k]];
            operand->used |= own->runs >> combines;
            operand->kept |=
                stage->steps[step->operands[k]].per_row && (combines || !step->per_row);
        }
    }
}
