/* The cache that lets a repeated call skip typing, scheduling and planning. */
#include "runtime/program_cache.h"

#include "base/memory.h"

enum { PROGRAMS_KEPT = 256 };

static uint64_t *describe_tensor(uint64_t *key, const clb_tensor *t)
{
    const clbi_layout *layout = &t->layout;
    *key++ = (uint64_t)t->dtype | (uint64_t)layout->shape.rank << 8 | UINT64_C(1) << 32;
    for (int d = 0; d < layout->shape.rank; d++) {
        *key++ = (uint64_t)layout->shape.size[d];
        *key++ = (uint64_t)layout->stride[d];
        *key++ = layout->shape.name[d];
    }
    return key;
}

/* Note [Alignment]
 * A GPU's kernels are quicker if they know where a tensor starts, but that often varies by chance.
 * So calls that differ only in this have at most three programs: one for tensors that are all
 * aligned, one for the first other call, and one that relies on nothing. */

/* Whether the tensors start where a program expects, or without one, at the start of a period. */
static bool is_aligned(const clbi_call *call, const clbi_program *program)
{
    const size_t count = clbi_call_count(call) + (call->dsts ? call->nresults : 0);
    for (size_t i = 0; i < count && (!program || i < program->nslots); i++) {
        const clb_tensor *t = clbi_call_slot_tensor(call, i);
        if (!t || (program && program->slots[i].unaligned))
            continue;
        const int64_t expected = program ? program->slots[i].layout.offset : 0;
        if ((t->buffer && t->buffer->unaligned) ||
            (t->layout.offset - expected) % CLBI_OFFSET_PERIOD != 0)
            return false;
    }
    return true;
}

/* The key holds all that a program depends on, but for what its guards check: not a buffer or an
 * offset, and of a number only its class. */
static clb_status make_key(size_t *words, const clbi_call *call, bool is_plainly_aligned)
{
    clb_context *ctx = call->ctx;
    const clbi_single *single = &call->single;
    const size_t count = clbi_call_count(call);
    const size_t ndsts = call->dsts ? call->nresults : 0;
    CLB_TRY(CLBI_RESERVE(ctx->key, ctx->key_capacity,
                         3 + (count + ndsts) * (2 + 3 * CLBI_MAX_RANK) + call->nwrt));
    uint64_t *key = ctx->key;
    *key++ = call->expr ? call->expr->serial : (uintptr_t)single->function;
    *key++ = single->dims | (uint64_t)single->code << 32 | (uint64_t)single->kind << 48 |
             (uint64_t)single->keepdim << 56 | (uint64_t)call->calling << 57 |
             (uint64_t)is_plainly_aligned << 61 | (uint64_t)call->defers_writes << 62 |
             (uint64_t)call->counts_only << 63 | (uint64_t)call->infers_only << 60;
    *key++ = (uint64_t)call->nwrt << 48 | (uint64_t)count << 32 | (uint64_t)call->nresults << 4 |
             (uint64_t)call->gradients_only << 3 | (uint64_t)(call->dsts != NULL) << 2 |
             (uint64_t)call->frugal << 1 | (call->observer != NULL);
    for (size_t i = 0; i < count; i++) {
        const clb_tensor *t = clbi_call_tensor(call, i);
        if (t)
            key = describe_tensor(key, t);
        else
            *key++ = (call->expr ? clbi_guards_least_class
                                 : clbi_number_class)(*clbi_call_operand(call, i));
    }
    for (size_t i = 0; i < ndsts; i++)
        key = describe_tensor(key, call->dsts[i]);
    for (size_t i = 0; i < ndsts; i++)
        *key++ = (uint64_t)call->twins[i];
    for (size_t i = 0; i < call->nwrt; i++)
        *key++ = call->wrt[i];
    for (size_t i = 0; i < call->nargs; i++)
        if (call->args[i].kind == CLB_OPERAND_INOUT)
            *key++ = ~(uint64_t)i; /* as no guard's difference starts */
    *words = (size_t)(key - ctx->key);
    return CLB_OK;
}

/* What a search that finds no program has learnt on its way. */
typedef struct miss {
    size_t bytes; /* of the key at which the program belongs, which the context holds */
    bool ignores_alignment;
    size_t npassed;
    const clbi_guards *passed[CLBI_MAX_EARLIER_CALLS]; /* the first that did not suit the call */
    clbi_freedom freedom;
} miss;

/* Sets a program's numbers. If it does not suit the call, `difference` says why. */
static bool suits(uint64_t difference[2], miss *m, clbi_executable *executable,
                  const clbi_call *call)
{
    clbi_guards *guards = &executable->guards;
    clbi_guard *part = &guards->entries[clbi_call_count(call)];
    for (size_t i = 0; i < clbi_call_count(call); i++) {
        const clb_operand *operand = clbi_call_operand(call, i);
        guards->entries[i].value.number = *operand;
        for (int k = 0; k < 2 && operand->kind == CLB_OPERAND_COMPLEX; k++)
            part++->value.number = clb_operand_float(operand->as.parts[k]);
    }
    if (clbi_guards_replay(difference, guards))
        return true;
    if (m->npassed < CLBI_MAX_EARLIER_CALLS)
        m->passed[m->npassed++] = guards;
    m->freedom = guards->freedom;
    return false;
}

