/* Reading by indices, checking indices, and replacing a part. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "graph/builder.h"
#include "graph/indexing.h"

#include <inttypes.h>

static clb_status add_check(clbi_graph *graph, int node, int64_t size)
{
    for (size_t i = 0; i < graph->nchecks; i++)
        if (graph->checks[i].node == node)
            return CLB_OK;
    CLB_TRY(CLBI_RESERVE(graph->checks, graph->check_capacity, graph->nchecks + 1));
    graph->checks[graph->nchecks++] = (clbi_index_check){node, size};
    return CLB_OK;
}

/* The value of a literal that is at least 0 in any dtype of indices, or else -1. */
static int64_t small_literal(const clbi_graph *graph, int operand)
{
    const clbi_node *node = &graph->nodes[clbi_graph_viewed(graph, operand)];
    const bool is_literal = node->kind == CLBI_NODE_NUMBER && node->code == CLBI_CONSTANT &&
                            node->constant.kind == CLB_OPERAND_INT;
    return is_literal && node->constant.as.i <= INT8_MAX ? node->constant.as.i : -1;
}

/* Whether integers lie in [0, size) by their dtype, or by a mask or a shift, as unpacked ones do.
 */
static bool is_always_below(const clbi_graph *graph, int index, int64_t size)
{
    const clbi_node *node = &graph->nodes[clbi_graph_viewed(graph, index)];
    if (node->kind == CLBI_NODE_CAST && clb_dtype_size(node->dtype) >= 4)
        node = &graph->nodes[clbi_graph_viewed(graph, node->operands[0])];
    const bool is_op = node->kind == CLBI_NODE_OP && node->noperands == 2;
    const int64_t literal = is_op ? small_literal(graph, node->operands[1]) : -1;
    if (literal >= 0 && node->code == CLB_OP_BITWISE_AND)
        return literal < size;
    const bool shifts = literal >= 0 && literal < 8 && node->code == CLB_OP_BITWISE_RIGHT_SHIFT;
    const int64_t largest = node->dtype == CLB_BOOL     ? 1
                            : node->dtype == CLB_UINT8  ? UINT8_MAX
                            : node->dtype == CLB_UINT16 ? UINT16_MAX
                                                        : 0;
    return largest > 0 && largest >> (shifts ? literal : 0) < size;
}

clb_status clbi_graph_check_index(int *out, clbi_graph *graph, int index, int64_t size, bool wraps)
{
    clbi_graph_builder s = {.graph = graph};
    const clb_dtype dtype = clbi_build_dtype(&s, index);
    const clbi_shape shape = clbi_build_shape(&s, index);
    if (clbi_dtype_kind(dtype) != CLBI_KIND_INTEGER)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "indices must be integers, not %s",
                         clb_dtype_name(dtype));
    if (clbi_shape_count(&shape) == 0)
        return clbi_graph_cast(out, graph, index, CLB_INT64);
    if (size == 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "every index is out of range for a dimension of size 0");

    const int given = CLBI_BUILD(&s, clbi_graph_cast, index, CLB_INT64);
    if (is_always_below(graph, index, size))
        return clbi_build_finish(out, &s, given);
    const int zero = clbi_build_integer(&s, 0);
    const int limit = clbi_build_integer(&s, size);
    int wrapped = given;
    if (wraps && clbi_dtype_is_signed_integer(dtype)) {
        const int negative = clbi_build_op(&s, CLB_OP_LT, given, zero);
        const int from_the_end = clbi_build_op(&s, CLB_OP_ADD, given, limit);
        wrapped = clbi_build_where(&s, negative, from_the_end, given);
    }
    const int distance = CLBI_BUILD(&s, clbi_graph_cast, wrapped, CLB_UINT64); /* from 0 */
    const int end =
        CLBI_BUILD(&s, clbi_graph_number, CLBI_CONSTANT, clb_operand_int(size), CLB_UINT64);
    const int valid = clbi_build_op(&s, CLB_OP_LT, distance, end);

    const int none = clbi_build_integer(&s, CLBI_NO_BAD_INDEX);
    const int lowest = clbi_build_integer(&s, CLBI_NO_BAD_INDEX + 1);
    const int named = clbi_build_op(&s, CLB_OP_MAXIMUM, given, lowest);
    const int bad = clbi_build_where(&s, valid, none, named);
    const int worst =
        CLBI_BUILD(&s, clbi_graph_reduce, bad, CLB_OP_MAXIMUM, clbi_dims_all(shape.rank));
    CLB_TRY(clbi_build_finish(out, &s, clbi_build_where(&s, valid, wrapped, zero)));
    return add_check(graph, worst, size);
}

