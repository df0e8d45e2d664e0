/* Each step runs as late as it can, and only in the sweeps that need it. */
#include "plan/sweeps.h"

#include "base/arithmetic.h"
#include "schedule/cost.h"

enum { MOST_BUFFERS = 2, WORTH_KEEPING = 8, MOST_LIGHT_TIME = 12 };

static uint8_t earliest(unsigned sweeps)
{
    return (uint8_t)(sweeps & (0U - sweeps));
}

static int time_of(const clbi_plan *plan, const clbi_step *step)
{
    const bool lane_by_lane =
        step->kind == CLBI_STEP_LOAD && plan->operands[step->code].lane_stride == CLBI_ANY_STRIDE;
    return lane_by_lane ? WORTH_KEEPING : clbi_step_time(plan->stage, step);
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

static uint8_t when_it_runs(const clbi_stage *stage, const clbi_step *step, uint8_t used)
{
    if (step->kind == CLBI_STEP_REDUCE)
        return (uint8_t)(1U << step->after);
    if (step->kind == CLBI_STEP_STORE)
        return (uint8_t)(1U << (step->per_row ? stage->nreducing : stage->nsweeps - 1));
    return step->per_row ? earliest(used) : used;
}

void clbi_plan_find_uniform_steps(clbi_plan *plan)
{
    for (size_t s = 0; s < plan->stage->nsteps; s++) {
        const clbi_step *step = &plan->stage->steps[s];
        bool uniform = step->kind == CLBI_STEP_NUMBER || clbi_step_is_arithmetic(step);
        if (clbi_step_has_access(step))
            uniform = plan->operands[step->code].route == CLBI_ROUTE_DIRECT &&
                      plan->operands[step->code].lane_stride == 0;
        for (int k = 0; k < step->noperands; k++)
            uniform &= clbi_plan_is_uniform(plan, step, step->operands[k]);
        plan->steps[s].uniform = uniform;
    }
}

void clbi_plan_sweeps(clbi_plan *plan, bool has_buffers)
{
    const clbi_stage *stage = plan->stage;
    uint8_t times[CLBI_MAX_STAGE_STEPS];
    add_up_times(times, plan);
    clbi_plan_find_uniform_steps(plan);
    int buffers = has_buffers ? MOST_BUFFERS : 0;
    for (size_t s = stage->nsteps; s-- > 0;) {
        const clbi_step *step = &stage->steps[s];
        clbi_step_plan *own = &plan->steps[s];
        own->runs = when_it_runs(stage, step, own->used);
        if (own->runs != earliest(own->runs) && times[s] == WORTH_KEEPING && buffers > 0) {
            own->runs = earliest(own->runs);
            buffers--;
        }
        own->kept |= (own->used & ~own->runs) != 0;
        own->kept &= step->kind != CLBI_STEP_NUMBER;

        /* A reduction takes its terms in the sweep before the gap in which it gets its value. */
        const bool is_reduction = step->kind == CLBI_STEP_REDUCE;
        for (int k = 0; k < step->noperands; k++) {
            clbi_step_plan *operand = &plan->steps[step->operands[k]];
            operand->used |= own->runs >> is_reduction;
            operand->kept |=
                stage->steps[step->operands[k]].per_row && (is_reduction || !step->per_row);
        }
    }
}

bool clbi_plan_sweep_is_light(const clbi_plan *plan, int sweep)
{
    const clbi_stage *stage = plan->stage;
    int time = 0;
    for (size_t s = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        if (step->kind == CLBI_STEP_REDUCE)
            time += step->after == sweep + 1;
        else if (!step->per_row && plan->steps[s].runs >> sweep & 1)
            time += clbi_step_time(stage, step) > 2 ? MOST_LIGHT_TIME : 1;
    }
    return time <= MOST_LIGHT_TIME;
}
