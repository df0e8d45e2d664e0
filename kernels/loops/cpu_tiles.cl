/* The CPU-shaped loop for inputs that disagree with the output on memory order. The output is dense
 * along dimension 0, and the buffered inputs along dimension 1. Each tile of those is transposed
 * into a buffer, so that every cache line is fetched once and used whole. The sizes of the two
 * dimensions count tiles. */

/* The lines of a tile are short, so what comes next lies two lines down. */
INLINE void look_ahead(const operands *o, const line *l, index i)
{
    index below[OPERANDS];
    copy_offsets(below, l->offset);
    move(below, o->m, 1, 2);
    prefetch_inputs(o, below, i, 0, 1);
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    const index first = o->group * m->chunk;
    for (index tile = first; tile < lesser(first + m->chunk, m->count); tile++) {
        cursor c;
        cursor_seek(&c, m, 0, RANK, tile);
        const index columns = lesser(TILE_COLUMNS, m->extent[0] - c.at[0] * TILE_COLUMNS);
        const index lines = lesser(TILE_LINES, m->extent[1] - c.at[1] * TILE_LINES);

        /* The cursor has counted each tile as one point. */
        line l;
        copy_offsets(l.offset, c.offset);
        move(l.offset, m, 0, c.at[0] * (TILE_COLUMNS - 1));
        move(l.offset, m, 1, c.at[1] * (TILE_LINES - 1));
        fill_buffers(o, &l, lines, columns);
        for (index down = 0; down < lines; down++) {
            l.buffered = down * TILE_PITCH;
            run(o, &l, columns);
            move(l.offset, m, 1, 1);
        }
    }
}
