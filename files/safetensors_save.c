/* Writing a safetensors file: its header here, and the rest through the core's atomic writer. */
#include "failure.h"
#include "safetensors.h"
#include <clbroadcast/files.h>
#include <clbroadcast/tensor.h>

#include <stdlib.h>
#include <string.h>

/* What is to be written. */
typedef struct contents {
    const char *path;
    size_t count;
    const char *const *keys;
    clb_tensor *const *tensors;
} contents;

static size_t element_size(const clb_tensor *t)
{
    return clb_dtype_size(clb_tensor_dtype(t));
}

#ifdef CLB_HAVE_JANSSON
#include <jansson.h>

static json_t *shape_of(const clb_tensor *t)
{
    json_t *shape = json_array();
    for (size_t i = 0; i < clb_tensor_ndim(t); i++) {
        if (json_array_append_new(shape, json_integer(clb_tensor_shape(t)[i])) != 0) {
            json_decref(shape);
            return NULL;
        }
    }
    return shape;
}

/* Moves *offset past the tensor. */
static clb_status add_entry(json_t *header, json_int_t *offset, const contents *file, size_t index)
{
    const char *key = file->keys[index];
    const clb_tensor *t = file->tensors[index];
    if (strcmp(key, SAFETENSORS_METADATA) == 0)
        return FAIL(CLB_ERROR_ARGUMENT, "cannot write %s: the format reserves the key %s",
                    file->path, key);
    if (json_object_get(header, key))
        return FAIL(CLB_ERROR_ARGUMENT, "cannot write %s: the key '%s' is given twice", file->path,
                    key);
    if (index > 0 && element_size(t) > element_size(file->tensors[index - 1]))
        return FAIL(CLB_ERROR_ARGUMENT,
                    "cannot write %s: '%s' has larger elements than '%s', so it must come first",
                    file->path, key, file->keys[index - 1]);
    const json_int_t begin = *offset;
    const json_int_t size = (json_int_t)element_size(t);
    if (clb_tensor_numel(t) > (INT64_MAX - begin) / size)
        return FAIL(CLB_ERROR_LIMIT, "cannot write %s: it would pass 2^63 bytes", file->path);
    *offset += clb_tensor_numel(t) * size;
    json_t *fields =
        json_pack("{s:s, s:o, s:[I,I]}", "dtype", clbi_safetensors_dtype_name(clb_tensor_dtype(t)),
                  "shape", shape_of(t), "data_offsets", begin, *offset);
    if (!fields)
        return OUT_OF_MEMORY(file->path);
    if (json_object_set_new(header, key, fields) != 0)
        return FAIL(CLB_ERROR_ARGUMENT, "cannot write %s: the key '%s' is not UTF-8", file->path,
                    key);
    return CLB_OK;
}

/* Spaces after the JSON bring the first element to a multiple of 8 bytes. */
static clb_status start_with(clb_npy_writer **out, const contents *file, json_t *header)
{
    json_int_t data_bytes = 0;
    for (size_t i = 0; i < file->count; i++)
        CLB_TRY(add_entry(header, &data_bytes, file, i));
    const size_t json_bytes = json_dumpb(header, NULL, 0, JSON_COMPACT);
    const size_t length = (json_bytes + 7) / 8 * 8;
    if (length > SAFETENSORS_MAX_HEADER_BYTES)
        return FAIL(CLB_ERROR_LIMIT, "cannot write %s with a header of %zu bytes: the limit is %d",
                    file->path, length, SAFETENSORS_MAX_HEADER_BYTES);
    char *start = malloc(SAFETENSORS_LENGTH_BYTES + length);
    if (!start)
        return OUT_OF_MEMORY(file->path);
    for (size_t i = 0; i < SAFETENSORS_LENGTH_BYTES; i++)
        start[i] = (char)((uint64_t)length >> 8 * i);
    char *json = memset(start + SAFETENSORS_LENGTH_BYTES, ' ', length);
    const clb_status status =
        json_dumpb(header, json, length, JSON_COMPACT) == 0
            ? OUT_OF_MEMORY(file->path)
            : clb_npy_writer_create_raw(out, file->path, start, SAFETENSORS_LENGTH_BYTES + length,
                                        (uint64_t)data_bytes);
    free(start);
    return status;
}

static clb_status start_file(clb_npy_writer **out, const contents *file)
{
    CLB_TRY(clbi_safetensors_check_byte_order(file->path));
    json_t *header = json_object();
    const clb_status status = header ? start_with(out, file, header) : OUT_OF_MEMORY(file->path);
    json_decref(header);
    return status;
}

#else

static clb_status start_file(clb_npy_writer **out, const contents *file)
{
    *out = NULL;
    return FAIL(
        CLB_ERROR_UNSUPPORTED,
        "cannot write %s: clbroadcast was built without Jansson; install it and build again",
        file->path);
}

#endif

static clb_status check_arguments(const contents *file)
{
    if (!file->path)
        return FAIL(CLB_ERROR_ARGUMENT, "the path of a safetensors file is NULL");
    for (size_t i = 0; i < file->count; i++)
        if (!file->keys || !file->keys[i] || !file->tensors || !file->tensors[i])
            return FAIL(CLB_ERROR_ARGUMENT, "cannot write %s: key or tensor %zu is NULL",
                        file->path, i);
    return CLB_OK;
}

clb_status clb_safetensors_writer_create(clb_npy_writer **out, const char *path, size_t ntensors,
                                         const char *const *keys, clb_tensor *const *tensors)
{
    REQUIRE(out);
    *out = NULL;
    const contents file = {path, ntensors, keys, tensors};
    CLB_TRY(check_arguments(&file));
    return start_file(out, &file);
}

/* `keys` and `tensors` are room for the contents, in the order of the file. */
static clb_status save_sorted(const contents *given, const char **keys, clb_tensor **tensors)
{
    contents file = {given->path, 0, keys, tensors};
    for (size_t size = sizeof(uint64_t); size > 0; size /= 2) {
        for (size_t i = 0; i < given->count; i++) {
            if (element_size(given->tensors[i]) == size) {
                keys[file.count] = given->keys[i];
                tensors[file.count++] = given->tensors[i];
            }
        }
    }
    clb_npy_writer *writer = NULL;
    clb_status status = start_file(&writer, &file);
    for (size_t i = 0; i < file.count && status == CLB_OK; i++)
        status = clb_npy_writer_append(writer, tensors[i]);
    if (status == CLB_OK)
        status = clb_npy_writer_commit(1, &writer);
    clb_npy_writer_release(writer);
    return status;
}

clb_status clb_safetensors_save(const char *path, size_t ntensors, const char *const *keys,
                                clb_tensor *const *tensors)
{
    const contents given = {path, ntensors, keys, tensors};
    CLB_TRY(check_arguments(&given));
    const char **sorted_keys = calloc(ntensors + 1, sizeof *sorted_keys);
    clb_tensor **sorted = calloc(ntensors + 1, sizeof *sorted);
    const clb_status status =
        sorted_keys && sorted ? save_sorted(&given, sorted_keys, sorted) : OUT_OF_MEMORY(path);
    free(sorted_keys);
    free(sorted);
    return status;
}
