/* Writing a safetensors file, from tensors and from what an earlier file holds. The core's writer
 * makes it atomic. */
#include "archive.h"
#include "ops/dtype.h"
#include "safetensors.h"
#include <clbroadcast/tensor.h>
#include <clbroadcast/view.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* What the caller asks for. */
typedef struct request {
    const char *path;
    size_t count;
    const char *const *keys;
    clb_tensor *const *tensors;
    enum { HEADER_ONLY, REPLACE, UPDATE } mode;
    clb_progress_fn progress;
    void *user;
    struct json_t *metadata; /* of a file that is replaced; or NULL */
} request;

#ifdef CLB_HAVE_JANSSON
#include <jansson.h>

enum { PROGRESS_STEP_BYTES = 64 << 20 };

/* A tensor of the new file. */
typedef struct part {
    const char *key;
    clb_tensor *tensor;
    const clbi_safetensors_entry *kept; /* in place of `tensor`: bytes of the earlier file */
    int64_t bytes;
    size_t alignment;
    size_t position; /* before sorting */
} part;

typedef struct new_file {
    const request *given;
    clb_archive *earlier; /* or NULL */
    clb_npy_writer *writer;
    size_t count;
    part *parts;
    int64_t data_bytes;
    int64_t written;
    char *start; /* the header, after its length */
    size_t start_bytes;
} new_file;

static clb_status add_part(new_file *file, part added, int64_t count, int64_t size)
{
    if (count > (INT64_MAX - file->data_bytes) / size)
        return FAIL(CLB_ERROR_LIMIT, "cannot write %s: it would pass 2^63 bytes",
                    file->given->path);
    added.bytes = count * size;
    added.position = file->count;
    file->data_bytes += added.bytes;
    file->parts[file->count++] = added;
    return CLB_OK;
}

/* `keys` collects those that are taken. */
static clb_status add_given(new_file *file, json_t *keys, const char *key, clb_tensor *t)
{
    const char *path = file->given->path;
    if (strcmp(key, SAFETENSORS_METADATA) == 0)
        return FAIL(CLB_ERROR_ARGUMENT, "cannot write %s: the format reserves the key %s", path,
                    key);
    if (json_object_get(keys, key))
        return FAIL(CLB_ERROR_ARGUMENT, "cannot write %s: the key '%s' is given twice", path, key);
    if (json_object_set_new(keys, key, json_true()) != 0)
        return FAIL(CLB_ERROR_ARGUMENT, "cannot write %s: the key '%s' is not UTF-8", path, key);
    if (!clbi_dtypes[clb_tensor_dtype(t)].safetensors)
        return FAIL(CLB_ERROR_DTYPE,
                    "cannot write %s: the format has no complex128, which '%s' is; cast it to "
                    "complex64, or use .npz",
                    path, key);
    const size_t size = clb_dtype_size(clb_tensor_dtype(t));
    if (file->given->mode == HEADER_ONLY && file->count > 0 &&
        size > file->parts[file->count - 1].alignment)
        return FAIL(CLB_ERROR_ARGUMENT,
                    "cannot write %s: '%s' has larger elements than '%s', so it must come first",
                    path, key, file->parts[file->count - 1].key);
    return add_part(file, (part){key, t, .alignment = size}, clb_tensor_numel(t), (int64_t)size);
}

/* A kept tensor's dtype may be unknown, but its elements are no wider than what divides its length.
 */
static clb_status add_kept(new_file *file, const clbi_safetensors_entry *kept)
{
    const int64_t bytes = kept->end - kept->begin;
    size_t alignment = sizeof(uint64_t);
    while (bytes % (int64_t)alignment != 0)
        alignment /= 2;
    return add_part(file, (part){kept->key, .kept = kept, .alignment = alignment}, bytes, 1);
}

