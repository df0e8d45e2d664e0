/* Contexts: their lifetime, counters and generator. selection.c picks the device. */
#include "runtime/context.h"

#include "base/memory.h"
#include "base/versioned.h"
#include "runtime/constants.h"

clb_status clbi_context_read_options(clb_context_options *ours, const clb_context_options *theirs)
{
    CLB_TRY(clbi_versioned_read(ours, sizeof *ours, theirs));
    if ((unsigned)ours->strict > CLB_STRICT_ALL)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the option `strict` is %d, which is no clb_strict",
                         (int)ours->strict);
    if ((unsigned)ours->kernels > CLB_KERNELS_GPU)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the option `kernels` is %d, which is no clb_kernels",
                         (int)ours->kernels);
    return CLB_OK;
}

clb_status clbi_context_wrap(clb_context **out, clbi_backend *backend, clb_strict strict)
{
    clb_context *ctx = *out = clbi_alloc(1, sizeof *ctx);
    if (!ctx) {
        backend->calls->destroy(backend);
        return CLB_ERROR_NO_MEMORY;
    }
    atomic_init(&ctx->references, 1);
    atomic_init(&ctx->live_tensors, 0);
    clbi_lock_init(&ctx->lock);
    ctx->strict = strict;
    ctx->generation = clbi_process_generation();
    ctx->backend = backend;
    ctx->index_errors = (clbi_index_errors){.backend = backend, .lock = &ctx->lock};
    ctx->host_copies.backend = backend;
    clbi_lock_init(&ctx->host_copies.lock);
    return CLB_OK;
}

clb_status clbi_context_check_dtype(const clb_context *ctx, clb_dtype dtype)
{
    const clb_device_info *device = &ctx->backend->device;
    if (clbi_dtype_part(dtype) == CLB_FLOAT64 && !device->has_float64)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "%s has no float64: convert to float32 first, or choose another device",
                         device->name);
    return CLB_OK;
}

clb_context *clb_context_retain(clb_context *ctx)
{
    if (ctx)
        atomic_fetch_add_explicit(&ctx->references, 1, memory_order_relaxed);
    return ctx;
}

void clb_context_release(clb_context *ctx)
{
    if (!ctx || atomic_fetch_sub_explicit(&ctx->references, 1, memory_order_acq_rel) != 1 ||
        clbi_context_is_inherited(ctx))
        return;
    clbi_executables_shrink(&ctx->programs, 0, ctx->backend);
    clbi_free(ctx->key);
    clbi_index_errors_destroy(&ctx->index_errors);
    ctx->backend->calls->destroy(ctx->backend);
    clbi_lock_destroy(&ctx->host_copies.lock);
    clbi_lock_destroy(&ctx->lock);
    clbi_free(ctx);
}

clb_status clbi_context_finish(clb_context *ctx)
{
    CLB_TRY(clbi_context_check_process(ctx));
    if (ctx->backend->calls->sync)
        CLB_TRY(ctx->backend->calls->sync(ctx->backend));
    return clbi_host_copies_sync(&ctx->host_copies);
}

clb_status clb_context_sync(clb_context *ctx)
{
    CLBI_REQUIRE(ctx);
    CLB_TRY(clbi_context_finish(ctx));
    return clbi_index_errors_report_any(&ctx->index_errors);
}

clb_status clb_context_trim(clb_context *ctx)
{
    CLBI_REQUIRE(ctx);
    CLB_TRY(clbi_context_check_process(ctx));
    clbi_lock_acquire(&ctx->lock);
    (void)clbi_constants_drop_all(&ctx->keepers, ctx->backend);
    if (ctx->backend->calls->trim)
        ctx->backend->calls->trim(ctx->backend);
    clbi_lock_release(&ctx->lock);
    return CLB_OK;
}

clb_status clb_context_get_device(clb_device_info *info, const clb_context *ctx)
{
    CLBI_REQUIRE(info);
    CLBI_REQUIRE(ctx);
    return clbi_versioned_write(info, &ctx->backend->device, sizeof *info);
}

clb_status clb_context_get_stats(clb_context_stats *stats, clb_context *ctx)
{
    CLBI_REQUIRE(stats);
    CLBI_REQUIRE(ctx);
    CLB_TRY(clbi_context_check_process(ctx));
    clbi_lock_acquire(&ctx->lock);
    clb_context_stats ours = ctx->backend->stats;
    const uint64_t kept = clbi_constants_bytes(ctx->keepers);
    clbi_lock_release(&ctx->lock);
    ours.bytes_in_use -= kept;
    ours.bytes_pooled += kept;
    ours.kernels_compiled = atomic_load(&ctx->backend->kernels_compiled);
    ours.bytes_uploaded = atomic_load(&ctx->backend->bytes_uploaded);
    ours.bytes_downloaded = atomic_load(&ctx->backend->bytes_downloaded);
    ours.live_tensors = atomic_load(&ctx->live_tensors);
    return clbi_versioned_write(stats, &ours, sizeof ours);
}

clb_status clb_context_seed(clb_context *ctx, uint64_t seed)
{
    return clb_context_set_generator(ctx, (clb_generator){.seed = seed});
}

clb_status clb_context_get_generator(clb_generator *generator, clb_context *ctx)
{
    CLBI_REQUIRE(generator);
    CLBI_REQUIRE(ctx);
    CLB_TRY(clbi_context_check_process(ctx));
    clbi_lock_acquire(&ctx->lock);
    *generator = ctx->generator;
    clbi_lock_release(&ctx->lock);
    return CLB_OK;
}

clb_status clb_context_set_generator(clb_context *ctx, clb_generator generator)
{
    CLBI_REQUIRE(ctx);
    CLB_TRY(clbi_context_check_process(ctx));
    clbi_lock_acquire(&ctx->lock);
    ctx->generator = generator;
    clbi_lock_release(&ctx->lock);
    return CLB_OK;
}
