/* An index of the items of an array by their hashes, for finding one that equals a new item. */
#ifndef CLBI_GRAPH_TWINS_H
#define CLBI_GRAPH_TWINS_H

#include "base/error.h"

/* Start from {0}. Items are numbered from 0, in the order in which they were added. */
typedef struct clbi_twins {
    size_t count, capacity;
    struct clbi_twin *items;
    size_t nbuckets;
    int *buckets;
} clbi_twins;

void clbi_twins_destroy(clbi_twins *twins);

clb_status clbi_twins_add(clbi_twins *twins, uint64_t hash);

/* The next item with this hash after item `previous`, or the first if that is -1; -1 at the end. */
int clbi_twins_next(const clbi_twins *twins, uint64_t hash, int previous);

#endif
