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
    for (size_t i = 0; call->dsts && i < call->nresults; i++) {
        CLB_TRY(join_context(call, call->dsts[i], "destination", i));
        CLB_TRY(clbi_tensor_check_writable(call->dsts[i]));
    }
    return CLB_OK;
}

clb_status clbi_call_open(clbi_call *call, clbi_call_room *room)
{
    const clb_expr *e = call->expr;
    call->ctx = NULL;
    call->numbers = room->numbers;
    if (call->nargs != e->nparameters)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "the expression has %zu parameters, but got %zu operands", e->nparameters,
                         call->nargs);
    if (call->nargs > 0 && !call->args)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "`args` is NULL");
    if (call->nwrt == 0 && call->nresults != e->nresults)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "the expression has %zu results, but there is room for %zu", e->nresults,
                         call->nresults);
    CLB_TRY(find_context(call));

    const size_t nupstream = clbi_call_count(call) - call->nargs;
    if (e->nnodes + nupstream > CLBI_COUNT(room->numbers))
        call->numbers = clbi_alloc(e->nnodes + nupstream, sizeof *call->numbers);
    if (!call->numbers)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < call->nargs; i++)
        call->numbers[i] = call->args[i];
    for (size_t i = 0; i < nupstream; i++)
        call->numbers[e->nnodes + i] = call->upstream[i];
    return clbi_numbers_fold(call->numbers, e);
}

void clbi_call_close(clbi_call *call, clbi_call_room *room)
{
    if (call->numbers != room->numbers)
        clbi_free(call->numbers);
    call->numbers = NULL;
}

clb_status clbi_call_build(clbi_program *program, const clbi_call *call, clbi_text *notes)
{
    *program = (clbi_program){0};
    const size_t count = clbi_call_count(call);
    const size_t ndsts = call->dsts ? call->nresults : 0;
    clbi_slot *slots = clbi_alloc(count + ndsts, sizeof *slots);
    if (!slots)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count + ndsts; i++) {
        const clb_tensor *t = i < count ? clbi_call_tensor(call, i) : call->dsts[i - count];
        if (t)
            slots[i] = (clbi_slot){.dtype = t->dtype,
                                   .unaligned = t->buffer && t->buffer->unaligned,
                                   .layout = t->layout};
    }
    clbi_signature signature = {.expr = call->expr,
                                .numbers = call->numbers,
                                .arguments = slots,
                                .destinations = call->dsts ? slots + count : NULL,
                                .nwrt = call->nwrt,
                                .wrt = call->wrt,
                                .strict = call->ctx->strict,
                                .notes = notes,
                                .policy = call->ctx->backend->policy};
    signature.policy.keeps_reductions = call->observer != NULL;
    if (call->frugal)
        signature.policy.max_optional_bytes = CLBI_SMALL_TEMPORARY_BYTES;
    const clb_status status = clbi_program_build(program, &signature);
    clbi_free(slots);
    return status;
}
