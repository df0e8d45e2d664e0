/* Building the graph again, node by node, with the whole nodes in pieces. */
#include "schedule/decompose.h"

#include "schedule/attention.h"
#include "schedule/pieces.h"

#include <string.h>

static bool is_whole(const clbi_node *node)
{
    return node->kind == CLBI_NODE_SCAN || node->kind == CLBI_NODE_SORT ||
           node->kind == CLBI_NODE_PUT;
}

/* Every node keeps its layout, since results and reshapes have been laid out by it. */
static int in_layout(clbi_graph_builder *s, int value, const clbi_node *original)
{
    if (s->status != CLB_OK ||
        clbi_layouts_agree(&s->graph->nodes[value].layout, &original->layout))
        return value;
    clbi_node node = clbi_graph_derive(s->graph, CLBI_NODE_DETACH, value);
    node.code = CLBI_NO_NODE;
    node.layout = original->layout;
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* Attention sums over its keys. Any other dimensions, as of a group of heads, are left to a sum. */
static int rebuild_attention(clbi_graph_builder *s, const clbi_node *whole)
{
    clbi_node first = *whole, rest = *whole;
    const int keys = clbi_keys_dim(whole);
    first.reduced = (clbi_dims)1 << keys;
    if (first.reduced == whole->reduced)
        return CLBI_BUILD(s, clbi_graph_add, whole);
    const clbi_layout *terms = &s->graph->nodes[whole->operands[0]].layout;
    clbi_shape shape = terms->shape;
    shape.size[keys] = 1;
    clbi_layout_like(&first.layout, &shape, terms);
    rest.kind = CLBI_NODE_REDUCE;
    rest.code = CLB_OP_ADD;
    rest.reduced &= ~first.reduced;
    rest.noperands = 1;
    memset(rest.operands, 0, sizeof rest.operands);
    rest.operands[0] = CLBI_BUILD(s, clbi_graph_add, &first);
    return CLBI_BUILD(s, clbi_graph_add, &rest);
}

/* A whole node is not in memory, but its pieces may be. Views of it then are too, and it need not
 * be stored again. */
static int rebuild(clbi_graph_builder *s, clbi_node *node, size_t nth, const void *context)
{
    (void)nth;
    const clbi_policy *policy = context;
    const int operand = node->operands[0];
    switch (node->kind) {
    case CLBI_NODE_SCAN: {
        clbi_scan scan = {operand, CLBI_NO_NODE, node->code, 0};
        while (!clbi_dims_has(node->reduced, scan.dim))
            scan.dim++;
        return in_layout(s, clbi_decompose_scan(s, scan, policy), node);
    }
    case CLBI_NODE_SORT:
        return in_layout(s, clbi_decompose_sort(s, node, policy), node);
    case CLBI_NODE_PUT:
        return in_layout(s, clbi_decompose_put(s, node, policy), node);
    case CLBI_NODE_DETACH:
        return in_layout(s, operand, node);
    case CLBI_NODE_VIEW:
        node->in_memory = s->graph->nodes[operand].in_memory;
        break;
    case CLBI_NODE_ATTENTION:
        return rebuild_attention(s, node);
    case CLBI_NODE_RESHAPE: {
        clbi_view view;
        if (node->is_score &&
            clbi_view_split(&view, clbi_graph_shape(s->graph, operand), &node->layout.shape))
            return CLBI_BUILD(s, clbi_graph_view, operand, &view);
        break;
    }
    case CLBI_NODE_STORE:
        if (node->is_score)
            return operand;
        if (node->code != CLBI_ALWAYS_COPIES && s->graph->nodes[operand].in_memory &&
            clbi_layouts_agree(&s->graph->nodes[operand].layout, &node->layout))
            return operand;
        break;
    default:
        break;
    }
    return CLBI_BUILD(s, clbi_graph_add, node);
}

clb_status clbi_decompose(clbi_graph *graph, size_t nresults, int *results,
                          const clbi_policy *policy)
{
    const size_t count = graph->nnodes;
    bool attends;
    CLB_TRY(clbi_find_attention(&attends, graph, nresults, results, policy));
    size_t first = 0;
    while (first < count && !is_whole(&graph->nodes[first]))
        first++;
    if (first == count && !attends)
        return CLB_OK;
    return clbi_graph_rebuild(graph, nresults, results, rebuild, policy);
}
