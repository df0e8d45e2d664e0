/* The functions that reduce, each lowered to element-wise ops and the four primitive reductions.
 *
 * A composite counts as one node: it computes half types in float32 and rounds once. */
#ifndef CLBI_GRAPH_COMPOSITE_H
#define CLBI_GRAPH_COMPOSITE_H

#include "graph/value.h"
#include "syntax/expr.h"

/* A reduction, a softmax or a log_softmax. */
clb_status clbi_lower_reduction(clbi_value *result, clbi_graph *graph, const clb_expr *e,
                                const clbi_expr_node *node, const clbi_value *operands);

/* CLB_ERROR_SHAPE unless `target` expands to `source`. */
clb_status clbi_check_sums_to(const clbi_shape *source, const clbi_shape *target);

clb_status clbi_lower_sum_to_size(clbi_value *result, clbi_graph *graph, const clb_expr *e,
                                  const clbi_expr_node *node, const clbi_value *operands);

clb_status clbi_lower_matmul(clbi_value *result, clbi_graph *graph, const clbi_value *operands,
                             bool matrices_only);

#endif
