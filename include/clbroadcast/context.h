/* Contexts: one device with its queue, memory pool and compiled kernels. */
#ifndef CLBROADCAST_CONTEXT_H
#define CLBROADCAST_CONTEXT_H

#include <clbroadcast/core.h>
#include <clbroadcast/device.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Which implicit broadcasts are refused, with CLB_ERROR_SHAPE. Numbers and 0-d tensors always pass.
 */
typedef enum clb_strict {
    CLB_STRICT_OFF = 0,
    CLB_STRICT_RANK = 1, /* the ranks differ and the result outgrows every operand: (N,1) - (N,) */
    CLB_STRICT_ALL = 2   /* any two shapes that differ */
} clb_strict;

/* The family of loop. Forcing one is for tests: the device's own is faster, and a GPU may lack the
 * private memory that CPU-shaped loops use. */
typedef enum clb_kernels {
    CLB_KERNELS_AUTO = 0, /* CLB_KERNELS=cpu|gpu in the environment, or else by device type */
    CLB_KERNELS_CPU = 1,
    CLB_KERNELS_GPU = 2
} clb_kernels;

/* Zero means the default in every member. */
typedef struct clb_context_options {
    size_t struct_size;
    clb_strict strict;
    clb_kernels kernels;
    uint64_t max_memory_bytes; /* in use plus pooled; by default, the device's memory */
    uint64_t max_pool_bytes;   /* kept for reuse; by default, a quarter of max_memory_bytes */
    /* For clb_expr_explain on a GPU that is not there: "nvidia", "amd-rdna3", "amd-rdna4",
     * "amd-cdna", "intel-arc", "intel-xe2" or "portable". The selector is then ignored, and the
     * reference computes whatever is evaluated. */
    const char *target;
} clb_context_options;

typedef struct clb_context_stats {
    size_t struct_size;
    uint64_t live_tensors;
    uint64_t bytes_in_use;
    uint64_t bytes_pooled;      /* kept for reuse; this counts the constants of programs too */
    uint64_t peak_bytes;        /* the most that bytes_in_use + bytes_pooled has been */
    uint64_t buffers_allocated; /* requests that the pool could not serve */
    uint64_t kernels_compiled;  /* from source or from the disk cache */
    uint64_t kernels_launched;
    /* Tensors' bytes that a card would have to move, even where a CPU copies nothing. A wrap of
     * host memory counts when it is made and, unless it is read-only, when it is used again after a
     * sync or a read. A write to one counts as a download. */
    uint64_t bytes_uploaded;
    uint64_t bytes_downloaded;
    uint64_t programs_built; /* calls that were typed and planned, as no kept program suited them */
} clb_context_stats;

/* Opens the device that `selector` picks (see device.h). `selector` and `options` may be NULL. */
CLB_API clb_status clb_context_create(clb_context **out, const char *selector,
                                      const clb_context_options *options);

/* Adds a reference, and returns `ctx`. Every tensor holds one. */
CLB_API clb_context *clb_context_retain(clb_context *ctx);

/* Drops a reference. Dropping the last one waits for queued work. */
CLB_API void clb_context_release(clb_context *ctx);

/* Waits for all queued work, and brings wrapped host memory up to date. It fails once if an index
 * has been out of range since the last sync (see indexing.h). */
CLB_API clb_status clb_context_sync(clb_context *ctx);

/* Gives pooled memory back to the driver. Programs then compute their constants again. */
CLB_API clb_status clb_context_trim(clb_context *ctx);

/* Set `struct_size` first. The strings of `info` live as long as `ctx`. */
CLB_API clb_status clb_context_get_device(clb_device_info *info, const clb_context *ctx);
CLB_API clb_status clb_context_get_stats(clb_context_stats *stats, clb_context *ctx);

/* The whole state of the generator behind an expression's rand, dropout and the like. Each such
 * call is one draw, whatever its size, and its values follow from the seed and the number of draws
 * before it. A new context has the seed 0. The ranks of a streaming context need the same state. */
typedef struct clb_generator {
    uint64_t seed;
    uint64_t draws;
} clb_generator;

/* Starts the generator afresh. None of these three waits, or changes work that is queued. */
CLB_API clb_status clb_context_seed(clb_context *ctx, uint64_t seed);

/* Save and restore the generator. The state may come from another context or process. */
CLB_API clb_status clb_context_get_generator(clb_generator *generator, clb_context *ctx);
CLB_API clb_status clb_context_set_generator(clb_context *ctx, clb_generator generator);

/* Called as long work advances. Returning false stops the work, which then fails with
 * CLB_ERROR_CANCELLED. */
typedef bool (*clb_progress_fn)(void *user, uint64_t done, uint64_t total);

/* Runs every op on every dtype on the context's device and compares with the reference. *out gets a
 * summary for people, whose wording may change. Mismatches are counted, and are no failure.
 * `progress` may be NULL. Waits. */
CLB_API clb_status clb_context_selftest(char **out, uint64_t *mismatches, clb_context *ctx,
                                        clb_progress_fn progress, void *user);

/* Times each loop's configurations on the context's device, and saves those that clearly beat the
 * default, under $XDG_CACHE_HOME/clbroadcast/tuning. Contexts that are opened later use them, and
 * may round float sums differently; `ctx` itself does not change. It stops within about `seconds`,
 * or a minute if that is 0, and saves what it has decided by then. After a failure or a
 * cancellation nothing is saved. *out gets a summary for people. `progress` may be NULL. Waits. */
CLB_API clb_status clb_context_tune(char **out, clb_context *ctx, double seconds,
                                    clb_progress_fn progress, void *user);

/* Says, in words that may change, which tuned configurations the context uses. */
CLB_API clb_status clb_context_get_tuning(char **out, const clb_context *ctx);

/* Forgets what was saved for the context's device and driver. */
CLB_API clb_status clb_context_reset_tuning(clb_context *ctx);

/* The disk cache of compiled kernels, under $XDG_CACHE_HOME/clbroadcast. It is disposable. */
typedef struct clb_cache_info {
    size_t struct_size;
    uint64_t entries;
    uint64_t bytes;
    uint64_t max_bytes;
} clb_cache_info;

CLB_API clb_status clb_cache_get_info(clb_cache_info *info);
CLB_API clb_status clb_cache_get_path(char **out);
CLB_API clb_status clb_cache_clear(void);

static inline void clb_context_cleanup(clb_context **ctx)
{
    clb_context_release(*ctx);
}

#ifdef __cplusplus
}
#endif

#endif
