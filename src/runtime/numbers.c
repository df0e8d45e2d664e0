/* Arithmetic among plain numbers, through the reference's ops. */
#include "runtime/numbers.h"

#include "backend/reference/reference.h"

#include <math.h>

static clb_dtype working_dtype(clbi_op op, int count, const clb_operand *operands)
{
    const clbi_op_info *info = clbi_op_get(op);
    bool any_float = info->rule == CLBI_RULE_TO_FLOAT || info->rule == CLBI_RULE_FLOAT;
    bool all_bool = true;
    for (int i = 0; i < count; i++) {
        if (info->roles[i] != CLBI_ROLE_VALUE || operands[i].kind == CLB_OPERAND_NONE)
            continue;
        any_float |= operands[i].kind == CLB_OPERAND_FLOAT;
        all_bool &= operands[i].kind == CLB_OPERAND_BOOL;
    }
    if (any_float || (op == CLB_OP_POW && clbi_number_to_double(operands[1]) < 0))
        return CLB_FLOAT64;
    return all_bool && info->rule == CLBI_RULE_BITS ? CLB_BOOL : CLB_INT64;
}

/* Runs the op as if its values were 0-d tensors of `dtype`. */
static clb_status apply_as(clb_operand *result, clbi_op op, int count, const clb_operand *operands,
                           clb_dtype dtype)
{
    clbi_operand_type types[CLBI_MAX_ARITY] = {0};
    for (int i = 0; i < count; i++) {
        types[i] = (clbi_operand_type){.value = operands[i], .dtype = dtype};
        if (clbi_op_get(op)->roles[i] == CLBI_ROLE_VALUE && operands[i].kind != CLB_OPERAND_NONE)
            types[i].value.kind = CLB_OPERAND_TENSOR;
    }
    clbi_typed_call call;
    CLB_TRY(clbi_op_type(&call, op, (size_t)count, types));
    clbi_bits bits[CLBI_MAX_ARITY] = {0};
    for (int i = 0; i < call.noperands; i++) {
        const clbi_typed_operand *typed = &call.operands[i];
        bits[i] = clbi_number_to_bits(typed->source < 0 ? typed->constant : operands[typed->source],
                                      typed->dtype);
    }
    const clb_dtype key = call.operands[clbi_op_key_operand(call.op)].dtype;
    *result = clbi_bits_to_number(
        call.op == CLB_OP_COPY ? bits[0] : clbi_reference_op(call.op, key, bits), call.computed);
    return CLB_OK;
}

/* An integer result has wrapped if it is far from what the same op gives in double. */
static bool has_wrapped(clb_operand result, clbi_op op, int count, const clb_operand *operands)
{
    for (int i = 0; i < count; i++)
        if (!clbi_number_fits(operands[i], CLB_INT64))
            return true;
    const bool shifts = op == CLB_OP_BITWISE_LEFT_SHIFT;
    const bool grows = op == CLB_OP_ADD || op == CLB_OP_SUB || op == CLB_OP_MUL ||
                       op == CLB_OP_POW || op == CLB_OP_NEG || op == CLB_OP_ABS ||
                       op == CLB_OP_SQUARE || shifts;
    clb_operand rough;
    return grows &&
           apply_as(&rough, shifts ? CLB_OP_LDEXP : op, count, operands, CLB_FLOAT64) == CLB_OK &&
           fabs(rough.as.f - clbi_number_to_double(result)) > 0x1p62;
}

static clb_status fold(clb_operand *result, const clbi_expr_node *node, const clb_operand *numbers)
{
    clb_operand operands[CLBI_MAX_ARITY] = {{0}};
    for (int i = 0; i < node->noperands; i++) {
        operands[i] = numbers[node->operands[i]];
        if (operands[i].kind == CLB_OPERAND_TENSOR)
            return CLB_OK;
    }
    const clb_dtype dtype = working_dtype(node->code, node->noperands, operands);
    CLB_TRY(apply_as(result, node->code, node->noperands, operands, dtype));
    if (dtype == CLB_FLOAT64 && node->code == CLB_OP_REMAINDER) /* Python signs a zero too */
        result->as.f = copysign(result->as.f, clbi_number_to_double(operands[1]));
    if (dtype == CLB_INT64 && has_wrapped(*result, node->code, node->noperands, operands))
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "%s of plain numbers goes beyond int64: write one of them as a float",
                         clbi_op_get(node->code)->name);
    return CLB_OK;
}

clb_status clbi_numbers_fold(clb_operand *numbers, const clb_expr *e)
{
    for (size_t i = e->nparameters; i < e->nnodes; i++) {
        const clbi_expr_node *node = &e->nodes[i];
        numbers[i] = node->syntax == CLBI_SYNTAX_NUMBER ? node->number : clb_operand_tensor(NULL);
        if (node->syntax == CLBI_SYNTAX_OP)
            CLB_TRY(fold(&numbers[i], node, numbers));
    }
    return CLB_OK;
}
