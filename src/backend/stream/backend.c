/* Streaming contexts: the back end's calls, and how its budget becomes a block size. */
#include "backend/stream/backend.h"

#include "backend/stream/dispatch.h"
#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/versioned.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MAX_DEVICES = 1024,
    DEFAULT_HOST_BYTES = 512 << 20,
    /* A block that stays in the host's cache makes its copies nearly free. Across a bus, a longer
     * one hides the latency of each transfer. */
    SHARED_MEMORY_BLOCK_BYTES = 4 << 20,
    OWN_MEMORY_BLOCK_BYTES = 32 << 20,
    BLOCKS_FOR_BALANCE = 4 /* for each of several devices */
};

static void destroy(clbi_backend *backend)
{
    clbi_stream *stream = (clbi_stream *)backend;
    for (size_t i = 0; i < stream->ndevices; i++)
        clb_context_release(stream->devices[i].ctx);
    clbi_team_destroy(&stream->team);
    clbi_free(stream);
}

static clb_status allocate(clbi_buffer **out, clbi_backend *backend, size_t bytes)
{
    const uint64_t room =
        ((clbi_stream *)backend)->options.max_host_bytes - backend->stats.bytes_in_use;
    return clbi_store_allocate(out, backend, bytes, bytes > room);
}

static void trim(clbi_backend *backend)
{
    const clbi_stream *stream = (clbi_stream *)backend;
    for (size_t i = 0; i < stream->ndevices; i++)
        (void)clb_context_trim(stream->devices[i].ctx);
}

/* The blocks of one row are combined on the host, which can do only that and nothing after it. */
static double overhead(const void *backend, const clbi_stage *stage)
{
    (void)backend;
    return clbi_stage_is_plain(stage) ? 0 : INFINITY;
}

static clb_status check_streamable(const clbi_stage *stage)
{
    if (stage->ordered)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "a scan, a sort or a scatter cannot be streamed, since each block would "
                         "need the others: it takes a device that holds the whole tensor");
    for (size_t k = 0; k < stage->noperands; k++)
        if (clbi_access_is_irregular(&stage->operands[k]))
            return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                             "indexing by a tensor cannot be streamed, since any block may need "
                             "any element: it takes a device that holds the whole tensor");
    return CLB_OK;
}

/* The stage itself serves as the task. Each run cuts it anew, which costs little beside the run. */
static clb_status prepare(clbi_task **out, clbi_backend *backend, const clbi_stage *stage)
{
    (void)backend;
    CLB_TRY(check_streamable(stage));
    *out = (clbi_task *)stage;
    return CLB_OK;
}

static clb_status run(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                      const clbi_bits *numbers)
{
    clbi_stream *stream = (clbi_stream *)backend;
    clbi_job job = {.stage = (const clbi_stage *)task, .operands = operands, .numbers = numbers};
    CLB_TRY(clbi_grid_make(&job.grid, job.stage, stream->block_bytes, stream->min_blocks));
    return clbi_dispatch(stream, &job);
}

static clb_status explain(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                          bool with_source)
{
    (void)with_source;
    CLB_TRY(check_streamable(stage));
    const clbi_stream *stream = (clbi_stream *)backend;
    clbi_grid grid;
    CLB_TRY(clbi_grid_make(&grid, stage, stream->block_bytes, stream->min_blocks));
    clbi_shape block;
    CLB_TRY(clbi_shape_make(&block, (size_t)stage->rank, grid.block));
    clbi_text_printf(text, "    streamed in %" PRId64 " blocks of up to %s\n", grid.nblocks,
                     clbi_shape_spell(&block).text);
    if (grid.group_blocks > 1)
        clbi_text_printf(text, "    %" PRId64 " partial results combine into each element\n",
                         grid.group_blocks);
    return CLB_OK;
}

static const clbi_backend_calls calls = {
    .destroy = destroy,
    .allocate = allocate,
    .release = clbi_store_release,
    .trim = trim,
    .wrap_host = clbi_store_wrap_host,
    .write = clbi_store_write,
    .read = clbi_store_read,
    .prepare = prepare,
    .run = run,
    .explain = explain,
};

/* The channels take half of the budget. The rest is for rounding, and for a reduction's scratch. */
static int64_t block_bytes_for(const clbi_backend *backend, uint64_t wanted)
{
    const clb_device_info *device = &backend->device;
    if (wanted == 0)
        wanted = device->shares_host_memory ? SHARED_MEMORY_BLOCK_BYTES : OWN_MEMORY_BLOCK_BYTES;
    uint64_t bytes = backend->max_memory_bytes ? backend->max_memory_bytes : device->memory_bytes;
    bytes /= 2 * CLBI_CHANNELS_PER_DEVICE;
    if (device->max_buffer_bytes < bytes)
        bytes = device->max_buffer_bytes;
    return (int64_t)(wanted < bytes ? wanted : bytes);
}

/* The context takes the first device's description, less the features that any other device lacks.
 */
