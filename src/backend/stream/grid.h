/* Grids: a stage's index space cut into blocks.
 *
 * The blocks that share one piece of the output make a tile. An element-wise tile has one block; in
 * a reduction that is cut along a reduced dimension it has several, whose partial results must be
 * combined. Blocks are numbered tile by tile, in the memory order of the first operand. */
#ifndef CLBI_BACKEND_STREAM_GRID_H
#define CLBI_BACKEND_STREAM_GRID_H

#include "backend/stream/piece.h"

typedef struct clbi_grid {
    const clbi_stage *stage;
    int64_t block[CLBI_MAX_RANK]; /* the sizes of a block that no edge cuts short */
    int order[CLBI_MAX_RANK];     /* the dimensions, from the one that advances fastest */
    int64_t nblocks;
    int64_t tile_blocks;
} clbi_grid;

/* Cuts until a block's packed operands fit `max_bytes` and there are `min_blocks`, if there can be.
 * It fails if not even one element of each operand fits. */
clb_status clbi_grid_make(clbi_grid *grid, const clbi_stage *stage, int64_t max_bytes,
                          int64_t min_blocks);

/* Block 0 is as large as any. */
void clbi_grid_box(clbi_block_box *box, const clbi_grid *grid, int64_t block);

/* Whether every block has the same piece of this operand. */
bool clbi_grid_is_stretched(const clbi_grid *grid, size_t operand);

/* The dtype in which a block yields this operand: partial results stay in the accumulating one. */
clb_dtype clbi_grid_dtype(const clbi_grid *grid, size_t operand);

/* The size of this operand's largest packed piece, in that dtype; 0 for a position. */
size_t clbi_grid_bytes(const clbi_grid *grid, size_t operand);

/* Each of `nranks` takes a run of blocks, from its own start up to that of the next rank. */
int64_t clbi_grid_share_start(const clbi_grid *grid, size_t rank, size_t nranks);

/* The rank that has the first block of a tile, and stores the tile. */
size_t clbi_grid_owner(const clbi_grid *grid, int64_t tile, size_t nranks);

#endif
