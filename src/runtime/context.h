/* The context behind the public handle. */
#ifndef CLBI_RUNTIME_CONTEXT_H
#define CLBI_RUNTIME_CONTEXT_H

#include "backend/backend.h"
#include "base/cache.h"
#include "base/fork.h"
#include "base/lock.h"
#include "runtime/host_copy.h"
#include "runtime/index_error.h"

struct clb_context {
    atomic_size_t references;
    atomic_size_t live_tensors;
    clb_strict strict;
    unsigned generation; /* of the process that made it */
    clbi_backend *backend;
    clbi_host_copies host_copies;

    clbi_lock lock; /* guards the rest, and the back end as backend.h says */
    clbi_index_errors index_errors;
    clb_generator generator;
    clbi_cache programs;
    struct clbi_executable *keepers; /* see runtime/constants.h */
    size_t key_capacity;
    uint64_t *key; /* room for that of the call in hand; see program_cache.c */
};

/* Copies and validates a caller's options, which may be NULL. */
clb_status clbi_context_read_options(clb_context_options *ours, const clb_context_options *theirs);

/* Makes a context around a back end, which it takes over even when it fails. */
clb_status clbi_context_wrap(clb_context **out, clbi_backend *backend, clb_strict strict);

/* Comes before any use of the context's lock or device: a forked child can use neither. */
static inline clb_status clbi_context_check_process(const clb_context *ctx)
{
    return clbi_check_not_forked(ctx->generation);
}

/* The same test for calls that cannot fail, such as releases. They then do nothing. */
static inline bool clbi_context_is_inherited(const clb_context *ctx)
{
    return ctx->generation != clbi_process_generation();
}

/* A sync that reports no index error. */
clb_status clbi_context_finish(clb_context *ctx);

/* CLB_ERROR_UNSUPPORTED if the device cannot hold tensors of this dtype. */
clb_status clbi_context_check_dtype(const clb_context *ctx, clb_dtype dtype);

#endif
