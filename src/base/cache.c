/* A chained hash table. Eviction looks at every entry, which is cheap beside making one. */
#include "base/cache.h"

#include "base/hash.h"
#include "base/memory.h"

#include <string.h>

/* A call looks up its program here, so the key is first folded into one word, a word at a time. */
static clbi_cache_entry **bucket_of(clbi_cache *cache, const void *key, size_t bytes)
{
    uint64_t folded = bytes;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= bytes; at += sizeof word) {
        memcpy(&word, (const char *)key + at, sizeof word);
        folded = folded * 31 + word;
    }
    uint64_t hash = clbi_hash(CLBI_HASH_START, &folded, sizeof folded);
    hash = clbi_hash(hash, (const char *)key + at, bytes - at);
    return &cache->buckets[hash % CLBI_CACHE_BUCKETS];
}

clbi_cache_entry *clbi_cache_find(clbi_cache *cache, const void *key, size_t bytes)
{
    clbi_cache_entry *entry = *bucket_of(cache, key, bytes);
    while (entry && (entry->key_bytes != bytes || memcmp(entry->key, key, bytes) != 0))
        entry = entry->next;
    if (entry)
        entry->last_use = ++cache->clock;
    return entry;
}

clb_status clbi_cache_add(clbi_cache *cache, clbi_cache_entry *entry, const void *key, size_t bytes)
{
    entry->key = clbi_duplicate(key, bytes, 1);
    if (!entry->key)
        return CLB_ERROR_NO_MEMORY;
    clbi_cache_entry **bucket = bucket_of(cache, key, bytes);
    entry->key_bytes = bytes;
    entry->last_use = ++cache->clock;
    entry->next = *bucket;
    *bucket = entry;
    cache->count++;
    return CLB_OK;
}

clbi_cache_entry *clbi_cache_evict(clbi_cache *cache, size_t limit)
{
    clbi_cache_entry **oldest = NULL;
    for (size_t i = 0; i < CLBI_CACHE_BUCKETS && cache->count > limit; i++)
        for (clbi_cache_entry **link = &cache->buckets[i]; *link; link = &(*link)->next)
            if ((*link)->users == 0 && (!oldest || (*link)->last_use < (*oldest)->last_use))
                oldest = link;
    if (!oldest)
        return NULL;
    clbi_cache_entry *entry = *oldest;
    *oldest = entry->next;
    cache->count--;
    clbi_free(entry->key);
    entry->key = NULL;
    return entry;
}
