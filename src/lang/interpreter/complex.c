/* Making complex numbers, and calculating with them. */
#include "lang/interpreter/complex.h"

#include "graph/complex.h"
#include "lang/interpreter/handle.h"

#include <stdio.h>

static clbi_object float_object(double value)
{
    return clbi_number_object(clb_operand_float(value));
}

bool clbi_is_complex(const clbi_run *run, const clbi_object *object)
{
    if (object->type == CLBI_TENSOR)
        return clbi_dtype_is_complex(run->lowering.graph->nodes[object->tensor->value.node].dtype);
    return object->type == CLBI_DTYPE && clbi_dtype_is_complex(object->dtype);
}

clb_status clbi_complex_object(clbi_object *out, clbi_run *run, const clbi_object parts[2])
{
    const int entries[] = {parts[0].entry, parts[1].entry};
    const clb_operand numbers[] = {parts[0].plain.number, parts[1].plain.number};
    clbi_value value = {0};
    CLB_TRY(clbi_graph_complex_number(&value.node, run->lowering.graph, entries, numbers));
    CLB_TRY(clbi_tensor_object(out, run, &value));
    out->is_number = true;
    return CLB_OK;
}

bool clbi_plain_parts(clbi_object parts[2], const clbi_run *run, const clbi_object *object)
{
    if (object->type != CLBI_TENSOR || !object->is_number || !run->guards)
        return false;
    const clbi_node *nodes = run->lowering.graph->nodes;
    const clbi_node *node = &nodes[object->tensor->value.node];
    while (node->kind == CLBI_NODE_DETACH)
        node = &nodes[node->operands[0]];
    for (int k = 0; k < 2; k++) {
        const clbi_node *part = &nodes[node->operands[k]];
        if (node->kind != CLBI_NODE_COMPLEX || part->kind != CLBI_NODE_NUMBER)
            return false;
        if (part->code < 0) {
            parts[k] = float_object(clbi_number_to_double(part->constant));
        } else {
            parts[k] = clbi_number_object(run->guards->entries[part->code].value.number);
            parts[k].entry = part->code;
        }
    }
    return true;
}

clb_status clbi_call_complex_formula(clbi_object *out, clbi_run *run, clbi_op op, size_t count,
                                     const clbi_object *parts)
{
    char name[48];
    (void)snprintf(name, sizeof name, "_complex_%s", clbi_op_get(op)->name);
    return clbi_call_private(out, run, name, count, parts);
}

clb_status clbi_calculate_complex(clbi_object *out, clbi_run *run, clbi_calculation calculation,
                                  const clbi_object *operands)
{
    clbi_object parts[4];
    bool any = false;
    *out = (clbi_object){.type = CLBI_ABSENT};
    if (calculation.rule != CLBI_ON_NUMBERS_OP || calculation.noperands > 2)
        return CLB_OK;
    for (size_t i = 0; i < (size_t)calculation.noperands; i++) {
        parts[2 * i] = operands[i];
        parts[2 * i + 1] = float_object(0);
        if (clbi_plain_parts(&parts[2 * i], run, &operands[i]))
            any = true;
        else if (operands[i].type != CLBI_NUMBER)
            return CLB_OK;
    }
    const clbi_op op = calculation.code;
    if (!any || !clbi_op_takes_complex(op) || clbi_op_get(op)->rule == CLBI_RULE_LOGICAL ||
        clbi_op_get(op)->rule == CLBI_RULE_ASSIGN)
        return CLB_OK;
    /* Python raises to a small whole power by multiplying, so that 1j**2 is exactly -1. */
    if (op == CLB_OP_POW && clbi_is_integer(&operands[1]))
        CLB_TRY(clbi_call_private(out, run, "_complex_whole_power", 3, parts));
    else
        CLB_TRY(clbi_call_complex_formula(out, run, op, 2 * (size_t)calculation.noperands, parts));
    return clbi_is_sequence(out) ? clbi_complex_object(out, run, out->sequence->items) : CLB_OK;
}
