/* .npy files as the operands and the results of a streaming context.
 *
 * To save, process 0 makes a draft of each file at its full size, every process writes its blocks
 * into the drafts, and process 0 commits them once all processes have voted that they are whole. */
#include "backend/store.h"
#include "backend/stream/backend.h"
#include "base/memory.h"
#include "runtime/tensor.h"
#include <clbroadcast/expr.h>
#include <clbroadcast/io.h>

#include <stdio.h>
#include <string.h>

/* Makes a tensor of the file's elements from `offset` on. It owns the file, even if it fails. */
static clb_status file_tensor(clb_tensor **out, clb_context *ctx, clbi_random_file *file,
                              uint64_t offset, clb_dtype dtype, const clbi_layout *layout)
{
    const uint64_t bytes = (uint64_t)clbi_shape_count(&layout->shape) * clb_dtype_size(dtype);
    const bool addressable = (size_t)bytes == bytes;
    clbi_store *store = addressable ? clbi_store_create((size_t)bytes) : NULL;
    if (!store) {
        clbi_random_close(file);
        return addressable ? CLB_ERROR_NO_MEMORY
                           : CLBI_FAIL(CLB_ERROR_LIMIT, "%s is too large for a 32-bit process",
                                       clbi_shape_spell(&layout->shape).text);
    }
    store->file = file;
    store->file_offset = offset;
    const clb_status status =
        clbi_tensor_wrap(out, ctx, bytes ? &store->base : NULL, dtype, layout);
    clbi_buffer_release(ctx, &store->base);
    return status;
}

/* The header is read through the open file, because the path may by now name another file. */
typedef struct cursor {
    clbi_random_file *file;
    uint64_t at;
} cursor;

static int64_t read_next(void *user, void *data, size_t nbytes)
{
    cursor *position = user;
    const uint64_t left = clbi_random_bytes(position->file) - position->at;
    const size_t count = nbytes < left ? nbytes : (size_t)left;
    if (clbi_random_read(data, count, position->file, position->at) != CLB_OK)
        return -1;
    position->at += count;
    return (int64_t)count;
}

static clb_status read_header(clb_npy_header **out, clbi_layout *layout, const clb_context *ctx,
                              clbi_random_file *file, const char *path)
{
    cursor position = {file, 0};
    const clb_reader reader = {sizeof reader, read_next, &position, path, clbi_random_bytes(file)};
    CLB_TRY(clb_npy_header_load_from(out, &reader));
    const clb_npy_header *header = *out;
    CLB_TRY(clbi_context_check_dtype(ctx, header->dtype));
    CLB_TRY(clbi_tensor_describe(layout, ctx, header->dtype, header->ndim, header->shape));
    memcpy(layout->stride, header->strides, header->ndim * sizeof *header->strides);
    return CLB_OK;
}

clb_status clb_stream_open_npy(clb_tensor **out, clb_context *ctx, const char *path)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(path);
    clbi_stream *stream;
    CLB_TRY(clbi_stream_of(&stream, ctx));
    clbi_random_file *file;
    CLB_TRY(clbi_random_open(&file, path, path, CLBI_FILE_READ));
    clb_npy_header *header;
    clbi_layout layout;
    clb_status status = read_header(&header, &layout, ctx, file, path);
    if (status == CLB_OK)
        status = file_tensor(out, ctx, file, header->data_offset, header->dtype, &layout);
    else
        clbi_random_close(file);
    if (status == CLB_OK && (*out)->buffer) {
        clbi_store *store = (clbi_store *)(*out)->buffer;
        store->base.read_only = (*out)->read_only = true;
        store->swap_bytes =
            header->byte_swapped ? clb_dtype_size(clbi_dtype_part(header->dtype)) : 0;
    }
    clb_npy_header_release(header);
    return status;
}

typedef struct draft {
    char path[4096];
    uint64_t data_offset;
} draft;

typedef struct save_call {
    clb_context *ctx;
    clbi_team *team;
    size_t count;
    const char *const *paths;
    const clb_expr *e;
    size_t nargs;
    const clb_operand *args;
    draft *drafts;
    clb_tensor **placeholders, **dsts;
    clb_npy_writer **writers; /* the last to be allocated */
} save_call;

static clb_status vote(const save_call *save, clb_status status)
{
    CLB_TRY(clbi_team_vote(save->team, status, save->count, 0));
    return status;
}

static clb_status start_draft(save_call *save, size_t i)
{
    const clb_tensor *result = save->placeholders[i];
    CLB_TRY(clb_npy_writer_create(&save->writers[i], save->paths[i], result->dtype,
                                  clb_tensor_ndim(result), clb_tensor_shape(result)));
    CLB_TRY(clb_npy_writer_reserve(&save->drafts[i].data_offset, save->writers[i]));
    (void)snprintf(save->drafts[i].path, sizeof save->drafts[i].path, "%s",
                   clb_npy_writer_draft_path(save->writers[i]));
    return CLB_OK;
}

