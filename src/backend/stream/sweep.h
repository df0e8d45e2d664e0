/* A sweep: one run of one stage, block by block. */
#ifndef CLBI_BACKEND_STREAM_SWEEP_H
#define CLBI_BACKEND_STREAM_SWEEP_H

#include "backend/stream/grid.h"
#include "backend/stream/store.h"
#include "backend/stream/stream.h"
#include "base/thread.h"

typedef struct clbi_sweep {
    clbi_stream *stream;
    const clbi_stage *stage;
    const clbi_binding *operands;
    const clbi_bits *numbers;
    clbi_grid grid;
    uint64_t subject; /* see clbi_vote */

    clbi_lock lock; /* guards the rest */
    clbi_condition advanced;
    int64_t next; /* the first block of this rank's share that no lane has taken */
    int64_t end;
    int64_t done;
    clb_status status; /* the first failure */
    clbi_saved_error error;
    struct clbi_partial *waiting;
} clbi_sweep;

clb_status clbi_sweep_run(clbi_stream *stream, const clbi_stage *stage,
                          const clbi_binding *operands, const clbi_bits *numbers);

static inline clbi_store *clbi_sweep_store(const clbi_sweep *sweep, size_t operand)
{
    return (clbi_store *)sweep->operands[operand].buffer;
}

/* The piece of an output that a tile covers. */
static inline clbi_piece clbi_sweep_tile(const clbi_sweep *sweep, size_t operand, int64_t tile)
{
    clbi_block_box box;
    clbi_grid_box(&box, &sweep->grid, tile * sweep->grid.tile_blocks);
    clbi_piece piece;
    clbi_piece_make(&piece, NULL, &box, &sweep->stage->operands[operand],
                    sweep->operands[operand].offset);
    return piece;
}

#endif
