/* Checking a call, and describing it to the layer that builds programs. */
#include "runtime/call.h"

#include "base/memory.h"
#include "runtime/numbers.h"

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
        if ((unsigned)operand->kind > CLB_OPERAND_FLOAT)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "operand %zu has no valid kind: use CLB_ARG",
                             i + 1);
        if (operand->kind == CLB_OPERAND_TENSOR)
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

/* A signature, with the arrays that it points to. */
typedef struct description {
    clbi_signature signature;
    clb_operand *operands;
    clbi_slot *slots;
} description;

static clb_status describe(description *d, const clbi_call *call, clbi_text *notes)
{
    const size_t count = clbi_call_count(call);
    const size_t ndsts = call->dsts ? call->nresults : 0;
    d->operands = clbi_alloc(count, sizeof *d->operands);
    d->slots = clbi_alloc(count + ndsts, sizeof *d->slots);
    if (!d->operands || !d->slots)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        d->operands[i] = *clbi_call_operand(call, i);
    for (size_t i = 0; i < count + ndsts; i++) {
        const clb_tensor *t = i < count ? clbi_call_tensor(call, i) : call->dsts[i - count];
        if (t)
            d->slots[i] = (clbi_slot){.dtype = t->dtype,
                                      .unaligned = t->buffer && t->buffer->unaligned,
                                      .layout = t->layout};
    }
    d->signature = (clbi_signature){.expr = call->expr,
                                    .single = &call->single,
                                    .calling = call->calling,
                                    .nargs = call->nargs,
                                    .nupstream = call->nupstream,
                                    .operands = d->operands,
                                    .arguments = d->slots,
                                    .nwrt = call->nwrt,
                                    .wrt = call->wrt,
                                    .gradients_only = call->gradients_only,
                                    .nresults = call->nresults,
                                    .destinations = call->dsts ? d->slots + count : NULL,
                                    .strict = call->ctx->strict,
                                    .notes = notes,
                                    .policy = call->ctx->backend->policy};
    d->signature.policy.keeps_reductions = call->observer != NULL;
    if (call->frugal)
        d->signature.policy.max_optional_bytes = CLBI_SMALL_TEMPORARY_BYTES;
    return CLB_OK;
}

static void discard(description *d)
{
    clbi_free(d->operands);
    clbi_free(d->slots);
}

clb_status clbi_call_build(clbi_program *program, clbi_guards *guards, const clbi_call *call,
                           clbi_text *notes)
{
    *program = (clbi_program){0};
    clbi_guards own = {.calculate = clbi_numbers_calculate};
    description d;
    clb_status status = describe(&d, call, notes);
    if (status == CLB_OK)
        status = call->counts_only ? clbi_count_results(&program->nresults, &own, &d.signature)
                                   : clbi_program_build(program, &own, &d.signature);
    discard(&d);
    if (guards)
        *guards = own;
    else
        clbi_guards_destroy(&own);
    return status;
}
