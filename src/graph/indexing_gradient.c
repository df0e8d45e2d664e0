/* Taking and putting are each other's gradient. */
#include "graph/indexing_gradient.h"

#include "graph/builder.h"
#include "graph/indexing.h"
#include "graph/padding.h"

static int zeros_like(clbi_graph_builder *s, int node)
{
    const clbi_shape shape = clbi_build_shape(s, node);
    return clbi_build_full(s, &shape, clb_operand_int(0), clbi_build_dtype(s, node));
}

static int of_take(clbi_graph_builder *s, const clbi_node *node, int gradient)
{
    const clbi_shape indices = clbi_build_shape(s, node->operands[1]);
    const clbi_shape flat = {.rank = 1, .size = {clbi_shape_count(&indices)}};
    clbi_shape rows = clbi_build_shape(s, node->operands[0]);
    rows.size[0] = flat.size[0];
    const int index = CLBI_BUILD(s, clbi_graph_reshape, node->operands[1], &flat);
    const int terms = CLBI_BUILD(s, clbi_graph_reshape, gradient, &rows);
    const int zeros = zeros_like(s, node->operands[0]);
    return CLBI_BUILD(s, clbi_graph_put, zeros, index, terms, CLB_OP_ADD);
}

/* As in PyTorch, a value that a later one overwrites still gets the gradient. */
static int of_put(clbi_graph_builder *s, const clbi_node *node, int operand, int gradient)
{
    const int index = node->operands[1];
    if (operand > 0)
        return CLBI_BUILD(s, clbi_graph_take, gradient, index);
    if (node->code == CLB_OP_ADD)
        return gradient;
    const int zeros = zeros_like(s, node->operands[2]);
    return CLBI_BUILD(s, clbi_graph_put, gradient, index, zeros, CLB_OP_COPY);
}

static int of_part(clbi_graph_builder *s, const clbi_node *node, int operand, int gradient)
{
    const clbi_view view = s->graph->views[node->code];
    if (operand == 0)
        return CLBI_BUILD(s, clbi_graph_view, gradient, &view);
    if (node->kind == CLBI_NODE_UNVIEW)
        return gradient;
    const int zeros = zeros_like(s, node->operands[0]);
    return CLBI_BUILD(s, clbi_graph_update, gradient, &view, zeros);
}

static int of_slice(clbi_graph_builder *s, const clbi_node *node, int operand, int gradient)
{
    if (node->kind == CLBI_NODE_SLICE_UPDATE && operand == 0)
        return CLBI_BUILD(s, clbi_graph_slice, gradient, node->slice);
    const int zeros = zeros_like(s, node->operands[0]);
    if (node->kind == CLBI_NODE_SLICE)
        return CLBI_BUILD(s, clbi_graph_update_slice, zeros, node->slice, gradient);
    return CLBI_BUILD(s, clbi_graph_update_slice, gradient, node->slice, zeros);
}

/* Each element gets what flows into its own place and all later ones. */
static int of_scan(clbi_graph_builder *s, const clbi_node *node, int self, int gradient)
{
    int dim = 0;
    while (!clbi_dims_has(node->reduced, dim))
        dim++;
    clbi_view reversed;
    clbi_view_flip(&reversed, &node->layout.shape, node->reduced);
    if (node->code == CLB_OP_MUL)
        gradient = clbi_build_op(s, CLB_OP_MUL, gradient, self);
    gradient = CLBI_BUILD(s, clbi_graph_view, gradient, &reversed);
    gradient = CLBI_BUILD(s, clbi_graph_scan, gradient, CLB_OP_ADD, dim);
    gradient = CLBI_BUILD(s, clbi_graph_view, gradient, &reversed);
    if (node->code == CLB_OP_MUL)
        gradient = clbi_build_op(s, CLB_OP_DIV, gradient, node->operands[0]);
    return gradient;
}

clb_status clbi_indexing_gradient(int *out, clbi_graph *graph, int node, int operand, int gradient)
{
    clbi_graph_builder s = {.graph = graph};
    const clbi_node own = graph->nodes[node];
    const clbi_op other = own.kind == CLBI_NODE_PUT ? CLB_OP_COPY : CLB_OP_MUL;
    if ((own.kind == CLBI_NODE_PUT || own.kind == CLBI_NODE_SCAN) && own.code != CLB_OP_ADD &&
        own.code != other)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "a %s with %s has no derivative",
                         own.kind == CLBI_NODE_PUT ? "scatter" : "scan",
                         clbi_op_get(own.code)->name);
    switch (own.kind) {
    case CLBI_NODE_TAKE:
        return clbi_build_finish(out, &s, of_take(&s, &own, gradient));
    case CLBI_NODE_PUT:
        return clbi_build_finish(out, &s, of_put(&s, &own, operand, gradient));
    case CLBI_NODE_SLICE:
    case CLBI_NODE_SLICE_UPDATE:
        return clbi_build_finish(out, &s, of_slice(&s, &own, operand, gradient));
    case CLBI_NODE_SCAN:
        return clbi_build_finish(out, &s, of_scan(&s, &own, node, gradient));
    default:
        return clbi_build_finish(out, &s, of_part(&s, &own, operand, gradient));
    }
}
