/* Running a sweep: a thread for each lane takes blocks as it comes free, while the caller's thread
 * reports progress and votes with the other ranks. */
#include "backend/stream/sweep.h"

#include "backend/stream/exchange.h"
#include "backend/stream/lane.h"
#include "backend/stream/partial.h"
#include "base/arithmetic.h"
#include "base/memory.h"

#include <inttypes.h>

typedef struct worker {
    clbi_sweep *sweep;
    clbi_lane *lane;
    int64_t first_block; /* dealt in advance, so that every device gets some of a short sweep */
    clbi_thread thread;
    bool started;
} worker;

/* Needs the lock. The message is this thread's own, so it has to be carried to the caller's. */
static void note_status(clbi_sweep *sweep, clb_status status)
{
    if (status != CLB_OK && sweep->status == CLB_OK) {
        sweep->status = status;
        clbi_error_save(&sweep->error);
    }
}

static void stop(clbi_sweep *sweep, clb_status status)
{
    clbi_lock_acquire(&sweep->lock);
    note_status(sweep, status);
    clbi_lock_release(&sweep->lock);
}

static void work(void *argument)
{
    const worker *self = argument;
    clbi_sweep *sweep = self->sweep;
    for (int64_t block = self->first_block; block < sweep->end;) {
        const clb_status status = clbi_lane_run(self->lane, block);
        clbi_lock_acquire(&sweep->lock);
        note_status(sweep, status);
        sweep->done++;
        block = sweep->status == CLB_OK ? sweep->next++ : sweep->end;
        clbi_condition_signal(&sweep->advanced);
        clbi_lock_release(&sweep->lock);
    }
}

static clb_status start(worker *workers, size_t count, clbi_sweep *sweep)
{
    clbi_stream *stream = sweep->stream;
    for (size_t i = 0, device = 0; i < count; i++) {
        const clbi_lane *twin = i == device ? NULL : workers[device].lane;
        workers[i].sweep = sweep;
        workers[i].first_block = sweep->next++;
        CLB_TRY(clbi_lane_create(&workers[i].lane, sweep, &stream->devices[device], twin));
        device = device + 1 < stream->ndevices ? device + 1 : 0;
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
static clb_status await_advance(int64_t *done, clbi_sweep *sweep, int64_t share)
{
    clbi_lock_acquire(&sweep->lock);
    while (sweep->status == CLB_OK && sweep->done == *done && *done < share)
        clbi_condition_wait(&sweep->advanced, &sweep->lock);
    *done = sweep->done;
    const clb_status status = sweep->status;
    if (status != CLB_OK)
        clbi_error_restore(&sweep->error);
    clbi_lock_release(&sweep->lock);
    return status;
}

static clb_status report(const clbi_sweep *sweep, int64_t done)
{
    const clb_stream_options *options = &sweep->stream->options;
    const int64_t total = sweep->grid.nblocks;
    if (!options->progress || options->progress(options->user, (uint64_t)done, (uint64_t)total))
        return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_CANCELLED, "cancelled after %" PRId64 " of %" PRId64 " blocks", done,
                     total);
}

/* The ranks vote after every block or so, and all therefore stop soon after one does. The lanes
 * work on meanwhile. */
static clb_status supervise(clbi_sweep *sweep, int64_t share)
{
    clbi_team *team = &sweep->stream->team;
    int64_t done = 0;
    int64_t done_by_all = 0;
    for (;;) {
        clb_status status = report(sweep, done_by_all);
        if (status == CLB_OK)
            status = await_advance(&done, sweep, share);
        stop(sweep, status);
        CLB_TRY(clbi_team_vote(team, status, sweep->subject, done));
        if (done_by_all == sweep->grid.nblocks)
            return CLB_OK;
        done_by_all = clbi_team_sum(team);
    }
}

static clb_status run_share(clbi_sweep *sweep)
{
    const clb_ranks *ranks = &sweep->stream->team.ranks;
    sweep->next = clbi_grid_share_start(&sweep->grid, ranks->rank, ranks->count);
    sweep->end = clbi_grid_share_start(&sweep->grid, ranks->rank + 1, ranks->count);
    const int64_t share = sweep->end - sweep->next;
    const size_t count = (size_t)clbi_min(share, (int64_t)sweep->stream->ndevices * CLBI_LANES);
    worker *workers = clbi_alloc(count, sizeof *workers);
    stop(sweep, workers ? start(workers, count, sweep) : CLB_ERROR_NO_MEMORY);
    const clb_status status = supervise(sweep, share);
    stop(sweep, status);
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

static clb_status run_with_team(clbi_sweep *sweep)
{
    sweep->subject = subject_of(sweep->stage, sweep->numbers);
    CLB_TRY(run_share(sweep));
    return clbi_exchange_outputs(sweep);
}

clb_status clbi_sweep_run(clbi_stream *stream, const clbi_stage *stage,
                          const clbi_binding *operands, const clbi_bits *numbers)
{
    clbi_sweep sweep = {.stream = stream, .stage = stage, .operands = operands, .numbers = numbers};
    CLB_TRY(clbi_grid_make(&sweep.grid, stage, stream->block_bytes, stream->min_blocks));
    clbi_lock_init(&sweep.lock);
    clbi_condition_init(&sweep.advanced);
    const clb_status status =
        stream->team.ranks.count > 1 ? run_with_team(&sweep) : run_share(&sweep);
    clbi_partial_free_list(sweep.waiting);
    clbi_condition_destroy(&sweep.advanced);
    clbi_lock_destroy(&sweep.lock);
    return status;
}
