/* The CPU-shaped loop for reductions whose vectors lie across the rows, so that each element has a
 * row of its own: column sums, sums over channels, a vector times a matrix. In memory such a row is
 * a column. A work-item takes a batch of columns and goes down them, a BAND of a few lines at a
 * time, while their totals stay in the first-level cache. */

$include loops/common/cpu.cl

/* The costly values that one sweep keeps for the next. */
typedef struct {
    $each kept_value:
        $type t$n[BUFFER_LENGTH] ON_CACHE_LINE;
    char none;
} scratch;

$include loops/common/reduce.cl
$include loops/common/cpu_prefetch.cl

/* What comes next lies further down, unless the columns are so low that the next batch is near. */
INLINE void look_ahead(const operands *o, const line *l, index i)
{
    const bool is_short = size_of(o->m, 0) <= 4 * WIDTH;
    const bool is_low = size_of(o->m, 0) > o->m->batch && o->m->depth <= 512;
    index ahead[OPERANDS];
    copy_offsets(ahead, l->offset);
    move(ahead, o->m, KEPT, is_short ? 8 * BAND : is_low ? 0 : BAND);
    prefetch_inputs(o, ahead, i, is_low ? AHEAD_BYTES : 0, 1);
}

/* Takes one vector of columns down `height` lines. */
INLINE void sweep_band(partial *sum, const operands *o, const line *top, index i, span active,
                       index height, int sweep)
{
    line l = *top;
    clear(sum);
    for (index down = 0; down < height; down++) {
        if (SHORT_LINES && sweep == 0)
            prefetch_inputs(o, l.offset, i, AHEAD_BYTES, 1);
        else if (!SHORT_LINES)
            look_ahead(o, &l, i);
        if (sweep == REDUCING_SWEEPS) {
            compute(o, &l, i, active);
        } else {
            partial terms;
            compute_terms(&terms, o, &l, i, active, sweep);
            combine(sum, &terms, sweep);
        }
        move(l.offset, o->m, KEPT, 1);
        l.buffered += o->m->batch;
    }
}

#if SHORT_LINES && SWEEPS == 1

/* Short columns that are swept once need no totals in memory. They are a single band or, as the
 * windows of an image are, a few. */
INLINE void reduce_vector(const operands *o, line *top, index i, span active)
{
    partial sum;
    compute_rows(o, top, i, active, 0, 0);
    sweep_band(&sum, o, top, i, active, PERIOD ? PERIOD : size_of(o->m, KEPT), 0);
#if RANK > KEPT + 1
    line l = *top;
    for (index band = 1; band < size_of(o->m, KEPT + 1); band++) {
        partial more;
        move(l.offset, o->m, KEPT + 1, 1);
        sweep_band(&more, o, &l, i, active, PERIOD ? PERIOD : size_of(o->m, KEPT), 0);
        combine(&sum, &more, 0);
    }
#endif
    compute_rows(o, top, i, active, &sum, 1);
}

/* Only aligned stores can bypass the cache. */
INLINE index columns_to_alignment(const operands *o, const line *top)
{
    $each dense_row_output:
        return o->m->bypass ? -(size_t)(o->x$k + top->offset[$k]) / sizeof($type) % WIDTH : 0;
    $unless dense_row_output:
        return 0;
}

INLINE void reduce_columns(const operands *o, line *top, index columns)
{
    const index first = columns < WIDTH ? 0 : columns_to_alignment(o, top);
    const index last = columns - (columns - first) % WIDTH;
    for (index i = first; i < last; i += WIDTH)
        reduce_vector(o, top, i, WHOLE_VECTOR);
    NOT_UNROLLED for (int end = first == 0; end < 1 + (last < columns); end++) {
        span active;
        const index i = cover(&active, end ? last : 0, end ? columns : first, columns);
        reduce_vector(o, top, i, active);
    }
}

#else

/* So many bands are added plainly, before their sum joins the compensated total. */
#define PLAIN_BANDS 8

/* Memory reads best in few streams. Where it is read in one, or not at all, a taller band spends
 * less time on the totals. */
