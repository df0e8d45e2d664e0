/* Copying pieces out of stores and into them, a run of adjacent elements at a time. */
#include "backend/stream/packing.h"

#include "base/arithmetic.h"

#include <string.h>

void *clbi_store_find_packed(const clbi_store *store, const clbi_piece *piece)
{
    const bool packed = store->memory && piece->rank == 1 && piece->stride[0] == 1;
    return packed ? store->memory + piece->first * piece->element_bytes : NULL;
}

/* A walk over the runs of a piece. Positions and lengths are in bytes. */
typedef struct walk {
    const clbi_piece *piece;
    int outer; /* the first dimension that is no part of a run */
    size_t length;
    int64_t at;
    int64_t index[CLBI_MAX_RANK];
} walk;

static walk first_run(const clbi_piece *piece)
{
    return (walk){.piece = piece,
                  .outer = clbi_piece_first_outer(piece),
                  .length = (size_t)clbi_piece_run_bytes(piece),
                  .at = piece->first * piece->element_bytes};
}

static bool next_run(walk *run)
{
    const clbi_piece *piece = run->piece;
    for (int d = run->outer; d < piece->rank; d++) {
        const int64_t stride_bytes = piece->stride[d] * piece->element_bytes;
        if (++run->index[d] < piece->size[d]) {
            run->at += stride_bytes;
            return true;
        }
        run->index[d] = 0;
        run->at -= stride_bytes * (piece->size[d] - 1);
    }
    return false;
}

/* The bytes from the start of this run to the end of the first `rank` dimensions. */
static int64_t bytes_ahead(const walk *run, int rank)
{
    const clbi_piece *piece = run->piece;
    int64_t ahead = (int64_t)run->length;
    for (int d = run->outer; d < rank; d++)
        ahead += piece->stride[d] * piece->element_bytes * (piece->size[d] - 1 - run->index[d]);
    return ahead;
}

/* Reads short runs of a file several at a time, with the gaps between them. */
static clb_status read_in_windows(char *packed, clbi_store *store, walk *run, int joined_rank)
{
    char window[CLBI_WINDOW_BYTES];
    int64_t start = 0;
    int64_t end = 0;
    do {
        if (run->at < start || run->at + (int64_t)run->length > end) {
            start = run->at;
            end = start + clbi_min(bytes_ahead(run, joined_rank), CLBI_WINDOW_BYTES);
            CLB_TRY(
                clbi_store_read(NULL, window, &store->base, (size_t)start, (size_t)(end - start)));
        }
        memcpy(packed, window + (run->at - start), run->length);
        packed += run->length;
    } while (next_run(run));
    return CLB_OK;
}

clb_status clbi_store_gather(void *packed, clbi_store *store, const clbi_piece *piece)
{
    walk run = first_run(piece);
    const int joined_rank = clbi_piece_joined_rank(piece);
    if (!store->memory && joined_rank > run.outer)
        return read_in_windows(packed, store, &run, joined_rank);
    char *to = packed;
    do {
        CLB_TRY(clbi_store_read(NULL, to, &store->base, (size_t)run.at, run.length));
        to += run.length;
    } while (next_run(&run));
    return CLB_OK;
}

clb_status clbi_store_scatter(clbi_store *store, const clbi_piece *piece, const void *packed)
{
    walk run = first_run(piece);
    const char *from = packed;
    do {
        CLB_TRY(clbi_store_write(NULL, &store->base, (size_t)run.at, from, run.length));
        from += run.length;
    } while (next_run(&run));
    return CLB_OK;
}
