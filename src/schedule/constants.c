/* Finding the stages that depend on no operand. See Note [Constants]. */
#include "schedule/constants.h"

#include "base/memory.h"
#include "schedule/cost.h"

#include <string.h>

bool clbi_stage_is_constant(const clbi_program *program, const clbi_stage *stage)
{
    for (size_t i = 0; i < stage->nnumbers; i++)
        if (stage->numbers[i].source >= 0)
            return false;
    for (const clbi_access *a = stage->operands; a < stage->operands + stage->noperands; a++)
        if (!clbi_access_is_position(a) && !program->slots[a->slot].is_constant)
            return false;
    return true;
}

/* For a stage that runs in each call: what it writes is no constant, and the constants that it
 * reads must be kept. One that is too large for that is none either. Says if any has ceased to be.
 */
static bool mark_operands(clbi_program *program, const clbi_stage *stage, uint64_t *room)
{
    bool changed = false;
    for (size_t k = 0; k < stage->noperands; k++) {
        if (clbi_access_is_position(&stage->operands[k]))
            continue;
        clbi_slot *slot = &program->slots[stage->operands[k].slot];
        const bool is_input = k < stage->ninputs;
        if (!slot->is_constant || (is_input && slot->is_kept))
            continue;
        slot->is_constant = slot->is_kept = is_input && slot->bytes <= *room;
        *room -= slot->is_kept ? slot->bytes : 0;
        changed |= !slot->is_constant;
    }
    return changed;
}

void clbi_mark_constants(clbi_program *program, uint64_t limit)
{
    for (size_t i = 0; i < program->nslots; i++) {
        program->slots[i].is_constant = limit > 0 && clbi_program_is_temporary(program, (int)i);
        program->slots[i].is_kept = false;
    }
    /* A change bears on the later stages that read a slot, and on the earlier ones that write it.
     * So the passes go both ways in turn. */
    for (bool changed = true, backwards = false; changed; backwards = !backwards) {
        changed = false;
        for (size_t i = 0; i < program->nstages; i++) {
            const clbi_stage *stage = &program->stages[backwards ? program->nstages - 1 - i : i];
            if (!clbi_stage_is_constant(program, stage))
                changed |= mark_operands(program, stage, &limit);
        }
    }
}

bool clbi_stage_is_costly_constant(const clbi_program *program, const clbi_stage *stage)
{
    if (!clbi_stage_is_constant(program, stage))
        return false;
    double time = 0;
    for (size_t i = 0; i < stage->nsteps; i++)
        time += clbi_step_time(stage, &stage->steps[i]);
    return time * (double)clbi_stage_points(stage) > clbi_stage_traffic_time(stage);
}

clb_status clbi_put_constants_first(clbi_program *program)
{
    clbi_stage *stages = program->stages;
    clbi_stage *others = clbi_alloc(program->nstages, sizeof *others);
    if (!others)
        return CLB_ERROR_NO_MEMORY;
    size_t nothers = 0;
    for (size_t i = 0; i < program->nstages; i++) {
        if (clbi_stage_is_constant(program, &stages[i]))
            stages[program->nconstant_stages++] = stages[i];
        else
            others[nothers++] = stages[i];
    }
    if (nothers > 0)
        memcpy(stages + program->nconstant_stages, others, nothers * sizeof *others);
    clbi_free(others);
    return CLB_OK;
}
