/* One block's trip through a device. */
#include "backend/stream/channel.h"

#include "base/memory.h"
#include "runtime/tensor.h"

#include <string.h>

struct clbi_channel {
    const clbi_job *job;
    clbi_combiner *combiner;
    clbi_stream_device *device;
    clb_stream_stats stats;
    void *packing_buffer; /* in host memory, large enough for any packed piece */

    /* The job's stage, narrowed to the latest block. Most blocks have the same sizes and alignment
     * as the one before, and reuse its task. */
    clbi_stage stage;
    clbi_task *task;
    clbi_access accesses[CLBI_MAX_STAGE_OPERANDS];

    clbi_binding bindings[CLBI_MAX_STAGE_OPERANDS];
    clbi_piece held[CLBI_MAX_STAGE_OPERANDS]; /* what each input's buffer holds */
};

/* The previous block's results have been read, so no queued work uses the channel's buffers. */
static clb_status upload(clbi_channel *channel, const clbi_box *box, size_t input)
{
    const clbi_piece piece = clbi_job_piece(NULL, channel->job, box, input);
    if (memcmp(&piece, &channel->held[input], sizeof piece) == 0)
        return CLB_OK;
    clbi_store *store = clbi_job_store(channel->job, input);
    const void *packed = clbi_store_find_packed(store, &piece);
    if (!packed) {
        packed = channel->packing_buffer;
        CLB_TRY(clbi_store_gather(channel->packing_buffer, store, &piece));
    }
    clbi_backend *backend = channel->device->ctx->backend;
    const clbi_backend_calls *calls = backend->calls;
    CLB_TRY((calls->write_idle ? calls->write_idle : calls->write)(
        backend, channel->bindings[input].buffer, 0, packed, clbi_piece_bytes(&piece)));
    channel->held[input] = piece;
    channel->stats.bytes_to_device += clbi_piece_bytes(&piece);
    atomic_fetch_add(&backend->bytes_uploaded, clbi_piece_bytes(&piece));
    return CLB_OK;
}

static clb_status download(void *data, size_t bytes, clbi_channel *channel, size_t output)
{
    clbi_backend *backend = channel->device->ctx->backend;
    channel->stats.bytes_from_device += bytes;
    atomic_fetch_add(&backend->bytes_downloaded, bytes);
    return backend->calls->read(backend, data, channel->bindings[output].buffer, 0, bytes);
}

static clb_status download_result(clbi_channel *channel, const clbi_piece *piece, size_t output)
{
    clbi_store *store = clbi_job_store(channel->job, output);
    void *in_place = clbi_store_find_packed(store, piece);
    CLB_TRY(download(in_place ? in_place : channel->packing_buffer, clbi_piece_bytes(piece),
                     channel, output));
    return in_place ? CLB_OK : clbi_store_scatter(store, piece, channel->packing_buffer);
}

static clb_status download_partial(clbi_channel *channel, const clbi_piece *piece, int64_t block)
{
    const size_t output = channel->stage.ninputs;
    const int64_t leaves = channel->job->grid.group_blocks;
    clbi_partial *partial =
        clbi_partial_create(channel->job, (clbi_tree_place){block / leaves, 0, block % leaves});
    if (!partial)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = download(partial->data, clbi_piece_bytes(piece), channel, output);
    if (status == CLB_OK)
        return clbi_combiner_add(channel->combiner, partial);
    clbi_free(partial);
    return status;
}

/* Gives an operand's access in this block, and binds its offset. The access keeps only the offset's
 * alignment, so that blocks can share a task. A position has no piece: it starts at the block's
 * place in the whole stage. */
static clbi_access bind(clbi_channel *channel, const clbi_box *box, size_t operand)
{
    const clbi_job *job = channel->job;
    clbi_access access = job->stage->operands[operand];
    if (clbi_access_is_position(&access))
        access.offset = job->operands[operand].offset + clbi_box_offset(box, access.stride);
    else
        (void)clbi_job_piece(&access, job, box, operand);
    channel->bindings[operand].offset = access.offset;
    access.offset = (int64_t)((uint64_t)access.offset % CLBI_OFFSET_PERIOD);
    return access;
}

static void discard_task(clbi_channel *channel)
{
    clbi_backend_discard(channel->device->ctx->backend, channel->task);
    channel->task = NULL;
}

/* The task is prepared again when the sizes or an alignment change. Packed strides need no check,
 * since they follow from the sizes. */
