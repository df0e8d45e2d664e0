/* The GPU-shaped loop for inputs that disagree with the output on memory order. The output is dense
 * along dimension 0, and the buffered inputs along dimension 1. A work-group reads a tile of those into
 * local memory in their order and works through it in the output's, so both sides coalesce. The sizes
 * of the two dimensions count tiles. */

INLINE void find_in_tile(line *l, const metadata *m, const index *corner, int down, int column)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l->offset[k] = corner[k] + column * stride_of(m, k, 0) + down * stride_of(m, k, 1);
    l->buffered = down * TILE_PITCH + column;
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    const index tile = group_number(m);
    const index band = divide(m, 0, tile);
    const index plane = divide(m, 1, band);
    const index left = (tile - band * size_of(m, 0)) * TILE;
    const index top = (band - plane * size_of(m, 1)) * TILE;
    const index columns = (index)m->extent[0] - left;
    const index lines = (index)m->extent[1] - top;
    index corner[OPERANDS];
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        corner[k] = locate(m, k, 2, RANK, plane);
    move(corner, m, 0, left);
    move(corner, m, 1, top);

    line l;
    for (uint n = get_local_id(0); n < TILE * TILE; n += get_local_size(0)) {
        const int down = n % TILE, column = n / TILE;
        find_in_tile(&l, m, corner, down, column);
        if (down < lines && column < columns)
            fill_buffers(o, &l);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint n = get_local_id(0) * LANES; n < TILE * TILE; n += get_local_size(0) * LANES) {
        const int down = n / TILE, column = n % TILE;
        const int count = lesser(columns - column, LANES);
        find_in_tile(&l, m, corner, down, column);
        if (down < lines && count > 0)
            compute(o, &l, 0, (lanes){count, 0, count});
    }
}
