/* Scatters, scans and sorts. Each is one node here, whatever a device makes of it. */
#include "graph/builder.h"
#include "graph/indexing.h"

clb_status clbi_graph_put(int *out, clbi_graph *graph, int base, int index, int source,
                          clbi_op combine)
{
    clbi_graph_builder s = {.graph = graph};
    const clbi_shape indices = clbi_build_shape(&s, index);
    const clbi_shape given = clbi_build_shape(&s, source);
    clbi_shape wanted = clbi_build_shape(&s, base);
    const int64_t size = wanted.size[0];
    wanted.size[0] = indices.size[0];
    if (indices.rank != 1 || wanted.rank == 0 || !clbi_shape_same_sizes(&wanted, &given) ||
        clbi_build_dtype(&s, base) != clbi_build_dtype(&s, source))
        return CLBI_FAIL(CLB_ERROR_SHAPE, "values of shape %s do not fit indices of shape %s",
                         clbi_shape_spell(&given).text, clbi_shape_spell(&indices).text);
    *out = base;
    if (clbi_shape_count(&given) == 0)
        return CLB_OK;
    if (size == 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "every index is out of range for a dimension of size 0");

    clbi_node node = {.kind = CLBI_NODE_PUT,
                      .dtype = clbi_build_dtype(&s, base),
                      .code = combine,
                      .noperands = 3,
                      .operands = {base, index, source}};
    clbi_graph_dense_layout(&node.layout, graph, base);
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_place(int *out, clbi_graph *graph, int base, int index, int source, int mask)
{
    clbi_node node = {.kind = CLBI_NODE_SCATTER,
                      .dtype = graph->nodes[base].dtype,
                      .noperands = 4,
                      .operands = {source, base, index, mask},
                      .in_memory = true};
    clbi_graph_dense_layout(&node.layout, graph, base);
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_scan(int *out, clbi_graph *graph, int operand, clbi_op combine, int dim)
{
    clbi_graph_builder s = {.graph = graph};
    const clb_dtype dtype = clbi_build_dtype(&s, operand);
    const clbi_shape shape = clbi_build_shape(&s, operand);
    *out = operand;
    if (shape.rank == 0 || clbi_shape_count(&shape) == 0)
        return CLB_OK;
    clbi_node node = {.kind = CLBI_NODE_SCAN,
                      .dtype = clbi_dtype_widened(dtype),
                      .code = combine,
                      .noperands = 1,
                      .reduced = (clbi_dims)1 << dim};
    node.operands[0] = CLBI_BUILD(&s, clbi_graph_cast, operand, node.dtype);
    clbi_graph_dense_layout(&node.layout, graph, operand);
    /* As in any sum, a single -0 becomes +0. */
    const int running = shape.size[dim] == 1 ? CLBI_BUILD(&s, clbi_graph_reduce, node.operands[0],
                                                          combine, node.reduced)
                                             : CLBI_BUILD(&s, clbi_graph_add, &node);
    return clbi_build_finish(out, &s, CLBI_BUILD(&s, clbi_graph_cast, running, dtype));
}

static int swap_with_last(clbi_graph_builder *s, int node, int dim)
{
    clbi_view view;
    if (s->status == CLB_OK)
        s->status = clbi_view_transpose(&view, clbi_graph_shape(s->graph, node), dim, -1);
    return CLBI_BUILD(s, clbi_graph_view, node, &view);
}

clb_status clbi_graph_argsort(int *out, clbi_graph *graph, int operand, int dim, bool descending)
{
    clbi_graph_builder s = {.graph = graph};
    const clbi_shape shape = clbi_build_shape(&s, operand);
    if (shape.rank == 0 || shape.size[dim] == 1 || clbi_shape_count(&shape) == 0)
        return clbi_build_finish(out, &s,
                                 clbi_build_full(&s, &shape, clb_operand_int(0), CLB_INT64));
    clbi_node node = {.kind = CLBI_NODE_SORT,
                      .dtype = CLB_INT64,
                      .code = descending,
                      .noperands = 1,
                      .operands = {swap_with_last(&s, operand, dim)},
                      .reduced = (clbi_dims)1 << (shape.rank - 1)};
    clbi_layout_row_major(&node.layout, clbi_graph_shape(graph, node.operands[0]));
    const int order = CLBI_BUILD(&s, clbi_graph_add, &node);
    return clbi_build_finish(out, &s, swap_with_last(&s, order, dim));
}

clb_status clbi_graph_select(int *out, clbi_graph *graph, int matrix, int64_t count, int rank,
                             bool descending)
{
    clbi_graph_builder s = {.graph = graph};
    const clbi_shape given = clbi_build_shape(&s, matrix);
    const clbi_shape shape = {.rank = 2, .size = {given.size[0], count}};
    if (given.size[1] == 1 || clbi_shape_count(&shape) == 0)
        return clbi_build_finish(out, &s,
                                 clbi_build_full(&s, &shape, clb_operand_int(0), CLB_INT64));
    clbi_node node = {.kind = CLBI_NODE_SORT,
                      .dtype = CLB_INT64,
                      .code = descending,
                      .noperands = 1,
                      .operands = {matrix},
                      .reduced = 1 << 1};
    if (rank != CLBI_NO_NODE)
        node.operands[node.noperands++] = rank;
    clbi_layout_row_major(&node.layout, &shape);
    return clbi_graph_add(out, graph, &node);
}