#define TALL_BAND 16

INLINE bool takes_tall_bands(const metadata *m)
{
    $each streamed_input:
        return size_of(m, 0) <= 2 * WIDTH;
    $unless streamed_input:
        return true;
}

/* What is known of each vector of the columns in hand. */
typedef struct {
    row values[COLUMNS / WIDTH];
    partial recent[COLUMNS / WIDTH]; /* the last few bands */
    partial total[COLUMNS / WIDTH];
    partial lost[COLUMNS / WIDTH];
} batch;

INLINE void add_band(batch *b, const operands *o, line *l, int v, index i, span active,
                     index height, int sweep)
{
    partial sum;
    l->row = b->values[v];
    sweep_band(&sum, o, l, i, active, height, sweep);
    combine(&b->recent[v], &sum, sweep);
}

INLINE void add_recent_bands(batch *b, index columns, int sweep)
{
    NOT_UNROLLED for (int v = 0; v * WIDTH < columns; v++) {
        accumulate(&b->total[v], &b->lost[v], &b->recent[v], sweep);
        clear(&b->recent[v]);
    }
}

/* Runs the steps that have one value for each column, in the gap before a sweep. */
INLINE void compute_gap(batch *b, const operands *o, line *top, index columns, int gap)
{
    for (int v = 0; v * WIDTH < columns; v++) {
        span active;
        const index i = cover(&active, v * WIDTH, lesser((v + 1) * WIDTH, columns), columns);
        if (gap > 0 && !SHORT_LINES)
            restore_lost(&b->total[v], &b->lost[v], gap - 1);
        if (gap > 0)
            top->row = b->values[v];
        compute_rows(o, top, i, active, SHORT_LINES ? &b->recent[v] : &b->total[v], gap);
        b->values[v] = top->row;
        clear(&b->recent[v]);
        if (!SHORT_LINES)
            clear(&b->total[v]), clear(&b->lost[v]);
    }
}

INLINE void sweep_columns(batch *b, const operands *o, line *top, index columns, int sweep)
{
    const metadata *m = o->m;
    const index first = top->part * m->part_depth;
    line l = *top;
    cursor c;
    cursor_seek(&c, m, KEPT, RANK, first);
    for (index left = lesser(m->part_depth, m->depth - first), bands = 1; left > 0; bands++) {
        /* Stores go line by line, as whole cache lines can then bypass the cache. */
        const index band = sweep == REDUCING_SWEEPS ? 1 : BAND;
        const bool is_tall = band > 1 ? takes_tall_bands(m) : size_of(m, 0) <= 2 * WIDTH;
        const index most = is_tall ? TALL_BAND : band;
        const index height = lesser(lesser(left, most), size_of(m, KEPT) - c.at[KEPT]);
        add_offsets(l.offset, top->offset, c.offset);
        int v = 0;
        if ((IS_LIGHT(sweep) || band == 1) && height == band)
            for (; (v + 1) * WIDTH <= columns; v++)
                add_band(b, o, &l, v, v * WIDTH, WHOLE_VECTOR, band, sweep);
        for (; v * WIDTH < columns; v++) {
            span active;
            const index i = cover(&active, v * WIDTH, lesser((v + 1) * WIDTH, columns), columns);
            add_band(b, o, &l, v, i, active, height, sweep);
        }
        l.buffered += height * m->batch;
        cursor_advance(&c, m, KEPT, RANK, height);
        left -= height;
        if (!SHORT_LINES && sweep < REDUCING_SWEEPS && (bands % PLAIN_BANDS == 0 || left == 0))
            add_recent_bands(b, columns, sweep);
    }
    if (sweep < REDUCING_SWEEPS)
        compute_gap(b, o, top, columns, sweep + 1);
}

INLINE void reduce_columns(const operands *o, line *top, index columns)
{
    batch b;
    compute_gap(&b, o, top, columns, 0);
    $each sweep:
        sweep_columns(&b, o, top, columns, $n);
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

$include loops/common/entry.cl
