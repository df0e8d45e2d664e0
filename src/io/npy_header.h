/* The start of a .npy file: a magic string, a version, a length and a Python dict literal. */
#ifndef CLBI_IO_NPY_HEADER_H
#define CLBI_IO_NPY_HEADER_H

#include "base/limits.h"
#include "base/text.h"
#include <clbroadcast/io.h>

#define CLBI_NPY_MAGIC "\x93NUMPY"

enum {
    CLBI_NPY_MAGIC_BYTES = 6,
    CLBI_NPY_CHUNK_BYTES = 4 << 20 /* the host buffer that elements pass through */
};

/* `header` points into the arrays, so this must not be copied. */
typedef struct clbi_npy_header {
    clb_npy_header header;
    int64_t shape[CLBI_MAX_RANK];
    int64_t strides[CLBI_MAX_RANK];
} clbi_npy_header;

/* Fills all but `data_offset` from the dict. `text` is terminated, and `name` is for messages. */
clb_status clbi_npy_header_parse(clbi_npy_header *parsed, const char *text, const char *name);

/* Everything before the first element of a C-order array; *data_bytes is what must follow. */
clb_status clbi_npy_header_format(clbi_text *text, uint64_t *data_bytes, clb_dtype dtype,
                                  size_t ndim, const int64_t *shape);

#endif
