/* The CPU-shaped loop for reductions whose vectors lie across the rows, so that each lane has a row
 * of its own: column sums, sums over channels, a vector times a matrix. In memory such a row is a
 * column. A work-item takes a batch of columns and goes down them, a band of a few lines at a time,
 * while their totals stay in the first-level cache. */

/* Lines that are added plainly before their sum joins the compensated total. */
#define BAND 4

/* What comes next lies further down, unless the columns are so low that the next batch is near. */
INLINE void look_ahead(const operands *o, const line *l, index i)
{
    const bool is_short = size_of(o->m, 0) <= 4 * LANES;
    const bool is_low = size_of(o->m, 0) > o->m->batch && o->m->depth <= 512;
    index ahead[OPERANDS];
    copy_offsets(ahead, l->offset);
    move(ahead, o->m, KEPT, is_short ? 8 * BAND : is_low ? 0 : BAND);
    prefetch_inputs(o, ahead, i, is_low ? AHEAD_BYTES : 0, 1);
}

/* Takes one vector of columns down `height` lines. */
INLINE void sweep_band(partial *sum, const operands *o, const line *top, index i, lanes some,
                       index height, int sweep)
{
    line l = *top;
    clear(sum);
    for (index down = 0; down < height; down++) {
        if (BRIEF && sweep == 0)
            prefetch_inputs(o, l.offset, i, AHEAD_BYTES, 1);
        else if (!BRIEF)
            look_ahead(o, &l, i);
        if (sweep == REDUCING_SWEEPS) {
            compute(o, &l, i, some);
        } else {
            partial terms;
            compute_terms(&terms, o, &l, i, some, sweep);
            combine(sum, &terms, sweep);
        }
        move(l.offset, o->m, KEPT, 1);
        l.buffered += o->m->batch;
    }
}

#if BRIEF && SWEEPS == 1

/* Short columns that are swept once need no totals in memory. They are a single band or, as the
 * windows of an image are, a few. */
INLINE void reduce_vector(const operands *o, line *top, index i, lanes some)
{
    partial sum;
    compute_rows(o, top, i, some, 0, 0);
    sweep_band(&sum, o, top, i, some, PERIOD ? PERIOD : size_of(o->m, KEPT), 0);
#if RANK > KEPT + 1
    line l = *top;
    for (index band = 1; band < size_of(o->m, KEPT + 1); band++) {
        partial more;
        move(l.offset, o->m, KEPT + 1, 1);
        sweep_band(&more, o, &l, i, some, PERIOD ? PERIOD : size_of(o->m, KEPT), 0);
        combine(&sum, &more, 0);
    }
#endif
    compute_rows(o, top, i, some, &sum, 1);
}

INLINE void reduce_columns(const operands *o, line *top, index columns)
{
    index i = 0;
    for (; i + LANES <= columns; i += LANES)
        reduce_vector(o, top, i, ALL_LANES);
    if (i < columns) {
        lanes some;
        i = cover(&some, i, columns, columns);
        reduce_vector(o, top, i, some);
    }
}

#else

/* What is known of each vector of the columns in hand. */
typedef struct {
    row values[COLUMNS / LANES];
    partial total[COLUMNS / LANES];
    partial lost[COLUMNS / LANES];
} batch;

INLINE void add_band(batch *b, const operands *o, line *l, int v, index i, lanes some, index height,
                     int sweep)
{
    partial sum;
    l->row = b->values[v];
    sweep_band(&sum, o, l, i, some, height, sweep);
    if (BRIEF)
        combine(&b->total[v], &sum, sweep);
    else
        accumulate(&b->total[v], &b->lost[v], &sum, sweep);
}

/* Runs the steps that have one value for each column, in the gap before a sweep. */
INLINE void compute_gap(batch *b, const operands *o, line *top, index columns, int gap)
{
    for (int v = 0; v * LANES < columns; v++) {
        lanes some;
        const index i = cover(&some, v * LANES, lesser((v + 1) * LANES, columns), columns);
        if (gap > 0) {
            restore_lost(&b->total[v], &b->lost[v], gap - 1);
            top->row = b->values[v];
        }
        compute_rows(o, top, i, some, &b->total[v], gap);
        b->values[v] = top->row;
        clear(&b->total[v]);
        clear(&b->lost[v]);
    }
}

INLINE void sweep_columns(batch *b, const operands *o, line *top, index columns, int sweep)
{
    const metadata *m = o->m;
    const index first = top->part * m->part_depth;
    line l = *top;
    cursor c;
    cursor_seek(&c, m, KEPT, RANK, first);
    for (index left = lesser(m->part_depth, m->depth - first); left > 0;) {
        /* Stores go line by line, as whole cache lines can then bypass the cache. */
        const index band = sweep == REDUCING_SWEEPS ? 1 : BAND;
        const index height = lesser(lesser(left, band), size_of(m, KEPT) - c.at[KEPT]);
        add_offsets(l.offset, top->offset, c.offset);
        int v = 0;
        if (is_light(sweep) && height == band)
            for (; (v + 1) * LANES <= columns; v++)
                add_band(b, o, &l, v, v * LANES, ALL_LANES, band, sweep);
        for (; v * LANES < columns; v++) {
            lanes some;
            const index i = cover(&some, v * LANES, lesser((v + 1) * LANES, columns), columns);
            add_band(b, o, &l, v, i, some, height, sweep);
        }
        l.buffered += height * m->batch;
        cursor_advance(&c, m, KEPT, RANK, height);
        left -= height;
    }
    if (sweep < REDUCING_SWEEPS)
        compute_gap(b, o, top, columns, sweep + 1);
}

INLINE void reduce_columns(const operands *o, line *top, index columns)
{
    batch b;
    compute_gap(&b, o, top, columns, 0);
    sweep_columns(&b, o, top, columns, 0);
    if (SWEEPS > 1)
        sweep_columns(&b, o, top, columns, 1);
    if (SWEEPS > 2)
        sweep_columns(&b, o, top, columns, 2);
    if (SWEEPS > 3)
        sweep_columns(&b, o, top, columns, 3);
}

#endif

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    const index items = (m->count + m->chunk - 1) / m->chunk; /* for each part */
    const index first = o->group % items * m->chunk;
    cursor c;
    cursor_seek(&c, m, 0, KEPT, first);
    for (index left = lesser(m->chunk, m->count - first); left > 0;) {
        const index columns = lesser(lesser(left, m->batch), size_of(m, 0) - c.at[0]);
        line top;
        copy_offsets(top.offset, c.offset);
        top.buffered = 0;
        top.part = o->group / items;
        reduce_columns(o, &top, columns);
        cursor_advance(&c, m, 0, KEPT, columns);
        left -= columns;
    }
}
