/* An index of the items of an array by their hashes, for finding one that equals a new item. */
#ifndef CLBI_BASE_HASH_INDEX_H
#define CLBI_BASE_HASH_INDEX_H

#include "base/error.h"

/* Start from {0}. Items are numbered from 0, in the order in which they were added. */
typedef struct clbi_hash_index {
    size_t count, capacity;
    struct clbi_hash_item *items;
    size_t nbuckets;
    int *buckets;
} clbi_hash_index;

void clbi_hash_index_destroy(clbi_hash_index *index);

clb_status clbi_hash_index_add(clbi_hash_index *index, uint64_t hash);

/* The next item with this hash after item `previous`, or the first if that is -1; -1 at the end. */
int clbi_hash_index_next(const clbi_hash_index *index, uint64_t hash, int previous);

#endif
