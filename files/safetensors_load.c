/* Reading a safetensors file. Nothing in it is trusted: opening checks the whole header, so that a
 * load allocates no more than the file holds, and reads only its own tensor's bytes. */
#include "json.h"
#include "safetensors.h"
#include <clbroadcast/tensor.h>
#include <clbroadcast/view.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = SAFETENSORS_CHUNK_BYTES };

typedef clbi_safetensors_entry entry;

typedef struct safetensors {
    json_t *header;
    uint64_t data_offset;
    entry *entries; /* in the order of their offsets, like the archive's keys */
} safetensors;

#define DAMAGED(archive, format, ...)                                                              \
    FAIL(CLB_ERROR_IO, "%s is damaged: " format, (archive)->path, __VA_ARGS__)

static clb_status read_length(size_t *length, const clb_archive *archive)
{
    char start[SAFETENSORS_LENGTH_BYTES];
    CLB_TRY(clbi_archive_read(start, sizeof start, archive, 0));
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

/* False unless `list` is an array of integers, none of them negative. The first `room` are kept. */
static bool read_sizes(int64_t *sizes, size_t room, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_integer(item) || json_integer_value(item) < 0)
            return false;
        if (i < room)
            sizes[i] = json_integer_value(item);
    }
    return json_is_array(list);
}

static const char *dtype_of(const entry *tensor)
{
    return json_string_value(json_object_get(tensor->fields, "dtype"));
}

/* A size of 0 does not excuse the others, since strides are made from them. */
static clb_status check_length(const entry *tensor, const clb_archive *archive, int64_t bits)
{
    int64_t bytes = (bits + 7) / 8;
    bool is_empty = false;
    for (size_t i = 0; i < tensor->ndim; i++) {
        const int64_t size = tensor->shape[i];
        if (size > INT64_MAX / bytes)
            return DAMAGED(archive, "the shape of '%.200s' overflows 64 bits", tensor->key);
        is_empty |= size == 0;
        bytes *= size ? size : 1;
    }
    if (bits < 8) /* the elements are packed */
        bytes = bytes / 8 * bits + (bytes % 8 * bits + 7) / 8;
    if (tensor->end - tensor->begin != (is_empty ? 0 : bytes))
        return DAMAGED(archive,
                       "'%.200s' has %" PRId64 " bytes, but its dtype and shape need %" PRId64,
                       tensor->key, tensor->end - tensor->begin, is_empty ? 0 : bytes);
    return CLB_OK;
}

