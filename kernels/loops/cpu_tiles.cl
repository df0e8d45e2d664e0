/* The CPU-shaped loop for inputs that disagree with the output on memory order. A tile has `depth`
 * lines, and each is a run as in cpu_runs.cl: the FOLDED dimensions, and `batch` steps ACROSS the
 * next. The output is dense along the lines, and some inputs DOWN the columns. Each tile of those
 * is transposed into a buffer, so that every cache line is fetched once and used whole. It has
 * tile[0] more columns than that, into which its lines may run on. */

$include loops/common/cpu.cl

/* A transposed tile of each buffered input, and the offset of each of its columns. */
typedef struct {
    $each buffered_input:
        $type x$k[BUFFER_LENGTH] ON_CACHE_LINE;
        index columns$k[MOST_COLUMNS + WIDTH];
} scratch;

$include loops/common/operands.cl
$include loops/common/steps.cl
$include loops/common/cpu_line.cl

#define ACROSS FOLDED
#define DOWN (FOLDED + 1)

/* The lines of a tile are short, so what comes next lies further down. */
INLINE void look_ahead(const operands *o, const line *l, index i)
{
    index below[OPERANDS];
    copy_offsets(below, l->offset);
    move(below, o->m, DOWN, l->lines_ahead);
    prefetch_inputs(o, below, i, 0, 1);
}

/* A column's offset from the corner is the same in every tile. */
INLINE void note_columns(const operands *o, index columns)
{
    cursor c;
    cursor_seek(&c, o->m, 0, DOWN, 0);
    for (index column = 0; column < columns; column++) {
        $each buffered_input:
            o->scratch->columns$k[column] = c.offset[$k];
        cursor_advance(&c, o->m, 0, DOWN, 1);
    }
}

/* Where a tile's part of a line starts or ends, if that is about at point i. A cache line that two
 * tiles shared could not bypass the cache, so the border moves on to where the output is aligned. */
INLINE index border(const operands *o, const line *l, index i, index end)
{
#if SHORT_LINES
    return lesser(i, end);
#else
    line there = *l;
    move(there.offset, o->m, 0, i);
    return lesser(i + (o->m->tile[0] ? points_to_alignment(o, &there) : 0), end);
#endif
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    const index unit = points_in(m, FOLDED);
    const index widest = lesser(unit * m->batch + m->tile[0], unit * size_of(m, ACROSS));
    const index across = (size_of(m, ACROSS) + m->batch - 1) / m->batch;
    const index down = (size_of(m, DOWN) + m->depth - 1) / m->depth;
    note_columns(o, widest);

    rectangle t;
    t.pitch = ((widest + 15) / 16 | 1) * 16; /* so that a column spreads over the cache's sets */
    line l;
    l.lines_ahead = 1 + 1024 / widest;
    const index first = o->group * m->chunk;
    for (index tile = first; tile < lesser(first + m->chunk, m->count); tile++) {
        const index left = tile % across * m->batch, top = tile / across % down * m->depth;
        t.columns = lesser(widest, unit * (size_of(m, ACROSS) - left));
        t.lines = lesser(m->depth, size_of(m, DOWN) - top);
        cursor c;
        cursor_seek(&c, m, DOWN + 1, RANK, tile / across / down);
        copy_offsets(l.offset, c.offset);
        move(l.offset, m, ACROSS, left);
        move(l.offset, m, DOWN, top);

        $each buffered_input:
            transpose_$dtype(o->scratch->x$k, o->x$k + l.offset[$k], o->scratch->columns$k,
                             stride_of(m, $k, DOWN), &t);
        for (index n = 0; n < t.lines; n++) {
            const index start = left > 0 ? border(o, &l, 0, t.columns) : 0;
            const index end = border(o, &l, unit * m->batch, t.columns);
            line part = l;
            move(part.offset, m, 0, start);
            part.buffered = n * t.pitch + start;
            if (start < end)
                run(o, &part, end - start);
            move(l.offset, m, DOWN, 1);
        }
    }
}

$include loops/common/entry.cl
