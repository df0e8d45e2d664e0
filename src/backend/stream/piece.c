/* From a box and an operand's strides to a piece. */
#include "backend/stream/piece.h"

#include "base/arithmetic.h"

int64_t clbi_block_offset(const clbi_block_box *box, const clbi_access *access, int64_t offset)
{
    for (int d = 0; d < box->rank; d++)
        offset += box->start[d] * access->stride[d];
    return offset;
}

/* Lists the dimensions along which the operand moves, from the shortest stride to the longest. */
static int sort_moving(int *order, const clbi_block_box *box, const int64_t *stride)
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

void clbi_piece_make(clbi_piece *piece, clbi_access *packed, const clbi_block_box *box,
                     const clbi_access *access, int64_t offset)
{
    *piece = (clbi_piece){.element_bytes = (int64_t)clb_dtype_size(access->dtype),
                          .count = 1,
                          .first = clbi_block_offset(box, access, offset)};
    clbi_access dense = {.dtype = access->dtype, .step = access->step};
    int order[CLBI_MAX_RANK];
    const int moving = sort_moving(order, box, access->stride);
    for (int i = 0; i < moving; i++) {
        const int d = order[i];
        const int64_t stride = access->stride[d];
        dense.stride[d] = stride > 0 ? piece->count : -piece->count;
        if (stride < 0) {
            piece->first += (box->size[d] - 1) * stride;
            dense.offset += (box->size[d] - 1) * piece->count;
        }
        add_dimension(piece, box->size[d], stride > 0 ? stride : -stride);
    }
    if (moving == 0)
        add_dimension(piece, 1, 1);
    if (packed)
        *packed = dense;
}
