/* Running a pass: a thread for each lane takes blocks as it comes free, while the caller's thread
 * reports progress and votes with the other ranks. */
#include "stream/pass.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "stream/exchange.h"
#include "stream/lane.h"
#include "stream/partial.h"

#include <inttypes.h>

typedef struct worker {
    clbi_pass *pass;
    clbi_lane *lane;
    int64_t first_block; /* dealt in advance, so that every device gets some of a short pass */
    clbi_thread thread;
    bool started;
} worker;

/* Needs the lock. The message is this thread's own, so it has to be carried to the caller's. */
static void note_status(clbi_pass *pass, clb_status status)
{
    if (status != CLB_OK && pass->status == CLB_OK) {
        pass->status = status;
        clbi_error_save(&pass->error);
    }
}

static void stop(clbi_pass *pass, clb_status status)
{
    clbi_lock_acquire(&pass->lock);
    note_status(pass, status);
    clbi_lock_release(&pass->lock);
}

static void work(void *argument)
{
    const worker *self = argument;
    clbi_pass *pass = self->pass;
    for (int64_t block = self->first_block; block < pass->end;) {
        const clb_status status = clbi_lane_run(self->lane, block);
        clbi_lock_acquire(&pass->lock);
        note_status(pass, status);
        pass->done++;
        block = pass->status == CLB_OK ? pass->next++ : pass->end;
        clbi_condition_signal(&pass->advanced);
        clbi_lock_release(&pass->lock);
    }
}

static clb_status start(worker *workers, size_t count, clbi_pass *pass)
{
    clbi_stream *stream = pass->stream;
    for (size_t i = 0; i < count; i++) {
        const clbi_lane *twin = i < stream->ndevices ? NULL : workers[i - stream->ndevices].lane;
        workers[i].pass = pass;
        workers[i].first_block = pass->next++;
        CLB_TRY(
            clbi_lane_create(&workers[i].lane, pass, &stream->devices[i % stream->ndevices], twin));
    }
    if (count == 1) {
        work(workers);
        return CLB_OK;
    }
    for (size_t i = 0; i < count; i++) {
        CLB_TRY(clbi_thread_start(&workers[i].thread, work, &workers[i]));
        workers[i].started = true;
    }
    return CLB_OK;
}

/* Waits until more than *done of the rank's `share` of blocks are done, if there are more. */
static clb_status await_advance(int64_t *done, clbi_pass *pass, int64_t share)
{
    clbi_lock_acquire(&pass->lock);
    while (pass->status == CLB_OK && pass->done == *done && *done < share)
        clbi_condition_wait(&pass->advanced, &pass->lock);
    *done = pass->done;
    const clb_status status = pass->status;
    if (status != CLB_OK)
        clbi_error_restore(&pass->error);
    clbi_lock_release(&pass->lock);
    return status;
}

static clb_status report(const clbi_pass *pass, int64_t done)
{
    const clb_stream_options *options = &pass->stream->options;
    const int64_t total = pass->grid.nblocks;
    if (!options->progress || options->progress(options->user, (uint64_t)done, (uint64_t)total))
        return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_CANCELLED, "cancelled after %" PRId64 " of %" PRId64 " blocks", done,
                     total);
}

/* The ranks vote after every block or so, and all therefore stop soon after one does. The lanes
 * work on meanwhile. */
static clb_status supervise(clbi_pass *pass, int64_t share)
{
    clbi_team *team = &pass->stream->team;
    int64_t done = 0;
    int64_t done_by_all = 0;
    for (;;) {
        clb_status status = report(pass, done_by_all);
        if (status == CLB_OK)
            status = await_advance(&done, pass, share);
        stop(pass, status);
        CLB_TRY(clbi_team_vote(team, status, pass->subject, done));
        if (done_by_all == pass->grid.nblocks)
            return CLB_OK;
        done_by_all = clbi_team_sum(team);
    }
}

static clb_status run_share(clbi_pass *pass)
{
    const clb_ranks *ranks = &pass->stream->team.ranks;
    pass->next = clbi_grid_share_start(&pass->grid, ranks->rank, ranks->count);
    pass->end = clbi_grid_share_start(&pass->grid, ranks->rank + 1, ranks->count);
    const int64_t share = pass->end - pass->next;
    const size_t count = (size_t)clbi_min(share, (int64_t)pass->stream->ndevices * CLBI_LANES);
    worker *workers = clbi_alloc(count, sizeof *workers);
    stop(pass, workers ? start(workers, count, pass) : CLB_ERROR_NO_MEMORY);
    const clb_status status = supervise(pass, share);
    stop(pass, status);
    for (size_t i = 0; workers && i < count; i++) {
        if (workers[i].started)
            clbi_thread_join(&workers[i].thread);
        clbi_lane_destroy(workers[i].lane);
    }
    clbi_free(workers);
    return status;
}

/* FNV-1a. */
static uint64_t hash(uint64_t state, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        state = (state ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return state;
}

static uint64_t subject_of(const clbi_stage *stage, const clbi_bits *numbers)
{
    const size_t dims_bytes = (size_t)stage->rank * sizeof *stage->size;
    uint64_t state = hash(UINT64_C(0xcbf29ce484222325), stage->size, dims_bytes);
    state = hash(state, stage->steps, stage->nsteps * sizeof *stage->steps);
    state = hash(state, numbers, stage->nnumbers * sizeof *numbers);
    if (stage->reduces)
        state = hash(state, &stage->combine, sizeof stage->combine);
    for (size_t i = 0; i < stage->ninputs + stage->noutputs; i++) {
        state = hash(state, &stage->operands[i].dtype, sizeof stage->operands[i].dtype);
        state = hash(state, stage->operands[i].stride, dims_bytes);
    }
    return state;
}

static clb_status run_with_team(clbi_pass *pass)
{
    pass->subject = subject_of(pass->stage, pass->numbers);
    CLB_TRY(clbi_exchange_inputs(pass));
    CLB_TRY(run_share(pass));
    return clbi_exchange_outputs(pass);
}

clb_status clbi_pass_run(clbi_stream *stream, const clbi_stage *stage, const clbi_binding *operands,
                         const clbi_bits *numbers)
{
    clbi_pass pass = {.stream = stream, .stage = stage, .operands = operands, .numbers = numbers};
    CLB_TRY(clbi_grid_make(&pass.grid, stage, stream->block_bytes, stream->min_blocks));
    clbi_lock_init(&pass.lock);
    clbi_condition_init(&pass.advanced);
    const clb_status status =
        stream->team.ranks.count > 1 ? run_with_team(&pass) : run_share(&pass);
    clbi_partial_free_list(pass.waiting);
    clbi_condition_destroy(&pass.advanced);
    clbi_lock_destroy(&pass.lock);
    return status;
}
