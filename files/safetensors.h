/* The safetensors format. A file has three parts:
 *
 *     the header's length, as a little-endian number of 8 bytes
 *     the header: {"KEY": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, ...}
 *     the tensors' elements, row-major and little-endian, with no byte shared or left over
 *
 * Offsets count from the end of the header. */
#ifndef CLBI_FILES_SAFETENSORS_H
#define CLBI_FILES_SAFETENSORS_H

#include <clbroadcast/core.h>

/* The one key of a header that names no tensor, but an object of strings. */
#define SAFETENSORS_METADATA "__metadata__"

enum {
    SAFETENSORS_LENGTH_BYTES = 8,
    /* Enough for 100,000 tensors. Parsing can take dozens of times a header's size in memory. */
    SAFETENSORS_MAX_HEADER_BYTES = 16 << 20
};

typedef struct clbi_safetensors_dtype {
    const char *name;
    size_t size;
    bool is_supported; /* if not, the file's other tensors can still be loaded */
    clb_dtype dtype;
} clbi_safetensors_dtype;

/* NULL if the format has no such dtype. */
const clbi_safetensors_dtype *clbi_safetensors_dtype_named(const char *name);
const char *clbi_safetensors_dtype_name(clb_dtype dtype);

/* The header's length, from the file's first bytes. */
uint64_t clbi_safetensors_length(const char start[SAFETENSORS_LENGTH_BYTES]);

/* Fails on a big-endian machine. */
clb_status clbi_safetensors_check_byte_order(const char *path);

#endif
