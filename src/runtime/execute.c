/* Running a call: find its program, bind its buffers, queue its passes. */
#include "runtime/call.h"
#include "runtime/hazard.h"
#include "runtime/program_cache.h"

static void bind(clbi_executable *executable, const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    for (size_t i = 0; i < program->narguments + program->nresults; i++) {
        const clb_tensor *t = NULL;
        if (i < program->narguments)
            t = clbi_call_tensor(call, i);
        else if (call->dsts)
            t = call->dsts[i - program->narguments];
        executable->slots[i] = (clbi_binding){NULL, 0};
        if (t)
            executable->slots[i] =
                (clbi_binding){t->buffer, t->layout.offset - program->slots[i].layout.offset};
    }
}

static void release_slot(clbi_executable *executable, clbi_backend *backend, size_t slot)
{
    if (executable->slots[slot].buffer)
        backend->calls->release(backend, executable->slots[slot].buffer);
    executable->slots[slot].buffer = NULL;
}

static clb_status allocate_outputs(clbi_executable *executable, clbi_backend *backend,
                                   const clbi_pass *pass)
{
    for (size_t k = 0; k < pass->stage.ninputs + pass->stage.noutputs; k++) {
        if (k < pass->stage.ninputs && !pass->stage.operands[k].is_total)
            continue;
        const clbi_slot *slot = &executable->program.slots[pass->slots[k]];
        clbi_buffer **buffer = &executable->slots[pass->slots[k]].buffer;
        if (!*buffer)
            CLB_TRY(backend->calls->allocate(buffer, backend, slot->bytes));
    }
    return CLB_OK;
}

/* Fills `operands` and the executable's numbers. */
static void bind_pass(clbi_binding *operands, clbi_executable *executable, const clbi_pass *pass,
                      const clbi_call *call)
{
    const clbi_stage *stage = &pass->stage;
    for (size_t k = 0; k < stage->ninputs + stage->noutputs; k++) {
        operands[k] = pass->slots[k] == CLBI_NO_SLOT ? (clbi_binding){NULL, 0}
                                                     : executable->slots[pass->slots[k]];
        operands[k].offset += stage->operands[k].offset;
    }
    for (size_t i = 0; i < stage->nnumbers; i++) {
        const clbi_number_source *source = &pass->numbers[i];
        executable->numbers[i] = clbi_number_to_bits(
            source->slot < 0 ? source->constant : call->numbers[source->slot], source->dtype);
    }
}

static clb_status run_pass(clbi_executable *executable, size_t index, const clbi_call *call,
                           const clbi_observer *observer)
{
    clbi_backend *backend = call->ctx->backend;
    const clbi_program *program = &executable->program;
    const clbi_pass *pass = &program->passes[index];
    const clbi_stage *stage = &pass->stage;
    clbi_binding operands[CLBI_MAX_STAGE_OPERANDS];
    bind_pass(operands, executable, pass, call);
    CLB_TRY(backend->calls->run(backend, executable->tasks[index], operands, executable->numbers));

    /* A chain leaves in memory just what its parts would have. */
    for (size_t i = 0; observer && i < (pass->parts ? pass->nparts : 1); i++) {
        const clbi_pass *seen = pass->parts ? &pass->parts[i] : pass;
        bind_pass(operands, executable, seen, call);
        CLB_TRY(
            observer->see(observer->user, backend, &seen->stage, operands, executable->numbers));
    }

    for (size_t k = 0; k < stage->ninputs; k++)
        if (pass->slots[k] >= (int)(program->narguments + program->nresults) &&
            program->slots[pass->slots[k]].last_pass == index)
            release_slot(executable, backend, (size_t)pass->slots[k]);
    return CLB_OK;
}

/* A temporary lives only from its first pass to its last. But nothing may fail for want of memory
 * once a destination has changed, so all that is still needed then is allocated beforehand. */
static clb_status run_passes(clbi_executable *executable, const clbi_call *call,
                             const clbi_observer *observer)
{
    const clbi_program *program = &executable->program;
    size_t allocated = 0;
    for (size_t i = 0; i < program->npasses; i++) {
        const clbi_pass *pass = &program->passes[i];
        const bool commits =
            call->dsts && clbi_program_is_result(program, pass->slots[pass->stage.ninputs]);
        for (; allocated < (commits ? program->npasses : i + 1); allocated++)
            CLB_TRY(allocate_outputs(executable, call->ctx->backend, &program->passes[allocated]));
        CLB_TRY(run_pass(executable, i, call, observer));
    }
    return CLB_OK;
}