static clb_status launch(clbi_channel *channel, const clbi_box *box)
{
    if (memcmp(channel->stage.size, box->size, sizeof box->size) != 0)
        discard_task(channel);
    memcpy(channel->stage.size, box->size, sizeof box->size);
    for (size_t i = 0; i < channel->stage.noperands; i++) {
        const clbi_access access = bind(channel, box, i);
        if (access.offset != channel->accesses[i].offset)
            discard_task(channel);
        channel->accesses[i] = access;
    }
    clb_context *ctx = channel->device->ctx;
    if (!channel->task)
        CLB_TRY(clbi_backend_prepare(&channel->task, ctx->backend, &channel->stage));
    clbi_lock_acquire(&ctx->lock);
    const clb_status status = ctx->backend->calls->run(ctx->backend, channel->task,
                                                       channel->bindings, channel->job->numbers);
    clbi_lock_release(&ctx->lock);
    return status;
}

clb_status clbi_channel_run(clbi_channel *channel, int64_t block)
{
    const clbi_grid *grid = &channel->job->grid;
    clbi_box box;
    clbi_grid_box(&box, grid, block);
    for (size_t i = 0; i < channel->stage.ninputs; i++)
        if (channel->bindings[i].buffer)
            CLB_TRY(upload(channel, &box, i));
    CLB_TRY(launch(channel, &box));
    for (size_t i = channel->stage.ninputs; i < channel->stage.noperands; i++) {
        const clbi_piece piece = clbi_job_piece(NULL, channel->job, &box, i);
        CLB_TRY(grid->group_blocks > 1 ? download_partial(channel, &piece, block)
                                       : download_result(channel, &piece, i));
    }
    channel->stats.blocks++;
    return CLB_OK;
}

static bool is_sent_once(const clbi_channel *channel, size_t operand)
{
    return operand < channel->stage.ninputs &&
           !clbi_access_is_position(&channel->job->stage->operands[operand]) &&
           clbi_grid_is_invariant(&channel->job->grid, operand);
}

static clb_status allocate(clbi_channel *channel, const clbi_channel *first)
{
    clb_context *ctx = channel->device->ctx;
    size_t largest = 0;
    for (size_t i = 0; i < channel->stage.noperands; i++) {
        const size_t bytes = clbi_grid_bytes(&channel->job->grid, i);
        if (first && is_sent_once(channel, i)) {
            channel->bindings[i].buffer = first->bindings[i].buffer;
            channel->held[i] = first->held[i];
            atomic_fetch_add(&channel->bindings[i].buffer->references, 1);
        } else if (bytes > 0) {
            clbi_buffer *buffer;
            clbi_lock_acquire(&ctx->lock);
            const clb_status status = ctx->backend->calls->allocate(&buffer, ctx->backend, bytes);
            clbi_lock_release(&ctx->lock);
            CLB_TRY(status);
            channel->bindings[i].buffer = buffer;
            largest = bytes > largest ? bytes : largest;
        }
    }
    channel->packing_buffer = clbi_alloc(largest, 1);
    return channel->packing_buffer ? CLB_OK : CLB_ERROR_NO_MEMORY;
}

static clb_status set_up(clbi_channel *channel, const clbi_channel *first)
{
    CLB_TRY(allocate(channel, first));
    /* Queued work may still use a buffer that came from the pool. */
    CLB_TRY(clbi_context_finish(channel->device->ctx));
    clbi_box box;
    clbi_grid_box(&box, &channel->job->grid, 0);
    for (size_t i = 0; i < channel->stage.ninputs; i++)
        if (is_sent_once(channel, i))
            CLB_TRY(upload(channel, &box, i));
    return CLB_OK;
}

clb_status clbi_channel_create(clbi_channel **out, clbi_combiner *combiner,
                               clbi_stream_device *device, const clbi_channel *first)
{
    *out = NULL;
    clbi_channel *channel = clbi_alloc(1, sizeof *channel);
    if (!channel)
        return CLB_ERROR_NO_MEMORY;
    channel->job = combiner->job;
    channel->combiner = combiner;
    channel->device = device;
    channel->stage = *combiner->job->stage;
    channel->stage.operands = channel->accesses;
    const clb_status status = set_up(channel, first);
    if (status == CLB_OK)
        *out = channel;
    else
        clbi_channel_destroy(channel);
    return status;
}

void clbi_channel_destroy(clbi_channel *channel)
{
    if (!channel)
        return;
    clbi_stream_device *device = channel->device;
    device->stats.blocks += channel->stats.blocks;
    device->stats.bytes_to_device += channel->stats.bytes_to_device;
    device->stats.bytes_from_device += channel->stats.bytes_from_device;
    discard_task(channel);
    for (size_t i = 0; i < channel->stage.noperands; i++)
        clbi_buffer_release(device->ctx, channel->bindings[i].buffer);
    clbi_free(channel->packing_buffer);
    clbi_free(channel);
}
