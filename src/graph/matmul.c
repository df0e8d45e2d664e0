/* matmul, as a broadcast multiply and a sum: (..., M, K, 1) * (..., 1, K, N), summed over K. */
#include "graph/matmul.h"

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

clb_status clbi_lower_matmul(clbi_value *result, clbi_graph *graph, const clbi_value *operands,
                             bool matrices_only)
{
    const clbi_shape a = clbi_value_shape(graph, &operands[0]);
    const clbi_shape b = clbi_value_shape(graph, &operands[1]);
    CLB_TRY(check_operands(graph, operands, &a, &b, matrices_only));
    const clb_dtype dtype = graph->nodes[operands[0].node].dtype;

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
