/* Pieces: the part of one operand that one block touches, and its packed form on a device.
 *
 * A packed piece has no gaps and repeats nothing, but keeps the order and the direction that the
 * operand has in memory. So the host only ever copies runs forwards, and the device transposes. */
#ifndef CLBI_BACKEND_STREAM_PIECE_H
#define CLBI_BACKEND_STREAM_PIECE_H

#include "schedule/stage.h"
#include "shape/box.h"

/* It has no padding and its unused dimensions are 0, so that pieces can be compared as bytes. */
typedef struct clbi_piece {
    int64_t element_bytes;
    int64_t count;
    int64_t first; /* the lowest element offset in the operand's buffer */
    int64_t rank;  /* at least 1; the fastest dimension comes first, and neighbours are merged */
    int64_t size[CLBI_MAX_RANK];
    int64_t stride[CLBI_MAX_RANK]; /* positive */
} clbi_piece;

/* Finds the piece of an operand that `box` touches. `offset` is that of the stage's first element.
 * If `packed` is not NULL, it gets the strides and the offset that reach the packed piece. */
clbi_piece clbi_piece_of(clbi_access *packed, const clbi_box *box, const clbi_access *access,
                         int64_t offset);

static inline size_t clbi_piece_bytes(const clbi_piece *piece)
{
    return (size_t)(piece->count * piece->element_bytes);
}

/* Note: how a piece moves to and from a file.
 *
 * A run is a stretch of elements that are adjacent in the operand's buffer. Each run is written by
 * a system call of its own, because the gaps between runs may belong to other blocks. Gaps are safe
 * to read, so runs shorter than the cost of a call are read together, a window at a time. */
enum {
    CLBI_CALL_COST_BYTES = 4096, /* a system call takes about as long as copying this much */
    CLBI_WINDOW_BYTES = 32768
};

/* The length of each run. */
int64_t clbi_piece_run_bytes(const clbi_piece *piece);

/* The first dimension that leads from one run to the next: 1 if dimension 0 is contiguous, or else
 * 0, since each element is then a run. */
static inline int clbi_piece_first_outer(const clbi_piece *piece)
{
    return piece->stride[0] == 1;
}

/* How many of the piece's first dimensions a read covers together with their gaps. */
int clbi_piece_joined_rank(const clbi_piece *piece);

/* The cost of the system calls and of the bytes that they move, counted in bytes. */
double clbi_piece_read_cost(const clbi_piece *piece);
double clbi_piece_write_cost(const clbi_piece *piece);

#endif
