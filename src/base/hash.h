/* A hash of bytes (64-bit FNV-1a). It is the same in every process and every release, because it
 * names stored files. It does not resist an attacker. */
#ifndef CLBI_BASE_HASH_H
#define CLBI_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#define CLBI_HASH_START UINT64_C(0xcbf29ce484222325)

/* Mixes `data` into `state`, which is CLBI_HASH_START or the result of an earlier call. */
uint64_t clbi_hash(uint64_t state, const void *data, size_t bytes);

/* The hash of the item at some index, for finding the items that are alike. */
typedef struct clbi_hashed {
    uint64_t hash;
    size_t index;
} clbi_hashed;

/* Brings equal hashes together: it sorts by hash, and then by index. */
void clbi_hashed_group(clbi_hashed *items, size_t count);

/* Where the group that starts at `first` ends. */
size_t clbi_hashed_group_end(const clbi_hashed *items, size_t count, size_t first);

#endif
