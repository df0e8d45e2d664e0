/* clb_expr_check: runs a call, and has each stage checked. See Note [checking] in check/check.c. */
#include "check/check.h"

#include "base/memory.h"
#include "base/versioned.h"
#include "runtime/call.h"

/* The caller holds the context's lock. */
static clb_status copy_buffer(clbi_buffer **copy, clbi_backend *backend, clbi_buffer *buffer)
{
    void *data = clbi_alloc(buffer->bytes, 1);
    clb_status status =
        data ? backend->calls->read(backend, data, buffer, 0, buffer->bytes) : CLB_ERROR_NO_MEMORY;
    if (status == CLB_OK)
        status = backend->calls->allocate(copy, backend, buffer->bytes);
    if (status == CLB_OK)
        status = backend->calls->write(backend, *copy, 0, data, buffer->bytes);
    clbi_free(data);
    return status;
}

/* The stage runs in place, as it always does. The checker gets the inputs as they were before. */
static clb_status run_and_check(void *judge, clbi_backend *backend, clbi_task *task,
                                const clbi_stage *stage, const clbi_binding *operands,
                                const clbi_bits *numbers)
{
    clbi_binding seen[CLBI_MAX_STAGE_OPERANDS];
    clbi_buffer *copies[CLBI_MAX_STAGE_OPERANDS] = {NULL};
    clb_status status = CLB_OK;
    for (size_t k = 0; k < stage->noperands; k++) {
        seen[k] = operands[k];
        for (size_t j = stage->ninputs; k < stage->ninputs && j < stage->noperands; j++) {
            if (operands[j].buffer != operands[k].buffer || status != CLB_OK)
                continue;
            if (!copies[j])
                status = copy_buffer(&copies[j], backend, operands[j].buffer);
            seen[k].buffer = copies[j];
        }
    }
    if (status == CLB_OK)
        status = backend->calls->run(backend, task, operands, numbers);
    if (status == CLB_OK)
        status = clbi_check_stage(judge, backend, stage, seen, numbers);
    for (size_t j = stage->ninputs; j < stage->noperands; j++)
        if (copies[j])
            backend->calls->release(backend, copies[j]);
    return status;
}

/* A tensor with the same values and strides, and so the same program, in memory of its own. */
static clb_status stand_in(clb_tensor **out, const clb_tensor *t)
{
    clbi_layout layout = t->layout;
    int64_t lowest = 0, highest = 0;
    if (clbi_shape_count(&layout.shape) > 0)
        (void)clbi_layout_span(&lowest, &highest, &layout);
    const int64_t skipped = lowest - lowest % CLBI_OFFSET_PERIOD;
    clbi_layout room;
    clbi_layout_row_major(&room, &(clbi_shape){.rank = 1, .size = {highest - skipped + 1}});
    CLB_TRY(clbi_tensor_allocate(out, t->ctx, t->dtype, &room));
    layout.offset -= skipped;
    (*out)->layout = layout;
    return clb_eval_into(*out, "t -> t", CLB_ARGS(t));
}

/* `tensors` has room for the results, and then for a stand-in for each operand. */
static clb_status check_call(clb_tensor **tensors, clb_operand *args, clbi_call *call)
{
    clb_tensor **stand_ins = tensors + call->nresults;
    for (size_t k = 0; k < call->nargs; k++) {
        if (args[k].kind != CLB_OPERAND_INOUT || !clb_tensor_is_writable(args[k].as.tensor))
            continue;
        CLB_TRY(stand_in(&stand_ins[k], args[k].as.tensor));
        args[k] = CLB_INOUT(stand_ins[k]);
    }
    call->args = args;
    CLB_TRY(clbi_evaluate(tensors, call));
    for (size_t i = 0; i < call->nresults + call->nargs; i++)
        if (tensors[i])
            CLB_TRY(clb_tensor_sync(tensors[i]));
    return CLB_OK;
}

clb_status clb_expr_check(clb_check_report *report, const clb_expr *e, size_t nargs,
                          const clb_operand *args)
{
    CLBI_REQUIRE(report);
    CLBI_REQUIRE(e);
    clbi_judge judge = {.report.worst_op = ""};
    const clbi_observer observer = {run_and_check, &judge};
    clbi_call call = {.expr = e, .nargs = nargs, .observer = &observer};
    CLB_TRY(clb_expr_count_results(&call.nresults, e, nargs, args));
    clb_tensor **tensors = clbi_alloc(call.nresults + nargs, sizeof(void *));
    clb_operand *own = tensors ? clbi_duplicate(args, nargs, sizeof *args) : NULL;
    const clb_status status = own ? check_call(tensors, own, &call) : CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; tensors && i < call.nresults + nargs; i++)
        clb_tensor_release(tensors[i]);
    clbi_free(tensors);
    clbi_free(own);
    CLB_TRY(status);
    return clbi_versioned_write(report, &judge.report, sizeof judge.report);
}
