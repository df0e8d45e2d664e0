/* Eager element-wise ops. Each is a call of a single function. */
#include "runtime/call.h"

#include <clbroadcast/ops.h>

static clb_status apply(clb_tensor **out, clb_tensor *dst, clb_op op, size_t nargs,
                        const clb_operand *args)
{
    if ((unsigned)op >= CLBI_OP_PUBLIC_COUNT)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%d is no clb_op", (int)op);
    if (nargs > CLBI_MAX_ARITY)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s cannot take %zu operands",
                         clbi_op_get((clbi_op)op)->name, nargs);
    const clbi_single single = {.kind = CLBI_SINGLE_OP, .code = (int)op};
    return clbi_evaluate_single(out, dst, single, nargs, args);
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
    if (nargs == 0 || !args || !clb_operand_is_tensor(args[0]) || !args[0].as.tensor)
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
    const clbi_single single = {.kind = CLBI_SINGLE_CAST, .code = (int)dtype};
    const clb_operand operand = clb_operand_tensor(t);
    return clbi_evaluate_single(out, NULL, single, 1, &operand);
}
