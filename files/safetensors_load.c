/* Reading a safetensors file. Nothing in it is trusted: opening checks the whole header, so that a
 * load allocates no more than the file holds, and reads only its own tensor's bytes. */
#include "archive.h"
#include "safetensors.h"
#include <clbroadcast/tensor.h>
#include <clbroadcast/view.h>

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RANK = 32, CHUNK_BYTES = 4 << 20 };

typedef struct entry {
    const char *key; /* lent by the parsed header, so it is gone once the archive is open */
    const clbi_safetensors_dtype *type;
    size_t ndim;
    int64_t shape[MAX_RANK];
    int64_t begin;
    int64_t end;
} entry;

typedef struct safetensors {
    uint64_t data_offset;
    entry entries[]; /* in the order of their offsets, like the archive's keys */
} safetensors;

#define DAMAGED(archive, format, ...)                                                              \
    FAIL(CLB_ERROR_IO, "%s is damaged: " format, (archive)->path, __VA_ARGS__)

static clb_status read_at(void *data, size_t bytes, const clb_archive *archive, uint64_t at)
{
    clearerr(archive->file);
    if (fseeko(archive->file, (off_t)at, SEEK_SET) == 0 &&
        fread(data, 1, bytes, archive->file) == bytes)
        return CLB_OK;
    return FAIL(CLB_ERROR_IO, "cannot read %s: %s", archive->path,
                feof(archive->file) ? "it was cut short while in use" : strerror(errno));
}

static clb_status read_length(size_t *length, const clb_archive *archive)
{
    char start[SAFETENSORS_LENGTH_BYTES];
    CLB_TRY(read_at(start, sizeof start, archive, 0));
    const uint64_t stated = clbi_safetensors_length(start);
    if (archive->bytes < sizeof start || stated > archive->bytes - sizeof start)
        return FAIL(CLB_ERROR_IO,
                    "%s is truncated: it has %" PRIu64 " bytes and states a header of %" PRIu64,
                    archive->path, archive->bytes, stated);
    if (stated > SAFETENSORS_MAX_HEADER_BYTES)
        return FAIL(CLB_ERROR_LIMIT, "%s has a header of %" PRIu64 " bytes: the limit is %d",
                    archive->path, stated, SAFETENSORS_MAX_HEADER_BYTES);
    *length = (size_t)stated;
    return CLB_OK;
}

static clb_status parse_json(json_t **out, const clb_archive *archive, size_t length)
{
    char *text = malloc(length + 1);
    if (!text)
        return OUT_OF_MEMORY(archive->path);
    json_error_t error;
    const clb_status status = read_at(text, length, archive, SAFETENSORS_LENGTH_BYTES);
    *out = status == CLB_OK ? json_loadb(text, length, JSON_REJECT_DUPLICATES, &error) : NULL;
    free(text);
    CLB_TRY(status);
    if (!*out)
        return DAMAGED(archive, "at byte %d of its header: %s", error.position, error.text);
    return CLB_OK;
}

/* False unless `list` is an array of integers, none of them negative. */
static bool read_sizes(int64_t *sizes, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        sizes[i] = json_integer_value(item);
        if (!json_is_integer(item) || sizes[i] < 0)
            return false;
    }
    return json_is_array(list);
}

/* A size of 0 does not excuse the others, since strides are made from them. */
static clb_status check_length(const entry *tensor, const clb_archive *archive)
{
    int64_t bytes = (int64_t)tensor->type->size;
    bool is_empty = false;
    for (size_t i = 0; i < tensor->ndim; i++) {
        const int64_t size = tensor->shape[i];
        if (size > INT64_MAX / bytes)
            return DAMAGED(archive, "the shape of '%.200s' overflows 64 bits", tensor->key);
        is_empty |= size == 0;
        bytes *= size ? size : 1;
    }
    if (tensor->end < tensor->begin)
        return DAMAGED(archive, "'%.200s' ends at offset %" PRId64 ", before it begins at %" PRId64,
                       tensor->key, tensor->end, tensor->begin);
    if (tensor->end - tensor->begin != (is_empty ? 0 : bytes))
        return DAMAGED(archive,
                       "'%.200s' has %" PRId64 " bytes, but its dtype and shape need %" PRId64,
                       tensor->key, tensor->end - tensor->begin, is_empty ? 0 : bytes);
    return CLB_OK;
}