static int by_alignment(const void *left, const void *right)
{
    const part *a = left;
    const part *b = right;
    if (a->alignment != b->alignment)
        return a->alignment > b->alignment ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

/* The format allows no padding, so larger elements come first, and then all are aligned. */
static clb_status list_parts(new_file *file)
{
    const request *given = file->given;
    const size_t earlier_count = clb_archive_count(file->earlier);
    file->parts = calloc(given->count + earlier_count + 1, sizeof *file->parts);
    json_t *keys = json_object();
    clb_status status = file->parts && keys ? CLB_OK : OUT_OF_MEMORY(given->path);
    for (size_t i = 0; i < given->count && status == CLB_OK; i++)
        status = add_given(file, keys, given->keys[i], given->tensors[i]);
    for (size_t i = 0; i < earlier_count && status == CLB_OK; i++)
        if (!json_object_get(keys, clb_archive_key(file->earlier, i)))
            status = add_kept(file, &clbi_safetensors_entries(file->earlier)[i]);
    json_decref(keys);
    if (status == CLB_OK)
        qsort(file->parts, file->count, sizeof *file->parts, by_alignment);
    return status;
}

/* All but the offsets. NULL if memory runs out. */
static json_t *fields_of(const part *from)
{
    if (from->kept)
        return json_copy(from->kept->fields);
    json_t *shape = json_array();
    for (size_t i = 0; i < clb_tensor_ndim(from->tensor); i++) {
        if (json_array_append_new(shape, json_integer(clb_tensor_shape(from->tensor)[i])) != 0) {
            json_decref(shape);
            return NULL;
        }
    }
    return json_pack("{s:s, s:o}", "dtype", clbi_dtypes[clb_tensor_dtype(from->tensor)].safetensors,
                     "shape", shape);
}

static bool fill_header(json_t *header, const new_file *file)
{
    json_t *metadata =
        file->earlier ? clbi_safetensors_metadata(file->earlier) : file->given->metadata;
    if (metadata && json_object_set(header, SAFETENSORS_METADATA, metadata) != 0)
        return false;
    json_int_t begin = 0;
    for (const part *next = file->parts; next < file->parts + file->count; next++) {
        json_t *fields = fields_of(next);
        if (json_object_set_new(header, next->key, fields) != 0 ||
            json_object_set_new(fields, "data_offsets",
                                json_pack("[I,I]", begin, begin + next->bytes)) != 0)
            return false;
        begin += next->bytes;
    }
    return true;
}

/* Spaces after the JSON bring the first element to a multiple of 8 bytes. */
static clb_status print_header(new_file *file, const json_t *header)
{
    const char *path = file->given->path;
    const size_t length = (json_dumpb(header, NULL, 0, JSON_COMPACT) + 7) / 8 * 8;
    if (length > SAFETENSORS_MAX_HEADER_BYTES)
        return FAIL(CLB_ERROR_LIMIT, "cannot write %s with a header of %zu bytes: the limit is %d",
                    path, length, SAFETENSORS_MAX_HEADER_BYTES);
    file->start_bytes = SAFETENSORS_LENGTH_BYTES + length;
    file->start = malloc(file->start_bytes);
    if (!file->start || length == 0)
        return OUT_OF_MEMORY(path);
    for (size_t i = 0; i < SAFETENSORS_LENGTH_BYTES; i++)
        file->start[i] = (char)((uint64_t)length >> 8 * i);
    char *json = memset(file->start + SAFETENSORS_LENGTH_BYTES, ' ', length);
    return json_dumpb(header, json, length, JSON_COMPACT) > 0 ? CLB_OK : OUT_OF_MEMORY(path);
}

static clb_status make_header(new_file *file)
{
    json_t *header = json_object();
    const clb_status status = header && fill_header(header, file)
                                  ? print_header(file, header)
                                  : OUT_OF_MEMORY(file->given->path);
    json_decref(header);
    return status;
}

static clb_status advance(new_file *file, int64_t bytes)
{
    const request *given = file->given;
    file->written += bytes;
    if (given->progress &&
        !given->progress(given->user, (uint64_t)file->written, (uint64_t)file->data_bytes))
        return FAIL(CLB_ERROR_CANCELLED, "saving %s was cancelled", given->path);
    return CLB_OK;
}

static clb_status write_kept(new_file *file, const clbi_safetensors_entry *kept, void *chunk)
{
    for (int64_t at = kept->begin; at < kept->end; at += SAFETENSORS_CHUNK_BYTES) {
        const int64_t bytes =
            kept->end - at < SAFETENSORS_CHUNK_BYTES ? kept->end - at : SAFETENSORS_CHUNK_BYTES;
        CLB_TRY(clbi_safetensors_read(chunk, (size_t)bytes, file->earlier, at));
        CLB_TRY(clb_npy_writer_append_bytes(file->writer, chunk, (size_t)bytes));
        CLB_TRY(advance(file, bytes));
    }
    return CLB_OK;
}

/* A large one goes in runs of rows, so that it shows progress and can be stopped. */
static clb_status write_tensor(new_file *file, clb_tensor *t, int64_t bytes)
{
    if (bytes <= PROGRESS_STEP_BYTES) {
        CLB_TRY(clb_npy_writer_append(file->writer, t));
        return advance(file, bytes);
    }
    const int64_t rows = clb_tensor_shape(t)[0];
    const int64_t step = PROGRESS_STEP_BYTES / (bytes / rows);
    for (int64_t row = 0; row < rows; row += step ? step : 1) {
        clb_tensor *run;
        CLB_TRY(step > 0 ? clb_slice(&run, t, 0, row, row + step, 1) : clb_select(&run, t, 0, row));
        const clb_status status = write_tensor(file, run, (int64_t)clb_tensor_nbytes(run));
        clb_tensor_release(run);
        CLB_TRY(status);
    }
    return CLB_OK;
}

static clb_status write_parts(new_file *file)
{
    void *chunk = malloc(file->earlier ? SAFETENSORS_CHUNK_BYTES : 1);
    clb_status status = chunk ? CLB_OK : OUT_OF_MEMORY(file->given->path);
    for (const part *next = file->parts; next < file->parts + file->count && status == CLB_OK;
         next++)
        status = next->kept ? write_kept(file, next->kept, chunk)
                            : write_tensor(file, next->tensor, next->bytes);
    free(chunk);
    return status;
}

/* What is written directly, such as a pipe, has no earlier content. */
static clb_status open_earlier(new_file *file)
{
    const char *path = file->given->path;
    CLB_TRY(clb_npy_writer_create_update(&file->writer, path));
    struct stat info;
    const bool is_new = stat(path, &info) == 0 ? info.st_size == 0 : errno == ENOENT;
    if (is_new || !clb_npy_writer_draft_path(file->writer))
        return CLB_OK;
    const clb_status status = clbi_safetensors_open(&file->earlier, path);
    if (status != CLB_OK)
        return FAIL(status, "cannot keep what %s holds, so it is left as it is: %s", path,
                    clb_last_error());
    return CLB_OK;
}

static clb_status fill_draft(new_file *file)
{
    const request *given = file->given;
    CLB_TRY(clbi_safetensors_check_byte_order(given->path));
    if (given->mode == UPDATE)
        CLB_TRY(open_earlier(file));
    CLB_TRY(list_parts(file));
    CLB_TRY(make_header(file));
    CLB_TRY(advance(file, 0));
    CLB_TRY(file->writer
                ? clb_npy_writer_append_bytes(file->writer, file->start, file->start_bytes)
                : clb_npy_writer_create_raw(&file->writer, given->path, file->start,
                                            file->start_bytes, (uint64_t)file->data_bytes));
    return given->mode == HEADER_ONLY ? CLB_OK : write_parts(file);
}

static clb_status make_draft(clb_npy_writer **out, const request *given)
{
    new_file file = {.given = given};
    const clb_status status = fill_draft(&file);
    if (status == CLB_OK)
        *out = file.writer;
    else
        clb_npy_writer_release(file.writer);
    clb_archive_release(file.earlier);
    free(file.parts);
    free(file.start);
    return status;
}

#else

static clb_status make_draft(clb_npy_writer **out, const request *given)
{
    (void)out;
    return FAIL(
        CLB_ERROR_UNSUPPORTED,
        "cannot write %s: clbroadcast was built without Jansson; install it and build again",
        given->path);
}

#endif

static clb_status draft(clb_npy_writer **out, const request *given)
{
    *out = NULL;
    if (!given->path)
        return FAIL(CLB_ERROR_ARGUMENT, "the path of a safetensors file is NULL");
    for (size_t i = 0; i < given->count; i++)
        if (!given->keys || !given->keys[i] || !given->tensors || !given->tensors[i])
            return FAIL(CLB_ERROR_ARGUMENT, "cannot write %s: key or tensor %zu is NULL",
                        given->path, i);
    const clbi_format *other = clbi_format_other_than(CLBI_FORMAT_SAFETENSORS, given->path);
    if (other)
        return FAIL(CLB_ERROR_ARGUMENT,
                    "cannot write %s as a safetensors file: its ending says that it is %s",
                    given->path, other->name);
    return make_draft(out, given);
}

static clb_status save(const request *given)
{
    clb_npy_writer *writer;
    CLB_TRY(draft(&writer, given));
    const clb_status status = clb_npy_writer_commit(1, &writer);
    clb_npy_writer_release(writer);
    return status;
}

clb_status clb_safetensors_save(const char *path, size_t ntensors, const char *const *keys,
                                clb_tensor *const *tensors)
{
    return clbi_safetensors_save(path, ntensors, keys, tensors, NULL);
}

clb_status clbi_safetensors_save(const char *path, size_t ntensors, const char *const *keys,
                                 clb_tensor *const *tensors, struct json_t *metadata)
{
    return save(&(request){path, ntensors, keys, tensors, .mode = REPLACE, .metadata = metadata});
}

clb_status clb_safetensors_update(const char *path, size_t ntensors, const char *const *keys,
                                  clb_tensor *const *tensors)
{
    return save(&(request){path, ntensors, keys, tensors, .mode = UPDATE});
}

clb_status clb_safetensors_draft_update(clb_npy_writer **out, const char *path, size_t ntensors,
                                        const char *const *keys, clb_tensor *const *tensors,
                                        clb_progress_fn progress, void *user)
{
    REQUIRE(out);
    return draft(out, &(request){path, ntensors, keys, tensors, UPDATE, progress, user, NULL});
}

clb_status clb_safetensors_writer_create(clb_npy_writer **out, const char *path, size_t ntensors,
                                         const char *const *keys, clb_tensor *const *tensors)
{
    REQUIRE(out);
    return draft(out, &(request){path, ntensors, keys, tensors, .mode = HEADER_ONLY});
}
