/* Eager element-wise ops. Each is an expression of one node, made on the stack. */
#include "runtime/call.h"

#include <clbroadcast/ops.h>

clb_status clbi_evaluate_node(clb_tensor **out, clb_tensor *dst, clbi_expr_node node,
                              const clb_operand *args, clbi_item *items, uint64_t variant)
{
    clbi_expr_node nodes[CLBI_MAX_ARITY + 1];
    int result = node.noperands;
    for (int i = 0; i < node.noperands; i++) {
        nodes[i] = (clbi_expr_node){.syntax = CLBI_SYNTAX_PARAMETER, .code = i};
        node.operands[i] = i;
    }
    nodes[result] = node;
    /* A parsed expression has 0 in the second word of its identity. This word is never 0, because
     * only CLBI_SYNTAX_PARAMETER is 0, and so the two cannot be confused. */
    const uint64_t kind = (uint64_t)node.syntax | (uint64_t)node.code << 8 |
                          (uint64_t)node.noperands << 24 | (uint64_t)node.keepdim << 32;
    const clb_expr e = {.identity = {variant, kind},
                        .nparameters = (size_t)node.noperands,
                        .nnodes = (size_t)node.noperands + 1,
                        .nodes = nodes,
                        .nitems = node.nitems,
                        .items = items,
                        .nresults = 1,
                        .results = &result};
    clbi_call call = {
        .expr = &e, .nargs = e.nparameters, .args = args, .nresults = 1, .dsts = dst ? &dst : NULL};
    return clbi_evaluate(out, &call);
}

static clb_status apply(clb_tensor **out, clb_tensor *dst, clb_op op, size_t nargs,
                        const clb_operand *args)
{
    if ((unsigned)op >= CLBI_OP_PUBLIC_COUNT)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%d is no clb_op", (int)op);
    if (nargs > CLBI_MAX_ARITY)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s cannot take %zu operands",
                         clbi_op_get((clbi_op)op)->name, nargs);
    const clbi_expr_node node = {
        .syntax = CLBI_SYNTAX_OP, .code = (int)op, .noperands = (int)nargs};
    return clbi_evaluate_node(out, dst, node, args, NULL, 0);
}

clb_status clb_apply(clb_tensor **out, clb_op op, size_t nargs, const clb_operand *args)
{
    CLBI_REQUIRE_OUT(out);
    return apply(out, NULL, op, nargs, args);
}

clb_status clb_apply_into(clb_tensor *dst, clb_op op, size_t nargs, const clb_operand *args)
{
    CLBI_REQUIRE(dst);
    return apply(NULL, dst, op, nargs, args);
}

clb_status clb_apply_in_place(clb_op op, size_t nargs, const clb_operand *args)
{
    if (nargs == 0 || !args || args[0].kind != CLB_OPERAND_TENSOR || !args[0].as.tensor)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "the first operand of an in-place op must be a tensor");
    /* The handle itself does not change; only the elements behind it do. */
    return apply(NULL, (clb_tensor *)args[0].as.tensor, op, nargs, args);
}

clb_status clb_cast(clb_tensor **out, const clb_tensor *t, clb_dtype dtype)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLB_TRY(clbi_dtype_check(dtype));
    const clbi_expr_node node = {.syntax = CLBI_SYNTAX_CAST, .code = (int)dtype, .noperands = 1};
    const clb_operand operand = clb_operand_tensor(t);
    return clbi_evaluate_node(out, NULL, node, &operand, NULL, 0);
}
