/* Saving .npy files. */
#include "base/arithmetic.h"
#include "base/file.h"
#include "base/memory.h"
#include "io/formats.h"
#include "io/npy_header.h"
#include <clbroadcast/tensor.h>
#include <clbroadcast/view.h>

#include <inttypes.h>
#include <string.h>

struct clb_npy_writer {
    clbi_draft *draft;
    bool is_raw;        /* it takes tensors of any dtype, and counts bytes */
    bool is_open_ended; /* it may be committed at any length */
    clb_dtype dtype;
    uint64_t data_offset;
    uint64_t data_bytes;
    uint64_t missing_bytes;
    bool finished; /* committed, or left with part of a tensor by a failure */
    char path[];
};

clb_status clb_npy_writer_create_raw(clb_npy_writer **out, const char *path, const void *header,
                                     size_t header_bytes, uint64_t data_bytes)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(path);
    if (header_bytes > 0)
        CLBI_REQUIRE(header);
    if (data_bytes > (uint64_t)INT64_MAX - header_bytes)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "cannot write %s: it would pass 2^63 bytes", path);
    const size_t path_bytes = strlen(path) + 1;
    clb_npy_writer *writer = clbi_alloc(1, sizeof *writer + path_bytes);
    if (!writer)
        return CLB_ERROR_NO_MEMORY;
    *writer = (clb_npy_writer){.is_raw = true,
                               .dtype = CLB_UINT8,
                               .data_offset = header_bytes,
                               .data_bytes = data_bytes,
                               .missing_bytes = data_bytes};
    memcpy(writer->path, path, path_bytes);
    clb_status status = clbi_draft_create(&writer->draft, path);
    if (status == CLB_OK)
        status = clbi_draft_write(writer->draft, header, header_bytes);
    if (status == CLB_OK)
        *out = writer;
    else
        clb_npy_writer_release(writer);
    return status;
}

clb_status clb_npy_writer_create(clb_npy_writer **out, const char *path, clb_dtype dtype,
                                 size_t ndim, const int64_t *shape)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(path);
    if (ndim > 0)
        CLBI_REQUIRE(shape);
    const clbi_format *other = clbi_format_other_than(CLBI_FORMAT_NPY, path);
    if (other)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "cannot write %s as a .npy file: its ending says that it is %s", path,
                         other->name);
    clbi_text header = {0};
    uint64_t data_bytes = 0;
    clb_status status = clbi_npy_header_format(&header, &data_bytes, dtype, ndim, shape);
    if (status == CLB_OK)
        status = clb_npy_writer_create_raw(out, path, header.data, header.length, data_bytes);
    else
        clbi_error_set("cannot write %s: %s", path, clb_last_error());
    clbi_text_discard(&header);
    CLB_TRY(status);
    (*out)->is_raw = false;
    (*out)->dtype = dtype;
    return CLB_OK;
}

clb_status clb_npy_writer_create_update(clb_npy_writer **out, const char *path)
{
    CLB_TRY(clb_npy_writer_create_raw(out, path, NULL, 0, INT64_MAX));
    (*out)->is_open_ended = true;
    const clb_status status = clbi_draft_lock((*out)->draft);
    if (status != CLB_OK) {
        clb_npy_writer_release(*out);
        *out = NULL;
    }
    return status;
}

void clb_npy_writer_release(clb_npy_writer *writer)
{
    if (writer)
        clbi_draft_release(writer->draft);
    clbi_free(writer);
}

const char *clb_npy_writer_draft_path(const clb_npy_writer *writer)
{
    return writer ? clbi_draft_path(writer->draft) : NULL;
}

static clb_status check_open(const clb_npy_writer *writer)
{
    CLBI_REQUIRE(writer);
    if (writer->finished)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the writer of %s has failed or been committed",
                         writer->path);
    return CLB_OK;
}

/* In bytes, which a stretched view can have more of than a size_t or an int64_t holds. */
static bool exceeds(const clb_tensor *t, uint64_t bytes)
{
    return (uint64_t)clb_tensor_numel(t) > bytes / clb_dtype_size(clb_tensor_dtype(t));
}

