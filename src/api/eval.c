/* The entry points that evaluate a parsed expression, or its gradients. */
#include "runtime/call.h"

static clb_status clear_outs(size_t nouts, clb_tensor **outs)
{
    if (nouts > CLBI_MAX_RESULTS)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "%zu results are more than the limit of %d", nouts,
                         CLBI_MAX_RESULTS);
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
    CLBI_REQUIRE(e);
    clbi_call call = {.expr = e, .nargs = nargs, .args = args, .nresults = ndsts, .dsts = dsts};
    return clbi_evaluate(NULL, &call);
}

clb_status clb_expr_vjp(size_t ngrads, clb_tensor **grads, const clb_expr *e, const size_t *wrt,
                        size_t nargs, const clb_operand *args, size_t nupstream,
                        const clb_operand *upstream)
{
    CLB_TRY(clear_outs(ngrads, grads));
    CLBI_REQUIRE(e);
    CLBI_REQUIRE(wrt);
    CLBI_REQUIRE(upstream);
    if (ngrads == 0)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "no gradient was asked for");
    if (nupstream != e->nresults)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "the expression has %zu results, but got %zu upstream gradients",
                         e->nresults, nupstream);
    for (size_t i = 0; i < ngrads; i++)
        if (wrt[i] >= e->nparameters)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                             "wrt[%zu] is %zu, but the expression has only %zu parameters", i,
                             wrt[i], e->nparameters);
    clbi_call call = {.expr = e,
                      .nargs = nargs,
                      .args = args,
                      .nwrt = ngrads,
                      .wrt = wrt,
                      .upstream = upstream,
                      .nresults = ngrads};
    return clbi_evaluate(grads, &call);
}

static clb_status make_placeholders(clb_tensor **outs, const clbi_program *program,
                                    clb_context *ctx)
{
    for (size_t i = 0; i < program->nresults; i++) {
        const clbi_slot *slot = &program->slots[program->narguments + i];
        const clb_status status = clbi_tensor_wrap(&outs[i], ctx, NULL, slot->dtype, &slot->layout);
        if (status != CLB_OK) {
            while (i-- > 0)
                (void)clbi_tensor_keep_if(&outs[i], status);
            return status;
        }
        outs[i]->placeholder = true;
    }
    return CLB_OK;
}

clb_status clb_expr_infer(size_t nouts, clb_tensor **outs, const clb_expr *e, size_t nargs,
                          const clb_operand *args)
{
    CLB_TRY(clear_outs(nouts, outs));
    CLBI_REQUIRE(e);
    clbi_call call = {.expr = e, .nargs = nargs, .args = args, .nresults = nouts};
    clbi_call_room room;
    clbi_program program = {0};
    clb_status status = clbi_call_open(&call, &room);
    if (status == CLB_OK)
        status = clbi_call_build(&program, &call, NULL);
    if (status == CLB_OK)
        status = make_placeholders(outs, &program, call.ctx);
    clbi_program_destroy(&program);
    clbi_call_close(&call, &room);
    return status;
}
