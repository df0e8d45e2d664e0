/* Stages that depend on no operand.
 *
 * Note [Constants]
 * A resize table or the sines of a rotary embedding follow from shapes and literals alone. Their
 * stages go to the front of the program, and the temporaries that the other stages read from them
 * are kept after a run (runtime/constants.h). Later runs then start behind those stages.
 *
 * A constant that is quicker to compute than to load is still fused where it is needed. storage.c
 * stores a costly one, and merge.c then leaves its stage apart. */
#ifndef CLBI_SCHEDULE_CONSTANTS_H
#define CLBI_SCHEDULE_CONSTANTS_H

#include "schedule/program.h"

/* Sets `is_constant` and `is_kept` in each slot, so that at most `limit` bytes are kept. */
void clbi_mark_constants(clbi_program *program, uint64_t limit);

/* Whether a stage writes constants, and takes longer than a load of them and a launch would. */
bool clbi_stage_is_costly_constant(const clbi_program *program, const clbi_stage *stage);

bool clbi_stage_is_constant(const clbi_program *program, const clbi_stage *stage);

/* Moves the stages that write constants to the front, and counts them. */
clb_status clbi_put_constants_first(clbi_program *program);

#endif
