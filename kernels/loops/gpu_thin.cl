/* The GPU-shaped loop for thin products. A work-group takes `chunk` tiles of SHARED_ELEMENTS
 * columns. The work-items of a tile take the vectors of its depth in turns, BATCH at a time, and
 * then meet once in local memory. Neighbouring work-items lie as the vectors do. */

$include loops/common/gpu.cl

#define LOCAL_SCRATCH 1
typedef struct {
    $each total:
        $type t$n[LINES][SHARED_ELEMENTS * GROUP];
} scratch;

$include loops/common/thin.cl

/* A work-item's share of the work. */
typedef struct {
    uint items, place; /* of the work-items that share its tile */
    uint spacing;      /* between their local ids */
    span columns;      /* those of the tile that it may store; none past the last tile */
} coordinates;

/* The last tile of a plane starts early, so that it is whole. */
INLINE void find_tile(coordinates *s, line *corner, const operands *o)
{
    const metadata *m = o->m;
    const uint id = get_local_id(0), wide = m->chunk;
    s->items = GROUP >> (31 - clz(wide));
    s->place = VECTOR_DIM ? id & (s->items - 1) : id >> (31 - clz(wide));
    s->spacing = VECTOR_DIM ? 1 : wide;
    const uint across = VECTOR_DIM ? id >> (31 - clz(s->items)) : id & (wide - 1);

    const index count = m->count, groups = (count + wide - 1) >> (31 - clz(wide));
    corner->part = m->parts > 1 ? o->group / groups : 0;
    const index unit = (o->group - corner->part * groups) * wide + across;
    const index tile = lesser(unit, count - 1);
    const index tiles = (size_of(m, 0) + SHARED_ELEMENTS - 1) / SHARED_ELEMENTS;
    const index plane = KEPT > 1 + (LINES > 1) ? tile / tiles : 0;
    const index first = (tile - plane * tiles) * SHARED_ELEMENTS;
    const index start = VECTOR_DIM ? lesser(first, size_of(m, 0) - SHARED_ELEMENTS) : first;
    s->columns = (span){SHARED_ELEMENTS, first - start, unit < count ? SHARED_ELEMENTS : 0};
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        corner->offset[k] = locate(m, k, 1, KEPT, plane) + start * stride_of(m, k, 0);
}

INLINE void load_step(line *l, values loaded[TILE][LINES], row rows[TILE][LINES], const operands *o,
                      const line *corner, index step)
{
    *l = *corner;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l->offset[k] += locate(o->m, k, KEPT, RANK, VECTOR_DIM ? step * WIDTH : step);
    load_tile(loaded, rows, o, l, 0, WHOLE_VECTOR);
}

/* Takes `count` steps of the depth, `apart` from each other, with all their loads first. */
INLINE void add_steps(partial sums[TILE][LINES], row rows[TILE][LINES], const operands *o,
                      const line *corner, index first, index apart, int count)
{
    line l[BATCH];
    values loaded[BATCH][TILE][LINES];
    FOR_EACH_J(BATCH, if (j < count) load_step(&l[j], loaded[j], rows, o, corner, first + j * apart));
    FOR_EACH_J(BATCH, if (j < count) add_to_tile(sums, loaded[j], rows, o, &l[j], 0, WHOLE_VECTOR));
}

INLINE void sum_share(partial sums[TILE][LINES], const operands *o, const line *corner,
                      const coordinates *s)
{
    const index first = corner->part * (index)o->m->part_depth, items = s->items;
    const index end = first + lesser(o->m->part_depth, (index)o->m->depth - first);
    row rows[TILE][LINES];
    start_tile(rows, o, corner, 0);
    index step = first + s->place;
    NOT_UNROLLED for (; BATCH > 1 && step + (BATCH - 1) * items < end; step += BATCH * items)
        add_steps(sums, rows, o, corner, step, items, BATCH);
    NOT_UNROLLED for (; step < end; step += items)
        add_steps(sums, rows, o, corner, step, items, 1);
}

/* Where the work-item at a place of this tile shares its sums of line j. Each line is turned by one
 * place more, so that those who add them up read other banks. */
INLINE uint slot_of(const coordinates *s, uint place, int j)
{
    return (uint)get_local_id(0) + (((place + j) & (s->items - 1)) - s->place) * s->spacing;
}

/* Adds up what the work-items of the tile have shared for line j. */
INLINE void join_line(partial *total, const operands *o, const coordinates *s, int j)
{
    clear(total);
    for (uint place = 0; place < s->items; place++) {
        partial other;
        $each total:
            other.t$n = collect_$dtype(o->scratch->t$n[j] + slot_of(s, place, j));
        combine(total, &other, 0);
    }
}

INLINE void loop(const operands *o)
{
    coordinates s;
    line corner;
    partial sums[TILE][LINES];
    find_tile(&s, &corner, o);
    UNROLLED for (int j = 0; j < LINES; j++)
        clear(&sums[0][j]);
    if (s.columns.last > 0)
        sum_share(sums, o, &corner, &s);
    UNROLLED for (int j = 0; j < LINES; j++) {
        $each total:
            share_$dtype(o->scratch->t$n[j] + slot_of(&s, s.place, j), sums[0][j].t$n);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    NOT_UNROLLED for (int j = s.place; j < LINES && s.columns.last > 0; j += s.items) {
        partial total;
        join_line(&total, o, &s, j);
        finish_vector(o, &corner, 0, j, s.columns, &total);
    }
}

$include loops/common/entry.cl
