/* Partial results of a reduction, and the fixed tree in which they combine.
 *
 * The blocks of a group are the leaves of a binary tree. A partial result waits until its sibling
 * arrives, and the two then move up as one. So sums are pairwise, no thread waits for another, and
 * the bits depend neither on timing nor on which process had which block. */
#ifndef CLBI_BACKEND_STREAM_PARTIAL_H
#define CLBI_BACKEND_STREAM_PARTIAL_H

#include "backend/stream/job.h"
#include "base/lock.h"

typedef struct clbi_tree_place {
    int64_t group;
    int64_t level; /* 0 for a leaf */
    int64_t index; /* within the level */
} clbi_tree_place;

typedef struct clbi_partial {
    struct clbi_partial *next;
    clbi_tree_place place;
    uint64_t data[]; /* the group's packed piece of the output, in the accumulating dtype */
} clbi_partial;

/* Holds the partial results of one job that are waiting for their siblings. */
typedef struct clbi_combiner {
    const clbi_job *job;
    clbi_lock lock; /* guards `waiting` */
    clbi_partial *waiting;
} clbi_combiner;

/* Allocates a partial result whose data the caller fills in. Returns NULL if memory runs out. */
clbi_partial *clbi_partial_create(const clbi_job *job, clbi_tree_place place);
void clbi_partial_free_list(clbi_partial *first);

void clbi_combiner_init(clbi_combiner *combiner, const clbi_job *job);
void clbi_combiner_destroy(clbi_combiner *combiner);

/* Takes ownership of `partial`, and stores the group's result if that is now complete. Several
 * threads may call it at once. */
clb_status clbi_combiner_add(clbi_combiner *combiner, clbi_partial *partial);

#endif
