/* Indices out of range, which a device finds after the call that gave them has returned.
 *
 * A program leaves the verdict on each tensor of indices in a small buffer (clbi_index_check). The
 * context keeps those until a call waits, which then reads them. */
#ifndef CLBI_RUNTIME_BAD_INDEX_H
#define CLBI_RUNTIME_BAD_INDEX_H

#include "backend/backend.h"
#include "base/lock.h"

typedef struct clbi_verdict {
    clbi_buffer *buffer;
    int64_t size; /* of the dimension that the indices are for */
} clbi_verdict;

/* Start from {0}. The context's lock guards it. */
typedef struct clbi_verdicts {
    size_t count, capacity;
    clbi_verdict *unread;
    bool found; /* a bad index that has been read, but not yet reported */
    int64_t index, size;
} clbi_verdicts;

/* These two need the lock. Adding cannot fail after room has been made, and takes over the buffer.
 */
clb_status clbi_verdicts_make_room(clbi_verdicts *verdicts, clbi_backend *backend, size_t count);
void clbi_verdicts_add(clbi_verdicts *verdicts, clbi_verdict verdict);

/* Waits for the unread verdicts, and fails once for each time that any are bad. It takes the lock.
 */
clb_status clbi_verdicts_report(clbi_verdicts *verdicts, clbi_backend *backend, clbi_lock *lock);

void clbi_verdicts_destroy(clbi_verdicts *verdicts, clbi_backend *backend);

#endif
