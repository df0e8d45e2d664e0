/* Stores: a streaming context's buffers, in host memory or in a file. */
#ifndef CLBI_BACKEND_STREAM_STORE_H
#define CLBI_BACKEND_STREAM_STORE_H

#include "backend/backend.h"
#include "backend/stream/piece.h"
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
void clbi_store_destroy(clbi_store *store);

clb_status clbi_store_read(void *data, const clbi_store *store, size_t at, size_t bytes);
clb_status clbi_store_write(clbi_store *store, size_t at, const void *data, size_t bytes);

/* Returns the address of a piece that is in memory and has no gaps, or NULL for any other. */
void *clbi_store_find_packed(const clbi_store *store, const clbi_piece *piece);

clb_status clbi_store_gather(void *packed, const clbi_store *store, const clbi_piece *piece);
clb_status clbi_store_scatter(clbi_store *store, const clbi_piece *piece, const void *packed);

#endif
