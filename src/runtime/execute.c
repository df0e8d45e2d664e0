/* Running a call: find its program, bind its buffers, queue its stages. */
#include "base/memory.h"
#include "runtime/call.h"
#include "runtime/hazard.h"
#include "runtime/program_cache.h"

/* The caller's tensor for an argument or a result; NULL for a number or a new result. */
static const clb_tensor *given_tensor(const clbi_call *call, size_t slot)
{
    const size_t narguments = clbi_call_count(call);
    if (slot < narguments)
        return clbi_call_tensor(call, slot);
    return call->dsts ? call->dsts[slot - narguments] : NULL;
}

static void bind(clbi_executable *executable, const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    for (size_t i = 0; i < program->narguments + program->nresults; i++) {
        const clb_tensor *t = given_tensor(call, i);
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
                                   const clbi_stage *stage)
{
    for (size_t k = stage->ninputs; k < stage->noperands; k++) {
        const int slot = stage->operands[k].slot;
        clbi_buffer **buffer = &executable->slots[slot].buffer;
        if (!*buffer)
            CLB_TRY(
                backend->calls->allocate(buffer, backend, executable->program.slots[slot].bytes));
    }
    return CLB_OK;
}

/* Fills `operands` and the executable's numbers. */
static void bind_stage(clbi_binding *operands, clbi_executable *executable, const clbi_stage *stage)
{
    for (size_t k = 0; k < stage->noperands; k++) {
        const clbi_access *access = &stage->operands[k];
        operands[k] = clbi_access_is_position(access) ? (clbi_binding){NULL, 0}
                                                      : executable->slots[access->slot];
        operands[k].offset += access->offset;
    }
    for (size_t i = 0; i < stage->nnumbers; i++) {
        const clbi_number *number = &stage->numbers[i];
        const clb_operand value = number->source < 0
                                      ? number->constant
                                      : executable->guards.entries[number->source].value.number;
        executable->numbers[i] = clbi_number_to_bits(value, number->dtype);
    }
}

static clb_status run_stage(clbi_executable *executable, size_t index, const clbi_call *call)
{
    clbi_backend *backend = call->ctx->backend;
    const clbi_program *program = &executable->program;
    const clbi_stage *stage = &program->stages[index];
    clbi_binding operands[CLBI_MAX_STAGE_OPERANDS];
    bind_stage(operands, executable, stage);
    CLB_TRY(backend->calls->run(backend, executable->tasks[index], operands, executable->numbers));
    if (call->observer)
        CLB_TRY(call->observer->see(call->observer->user, backend, stage, operands,
                                    executable->numbers));
    for (size_t k = 0; k < stage->noperands; k++) {
        const int slot = stage->operands[k].slot;
        if (clbi_program_is_temporary(program, slot) && program->slots[slot].last_stage == index)
            release_slot(executable, backend, (size_t)slot);
    }
    return CLB_OK;
}

static bool writes_result(const clbi_program *program, const clbi_stage *stage)
{
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        if (clbi_program_is_result(program, stage->operands[k].slot))
            return true;
    return false;
}

/* A temporary is allocated just before its first stage. But a call must not run out of memory after
 * it has changed a destination, so the first write to one allocates all the remaining ones. */
static clb_status run_stages(bool *changed, clbi_executable *executable, const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    size_t allocated = 0;
    for (size_t i = 0; i < program->nstages; i++) {
        const bool commits = call->dsts && writes_result(program, &program->stages[i]);
        for (; allocated < (commits ? program->nstages : i + 1); allocated++)
            CLB_TRY(allocate_outputs(executable, call->ctx->backend, &program->stages[allocated]));
        *changed |= commits;
        CLB_TRY(run_stage(executable, i, call));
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

/* Brings the device's copies of wrapped host memory up to date. */
static clb_status refresh_copies(const clbi_executable *executable, const clbi_call *call)
{
    for (size_t slot = 0; slot < executable->program.narguments + call->nresults; slot++)
        if (executable->slots[slot].buffer && executable->slots[slot].buffer->loan.is_host)
            CLB_TRY(clbi_host_copy_refresh(&call->ctx->host_copies, given_tensor(call, slot)));
    return CLB_OK;
}

/* Finds the taint that the outputs will get (see Note [Index errors]). Destinations get it now
 * too, since that may need memory, and they may change even if the call fails. */
static clb_status find_taint(clbi_taint *taint, const clbi_executable *executable,
                             const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    clbi_index_errors *errors = &call->ctx->index_errors;
    if (program->nchecks > 0)
        CLB_TRY(clbi_checks_reserve(taint, errors, program->nchecks));
    if (!clbi_any_is_tainted(errors))
        return CLB_OK;
    for (size_t i = 0; i < program->narguments; i++)
        if (executable->is_read[i])
            clbi_taint_inherit(taint, errors, clbi_call_tensor(call, i));
    for (size_t i = 0; call->dsts && i < call->nresults; i++)
        CLB_TRY(clbi_taint_add(errors, call->dsts[i], taint));
    return CLB_OK;
}

/* Lists the program's checks, and taints the outputs, which have been written in full. */
static clb_status pass_taint_on(clb_tensor *const *outputs, const clbi_taint *taint,
                                clbi_executable *executable, clbi_index_errors *errors)
{
    const clbi_program *program = &executable->program;
    if (program->nchecks == 0 && !clbi_any_is_tainted(errors))
        return CLB_OK;
    for (size_t i = 0; i < program->nchecks; i++) {
        const size_t slot = program->narguments + program->nresults + i;
        clbi_checks_add(errors, executable->slots[slot].buffer, program->slots[slot].index_size);
        executable->slots[slot].buffer = NULL;
    }
    for (size_t i = 0; i < program->nresults; i++)
        clbi_taint_overwrite(errors, outputs[i]);
    for (size_t i = 0; i < program->nresults; i++)
        CLB_TRY(clbi_taint_add(errors, outputs[i], taint));
    return CLB_OK;
}

static clb_status log_writes(const clbi_call *call)
{
    clb_status status = CLB_OK;
    for (size_t i = 0; i < call->nresults; i++) {
        const clb_status logged = clbi_host_copy_log(&call->ctx->host_copies, call->dsts[i]);
        status = status == CLB_OK ? logged : status;
    }
    return status;
}

static bool could_save_memory(const clbi_program *program)
{
    for (size_t i = 0; i < program->nslots; i++)
        if (program->slots[i].optional && program->slots[i].bytes > CLBI_SMALL_TEMPORARY_BYTES)
            return true;
    return false;
}

static clb_status copy_effects(clbi_effects *copy, const clbi_effects *effects)
{
    copy->items = clbi_duplicate(effects->items, effects->count, sizeof *effects->items);
    copy->count = copy->capacity = copy->items ? effects->count : 0;
    return copy->items ? CLB_OK : CLB_ERROR_NO_MEMORY;
}

/* What to do about a call that could not run as it was planned, and has changed nothing. */
typedef enum remedy { NO_REMEDY, USE_TEMPORARIES, CHECK_INDICES_FIRST, BE_FRUGAL } remedy;

static clb_status run_bound(clb_tensor **outs, remedy *next, clbi_executable *executable,
                            const clbi_call *call)
{
    clbi_taint taint = {0};
    CLB_TRY(refresh_copies(executable, call));
    CLB_TRY(find_taint(&taint, executable, call));
    bool changed = false;
    clb_generator *generator = &call->ctx->generator;
    clbi_guards_number_draws(&executable->guards, generator->seed, generator->draws);
    const clb_status status = run_stages(&changed, executable, call);
    generator->draws += status == CLB_OK ? executable->guards.ndraws : 0;
    if (status == CLB_ERROR_NO_MEMORY && !changed && !call->observer &&
        could_save_memory(&executable->program))
        *next = BE_FRUGAL;
    CLB_TRY(status);
    if (!call->dsts)
        CLB_TRY(hand_over(outs, executable, call->ctx));
    CLB_TRY(pass_taint_on(call->dsts ? call->dsts : outs, &taint, executable,
                          &call->ctx->index_errors));
    return changed ? log_writes(call) : CLB_OK;
}

static clb_status run_locked(clb_tensor **outs, remedy *next, const clbi_call *call)
{
    clbi_executable *executable;
    CLB_TRY(clbi_program_cache_get(&executable, call));
    const clbi_program *program = &executable->program;
    if (program->effects.count > 0)
        return copy_effects(call->effects, &program->effects);
    bind(executable, call);
    if (call->dsts && (program->nchecks > 0 || clbi_hazard_exists(executable))) {
        *next = program->nchecks > 0 ? CHECK_INDICES_FIRST : USE_TEMPORARIES;
        return CLB_OK;
    }
    const clb_status status = run_bound(outs, next, executable, call);
    const size_t first_owned = program->narguments + (call->dsts ? program->nresults : 0);
    for (size_t slot = first_owned; slot < program->nslots; slot++)
        release_slot(executable, call->ctx->backend, slot);
    return status;
}

static clb_status run(clb_tensor **outs, const clbi_call *call);

clb_status clbi_copy_all(size_t count, clb_tensor *const *dsts, clb_tensor *const *sources,
                         bool has_indices)
{
    bool skip = false;
    if (has_indices)
        CLB_TRY(clbi_index_errors_veto(&skip, &dsts[0]->ctx->index_errors, count, dsts, sources));
    if (skip)
        return CLB_OK;
    clb_operand args[CLBI_MAX_RESULTS];
    for (size_t i = 0; i < count; i++)
        args[i] = clb_operand_tensor(sources[i]);
    clbi_call call = {.single.kind = CLBI_SINGLE_COPIES,
                      .nargs = count,
                      .args = args,
                      .nresults = count,
                      .dsts = dsts};
    return clbi_evaluate(NULL, &call);
}

/* Computes into new tensors, and then copies those to the destinations. So every input is read
 * before any write. With indices it waits in between, and copies nothing if one is out of range. */
static clb_status run_through_temporaries(const clbi_call *call, bool has_indices)
{
    clb_tensor *temporaries[CLBI_MAX_RESULTS] = {NULL};
    clbi_call fresh = *call;
    fresh.dsts = NULL;
    clb_status status = run(temporaries, &fresh);
    if (status == CLB_OK)
        status = clbi_copy_all(call->nresults, call->dsts, temporaries, has_indices);
    for (size_t i = 0; i < call->nresults; i++)
        clb_tensor_release(temporaries[i]);
    return status;
}

static clb_status run(clb_tensor **outs, const clbi_call *call)
{
    remedy next = NO_REMEDY;
    clbi_lock_acquire(&call->ctx->lock);
    const clb_status status = run_locked(outs, &next, call);
    clbi_lock_release(&call->ctx->lock);
    if (next == BE_FRUGAL) {
        clbi_call frugal = *call;
        frugal.frugal = true;
        return run(outs, &frugal);
    }
    return next == NO_REMEDY ? status : run_through_temporaries(call, next == CHECK_INDICES_FIRST);
}

static clb_status check_tensors(const clbi_call *call)
{
    for (size_t i = 0; i < clbi_call_count(call); i++)
        if (clbi_call_tensor(call, i))
            CLB_TRY(clbi_tensor_check_readable(clbi_call_tensor(call, i)));
    return call->dsts ? clbi_hazard_check_destinations(call->nresults, call->dsts) : CLB_OK;
}

clb_status clbi_evaluate(clb_tensor **outs, clbi_call *call)
{
    const size_t nouts = call->dsts ? 0 : call->nresults;
    for (size_t i = 0; i < nouts; i++)
        outs[i] = NULL;
    clb_status status = clbi_call_open(call);
    if (status == CLB_OK)
        status = check_tensors(call);
    if (status == CLB_OK)
        status = run(outs, call);
    return clbi_tensors_keep_if(nouts, outs, status);
}
