/* An arena is a list of blocks that grow in size. */
#include "base/arena.h"

#include "base/limits.h"
#include "base/memory.h"

#include <string.h>

enum { SMALLEST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20 };

typedef struct clbi_arena_block {
    struct clbi_arena_block *older;
    uint64_t words[];
} block;

static clb_status refuse(void)
{
    return CLBI_FAIL(CLB_ERROR_LIMIT,
                     "the text, or the lists and strings that it builds, need more than the limit "
                     "of %d MiB",
                     CLBI_MAX_ARENA_BYTES >> 20);
}

static clb_status grow(clbi_arena *arena, size_t needed)
{
    size_t bytes = SMALLEST_BLOCK + arena->total_bytes;
    bytes = bytes < LARGEST_BLOCK ? bytes : LARGEST_BLOCK;
    bytes = bytes < needed ? needed : bytes;
    if (arena->total_bytes + bytes > CLBI_MAX_ARENA_BYTES)
        return refuse();
    block *fresh = clbi_alloc(1, sizeof *fresh + bytes);
    if (!fresh)
        return CLB_ERROR_NO_MEMORY;
    fresh->older = arena->newest;
    *arena = (clbi_arena){fresh, bytes, arena->total_bytes + bytes};
    return CLB_OK;
}

clb_status clbi_arena_take(void *pointer_address, clbi_arena *arena, size_t count, size_t size)
{
    if (count > CLBI_MAX_ARENA_BYTES / size)
        return refuse();
    const size_t bytes = (count * size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
    if (!arena->newest || bytes > arena->free_bytes)
        CLB_TRY(grow(arena, bytes));
    arena->free_bytes -= bytes;
    const void *memory = &arena->newest->words[arena->free_bytes / sizeof(uint64_t)];
    memcpy(pointer_address, &memory, sizeof memory);
    return CLB_OK;
}

void clbi_arena_destroy(clbi_arena *arena)
{
    while (arena->newest) {
        block *older = arena->newest->older;
        clbi_free(arena->newest);
        arena->newest = older;
    }
    *arena = (clbi_arena){0};
}
