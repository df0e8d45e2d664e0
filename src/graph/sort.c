/* Sorting: any dtype becomes int64 keys. */
#include "graph/builder.h"
#include "graph/indexing.h"

/* An int64 that sorts as the operand does. */
static int key_of(clbi_graph_builder *s, int operand, bool descending)
{
    const clb_dtype dtype = clbi_dtype_widened(clbi_build_dtype(s, operand));
    const clbi_shape shape = clbi_build_shape(s, operand);
    int key = CLBI_BUILD(s, clbi_graph_cast, operand, dtype);
    if (clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT)
        key = CLBI_BUILD(s, clbi_graph_op, CLBI_OP_FLOAT_ORDER,
                         dtype == CLB_FLOAT64 ? CLB_INT64 : CLB_INT32, &shape, (const int[]){key});
    key = CLBI_BUILD(s, clbi_graph_cast, key, CLB_INT64);
    const int64_t flipped_bits = (dtype == CLB_UINT64 ? INT64_MIN : 0) ^ (descending ? -1 : 0);
    if (flipped_bits == 0)
        return key;
    const int flips = clbi_build_integer(s, flipped_bits);
    return clbi_build_op(s, CLB_OP_BITWISE_XOR, key, flips);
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
    const int keys = swap_with_last(&s, key_of(&s, operand, descending), dim);
    clbi_node node = {.kind = CLBI_NODE_SORT,
                      .dtype = CLB_INT64,
                      .noperands = 1,
                      .operands = {CLBI_BUILD(&s, clbi_graph_contiguous, keys)},
                      .reduced = (clbi_dims)1 << (shape.rank - 1),
                      .in_memory = true};
    clbi_layout_row_major(&node.layout, clbi_graph_shape(graph, keys));
    const int order = CLBI_BUILD(&s, clbi_graph_add, &node);
    return clbi_build_finish(out, &s, swap_with_last(&s, order, dim));
}
