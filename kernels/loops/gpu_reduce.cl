/* The GPU-shaped loop for all reductions. A work-group is a rectangle: `chunk` work-items across
 * the rows, and the rest down them. In each sweep a work-item takes every so-manyth vector of its
 * row. A tree in local memory then joins their totals in a fixed order, and all of them get the
 * outcome.
 *
 * Neighbouring work-items lie along the rows or across them, whichever is denser in memory
 * (ITEM_DIM). Adjacent lanes lie the same way, and the size of their dimension counts vectors.
 * SPREAD lanes may lie either way (LANE_DIM), as far apart as the rectangle is long on that
 * side. */

#define SPREAD_DOWN (SPREAD && LANE_DIM)
#define SPREAD_ACROSS (SPREAD && !LANE_DIM)

/* A work-item's place in its rectangle, and its work. */
typedef struct {
    uint down, deep;  /* its place among those that share its row, and how many do */
    uint below;       /* the distance in local ids to the next of them */
    index unit;       /* its row or, if vectors lie across the rows, its vector of rows */
    index first, end; /* of its part of the row; there is none past the last row */
} seat;

/* Finds the lanes of a work-item's nth unit down its row. `locate` counts a vector of adjacent
 * lanes as one point, so this returns how many points it leaves out. */
INLINE index find_vector(lanes *some, line *l, const metadata *m, const seat *s, index n)
{
    l->point = LANE_DIM ? n : s->unit;
    if (SPREAD) {
        find_lanes(some, (LANE_DIM ? s->end : (index)m->count) - l->point, l->spacing);
        return 0;
    }
    const bool in_one_line = LANE_DIM + 1 == (LANE_DIM ? RANK : KEPT);
    const index vector =
        l->point - (in_one_line ? 0 : divide(m, LANE_DIM, l->point) * size_of(m, LANE_DIM));
    find_lanes(some, (index)m->extent[0] - vector * LANES, 1);
    return vector * (LANES - 1);
}

/* Every work-item of a row computes the row's values, and the first stores them. */
INLINE void compute_gap(const operands *o, line *start, const seat *s, const partial *total,
                        int gap)
{
    lanes some = {1, 0, 1};
    const index i = LANE_DIM ? 0 : find_vector(&some, start, o->m, s, 0);
    some.last = s->down == 0 ? some.last : 0;
    if (s->end > 0)
        compute_rows(o, start, i, some, total, gap);
}

/* Lanes that lie along a row meet first, so that only one of them goes through local memory. Each
 * reduction has its own place there, so a sweep need not wait for the one before to have read
 * it. */
INLINE void join_totals(partial *total, __local buffers *shared, const seat *s, int sweep)
{
    const uint id = get_local_id(0);
    partial other;
    UNROLLED for (int width = LANES; LANE_DIM && width > 1; width /= 2)
        combine_pairs(total, total, total, sweep);
    share(shared, id, total, sweep);
    for (uint reach = s->deep / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (s->down < reach) {
            collect(total, shared, id, sweep);
            collect(&other, shared, id + reach * s->below, sweep);
            combine(total, &other, sweep);
            share(shared, id, total, sweep);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    collect(total, shared, id - s->down * s->below, sweep);
}

INLINE void sweep_row(const operands *o, line *start, const seat *s, int sweep)
{
    const metadata *m = o->m;
    partial total, lost, terms;
    clear(&total);
    clear(&lost);
    line l = *start;
    for (index n = s->first + s->down; n < s->end; n += s->deep * (SPREAD_DOWN ? LANES : 1)) {
        UNROLLED for (int k = 0; k < OPERANDS; k++)
            l.offset[k] = start->offset[k] + (SPREAD_DOWN ? 0 : locate(m, k, KEPT, RANK, n));
        lanes some;
        const index i = find_vector(&some, &l, m, s, n);
        if (sweep == REDUCING_SWEEPS) {
            compute(o, &l, i, some);
        } else {
            compute_terms(&terms, o, &l, i, some, sweep);
            accumulate(&total, &lost, &terms, sweep);
        }
    }
    if (sweep < REDUCING_SWEEPS) {
        restore_lost(&total, &lost, sweep);
        join_totals(&total, o->buffers, s, sweep);
        compute_gap(o, start, s, &total, sweep + 1);
    }
}

/* Seats the work-item, and finds its row's start. Spread lanes add their own side's offsets. */
INLINE void take_seat(seat *s, line *start, const operands *o)
{
    const metadata *m = o->m;
    const uint id = get_local_id(0);
    const uint wide = m->chunk;
    const uint wide_bits = 31 - clz(wide);
    s->deep = GROUP >> wide_bits;
    s->down = ITEM_DIM ? id & (s->deep - 1) : id >> wide_bits;
    s->below = ITEM_DIM ? 1 : wide;
    const uint across = ITEM_DIM ? id >> (31 - clz(s->deep)) : id & (wide - 1);

    const index count = m->count;
    const index units = wide * (SPREAD_ACROSS ? LANES : 1); /* in a group */
    const index groups = (count + units - 1) >> (31 - clz((uint)units));
    start->part = m->parts > 1 ? o->group / groups : 0;
    start->spacing = SPREAD_DOWN ? s->deep : SPREAD_ACROSS ? wide : 1;
    const index unit = (o->group - start->part * groups) * units + across;
    s->unit = lesser(unit, count - 1);
    s->first = start->part * (index)m->part_depth;
    s->end = unit < count ? s->first + lesser(m->part_depth, (index)m->depth - s->first) : 0;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        start->offset[k] = SPREAD_ACROSS ? 0 : locate(m, k, 0, KEPT, s->unit);
}

INLINE void loop(const operands *o)
{
    seat s;
    line start;
    take_seat(&s, &start, o);
    compute_gap(o, &start, &s, 0, 0);
    sweep_row(o, &start, &s, 0);
    if (SWEEPS > 1)
        sweep_row(o, &start, &s, 1);
    if (SWEEPS > 2)
        sweep_row(o, &start, &s, 2);
    if (SWEEPS > 3)
        sweep_row(o, &start, &s, 3);
}
