/* Indices out of range, and the tensors that they spoil.
 *
 * Note [Index errors]
 * A device finds a bad index after the call that gave it has returned. So a program leaves a check
 * for each tensor of indices: a buffer of one int64, with a bad index or CLBI_NO_BAD_INDEX. The
 * context keeps the checks in a list, which the next call that waits reads and empties.
 *
 * Until then a buffer carries a taint: the set of listed checks that its values depend on, as one
 * bit each. A call gives its outputs the union of its inputs' taints, which takes no wait. A check
 * that turns out bad leaves its index in every taint that has its bit, and reads of those buffers
 * fail from then on. Once the list is empty, the taints without an error go.
 *
 * A write is skipped on the device if one of its own call's checks is bad, so those do not spoil
 * its tensor. They are kept apart, as vetoes. One that turns out bad leaves a note, which fails one
 * read. Both are passed on to outputs too, but only until some read has reported them. If the
 * values of such a write may be spoiled, the list gets one more entry, which is bad if they are and
 * the write took place. */
#ifndef CLBI_RUNTIME_INDEX_ERROR_H
#define CLBI_RUNTIME_INDEX_ERROR_H

#include "backend/backend.h"
#include "base/lock.h"

enum { CLBI_MOST_UNREAD_CHECKS = 256 };

typedef struct clbi_bad_index {
    int64_t index;
    int64_t size; /* of the dimension; 0 if there is no bad index */
} clbi_bad_index;

typedef struct clbi_skipped_write {
    clbi_bad_index cause;
    uint64_t serial; /* tells it from the context's others */
    bool reported;   /* through another buffer */
} clbi_skipped_write;

typedef struct clbi_check_set {
    uint64_t bits[CLBI_MOST_UNREAD_CHECKS / 64];
} clbi_check_set;

/* Start from {0}. */
typedef struct clbi_taint {
    clbi_check_set checks, vetoes;
    clbi_bad_index error;
    clbi_skipped_write skipped;
} clbi_taint;

/* A context's checks and taints. Start from {0}, with the first two members set. */
typedef struct clbi_index_errors {
    clbi_backend *backend;
    clbi_lock *lock; /* the context's, which guards the rest and each buffer's taint */
    size_t nchecks, capacity;
    struct clbi_listed_check *checks;
    size_t nread;                    /* of those in the list */
    uint64_t ever_read;              /* of all that the context has had */
    uint64_t nskipped;               /* writes, likewise */
    clbi_bad_index news;             /* what the next sync reports */
    struct clbi_tainted *tainted[2]; /* by whether the buffer is `aliased` */
} clbi_index_errors;

void clbi_index_errors_destroy(clbi_index_errors *errors);

/* These need the lock. */

static inline bool clbi_any_is_tainted(const clbi_index_errors *errors)
{
    return errors->tainted[0] || errors->tainted[1];
}

/* The next four come in this order for a call that has checks. The first makes room for them, and
 * waits if the list is full. */
clb_status clbi_checks_reserve(clbi_index_errors *errors, size_t count);

/* Adds them to *of_new, which holds what the call inherits, and sets what its writes pass on. */
void clbi_checks_taint(clbi_taint *of_new, clbi_taint *of_written, clbi_index_errors *errors,
                       size_t count);

/* Lists one of them, and takes over its buffer. */
void clbi_checks_add(clbi_index_errors *errors, clbi_buffer *buffer, int64_t size);

/* After the last, if the call writes. */
void clbi_checks_add_write(clbi_index_errors *errors);

/* Adds to `taint` what a value that is computed from `t` inherits. */
void clbi_taint_inherit(clbi_taint *taint, clbi_index_errors *errors, const clb_tensor *t);

/* Adds `taint` to that of `t`. After it has succeeded once, it cannot fail while the lock is held.
 */
clb_status clbi_taint_add(clbi_index_errors *errors, const clb_tensor *t, const clbi_taint *taint);

/* Every element of `t` has a new value, unless one of `vetoes`, which may be NULL, is bad. If that
 * leaves no spoiled one, its storage is clean. */
void clbi_taint_overwrite(clbi_index_errors *errors, const clb_tensor *t,
                          const clbi_check_set *vetoes);

/* Before a buffer goes back to its back end. */
void clbi_taint_drop(clbi_buffer *buffer);

/* These take the lock, and release it while they wait for the listed checks. */

/* For a sync: fails once if any index has been bad since the last one. */
clb_status clbi_index_errors_report_any(clbi_index_errors *errors);

/* For a read of `t`: fails if a bad index has spoiled it, or has kept a write from it. */
clb_status clbi_index_errors_report(clbi_index_errors *errors, const clb_tensor *t);

/* The same before the buffer of `t` is lent, which makes it `aliased`. It waits only if `t` depends
 * on a listed check. */
clb_status clbi_index_errors_lend(clbi_index_errors *errors, const clb_tensor *t);

#endif
