/* matmul, as a broadcast multiply and a sum: (..., M, K, 1) * (..., 1, K, N), summed over K. */
#include "graph/matmul.h"

#include "graph/builder.h"
#include "graph/softmax.h"

#include <inttypes.h>

static clb_status check_operands(const clbi_graph *graph, const clbi_value *operands,
                                 const clbi_shape *a, const clbi_shape *b, bool matrices_only)
{
    const clb_dtype left = graph->nodes[operands[0].node].dtype;
    const clb_dtype right = graph->nodes[operands[1].node].dtype;
    if (matrices_only ? a->rank != 2 || b->rank != 2 : a->rank == 0 || b->rank == 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot multiply %s by %s: %s", clbi_shape_spell(a).text,
                         clbi_shape_spell(b).text,
                         matrices_only ? "mm needs two matrices; matmul takes any rank"
                                       : "matmul needs at least one dimension in each; use *");
    const int64_t columns = a->size[a->rank - 1];
    const int64_t rows = b->size[b->rank > 1 ? b->rank - 2 : 0];
    if (columns != rows)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "cannot multiply %s by %s: the inner sizes %" PRId64 " and %" PRId64
                         " differ",
                         clbi_shape_spell(a).text, clbi_shape_spell(b).text, columns, rows);
    if (left != right || left == CLB_BOOL)
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "matmul needs two operands of one numeric dtype, not %s and %s",
                         clb_dtype_name(left), clb_dtype_name(right));
    return CLB_OK;
}

/* Adds a dimension at `dim`, unless that is 0, and drops the name of K, which then is `inner`. */
static clb_status prepare_factor(clbi_value *factor, clbi_graph *graph, int dim, int inner)
{
    clbi_shape shape = clbi_value_shape(graph, factor);
    if (dim != 0) {
        clbi_view view;
        CLB_TRY(clbi_view_unsqueeze(&view, &shape, dim));
        CLB_TRY(clbi_graph_view(&factor->node, graph, factor->node, &view));
        shape = view.shape;
    }
    shape.name[shape.rank + inner] = 0;
    clbi_value_set_names(factor, &shape);
    const clb_dtype dtype = clbi_dtype_widened(graph->nodes[factor->node].dtype);
    return clbi_graph_cast(&factor->node, graph, factor->node, dtype);
}

static clb_status multiply(clbi_value *result, clbi_graph *graph, const clbi_value *operands,
                           clb_dtype dtype)
{
    const clbi_shape a = clbi_value_shape(graph, &operands[0]);
    const clbi_shape b = clbi_value_shape(graph, &operands[1]);

    /* A vector on the left has no M, and one on the right no N. */
    const bool has_m = a.rank > 1;
    const bool has_n = b.rank > 1;
    const int inner = has_n ? -2 : -1;
    clbi_value factors[] = {operands[0], operands[1]};
    CLB_TRY(prepare_factor(&factors[0], graph, has_n ? -1 : 0, inner));
    CLB_TRY(prepare_factor(&factors[1], graph, has_m && has_n ? -3 : 0, inner));

    const clbi_lowering lowering = {.graph = graph};
    const clb_status status = clbi_lower_op(result, &lowering, CLBI_OP_TERM, 2, factors);
    if (status == CLB_ERROR_SHAPE)
        return CLBI_FAIL(status, "cannot multiply %s by %s: their batch dimensions or names clash",
                         clbi_shape_spell(&a).text, clbi_shape_spell(&b).text);
    CLB_TRY(status);

    const clbi_dims dims = (clbi_dims)1 << (clbi_graph_shape(graph, result->node)->rank + inner);
    CLB_TRY(clbi_graph_reduce(&result->node, graph, result->node, CLB_OP_ADD, dims));
    CLB_TRY(clbi_graph_cast(&result->node, graph, result->node, dtype));
    const clbi_shape summed = clbi_value_shape(graph, result);
    clbi_view view;
    clbi_view_squeeze(&view, &summed, dims);
    clbi_value_set_names(result, &view.shape);
    return clbi_graph_view(&result->node, graph, result->node, &view);
}

