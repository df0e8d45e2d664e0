/* One block's trip through a device. */
#include "backend/stream/lane.h"

#include "backend/stream/partial.h"
#include "base/memory.h"
#include "runtime/tensor.h"

#include <string.h>

struct clbi_lane {
    clbi_sweep *sweep;
    clbi_stream_device *device;
    clb_stream_stats stats;
    void *staging; /* room for any packed piece */

    /* The stage of the latest block. Only a block at an edge needs another. */
    clbi_stage stage;
    clbi_task *task;
    clbi_access accesses[CLBI_MAX_STAGE_OPERANDS];

    clbi_binding bindings[CLBI_MAX_STAGE_OPERANDS];
    clbi_piece held[CLBI_MAX_STAGE_OPERANDS]; /* what each input's buffer holds */
};

static size_t operand_count(const clbi_lane *lane)
{
    return lane->stage.ninputs + lane->stage.noutputs;
}

static clbi_piece piece_of(clbi_access *packed, const clbi_lane *lane, const clbi_block_box *box,
                           size_t operand)
{
    const clbi_sweep *sweep = lane->sweep;
    clbi_piece piece;
    clbi_piece_make(&piece, packed, box, &sweep->stage->operands[operand],
                    sweep->operands[operand].offset);
    return piece;
}

/* The lane has waited for its last block, so its buffers are idle. */
static clb_status send(clbi_lane *lane, const clbi_block_box *box, size_t input)
{
    const clbi_piece piece = piece_of(NULL, lane, box, input);
    if (memcmp(&piece, &lane->held[input], sizeof piece) == 0)
        return CLB_OK;
    const clbi_store *store = clbi_sweep_store(lane->sweep, input);
    const void *packed = clbi_store_find_packed(store, &piece);
    if (!packed) {
        packed = lane->staging;
        CLB_TRY(clbi_store_gather(lane->staging, store, &piece));
    }
    clbi_backend *backend = lane->device->ctx->backend;
    const clbi_backend_calls *calls = backend->calls;
    CLB_TRY((calls->write_idle ? calls->write_idle : calls->write)(
        backend, lane->bindings[input].buffer, 0, packed, clbi_piece_bytes(&piece)));
    lane->held[input] = piece;
    lane->stats.bytes_to_device += clbi_piece_bytes(&piece);
    return CLB_OK;
}

static clb_status read_output(void *data, size_t bytes, clbi_lane *lane, size_t output)
{
    clbi_backend *backend = lane->device->ctx->backend;
    lane->stats.bytes_from_device += bytes;
    return backend->calls->read(backend, data, lane->bindings[output].buffer, 0, bytes);
}

static clb_status fetch_whole(clbi_lane *lane, const clbi_piece *piece, size_t output)
{
    clbi_store *store = clbi_sweep_store(lane->sweep, output);
    void *in_place = clbi_store_find_packed(store, piece);
    CLB_TRY(
        read_output(in_place ? in_place : lane->staging, clbi_piece_bytes(piece), lane, output));
    return in_place ? CLB_OK : clbi_store_scatter(store, piece, lane->staging);
}

static clb_status fetch_partial(clbi_lane *lane, const clbi_piece *piece, int64_t block)
{
    const size_t output = lane->stage.ninputs;
    const int64_t leaves = lane->sweep->grid.tile_blocks;
    clbi_partial *partial =
        clbi_partial_create(lane->sweep, (clbi_tree_place){block / leaves, 0, block % leaves});
    if (!partial)
        return CLB_ERROR_NO_MEMORY;
    const size_t bytes = (size_t)piece->count * clb_dtype_size(lane->accesses[output].dtype);
    const clb_status status = read_output(partial->data, bytes, lane, output);
    if (status == CLB_OK)
        return clbi_partial_add(lane->sweep, partial);
    clbi_free(partial);
    return status;
}

/* Returns how the block reaches an operand, and sets the offset that goes with that. */
static clbi_access bind(clbi_lane *lane, const clbi_block_box *box, size_t operand)
{
    const clbi_sweep *sweep = lane->sweep;
    clbi_access access = sweep->stage->operands[operand];
    if (access.is_position)
        access.offset = clbi_block_offset(box, &access, sweep->operands[operand].offset);
    else
        (void)piece_of(&access, lane, box, operand);
    lane->bindings[operand].offset = access.offset;
    access.offset = (int64_t)((uint64_t)access.offset % CLBI_OFFSET_PERIOD);
    access.dtype = clbi_grid_dtype(&sweep->grid, operand);
    return access;
}

static void forget_task(clbi_lane *lane)
{
    clbi_backend *backend = lane->device->ctx->backend;
    if (lane->task)
        backend->calls->discard(backend, lane->task);
    lane->task = NULL;
}

