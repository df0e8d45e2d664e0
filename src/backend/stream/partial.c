/* Combining partial results on the host. */
#include "backend/stream/partial.h"

#include "backend/reference/reference.h"
#include "base/memory.h"

clbi_partial *clbi_partial_create(const clbi_job *job, clbi_tree_place place)
{
    const size_t bytes = clbi_grid_bytes(&job->grid, job->stage->ninputs);
    clbi_partial *partial = clbi_alloc(1, sizeof *partial + bytes);
    if (partial)
        partial->place = place;
    return partial;
}

void clbi_partial_free_list(clbi_partial *first)
{
    while (first) {
        clbi_partial *next = first->next;
        clbi_free(first);
        first = next;
    }
}

void clbi_combiner_init(clbi_combiner *combiner, const clbi_job *job)
{
    *combiner = (clbi_combiner){.job = job};
    clbi_lock_init(&combiner->lock);
}

void clbi_combiner_destroy(clbi_combiner *combiner)
{
    clbi_partial_free_list(combiner->waiting);
    clbi_lock_destroy(&combiner->lock);
}

static void combine(void *left, const void *right, size_t count, clbi_op op, clb_dtype dtype)
{
    /* Float sums are the commonest reductions, and get plain loops, because the reference code
     * below is slower than a disk. */
    if (op == CLB_OP_ADD && dtype == CLB_FLOAT32) {
        for (size_t i = 0; i < count; i++)
            ((float *)left)[i] += ((const float *)right)[i];
        return;
    }
    if (op == CLB_OP_ADD && dtype == CLB_FLOAT64) {
        for (size_t i = 0; i < count; i++)
            ((double *)left)[i] += ((const double *)right)[i];
        return;
    }
    const size_t size = clb_dtype_size(dtype);
    for (size_t at = 0; at < count * size; at += size) {
        const clbi_bits pair[CLBI_MAX_ARITY] = {clbi_bits_load((char *)left + at, dtype),
                                                clbi_bits_load((const char *)right + at, dtype)};
        clbi_bits_store((char *)left + at, dtype, clbi_reference_op(op, dtype, pair));
    }
}

/* Returns the sibling of `partial`, or else leaves `partial` to wait for it. */
static clbi_partial *meet_sibling(clbi_combiner *combiner, clbi_partial *partial)
{
    const clbi_tree_place at = partial->place;
    clbi_lock_acquire(&combiner->lock);
    clbi_partial **link = &combiner->waiting;
    while (*link && ((*link)->place.group != at.group || (*link)->place.level != at.level ||
                     (*link)->place.index != (at.index ^ 1)))
        link = &(*link)->next;
    clbi_partial *sibling = *link;
    partial->next = NULL;
    *link = sibling ? sibling->next : partial;
    clbi_lock_release(&combiner->lock);
    return sibling;
}

clb_status clbi_combiner_add(clbi_combiner *combiner, clbi_partial *partial)
{
    const clbi_job *job = combiner->job;
    const size_t output = job->stage->ninputs;
    const clbi_piece piece = clbi_job_group_piece(job, output, partial->place.group);
    const clbi_step *reduction =
        &job->stage->steps[clbi_stage_step_of(job->stage, output)->operands[0]];
    const int64_t last_leaf = job->grid.group_blocks - 1;
    while (last_leaf >> partial->place.level > 0) {
        /* The last node of a level may have no sibling. It then moves up unchanged. */
        if ((partial->place.index ^ 1) <= last_leaf >> partial->place.level) {
            clbi_partial *sibling = meet_sibling(combiner, partial);
            if (!sibling)
                return CLB_OK;
            clbi_partial *right = partial->place.index % 2 ? partial : sibling;
            partial = right == partial ? sibling : partial;
            combine(partial->data, right->data, (size_t)piece.count, reduction->code,
                    reduction->dtype);
            clbi_free(right);
        }
        partial->place.level++;
        partial->place.index /= 2;
    }
    const clb_status status =
        clbi_store_scatter(clbi_job_store(job, output), &piece, partial->data);
    clbi_free(partial);
    return status;
}