/* Finds the program that suits a call, or else *out is NULL. Where one does not, the search goes on
 * with the difference added to the key. See Note [Guards]. */
static clb_status find(clbi_executable **out, miss *m, const clbi_call *call)
{
    clb_context *ctx = call->ctx;
    const clbi_policy *policy = &ctx->backend->policy;
    /* Without masks, as in a stream, a slice that moves would need all of its source at once. */
    *m = (miss){.ignores_alignment = policy->ignores_alignment,
                .freedom = !policy->takes_masks ? CLBI_NO_FREEDOM
                           : call->frugal       ? CLBI_FREE_OFFSETS
                                                : CLBI_FREE_LENGTHS};
    const bool is_plainly_aligned = policy->ignores_alignment || is_aligned(call, NULL);
    size_t words;
    CLB_TRY(make_key(&words, call, is_plainly_aligned));
    for (;; words += 2) {
        m->bytes = words * sizeof *ctx->key;
        *out = (clbi_executable *)clbi_cache_find(&ctx->programs, ctx->key, m->bytes);
        if (!*out)
            return CLB_OK;
        uint64_t difference[2];
        if (suits(difference, m, *out, call)) {
            if (is_plainly_aligned || is_aligned(call, &(*out)->program))
                return CLB_OK;
            m->ignores_alignment = true;
            difference[0] = UINT64_MAX;
            difference[1] = 0;
        }
        *out = NULL;
        CLB_TRY(CLBI_RESERVE(ctx->key, ctx->key_capacity, words + 2));
        ctx->key[words] = difference[0];
        ctx->key[words + 1] = difference[1];
    }
}

/* The operands that the programs on the way were built for. The caller frees both arrays. */
static clb_status recall(clbi_history *history, const miss *m, size_t noperands)
{
    *history = (clbi_history){m->npassed, noperands,
                              clbi_alloc(m->npassed * noperands, sizeof *history->operands),
                              clbi_alloc(noperands, sizeof *history->is_fixed)};
    if (!history->operands || !history->is_fixed)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < m->npassed * noperands; i++) {
        const clbi_guard *operand = &m->passed[i / noperands]->entries[i % noperands];
        history->operands[i] = operand->recorded;
        history->is_fixed[i % noperands] |= operand->pinning == CLBI_PINNED;
    }
    return CLB_OK;
}

static bool is_to_run(const clbi_call *call)
{
    return !call->counts_only && !call->infers_only;
}

static clb_status build(clbi_executable *executable, const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    CLB_TRY(clbi_call_build(&executable->program, &executable->guards, call));
    if (!is_to_run(call))
        return CLB_OK;
    for (size_t i = program->narguments; i < program->nslots; i++)
        CLB_TRY(clbi_context_check_dtype(call->ctx, program->slots[i].dtype));
    return clbi_executable_prepare(executable, call->ctx->backend);
}

/* Another thread may have added the same program while the lock was released. */
static clb_status build_and_add(clbi_executable **out, clbi_executable *fresh, miss *m,
                                const clbi_call *call)
{
    clb_context *ctx = call->ctx;
    clbi_call informed = *call;
    informed.freedom = m->freedom;
    informed.ignores_alignment = m->ignores_alignment;
    clb_status status = recall(&informed.history, m, clbi_call_count(call));
    clbi_lock_release(&ctx->lock);
    if (status == CLB_OK)
        status = build(fresh, &informed);
    clbi_lock_acquire(&ctx->lock);
    clbi_free(informed.history.operands);
    clbi_free(informed.history.is_fixed);
    CLB_TRY(status);
    ctx->backend->stats.programs_built += is_to_run(call);
    CLB_TRY(find(out, m, call));
    if (*out)
        return CLB_OK;
    clbi_executables_shrink(&ctx->programs, PROGRAMS_KEPT - 1, ctx->backend);
    CLB_TRY(clbi_cache_add(&ctx->programs, &fresh->entry, ctx->key, m->bytes));
    *out = fresh;
    return CLB_OK;
}

clb_status clbi_program_cache_get(clbi_executable **out, const clbi_call *call)
{
    clb_context *ctx = call->ctx;
    miss m;
    CLB_TRY(find(out, &m, call));
    if (*out)
        return CLB_OK;
    clbi_executable *fresh = clbi_alloc(1, sizeof *fresh);
    if (!fresh)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = build_and_add(out, fresh, &m, call);
    if (*out != fresh)
        clbi_executable_destroy(fresh, ctx->backend);
    return status;
}
