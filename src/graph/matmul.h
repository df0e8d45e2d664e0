/* The product of matrices, or of batches of them. */
#ifndef CLBI_GRAPH_MATMUL_H
#define CLBI_GRAPH_MATMUL_H

#include "graph/value.h"

/* Both operands are tensors. */
clb_status clbi_lower_matmul(clbi_value *result, clbi_graph *graph, const clbi_value *operands,
                             bool matrices_only);

#endif
