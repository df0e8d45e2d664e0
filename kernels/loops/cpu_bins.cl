/* The CPU-shaped loop for a store that accumulates. A work-item walks a row in order or, if vectors
 * lie across the rows, a batch of them. It keeps their bins together in its part of the workspace,
 * where they stay in the cache, and writes them out at the end. A store that ASSIGNS needs no such
 * copy.
 *
 * Bins that do not fit the cache are BY_BIN if a batch shares its indices. The work-item then sorts
 * the lines by their bins, and fills one bin after another. Each of a few parts takes its share. */

$include loops/common/cpu.cl

typedef struct {
    __global uchar *bins;
    bool only_looks; /* at a line's bin, which it then leaves in `seen` */
    index seen;
} scratch;

$include loops/common/operands.cl
$include loops/common/cpu_prefetch.cl

#define BINS(m) ((m)->extent[0])
#define BIN_STRIDE(m) ((m)->extent[1])
#define PITCH(m) (VECTOR_DIM ? 1 : (m)->tile[0]) /* from a row's bin to its next */

$each accumulating_output:
    typedef $type element;
    typedef $vector elements;
    #define STORE(p, x, active) store_$dtype(p, x, active, false)
    #define NARROW(x) CONVERT($type, x)

/* See Note [bins] in src/schedule/stage.h. COMBINE takes vectors. */
#if SUM_BYTES > 0
#define BIN double
#define COMBINE(a, b) ((a) + (b))
#define IDENTITY -0.0
#else
$each accumulating_output:
    #define BIN $type

$each combining_output:
    #define COMBINE(a, b) $op_$dtype(a, b)
    #define IDENTITY ($identity).s0

$unless combining_output:
    #define COMBINE(a, b) (b)
    #define IDENTITY 0

#endif

/* What a float64 sum has lost lies this far after it. */
#define LOST(m) ((m)->tile[1])

#define ROUNDED_AWAY(total, term, sum) (((total) - ((sum) - ((sum) - (total)))) + ((term) - ((sum) - (total))))

INLINE void add_to_bin(const metadata *m, __global BIN *bin, BIN term)
{
    const BIN total = *bin, sum = COMBINE((VECTOR(BIN))total, (VECTOR(BIN))term).s0;
    if (SUM_BYTES == 8)
        bin[LOST(m)] += ROUNDED_AWAY(total, term, sum);
    *bin = sum;
}

INLINE void add_to_bins(const metadata *m, __global BIN *bins, VECTOR(BIN) terms)
{
    const VECTOR(BIN) totals = READ(__global, BIN, bins), sums = COMBINE(totals, terms);
    if (SUM_BYTES == 8)
        WRITE(__global, BIN, bins + LOST(m),
              READ(__global, BIN, bins + LOST(m)) + ROUNDED_AWAY(totals, terms, sums));
    WRITE(__global, BIN, bins, sums);
}

$each accumulating_output:
    INLINE void accumulate_x$k(const operands *o, const line *l, index i, indices bins, elements x,
                               span active)
    {
        const indices_by_element at = {bins};
        const union { VECTOR(BIN) vector; BIN element[WIDTH]; } terms = {CONVERT(BIN, x)};
        __global BIN *first = ASSIGNS ? (__global BIN *)(o->x$k + l->offset[$k])
                                      : (__global BIN *)o->scratch->bins;
        const index pitch = ASSIGNS && !VECTOR_DIM ? BIN_STRIDE(o->m) : PITCH(o->m);
        if (o->scratch->only_looks) {
            o->scratch->seen = at.element[0];
            return;
        }
        if (SHARES_BINS) {
            add_to_bins(o->m, first + (BY_BIN ? 0 : at.element[0] * pitch) + i, terms.vector);
            return;
        }
        UNROLLED for (int e = 0; e < WIDTH; e++)
            if (e < active.last)
                add_to_bin(o->m, first + at.element[e] * pitch + (VECTOR_DIM ? 0 : i + e),
                           terms.element[e]);
    }

$include loops/common/steps.cl

INLINE void clear_bins(const operands *o)
{
    __global BIN *bins = (__global BIN *)o->scratch->bins;
    for (index i = 0; i < LOST(o->m) * (SUM_BYTES == 8 ? 2 : 1); i += WIDTH)
        WRITE(__global, BIN, bins + i, (VECTOR(BIN))IDENTITY);
}

INLINE void write_bins(__global element *to, const metadata *m, const __global BIN *from,
                       index count)
{
    NOT_UNROLLED for (index i = 0; i < count; i += WIDTH) {
        VECTOR(BIN) totals = READ(__global, BIN, from + i);
#if SUM_BYTES == 8
        const VECTOR(BIN) lost = READ(__global, BIN, from + i + LOST(m));
        totals = (lost < 0 | lost > 0) ? totals + lost : totals;
#endif
        const int length = lesser(count - i, WIDTH);
        STORE(to + i, NARROW(totals), ((span){length, 0, length}));
    }
}

