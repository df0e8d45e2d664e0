/* Splitting a stage in two, so that several work-items can share each row.
 *
 * The head reduces each part of a row to a partial result. The tail reduces those, and runs the
 * steps that follow. In both, a slot is the number of one of the stage's operands or, after those,
 * of a reduction's partial results; and a number's source is its place among the stage's numbers.
 */
#ifndef CLBI_SCHEDULE_SPLIT_H
#define CLBI_SCHEDULE_SPLIT_H

#include "schedule/builder.h"

/* Whether a stage has one sweep, or a second that only takes online sums. For those the head has a
 * second sweep too, and gives each part's sums around a base of its own. */
bool clbi_stage_can_split(const clbi_stage *stage);

/* The head's partial results are dense, with one element for each row. The back end puts those of
 * each part after those of the part before. The caller destroys what these two make. */
clb_status clbi_split_head(clbi_stage *head, clbi_builder *builder, const clbi_stage *stage);
clb_status clbi_split_tail(clbi_stage *tail, clbi_builder *builder, const clbi_stage *stage,
                           int64_t parts);

/* The slot that stands for an operand of `stage` in a stage that is made from it. A position's slot
 * must be negative, so it is the complement of the operand's number. */
static inline int clbi_derived_slot(const clbi_stage *stage, size_t operand)
{
    return clbi_access_is_position(&stage->operands[operand]) ? ~(int)operand : (int)operand;
}

/* Adds a step of `stage` to a stage that is made from it, with slots and sources as above. */
int clbi_builder_derive(clbi_builder *builder, const clbi_stage *stage, const clbi_step *step,
                        const int *renamed);

#endif
