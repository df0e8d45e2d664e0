/* clb_expr_explain: a call's broadcasts and stages, in words. */
#include "runtime/call.h"

static void name_slot(clbi_text *text, const clbi_call *call, const clbi_program *program, int slot)
{
    const size_t first_temporary = program->narguments + clbi_program_outputs(program);
    if (slot == CLBI_NO_SLOT)
        clbi_text_add(text, "each element's position");
    else if ((size_t)slot < call->nargs)
        clbi_text_add(text, call->expr->parameters[slot].name);
    else if ((size_t)slot < program->narguments)
        clbi_text_printf(text, "upstream %zu", (size_t)slot - call->nargs + 1);
    else if (clbi_program_is_result(program, slot) && call->nwrt > 0)
        clbi_text_printf(
            text, "gradient of %s",
            call->expr->parameters[call->wrt[(size_t)slot - program->narguments]].name);
    else if (clbi_program_is_result(program, slot))
        clbi_text_printf(text, "result %zu", (size_t)slot - program->narguments + 1);
    else if ((size_t)slot < first_temporary)
        clbi_text_printf(text, "index check %zu",
                         (size_t)slot - program->narguments - program->nresults + 1);
    else
        clbi_text_printf(text, "temporary %zu", (size_t)slot - first_temporary + 1);
}

static void describe_slots(clbi_text *text, const clbi_call *call, const clbi_program *program)
{
    for (size_t i = 0; i < program->nslots; i++) {
        const clbi_slot *slot = &program->slots[i];
        if (slot->is_given)
            continue;
        clbi_text_add(text, "  ");
        name_slot(text, call, program, (int)i);
        if (i < program->narguments && !clbi_call_tensor(call, i)) {
            clbi_text_add(text, ": a plain number\n");
            continue;
        }
        clbi_text_printf(text, ": %s %s, strides ", clb_dtype_name(slot->dtype),
                         clbi_shape_spell(&slot->layout.shape).text);
        clbi_text_add_tuple(text, (size_t)slot->layout.shape.rank, slot->layout.stride);
        clbi_text_add(text, "\n");
    }
}

/* The steps that need this many sweeps to have ended, and that are of whole rows or are not. */
static void describe_steps(clbi_text *text, const clbi_stage *stage, int after, bool per_row)
{
    const char *separator = per_row ? "    computes for each row " : "    computes ";
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++) {
        if (!clbi_step_is_arithmetic(step) || step->after != after || step->per_row != per_row)
            continue;
        clbi_text_printf(text, "%s%s", separator,
                         step->kind == CLBI_STEP_OP ? clbi_op_get(step->code)->name
                                                    : clb_dtype_name(step->dtype));
        separator = ", ";
    }
    if (separator[0] == ',')
        clbi_text_add(text, "\n");
}

static void describe_reductions(clbi_text *text, const clbi_stage *stage, int sweep)
{
    const char *separator = "    reduces with ";
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++) {
        if (step->kind != CLBI_STEP_REDUCE || step->after != sweep + 1)
            continue;
        clbi_text_printf(text, "%s%s", separator, clbi_op_get(step->code)->name);
        separator = ", ";
    }
    clbi_text_add(text, " over dimensions");
    for (int d = 0; d < stage->rank; d++)
        if (clbi_dims_has(stage->inner, d))
            clbi_text_printf(text, " %d", d);
    clbi_text_add(text, "\n");
}

static void describe_operands(clbi_text *text, const clbi_call *call, const clbi_program *program,
                              const clbi_stage *stage, bool outputs)
{
    const size_t end = outputs ? stage->noperands : stage->ninputs;
    for (size_t k = outputs ? stage->ninputs : 0; k < end; k++) {
        clbi_text_add(text, outputs ? "    writes " : "    reads ");
        name_slot(text, call, program, stage->operands[k].slot);
        clbi_text_add(text, " with strides ");
        clbi_text_add_tuple(text, (size_t)stage->rank, stage->operands[k].stride);
        const clbi_step *step = clbi_stage_step_of(stage, k);
        clbi_text_printf(text, "%s%s\n", clbi_step_index(step) >= 0 ? ", by index" : "",
                         step->masked                     ? ", under a mask"
                         : stage->operands[k].accumulates ? ", accumulating"
                                                          : "");
    }
}