/* Walks along the vectors. It asks for the inputs that lie some bytes past `ahead`. */
INLINE void walk_line(const operands *o, const line *l, index length, const index *ahead, int bytes)
{
    index i = 0;
    NOT_UNROLLED for (; i + WIDTH <= length; i += WIDTH) {
        prefetch_inputs(o, ahead, i, bytes, 1);
        compute(o, l, i, WHOLE_VECTOR);
    }
    if (i < length)
        compute(o, l, i, (span){length - i, 0, length - i});
}

/* Writes out `count` of the unit's bins, from the `first` on. */
INLINE void write_unit(const operands *o, const line *l, index first, index count, index length)
{
    const metadata *m = o->m;
    const __global BIN *bins = (__global BIN *)o->scratch->bins;
    $each accumulating_output:
        for (index n = 0; n < count; n++)
            write_bins(o->x$k + l->offset[$k] + (first + n) * BIN_STRIDE(m), m,
                       bins + n * PITCH(m), length);

}

/* Takes in the line that lies so far `down` the rows, and asks for a later one. */
INLINE void add_line(const operands *o, const line *start, index columns, index down, index later)
{
    line l = *start, ahead = *start;
    move(l.offset, o->m, KEPT, down);
    move(ahead.offset, o->m, KEPT, later);
    walk_line(o, &l, columns, ahead.offset, 0);
}

#if BY_BIN

INLINE index bin_of(const operands *o, const line *start, index down)
{
    line l = *start;
    move(l.offset, o->m, KEPT, down);
    o->scratch->only_looks = true;
    compute(o, &l, 0, (span){1, 0, 1});
    o->scratch->only_looks = false;
    return o->scratch->seen;
}

/* A counting sort. The lines of each bin end where `ends` says. */
INLINE void sort_lines(__global index *order, __global index *ends, const operands *o,
                       const line *l)
{
    const index depth = size_of(o->m, KEPT);
    for (index bin = 0; bin < BINS(o->m); bin++)
        ends[bin] = 0;
    NOT_UNROLLED for (index down = 0; down < depth; down++)
        ends[bin_of(o, l, down)]++;
    for (index bin = 0, start = 0; bin < BINS(o->m); bin++) {
        start += ends[bin];
        ends[bin] = start - ends[bin];
    }
    NOT_UNROLLED for (index down = 0; down < depth; down++)
        order[ends[bin_of(o, l, down)]++] = down;
}

/* A bin is about as much work as a line. */
INLINE void walk_unit(const operands *o, const line *l, index columns)
{
    const metadata *m = o->m;
    const index depth = size_of(m, KEPT), share = (depth + BINS(m)) / m->parts + 1;
    const index first = o->group % m->parts * share, ahead = 1 + 512 / columns;
    __global index *ends = (__global index *)(o->scratch->bins + m->part_depth);
    __global index *order = ends + BINS(m);
    sort_lines(order, ends, o, l);
    for (index bin = 0, n = 0; bin < BINS(m) && n + bin < first + share; n = ends[bin++]) {
        if (n + bin < first)
            continue;
        clear_bins(o);
        for (const index end = ends[bin]; n < end; n++)
            add_line(o, l, columns, order[n], order[lesser(n + ahead, depth - 1)]);
        write_unit(o, l, bin, 1, columns);
    }
}

#else

INLINE void walk_unit(const operands *o, const line *l, index columns)
{
    const index depth = size_of(o->m, KEPT), ahead = 1 + 256 / columns;
    if (!ASSIGNS)
        clear_bins(o);
    if (VECTOR_DIM)
        walk_line(o, l, depth, l->offset, AHEAD_BYTES);
    for (index down = 0; down < depth && !VECTOR_DIM; down++)
        add_line(o, l, columns, down, lesser(down + ahead, depth - 1));
    if (!ASSIGNS)
        write_unit(o, l, 0, VECTOR_DIM ? 1 : BINS(o->m), VECTOR_DIM ? BINS(o->m) : columns);
}

#endif

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    o->scratch->bins = o->workspace + o->group * m->part_stride;
    o->scratch->only_looks = false;
    const index first = o->group / m->parts * m->chunk, last = lesser(first + m->chunk, m->count);
    const index batches = (size_of(m, 0) + m->batch - 1) / m->batch;
    cursor c;
    cursor_seek(&c, m, 0, KEPT, first / batches * size_of(m, 0) + first % batches * m->batch);
    for (index unit = first; unit < last; unit++) {
        const index columns = lesser(size_of(m, 0) - c.at[0], m->batch);
        line l;
        copy_offsets(l.offset, c.offset);
        walk_unit(o, &l, columns);
        cursor_advance(&c, m, 0, KEPT, columns);
    }
}

$include loops/common/entry.cl
