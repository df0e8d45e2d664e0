/* Checking a call. */
#include "runtime/call.h"

static clb_status join_context(clbi_call *call, const clb_tensor *t, const char *role, size_t index)
{
    if (!t)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s %zu is a NULL tensor", role, index + 1);
    if (call->ctx && call->ctx != t->ctx)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "%s %zu belongs to another context than the tensors before it", role,
                         index + 1);
    call->ctx = t->ctx;
    return CLB_OK;
}

static clb_status find_context(clbi_call *call)
{
    for (size_t i = 0; i < clbi_call_count(call); i++) {
        const clb_operand *operand = clbi_call_operand(call, i);
        if ((unsigned)operand->kind > CLB_OPERAND_COMPLEX)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "operand %zu has no valid kind: use CLB_ARG",
                             i + 1);
        if (operand->kind == CLB_OPERAND_COMPLEX && !operand->as.parts)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "operand %zu has NULL for its parts", i + 1);
        if (clb_operand_is_tensor(*operand))
            CLB_TRY(join_context(call, operand->as.tensor, "operand", i));
    }
    if (!call->ctx)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "no operand is a tensor, so there is no context to run on");
    CLB_TRY(clbi_context_check_process(call->ctx));
    for (size_t i = 0; call->dsts && i < call->nresults; i++) {
        CLB_TRY(join_context(call, call->dsts[i], "destination", i));
        CLB_TRY(clbi_tensor_check_writable(call->dsts[i]));
    }
    return CLB_OK;
}

clb_status clbi_call_ask_gradients(clbi_call *call, size_t nwrt, const size_t *wrt,
                                   size_t nupstream, const clb_operand *upstream)
{
    if (!wrt || !upstream)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "`%s` is NULL", wrt ? "upstream" : "wrt");
    if (nwrt == 0)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "no gradient was asked for");
    if (nwrt > CLBI_MAX_RESULTS || nupstream > CLBI_MAX_RESULTS)
        return CLBI_FAIL(CLB_ERROR_LIMIT,
                         "a call can have at most %d results and as many gradients",
                         CLBI_MAX_RESULTS);
    for (size_t i = 0; i < nwrt; i++)
        if (wrt[i] >= call->expr->nparameters)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                             "wrt[%zu] is %zu, but the expression has only %zu parameters", i,
                             wrt[i], call->expr->nparameters);
    call->nwrt = nwrt;
    call->wrt = wrt;
    call->nupstream = nupstream;
    call->upstream = upstream;
    return CLB_OK;
}

clb_status clbi_call_open(clbi_call *call)
{
    call->ctx = NULL;
    if (call->expr && call->nargs != call->expr->nparameters)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "the expression has %zu parameters, but got %zu operands",
                         call->expr->nparameters, call->nargs);
    if (call->nargs > 0 && !call->args)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "`args` is NULL");
    return find_context(call);
}