/* Needs the device's lock. Packed strides follow from the sizes, and need no comparing. */
static clb_status launch(clbi_lane *lane, const clbi_block_box *box)
{
    if (memcmp(lane->stage.size, box->size, sizeof box->size) != 0)
        forget_task(lane);
    memcpy(lane->stage.size, box->size, sizeof box->size);
    for (size_t i = 0; i < operand_count(lane); i++) {
        const clbi_access access = bind(lane, box, i);
        if (access.offset != lane->accesses[i].offset)
            forget_task(lane);
        lane->accesses[i] = access;
    }
    clbi_backend *backend = lane->device->ctx->backend;
    if (!lane->task) {
        clbi_task *task;
        CLB_TRY(backend->calls->prepare(&task, backend, &lane->stage));
        lane->task = task;
    }
    return backend->calls->run(backend, lane->task, lane->bindings, lane->sweep->numbers);
}

clb_status clbi_lane_run(clbi_lane *lane, int64_t block)
{
    const clbi_grid *grid = &lane->sweep->grid;
    clbi_block_box box;
    clbi_grid_box(&box, grid, block);
    for (size_t i = 0; i < lane->stage.ninputs; i++)
        if (lane->bindings[i].buffer)
            CLB_TRY(send(lane, &box, i));
    clbi_lock_acquire(&lane->device->ctx->lock);
    const clb_status status = launch(lane, &box);
    clbi_lock_release(&lane->device->ctx->lock);
    CLB_TRY(status);
    for (size_t i = lane->stage.ninputs; i < operand_count(lane); i++) {
        const clbi_piece piece = piece_of(NULL, lane, &box, i);
        CLB_TRY(grid->tile_blocks > 1 ? fetch_partial(lane, &piece, block)
                                      : fetch_whole(lane, &piece, i));
    }
    lane->stats.blocks++;
    return CLB_OK;
}

static bool is_sent_once(const clbi_lane *lane, size_t operand)
{
    return operand < lane->stage.ninputs && !lane->sweep->stage->operands[operand].is_position &&
           clbi_grid_is_stretched(&lane->sweep->grid, operand);
}

static clb_status allocate(clbi_lane *lane, const clbi_lane *twin)
{
    clb_context *ctx = lane->device->ctx;
    size_t largest = 0;
    for (size_t i = 0; i < operand_count(lane); i++) {
        const size_t bytes = clbi_grid_bytes(&lane->sweep->grid, i);
        if (twin && is_sent_once(lane, i)) {
            lane->bindings[i].buffer = twin->bindings[i].buffer;
            lane->held[i] = twin->held[i];
            atomic_fetch_add(&lane->bindings[i].buffer->references, 1);
        } else if (bytes > 0) {
            clbi_buffer *buffer;
            clbi_lock_acquire(&ctx->lock);
            const clb_status status = ctx->backend->calls->allocate(&buffer, ctx->backend, bytes);
            clbi_lock_release(&ctx->lock);
            CLB_TRY(status);
            lane->bindings[i].buffer = buffer;
            largest = bytes > largest ? bytes : largest;
        }
    }
    lane->staging = clbi_alloc(largest, 1);
    return lane->staging ? CLB_OK : CLB_ERROR_NO_MEMORY;
}

static clb_status set_up(clbi_lane *lane, const clbi_lane *twin)
{
    CLB_TRY(allocate(lane, twin));
    /* Queued work may still use a buffer that came from the pool. */
    CLB_TRY(clb_context_sync(lane->device->ctx));
    clbi_block_box box;
    clbi_grid_box(&box, &lane->sweep->grid, 0);
    for (size_t i = 0; i < lane->stage.ninputs; i++)
        if (is_sent_once(lane, i))
            CLB_TRY(send(lane, &box, i));
    return CLB_OK;
}

clb_status clbi_lane_create(clbi_lane **out, clbi_sweep *sweep, clbi_stream_device *device,
                            const clbi_lane *twin)
{
    *out = NULL;
    clbi_lane *lane = clbi_alloc(1, sizeof *lane);
    if (!lane)
        return CLB_ERROR_NO_MEMORY;
    lane->sweep = sweep;
    lane->device = device;
    lane->stage = *sweep->stage;
    lane->stage.operands = lane->accesses;
    const clb_status status = set_up(lane, twin);
    if (status == CLB_OK)
        *out = lane;
    else
        clbi_lane_destroy(lane);
    return status;
}

void clbi_lane_destroy(clbi_lane *lane)
{
    if (!lane)
        return;
    clbi_stream_device *device = lane->device;
    device->stats.blocks += lane->stats.blocks;
    device->stats.bytes_to_device += lane->stats.bytes_to_device;
    device->stats.bytes_from_device += lane->stats.bytes_from_device;
    clbi_lock_acquire(&device->ctx->lock);
    forget_task(lane);
    clbi_lock_release(&device->ctx->lock);
    for (size_t i = 0; i < operand_count(lane); i++)
        clbi_buffer_release(device->ctx, lane->bindings[i].buffer);
    clbi_free(lane->staging);
    clbi_free(lane);
}
