/* Lowering: a walk over a parsed expression that builds each node's value in the typed graph. */
#include "graph/lower.h"

#include "base/memory.h"
#include "graph/alignment.h"
#include "graph/composite.h"

#include <string.h>

clbi_shape clbi_value_shape(const clbi_graph *graph, const clbi_value *value)
{
    clbi_shape shape = {0};
    if (value->node != CLBI_NO_NODE) {
        shape = *clbi_graph_shape(graph, value->node);
        memcpy(shape.name, value->name, sizeof shape.name);
    }
    return shape;
}

void clbi_value_set_names(clbi_value *value, const clbi_shape *shape)
{
    memset(value->name, 0, sizeof value->name);
    memcpy(value->name, shape->name, (size_t)shape->rank * sizeof *shape->name);
}

static clb_status to_node(int *out, clbi_graph *graph, const clbi_value *value, clb_dtype dtype)
{
    if (value->node != CLBI_NO_NODE)
        return clbi_graph_cast(out, graph, value->node, dtype);
    if (value->number.kind == CLB_OPERAND_NONE)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "None stands where a tensor or a number is needed");
    return clbi_graph_number(out, graph, value->slot, value->number, dtype);
}

clb_status clbi_value_to_tensor(clbi_value *value, clbi_graph *graph)
{
    if (value->node != CLBI_NO_NODE)
        return CLB_OK;
    int node;
    CLB_TRY(to_node(&node, graph, value, clbi_number_dtype(value->number)));
    *value = clbi_value_of_node(node);
    return CLB_OK;
}

static clb_status broadcast(clbi_shape *result, const clbi_lowering *lowering, clbi_op op,
                            int count, const clbi_value *operands)
{
    clbi_shape shapes[CLBI_MAX_ARITY];
    for (int i = 0; i < count; i++)
        shapes[i] = clbi_value_shape(lowering->graph, &operands[i]);
    clb_status status = CLB_OK;
    *result = (clbi_shape){0};
    for (int i = 0; i < count && status == CLB_OK; i++)
        status = clbi_shape_broadcast(result, result, &shapes[i]);

    const char *name = clbi_op_get(op)->name;
    if (lowering->notes)
        clbi_alignment_draw(lowering->notes, name, count, shapes, status == CLB_OK ? result : NULL);
    CLB_TRY(status);
    if (op != CLB_OP_COPY && op != CLB_OP_FILL)
        return clbi_alignment_check(lowering->strict, name, count, shapes, result);
    /* Stretching is what these two are for, so strict mode lets them; but only their source may. */
    if (!clbi_shape_same_sizes(result, &shapes[0]))
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot %s a tensor of shape %s from one of shape %s",
                         name, clbi_shape_spell(&shapes[0]).text,
                         clbi_shape_spell(&shapes[count - 1]).text);
    return CLB_OK;
}

static clbi_operand_type type_of(const clbi_graph *graph, const clbi_value *value)
{
    if (value->node == CLBI_NO_NODE)
        return (clbi_operand_type){.value = value->number};
    return (clbi_operand_type){.value.kind = CLB_OPERAND_TENSOR,
                               .dtype = graph->nodes[value->node].dtype,
                               .has_dims = clbi_graph_shape(graph, value->node)->rank > 0};
}

