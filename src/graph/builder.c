/* Constants, ops and views for the graph builder, and building a graph again. */
#include "graph/builder.h"

#include "base/memory.h"

int clbi_build_integer(clbi_graph_builder *s, int64_t value)
{
    return CLBI_BUILD(s, clbi_graph_number, CLBI_CONSTANT, clb_operand_int(value), CLB_INT64);
}

int clbi_build_full(clbi_graph_builder *s, const clbi_shape *shape, clb_operand value,
                    clb_dtype dtype)
{
    const clbi_shape target = *shape;
    const int number = CLBI_BUILD(s, clbi_graph_number, CLBI_CONSTANT, value, dtype);
    return CLBI_BUILD(s, clbi_graph_expand, number, &target);
}

static int apply(clbi_graph_builder *s, clbi_op op, const int *operands)
{
    clbi_shape shape = {0};
    for (int k = 0; k < clbi_op_arity(op) && s->status == CLB_OK; k++)
        s->status = clbi_shape_broadcast(&shape, &shape, clbi_graph_shape(s->graph, operands[k]));
    const clb_dtype dtype = clbi_op_get(op)->rule == CLBI_RULE_TEST
                                ? CLB_BOOL
                                : clbi_build_dtype(s, operands[clbi_op_key_operand(op)]);
    return CLBI_BUILD(s, clbi_graph_op, op, dtype, &shape, operands);
}

int clbi_build_op(clbi_graph_builder *s, clbi_op op, int a, int b)
{
    return apply(s, op, (const int[CLBI_MAX_ARITY]){a, b});
}

int clbi_build_where(clbi_graph_builder *s, int condition, int a, int b)
{
    return apply(s, CLB_OP_WHERE, (const int[CLBI_MAX_ARITY]){condition, a, b});
}

clbi_view clbi_view_of_range(const clbi_shape *shape, int dim, int64_t start, int64_t length)
{
    clbi_view view;
    clbi_view_identity(&view, shape);
    view.start[dim] = start;
    view.shape.size[dim] = length;
    return view;
}

int clbi_build_range(clbi_graph_builder *s, int node, int dim, int64_t start, int64_t length)
{
    const clbi_view view = clbi_view_of_range(clbi_graph_shape(s->graph, node), dim, start, length);
    return CLBI_BUILD(s, clbi_graph_view, node, &view);
}

int clbi_build_pad_rank(clbi_graph_builder *s, int node, int rank)
{
    const clbi_shape *shape = clbi_graph_shape(s->graph, node);
    clbi_view view;
    clbi_view_identity(&view, shape);
    while (view.shape.rank < rank)
        clbi_view_append(&view, shape, CLBI_NEW_DIM);
    return CLBI_BUILD(s, clbi_graph_view, node, &view);
}

clb_status clbi_graph_rebuild(clbi_graph *graph, size_t nresults, int *results,
                              clbi_node_rebuilder *rebuild, const void *context)
{
    const size_t count = graph->nnodes;
    int *renamed = clbi_alloc(count, sizeof *renamed);
    if (!renamed)
        return CLB_ERROR_NO_MEMORY;

    clbi_node *nodes = clbi_graph_take_nodes(graph);
    clbi_graph_builder s = {.graph = graph};
    for (size_t i = 0; i < count && s.status == CLB_OK; i++) {
        for (int k = 0; k < nodes[i].noperands; k++)
            nodes[i].operands[k] = renamed[nodes[i].operands[k]];
        renamed[i] = rebuild(&s, &nodes[i], i, context);
    }
    for (size_t i = 0; i < nresults; i++)
        results[i] = renamed[results[i]];
    for (size_t i = 0; i < graph->nchecks; i++)
        graph->checks[i].node = renamed[graph->checks[i].node];
    clbi_free(nodes);
    clbi_free(renamed);
    return s.status;
}
