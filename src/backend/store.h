/* Stores: the buffers of back ends that work on the host. Each lies in memory or in a file. */
#ifndef CLBI_BACKEND_STORE_H
#define CLBI_BACKEND_STORE_H

#include "backend/backend.h"
#include "base/random_access.h"

typedef struct clbi_store {
    clbi_buffer base;
    char *memory; /* NULL for a file */
    bool owns_memory;
    clbi_random_file *file;
    uint64_t file_offset;
    size_t swap_bytes; /* the size of an element, if the file's byte order is not this machine's */
    bool shared;       /* one file of which each process writes its own part */
} clbi_store;

/* Makes a store that has neither memory nor a file yet. Returns NULL if memory runs out. */
clbi_store *clbi_store_create(size_t bytes);

/* A new store in a temporary file, or else in memory, which counts in the back end's statistics. */
clb_status clbi_store_allocate(clbi_buffer **out, clbi_backend *backend, size_t bytes,
                               bool in_file);

/* These serve as a back end's calls. Reading and writing do not use `backend`. */
void clbi_store_release(clbi_backend *backend, clbi_buffer *buffer);
clb_status clbi_store_wrap_host(clbi_buffer **out, clbi_backend *backend, void *data, size_t bytes,
                                bool read_only);
clb_status clbi_store_read(clbi_backend *backend, void *data, clbi_buffer *buffer, size_t at,
                           size_t bytes);
clb_status clbi_store_write(clbi_backend *backend, clbi_buffer *buffer, size_t at, const void *data,
                            size_t bytes);

#endif
