/* The cache that lets a repeated call skip typing, scheduling and planning. */
#include "runtime/program_cache.h"

#include "base/memory.h"

enum { PROGRAMS_KEPT = 256 };

static uint64_t *describe_tensor(uint64_t *key, const clb_tensor *t)
{
    const clbi_layout *layout = &t->layout;
    *key++ = (uint64_t)t->dtype | (uint64_t)layout->shape.rank << 8 |
             (uint64_t)(layout->offset & (CLBI_OFFSET_PERIOD - 1)) << 16 |
             (uint64_t)(t->buffer && t->buffer->unaligned) << 24 | UINT64_C(1) << 32;
    for (int d = 0; d < layout->shape.rank; d++) {
        *key++ = (uint64_t)layout->shape.size[d];
        *key++ = (uint64_t)layout->stride[d];
        *key++ = layout->shape.name[d];
    }
    return key;
}

/* The key holds all that a program depends on, but for what its guards check: not a buffer, and of
 * a number only its class. */
static clb_status make_key(size_t *words, const clbi_call *call)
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
             (uint64_t)call->defers_writes << 62 | (uint64_t)call->counts_only << 63;
    *key++ = (uint64_t)call->nwrt << 48 | (uint64_t)count << 32 | (uint64_t)call->nresults << 4 |
             (uint64_t)call->gradients_only << 3 | (uint64_t)(call->dsts != NULL) << 2 |
             (uint64_t)call->frugal << 1 | (call->observer != NULL);
    for (size_t i = 0; i < count; i++) {
        const clb_tensor *t = clbi_call_tensor(call, i);
        if (t)
            key = describe_tensor(key, t);
        else
            *key++ = clbi_number_class(*clbi_call_operand(call, i));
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

/* Finds the program that suits a call, and sets its numbers. Or else *out is NULL, and the context
 * holds the key, of *bytes, at which that program belongs. Where a program's guards do not suit the
 * call, the search goes on with the difference added to the key. See Note [Guards]. */
static clb_status find(clbi_executable **out, size_t *bytes, const clbi_call *call)
{
    clb_context *ctx = call->ctx;
    size_t words;
    CLB_TRY(make_key(&words, call));
    for (;; words += 2) {
        *bytes = words * sizeof *ctx->key;
        *out = (clbi_executable *)clbi_cache_find(&ctx->programs, ctx->key, *bytes);
        if (!*out)
            return CLB_OK;
        clbi_guards *guards = &(*out)->guards;
        for (size_t i = 0; i < clbi_call_count(call); i++)
            guards->entries[i].value.number = *clbi_call_operand(call, i);
        uint64_t difference[2];
        if (clbi_guards_replay(difference, guards))
            return CLB_OK;
        *out = NULL;
        CLB_TRY(CLBI_RESERVE(ctx->key, ctx->key_capacity, words + 2));
        ctx->key[words] = difference[0];
        ctx->key[words + 1] = difference[1];
    }
}

static clb_status build(clbi_executable *executable, const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    CLB_TRY(clbi_call_build(&executable->program, &executable->guards, call));
    for (size_t i = program->narguments; i < program->nslots; i++)
        CLB_TRY(clbi_context_check_dtype(call->ctx, program->slots[i].dtype));
    return clbi_executable_prepare(executable, call->ctx->backend);
}

/* Another thread may have added the same program while the lock was released. */
static clb_status build_and_add(clbi_executable **out, clbi_executable *fresh,
                                const clbi_call *call)
{
    clb_context *ctx = call->ctx;
    clbi_lock_release(&ctx->lock);
    const clb_status status = build(fresh, call);
    clbi_lock_acquire(&ctx->lock);
    CLB_TRY(status);
    ctx->backend->stats.programs_built++;
    size_t bytes;
    CLB_TRY(find(out, &bytes, call));
    if (*out)
        return CLB_OK;
    clbi_executables_shrink(&ctx->programs, PROGRAMS_KEPT - 1, ctx->backend);
    CLB_TRY(clbi_cache_add(&ctx->programs, &fresh->entry, ctx->key, bytes));
    *out = fresh;
    return CLB_OK;
}

clb_status clbi_program_cache_get(clbi_executable **out, const clbi_call *call)
{
    clb_context *ctx = call->ctx;
    size_t bytes;
    CLB_TRY(find(out, &bytes, call));
    if (*out)
        return CLB_OK;
    clbi_executable *fresh = clbi_alloc(1, sizeof *fresh);
    if (!fresh)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = build_and_add(out, fresh, call);
    if (*out != fresh)
        clbi_executable_destroy(fresh, ctx->backend);
    return status;
}
