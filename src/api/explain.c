/* clb_expr_explain: a call's broadcasts and stages, in words. */
#include "runtime/call.h"

#include <inttypes.h>

static void name_slot(clbi_text *text, const clbi_call *call, const clbi_program *program, int slot)
{
    const size_t first_temporary = program->narguments + program->nresults;
    if (slot == CLBI_NO_SLOT)
        clbi_text_add(text, "each element's position");
    else if ((size_t)slot < program->narguments)
        clbi_text_add(text, call->expr->parameter_names[slot]);
    else if ((size_t)slot < first_temporary)
        clbi_text_printf(text, "result %zu", (size_t)slot - program->narguments + 1);
    else
        clbi_text_printf(text, "temporary %zu", (size_t)slot - first_temporary + 1);
}

static void list_sizes(clbi_text *text, int count, const int64_t *entries)
{
    clbi_text_add(text, "(");
    for (int d = 0; d < count; d++)
        clbi_text_printf(text, "%s%" PRId64, d ? ", " : "", entries[d]);
    clbi_text_add(text, count == 1 ? ",)" : ")");
}

static void describe_slots(clbi_text *text, const clbi_call *call, const clbi_program *program)
{
    for (size_t i = 0; i < program->nslots; i++) {
        const clbi_slot *slot = &program->slots[i];
        clbi_text_add(text, "  ");
        name_slot(text, call, program, (int)i);
        if (i < program->narguments && !clbi_call_tensor(call, i)) {
            clbi_text_add(text, ": a plain number\n");
            continue;
        }
        clbi_text_printf(text, ": %s %s, strides ", clb_dtype_name(slot->dtype),
                         clbi_shape_spell(&slot->layout.shape).text);
        list_sizes(text, slot->layout.shape.rank, slot->layout.stride);
        clbi_text_add(text, "\n");
    }
}

static void describe_steps(clbi_text *text, const clbi_stage *stage)
{
    const char *separator = "    computes ";
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++) {
        if (clbi_step_arity(step) == 0)
            continue;
        clbi_text_printf(text, "%s%s", separator,
                         step->kind == CLBI_STEP_OP ? clbi_op_get(step->code)->name
                                                    : clb_dtype_name(step->dtype));
        separator = ", ";
    }
    if (separator[0] == ',')
        clbi_text_add(text, "\n");
    if (!stage->reduces)
        return;
    clbi_text_printf(text, "    reduces with %s over dimensions",
                     clbi_op_get(stage->combine)->name);
    for (int d = 0; d < stage->rank; d++)
        if (clbi_dims_has(stage->reduced, d))
            clbi_text_printf(text, " %d", d);
    clbi_text_add(text, "\n");
}

static void describe_pass(clbi_text *text, const clbi_call *call, const clbi_program *program,
                          const clbi_pass *pass)
{
    const clbi_stage *stage = &pass->stage;
    clbi_text_printf(text, "\nStage %zu of %zu, one pass over ",
                     (size_t)(pass - program->passes) + 1, program->npasses);
    list_sizes(text, stage->rank, stage->size);
    clbi_text_add(text, "\n");
    for (size_t k = 0; k < stage->ninputs + stage->noutputs; k++) {
        if (k == stage->ninputs)
            describe_steps(text, stage);
        if (stage->operands[k].is_total)
            clbi_text_printf(text, "    sweeps each row, reducing with %s, into ",
                             clbi_op_get(stage->operands[k].combine)->name);
        else
            clbi_text_add(text, k < stage->ninputs ? "    reads " : "    writes ");
        name_slot(text, call, program, pass->slots[k]);
        clbi_text_add(text, " with strides ");
        list_sizes(text, stage->rank, stage->operands[k].stride);
        clbi_text_add(text, "\n");
    }
}

static clb_status describe(clbi_text *text, const clbi_call *call, const clbi_program *program,
                           const clbi_text *notes, bool with_source)
{
    clbi_backend *backend = call->ctx->backend;
    clbi_text_printf(text, "On %s\n\nTensors\n", backend->device.name);
    describe_slots(text, call, program);
    text->failed |= notes->failed;
    if (notes->data)
        clbi_text_printf(text, "\nBroadcasts\n%s", notes->data);
    if (program->npasses == 0)
        clbi_text_add(text, "\nNothing runs: the results are empty.\n");
    for (size_t i = 0; i < program->npasses; i++) {
        describe_pass(text, call, program, &program->passes[i]);
        clbi_lock_acquire(&call->ctx->lock);
        const clb_status status =
            backend->calls->explain(text, backend, &program->passes[i].stage, with_source);
        clbi_lock_release(&call->ctx->lock);
        CLB_TRY(status);
    }
    return CLB_OK;
}

/* The last picture is of the broadcast that failed; the message has room for only a few before it.
 */
static clb_status show_failure(clb_status status, const clbi_text *notes)
{
    if (status != CLB_ERROR_SHAPE || !notes->data || notes->failed)
        return status;
    size_t start =
        notes->length > CLBI_MESSAGE_BYTES / 2 ? notes->length - CLBI_MESSAGE_BYTES / 2 : 0;
    while (start > 0 && notes->data[start - 1] != '\n')
        start++;
    return CLBI_FAIL(status, "%s\n%.*s", clb_last_error(), (int)(notes->length - start) - 1,
                     notes->data + start);
}

clb_status clb_expr_explain(char **out, const clb_expr *e, size_t nargs, const clb_operand *args,
                            clb_explain_detail detail)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(e);
    if ((unsigned)detail > CLB_EXPLAIN_SOURCE)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%d is no clb_explain_detail", (int)detail);
    clbi_call call = {.expr = e, .nargs = nargs, .args = args, .nresults = e->nresults};
    clbi_call_room room;
    clbi_program program = {0};
    clbi_text notes = {0};
    clbi_text text = {0};
    clb_status status = clbi_call_open(&call, &room);
    if (status == CLB_OK)
        status = show_failure(clbi_call_build(&program, &call, &notes), &notes);
    if (status == CLB_OK)
        status = describe(&text, &call, &program, &notes, detail == CLB_EXPLAIN_SOURCE);
    if (status == CLB_OK)
        status = clbi_text_finish(out, &text);
    clbi_text_discard(&text);
    clbi_text_discard(&notes);
    clbi_program_destroy(&program);
    clbi_call_close(&call, &room);
    return status;
}
