/* Running a call: find its program, bind its buffers, queue its stages. */
#include "base/memory.h"
#include "runtime/call.h"
#include "runtime/constants.h"
#include "runtime/draws.h"
#include "runtime/hazard.h"
#include "runtime/program_cache.h"

static void bind(clbi_executable *executable, const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    for (size_t i = 0; i < program->narguments + program->nresults; i++) {
        const clb_tensor *t = clbi_call_slot_tensor(call, i);
        executable->slots[i] = (clbi_binding){NULL, 0};
        if (!t)
            continue;
        const int64_t moved = t->layout.offset - program->slots[i].layout.offset;
        /* The stages see a complex128 as two elements. */
        executable->slots[i] =
            (clbi_binding){t->buffer, t->dtype == CLB_COMPLEX128 ? 2 * moved : moved};
    }
}

static void release_slot(clbi_executable *executable, clbi_backend *backend, size_t slot)
{
    if (executable->slots[slot].buffer)
        backend->calls->release(backend, executable->slots[slot].buffer);
    executable->slots[slot].buffer = NULL;
}

/* A stage may have several accesses to the slot. */
static void end_temporary(clbi_executable *executable, clbi_backend *backend, size_t slot)
{
    const int heir = executable->uses[slot].heir;
    if (heir > 0 && executable->slots[slot].buffer) {
        executable->slots[heir].buffer = executable->slots[slot].buffer;
        executable->slots[slot].buffer = NULL;
    }
    release_slot(executable, backend, slot);
}