static clb_status start_drafts(save_call *save)
{
    size_t count;
    CLB_TRY(clb_expr_count_results(&count, save->e, save->nargs, save->args));
    if (save->count != count)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the expression has %zu results, but %zu paths came",
                         count, save->count);
    save->drafts = clbi_alloc(count, sizeof *save->drafts);
    save->placeholders = save->drafts ? clbi_alloc(count, sizeof(void *)) : NULL;
    save->dsts = save->placeholders ? clbi_alloc(count, sizeof(void *)) : NULL;
    save->writers = save->dsts ? clbi_alloc(count, sizeof(void *)) : NULL;
    if (!save->writers)
        return CLB_ERROR_NO_MEMORY;
    CLB_TRY(clb_expr_infer(count, save->placeholders, save->e, save->nargs, save->args));
    for (size_t i = 0; i < save->count; i++) {
        if (!save->paths[i])
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "path %zu is NULL", i);
        if (save->team->self == 0)
            CLB_TRY(start_draft(save, i));
    }
    return CLB_OK;
}

/* Opens the draft for writing only, which is enough since a destination is never read. An NFS
 * client that may also read writes back whole pages, and would overwrite other processes' bytes. */
static clb_status open_draft(save_call *save, size_t i)
{
    clbi_random_file *file;
    const clb_status status =
        clbi_random_open(&file, save->drafts[i].path, save->paths[i], CLBI_FILE_WRITE);
    if (status != CLB_OK && save->team->self > 0)
        return CLBI_FAIL(status, "%s; all ranks must see the same folder", clb_last_error());
    CLB_TRY(status);
    clbi_layout layout;
    clbi_layout_row_major(&layout, &save->placeholders[i]->layout.shape);
    CLB_TRY(file_tensor(&save->dsts[i], save->ctx, file, save->drafts[i].data_offset,
                        save->placeholders[i]->dtype, &layout));
    if (save->dsts[i]->buffer)
        ((clbi_store *)save->dsts[i]->buffer)->shared = save->team->size > 1;
    return CLB_OK;
}

static clb_status write_drafts(save_call *save)
{
    for (size_t i = 0; i < save->count; i++)
        CLB_TRY(open_draft(save, i));
    CLB_TRY(clb_expr_eval_into(save->count, save->dsts, save->e, save->nargs, save->args));
    for (size_t i = 0; i < save->count; i++) {
        CLB_TRY(clb_tensor_sync(save->dsts[i])); /* an index may have been out of range */
        const clbi_store *store = (clbi_store *)save->dsts[i]->buffer;
        if (store && store->shared)
            CLB_TRY(clbi_random_flush(store->file));
    }
    return CLB_OK;
}

static clb_status save_files(save_call *save)
{
    CLB_TRY(vote(save, start_drafts(save)));
    CLB_TRY(clbi_team_broadcast(save->team, save->drafts, save->count * sizeof *save->drafts, 0));
    clb_status status = write_drafts(save);
    for (size_t i = 0; i < save->count; i++)
        clb_tensor_release(save->dsts[i]);
    if (status == CLB_OK || !save->team->failure_is_shared)
        status = vote(save, status);
    CLB_TRY(status);
    const bool commits = save->team->self == 0;
    return vote(save, commits ? clb_npy_writer_commit(save->count, save->writers) : CLB_OK);
}

clb_status clb_stream_save_npy(size_t npaths, const char *const *paths, const clb_expr *e,
                               size_t nargs, const clb_operand *args)
{
    CLBI_REQUIRE(paths);
    CLBI_REQUIRE(e);
    CLBI_REQUIRE(args);
    clb_context *ctx = NULL;
    for (size_t i = 0; i < nargs && !ctx; i++)
        if (clb_operand_is_tensor(args[i]))
            ctx = clb_tensor_context(args[i].as.tensor);
    clbi_stream *stream;
    CLB_TRY(clbi_stream_of(&stream, ctx));
    save_call save = {
        .ctx = ctx, .count = npaths, .paths = paths, .e = e, .nargs = nargs, .args = args};
    /* A process on its own may save on several threads at once, so each call has its own team. */
    clbi_team alone = {.size = 1, .votes = &(clbi_vote){0}};
    save.team = stream->team.size > 1 ? &stream->team : &alone;
    const clb_status status = save_files(&save);
    for (size_t i = 0; save.writers && i < npaths; i++) {
        clb_tensor_release(save.placeholders[i]);
        clb_npy_writer_release(save.writers[i]);
    }
    clbi_free(save.drafts);
    clbi_free(save.placeholders);
    clbi_free(save.dsts);
    clbi_free(save.writers);
    return status;
}
