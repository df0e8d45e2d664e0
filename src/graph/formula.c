/* Builds one of the library's formulas into the graph. A formula has only numbers, ops, casts,
 * detach and the four primitive reductions, so it never needs a composite itself. */
#include "graph/formula.h"

#include "base/memory.h"
#include "syntax/expr.h"

#include <string.h>

static clb_status build_node(clbi_value *values, clbi_graph *graph, clbi_dims dims,
                             const clb_expr *e, size_t index)
{
    static const clbi_op combine[] = {[CLB_REDUCE_SUM] = CLB_OP_ADD,
                                      [CLB_REDUCE_PROD] = CLB_OP_MUL,
                                      [CLB_REDUCE_AMAX] = CLB_OP_MAXIMUM,
                                      [CLB_REDUCE_AMIN] = CLB_OP_MINIMUM};
    const clbi_expr_node *node = &e->nodes[index];
    clbi_value operands[CLBI_MAX_ARITY] = {{0}};
    for (int k = 0; k < node->noperands; k++)
        operands[k] = values[node->operands[k]];
    const clbi_lowering lowering = {.graph = graph};
    clbi_value *result = &values[index];
    *result = operands[0];
    switch (node->syntax) {
    case CLBI_SYNTAX_NUMBER:
        *result = clbi_value_of_constant(node->number);
        return CLB_OK;
    case CLBI_SYNTAX_OP:
        return clbi_lower_op(result, &lowering, node->code, node->noperands, operands);
    case CLBI_SYNTAX_CAST:
        return clbi_value_cast(result, graph, (clb_dtype)node->code);
    case CLBI_SYNTAX_DETACH:
        return clbi_graph_detach(&result->node, graph, result->node);
    default:
        return clbi_graph_reduce(&result->node, graph, result->node, combine[node->code], dims);
    }
}

clb_status clbi_formula_apply(clbi_value *results, clbi_graph *graph, const char *text,
                              clbi_dims dims, size_t count, const char *const *names,
                              const clbi_value *arguments)
{
    const clb_expr *e = NULL;
    CLB_TRY(clbi_expr_parse_once(&e, text, count, names));
    clbi_value *values = clbi_alloc(e->nnodes, sizeof *values);
    if (!values)
        return CLB_ERROR_NO_MEMORY;
    memcpy(values, arguments, count * sizeof *values);
    clb_status status = CLB_OK;
    for (size_t i = count; i < e->nnodes && status == CLB_OK; i++)
        status = build_node(values, graph, dims, e, i);
    for (size_t i = 0; i < CLBI_MAX_ARITY; i++)
        results[i] =
            i < e->nresults ? values[e->results[i]] : clbi_value_of_constant(clb_operand_none());
    clbi_free(values);
    return status;
}