static void describe_stage(clbi_text *text, const clbi_call *call, const clbi_program *program,
                           size_t index)
{
    const clbi_stage *stage = &program->stages[index];
    clbi_text_printf(text, "\nStage %zu of %zu, one pass over ", index + 1, program->nstages);
    clbi_text_add_tuple(text, (size_t)stage->rank, stage->size);
    if (stage->attends)
        clbi_text_add(text, " that stores no scores; the last four are columns, keys and depths");
    else if (stage->nsweeps > 1)
        clbi_text_printf(text, " that sweeps each row %d times", stage->nsweeps);
    if (index < program->nconstant_stages)
        clbi_text_add(text, ", in the first call only");
    clbi_text_add(text, "\n");
    describe_operands(text, call, program, stage, false);
    for (int sweep = 0; sweep <= stage->nreducing; sweep++) {
        describe_steps(text, stage, sweep, true);
        describe_steps(text, stage, sweep, false);
        if (sweep < stage->nreducing)
            describe_reductions(text, stage, sweep);
    }
    if (clbi_stage_sorts(stage) || (stage->ordered && stage->nreductions > 0))
        clbi_text_add(text, clbi_stage_selects(stage) ? "    selects from each row's order\n"
                            : clbi_stage_sorts(stage) ? "    sorts each row\n"
                                                      : "    scans each row\n");
    describe_operands(text, call, program, stage, true);
}

static clb_status describe(clbi_text *text, const clbi_call *call, const clbi_program *program,
                           bool with_source)
{
    const clbi_text *notes = call->notes;
    clbi_backend *backend = call->ctx->backend;
    clbi_text_printf(text, "On %s\n\nTensors\n", backend->device.name);
    describe_slots(text, call, program);
    text->failed |= notes->failed;
    if (notes->data)
        clbi_text_printf(text, "\nBroadcasts\n%s", notes->data);
    if (program->nstages == 0)
        clbi_text_add(text, "\nNothing runs: the results are empty.\n");
    for (size_t i = 0; i < program->nstages; i++) {
        describe_stage(text, call, program, i);
        CLB_TRY(backend->calls->explain(text, backend, &program->stages[i], with_source));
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

static clb_status explain(char **out, clbi_call call, clb_explain_detail detail)
{
    if ((unsigned)detail > CLB_EXPLAIN_SOURCE)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%d is no clb_explain_detail", (int)detail);
    call.nresults = CLBI_ANY_COUNT;
    CLB_TRY(clbi_call_open(&call));
    clbi_program program;
    clbi_text notes = {0};
    clbi_text text = {0};
    call.notes = &notes;
    clb_status status = show_failure(clbi_call_build(&program, NULL, &call), &notes);
    if (status == CLB_OK)
        status = describe(&text, &call, &program, detail == CLB_EXPLAIN_SOURCE);
    if (status == CLB_OK)
        status = clbi_text_finish(out, &text);
    clbi_text_discard(&text);
    clbi_text_discard(&notes);
    clbi_program_destroy(&program);
    return status;
}

clb_status clb_expr_explain(char **out, const clb_expr *e, size_t nargs, const clb_operand *args,
                            clb_explain_detail detail)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(e);
    return explain(out, (clbi_call){.expr = e, .nargs = nargs, .args = args}, detail);
}

clb_status clb_expr_explain_vjp(char **out, const clb_expr *e, size_t nwrt, const size_t *wrt,
                                size_t nargs, const clb_operand *args, size_t nupstream,
                                const clb_operand *upstream, clb_explain_detail detail)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(e);
    clbi_call call = {.expr = e, .nargs = nargs, .args = args, .gradients_only = true};
    CLB_TRY(clbi_call_ask_gradients(&call, nwrt, wrt, nupstream, upstream));
    return explain(out, call, detail);
}
