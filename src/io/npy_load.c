/* Loading .npy data, from a file or through a caller's reader. */
#include "base/arithmetic.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/versioned.h"
#include "io/formats.h"
#include "io/npy_header.h"
#include "ops/dtype.h"
#include <clbroadcast/tensor.h>
#include <clbroadcast/view.h>

#include <inttypes.h>
#include <string.h>

typedef struct source {
    const char *name;
    uint64_t bytes; /* UINT64_MAX if unknown */
    uint64_t position;
    clbi_file file; /* unless `reader.read` is set */
    clb_reader reader;
} source;

static clb_status open_file(source *from, const char *path)
{
    *from = (source){.name = path};
    CLB_TRY(clbi_file_open(&from->file, path));
    from->bytes = from->file.bytes;
    return CLB_OK;
}

static clb_status open_reader(source *from, const clb_reader *reader)
{
    *from = (source){0};
    CLB_TRY(clbi_versioned_read(&from->reader, sizeof from->reader, reader));
    if (!from->reader.read)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the reader's `read` is NULL");
    from->name = from->reader.name ? from->reader.name : "the .npy data";
    from->bytes = from->reader.nbytes ? from->reader.nbytes : UINT64_MAX;
    return CLB_OK;
}

static clb_status read_some(size_t *count, void *data, size_t bytes, source *from)
{
    if (!from->reader.read)
        return clbi_file_read(count, data, bytes, &from->file);
    for (*count = 0; *count < bytes;) {
        const size_t wanted = bytes - *count;
        const int64_t got = from->reader.read(from->reader.user, (char *)data + *count, wanted);
        if (got < 0 || (uint64_t)got > wanted)
            return CLBI_FAIL(CLB_ERROR_IO, "cannot read %s", from->name);
        if (got == 0)
            break;
        *count += (size_t)got;
    }
    return CLB_OK;
}

static clb_status truncated(const source *from, uint64_t has, uint64_t needs)
{
    return CLBI_FAIL(CLB_ERROR_IO,
                     "%s is truncated: it has %" PRIu64 " bytes and needs at least %" PRIu64,
                     from->name, has, needs);
}

static clb_status check_room(const source *from, uint64_t bytes)
{
    const uint64_t end = from->position + bytes;
    return end <= from->bytes ? CLB_OK : truncated(from, from->bytes, end);
}

static clb_status read_all(void *data, size_t bytes, source *from)
{
    size_t count;
    CLB_TRY(read_some(&count, data, bytes, from));
    if (count < bytes)
        return truncated(from, from->position + count, from->position + bytes);
    from->position += bytes;
    return CLB_OK;
}

static clb_status read_magic(source *from)
{
    char start[CLBI_FORMAT_START_BYTES] = "";
    size_t count;
    CLB_TRY(read_some(&count, start, CLBI_NPY_MAGIC_BYTES, from));
    from->position = count;
    if (memcmp(start, CLBI_NPY_MAGIC, CLBI_NPY_MAGIC_BYTES) == 0)
        return CLB_OK;
    size_t more;
    CLB_TRY(read_some(&more, start + count, sizeof start - count, from));
    const clbi_format *format = clbi_format_identify(from->name, start, count + more);
    if (format)
        return CLBI_FAIL(CLB_ERROR_IO, "%s is not a .npy file: it is %s; %s", from->name,
                         format->name, format->advice);
    return CLBI_FAIL(CLB_ERROR_IO, "%s is not a .npy file: %s", from->name,
                     count ? "it does not start with NumPy's magic string" : "it is empty");
}

/* Version 2 widened the length. Version 3 allows UTF-8, which only structured dtypes use. */
static clb_status read_dict_length(size_t *length, source *from)
{
    unsigned char version[2];
    CLB_TRY(read_all(version, sizeof version, from));
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "%s is in version %d.%d of the .npy format: only 1.0 to 3.0 can be read",
                         from->name, version[0], version[1]);
    unsigned char digits[4] = {0};
    CLB_TRY(read_all(digits, version[0] == 1 ? 2 : 4, from));
    *length = 0;
    for (size_t i = sizeof digits; i-- > 0;)
        *length = *length << 8 | digits[i];
    if (*length > CLBI_MAX_NPY_HEADER_BYTES)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "%s has a header of %zu bytes: the limit is %d",
                         from->name, *length, CLBI_MAX_NPY_HEADER_BYTES);
    return check_room(from, *length);
}

