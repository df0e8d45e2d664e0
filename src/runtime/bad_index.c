/* Keeping and reading the verdicts on indices. */
#include "runtime/bad_index.h"

#include "base/memory.h"
#include "graph/graph.h"

#include <inttypes.h>

enum { MOST_UNREAD = 256 };

/* Notes the first bad index of `verdicts` in them. It needs no lock. */
static clb_status read_all(clbi_verdicts *verdicts, clbi_backend *backend)
{
    for (size_t i = 0; i < verdicts->count && !verdicts->found; i++) {
        const clbi_verdict *verdict = &verdicts->unread[i];
        CLB_TRY(
            backend->calls->read(backend, &verdicts->index, verdict->buffer, 0, sizeof(int64_t)));
        verdicts->found = verdicts->index != CLBI_NO_BAD_INDEX;
        verdicts->size = verdict->size;
    }
    return CLB_OK;
}

static void release_all(clbi_verdicts *verdicts, clbi_backend *backend)
{
    while (verdicts->count > 0)
        backend->calls->release(backend, verdicts->unread[--verdicts->count].buffer);
}

clb_status clbi_verdicts_make_room(clbi_verdicts *verdicts, clbi_backend *backend, size_t count)
{
    if (verdicts->count >= MOST_UNREAD) {
        CLB_TRY(read_all(verdicts, backend));
        release_all(verdicts, backend);
    }
    return CLBI_RESERVE(verdicts->unread, verdicts->capacity, verdicts->count + count);
}

void clbi_verdicts_add(clbi_verdicts *verdicts, clbi_verdict verdict)
{
    verdicts->unread[verdicts->count++] = verdict;
}

void clbi_verdicts_destroy(clbi_verdicts *verdicts, clbi_backend *backend)
{
    release_all(verdicts, backend);
    clbi_free(verdicts->unread);
}

clb_status clbi_verdicts_report(clbi_verdicts *verdicts, clbi_backend *backend, clbi_lock *lock)
{
    clbi_lock_acquire(lock);
    clbi_verdicts taken = *verdicts;
    *verdicts = (clbi_verdicts){0};
    clbi_lock_release(lock);
    const clb_status status = read_all(&taken, backend);
    clbi_lock_acquire(lock);
    clbi_verdicts_destroy(&taken, backend);
    clbi_lock_release(lock);
    if (status != CLB_OK || !taken.found)
        return status;
    return CLBI_FAIL(CLB_ERROR_SHAPE,
                     "index %" PRId64 " is out of range for a dimension of size %" PRId64,
                     taken.index, taken.size);
}
