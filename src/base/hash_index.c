/* A chained hash table that grows with its items. */
#include "base/hash_index.h"

#include "base/memory.h"

/* Links hold an item's number plus 1, so that zeroed memory is empty. */
typedef struct clbi_hash_item {
    uint64_t hash;
    int link;
} clbi_hash_item;

void clbi_hash_index_destroy(clbi_hash_index *index)
{
    clbi_free(index->items);
    clbi_free(index->buckets);
}

static void insert(clbi_hash_index *index, size_t item)
{
    int *bucket = &index->buckets[index->items[item].hash % index->nbuckets];
    index->items[item].link = *bucket;
    *bucket = (int)item + 1;
}

clb_status clbi_hash_index_add(clbi_hash_index *index, uint64_t hash)
{
    CLB_TRY(CLBI_RESERVE(index->items, index->capacity, index->count + 1));
    if (index->count == index->nbuckets) {
        int *buckets = clbi_alloc(4 * index->nbuckets + 31, sizeof *buckets);
        if (!buckets)
            return CLB_ERROR_NO_MEMORY;
        clbi_free(index->buckets);
        index->buckets = buckets;
        index->nbuckets = 4 * index->nbuckets + 31;
        for (size_t item = 0; item < index->count; item++)
            insert(index, item);
    }
    index->items[index->count].hash = hash;
    insert(index, index->count++);
    return CLB_OK;
}

int clbi_hash_index_next(const clbi_hash_index *index, uint64_t hash, int previous)
{
    if (index->count == 0)
        return -1;
    int link = previous < 0 ? index->buckets[hash % index->nbuckets] : index->items[previous].link;
    while (link != 0 && index->items[link - 1].hash != hash)
        link = index->items[link - 1].link;
    return link - 1;
}