static clb_status read_header(clbi_npy_header *parsed, source *from)
{
    size_t length = 0;
    CLB_TRY(read_magic(from));
    CLB_TRY(read_dict_length(&length, from));
    char *dict = clbi_alloc(length + 1, 1);
    if (!dict)
        return CLB_ERROR_NO_MEMORY;
    clb_status status = read_all(dict, length, from);
    if (status == CLB_OK)
        status = clbi_npy_header_parse(parsed, dict, from->name);
    clbi_free(dict);
    CLB_TRY(status);
    parsed->header.data_offset = from->position;
    return check_room(from, parsed->header.data_bytes);
}

static clb_status fill_part(clb_tensor *flat, int64_t start, int64_t stop, void *chunk,
                            bool swapped, source *from)
{
    const size_t item_bytes = clb_dtype_size(clb_tensor_dtype(flat));
    const size_t bytes = (size_t)(stop - start) * item_bytes;
    CLB_TRY(read_all(chunk, bytes, from));
    if (swapped)
        clbi_swap_bytes(chunk, bytes, clb_dtype_size(clbi_dtype_part(clb_tensor_dtype(flat))));
    clb_tensor *part;
    CLB_TRY(clb_slice(&part, flat, 0, start, stop, 1));
    const clb_status status = clb_tensor_write(part, chunk, bytes);
    clb_tensor_release(part);
    return status;
}

static clb_status fill(clb_tensor *flat, bool swapped, source *from)
{
    const size_t item_bytes = clb_dtype_size(clb_tensor_dtype(flat));
    const int64_t count = clb_tensor_numel(flat);
    const int64_t step = clbi_min(count, (int64_t)(CLBI_NPY_CHUNK_BYTES / item_bytes));
    void *chunk = clbi_alloc((size_t)step, item_bytes);
    clb_status status = chunk ? CLB_OK : CLB_ERROR_NO_MEMORY;
    for (int64_t start = 0; start < count && status == CLB_OK; start += step)
        status =
            fill_part(flat, start, start + clbi_min(step, count - start), chunk, swapped, from);
    clbi_free(chunk);
    return status;
}

/* The elements go to the device in the file's order, and the strides say what that is. */
static clb_status load(clb_tensor **out, clb_context *ctx, source *from)
{
    clbi_npy_header parsed;
    const clb_npy_header *header = &parsed.header;
    CLB_TRY(read_header(&parsed, from));
    const int64_t count = (int64_t)(header->data_bytes / clb_dtype_size(header->dtype));
    clb_tensor *flat;
    clb_status status = clb_tensor_empty(&flat, ctx, header->dtype, 1, &count);
    if (status != CLB_OK)
        return CLBI_FAIL(status, "cannot load %s: %s", from->name, clb_last_error());
    status = fill(flat, header->byte_swapped, from);
    if (status == CLB_OK)
        status = clb_as_strided(out, flat, header->ndim, header->shape, header->strides, 0);
    clb_tensor_release(flat);
    return status;
}

static clb_status load_header(clb_npy_header **out, source *from)
{
    clbi_npy_header *parsed = clbi_alloc(1, sizeof *parsed);
    const clb_status status = parsed ? read_header(parsed, from) : CLB_ERROR_NO_MEMORY;
    if (status == CLB_OK)
        *out = &parsed->header;
    else
        clbi_free(parsed);
    return status;
}

clb_status clb_npy_load(clb_tensor **out, clb_context *ctx, const char *path)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(ctx);
    CLBI_REQUIRE(path);
    source from;
    CLB_TRY(open_file(&from, path));
    const clb_status status = load(out, ctx, &from);
    clbi_file_close(&from.file);
    return status;
}

clb_status clb_npy_load_from(clb_tensor **out, clb_context *ctx, const clb_reader *reader)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(ctx);
    CLBI_REQUIRE(reader);
    source from;
    CLB_TRY(open_reader(&from, reader));
    return load(out, ctx, &from);
}

clb_status clb_npy_header_load(clb_npy_header **out, const char *path)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(path);
    source from;
    CLB_TRY(open_file(&from, path));
    const clb_status status = load_header(out, &from);
    clbi_file_close(&from.file);
    return status;
}

clb_status clb_npy_header_load_from(clb_npy_header **out, const clb_reader *reader)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(reader);
    source from;
    CLB_TRY(open_reader(&from, reader));
    return load_header(out, &from);
}

void clb_npy_header_release(clb_npy_header *header)
{
    clbi_free(header); /* the first member of a clbi_npy_header */
}
