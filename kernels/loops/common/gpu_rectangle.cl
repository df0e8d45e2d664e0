/* What the GPU-shaped loops over rows share. A work-group is a rectangle: `chunk` work-items across
 * the rows, and the rest down them. A row's work-items take its vectors in turn, so each one's
 * vectors are strided.
 *
 * Neighbouring work-items lie along the rows or across them, whichever is denser in memory
 * (ITEM_DIM). Adjacent elements lie the same way, and the size of their dimension counts vectors.
 * STRIPED elements may lie either way (VECTOR_DIM), as far apart as the rectangle is long on that
 * side. */

#define STRIPED_DOWN (STRIPED && VECTOR_DIM)
#define STRIPED_ACROSS (STRIPED && !VECTOR_DIM)

/* How many work-items share a row. */
INLINE uint items_in_row(const metadata *m)
{
    return GROUP >> (31 - clz((uint)m->chunk));
}

/* This one's place among them. */
INLINE uint place_in_row(const metadata *m)
{
    const uint id = get_local_id(0);
    return ITEM_DIM ? id & (items_in_row(m) - 1) : id >> (31 - clz((uint)m->chunk));
}

/* The local id of the one that has another place. */
INLINE uint item_of_row(const metadata *m, uint place)
{
    return (uint)get_local_id(0) + (place - place_in_row(m)) * (ITEM_DIM ? 1 : (uint)m->chunk);
}

/* Where a work-item's total lies in local memory. Every other 16 swap in pairs, or two teams that
 * read 64-bit totals would meet in the same banks. */
INLINE uint slot_of(uint item)
{
    return item ^ (item >> 4 & 1);
}

/* A row's work-items meet in teams of neighbouring places. With shuffles, a team is those that lie
 * in one sub-group. */
INLINE uint team_size(const metadata *m)
{
    const uint lanes = SHUFFLE_WIDTH >> (ITEM_DIM ? 0 : 31 - clz((uint)m->chunk));
    return min(items_in_row(m), SHUFFLES ? lanes : PORTABLE_TEAM);
}

/* The lane of the team's member at another place. */
INLINE uint lane_of_place(const metadata *m, uint place)
{
    return item_of_row(m, place) & (SHUFFLE_WIDTH - 1);
}

/* A work-item's share of the work. */
typedef struct {
    index unit;       /* its row or, if vectors lie across the rows, its vector of rows */
    index first, end; /* of its part of the row; there is none past the last row */
} coordinates;

/* Finds the work-item's share, and its row's start. Striped elements add their own side's
 * offsets. */
INLINE void find_coordinates(coordinates *s, line *start, const operands *o)
{
    const metadata *m = o->m;
    const uint id = get_local_id(0), wide = m->chunk;
    const uint across = ITEM_DIM ? id >> (31 - clz(items_in_row(m))) : id & (wide - 1);

    const index count = m->count;
    const index units = wide * (STRIPED_ACROSS ? WIDTH : 1); /* in a group */
    const index groups = (count + units - 1) >> (31 - clz((uint)units));
    start->part = m->parts > 1 ? o->group / groups : 0;
    start->spacing = STRIPED_DOWN ? items_in_row(m) : STRIPED_ACROSS ? wide : 1;
    const index unit = (o->group - start->part * groups) * units + across;
    s->unit = lesser(unit, count - 1);
    s->first = start->part * (index)m->part_depth;
    s->end = unit < count ? s->first + lesser(m->part_depth, (index)m->depth - s->first) : 0;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        start->offset[k] = STRIPED_ACROSS ? 0 : locate(m, k, 0, KEPT, s->unit);
}

/* Finds the elements of a work-item's nth unit down its row. `locate` counts a vector of adjacent
 * elements as one point, so this returns how many points it leaves out. */
INLINE index find_vector(span *active, line *l, const metadata *m, const coordinates *s, index n)
{
    l->point = VECTOR_DIM ? n : s->unit;
    if (STRIPED) {
        find_active(active, (VECTOR_DIM ? s->end : (index)m->count) - l->point, l->spacing);
        return 0;
    }
    const bool in_one_line = VECTOR_DIM + 1 == (VECTOR_DIM ? RANK : KEPT);
    const index vector =
        l->point - (in_one_line ? 0 : divide(m, VECTOR_DIM, l->point) * size_of(m, VECTOR_DIM));
    find_active(active, WHOLE_VECTORS ? WIDTH : (index)m->extent[0] - vector * WIDTH, 1);
    return vector * (WIDTH - 1);
}

INLINE void go_down(line *l, const metadata *m, const line *start, index n)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l->offset[k] = start->offset[k] + (STRIPED_DOWN ? 0 : locate(m, k, KEPT, RANK, n));
}

/* The BATCH vectors that a work-item loads at once. */
typedef struct {
    line l[BATCH];
    index i[BATCH];
    span active[BATCH];
    bool exists[BATCH];
} batch;

/* From one of a work-item's vectors to its next. */
INLINE index vector_step(const metadata *m)
{
    return items_in_row(m) * (STRIPED_DOWN ? WIDTH : 1);
}

/* Finds `count` vectors from unit `first` of the row on, and makes a sweep's loads for them. The
 * first `certain` lie within the row. A load under a condition may have to wait for the one
 * before. */
INLINE void load_batch(batch *b, values *v, const operands *o, const line *start,
                       const coordinates *s, index first, int count, int certain, int sweep)
{
    UNROLLED for (int j = 0; j < BATCH; j++) {
        const index n = first + j * vector_step(o->m);
        b->l[j] = *start;
        go_down(&b->l[j], o->m, start, n);
        b->i[j] = find_vector(&b->active[j], &b->l[j], o->m, s, n);
        b->exists[j] = j < count && (j < certain || n < s->end);
        if (b->exists[j])
            load_inputs(&v[j], o, &b->l[j], b->i[j], b->active[j], sweep);
    }
}