/* Each new tensor takes over its slot's buffer. */
static clb_status hand_over(clb_tensor **outs, clbi_executable *executable, clb_context *ctx)
{
    const clbi_program *program = &executable->program;
    for (size_t i = 0; i < program->nresults; i++) {
        const size_t slot = program->narguments + i;
        CLB_TRY(clbi_tensor_wrap(&outs[i], ctx, NULL, program->slots[slot].dtype,
                                 &program->slots[slot].layout));
        outs[i]->buffer = executable->slots[slot].buffer;
        executable->slots[slot].buffer = NULL;
    }
    return CLB_OK;
}

/* Runs nothing if it finds a hazard. */
static clb_status run_locked(clb_tensor **outs, bool *hazard, const clbi_call *call,
                             const clbi_observer *observer)
{
    clbi_executable *executable;
    CLB_TRY(clbi_program_cache_get(&executable, call));
    const clbi_program *program = &executable->program;
    bind(executable, call);
    *hazard = call->dsts && clbi_hazard_exists(executable);
    if (*hazard)
        return CLB_OK;
    clb_status status = run_passes(executable, call, observer);
    if (status == CLB_OK && !call->dsts)
        status = hand_over(outs, executable, call->ctx);
    const size_t first_owned = program->narguments + (call->dsts ? program->nresults : 0);
    for (size_t slot = first_owned; slot < program->nslots; slot++)
        release_slot(executable, call->ctx->backend, slot);
    return status;
}

static void release_all(size_t count, clb_tensor **tensors)
{
    for (size_t i = 0; i < count; i++) {
        clb_tensor_release(tensors[i]);
        tensors[i] = NULL;
    }
}

static clb_status run(clb_tensor **outs, const clbi_call *call, const clbi_observer *observer);

/* Copies them all in one call, which changes every destination or none. */
static clb_status copy_all(size_t count, clb_tensor *const *dsts, clb_tensor *const *sources)
{
    clbi_expr_node nodes[CLBI_MAX_RESULTS];
    int results[CLBI_MAX_RESULTS];
    clb_operand args[CLBI_MAX_RESULTS];
    for (size_t i = 0; i < count; i++) {
        nodes[i] = (clbi_expr_node){.syntax = CLBI_SYNTAX_PARAMETER, .code = (int)i};
        results[i] = (int)i;
        args[i] = clb_operand_tensor(sources[i]);
    }
    const clb_expr identity = {.identity = {count, UINT64_MAX},
                               .nparameters = count,
                               .nnodes = count,
                               .nodes = nodes,
                               .nresults = count,
                               .results = results};
    clbi_call call = {
        .expr = &identity, .nargs = count, .args = args, .nresults = count, .dsts = dsts};
    return clbi_evaluate(NULL, &call, NULL);
}

/* "As if every input were read before any write": the results go to new tensors first. */
static clb_status run_through_temporaries(const clbi_call *call)
{
    clb_tensor *temporaries[CLBI_MAX_RESULTS] = {NULL};
    clbi_call fresh = *call;
    fresh.dsts = NULL;
    clb_status status = run(temporaries, &fresh, NULL);
    if (status == CLB_OK)
        status = copy_all(call->nresults, call->dsts, temporaries);
    release_all(call->nresults, temporaries);
    return status;
}

static clb_status run(clb_tensor **outs, const clbi_call *call, const clbi_observer *observer)
{
    bool hazard = false;
    clbi_lock_acquire(&call->ctx->lock);
    const clb_status status = run_locked(outs, &hazard, call, observer);
    clbi_lock_release(&call->ctx->lock);
    return hazard && call->dsts ? run_through_temporaries(call) : status;
}

static clb_status check_tensors(const clbi_call *call)
{
    for (size_t i = 0; i < clbi_call_count(call); i++)
        if (clbi_call_tensor(call, i))
            CLB_TRY(clbi_tensor_check_readable(clbi_call_tensor(call, i)));
    return call->dsts ? clbi_hazard_check_destinations(call->nresults, call->dsts) : CLB_OK;
}

clb_status clbi_evaluate(clb_tensor **outs, clbi_call *call, const clbi_observer *observer)
{
    const size_t nouts = call->dsts ? 0 : call->nresults;
    for (size_t i = 0; i < nouts; i++)
        outs[i] = NULL;
    clbi_call_room room;
    clb_status status = clbi_call_open(call, &room);
    if (status == CLB_OK)
        status = check_tensors(call);
    if (status == CLB_OK)
        status = run(outs, call, observer);
    clbi_call_close(call, &room);
    if (status != CLB_OK)
        release_all(nouts, outs);
    return status;
}