static clb_status read_entry(entry *tensor, const clb_archive *archive, const char *key,
                             const json_t *fields)
{
    const char *dtype = json_string_value(json_object_get(fields, "dtype"));
    if (!dtype)
        return DAMAGED(archive, "'%.200s' has no dtype", key);
    const json_t *shape = json_object_get(fields, "shape");
    *tensor = (entry){key, clbi_safetensors_dtype_named(dtype), .ndim = json_array_size(shape)};
    if (!tensor->type)
        return FAIL(CLB_ERROR_UNSUPPORTED, "cannot read %s: '%.200s' has the unknown dtype '%.40s'",
                    archive->path, key, dtype);
    if (tensor->ndim > MAX_RANK)
        return FAIL(CLB_ERROR_LIMIT, "cannot read %s: '%.200s' has %zu dimensions: the limit is %d",
                    archive->path, key, tensor->ndim, MAX_RANK);
    if (!read_sizes(tensor->shape, shape))
        return DAMAGED(archive, "the shape of '%.200s' is not a list of sizes", key);
    const json_t *pair = json_object_get(fields, "data_offsets");
    int64_t offsets[2] = {0};
    if (json_array_size(pair) != 2 || !read_sizes(offsets, pair))
        return DAMAGED(archive, "the data_offsets of '%.200s' are not two offsets", key);
    tensor->begin = offsets[0];
    tensor->end = offsets[1];
    return check_length(tensor, archive);
}

static clb_status check_metadata(const clb_archive *archive, json_t *metadata)
{
    bool is_valid = !metadata || json_is_null(metadata) || json_is_object(metadata);
    for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at))
        is_valid &= json_is_string(json_object_iter_value(at));
    return is_valid ? CLB_OK
                    : DAMAGED(archive, "%s is not an object of strings", SAFETENSORS_METADATA);
}

/* Empty tensors come before the one that starts where they lie. */
static int by_offset(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return strcmp(a->key, b->key);
}

/* The sorted tensors must cover the rest of the file exactly. */
static clb_status check_coverage(const clb_archive *archive, size_t count)
{
    const safetensors *self = archive->state;
    int64_t covered = 0;
    for (const entry *tensor = self->entries; tensor < self->entries + count; tensor++) {
        if (tensor->begin < covered)
            return DAMAGED(archive, "'%.200s' and '%.200s' overlap", tensor[-1].key, tensor->key);
        if (tensor->begin > covered)
            return DAMAGED(archive, "there is a hole of %" PRId64 " bytes before '%.200s'",
                           tensor->begin - covered, tensor->key);
        covered = tensor->end;
    }
    const uint64_t needed = self->data_offset + (uint64_t)covered;
    if (needed > archive->bytes)
        return FAIL(CLB_ERROR_IO, "%s is truncated: it has %" PRIu64 " bytes and needs %" PRIu64,
                    archive->path, archive->bytes, needed);
    if (needed < archive->bytes)
        return DAMAGED(archive, "its last %" PRIu64 " bytes belong to no tensor",
                       archive->bytes - needed);
    return CLB_OK;
}

static clb_status read_entries(clb_archive *archive, json_t *header, size_t length)
{
    if (!json_is_object(header))
        return DAMAGED(archive, "its header is not a JSON %s", "object");
    CLB_TRY(check_metadata(archive, json_object_get(header, SAFETENSORS_METADATA)));
    (void)json_object_del(header, SAFETENSORS_METADATA);

    const size_t count = json_object_size(header);
    safetensors *self = archive->state = calloc(1, sizeof *self + count * sizeof(entry));
    archive->keys = calloc(count + 1, sizeof *archive->keys);
    if (!self || !archive->keys)
        return OUT_OF_MEMORY(archive->path);
    self->data_offset = SAFETENSORS_LENGTH_BYTES + length;
    void *at = json_object_iter(header);
    for (size_t i = 0; i < count; i++, at = json_object_iter_next(header, at))
        CLB_TRY(read_entry(&self->entries[i], archive, json_object_iter_key(at),
                           json_object_iter_value(at)));
    qsort(self->entries, count, sizeof(entry), by_offset);
    CLB_TRY(check_coverage(archive, count));

    for (; archive->count < count; archive->count++) {
        archive->keys[archive->count] = strdup(self->entries[archive->count].key);
        if (!archive->keys[archive->count])
            return OUT_OF_MEMORY(archive->path);
    }
    return CLB_OK;
}