/* See Note [late division]. */
static clb_status multiply_softmax(clbi_value *result, clbi_graph *graph,
                                   const clbi_value *operands, clbi_softmax *softmax,
                                   clb_dtype dtype)
{
    clbi_value factors[] = {operands[0], operands[1]};
    CLB_TRY(clbi_softmax_powers(&factors[0].node, graph, softmax));
    CLB_TRY(multiply(result, graph, factors, clbi_dtype_widened(dtype)));
    clbi_graph_builder s = {.graph = graph};
    const int scale = CLBI_BUILD(&s, clbi_softmax_scale, softmax);
    const int scaled = clbi_build_op(&s, CLB_OP_MUL, result->node, scale);
    return clbi_build_finish(&result->node, &s, CLBI_BUILD(&s, clbi_graph_cast, scaled, dtype));
}

/* Whether the left factor only has its batch dimensions joined into one, as for bmm. */
static bool has_joined_batches(const clbi_graph *graph, int left, const clbi_shape *right)
{
    const clbi_node *node = &graph->nodes[left];
    const clbi_shape *own = &node->layout.shape,
                     *source = clbi_graph_shape(graph, node->operands[0]);
    return node->kind == CLBI_NODE_RESHAPE && own->rank == 3 && right->rank == 3 &&
           own->size[0] == right->size[0] && source->rank > 3 && source->rank < CLBI_MAX_RANK &&
           source->size[source->rank - 2] == own->size[1] &&
           source->size[source->rank - 1] == own->size[2];
}

/* The product is taken with the batch dimensions that the softmax has. */
static clb_status multiply_batches_apart(clbi_value *result, clbi_graph *graph,
                                         const clbi_value *operands, clbi_softmax *softmax,
                                         clb_dtype dtype)
{
    clbi_value factors[] = {clbi_value_of_node(graph->nodes[operands[0].node].operands[0]),
                            clbi_value_of_node(CLBI_NO_NODE)};
    clbi_shape joined = clbi_value_shape(graph, &operands[0]);
    clbi_shape apart = clbi_value_shape(graph, &factors[0]);
    apart.size[apart.rank - 2] = joined.size[2];
    apart.size[apart.rank - 1] = joined.size[2] =
        clbi_graph_shape(graph, operands[1].node)->size[2];
    CLB_TRY(clbi_graph_reshape(&factors[1].node, graph, operands[1].node, &apart));
    CLB_TRY(multiply_softmax(result, graph, factors, softmax, dtype));
    return clbi_graph_reshape(&result->node, graph, result->node, &joined);
}

static bool has_names_or_marks(const clbi_shape *shape)
{
    for (int d = 0; d < shape->rank; d++)
        if (shape->name[d] || clbi_shape_mark(shape, d))
            return true;
    return false;
}

clb_status clbi_lower_matmul(clbi_value *result, clbi_graph *graph, const clbi_value *operands,
                             bool matrices_only)
{
    const clbi_shape a = clbi_value_shape(graph, &operands[0]);
    const clbi_shape b = clbi_value_shape(graph, &operands[1]);
    CLB_TRY(check_operands(graph, operands, &a, &b, matrices_only));
    const int left = operands[0].node;
    const clb_dtype dtype = graph->nodes[left].dtype, wide = clbi_dtype_widened(dtype);
    clbi_softmax softmax;
    if (a.rank > 1 && b.rank > 1 && clbi_softmax_find(&softmax, graph, left, wide))
        return multiply_softmax(result, graph, operands, &softmax, dtype);
    if (has_joined_batches(graph, left, &b) && !has_names_or_marks(&a) && !has_names_or_marks(&b) &&
        clbi_softmax_find(&softmax, graph, graph->nodes[left].operands[0], wide))
        return multiply_batches_apart(result, graph, operands, &softmax, dtype);
    return multiply(result, graph, operands, dtype);
}
