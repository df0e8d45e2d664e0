/* Finding the piece of an operand that a block touches, and the cost of moving it. */
#include "backend/stream/piece.h"

#include "base/arithmetic.h"

/* Lists the dimensions along which the operand moves, from the shortest stride to the longest. */
static int sort_moving(int *order, const clbi_box *box, const int64_t *stride)
{
    int count = 0;
    for (int d = 0; d < box->rank; d++) {
        if (box->size[d] == 1 || stride[d] == 0)
            continue;
        int at = count++;
        for (; at > 0 && clbi_magnitude(stride[order[at - 1]]) >= clbi_magnitude(stride[d]); at--)
            order[at] = order[at - 1];
        order[at] = d;
    }
    return count;
}

static void add_dimension(clbi_piece *piece, int64_t size, int64_t stride)
{
    const int64_t last = piece->rank - 1;
    if (last >= 0 && piece->size[last] * piece->stride[last] == stride) {
        piece->size[last] *= size;
    } else {
        piece->size[piece->rank] = size;
        piece->stride[piece->rank++] = stride;
    }
    piece->count *= size;
}

clbi_piece clbi_piece_of(clbi_access *packed, const clbi_box *box, const clbi_access *access,
                         int64_t offset)
{
    clbi_piece piece = {.element_bytes = (int64_t)clb_dtype_size(access->dtype),
                        .count = 1,
                        .first = offset + clbi_box_offset(box, access->stride)};
    clbi_access dense = {.slot = access->slot, .dtype = access->dtype, .step = access->step};
    int order[CLBI_MAX_RANK];
    const int moving = sort_moving(order, box, access->stride);
    for (int i = 0; i < moving; i++) {
        const int d = order[i];
        const int64_t stride = access->stride[d];
        dense.stride[d] = stride > 0 ? piece.count : -piece.count;
        if (stride < 0) {
            piece.first += (box->size[d] - 1) * stride;
            dense.offset += (box->size[d] - 1) * piece.count;
        }
        add_dimension(&piece, box->size[d], stride > 0 ? stride : -stride);
    }
    if (moving == 0)
        add_dimension(&piece, 1, 1);
    if (packed)
        *packed = dense;
    return piece;
}

int64_t clbi_piece_run_bytes(const clbi_piece *piece)
{
    return piece->element_bytes * (clbi_piece_first_outer(piece) ? piece->size[0] : 1);
}

/* The bytes from the first element to the end of the last, over the first `rank` dimensions. */
static int64_t span_bytes(const clbi_piece *piece, int rank)
{
    int64_t span = 1;
    for (int d = 0; d < rank; d++)
        span += piece->stride[d] * (piece->size[d] - 1);
    return span * piece->element_bytes;
}

int clbi_piece_joined_rank(const clbi_piece *piece)
{
    int rank = clbi_piece_first_outer(piece);
    if (clbi_piece_run_bytes(piece) >= CLBI_CALL_COST_BYTES)
        return rank;
    for (; rank < piece->rank; rank++) {
        const int64_t gap = piece->stride[rank] * piece->element_bytes - span_bytes(piece, rank);
        if (gap > CLBI_CALL_COST_BYTES)
            break;
    }
    return rank;
}

/* The cost of moving the piece in spans that each cover its first `rank` dimensions. */
static double cost_in_spans(const clbi_piece *piece, int rank)
{
    const int64_t bytes = span_bytes(piece, rank);
    const bool has_gaps = rank > clbi_piece_first_outer(piece);
    const int64_t calls = has_gaps ? clbi_ceil_div(bytes, CLBI_WINDOW_BYTES) : 1;
    double cost = (double)bytes + (double)calls * CLBI_CALL_COST_BYTES;
    for (int d = rank; d < piece->rank; d++)
        cost *= (double)piece->size[d];
    return cost;
}

double clbi_piece_read_cost(const clbi_piece *piece)
{
    return cost_in_spans(piece, clbi_piece_joined_rank(piece));
}

double clbi_piece_write_cost(const clbi_piece *piece)
{
    return cost_in_spans(piece, clbi_piece_first_outer(piece));
}
