/* The cache that lets a repeated call skip typing, scheduling and planning. */
#include "runtime/program_cache.h"

#include "base/memory.h"

#include <string.h>

enum { PROGRAMS_KEPT = 256, BUCKETS = 512 };

typedef struct entry {
    clbi_executable executable;
    struct entry *next; /* in its bucket */
    uint64_t last_use;
    size_t key_words;
    uint64_t *key;
} entry;

typedef struct clbi_program_cache {
    entry *buckets[BUCKETS];
    size_t count;
    uint64_t clock;
    size_t key_capacity;
    uint64_t *key; /* of the call in hand */
} clbi_program_cache;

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

/* The key holds all that a program depends on: not a buffer, and of a number only its class. */
static clb_status make_key(size_t *words, clbi_program_cache *cache, const clbi_call *call)
{
    const clb_expr *e = call->expr;
    const size_t count = clbi_call_count(call);
    const size_t ndsts = call->dsts ? call->nresults : 0;
    CLB_TRY(CLBI_RESERVE(cache->key, cache->key_capacity,
                         3 + (count + ndsts) * (1 + 3 * CLBI_MAX_RANK) + e->nnodes + call->nwrt));
    uint64_t *key = cache->key;
    *key++ = e->identity[0];
    *key++ = e->identity[1];
    *key++ = call->nwrt << 8 | ndsts;
    for (size_t i = 0; i < count; i++) {
        const clb_tensor *t = clbi_call_tensor(call, i);
        if (t)
            key = describe_tensor(key, t);
        else
            *key++ = clbi_number_class(*clbi_call_operand(call, i));
    }
    for (size_t i = 0; i < ndsts; i++)
        key = describe_tensor(key, call->dsts[i]);
    for (size_t i = e->nparameters; i < e->nnodes; i++)
        if (e->nodes[i].syntax != CLBI_SYNTAX_NUMBER && call->numbers[i].kind != CLB_OPERAND_TENSOR)
            *key++ = clbi_number_class(call->numbers[i]);
    for (size_t i = 0; i < call->nwrt; i++)
        *key++ = call->wrt[i];
    *words = (size_t)(key - cache->key);
    return CLB_OK;
}

static size_t bucket_of(const uint64_t *key, size_t words)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < words; i++)
        hash = (hash + key[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)((hash >> 40) % BUCKETS);
}

static void destroy_entry(entry *item, clbi_backend *backend)
{
    clbi_executable *executable = &item->executable;
    for (size_t i = 0; executable->tasks && i < executable->program.npasses; i++)
        if (executable->tasks[i])
            backend->calls->discard(backend, executable->tasks[i]);
    clbi_program_destroy(&executable->program);
    clbi_free(executable->tasks);
    clbi_free(executable->slots);
    clbi_free(executable->numbers);
    clbi_free(item->key);
    clbi_free(item);
}

static void evict_oldest(clbi_program_cache *cache, clbi_backend *backend)
{
    entry **oldest = NULL;
    for (size_t i = 0; i < BUCKETS; i++)
        for (entry **link = &cache->buckets[i]; *link; link = &(*link)->next)
            if (!oldest || (*link)->last_use < (*oldest)->last_use)
                oldest = link;
    if (!oldest)
        return;
    entry *item = *oldest;
    *oldest = item->next;
    cache->count--;
    destroy_entry(item, backend);
}

void clbi_program_cache_destroy(clb_context *ctx)
{
    if (!ctx->programs)
        return;
    while (ctx->programs->count > 0)
        evict_oldest(ctx->programs, ctx->backend);
    clbi_free(ctx->programs->key);
    clbi_free(ctx->programs);
    ctx->programs = NULL;
}

static size_t count_numbers(const clbi_pass *pass)
{
    size_t count = pass->stage.nnumbers;
    for (size_t i = 0; i < pass->nparts; i++)
        count += pass->parts[i].stage.nnumbers;
    return count;
}

/* Every kernel is compiled before any runs, so a refusal leaves the destinations untouched. */
static clb_status make_executable(clbi_executable *executable, const clbi_call *call)
{
    clbi_backend *backend = call->ctx->backend;
    const clbi_program *program = &executable->program;
    CLB_TRY(clbi_call_build(&executable->program, call, NULL));
    for (size_t i = program->narguments; i < program->nslots; i++)
        CLB_TRY(clbi_context_check_dtype(call->ctx, program->slots[i].dtype));
    size_t most_numbers = 0;
    for (size_t i = 0; i < program->npasses; i++)
        most_numbers += count_numbers(&program->passes[i]);
    executable->tasks = clbi_alloc(program->npasses, sizeof(void *));
    executable->slots = clbi_alloc(program->nslots, sizeof *executable->slots);
    executable->numbers = clbi_alloc(most_numbers, sizeof *executable->numbers);
    if (!executable->tasks || !executable->slots || !executable->numbers)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < program->npasses; i++)
        CLB_TRY(backend->calls->prepare(&executable->tasks[i], backend, &program->passes[i].stage));
    return CLB_OK;
}

static clb_status add_entry(entry **out, clbi_program_cache *cache, size_t words,
                            const clbi_call *call)
{
    entry *item = clbi_alloc(1, sizeof *item);
    if (!item)
        return CLB_ERROR_NO_MEMORY;
    item->key_words = words;
    item->key = clbi_duplicate(cache->key, words, sizeof *item->key);
    const clb_status status =
        item->key ? make_executable(&item->executable, call) : CLB_ERROR_NO_MEMORY;
    if (status != CLB_OK) {
        destroy_entry(item, call->ctx->backend);
        return status;
    }
    if (cache->count == PROGRAMS_KEPT)
        evict_oldest(cache, call->ctx->backend);
    entry **bucket = &cache->buckets[bucket_of(item->key, words)];
    item->next = *bucket;
    *out = *bucket = item;
    cache->count++;
    return CLB_OK;
}

clb_status clbi_program_cache_get(clbi_executable **out, const clbi_call *call)
{
    clb_context *ctx = call->ctx;
    if (!ctx->programs)
        ctx->programs = clbi_alloc(1, sizeof *ctx->programs);
    clbi_program_cache *cache = ctx->programs;
    if (!cache)
        return CLB_ERROR_NO_MEMORY;
    size_t words;
    CLB_TRY(make_key(&words, cache, call));
    entry *item = cache->buckets[bucket_of(cache->key, words)];
    while (item && (item->key_words != words ||
                    memcmp(item->key, cache->key, words * sizeof *item->key) != 0))
        item = item->next;
    if (!item)
        CLB_TRY(add_entry(&item, cache, words, call));
    item->last_use = ++cache->clock;
    *out = &item->executable;
    return CLB_OK;
}
