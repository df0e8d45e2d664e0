/* Lowering: a walk over a parsed expression that builds each node's value in the typed graph. */
#include "graph/lower.h"

#include "base/memory.h"
#include "graph/composite.h"
#include "graph/resolve.h"

#include <string.h>

/* A view or a reshape. A second operand only lends its shape, as in expand_as. */
static clb_status lower_view(clbi_value *result, clbi_graph *graph, const clb_expr *e,
                             const clbi_expr_node *node, const clbi_value *operands)
{
    const clbi_shape source = clbi_value_shape(graph, &operands[0]);
    const clbi_shape other = clbi_value_shape(graph, &operands[node->noperands - 1]);
    const clbi_shape *shapes[] = {&source, &other};
    clbi_view view;
    if (node->syntax == CLBI_SYNTAX_VIEW) {
        CLB_TRY(clbi_resolve_view(&view, e, node, shapes));
        CLB_TRY(clbi_graph_view(&result->node, graph, operands[0].node, &view));
    } else {
        CLB_TRY(clbi_resolve_reshape(&view.shape, e, node, shapes));
        CLB_TRY(clbi_graph_reshape(&result->node, graph, operands[0].node, &view.shape));
    }
    clbi_value_set_names(result, &view.shape);
    return CLB_OK;
}

static bool is_bool(const clbi_graph *graph, const clbi_value *value)
{
    return value->node == CLBI_NO_NODE ? value->number.kind == CLB_OPERAND_BOOL
                                       : graph->nodes[value->node].dtype == CLB_BOOL;
}

/* a + alpha*b runs as one addcmul, so that the product is not first rounded to the dtype of b. An
 * integer alpha is its `value`, which takes the tensors' dtype. That would truncate a float, so any
 * other alpha is its second factor. The unused operand is True, which counts as 1 and, being of the
 * lowest kind, has no effect on promotion. */
static clb_status lower_scaled_sum(clbi_value *result, const clbi_lowering *lowering, clbi_op op,
                                   const clbi_value *operands)
{
    const clbi_value *alpha = &operands[2];
    const bool is_whole = alpha->node == CLBI_NO_NODE && alpha->number.kind >= CLB_OPERAND_BOOL &&
                          alpha->number.kind != CLB_OPERAND_FLOAT;
    if (is_whole && is_bool(lowering->graph, &operands[0]) &&
        is_bool(lowering->graph, &operands[1])) {
        /* addcmul takes no bools. For them the product is AND, and typing judges the sum. */
        clbi_value terms[] = {operands[0], operands[1]};
        CLB_TRY(clbi_lower_op(&terms[1], lowering, CLB_OP_LOGICAL_AND, 2, &operands[1]));
        return clbi_lower_op(result, lowering, op, 2, terms);
    }
    const clbi_value one = clbi_value_of_constant(clb_operand_bool(true));
    clbi_value terms[] = {operands[0], operands[1], one, one};
    terms[is_whole ? 3 : 2] = *alpha;
    return clbi_lower_op(result, lowering, CLB_OP_ADDCMUL, 4, terms);
}

static clb_status lower_node(clbi_value *result, const clbi_lowering *lowering, const clb_expr *e,
                             const clbi_expr_node *node, clbi_value *operands)
{
    clbi_graph *graph = lowering->graph;
    if (node->why_no_tensors)
        return CLBI_FAIL(CLB_ERROR_SYNTAX, "%s", node->why_no_tensors);
    if (node->syntax == CLBI_SYNTAX_SCALED_SUM)
        return lower_scaled_sum(result, lowering, node->code, operands);
    if (node->syntax == CLBI_SYNTAX_OP)
        return clbi_lower_op(result, lowering, node->code, node->noperands, operands);
    if (node->syntax == CLBI_SYNTAX_CAST) {
        *result = operands[0];
        return clbi_value_cast(result, graph, (clb_dtype)node->code);
    }

    CLB_TRY(clbi_value_to_tensor(&operands[0], graph));
    *result = operands[0];
    const int source = operands[0].node;
    const clbi_shape shape = clbi_value_shape(graph, &operands[0]);
    switch (node->syntax) {
    case CLBI_SYNTAX_VIEW:
    case CLBI_SYNTAX_RESHAPE:
        return lower_view(result, graph, e, node, operands);
    case CLBI_SYNTAX_CONTIGUOUS:
        return clbi_graph_contiguous(&result->node, graph, source);
    case CLBI_SYNTAX_DETACH:
        return clbi_graph_detach(&result->node, graph, source);
    case CLBI_SYNTAX_POSITION:
        return clbi_graph_position(&result->node, graph, &shape, clbi_dims_all(shape.rank));
    case CLBI_SYNTAX_MATMUL:
        CLB_TRY(clbi_value_to_tensor(&operands[1], graph));
        return clbi_lower_matmul(result, graph, operands, node->code == 1);
    case CLBI_SYNTAX_SUM_TO_SIZE:
        return clbi_lower_sum_to_size(result, graph, e, node, operands);
    default:
        return clbi_lower_reduction(result, graph, e, node, operands);
    }
}

static clb_status lower_nodes(clbi_value *values, const clbi_lowering *lowering, const clb_expr *e)
{
    for (size_t i = e->nparameters; i < e->nnodes; i++) {
        const clbi_expr_node *node = &e->nodes[i];
        if (node->syntax == CLBI_SYNTAX_NUMBER) {
            values[i] = clbi_value_of_constant(node->number);
        } else if (lowering->numbers[i].kind != CLB_OPERAND_TENSOR) {
            values[i] = clbi_value_of_constant(lowering->numbers[i]);
            values[i].slot = (int)i;
        } else {
            clbi_value operands[CLBI_MAX_ARITY] = {{0}};
            for (int k = 0; k < node->noperands; k++)
                operands[k] = values[node->operands[k]];
            CLB_TRY(lower_node(&values[i], lowering, e, node, operands));
        }
    }
    return CLB_OK;
}

clb_status clbi_lower(clbi_value *results, const clbi_lowering *lowering, const clb_expr *e,
                      const clbi_value *arguments)
{
    clbi_value *values = clbi_alloc(e->nnodes, sizeof *values);
    if (!values)
        return CLB_ERROR_NO_MEMORY;
    memcpy(values, arguments, e->nparameters * sizeof *values);
    const clb_status status = lower_nodes(values, lowering, e);
    for (size_t i = 0; i < e->nresults && status == CLB_OK; i++)
        results[i] = values[e->results[i]];
    clbi_free(values);
    return status;
}
