/* What a finished run has done to its operands.
 *
 * Note [Effects]
 * A text is a pure function: its writes only point handles at new nodes, and its results are
 * values. The handles still know what PyTorch would have done to memory. A result in an operand's
 * group is a view of that operand if its node is only another layout over the parameter, and an
 * operand whose group has been written has a new value.
 *
 * clb_expr_eval copies such views. It stores the new value of an operand that came as CLB_INOUT,
 * and refuses any other write that the caller could not see. clb_expr_call, which serves Python,
 * makes the views (api/call.c) and stores every new value. */
#ifndef CLBI_LANG_EFFECTS_H
#define CLBI_LANG_EFFECTS_H

#include "graph/effect.h"
#include "lang/interpreter/handle.h"

/* In these functions, `operands` and `results` are flat, and the results have just been read. */

/* Adds an effect for each result, and then one for each operand that was written. */
clb_status clbi_find_effects(clbi_effects *effects, clbi_run *run, const clbi_sequence *operands,
                             const clbi_sequence *results);

/* A write that leaves the values as they were, as requires_grad_() does, is none. */
bool clbi_is_written(const clbi_graph *graph, const clbi_sequence *operands, size_t index);

/* The same, or it had a write that changes nothing in this call, as x[:n] = 0 does if n is 0. */
bool clbi_is_assigned(const clbi_graph *graph, const clbi_sequence *operands, size_t index);

/* Whether some result shows all of an operand's new value. */
bool clbi_is_shown(const clbi_graph *graph, const clbi_handle *operand,
                   const clbi_sequence *results);

#endif
