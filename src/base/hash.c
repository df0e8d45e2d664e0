/* FNV-1a. */
#include "base/hash.h"

#include <stdlib.h>

uint64_t clbi_hash(uint64_t state, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        state = (state ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return state;
}

static int compare_hashes(const void *a, const void *b)
{
    const clbi_hashed *x = a, *y = b;
    if (x->hash != y->hash)
        return x->hash < y->hash ? -1 : 1;
    return (x->index > y->index) - (x->index < y->index);
}

void clbi_hashed_group(clbi_hashed *items, size_t count)
{
    qsort(items, count, sizeof *items, compare_hashes);
}

size_t clbi_hashed_group_end(const clbi_hashed *items, size_t count, size_t first)
{
    size_t end = first;
    while (end < count && items[end].hash == items[first].hash)
        end++;
    return end;
}