clb_status clbi_lower_op(clbi_value *result, const clbi_lowering *lowering, clbi_op op, int count,
                         const clbi_value *operands)
{
    clbi_graph *graph = lowering->graph;
    clbi_operand_type types[CLBI_MAX_ARITY] = {0};
    for (int i = 0; i < count; i++)
        types[i] = type_of(graph, &operands[i]);
    clbi_typed_call call;
    CLB_TRY(clbi_op_type(&call, op, (size_t)count, types));
    clbi_shape shape;
    CLB_TRY(broadcast(&shape, lowering, op, count, operands));

    int nodes[CLBI_MAX_ARITY] = {0};
    for (int i = 0; i < call.noperands; i++) {
        const clbi_typed_operand *typed = &call.operands[i];
        const clbi_value value =
            typed->source < 0 ? clbi_value_of_constant(typed->constant) : operands[typed->source];
        CLB_TRY(to_node(&nodes[i], graph, &value, typed->rounded));
        CLB_TRY(clbi_graph_cast(&nodes[i], graph, nodes[i], typed->dtype));
    }
    int node;
    if (call.op == CLB_OP_COPY)
        CLB_TRY(clbi_graph_expand(&node, graph, nodes[0], &shape));
    else
        CLB_TRY(clbi_graph_op(&node, graph, call.op, call.computed, &shape, nodes));
    CLB_TRY(clbi_graph_cast(&node, graph, node, call.result));
    *result = clbi_value_of_node(node);
    clbi_value_set_names(result, &shape);
    return CLB_OK;
}

/* Views and reshapes, whose arguments the parser knows how to read. */
static clb_status lower_view(clbi_value *result, clbi_graph *graph, const clb_expr *e,
                             const clbi_expr_node *node, const clbi_value *operands)
{
    const clbi_shape source = clbi_value_shape(graph, &operands[0]);
    const clbi_shape other = clbi_value_shape(graph, &operands[node->noperands - 1]);
    const clbi_shape *shapes[] = {&source, &other};
    clbi_view view;
    if (node->syntax == CLBI_SYNTAX_VIEW) {
        CLB_TRY(clbi_expr_resolve_view(&view, e, node, shapes));
        CLB_TRY(clbi_graph_view(&result->node, graph, operands[0].node, &view));
    } else {
        CLB_TRY(clbi_expr_resolve_reshape(&view.shape, e, node, shapes));
        CLB_TRY(clbi_graph_reshape(&result->node, graph, operands[0].node, &view.shape));
    }
    clbi_value_set_names(result, &view.shape);
    return CLB_OK;
}

/* Inside a formula a reduction is one of the four primitives, over the composite's dimensions. */
static clb_status lower_primitive(clbi_value *result, const clbi_lowering *lowering,
                                  clb_reduction reduction)
{
    static const clbi_op combine[] = {[CLB_REDUCE_SUM] = CLB_OP_ADD,
                                      [CLB_REDUCE_PROD] = CLB_OP_MUL,
                                      [CLB_REDUCE_AMAX] = CLB_OP_MAXIMUM,
                                      [CLB_REDUCE_AMIN] = CLB_OP_MINIMUM};
    return clbi_graph_reduce(&result->node, lowering->graph, result->node, combine[reduction],
                             lowering->dims);
}

static clb_status lower_node(clbi_value *result, const clbi_lowering *lowering, const clb_expr *e,
                             const clbi_expr_node *node, clbi_value *operands)
{
    clbi_graph *graph = lowering->graph;
    if (node->syntax == CLBI_SYNTAX_OP)
        return clbi_lower_op(result, lowering, node->code, node->noperands, operands);
    if (node->syntax == CLBI_SYNTAX_CAST) {
        *result = operands[0];
        return to_node(&result->node, graph, &operands[0], (clb_dtype)node->code);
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
        if (!lowering->numbers)
            return lower_primitive(result, lowering, (clb_reduction)node->code);
        return clbi_lower_reduction(result, graph, e, node, operands);
    }
}

static clb_status lower_nodes(clbi_value *values, const clbi_lowering *lowering, const clb_expr *e)
{
    for (size_t i = e->nparameters; i < e->nnodes; i++) {
        const clbi_expr_node *node = &e->nodes[i];
        if (node->syntax == CLBI_SYNTAX_NUMBER) {
            values[i] = clbi_value_of_constant(node->number);
        } else if (lowering->numbers && lowering->numbers[i].kind != CLB_OPERAND_TENSOR) {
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
