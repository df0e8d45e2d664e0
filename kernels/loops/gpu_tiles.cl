/* The GPU-shaped loop for inputs that disagree with the output on memory order. The output is dense
 * along dimension 0, and the buffered inputs along dimension 1. A work-group reads a tile of those
 * into local memory in their order and works through it in the output's, so both sides coalesce.
 * Elements are adjacent in a line, or STRIPED down a column. The sizes of the two dimensions count
 * tiles. */

$include loops/common/gpu.cl

#define LOCAL_SCRATCH 1
typedef struct {
    $each buffered_input:
        $type x$k[BUFFER_LENGTH];
} scratch;

$include loops/common/operands.cl
$include loops/common/steps.cl

#define TILE_POINTS (TILE_LINES * TILE_COLUMNS)

INLINE void find_in_tile(line *l, const metadata *m, const index *corner, int down, int column)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l->offset[k] = corner[k] + column * stride_of(m, k, 0) + down * stride_of(m, k, 1);
    l->buffered = down * LINE_PITCH + column * COLUMN_PITCH;
}

/* A work-item loads four elements of each input before it stores one. */
INLINE void fill_tile(const operands *o, const index *corner, index lines, index columns)
{
    for (uint first = get_local_id(0); first < TILE_POINTS; first += 4 * GROUP) {
        $each buffered_input:
            $type x$k[4];
        UNROLLED for (int j = 0; j < 4; j++) {
            const uint n = first + j * GROUP;
            line l;
            find_in_tile(&l, o->m, corner, n % TILE_LINES, n / TILE_LINES);
            const bool exists = n % TILE_LINES < lines && n / TILE_LINES < columns;
            $each buffered_input:
                x$k[j] = exists ? o->x$k[l.offset[$k]] : 0;
        }
        UNROLLED for (int j = 0; j < 4; j++) {
            const uint n = first + j * GROUP;
            const uint at = n % TILE_LINES * LINE_PITCH + n / TILE_LINES * COLUMN_PITCH;
            $each buffered_input:
                o->scratch->x$k[at] = x$k[j];
        }
    }
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    const index tile = o->group;
    const index band = divide(m, 0, tile);
    const index plane = divide(m, 1, band);
    const index left = (tile - band * size_of(m, 0)) * TILE_COLUMNS;
    const index top = (band - plane * size_of(m, 1)) * TILE_LINES;
    const index columns = (index)m->extent[0] - left;
    const index lines = (index)m->extent[1] - top;
    index corner[OPERANDS];
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        corner[k] = locate(m, k, 2, RANK, plane);
    move(corner, m, 0, left);
    move(corner, m, 1, top);

    line l;
    fill_tile(o, corner, lines, columns);
    barrier(CLK_LOCAL_MEM_FENCE);

    l.point = 0;
    l.spacing = STRIPED ? TILE_LINES / WIDTH : 1;
    for (uint first = 0; first < TILE_POINTS / WIDTH; first += GROUP) {
        const uint n = (first + (uint)get_local_id(0)) * (STRIPED ? 1 : WIDTH);
        const int down = n / TILE_COLUMNS, column = n % TILE_COLUMNS;
        span active;
        find_active(&active, STRIPED ? lines - down : columns - column, l.spacing);
        find_in_tile(&l, m, corner, down, column);
        if (down < lines && column < columns)
            compute(o, &l, 0, active);
    }
}

$include loops/common/entry.cl
