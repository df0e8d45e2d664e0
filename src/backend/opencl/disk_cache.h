/* A store of bytes by key, shared by the user's processes. It is disposable: whatever goes wrong
 * is a miss, and leaves the error message alone. */
#ifndef CLBI_BACKEND_OPENCL_DISK_CACHE_H
#define CLBI_BACKEND_OPENCL_DISK_CACHE_H

#include "base/error.h"

/* The bound that CLB_CACHE sets; 0 if the cache is off. */
clb_status clbi_disk_cache_limit(uint64_t *max_bytes);

/* What was stored under `key`, for the caller to free; or NULL. */
unsigned char *clbi_disk_cache_load(size_t *bytes, const char *key);

/* Also removes the entries longest unused, to stay within `max_bytes`. False if it cannot store. */
bool clbi_disk_cache_store(const char *key, const void *data, size_t bytes, uint64_t max_bytes);

#endif
