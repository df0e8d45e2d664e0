/* A cache of entries that are found by a key of bytes, and that go in the order of their last use.
 *
 * It owns no values and has no lock. An entry is the first member of its user's own struct. */
#ifndef CLBI_BASE_CACHE_H
#define CLBI_BASE_CACHE_H

#include "base/error.h"

typedef struct clbi_cache_entry {
    size_t users; /* it stays while this is not 0; the cache's user keeps the count */
    struct clbi_cache_entry *next; /* in its bucket */
    uint64_t last_use;
    size_t key_bytes;
    void *key;
} clbi_cache_entry;

enum { CLBI_CACHE_BUCKETS = 512 };

/* Start from {0}. */
typedef struct clbi_cache {
    size_t count;
    uint64_t clock;
    clbi_cache_entry *buckets[CLBI_CACHE_BUCKETS];
} clbi_cache;

/* NULL on a miss. A hit counts as a use. */
clbi_cache_entry *clbi_cache_find(clbi_cache *cache, const void *key, size_t bytes);

/* Copies the key. After a failure the entry is not in the cache. */
clb_status clbi_cache_add(clbi_cache *cache, clbi_cache_entry *entry, const void *key,
                          size_t bytes);

/* If there are more than `limit` entries, takes out the one without users that has been unused the
 * longest, for the caller to destroy. NULL if there is none to take. */
clbi_cache_entry *clbi_cache_evict(clbi_cache *cache, size_t limit);

#endif