/* A tensor that cannot be loaded, for its dtype or its rank, spoils no other. */
static clb_status read_entry(entry *tensor, const clb_archive *archive, const char *key,
                             json_t *fields)
{
    const json_t *shape = json_object_get(fields, "shape");
    *tensor = (entry){key, fields, .ndim = json_array_size(shape)};
    if (!dtype_of(tensor))
        return DAMAGED(archive, "'%.200s' has no dtype", key);
    if (!read_sizes(tensor->shape, SAFETENSORS_MAX_RANK, shape))
        return DAMAGED(archive, "the shape of '%.200s' is not a list of sizes", key);
    const json_t *pair = json_object_get(fields, "data_offsets");
    int64_t offsets[2] = {0};
    if (json_array_size(pair) != 2 || !read_sizes(offsets, 2, pair))
        return DAMAGED(archive, "the data_offsets of '%.200s' are not two offsets", key);
    tensor->begin = offsets[0];
    tensor->end = offsets[1];
    if (tensor->end < tensor->begin)
        return DAMAGED(archive, "'%.200s' ends at offset %" PRId64 ", before it begins at %" PRId64,
                       key, tensor->end, tensor->begin);
    const size_t bits = clbi_safetensors_dtype_bits(dtype_of(tensor));
    if (bits == 0 || tensor->ndim > SAFETENSORS_MAX_RANK)
        return CLB_OK;
    return check_length(tensor, archive, (int64_t)bits);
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

static clb_status read_entries(clb_archive *archive)
{
    safetensors *self = archive->state;
    if (!json_is_object(self->header))
        return DAMAGED(archive, "its header is not a JSON %s", "object");
    CLB_TRY(check_metadata(archive, clbi_safetensors_metadata(archive)));
    self->entries = calloc(json_object_size(self->header) + 1, sizeof(entry));
    if (!self->entries)
        return OUT_OF_MEMORY(archive->path);
    size_t count = 0;
    for (void *at = json_object_iter(self->header); at;
         at = json_object_iter_next(self->header, at))
        if (strcmp(json_object_iter_key(at), SAFETENSORS_METADATA) != 0)
            CLB_TRY(read_entry(&self->entries[count++], archive, json_object_iter_key(at),
                               json_object_iter_value(at)));
    qsort(self->entries, count, sizeof(entry), by_offset);
    CLB_TRY(check_coverage(archive, count));
    CLB_TRY(clbi_archive_reserve_keys(archive, count));
    for (size_t i = 0; i < count; i++)
        CLB_TRY(clbi_archive_add_key(archive, self->entries[i].key));
    return CLB_OK;
}

static clb_status open_safetensors(clb_archive *archive)
{
    size_t length = 0;
    CLB_TRY(clbi_safetensors_check_byte_order(archive->path));
    CLB_TRY(read_length(&length, archive));
    safetensors *self = archive->state = calloc(1, sizeof *self);
    if (!self)
        return OUT_OF_MEMORY(archive->path);
    self->data_offset = SAFETENSORS_LENGTH_BYTES + length;
    json_error_t error;
    CLB_TRY(
        clbi_archive_read_json(&self->header, &error, archive, SAFETENSORS_LENGTH_BYTES, length));
    if (!self->header)
        return DAMAGED(archive, "at byte %d of its header: %s", error.position, error.text);
    return read_entries(archive);
}

const clbi_safetensors_entry *clbi_safetensors_entries(const clb_archive *archive)
{
    const safetensors *self = archive->state;
    return self->entries;
}

json_t *clbi_safetensors_metadata(const clb_archive *archive)
{
    const safetensors *self = archive->state;
    return json_object_get(self->header, SAFETENSORS_METADATA);
}

clb_status clbi_safetensors_read(void *data, size_t bytes, const clb_archive *archive, int64_t at)
{
    const safetensors *self = archive->state;
    return clbi_archive_read(data, bytes, archive, self->data_offset + (uint64_t)at);
}

static clb_status describe(clb_archive_info *info, clb_archive *archive, size_t index)
{
    const entry *tensor = &clbi_safetensors_entries(archive)[index];
    clb_dtype dtype;
    if (!clbi_safetensors_dtype_named(&dtype, dtype_of(tensor)))
        return FAIL(CLB_ERROR_UNSUPPORTED,
                    "cannot load %s:%s: the dtype %.40s is not supported; save the tensor in "
                    "another, such as float32",
                    archive->path, tensor->key, dtype_of(tensor));
    if (tensor->ndim > SAFETENSORS_MAX_RANK)
        return FAIL(CLB_ERROR_LIMIT, "cannot load %s:%s: it has %zu dimensions: the limit is %d",
                    archive->path, tensor->key, tensor->ndim, SAFETENSORS_MAX_RANK);
    *info = (clb_archive_info){info->struct_size, dtype, false, tensor->ndim, tensor->shape};
    return CLB_OK;
}

static clb_status fill(clb_tensor *flat, const clb_archive *archive, const entry *tensor,
                       void *chunk)
{
    const int64_t size = (int64_t)clb_dtype_size(clb_tensor_dtype(flat));
    const int64_t total = tensor->end - tensor->begin;
    for (int64_t done = 0; done < total;) {
        const int64_t bytes = total - done < CHUNK_BYTES ? total - done : CHUNK_BYTES;
        CLB_TRY(clbi_safetensors_read(chunk, (size_t)bytes, archive, tensor->begin + done));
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
    safetensors *self = archive->state;
    if (!self)
        return;
    json_decref(self->header);
    free(self->entries);
    free(self);
}

const clbi_archive_format clbi_safetensors_format = {open_safetensors, clbi_archive_find_key,
                                                     describe, load, close_safetensors};