/* Cuts the tensor into runs of rows that fit `chunk`, and a row that does not fit likewise. */
static clb_status write_elements(clb_npy_writer *writer, clb_tensor *t, void *chunk)
{
    if (!exceeds(t, CLBI_NPY_CHUNK_BYTES)) {
        const size_t bytes = clb_tensor_nbytes(t);
        CLB_TRY(clb_tensor_read(chunk, bytes, t));
        writer->missing_bytes -= bytes;
        return clbi_draft_write(writer->draft, chunk, bytes);
    }
    const int64_t rows = clb_tensor_shape(t)[0];
    const int64_t capacity = (int64_t)(CLBI_NPY_CHUNK_BYTES / clb_dtype_size(clb_tensor_dtype(t)));
    const int64_t run = capacity / (clb_tensor_numel(t) / rows);
    for (int64_t row = 0; row < rows; row += clbi_max(run, 1)) {
        clb_tensor *part;
        CLB_TRY(run > 0 ? clb_slice(&part, t, 0, row, row + clbi_min(run, rows - row), 1)
                        : clb_select(&part, t, 0, row));
        const clb_status status = write_elements(writer, part, chunk);
        clb_tensor_release(part);
        CLB_TRY(status);
    }
    return CLB_OK;
}

clb_status clb_npy_writer_append(clb_npy_writer *writer, const clb_tensor *t)
{
    CLB_TRY(check_open(writer));
    CLBI_REQUIRE(t);
    if (!writer->is_raw && clb_tensor_dtype(t) != writer->dtype)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "cannot append %s to %s, which holds %s",
                         clb_dtype_name(clb_tensor_dtype(t)), writer->path,
                         clb_dtype_name(writer->dtype));
    if (exceeds(t, writer->missing_bytes))
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "cannot append %" PRId64 " elements to %s, which has room for %" PRIu64,
                         clb_tensor_numel(t), writer->path,
                         writer->missing_bytes / clb_dtype_size(clb_tensor_dtype(t)));
    void *chunk = clbi_alloc(
        exceeds(t, CLBI_NPY_CHUNK_BYTES) ? CLBI_NPY_CHUNK_BYTES : clb_tensor_nbytes(t), 1);
    if (!chunk)
        return CLB_ERROR_NO_MEMORY;
    /* The views are only read. */
    const clb_status status = write_elements(writer, (clb_tensor *)t, chunk);
    writer->finished = status != CLB_OK;
    clbi_free(chunk);
    return status;
}

clb_status clb_npy_writer_append_bytes(clb_npy_writer *writer, const void *data, size_t nbytes)
{
    CLB_TRY(check_open(writer));
    if (nbytes > 0)
        CLBI_REQUIRE(data);
    if (nbytes > writer->missing_bytes)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "cannot append %zu bytes to %s, which has room for %" PRIu64, nbytes,
                         writer->path, writer->missing_bytes);
    writer->missing_bytes -= nbytes;
    const clb_status status = clbi_draft_write(writer->draft, data, nbytes);
    writer->finished = status != CLB_OK;
    return status;
}

clb_status clb_npy_writer_reserve(uint64_t *data_offset, clb_npy_writer *writer)
{
    CLBI_REQUIRE(data_offset);
    CLB_TRY(check_open(writer));
    if (writer->is_open_ended)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the update of %s has no size to reserve",
                         writer->path);
    CLB_TRY(clbi_draft_reserve(writer->draft, writer->data_offset + writer->data_bytes));
    writer->missing_bytes = 0;
    *data_offset = writer->data_offset;
    return CLB_OK;
}

static clb_status check_full(const clb_npy_writer *writer)
{
    CLB_TRY(check_open(writer));
    if (writer->missing_bytes > 0 && !writer->is_open_ended)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot finish %s: it lacks %" PRIu64 " %s", writer->path,
                         writer->missing_bytes / clb_dtype_size(writer->dtype),
                         writer->is_raw ? "bytes" : "elements");
    return CLB_OK;
}

clb_status clb_npy_writer_commit(size_t nwriters, clb_npy_writer *const *writers)
{
    if (nwriters > 0)
        CLBI_REQUIRE(writers);
    for (size_t i = 0; i < nwriters; i++)
        CLB_TRY(check_full(writers[i]));
    clbi_draft **drafts = clbi_alloc(nwriters, sizeof(clbi_draft *));
    if (!drafts)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < nwriters; i++) {
        drafts[i] = writers[i]->draft;
        writers[i]->finished = true;
    }
    const clb_status status = clbi_draft_commit(nwriters, drafts);
    clbi_free(drafts);
    return status;
}

clb_status clb_npy_save(const char *path, const clb_tensor *t)
{
    CLBI_REQUIRE(path);
    CLBI_REQUIRE(t);
    clb_npy_writer *writer;
    CLB_TRY(clb_npy_writer_create(&writer, path, clb_tensor_dtype(t), clb_tensor_ndim(t),
                                  clb_tensor_shape(t)));
    clb_status status = clb_npy_writer_append(writer, t);
    if (status == CLB_OK)
        status = clb_npy_writer_commit(1, &writer);
    clb_npy_writer_release(writer);
    return status;
}
