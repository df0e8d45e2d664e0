/* Wrapped host memory of which the device may have a copy.
 *
 * The aim is that a copy behaves as the memory itself would.
 *
 * Each wrap has a copy of its own, and wraps may interleave or overlap. So a wrap logs the views
 * that were written, and only their elements go back to the host. A copy is loaded when it is used,
 * and again whenever the memory may have changed: after a write through another wrap, and after a
 * wait, which lets the user write to it safely. A read-only or lent wrap ignores waits. */
#ifndef CLBI_RUNTIME_HOST_COPY_H
#define CLBI_RUNTIME_HOST_COPY_H

#include "backend/backend.h"
#include "base/lock.h"

/* A context's copies. Start from {0}, with the back end set and the lock initialised. */
typedef struct clbi_host_copies {
    clbi_backend *backend;
    clbi_lock lock; /* held during transfers. It may be taken under the context's lock. */
    struct clbi_host_copy *first;
    uint64_t waits;  /* how many syncs and reads have ended */
    bool lost_write; /* a release could not write back, which the next sync reports */
} clbi_host_copies;

/* Before a new wrap is made: brings these bytes of host memory up to date. */
clb_status clbi_host_copies_flush(clbi_host_copies *copies, void *host, size_t bytes);

/* For a sync: brings all wrapped memory up to date. */
clb_status clbi_host_copies_sync(clbi_host_copies *copies);

/* The user may write to wrapped memory after a read, so no logged write may land later. */
clb_status clbi_host_copies_after_read(clbi_host_copies *copies);

/* Starts to track `t`, a new wrap whose buffer `is_copy` of the memory at `host`. */
clb_status clbi_host_copy_add(clbi_host_copies *copies, const clb_tensor *t, void *host);

/* The others only keep the statistics, unless there is a buffer with a `host_copy`. */

/* Before `t` is read or written. The context's lock must be held, and for a write stay held until
 * it is logged. */
clb_status clbi_host_copy_refresh(clbi_host_copies *copies, const clb_tensor *t);

/* After a write to `t` is queued, so that whoever sees it in the log can wait for it. */
clb_status clbi_host_copy_log(clbi_host_copies *copies, const clb_tensor *t);

/* The user's own kernels may use any element of the wrap from now on. It needs the context's lock.
 */
clb_status clbi_host_copy_lend(clbi_host_copies *copies, const clbi_buffer *buffer);

/* Writes back, and ends the tracking. */
void clbi_host_copy_remove(clbi_host_copies *copies, clbi_buffer *buffer);

#endif
