/* Joining two stages. */
#include "schedule/join.h"

/* The step whose value a stage stores to a slot, or -1. */
static int value_stored_to(const clbi_stage *stage, int slot)
{
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        if (stage->operands[k].slot == slot)
            return clbi_stage_step_of(stage, k)->operands[0];
    return -1;
}

static int copy_step(clbi_builder *builder, const clbi_pairing *pairing, int side,
                     const clbi_stage *stage, const clbi_step *step, const int *renamed)
{
    if (!clbi_step_has_access(step))
        return clbi_builder_copy(builder, step, renamed, NULL,
                                 step->kind == CLBI_STEP_NUMBER ? &stage->numbers[step->code]
                                                                : NULL);
    const clbi_access access = clbi_pairing_apply(pairing, side, &stage->operands[step->code]);
    return clbi_builder_copy(builder, step, renamed, &access, NULL);
}

bool clbi_join(clbi_builder *builder, const clbi_pairing *pairing,
               const clbi_stage *const stages[2], const bool *unneeded)
{
    clbi_builder_start(builder, pairing->rank, pairing->size, pairing->inner);
    int renamed[2][CLBI_MAX_STAGE_STEPS];
    for (size_t s = 0; s < stages[0]->nsteps; s++) {
        const clbi_step *step = &stages[0]->steps[s];
        if (step->kind != CLBI_STEP_STORE || !unneeded[step->code])
            renamed[0][s] = copy_step(builder, pairing, 0, stages[0], step, renamed[0]);
    }
    for (size_t s = 0; s < stages[1]->nsteps; s++) {
        const clbi_step *step = &stages[1]->steps[s];
        const int value = step->kind == CLBI_STEP_LOAD
                              ? value_stored_to(stages[0], stages[1]->operands[step->code].slot)
                              : -1;
        renamed[1][s] = value >= 0 ? renamed[0][value]
                                   : copy_step(builder, pairing, 1, stages[1], step, renamed[1]);
    }
    return !builder->full;
}
