/* The gradients of the primitives of indexing.h. */
#ifndef CLBI_GRAPH_INDEXING_GRADIENT_H
#define CLBI_GRAPH_INDEXING_GRADIENT_H

#include "graph/graph.h"

static inline bool clbi_node_is_indexing(const clbi_node *node)
{
    return clbi_node_is_slice(node) || node->kind == CLBI_NODE_TAKE ||
           node->kind == CLBI_NODE_PUT || node->kind == CLBI_NODE_UPDATE ||
           node->kind == CLBI_NODE_UNVIEW || node->kind == CLBI_NODE_SCAN;
}

/* The gradient of a float operand of such a node, given the node's own. */
clb_status clbi_indexing_gradient(int *out, clbi_graph *graph, int node, int operand, int gradient);

#endif
