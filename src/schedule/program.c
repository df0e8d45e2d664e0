/* A program's slots, and its end. */
#include "schedule/program.h"

#include "base/memory.h"

void clbi_program_destroy(clbi_program *program)
{
    for (size_t i = 0; i < program->nstages; i++)
        clbi_stage_destroy(&program->stages[i]);
    clbi_free(program->stages);
    clbi_free(program->slots);
    clbi_free(program->effects.items);
    *program = (clbi_program){0};
}

size_t clbi_slot_bytes(const clbi_slot *slot)
{
    const uint64_t bytes =
        (uint64_t)clbi_shape_count(&slot->layout.shape) * clb_dtype_size(slot->dtype);
    return bytes == (size_t)bytes ? (size_t)bytes : SIZE_MAX;
}

bool clbi_program_writes(const clbi_program *program)
{
    return program->nresults > 0 &&
           program->slots[program->narguments + program->nresults - 1].is_given;
}

clb_status clbi_program_settle_slots(clbi_program *program)
{
    clbi_slot *before = clbi_duplicate(program->slots, program->nslots, sizeof *before);
    int *renamed = before ? clbi_alloc(program->nslots, sizeof *renamed) : NULL;
    if (!renamed) {
        clbi_free(before);
        return CLB_ERROR_NO_MEMORY;
    }
    program->nslots = program->narguments + clbi_program_outputs(program);
    for (size_t i = 0; i < program->nstages; i++) {
        for (size_t k = 0; k < program->stages[i].noperands; k++) {
            int *slot = &program->stages[i].operands[k].slot;
            if (!clbi_program_is_temporary(program, *slot))
                continue;
            if (renamed[*slot] == 0) {
                renamed[*slot] = (int)program->nslots;
                program->slots[program->nslots++] = before[*slot];
            }
            *slot = renamed[*slot];
            program->slots[*slot].last_stage = program->slots[*slot].is_kept ? SIZE_MAX : i;
        }
    }
    clbi_free(renamed);
    clbi_free(before);
    return CLB_OK;
}
