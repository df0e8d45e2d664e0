/* A job's pieces, and its hash. */
#include "backend/stream/job.h"

#include "base/hash.h"

clbi_piece clbi_job_piece(clbi_access *packed, const clbi_job *job, const clbi_box *box,
                          size_t operand)
{
    return clbi_piece_of(packed, box, &job->stage->operands[operand],
                         job->operands[operand].offset);
}

clbi_piece clbi_job_group_piece(const clbi_job *job, size_t operand, int64_t group)
{
    clbi_box box;
    clbi_grid_box(&box, &job->grid, group * job->grid.group_blocks);
    return clbi_job_piece(NULL, job, &box, operand);
}

uint64_t clbi_job_hash(const clbi_job *job)
{
    const clbi_stage *stage = job->stage;
    const size_t dims_bytes = (size_t)stage->rank * sizeof *stage->size;
    uint64_t state = clbi_hash(CLBI_HASH_START, stage->size, dims_bytes);
    state = clbi_hash(state, stage->steps, stage->nsteps * sizeof *stage->steps);
    state = clbi_hash(state, job->numbers, stage->nnumbers * sizeof *job->numbers);
    for (size_t i = 0; i < stage->noperands; i++) {
        state = clbi_hash(state, &stage->operands[i].dtype, sizeof stage->operands[i].dtype);
        state = clbi_hash(state, &stage->operands[i].offset, sizeof stage->operands[i].offset);
        state = clbi_hash(state, stage->operands[i].stride, dims_bytes);
    }
    return state;
}
