/* What a finished run has done to its operands.
 *
 * Note [Effects]
 * A text is a pure function: its writes only point handles at new nodes, and its results are
 * values. The handles still know what PyTorch would have done to memory. A result in an operand's
 * group is a view of that operand if its node is only another layout over the parameter, and an
 * operand whose group has been written has a new value.
 *
 * clb_expr_eval copies such views, and refuses a text whose write the caller could not see.
 * clb_expr_call, which serves Python's eager functions, makes the views and stores the new values
 * (api/call.c). */
#ifndef CLBI_LANG_EFFECTS_H
#define CLBI_LANG_EFFECTS_H

#include "graph/effect.h"
#include "lang/interpreter/object.h"

/* In both functions, `operands` and `results` are flat, and the results have just been read. */

/* Adds an effect for each result, and then one for each operand that was written. */
clb_status clbi_find_effects(clbi_effects *effects, const clbi_graph *graph,
                             const clbi_sequence *operands, const clbi_sequence *results);

/* An operand that was written although no result shows all of its new value, or CLBI_NO_OPERAND. */
int clbi_find_lost_write(const clbi_graph *graph, const clbi_sequence *operands,
                         const clbi_sequence *results);

#endif
