/* A job is one run of one stage, cut into blocks. It does not change while it runs, so any thread
 * may read it. */
#ifndef CLBI_BACKEND_STREAM_JOB_H
#define CLBI_BACKEND_STREAM_JOB_H

#include "backend/stream/grid.h"
#include "backend/stream/packing.h"

typedef struct clbi_job {
    const clbi_stage *stage;
    const clbi_binding *operands;
    const clbi_bits *numbers;
    clbi_grid grid;
} clbi_job;

static inline clbi_store *clbi_job_store(const clbi_job *job, size_t operand)
{
    return (clbi_store *)job->operands[operand].buffer;
}

/* The piece of an operand that a block touches. `packed` is as in clbi_piece_of. */
clbi_piece clbi_job_piece(clbi_access *packed, const clbi_job *job, const clbi_box *box,
                          size_t operand);

/* The piece of an output that the blocks of a group have in common. */
clbi_piece clbi_job_group_piece(const clbi_job *job, size_t operand, int64_t group);

/* Processes compare this to check that all of them were given the same job. */
uint64_t clbi_job_hash(const clbi_job *job);

#endif
