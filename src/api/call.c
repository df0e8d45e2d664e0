/* Calls by reference, which make views of their operands and write to them. See Note [Effects] in
 * lang/effects.h. */
#include "runtime/call.h"
#include "base/memory.h"

#include <clbroadcast/detail/bindings.h>

static clb_tensor *operand_of(const clbi_call *call, const clbi_effect *effect)
{
    return (clb_tensor *)clbi_call_tensor(call, (size_t)effect->operand);
}

/* A view may have another dtype than its operand, as z.real has. */
static clb_status place_view(clbi_layout *layout, const clb_tensor *operand, clb_dtype dtype)
{
    const int64_t size = (int64_t)clb_dtype_size(dtype);
    const int64_t bytes = operand->layout.offset * (int64_t)clb_dtype_size(operand->dtype);
    const int64_t origin = operand->buffer && dtype != operand->dtype ? operand->buffer->origin : 0;
    if (bytes % size != 0 || origin % size != 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "cannot view a tensor as %s: it does not start at a multiple of %d bytes; "
                         "clone() it first",
                         clb_dtype_name(dtype), (int)size);
    layout->offset += bytes / size;
    return CLB_OK;
}

static clb_status make_view(clb_tensor **out, clb_tensor *operand, const clbi_effect *effect)
{
    if (effect->kind == CLBI_EFFECT_SAME) {
        *out = clb_tensor_retain(operand);
        return CLB_OK;
    }
    clbi_layout layout = effect->layout;
    CLB_TRY(place_view(&layout, operand, effect->dtype));
    CLB_TRY(clbi_tensor_share(out, operand, &layout));
    (*out)->dtype = effect->dtype;
    (*out)->read_only |= clbi_layout_overlaps_itself(&layout);
    return CLB_OK;
}

/* `outs` starts with the results that are new. */
static clb_status carry_out(clb_tensor **outs, const clbi_call *call, const clbi_effects *effects)
{
    size_t nnew = 0;
    for (size_t i = 0; i < call->nresults; i++)
        nnew += effects->items[i].kind == CLBI_EFFECT_NEW;
    for (size_t i = call->nresults; i-- > 0;)
        outs[i] = effects->items[i].kind == CLBI_EFFECT_NEW ? outs[--nnew] : NULL;
    for (size_t i = 0; i < call->nresults; i++)
        if (!outs[i])
            CLB_TRY(make_view(&outs[i], operand_of(call, &effects->items[i]), &effects->items[i]));
    /* The owner of host memory reads it without asking us, so a write there does not stay queued.
     */
    for (size_t i = call->nresults; i < effects->count; i++)
        if (clb_tensor_wraps_host(operand_of(call, &effects->items[i])))
            CLB_TRY(clb_tensor_sync(operand_of(call, &effects->items[i])));
    return CLB_OK;
}

clb_status clb_expr_call(size_t nouts, clb_tensor **outs, const clb_expr *e, size_t nargs,
                         const clb_operand *args)
{
    if (nouts > 0)
        CLBI_REQUIRE(outs);
    CLBI_REQUIRE(e);
    clbi_effects effects = {0};
    clbi_call call = {.expr = e,
                      .calling = CLBI_BY_REFERENCE,
                      .effects = &effects,
                      .nargs = nargs,
                      .args = args,
                      .nresults = nouts};
    clb_status status = clbi_evaluate(outs, &call);
    if (status == CLB_OK && effects.count > 0)
        status = carry_out(outs, &call, &effects);
    clbi_free(effects.items);
    return clbi_tensors_keep_if(nouts, outs, status);
}

static clb_status report(clb_tensor **outs, bool *written, const clbi_call *call,
                         const clbi_effects *effects)
{
    for (size_t k = 0; k < call->nargs; k++)
        written[k] = false;
    for (size_t i = call->nresults; i < effects->count; i++)
        written[effects->items[i].operand] = true;
    for (size_t i = 0; i < call->nresults; i++) {
        clbi_effect effect = effects->items[i];
        if (effect.kind == CLBI_EFFECT_VIEW)
            CLB_TRY(place_view(&effect.layout, operand_of(call, &effect), effect.dtype));
        CLB_TRY(clbi_tensor_placeholder(&outs[i], call->ctx, effect.dtype, &effect.layout));
    }
    return CLB_OK;
}

clb_status clb_expr_infer_call(size_t nouts, clb_tensor **outs, bool *written, const clb_expr *e,
                               size_t nargs, const clb_operand *args)
{
    if (nouts > 0)
        CLBI_REQUIRE(outs);
    for (size_t i = 0; i < nouts; i++)
        outs[i] = NULL;
    CLBI_REQUIRE(written);
    CLBI_REQUIRE(e);
    clbi_call call = {
        .expr = e, .calling = CLBI_EFFECTS_ALONE, .nargs = nargs, .args = args, .nresults = nouts};
    CLB_TRY(clbi_call_open(&call));
    clbi_program program;
    clb_status status = clbi_call_build(&program, NULL, &call);
    if (status == CLB_OK)
        status = report(outs, written, &call, &program.effects);
    clbi_program_destroy(&program);
    return clbi_tensors_keep_if(nouts, outs, status);
}
