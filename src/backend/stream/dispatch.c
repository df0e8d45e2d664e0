/* Each channel has a thread, which takes the next block whenever it is free. Meanwhile the caller's
 * thread reports progress and votes with the other processes. */
#include "backend/stream/dispatch.h"

#include "backend/stream/channel.h"
#include "backend/stream/exchange.h"
#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/thread.h"

#include <inttypes.h>

typedef struct dispatcher {
    clbi_stream *stream;
    const clbi_job *job;
    clbi_combiner combiner;

    clbi_lock lock; /* guards the members below */
    clbi_condition advanced;
    int64_t next; /* the first block of this process's share that no channel has taken */
    int64_t end;
    int64_t done;
    clb_status status; /* the first failure */
    clbi_saved_error error;
} dispatcher;

typedef struct worker {
    dispatcher *dispatch;
    clbi_channel *channel;
    int64_t first_block; /* given in advance, so that every device has a part in a short job */
    clbi_thread thread;
    bool started;
} worker;

/* The caller holds the lock. Each thread has its own error message, so the message is saved for the
 * thread that called the library. */
static void record_status(dispatcher *dispatch, clb_status status)
{
    if (status != CLB_OK && dispatch->status == CLB_OK) {
        dispatch->status = status;
        clbi_error_save(&dispatch->error);
    }
}

static void stop(dispatcher *dispatch, clb_status status)
{
    clbi_lock_acquire(&dispatch->lock);
    record_status(dispatch, status);
    clbi_lock_release(&dispatch->lock);
}

static void work(void *argument)
{
    const worker *self = argument;
    dispatcher *dispatch = self->dispatch;
    for (int64_t block = self->first_block; block < dispatch->end;) {
        const clb_status status = clbi_channel_run(self->channel, block);
        clbi_lock_acquire(&dispatch->lock);
        record_status(dispatch, status);
        dispatch->done++;
        block = dispatch->status == CLB_OK ? dispatch->next++ : dispatch->end;
        clbi_condition_signal(&dispatch->advanced);
        clbi_lock_release(&dispatch->lock);
    }
}

static clb_status start(worker *workers, size_t count, dispatcher *dispatch)
{
    clbi_stream *stream = dispatch->stream;
    for (size_t i = 0, device = 0; i < count; i++) {
        const clbi_channel *first = i == device ? NULL : workers[device].channel;
        workers[i].dispatch = dispatch;
        workers[i].first_block = dispatch->next++;
        CLB_TRY(clbi_channel_create(&workers[i].channel, &dispatch->combiner,
                                    &stream->devices[device], first));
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

/* Waits until more than *done of this process's blocks are done, or all `share` of them are. */
static clb_status wait_for_progress(int64_t *done, dispatcher *dispatch, int64_t share)
{
    clbi_lock_acquire(&dispatch->lock);
    while (dispatch->status == CLB_OK && dispatch->done == *done && *done < share)
        clbi_condition_wait(&dispatch->advanced, &dispatch->lock);
    *done = dispatch->done;
    const clb_status status = dispatch->status;
    if (status != CLB_OK)
        clbi_error_restore(&dispatch->error);
    clbi_lock_release(&dispatch->lock);
    return status;
}

static clb_status report_progress(const dispatcher *dispatch, int64_t done)
{
    const clb_stream_options *options = &dispatch->stream->options;
    const int64_t total = dispatch->job->grid.nblocks;
    if (!options->progress || options->progress(options->user, (uint64_t)done, (uint64_t)total))
        return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_CANCELLED, "cancelled after %" PRId64 " of %" PRId64 " blocks", done,
                     total);
}

/* Reports progress until all blocks are done. The processes vote about once for each block, so all
 * of them stop soon after one fails. The channels do not wait for the votes. */
static clb_status supervise(dispatcher *dispatch, int64_t share)
{
    clbi_team *team = &dispatch->stream->team;
    const uint64_t subject = clbi_job_hash(dispatch->job);
    int64_t done = 0;
    int64_t done_by_all = 0;
    for (;;) {
        clb_status status = report_progress(dispatch, done_by_all);
        if (status == CLB_OK)
            status = wait_for_progress(&done, dispatch, share);
        stop(dispatch, status);
        CLB_TRY(clbi_team_vote(team, status, subject, done));
        if (done_by_all == dispatch->job->grid.nblocks)
            return CLB_OK;
        done_by_all = clbi_team_sum(team);
    }
}

static clb_status run_share(dispatcher *dispatch)
{
    const clbi_team *team = &dispatch->stream->team;
    dispatch->next = clbi_grid_share_start(&dispatch->job->grid, team->self, team->size);
    dispatch->end = clbi_grid_share_start(&dispatch->job->grid, team->self + 1, team->size);
    const int64_t share = dispatch->end - dispatch->next;
    const size_t count =
        (size_t)clbi_min(share, (int64_t)dispatch->stream->ndevices * CLBI_CHANNELS_PER_DEVICE);
    worker *workers = clbi_alloc(count, sizeof *workers);
    stop(dispatch, workers ? start(workers, count, dispatch) : CLB_ERROR_NO_MEMORY);
    const clb_status status = supervise(dispatch, share);
    stop(dispatch, status);
    for (size_t i = 0; workers && i < count; i++) {
        if (workers[i].started)
            clbi_thread_join(&workers[i].thread);
        clbi_channel_destroy(workers[i].channel);
    }
    clbi_free(workers);
    return status;
}

clb_status clbi_dispatch(clbi_stream *stream, const clbi_job *job)
{
    dispatcher dispatch = {.stream = stream, .job = job};
    clbi_combiner_init(&dispatch.combiner, job);
    clbi_lock_init(&dispatch.lock);
    clbi_condition_init(&dispatch.advanced);
    clb_status status = run_share(&dispatch);
    if (status == CLB_OK && stream->team.size > 1)
        status = clbi_exchange_outputs(&stream->team, &dispatch.combiner);
    clbi_condition_destroy(&dispatch.advanced);
    clbi_lock_destroy(&dispatch.lock);
    clbi_combiner_destroy(&dispatch.combiner);
    return status;
}
