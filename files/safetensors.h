/* The safetensors format. A file has three parts:
 *
 *     the header's length, as a little-endian number of 8 bytes
 *     the header: {"KEY": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, ...}
 *     the tensors' elements, row-major and little-endian, with no byte shared or left over
 *
 * Offsets count from the end of the header. */
#ifndef CLBI_FILES_SAFETENSORS_H
#define CLBI_FILES_SAFETENSORS_H

#include <clbroadcast/files.h>

/* The one key of a header that names no tensor, but an object of strings. */
#define SAFETENSORS_METADATA "__metadata__"

enum {
    SAFETENSORS_LENGTH_BYTES = 8,
    SAFETENSORS_MAX_RANK = 32,
    SAFETENSORS_CHUNK_BYTES = 4 << 20, /* the host buffer that elements pass through */
    /* Enough for 100,000 tensors. Parsing can take dozens of times a header's size in memory. */
    SAFETENSORS_MAX_HEADER_BYTES = 16 << 20
};

/* The bits in an element; 0 for a name that the format did not have when this was written. */
size_t clbi_safetensors_dtype_bits(const char *name);

/* False if the library has no such dtype. */
bool clbi_safetensors_dtype_named(clb_dtype *dtype, const char *name);

/* A tensor as an open file stores it, whatever its dtype. */
typedef struct clbi_safetensors_entry {
    const char *key;       /* this and the next are lent by the archive */
    struct json_t *fields; /* its object in the header */
    int64_t begin;         /* from the end of the header */
    int64_t end;
    size_t ndim;
    int64_t shape[SAFETENSORS_MAX_RANK];
} clbi_safetensors_entry;

/* These take an archive from clbi_safetensors_open. The metadata is NULL if there is none. */
const clbi_safetensors_entry *clbi_safetensors_entries(const clb_archive *archive);
struct json_t *clbi_safetensors_metadata(const clb_archive *archive);

/* Like clb_safetensors_save, with an object of strings as the file's metadata, or NULL. */
clb_status clbi_safetensors_save(const char *path, size_t ntensors, const char *const *keys,
                                 clb_tensor *const *tensors, struct json_t *metadata);

/* Reads elements, from an offset that counts as an entry's does. */
clb_status clbi_safetensors_read(void *data, size_t bytes, const clb_archive *archive, int64_t at);

/* The header's length, from the file's first bytes. */
uint64_t clbi_safetensors_length(const char start[SAFETENSORS_LENGTH_BYTES]);

/* Fails on a big-endian machine. */
clb_status clbi_safetensors_check_byte_order(const char *path);

#endif
