/* Combining partial results on the host. */
#include "backend/stream/partial.h"

#include "backend/reference/reference.h"
#include "base/memory.h"

clbi_partial *clbi_partial_create(const clbi_sweep *sweep, clbi_tree_place place)
{
    const size_t bytes = clbi_grid_bytes(&sweep->grid, sweep->stage->ninputs);
    clbi_partial *partial = clbi_alloc(1, sizeof *partial + bytes);
    if (partial)
        partial->place = place;
    return partial;
}

void clbi_partial_free_list(clbi_partial *first)
{
    while (first) {
        clbi_partial *next = first->next;
        clbi_free(first);
        first = next;
    }
}

static void combine(void *left, const void *right, size_t count, clbi_op op, clb_dtype dtype)
{
    /* Float sums are most reductions, and the reference would be slower than the disk. */
    if (op == CLB_OP_ADD && dtype == CLB_FLOAT32) {
        for (size_t i = 0; i < count; i++)
            ((float *)left)[i] += ((const float *)right)[i];
        return;
    }
    if (op == CLB_OP_ADD && dtype == CLB_FLOAT64) {
        for (size_t i = 0; i < count; i++)
            ((double *)left)[i] += ((const double *)right)[i];
        return;
    }
    const size_t size = clb_dtype_size(dtype);
    for (size_t at = 0; at < count * size; at += size) {
        const clbi_bits pair[CLBI_MAX_ARITY] = {clbi_bits_load((char *)left + at, dtype),
                                                clbi_bits_load((const char *)right + at, dtype)};
        clbi_bits_store((char *)left + at, dtype, clbi_reference_op(op, dtype, pair));
    }
}

/* Returns the sibling of `partial`, or else leaves `partial` to wait for it. */
static clbi_partial *meet_sibling(clbi_sweep *sweep, clbi_partial *partial)
{
    const clbi_tree_place at = partial->place;
    clbi_lock_acquire(&sweep->lock);
    clbi_partial **link = &sweep->waiting;
    while (*link && ((*link)->place.tile != at.tile || (*link)->place.level != at.level ||
                     (*link)->place.index != (at.index ^ 1)))
        link = &(*link)->next;
    clbi_partial *sibling = *link;
    partial->next = NULL;
    *link = sibling ? sibling->next : partial;
    clbi_lock_release(&sweep->lock);
    return sibling;
}

static clb_status store_tile(const clbi_sweep *sweep, const clbi_piece *tile, const void *data)
{
    const size_t output = sweep->stage->ninputs;
    const clb_dtype from = clbi_grid_dtype(&sweep->grid, output);
    const clb_dtype to = sweep->stage->operands[output].dtype;
    if (from == to)
        return clbi_store_scatter(clbi_sweep_store(sweep, output), tile, data);
    char *cast = clbi_alloc(clbi_piece_bytes(tile), 1);
    if (!cast)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < (size_t)tile->count; i++) {
        const clbi_bits value = clbi_bits_load((const char *)data + i * clb_dtype_size(from), from);
        clbi_bits_store(cast + i * clb_dtype_size(to), to, clbi_reference_cast(value, from, to));
    }
    const clb_status status = clbi_store_scatter(clbi_sweep_store(sweep, output), tile, cast);
    clbi_free(cast);
    return status;
}

clb_status clbi_partial_add(clbi_sweep *sweep, clbi_partial *partial)
{
    const size_t output = sweep->stage->ninputs;
    const clbi_piece tile = clbi_sweep_tile(sweep, output, partial->place.tile);
    const int64_t last_leaf = sweep->grid.tile_blocks - 1;
    while (last_leaf >> partial->place.level > 0) {
        /* The last of an odd number has no sibling, and moves up as it is. */
        if ((partial->place.index ^ 1) <= last_leaf >> partial->place.level) {
            clbi_partial *sibling = meet_sibling(sweep, partial);
            if (!sibling)
                return CLB_OK;
            clbi_partial *right = partial->place.index % 2 ? partial : sibling;
            partial = right == partial ? sibling : partial;
            combine(partial->data, right->data, (size_t)tile.count, sweep->stage->combine,
                    clbi_grid_dtype(&sweep->grid, output));
            clbi_free(right);
        }
        partial->place.level++;
        partial->place.index /= 2;
    }
    const clb_status status = store_tile(sweep, &tile, partial->data);
    clbi_free(partial);
    return status;
}
