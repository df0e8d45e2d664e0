/* The entry points that evaluate a parsed expression, or its gradients. */
#include "base/memory.h"
#include "runtime/program_cache.h"

static clb_status check_count(size_t count)
{
    if (count <= CLBI_MAX_RESULTS)
        return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_LIMIT, "%zu results are more than the limit of %d", count,
                     CLBI_MAX_RESULTS);
}

static clb_status clear_outs(size_t nouts, clb_tensor **outs)
{
    CLB_TRY(check_count(nouts));
    if (nouts > 0 && !outs)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the array for the results is NULL");
    for (size_t i = 0; i < nouts; i++)
        outs[i] = NULL;
    return CLB_OK;
}

clb_status clb_expr_eval(size_t nouts, clb_tensor **outs, const clb_expr *e, size_t nargs,
                         const clb_operand *args)
{
    CLB_TRY(clear_outs(nouts, outs));
    CLBI_REQUIRE(e);
    clbi_call call = {.expr = e, .nargs = nargs, .args = args, .nresults = nouts};
    return clbi_evaluate(outs, &call);
}

clb_status clb_expr_eval_into(size_t ndsts, clb_tensor *const *dsts, const clb_expr *e,
                              size_t nargs, const clb_operand *args)
{
    CLBI_REQUIRE(dsts);
    CLB_TRY(check_count(ndsts));
    CLBI_REQUIRE(e);
    clbi_call call = {.expr = e, .nargs = nargs, .args = args, .nresults = ndsts, .dsts = dsts};
    return clbi_evaluate(NULL, &call);
}

clb_status clb_expr_count_results(size_t *count, const clb_expr *e, size_t nargs,
                                  const clb_operand *args)
{
    CLBI_REQUIRE(count);
    *count = 0;
    CLBI_REQUIRE(e);
    clbi_call call = {.expr = e, .nargs = nargs, .args = args, .counts_only = true};
    CLB_TRY(clbi_call_open(&call));
    clbi_executable *counted;
    clbi_lock_acquire(&call.ctx->lock);
    const clb_status status = clbi_program_cache_get(&counted, &call);
    if (status == CLB_OK)
        *count = counted->program.nresults;
    clbi_lock_release(&call.ctx->lock);
    return status;
}

clb_status clb_expr_vjp(size_t ngrads, clb_tensor **grads, const clb_expr *e, const size_t *wrt,
                        size_t nargs, const clb_operand *args, size_t nupstream,
                        const clb_operand *upstream)
{
    CLB_TRY(clear_outs(ngrads, grads));
    CLBI_REQUIRE(e);
    clbi_call call = {
        .expr = e, .nargs = nargs, .args = args, .gradients_only = true, .nresults = ngrads};
    CLB_TRY(clbi_call_ask_gradients(&call, ngrads, wrt, nupstream, upstream));
    return clbi_evaluate(grads, &call);
}

clb_status clb_expr_eval_vjp(size_t nouts, clb_tensor **outs, size_t ngrads, clb_tensor **grads,
                             const clb_expr *e, const size_t *wrt, size_t nargs,
                             const clb_operand *args, size_t nupstream, const clb_operand *upstream)
{
    const clb_status cleared = clear_outs(nouts, outs);
    CLB_TRY(clear_outs(ngrads, grads));
    CLB_TRY(cleared);
    CLBI_REQUIRE(e);
    clbi_call call = {.expr = e, .nargs = nargs, .args = args, .nresults = nouts + ngrads};
    CLB_TRY(clbi_call_ask_gradients(&call, ngrads, wrt, nupstream, upstream));
    clb_tensor **all = clbi_alloc(call.nresults, sizeof(void *));
    if (!all)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = clbi_evaluate(all, &call);
    for (size_t i = 0; i < nouts + ngrads; i++)
        *(i < nouts ? &outs[i] : &grads[i - nouts]) = all[i];
    clbi_free(all);
    return status;
}

static clb_status make_placeholders(clb_tensor **outs, const clbi_call *call)
{
    clbi_executable *inferred;
    CLB_TRY(clbi_program_cache_get(&inferred, call));
    for (size_t i = 0; i < call->nresults; i++) {
        const size_t slot = inferred->program.narguments + i;
        clbi_layout layout;
        clbi_executable_layout(&layout, inferred, slot);
        CLB_TRY(clbi_tensor_placeholder(&outs[i], call->ctx, inferred->program.slots[slot].dtype,
                                        &layout));
    }
    return CLB_OK;
}

clb_status clb_expr_infer(size_t nouts, clb_tensor **outs, const clb_expr *e, size_t nargs,
                          const clb_operand *args)
{
    CLB_TRY(clear_outs(nouts, outs));
    CLBI_REQUIRE(e);
    clbi_call call = {.expr = e, .nargs = nargs, .args = args, .nresults = nouts};
    CLB_TRY(clbi_call_open(&call));
    call.infers_only = true;
    clbi_lock_acquire(&call.ctx->lock);
    const clb_status status = make_placeholders(outs, &call);
    clbi_lock_release(&call.ctx->lock);
    return clbi_tensors_keep_if(nouts, outs, status);
}
