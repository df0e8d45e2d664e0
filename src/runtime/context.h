/* The context behind the public handle. */
#ifndef CLBI_RUNTIME_CONTEXT_H
#define CLBI_RUNTIME_CONTEXT_H

#include "backend/backend.h"
#include "base/cache.h"
#include "base/lock.h"
#include "runtime/bad_index.h"

struct clb_context {
    atomic_size_t references;
    atomic_size_t live_tensors;
    clb_strict strict;
    clbi_backend *backend;

    clbi_lock lock; /* guards the rest, and the back end as backend.h says */
    clbi_verdicts verdicts;
    clbi_cache programs;
    size_t key_capacity;
    uint64_t *key; /* room for that of the call in hand; see program_cache.c */
};

/* Copies and validates a caller's options, which may be NULL. */
clb_status clbi_context_read_options(clb_context_options *ours, const clb_context_options *theirs);

/* Makes a context around a back end, which it takes over even when it fails. */
clb_status clbi_context_wrap(clb_context **out, clbi_backend *backend, clb_strict strict);

/* For every call that waits: CLB_ERROR_SHAPE if queued work has met an index out of range. */
clb_status clbi_context_report_bad_index(clb_context *ctx);

/* CLB_ERROR_UNSUPPORTED if the device cannot hold tensors of this dtype. */
clb_status clbi_context_check_dtype(const clb_context *ctx, clb_dtype dtype);

#endif
