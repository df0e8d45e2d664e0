/* A chained hash table that grows with its items. */
#include "graph/twins.h"

#include "base/memory.h"

/* Links hold an item's number plus 1, so that zeroed memory is empty. */
typedef struct clbi_twin {
    uint64_t hash;
    int link;
} clbi_twin;

void clbi_twins_destroy(clbi_twins *twins)
{
    clbi_free(twins->items);
    clbi_free(twins->buckets);
}

static void insert(clbi_twins *twins, size_t item)
{
    int *bucket = &twins->buckets[twins->items[item].hash % twins->nbuckets];
    twins->items[item].link = *bucket;
    *bucket = (int)item + 1;
}

clb_status clbi_twins_add(clbi_twins *twins, uint64_t hash)
{
    CLB_TRY(CLBI_RESERVE(twins->items, twins->capacity, twins->count + 1));
    if (twins->count == twins->nbuckets) {
        int *buckets = clbi_alloc(4 * twins->nbuckets + 31, sizeof *buckets);
        if (!buckets)
            return CLB_ERROR_NO_MEMORY;
        clbi_free(twins->buckets);
        twins->buckets = buckets;
        twins->nbuckets = 4 * twins->nbuckets + 31;
        for (size_t item = 0; item < twins->count; item++)
            insert(twins, item);
    }
    twins->items[twins->count].hash = hash;
    insert(twins, twins->count++);
    return CLB_OK;
}

int clbi_twins_next(const clbi_twins *twins, uint64_t hash, int previous)
{
    if (twins->count == 0)
        return -1;
    int link = previous < 0 ? twins->buckets[hash % twins->nbuckets] : twins->items[previous].link;
    while (link != 0 && twins->items[link - 1].hash != hash)
        link = twins->items[link - 1].link;
    return link - 1;
}
