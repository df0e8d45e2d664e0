/* x[mask], as far as its length does not matter.
 *
 * Note [Selections]
 * The length of x[mask] depends on values, so no node can hold it. But element-wise work on it
 * gives the same as on all of x, so `y[mask] = log(x[mask])` can become a `where`. A selection is
 * the whole tensor and its mask. It can go through element-wise ops, into a place that the same
 * mask picks, or into a sum or a mean of all its elements. Every other use is refused.
 *
 * What the mask leaves out is set to 1 after each op, so that it gives no gradient a NaN.
 */
#ifndef CLBI_LANG_INTERPRETER_SELECTION_H
#define CLBI_LANG_INTERPRETER_SELECTION_H

#include "lang/interpreter/object.h"

/* Whether the key is a mask of the tensor's leading dimensions. */
bool clbi_is_mask_of(const clbi_run *run, const clbi_object *key, const clbi_object *tensor);

clb_status clbi_select(clbi_object *out, clbi_run *run, const clbi_object *tensor,
                       const clbi_object *mask);

/* Applies an op to operands among which `selection` is one. */
clb_status clbi_selection_apply(clbi_object *out, clbi_run *run, const clbi_object *selection,
                                clbi_calculation calculation, const clbi_object *operands);

clb_status clbi_selection_cast(clbi_object *out, clbi_run *run, const clbi_object *selection,
                               clb_dtype dtype);

/* tensor[mask] = selection. */
clb_status clbi_selection_assign(clbi_run *run, const clbi_object *tensor, const clbi_object *mask,
                                 const clbi_object *selection);

/* The whole tensor, and a mask that broadcasts to it. */
clb_status clbi_selection_parts(clbi_object *whole, clbi_object *mask, clbi_run *run,
                                const clbi_object *selection);

#endif
