/* Grids: a stage's index space cut into blocks.
 *
 * The blocks that share one piece of the output form a group. An element-wise stage has one block
 * in each group. In a reduction that is cut along a reduced dimension a group has several, whose
 * partial results must be combined. Blocks are numbered group by group, in the memory order of the
 * first operand. */
#ifndef CLBI_BACKEND_STREAM_GRID_H
#define CLBI_BACKEND_STREAM_GRID_H

#include "backend/stream/piece.h"

typedef struct clbi_grid {
    const clbi_stage *stage;
    int64_t block[CLBI_MAX_RANK]; /* the sizes of a block that no edge cuts short */
    int order[CLBI_MAX_RANK];     /* the dimensions, from the one that advances fastest */
    int64_t nblocks;
    int64_t group_blocks; /* the number of blocks in each group */
} clbi_grid;

/* Cuts the stage until a block's packed operands fit in `max_bytes`, and until there are at least
 * `min_blocks` blocks if the stage has that many points. It fails if not even one element of each
 * operand fits. */
clb_status clbi_grid_make(clbi_grid *grid, const clbi_stage *stage, int64_t max_bytes,
                          int64_t min_blocks);

/* Finds a block by its number. No block is larger than block 0. */
void clbi_grid_box(clbi_box *box, const clbi_grid *grid, int64_t block);

/* Whether every block has the same piece of this operand. */
bool clbi_grid_is_invariant(const clbi_grid *grid, size_t operand);

/* The size of this operand's largest packed piece; 0 for a position. */
size_t clbi_grid_bytes(const clbi_grid *grid, size_t operand);

/* The first block of a process's share, which ends where the next process's share starts. */
int64_t clbi_grid_share_start(const clbi_grid *grid, size_t process, size_t nprocesses);

/* The process that stores a group's result, which is the one that runs its first block. */
size_t clbi_grid_owner(const clbi_grid *grid, int64_t group, size_t nprocesses);

#endif