clb_status clbi_graph_check_weights(clbi_graph *graph, int suffice)
{
    clbi_graph_builder s = {.graph = graph};
    const clbi_shape shape = clbi_build_shape(&s, suffice);
    if (clbi_shape_count(&shape) == 0)
        return CLB_OK;
    const int none = clbi_build_integer(&s, CLBI_NO_BAD_INDEX);
    const int bad = clbi_build_where(&s, suffice, none, clbi_build_integer(&s, 0));
    int worst = CLBI_BUILD(&s, clbi_graph_reduce, bad, CLB_OP_MAXIMUM, clbi_dims_all(shape.rank));
    CLB_TRY(clbi_build_finish(&worst, &s, worst));
    return add_check(graph, worst, CLBI_SIZE_OF_WEIGHTS);
}

clb_status clbi_graph_take(int *out, clbi_graph *graph, int source, int index)
{
    clbi_graph_builder s = {.graph = graph};
    const clbi_shape rows = clbi_build_shape(&s, source);
    clbi_shape shape = clbi_build_shape(&s, index);
    if (rows.rank == 0 || clbi_build_dtype(&s, index) != CLB_INT64)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "only a tensor with dimensions can be indexed, by int64");
    CLB_TRY(clbi_rank_check((size_t)(shape.rank + rows.rank - 1)));
    for (int d = 1; d < rows.rank; d++) {
        shape.mark[shape.rank] = rows.mark[d];
        shape.size[shape.rank++] = rows.size[d];
    }
    CLB_TRY(clbi_shape_check(&shape));
    if (rows.size[0] == 0 && clbi_shape_count(&shape) > 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "every index is out of range for a dimension of size 0");
    const int viewed = clbi_graph_viewed(graph, source);
    if (graph->nodes[viewed].kind == CLBI_NODE_NUMBER)
        return clbi_graph_expand(out, graph, viewed, &shape);

    clbi_node node = {
        .kind = CLBI_NODE_TAKE, .dtype = clbi_build_dtype(&s, source), .noperands = 2};
    node.operands[0] = CLBI_BUILD(&s, clbi_graph_store, source);
    node.operands[1] = clbi_build_pad_rank(&s, index, shape.rank);
    clbi_layout_row_major(&node.layout, &shape);
    return clbi_build_finish(out, &s, CLBI_BUILD(&s, clbi_graph_add, &node));
}

clb_status clbi_graph_offsets_along(int *out, clbi_graph *graph, int index, int dim, int64_t size)
{
    clbi_graph_builder s = {.graph = graph};
    clbi_shape shape = clbi_build_shape(&s, index);
    shape.size[dim] = size;
    CLB_TRY(clbi_shape_check(&shape));
    clbi_node lines = {.kind = CLBI_NODE_POSITION, .dtype = CLB_INT64, .code = dim + 1};
    clbi_layout_row_major(&lines.layout, &shape);
    lines.layout.shape.size[dim] = 1;
    if (lines.layout.stride[dim] != 1)
        index =
            clbi_build_op(&s, CLB_OP_MUL, index, clbi_build_integer(&s, lines.layout.stride[dim]));
    const int starts = CLBI_BUILD(&s, clbi_graph_add, &lines);
    return clbi_build_finish(out, &s, clbi_build_op(&s, CLB_OP_ADD, index, starts));
}

int clbi_graph_index_along(int *dim, const clbi_graph *graph, int offsets)
{
    const clbi_node *sum = &graph->nodes[offsets], *lines = &graph->nodes[sum->operands[1]];
    if (sum->kind != CLBI_NODE_OP || lines->kind != CLBI_NODE_POSITION || lines->code == 0)
        return CLBI_NO_NODE;
    *dim = lines->code - 1;
    const int scaled = sum->operands[0];
    return lines->layout.stride[*dim] == 1 ? scaled : graph->nodes[scaled].operands[0];
}

static clbi_view subscripted(clbi_graph_builder *s, const clbi_shape *shape, int dim,
                             clbi_subscript item)
{
    clbi_view view;
    clbi_view_identity(&view, shape);
    if (s->status == CLB_OK)
        s->status = clbi_view_index(&view, shape, dim, item);
    return view;
}

/* The same windows, as a sum with a slice of the source for each place in a window. It is widened,
 * because the slices' gradients add up in its dtype. */
static int windows_as_slices(clbi_graph_builder *s, int source, const clbi_shape *shape,
                             int64_t step, int64_t gap)
{
    const clbi_shape rows = clbi_build_shape(s, source);
    const clb_dtype dtype = clbi_build_dtype(s, source);
    const int wide = CLBI_BUILD(s, clbi_graph_cast, source, clbi_dtype_widened(dtype));
    int sum = CLBI_NO_NODE;
    for (int64_t j = 0; j < shape->size[1]; j++) {
        const int64_t last = j * gap + (shape->size[0] - 1) * step;
        const clbi_view from =
            subscripted(s, &rows, 0, (clbi_subscript){CLBI_RANGE, j * gap, last + 1, step});
        const clbi_view to = subscripted(s, shape, 1, (clbi_subscript){CLBI_AT, j, 0, 0});
        const int slice = CLBI_BUILD(s, clbi_graph_view, wide, &from);
        const int part = CLBI_BUILD(s, clbi_graph_unview, slice, &to, shape);
        sum = j == 0 ? part : CLBI_BUILD(s, clbi_graph_add_unview, sum, part);
    }
    return CLBI_BUILD(s, clbi_graph_cast, sum, dtype);
}