static clb_status describe(clbi_stream *stream)
{
    clb_device_info *info = &stream->base.device;
    *info = stream->devices[0].ctx->backend->device;
    int64_t block_bytes = INT64_MAX;
    for (size_t i = 0; i < stream->ndevices; i++) {
        const clbi_backend *backend = stream->devices[i].ctx->backend;
        info->has_float64 &= backend->device.has_float64;
        info->keeps_subnormals &= backend->device.keeps_subnormals;
        block_bytes =
            clbi_min(block_bytes, block_bytes_for(backend, stream->options.max_block_bytes));
    }
    clbi_team *team = &stream->team;
    CLB_TRY(clbi_team_vote(team, CLB_OK, 0, info->has_float64));
    info->has_float64 = clbi_team_least(team);
    CLB_TRY(clbi_team_vote(team, CLB_OK, 0, block_bytes));
    stream->block_bytes = clbi_team_least(team);
    CLB_TRY(clbi_team_vote(team, CLB_OK, 0, (int64_t)stream->ndevices));
    const int64_t ndevices = clbi_team_sum(team);
    stream->min_blocks = ndevices > 1 ? ndevices * BLOCKS_FOR_BALANCE : 1;
    return CLB_OK;
}

/* Devices of one model, with one driver, give the same bits. The result is never negative. */
static int64_t kind_of(const clb_device_info *device)
{
    const uint64_t model = clbi_hash(CLBI_HASH_START, device->name, strlen(device->name));
    return (int64_t)(clbi_hash(model, device->driver_version, strlen(device->driver_version)) >> 1);
}

/* Finds out whether the devices, those of other processes included, are of more than one kind. */
static clb_status compare_devices(clbi_stream *stream)
{
    enum { MIXED = -1 };
    int64_t kind = kind_of(&stream->devices[0].ctx->backend->device);
    for (size_t i = 1; i < stream->ndevices; i++)
        if (kind_of(&stream->devices[i].ctx->backend->device) != kind)
            kind = MIXED;
    CLB_TRY(clbi_team_vote(&stream->team, CLB_OK, 0, kind));
    stream->base.policy.rounding_varies = kind == MIXED || !clbi_team_agrees(&stream->team);
    return CLB_OK;
}

static clb_status set_up(clbi_stream *stream, size_t ncontexts, clb_context *const *contexts,
                         const clb_stream_options *options)
{
    stream->base.calls = &calls;
    stream->base.streams = true;
    /* A large temporary is a file, and a disk is slower than nearly any arithmetic. */
    stream->base.policy = (clbi_policy){.overhead = overhead,
                                        .longest_scan = CLBI_LONGEST_SCAN,
                                        .max_optional_bytes = CLBI_SMALL_TEMPORARY_BYTES};
    for (; stream->ndevices < ncontexts; stream->ndevices++) {
        if (!contexts[stream->ndevices])
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "context %zu is NULL", stream->ndevices);
        CLB_TRY(clbi_context_check_process(contexts[stream->ndevices]));
        for (size_t i = 0; i < stream->ndevices; i++)
            if (contexts[i] == contexts[stream->ndevices])
                return CLBI_FAIL(CLB_ERROR_ARGUMENT, "contexts %zu and %zu are the same one", i,
                                 stream->ndevices);
        stream->devices[stream->ndevices].ctx = clb_context_retain(contexts[stream->ndevices]);
    }
    CLB_TRY(clbi_versioned_read(&stream->options, sizeof stream->options, options));
    if (stream->options.max_host_bytes == 0)
        stream->options.max_host_bytes = DEFAULT_HOST_BYTES;
    CLB_TRY(clbi_team_init(&stream->team, stream->options.ranks));
    stream->options.ranks = NULL; /* the team has its own copy */
    CLB_TRY(describe(stream));
    return compare_devices(stream);
}

clb_status clb_stream_context_create(clb_context **out, size_t ncontexts,
                                     clb_context *const *contexts,
                                     const clb_stream_options *options)
{
    CLBI_REQUIRE(out);
    *out = NULL;
    CLBI_REQUIRE(contexts);
    if (ncontexts == 0 || ncontexts > MAX_DEVICES)
        return CLBI_FAIL(ncontexts ? CLB_ERROR_LIMIT : CLB_ERROR_ARGUMENT,
                         "streaming takes from 1 to %d contexts, not %zu", MAX_DEVICES, ncontexts);
    clbi_stream *stream = clbi_alloc(1, sizeof *stream + ncontexts * sizeof *stream->devices);
    if (!stream)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = set_up(stream, ncontexts, contexts, options);
    if (status == CLB_OK)
        return clbi_context_wrap(out, &stream->base, contexts[0]->strict);
    destroy(&stream->base);
    return status;
}

clb_status clbi_stream_of(clbi_stream **stream, clb_context *ctx)
{
    if (!ctx || ctx->backend->calls != &calls)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "this call needs a streaming context, from clb_stream_context_create");
    *stream = (clbi_stream *)ctx->backend;
    return clbi_context_check_process(ctx);
}

clb_status clb_stream_get_stats(clb_stream_stats *stats, clb_context *ctx, size_t index)
{
    CLBI_REQUIRE(stats);
    clbi_stream *stream;
    CLB_TRY(clbi_stream_of(&stream, ctx));
    if (index >= stream->ndevices)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "there is no device %zu among the context's %zu",
                         index, stream->ndevices);
    clbi_lock_acquire(&ctx->lock);
    const clb_stream_stats ours = stream->devices[index].stats;
    clbi_lock_release(&ctx->lock);
    return clbi_versioned_write(stats, &ours, sizeof ours);
}
