/* Element-wise ops on values: typing, broadcasting, and the casts that promotion asks for. */
#include "graph/value.h"

#include "base/error.h"
#include "graph/alignment.h"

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
    if (value->node != CLBI_NO_NODE) {
        /* A float that was widened only to be a number needs no float64 on the device. */
        const clbi_node *node = &graph->nodes[value->node];
        const bool is_widened = value->is_weak && node->kind == CLBI_NODE_CAST &&
                                node->dtype == CLB_FLOAT64 &&
                                graph->nodes[node->operands[0]].dtype == CLB_FLOAT32;
        return clbi_graph_cast(out, graph, is_widened ? node->operands[0] : value->node, dtype);
    }
    if (value->number.kind == CLB_OPERAND_NONE)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "None stands where a tensor or a number is needed");
    return clbi_graph_number(out, graph, value->entry, value->number, dtype);
}

clb_status clbi_value_cast(clbi_value *value, clbi_graph *graph, clb_dtype dtype)
{
    CLB_TRY(to_node(&value->node, graph, value, dtype));
    value->is_weak = false;
    return CLB_OK;
}

static clbi_operand_type type_of(const clbi_graph *graph, const clbi_value *value)
{
    if (value->node == CLBI_NO_NODE)
        return (clbi_operand_type){.value = value->number};
    /* Typing rewrites no op for a 7, and every dtype holds it. A bool promotes nothing anyway. */
    const clb_dtype dtype = graph->nodes[value->node].dtype;
    if (value->is_weak && clbi_dtype_is_complex(dtype))
        return (clbi_operand_type){
            .value.kind = CLB_OPERAND_TENSOR, .dtype = CLB_COMPLEX64, .is_weak = true};
    if (value->is_weak && dtype != CLB_BOOL)
        return (clbi_operand_type){.value = dtype == CLB_INT64 ? clb_operand_int(7)
                                                               : clb_operand_float(7)};
    return (clbi_operand_type){.value.kind = CLB_OPERAND_TENSOR,
                               .dtype = dtype,
                               .has_dims = clbi_graph_shape(graph, value->node)->rank > 0};
}

clb_status clbi_value_to_tensor(clbi_value *value, clbi_graph *graph)
{
    const clbi_operand_type type = type_of(graph, value);
    if (type.is_weak)
        return clbi_value_cast(value, graph, type.dtype);
    const clb_operand number = type.value;
    if (number.kind == CLB_OPERAND_TENSOR)
        return CLB_OK;
    int node;
    CLB_TRY(to_node(&node, graph, value, clbi_number_dtype(number)));
    *value = clbi_value_of_node(node);
    return CLB_OK;
}

static bool are_typed_alike(const clbi_typed_call *a, const clbi_typed_call *b)
{
    bool alike = a->op == b->op && a->noperands == b->noperands && a->computed == b->computed &&
                 a->result == b->result;
    for (int i = 0; alike && i < a->noperands; i++) {
        const clbi_typed_operand *x = &a->operands[i], *y = &b->operands[i];
        alike = x->source == y->source && x->rounded == y->rounded && x->dtype == y->dtype &&
                (x->source >= 0 || clbi_number_to_bits(x->constant, x->rounded) ==
                                       clbi_number_to_bits(y->constant, y->rounded));
    }
    return alike;
}

bool clbi_op_takes_any_integer(const clbi_graph *graph, clbi_op op, int count,
                               const clbi_value *operands, int which)
{
    clbi_operand_type types[CLBI_MAX_ARITY] = {0};
    for (int i = 0; i < count; i++)
        types[i] = type_of(graph, &operands[i]);
    clbi_typed_call calls[2];
    for (size_t k = 0; k < CLBI_INTEGER_CLASSES; k++) {
        types[which].value = clb_operand_int(clbi_integer_classes[k]);
        if (clbi_op_type(&calls[k > 0], op, (size_t)count, types) != CLB_OK ||
            (k > 0 && !are_typed_alike(&calls[0], &calls[1])))
            return false;
    }
    return true;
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
    /* copy and fill exist to stretch their source, so strict mode does not apply to them. The
     * tensor that they overwrite must keep its shape. */
    if (!clbi_shape_same_sizes(result, &shapes[0]))
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot %s a tensor of shape %s from one of shape %s",
                         name, clbi_shape_spell(&shapes[0]).text,
                         clbi_shape_spell(&shapes[count - 1]).text);
    return CLB_OK;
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

    /* A weak integer may lie outside the range of the integers that it is compared with. */
    const bool compares = op >= CLB_OP_EQ && op <= CLB_OP_GE;
    for (int i = 0; compares && (operands[0].is_weak || operands[1].is_weak) && i < call.noperands;
         i++)
        if (call.op == op && clbi_dtype_kind(call.operands[i].dtype) == CLBI_KIND_INTEGER &&
            call.operands[i].dtype != CLB_UINT64)
            call.operands[i].rounded = call.operands[i].dtype = CLB_INT64;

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
