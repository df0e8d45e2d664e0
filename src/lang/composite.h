/* The functions that reduce, each lowered to element-wise ops and the four primitive reductions.
 *
 * A composite counts as one node: it computes half types in float32 and rounds once. */
#ifndef CLBI_LANG_COMPOSITE_H
#define CLBI_LANG_COMPOSITE_H

#include "graph/value.h"

/* `which` is a clb_reduction, or one of the softmaxes of library/composites.h. The operands are a
 * tensor, and the correction of a variance or None. */
clb_status clbi_lower_reduction(clbi_value *result, clbi_graph *graph, int which, clbi_dims dims,
                                bool keepdim, const clbi_value *operands);

/* CLB_ERROR_SHAPE unless `target` expands to `source`. */
clb_status clbi_check_sums_to(const clbi_shape *source, const clbi_shape *target);

clb_status clbi_lower_sum_to_size(clbi_value *result, clbi_graph *graph, const clbi_value *operand,
                                  const clbi_shape *sizes);

#endif
