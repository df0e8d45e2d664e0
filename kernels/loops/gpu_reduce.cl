/* The GPU-shaped loop for all reductions. A work-group is a rectangle: `chunk` work-items across the
 * rows, and the rest down them. In each sweep a work-item takes every so-manyth vector of its row. A
 * tree in local memory then joins their totals in a fixed order, and all of them get the outcome.
 * Neighbouring work-items are neighbours in the lane dimension, whose size counts vectors, so their
 * accesses coalesce. */

/* A work-item's place in its rectangle, and its work. */
typedef struct {
    uint down, deep;  /* its place among those that share its row, and how many do */
    uint below;       /* the distance in local ids to the next of them */
    index unit;       /* its row or, if vectors lie across the rows, its vector of rows */
    index first, end; /* of its part of the row; there is none past the last row */
} seat;

/* Finds the vector that holds the nth unit of dimensions [LANE_DIM, last). `locate` counts a vector
 * as one point, so this returns how many points it leaves out. */
INLINE index find_vector(lanes *some, const metadata *m, int last, index n)
{
    const index vector = LANE_DIM + 1 < last ? n - divide(m, LANE_DIM, n) * size_of(m, LANE_DIM) : n;
    some->first = 0;
    some->count = some->last = lesser((index)m->extent[0] - vector * LANES, LANES);
    return vector * (LANES - 1);
}

/* Every work-item of a row computes the row's values, and the first stores them. */
INLINE void compute_gap(const operands *o, line *start, const seat *s, const partial *total, int gap)
{
    lanes some = {1, 0, 1};
    const index i = LANE_DIM ? 0 : find_vector(&some, o->m, KEPT, s->unit);
    some.last = s->down == 0 ? some.last : 0;
    if (s->end > 0)
        compute_rows(o, start, i, some, total, gap);
}

INLINE void join_totals(partial *total, __local partial *shared, const seat *s, int sweep)
{
    const uint id = get_local_id(0);
    partial other;
    if (sweep > 0)
        barrier(CLK_LOCAL_MEM_FENCE);
    share(&shared[id], total, sweep);
    for (uint reach = s->deep / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (s->down < reach) {
            collect(total, &shared[id], sweep);
            collect(&other, &shared[id + reach * s->below], sweep);
            combine(total, &other, sweep);
            share(&shared[id], total, sweep);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    collect(total, &shared[id - s->down * s->below], sweep);
    UNROLLED for (int width = LANES; LANE_DIM && width > 1; width /= 2)
        combine_pairs(total, total, total, sweep);
}

INLINE void sweep_row(const operands *o, line *start, const seat *s, int sweep)
{
    const metadata *m = o->m;
    partial total, lost, terms;
    clear(&total);
    clear(&lost);
    line l = *start;
    for (index n = s->first + s->down; n < s->end; n += s->deep) {
        UNROLLED for (int k = 0; k < OPERANDS; k++)
            l.offset[k] = start->offset[k] + locate(m, k, KEPT, RANK, n);
        lanes some;
        const index i = find_vector(&some, m, LANE_DIM ? RANK : KEPT, LANE_DIM ? n : s->unit);
        if (sweep == REDUCING_SWEEPS) {
            compute(o, &l, i, some);
        } else {
            compute_terms(&terms, o, &l, i, some, sweep);
            accumulate(&total, &lost, &terms, sweep);
        }
    }
    if (sweep < REDUCING_SWEEPS) {
        restore_lost(&total, &lost, sweep);
        join_totals(&total, o->buffers->totals, s, sweep);
        compute_gap(o, start, s, &total, sweep + 1);
    }
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    const uint id = get_local_id(0);
    const uint wide = m->chunk;
    const uint wide_bits = 31 - clz(wide);
    const index count = m->count;
    const index groups = (count + wide - 1) >> wide_bits;
    line start;
    start.part = m->parts > 1 ? group_number(m) / groups : 0;

    seat s;
    s.deep = (uint)get_local_size(0) >> wide_bits;
    s.down = LANE_DIM ? id & (s.deep - 1) : id >> wide_bits;
    s.below = LANE_DIM ? 1 : wide;
    const uint across = LANE_DIM ? id >> (31 - clz(s.deep)) : id & (wide - 1);
    const index unit = (group_number(m) - start.part * groups) * wide + across;
    s.unit = lesser(unit, count - 1);
    s.first = start.part * (index)m->part_depth;
    s.end = unit < count ? lesser(s.first + (index)m->part_depth, m->depth) : 0;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        start.offset[k] = locate(m, k, 0, KEPT, s.unit);

    compute_gap(o, &start, &s, 0, 0);
    sweep_row(o, &start, &s, 0);
    if (SWEEPS > 1)
        sweep_row(o, &start, &s, 1);
    if (SWEEPS > 2)
        sweep_row(o, &start, &s, 2);
    if (SWEEPS > 3)
        sweep_row(o, &start, &s, 3);
}