/* Overlapping windows are strides over the operand. Their gradient is that of a take, which is a
 * scatter, or for short windows that of a few slices. */
clb_status clbi_graph_windows(int *out, clbi_graph *graph, int source, int64_t count, int64_t step,
                              int64_t size, int64_t gap)
{
    enum { MOST_SLICES = 8 };
    clbi_graph_builder s = {.graph = graph};
    const clbi_shape places = {.rank = 2, .size = {count, size}};
    const clbi_node index = {.kind = CLBI_NODE_POSITION,
                             .dtype = CLB_INT64,
                             .layout = {.shape = places, .stride = {step, gap}}};
    const int positions = CLBI_BUILD(&s, clbi_graph_add, &index);
    const int taken = CLBI_BUILD(&s, clbi_graph_take, source, positions);
    const int stored = CLBI_BUILD(&s, clbi_graph_store, source);
    if (s.status != CLB_OK || graph->nodes[taken].kind != CLBI_NODE_TAKE)
        return clbi_build_finish(out, &s, taken);

    const clbi_layout rows = graph->nodes[stored].layout;
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_RESHAPE, stored);
    node.in_memory = true;
    node.layout.shape = clbi_build_shape(&s, taken);
    node.layout.stride[0] = rows.stride[0] * step;
    node.layout.stride[1] = rows.stride[0] * gap;
    for (int d = 1; d < rows.shape.rank; d++)
        node.layout.stride[d + 1] = rows.stride[d];
    const int windows = CLBI_BUILD(&s, clbi_graph_add, &node);
    const int surrogate = size <= MOST_SLICES && clbi_shape_count(&node.layout.shape) > 0
                              ? windows_as_slices(&s, source, &node.layout.shape, step, gap)
                              : taken;
    return clbi_build_finish(out, &s, CLBI_BUILD(&s, clbi_graph_with_gradient, windows, surrogate));
}

clb_status clbi_graph_diagonal(int *out, clbi_graph *graph, int matrices, int diagonal)
{
    *out = diagonal;
    if (!graph->nodes[matrices].in_memory)
        return CLB_OK;
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_RESHAPE, matrices);
    node.in_memory = true;
    const int last = --node.layout.shape.rank - 1;
    node.layout.shape.size[last] =
        clbi_min(node.layout.shape.size[last], node.layout.shape.size[last + 1]);
    node.layout.stride[last] += node.layout.stride[last + 1];
    CLB_TRY(clbi_graph_add(out, graph, &node));
    return clbi_graph_with_gradient(out, graph, *out, diagonal);
}

clb_status clbi_graph_update(int *out, clbi_graph *graph, int base, const clbi_view *view,
                             int value)
{
    const clbi_shape *whole = clbi_graph_shape(graph, base);
    if (graph->nodes[base].dtype != graph->nodes[value].dtype || clbi_view_stretches(view) ||
        !clbi_shape_same_sizes(&view->shape, clbi_graph_shape(graph, value)))
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot assign a value of shape %s to a part of shape %s",
                         clbi_shape_spell(clbi_graph_shape(graph, value)).text,
                         clbi_shape_spell(&view->shape).text);
    *out = base;
    if (clbi_shape_count(&view->shape) == 0)
        return CLB_OK;
    int part;
    CLB_TRY(clbi_graph_unview(&part, graph, value, view, whole));
    *out = part;
    if (clbi_shape_count(&view->shape) == clbi_shape_count(clbi_graph_shape(graph, base)))
        return CLB_OK;
    clbi_node node = graph->nodes[part];
    node.kind = CLBI_NODE_UPDATE;
    node.over_blank = graph->nodes[base].over_blank || clbi_graph_is_blank(graph, base);
    node.operands[node.noperands++] = base;
    clbi_graph_dense_layout(&node.layout, graph, base);
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_with_gradient(int *out, clbi_graph *graph, int value, int surrogate)
{
    const clbi_node *own = &graph->nodes[value];
    if (own->dtype != graph->nodes[surrogate].dtype ||
        !clbi_shape_same_sizes(&own->layout.shape, clbi_graph_shape(graph, surrogate)))
        return CLBI_FAIL(CLB_ERROR_SHAPE, "a value and its gradient's formula must be alike");
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_DETACH, value);
    node.code = surrogate;
    node.in_memory = own->in_memory;
    return clbi_graph_add(out, graph, &node);
}
