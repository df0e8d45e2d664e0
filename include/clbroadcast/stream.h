/* Arrays larger than a device's memory, several devices, and several machines.
 *
 * The tensors of a streaming context live in host memory or in files: clb_tensor_wrap_host takes an
 * array or a mapped file without a copy, and clb_stream_open_npy takes a .npy file. Each stage of
 * an expression, or pass over memory, is cut into blocks, which go through whichever device is
 * free. Element-wise results have the bits that the device gives for the whole array. Reductions
 * are combined pairwise, in an order that timing does not change.
 *
 * Scans, sorts, scatters and indexing by a tensor cannot be cut into blocks. A call that needs one
 * fails with CLB_ERROR_UNSUPPORTED before any work starts.
 *
 * Calls on a streaming context wait. One that fails midway may have written part of a destination
 * tensor, but never part of a path. */
#ifndef CLBROADCAST_STREAM_H
#define CLBROADCAST_STREAM_H

#include <clbroadcast/context.h>
#include <clbroadcast/core.h>
#include <clbroadcast/operand.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Processes that share the work, and the two collectives that join them: those of MPI, say. Each
 * returns false after a failure, and is called on the thread that called the library.
 *
 * All processes must make the same calls on their streaming contexts, in the same order and on
 * equal data. Each computes its share of the blocks, and all end up with the whole of every result.
 * If a device, a file or `progress` stops one process's blocks, the call fails on all. So does any
 * failure of clb_stream_save_npy; after other failures, end all the processes. */
typedef struct clb_ranks {
    size_t struct_size;
    size_t rank; /* the number of this process, from 0 */
    size_t count;
    /* Copies `data` from process `root` to all the others. */
    bool (*broadcast)(void *user, void *data, size_t nbytes, size_t root);
    /* Fills `all` with the `nbytes` of `mine` from each process in turn. */
    bool (*allgather)(void *user, void *all, const void *mine, size_t nbytes);
    void *user;
} clb_ranks;

/* Zero means the default in every member. */
typedef struct clb_stream_options {
    size_t struct_size;
    uint64_t max_block_bytes; /* of all one block's operands; by default, to suit the devices */
    uint64_t max_host_bytes;  /* tensors past this total go to files under $TMPDIR; 512 MiB */
    /* Counts the blocks of each stage anew, over all processes. It runs on the thread that called
     * the library, and must not use the streaming context or its tensors. */
    clb_progress_fn progress;
    void *user;
    const clb_ranks *ranks; /* copied */
} clb_stream_options;

/* What one device has done for a streaming context. */
typedef struct clb_stream_stats {
    size_t struct_size;
    uint64_t blocks;
    uint64_t bytes_to_device;
    uint64_t bytes_from_device;
} clb_stream_stats;

/* Makes a streaming context, which retains `contexts`, computes on them, and keeps within the
 * max_memory_bytes of each. It is as strict as the first. `options` may be NULL. */
CLB_API clb_status clb_stream_context_create(clb_context **out, size_t ncontexts,
                                             clb_context *const *contexts,
                                             const clb_stream_options *options);

/* A read-only tensor over a .npy file, which stays open and is read as blocks need it. A pipe
 * cannot be read out of order, and is CLB_ERROR_UNSUPPORTED. */
CLB_API clb_status clb_stream_open_npy(clb_tensor **out, clb_context *ctx, const char *path);

/* Evaluates the expression straight into one .npy file for each result, in C order. It replaces all
 * the files or none, so a path may be an operand's. With several processes, each writes its own
 * part, and the files must be on a file system that all see under the same names. */
CLB_API clb_status clb_stream_save_npy(size_t npaths, const char *const *paths, const clb_expr *e,
                                       size_t nargs, const clb_operand *args);

/* `index` counts the contexts that `ctx` was made from. */
CLB_API clb_status clb_stream_get_stats(clb_stream_stats *stats, clb_context *ctx, size_t index);

#ifdef __cplusplus
}
#endif

#endif
