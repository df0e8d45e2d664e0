/* Making, reading and writing stores. */
#include "backend/store.h"

#include "base/memory.h"

#include <string.h>

clbi_store *clbi_store_create(size_t bytes)
{
    clbi_store *store = clbi_alloc(1, sizeof *store);
    if (store) {
        atomic_init(&store->base.references, 1);
        store->base.bytes = bytes;
        store->base.space = store;
    }
    return store;
}

static clb_status take_memory(clbi_store *store, clb_context_stats *stats)
{
    store->memory = clbi_alloc(store->base.bytes, 1);
    if (!store->memory)
        return CLB_ERROR_NO_MEMORY;
    store->owns_memory = true;
    stats->bytes_in_use += store->base.bytes;
    if (stats->peak_bytes < stats->bytes_in_use)
        stats->peak_bytes = stats->bytes_in_use;
    return CLB_OK;
}

clb_status clbi_store_allocate(clbi_buffer **out, clbi_backend *backend, size_t bytes, bool in_file)
{
    *out = NULL;
    clbi_store *store = clbi_store_create(bytes);
    if (!store)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status =
        in_file ? clbi_random_scratch(&store->file, bytes) : take_memory(store, &backend->stats);
    backend->stats.buffers_allocated += status == CLB_OK;
    if (status == CLB_OK)
        *out = &store->base;
    else
        clbi_free(store);
    return status;
}

void clbi_store_release(clbi_backend *backend, clbi_buffer *buffer)
{
    clbi_store *store = (clbi_store *)buffer;
    if (store->owns_memory) {
        backend->stats.bytes_in_use -= buffer->bytes;
        clbi_free(store->memory);
    }
    clbi_random_close(store->file);
    clbi_free(store);
}

clb_status clbi_store_wrap_host(clbi_buffer **out, clbi_backend *backend, void *data, size_t bytes,
                                bool read_only)
{
    clbi_store *store = clbi_store_create(bytes);
    if (!store)
        return CLB_ERROR_NO_MEMORY;
    store->memory = data;
    store->base.read_only = read_only;
    clbi_buffer_locate_in_host(&store->base, backend, data);
    *out = &store->base;
    return CLB_OK;
}

clb_status clbi_store_read(clbi_backend *backend, void *data, clbi_buffer *buffer, size_t at,
                           size_t bytes)
{
    (void)backend;
    const clbi_store *store = (clbi_store *)buffer;
    if (store->memory) {
        memmove(data, store->memory + at, bytes);
        return CLB_OK;
    }
    CLB_TRY(clbi_random_read(data, bytes, store->file, store->file_offset + at));
    if (store->swap_bytes > 1)
        clbi_swap_bytes(data, bytes, store->swap_bytes);
    return CLB_OK;
}

clb_status clbi_store_write(clbi_backend *backend, clbi_buffer *buffer, size_t at, const void *data,
                            size_t bytes)
{
    (void)backend;
    const clbi_store *store = (clbi_store *)buffer;
    if (!store->memory)
        return clbi_random_write(store->file, store->file_offset + at, data, bytes);
    memmove(store->memory + at, data, bytes);
    return CLB_OK;
}