static clb_status allocate_outputs(clbi_executable *executable, clbi_backend *backend,
                                   const clbi_stage *stage)
{
    for (size_t k = stage->ninputs; k < stage->noperands; k++) {
        const int slot = stage->operands[k].slot;
        clbi_buffer **buffer = &executable->slots[slot].buffer;
        if (!*buffer && !executable->uses[slot].is_heir)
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
    clbi_task *task = executable->tasks[index];
    CLB_TRY(call->observer ? call->observer->run(call->observer->user, backend, task, stage,
                                                 operands, executable->numbers)
                           : backend->calls->run(backend, task, operands, executable->numbers));
    for (size_t k = 0; k < stage->noperands; k++) {
        const int slot = stage->operands[k].slot;
        if (clbi_program_is_temporary(program, slot) && program->slots[slot].last_stage == index)
            end_temporary(executable, backend, (size_t)slot);
    }
    return CLB_OK;
}

/* A temporary is allocated just before its first stage, or at the first write: see Note [Heirs]. */
static clb_status run_stages(bool *changed, clbi_executable *executable, const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    size_t allocated = clbi_keeps_constants(executable) ? program->nconstant_stages : 0;
    for (size_t i = allocated; i < program->nstages; i++) {
        const bool commits = i >= executable->first_write;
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
    for (size_t i = 0; i < program->nresults - executable->nwritten; i++) {
        const size_t slot = program->narguments + i;
        clbi_layout layout;
        clbi_executable_layout(&layout, executable, slot);
        CLB_TRY(clbi_tensor_wrap(&outs[i], ctx, NULL, program->slots[slot].dtype, &layout));
        outs[i]->buffer = executable->slots[slot].buffer;
        executable->slots[slot].buffer = NULL;
    }
    return CLB_OK;
}

/* Brings the device's copies of wrapped host memory up to date. */
static clb_status refresh_copies(const clbi_executable *executable, const clbi_call *call)
{
    for (size_t slot = 0; slot < executable->program.narguments + executable->program.nresults;
         slot++)
        if (executable->slots[slot].buffer && executable->slots[slot].buffer->loan.is_host)
            CLB_TRY(
                clbi_host_copy_refresh(&call->ctx->host_copies, clbi_call_slot_tensor(call, slot)));
    return CLB_OK;
}

static const clb_tensor *written_tensor(const clbi_executable *executable, const clbi_call *call,
                                        size_t i)
{
    return clbi_call_slot_tensor(call, (size_t)executable->written[i].slot);
}

/* The taints that the outputs will get (see Note [Index errors]). */
typedef struct taints {
    clbi_taint of_new, of_written;
} taints;

/* Written tensors get theirs now too, since that may need memory, and they may change even if the
 * call fails. */
static clb_status find_taints(taints *found, const clbi_executable *executable,
                              const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    clbi_index_errors *errors = &call->ctx->index_errors;
    if (program->nchecks > 0)
        CLB_TRY(clbi_checks_reserve(errors, program->nchecks));
    else if (!clbi_any_is_tainted(errors))
        return CLB_OK;
    for (size_t i = 0; i < program->narguments && clbi_any_is_tainted(errors); i++)
        if (executable->uses[i].is_read)
            clbi_taint_inherit(&found->of_new, errors, clbi_call_tensor(call, i));
    found->of_written = found->of_new;
    if (program->nchecks > 0)
        clbi_checks_taint(&found->of_new, &found->of_written, errors, program->nchecks);
    for (size_t i = 0; i < executable->nwritten; i++)
        CLB_TRY(clbi_taint_add(errors, written_tensor(executable, call, i), &found->of_written));
    return CLB_OK;
}

/* Lists the program's checks, and taints the outputs. */
static clb_status pass_taints_on(clb_tensor *const *outs, const taints *found,
                                 clbi_executable *executable, const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    clbi_index_errors *errors = &call->ctx->index_errors;
    if (program->nchecks == 0 && !clbi_any_is_tainted(errors))
        return CLB_OK;
    for (size_t i = 0; i < program->nchecks; i++) {
        const size_t slot = program->narguments + program->nresults + i;
        clbi_checks_add(errors, executable->slots[slot].buffer, program->slots[slot].index_size);
        executable->slots[slot].buffer = NULL;
    }
    if (program->nchecks > 0 && executable->nwritten > 0)
        clbi_checks_add_write(errors);
    for (size_t i = 0; i < executable->nwritten; i++)
        if (program->slots[executable->written[i].slot].is_overwritten)
            clbi_taint_overwrite(errors, written_tensor(executable, call, i),
                                 program->nchecks > 0 ? &found->of_written.vetoes : NULL);
    for (size_t i = 0; i < executable->nwritten; i++)
        CLB_TRY(clbi_taint_add(errors, written_tensor(executable, call, i), &found->of_written));
    for (size_t i = 0; i < program->nresults - executable->nwritten; i++)
        CLB_TRY(clbi_taint_add(errors, outs[i], &found->of_new));
    return CLB_OK;
}

static clb_status log_writes(const clbi_executable *executable, const clbi_call *call)
{
    clb_status status = CLB_OK;
    for (size_t i = 0; i < executable->nwritten; i++) {
        const clb_status logged =
            clbi_host_copy_log(&call->ctx->host_copies, written_tensor(executable, call, i));
        status = status == CLB_OK ? logged : status;
    }
    return status;
}

static bool could_save_memory(const clbi_program *program)
{
    for (size_t i = 0; i < program->nslots; i++)
        if ((program->slots[i].optional || program->has_padding) &&
            program->slots[i].bytes > CLBI_SMALL_TEMPORARY_BYTES)
            return true;
    return program->nconstant_stages > 0;
}

/* What to do about a call that could not run as it was planned, and has changed nothing. */
typedef enum remedy { NO_REMEDY, DEFER_WRITES, TRY_AGAIN, BE_FRUGAL } remedy;

static remedy free_memory(const clbi_executable *executable, const clbi_call *call)
{
    if (clbi_constants_drop_all(&call->ctx->keepers, call->ctx->backend))
        return TRY_AGAIN;
    return !call->frugal && could_save_memory(&executable->program) ? BE_FRUGAL : NO_REMEDY;
}

static clb_status run_bound(clb_tensor **outs, remedy *next, clbi_executable *executable,
                            const clbi_call *call)
{
    taints found = {0};
    CLB_TRY(clbi_draws_number(&executable->guards, &call->ctx->generator));
    CLB_TRY(refresh_copies(executable, call));
    CLB_TRY(find_taints(&found, executable, call));
    bool changed = false;
    const clb_status status = run_stages(&changed, executable, call);
    if (status == CLB_ERROR_NO_MEMORY && !changed && !call->observer)
        *next = free_memory(executable, call);
    CLB_TRY(status);
    clbi_draws_use_up(&executable->guards, &call->ctx->generator);
    if (executable->program.nconstant_stages > 0 && !call->observer &&
        !clbi_keeps_constants(executable))
        clbi_constants_keep(&call->ctx->keepers, executable, call->ctx->backend);
    CLB_TRY(hand_over(outs, executable, call->ctx));
    CLB_TRY(pass_taints_on(outs, &found, executable, call));
    return changed ? log_writes(executable, call) : CLB_OK;
}

static clb_status check_writes(bool *has_hazard, clbi_executable *executable, const clbi_call *call)
{
    for (size_t i = 0; i < executable->nwritten; i++)
        CLB_TRY(clbi_tensor_check_writable(written_tensor(executable, call, i)));
    return executable->nwritten > 0 ? clbi_find_hazard(has_hazard, executable, call) : CLB_OK;
}

static clb_status run_locked(clb_tensor **outs, remedy *next, const clbi_call *call)
{
    clbi_executable *executable;
    CLB_TRY(clbi_program_cache_get(&executable, call));
    const clbi_program *program = &executable->program;
    if (program->effects.count > 0 && call->effects->count == 0)
        CLB_TRY(clbi_executable_effects(call->effects, executable));
    bind(executable, call);
    bool has_hazard = false;
    CLB_TRY(check_writes(&has_hazard, executable, call));
    if (has_hazard) {
        *next = DEFER_WRITES;
        return CLB_OK;
    }
    const clb_status status = run_bound(outs, next, executable, call);
    for (size_t slot = program->narguments; slot < program->nslots; slot++)
        if (!program->slots[slot].is_given &&
            !(program->slots[slot].is_kept && clbi_keeps_constants(executable)))
            release_slot(executable, call->ctx->backend, slot);
    return status;
}

static clb_status run(clb_tensor **outs, clbi_call *call)
{
    for (;;) {
        remedy next = NO_REMEDY;
        clbi_lock_acquire(&call->ctx->lock);
        const clb_status status = run_locked(outs, &next, call);
        clbi_lock_release(&call->ctx->lock);
        if (next == NO_REMEDY)
            return status;
        call->frugal |= next == BE_FRUGAL;
        call->defers_writes |= next == DEFER_WRITES;
    }
}

static clb_status run_into(clbi_call call)
{
    int few[CLBI_FEW_DESTINATIONS];
    int *twins = call.nresults <= CLBI_COUNT(few) ? few : clbi_alloc(call.nresults, sizeof *twins);
    clb_status status = twins ? clbi_find_twins(twins, &call) : CLB_ERROR_NO_MEMORY;
    call.twins = twins;
    if (status == CLB_OK)
        status = run(NULL, &call);
    if (twins != few)
        clbi_free(twins);
    return status;
}

clb_status clbi_evaluate(clb_tensor **outs, clbi_call *call)
{
    const size_t nouts = call->dsts ? 0 : call->nresults;
    for (size_t i = 0; i < nouts; i++)
        outs[i] = NULL;
    CLB_TRY(clbi_call_open(call));
    for (size_t i = 0; i < clbi_call_count(call); i++)
        if (clbi_call_tensor(call, i))
            CLB_TRY(clbi_tensor_check_readable(clbi_call_tensor(call, i)));
    return call->dsts ? run_into(*call) : clbi_tensors_keep_if(nouts, outs, run(outs, call));
}
