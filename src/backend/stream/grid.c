/* Choosing the blocks' shape, and finding a block by its number.
 *
 * The shape starts as the whole index space. Each round halves the dimension that makes it cheapest
 * to read and write the pieces of all blocks, as if every operand were in a file. This one rule
 * cuts a plain array along its slowest dimension, keeps a few columns together, and cuts a
 * transpose or an outer product into squares. */
#include "backend/stream/grid.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "shape/layout.h"

#include <inttypes.h>

/* Small operands can broadcast to hours of work. As a single block, that work could be neither
 * shared between devices nor cancelled, so a block's points are limited as well as its bytes. */
enum { MAX_POINTS_PER_BYTE = 64 };

static void count_blocks(clbi_grid *grid)
{
    const clbi_stage *stage = grid->stage;
    grid->nblocks = grid->group_blocks = 1;
    for (int d = 0; d < stage->rank; d++) {
        const int64_t along = clbi_ceil_div(stage->size[d], grid->block[d]);
        grid->nblocks *= along;
        if (clbi_dims_has(stage->inner, d))
            grid->group_blocks *= along;
    }
}

static void order_dimensions(clbi_grid *grid)
{
    const clbi_stage *stage = grid->stage;
    const size_t noperands = stage->noperands;
    const int64_t *strides[CLBI_MAX_STAGE_OPERANDS];
    for (size_t i = 0; i < noperands; i++)
        strides[i] = stage->operands[i].stride;
    int in_memory[CLBI_MAX_RANK];
    clbi_memory_order(in_memory, stage->rank, stage->size, noperands, strides);
    int count = 0;
    for (int i = 0; i < stage->rank; i++)
        if (clbi_dims_has(stage->inner, in_memory[i]))
            grid->order[count++] = in_memory[i];
    for (int i = 0; i < stage->rank; i++)
        if (!clbi_dims_has(stage->inner, in_memory[i]))
            grid->order[count++] = in_memory[i];
}

static clbi_piece largest_piece(const clbi_grid *grid, size_t operand)
{
    clbi_box box;
    clbi_grid_box(&box, grid, 0);
    return clbi_piece_of(NULL, &box, &grid->stage->operands[operand], 0);
}

/* These are doubles, because an integer sum over the operands of an uncut stage could overflow. */
typedef struct block_cost {
    double points;  /* of one block */
    double bytes;   /* of one block's packed pieces */
    double traffic; /* the cost of reading and writing all the blocks */
} block_cost;

static block_cost estimate(const clbi_grid *grid)
{
    const clbi_stage *stage = grid->stage;
    block_cost result = {.points = 1};
    for (int d = 0; d < stage->rank; d++)
        result.points *= (double)grid->block[d];
    for (size_t i = 0; i < stage->noperands; i++) {
        if (clbi_access_is_position(&stage->operands[i]))
            continue;
        const clbi_piece piece = largest_piece(grid, i);
        result.bytes += (double)piece.count * (double)piece.element_bytes;
        result.traffic +=
            i < stage->ninputs ? clbi_piece_read_cost(&piece) : clbi_piece_write_cost(&piece);
    }
    result.traffic *= (double)grid->nblocks;
    return result;
}

/* Halves the block along the cheapest dimension. Returns false if it is down to one point. */
static bool halve(clbi_grid *grid)
{
    const clbi_grid before = *grid;
    double least = -1;
    for (int i = before.stage->rank - 1; i >= 0; i--) {
        const int d = before.order[i];
        if (before.block[d] == 1)
            continue;
        clbi_grid trial = before;
        trial.block[d] = clbi_ceil_div(before.block[d], 2);
        count_blocks(&trial);
        const double traffic = estimate(&trial).traffic;
        if (least < 0 || traffic < least) {
            least = traffic;
            *grid = trial;
        }
    }
    return least >= 0;
}

clb_status clbi_grid_make(clbi_grid *grid, const clbi_stage *stage, int64_t max_bytes,
                          int64_t min_blocks)
{
    *grid = (clbi_grid){.stage = stage, .nblocks = 1, .group_blocks = 1};
    for (int d = 0; d < stage->rank; d++)
        grid->block[d] = stage->size[d];
    order_dimensions(grid);
    const double max_points = (double)max_bytes * MAX_POINTS_PER_BYTE;
    block_cost block = estimate(grid);
    while ((block.bytes > (double)max_bytes || block.points > max_points ||
            grid->nblocks < min_blocks) &&
           halve(grid))
        block = estimate(grid);
    if (block.bytes > (double)max_bytes)
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY,
                         "cannot split the work: one element of each operand takes %.0f bytes, but "
                         "the memory budget leaves %" PRId64 " for a block",
                         block.bytes, max_bytes);
    return CLB_OK;
}

void clbi_grid_box(clbi_box *box, const clbi_grid *grid, int64_t block)
{
    const clbi_stage *stage = grid->stage;
    *box = (clbi_box){.rank = stage->rank};
    for (int i = 0; i < stage->rank; i++) {
        const int d = grid->order[i];
        const int64_t along = clbi_ceil_div(stage->size[d], grid->block[d]);
        box->start[d] = block % along * grid->block[d];
        box->size[d] = clbi_min(grid->block[d], stage->size[d] - box->start[d]);
        block /= along;
    }
}

bool clbi_grid_is_invariant(const clbi_grid *grid, size_t operand)
{
    const clbi_stage *stage = grid->stage;
    for (int d = 0; d < stage->rank; d++)
        if (grid->block[d] < stage->size[d] && stage->operands[operand].stride[d] != 0)
            return false;
    return true;
}

size_t clbi_grid_bytes(const clbi_grid *grid, size_t operand)
{
    if (clbi_access_is_position(&grid->stage->operands[operand]))
        return 0;
    const clbi_piece piece = largest_piece(grid, operand);
    return clbi_piece_bytes(&piece);
}

int64_t clbi_grid_share_start(const clbi_grid *grid, size_t process, size_t nprocesses)
{
    const int64_t each = grid->nblocks / (int64_t)nprocesses;
    return (int64_t)process * each +
           clbi_min((int64_t)process, grid->nblocks % (int64_t)nprocesses);
}

size_t clbi_grid_owner(const clbi_grid *grid, int64_t group, size_t nprocesses)
{
    const int64_t block = group * grid->group_blocks;
    const int64_t each = grid->nblocks / (int64_t)nprocesses;
    const int64_t longer = grid->nblocks % (int64_t)nprocesses;
    return (size_t)(block < longer * (each + 1) ? block / (each + 1) : (block - longer) / each);
}
