/* Sorting, and combining by indices, which is built on it. */
#include "graph/indexing.h"
#include "graph/scan.h"

/* An int64 that sorts as the operand does. */
static int key_of(clbi_sketch *s, int operand, bool descending)
{
    const clb_dtype dtype = clbi_dtype_widened(clbi_sketch_dtype(s, operand));
    const clbi_shape shape = clbi_sketch_shape(s, operand);
    int key = CLBI_SKETCH(s, clbi_graph_cast, operand, dtype);
    if (clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT)
        key = CLBI_SKETCH(s, clbi_graph_op, CLBI_OP_FLOAT_ORDER,
                          dtype == CLB_FLOAT64 ? CLB_INT64 : CLB_INT32, &shape, (const int[]){key});
    key = CLBI_SKETCH(s, clbi_graph_cast, key, CLB_INT64);
    const int64_t flipped_bits = (dtype == CLB_UINT64 ? INT64_MIN : 0) ^ (descending ? -1 : 0);
    if (flipped_bits == 0)
        return key;
    const int flips = clbi_sketch_integer(s, flipped_bits);
    return clbi_sketch_op(s, CLB_OP_BITWISE_XOR, key, flips);
}

static int swap_with_last(clbi_sketch *s, int node, int dim)
{
    clbi_view view;
    if (s->status == CLB_OK)
        s->status = clbi_view_transpose(&view, clbi_graph_shape(s->graph, node), dim, -1);
    return CLBI_SKETCH(s, clbi_graph_view, node, &view);
}

clb_status clbi_graph_argsort(int *out, clbi_graph *graph, int operand, int dim, bool descending)
{
    clbi_sketch s = {.graph = graph};
    const clbi_shape shape = clbi_sketch_shape(&s, operand);
    if (shape.rank == 0 || shape.size[dim] == 1 || clbi_shape_count(&shape) == 0)
        return clbi_sketch_finish(out, &s,
                                  clbi_sketch_full(&s, &shape, clb_operand_int(0), CLB_INT64));
    const int keys = swap_with_last(&s, key_of(&s, operand, descending), dim);
    clbi_node node = {.kind = CLBI_NODE_SORT,
                      .dtype = CLB_INT64,
                      .noperands = 1,
                      .operands = {CLBI_SKETCH(&s, clbi_graph_contiguous, keys)},
                      .reduced = (clbi_dims)1 << (shape.rank - 1),
                      .in_memory = true};
    clbi_layout_row_major(&node.layout, clbi_graph_shape(graph, keys));
    const int order = CLBI_SKETCH(&s, clbi_graph_add, &node);
    return clbi_sketch_finish(out, &s, swap_with_last(&s, order, dim));
}

/* Whether each of the sorted indices differs from the one before it, or from the one after it. */
static int differs_from_neighbour(clbi_sketch *s, int sorted, bool after)
{
    const clbi_shape shape = clbi_sketch_shape(s, sorted);
    const int64_t pairs = shape.size[0] - 1;
    const int earlier = clbi_sketch_range(s, sorted, 0, 0, pairs);
    const int later = clbi_sketch_range(s, sorted, 0, 1, pairs);
    const int differs = clbi_sketch_op(s, CLB_OP_NE, earlier, later);
    const int at_the_end = clbi_sketch_full(s, &shape, clb_operand_bool(true), CLB_BOOL);
    const clbi_view part = clbi_view_of_range(&shape, 0, after ? 0 : 1, pairs);
    return CLBI_SKETCH(s, clbi_graph_update, at_the_end, &part, differs);
}

/* Note [put]
 * Atomics would give other bits on every run. Instead the indices are sorted, which brings equal
 * ones together in their original order. A scan that restarts at each new index then combines their
 * values, and only the last of each run is stored, so no two points store to one element. */
static int put_sorted(clbi_sketch *s, int base, int index, int source, clbi_op combine)
{
    const clb_dtype dtype = clbi_sketch_dtype(s, base);
    const int rank = clbi_sketch_shape(s, base).rank;
    const int order = CLBI_SKETCH(s, clbi_graph_argsort, index, 0, false);
    int sorted = CLBI_SKETCH(s, clbi_graph_take, index, order);
    sorted = CLBI_SKETCH(s, clbi_graph_store, sorted);
    int values = CLBI_SKETCH(s, clbi_graph_take, source, order);
    if (combine != CLB_OP_COPY) {
        const int starts = clbi_sketch_pad_rank(s, differs_from_neighbour(s, sorted, false), rank);
        values = CLBI_SKETCH(s, clbi_graph_cast, values, clbi_dtype_widened(dtype));
        values = clbi_sketch_scan(s, values, starts, combine, 0);
        int old = CLBI_SKETCH(s, clbi_graph_take, base, sorted);
        old = CLBI_SKETCH(s, clbi_graph_cast, old, clbi_dtype_widened(dtype));
        values = clbi_sketch_op(s, combine, old, values);
        values = CLBI_SKETCH(s, clbi_graph_cast, values, dtype);
    }
    clbi_node node = {.kind = CLBI_NODE_SCATTER,
                      .dtype = dtype,
                      .noperands = 4,
                      .operands = {values, base},
                      .in_memory = true};
    node.operands[2] = clbi_sketch_pad_rank(s, sorted, rank);
    node.operands[3] = clbi_sketch_pad_rank(s, differs_from_neighbour(s, sorted, true), rank);
    clbi_graph_dense_layout(&node.layout, s->graph, base);
    return CLBI_SKETCH(s, clbi_graph_add, &node);
}

clb_status clbi_graph_put(int *out, clbi_graph *graph, int base, int index, int source,
                          clbi_op combine)
{
    clbi_sketch s = {.graph = graph};
    const clbi_shape indices = clbi_sketch_shape(&s, index);
    const clbi_shape given = clbi_sketch_shape(&s, source);
    clbi_shape wanted = clbi_sketch_shape(&s, base);
    const int64_t size = wanted.size[0];
    wanted.size[0] = indices.size[0];
    if (indices.rank != 1 || wanted.rank == 0 || !clbi_shape_same_sizes(&wanted, &given) ||
        clbi_sketch_dtype(&s, base) != clbi_sketch_dtype(&s, source))
        return CLBI_FAIL(CLB_ERROR_SHAPE, "values of shape %s do not fit indices of shape %s",
                         clbi_shape_spell(&given).text, clbi_shape_spell(&indices).text);
    *out = base;
    if (clbi_shape_count(&given) == 0)
        return CLB_OK;
    if (size == 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "every index is out of range for a dimension of size 0");

    const int value = put_sorted(&s, base, index, source, combine);
    clbi_node meaning = {.kind = CLBI_NODE_PUT,
                         .dtype = clbi_sketch_dtype(&s, base),
                         .code = combine,
                         .noperands = 3,
                         .operands = {base, index, source},
                         .layout = graph->nodes[value].layout};
    const int surrogate = CLBI_SKETCH(&s, clbi_graph_add, &meaning);
    return clbi_sketch_finish(out, &s, CLBI_SKETCH(&s, clbi_graph_with_gradient, value, surrogate));
}
