/* An arena: many small allocations that are freed together. Start from {0}. */
#ifndef CLBI_BASE_ARENA_H
#define CLBI_BASE_ARENA_H

#include "base/error.h"

typedef struct clbi_arena {
    struct clbi_arena_block *newest;
    size_t free_bytes;  /* at the start of the newest block */
    size_t total_bytes; /* of all the blocks */
} clbi_arena;

/* Sets the pointer that `pointer_address` points to, to zeroed memory for `count` items. It fails
 * with CLB_ERROR_LIMIT if the arena would pass CLBI_MAX_ARENA_BYTES. */
clb_status clbi_arena_take(void *pointer_address, clbi_arena *arena, size_t count, size_t size);

#define CLBI_TAKE(pointer, arena, count)                                                           \
    clbi_arena_take(&(pointer), arena, count, sizeof *(pointer))

void clbi_arena_destroy(clbi_arena *arena);

#endif