static clb_status open_safetensors(clb_archive *archive)
{
    size_t length = 0;
    json_t *header = NULL;
    CLB_TRY(clbi_safetensors_check_byte_order(archive->path));
    CLB_TRY(read_length(&length, archive));
    CLB_TRY(parse_json(&header, archive, length));
    const clb_status status = read_entries(archive, header, length);
    json_decref(header);
    return status;
}

static size_t find(const clb_archive *archive, const char *key)
{
    size_t index = 0;
    while (index < archive->count && strcmp(archive->keys[index], key) != 0)
        index++;
    return index;
}

static clb_status describe(clb_archive_info *info, clb_archive *archive, size_t index)
{
    const safetensors *self = archive->state;
    const entry *tensor = &self->entries[index];
    if (!tensor->type->is_supported)
        return FAIL(CLB_ERROR_UNSUPPORTED, "cannot load %s:%s: the dtype %s is not supported",
                    archive->path, archive->keys[index], tensor->type->name);
    *info = (clb_archive_info){info->struct_size, tensor->type->dtype, false, tensor->ndim,
                               tensor->shape};
    return CLB_OK;
}

static clb_status fill(clb_tensor *flat, const clb_archive *archive, const entry *tensor,
                       void *chunk)
{
    const safetensors *self = archive->state;
    const int64_t size = (int64_t)tensor->type->size;
    const int64_t total = tensor->end - tensor->begin;
    for (int64_t done = 0; done < total;) {
        const int64_t bytes = total - done < CHUNK_BYTES ? total - done : CHUNK_BYTES;
        CLB_TRY(read_at(chunk, (size_t)bytes, archive,
                        self->data_offset + (uint64_t)(tensor->begin + done)));
        clb_tensor *part;
        CLB_TRY(clb_slice(&part, flat, 0, done / size, (done + bytes) / size, 1));
        const clb_status status = clb_tensor_write(part, chunk, (size_t)bytes);
        clb_tensor_release(part);
        CLB_TRY(status);
        done += bytes;
        CLB_TRY(clbi_archive_advance(archive, (uint64_t)done, (uint64_t)total));
    }
    return CLB_OK;
}

static clb_status load(clb_tensor **out, clb_context *ctx, clb_archive *archive, size_t index)
{
    const safetensors *self = archive->state;
    clb_archive_info info = {.struct_size = sizeof info};
    CLB_TRY(describe(&info, archive, index));
    clb_status status = clb_tensor_empty(out, ctx, info.dtype, info.ndim, info.shape);
    if (status != CLB_OK)
        return FAIL(status, "cannot load %s:%s: %s", archive->path, archive->keys[index],
                    clb_last_error());
    clb_tensor *flat;
    CLB_TRY(clb_view(&flat, *out, CLB_DIMS(clb_tensor_numel(*out))));
    const size_t bytes = clb_tensor_nbytes(flat);
    void *chunk = malloc(bytes < CHUNK_BYTES ? bytes + 1 : CHUNK_BYTES);
    status =
        chunk ? fill(flat, archive, &self->entries[index], chunk) : OUT_OF_MEMORY(archive->path);
    free(chunk);
    clb_tensor_release(flat);
    return status;
}

static void close_safetensors(clb_archive *archive)
{
    free(archive->state);
}

const clbi_archive_format clbi_safetensors_format = {open_safetensors, find, describe, load,
                                                     close_safetensors};
