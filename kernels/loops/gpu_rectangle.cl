/* What the GPU-shaped loops over rows share. A work-group is a rectangle: `chunk` work-items across
 * the rows, and the rest down them. A work-item takes every so-manyth vector of its row.
 *
 * Neighbouring work-items lie along the rows or across them, whichever is denser in memory
 * (ITEM_DIM). Adjacent lanes lie the same way, and the size of their dimension counts vectors.
 * SPREAD lanes may lie either way (LANE_DIM), as far apart as the rectangle is long on that
 * side. */

#define SPREAD_DOWN (SPREAD && LANE_DIM)
#define SPREAD_ACROSS (SPREAD && !LANE_DIM)

/* A work-item's share of the work. */
typedef struct {
    index unit;       /* its row or, if vectors lie across the rows, its vector of rows */
    index first, end; /* of its part of the row; there is none past the last row */
} seat;

/* Seats the work-item, and finds its row's start. Spread lanes add their own side's offsets. */
INLINE void take_seat(seat *s, line *start, const operands *o)
{
    const metadata *m = o->m;
    const uint id = get_local_id(0), wide = m->chunk;
    const uint across = ITEM_DIM ? id >> (31 - clz(items_in_row(m))) : id & (wide - 1);

    const index count = m->count;
    const index units = wide * (SPREAD_ACROSS ? LANES : 1); /* in a group */
    const index groups = (count + units - 1) >> (31 - clz((uint)units));
    start->part = m->parts > 1 ? o->group / groups : 0;
    start->spacing = SPREAD_DOWN ? items_in_row(m) : SPREAD_ACROSS ? wide : 1;
    const index unit = (o->group - start->part * groups) * units + across;
    s->unit = lesser(unit, count - 1);
    s->first = start->part * (index)m->part_depth;
    s->end = unit < count ? s->first + lesser(m->part_depth, (index)m->depth - s->first) : 0;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        start->offset[k] = SPREAD_ACROSS ? 0 : locate(m, k, 0, KEPT, s->unit);
}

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

INLINE void go_down(line *l, const metadata *m, const line *start, index n)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l->offset[k] = start->offset[k] + (SPREAD_DOWN ? 0 : locate(m, k, KEPT, RANK, n));
}
