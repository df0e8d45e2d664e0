/* The CPU-shaped loop for sliding windows, as in a pool or a depthwise convolution. Its vectors lie
 * across the rows. The totals of one vector of each of LINES lines stay in the registers through the
 * whole window. Where the windows of those lines overlap, they share their loads. */

$include loops/common/cpu.cl

typedef struct {
    char none;
} scratch;

$include loops/common/reduce.cl
$include loops/common/cpu_prefetch.cl

/* A window's HEIGHT is dimension KEPT + 1. It is unrolled, unless it is given as 1. */
#define REST (HEIGHT > 1 ? KEPT + 2 : KEPT + 1)

/* The offsets of line j, at height h of its window. They are written so that the compiler sees which
 * are equal: those of an input that all lines share, and of one that slides SLIDE heights a line. */
INLINE void find_offsets(line *l, const metadata *m, const line *top, int j, int h)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++) {
        const bool is_shared = (ulong)SHARED >> k & 1, slides = (ulong)SLIDING >> k & 1;
        l->offset[k] = top->offset[k];
        if (!is_shared && !slides)
            l->offset[k] += j * stride_of(m, k, 1);
        if (HEIGHT > 1)
            l->offset[k] += (slides ? h + j * SLIDE : h) * stride_of(m, k, KEPT + 1);
    }
}

INLINE void take_in(partial *total, const operands *o, const line *l, index i, span active)
{
    values all, *v = &all;
    load_inputs(v, o, l, i, active, 0);
    run_steps(v, o, l, i, active, 0);
#if FUSES_PRODUCT
    $each summed_product:
        total->t$total = add_term_$dtype($left, $right, total->t$total);
#else
    partial terms;
    find_terms(&terms, v, o, l, active, 0);
    combine(total, &terms, 0);
#endif
}

INLINE void take_in_column(partial *total, const operands *o, const line *top, index i, span active)
{
    UNROLLED for (int h = 0; h < HEIGHT; h++) {
        UNROLLED for (int j = 0; j < LINES; j++) {
            line l;
            find_offsets(&l, o->m, top, j, h);
            take_in(&total[j], o, &l, i, active);
        }
    }
}

/* Reduces a vector of each line, and stores those from line `first` on. */
INLINE void reduce_vectors(const operands *o, const line *top, int first, index i, span active)
{
    const metadata *m = o->m;
    partial total[LINES];
    UNROLLED for (int j = 0; j < LINES; j++)
        clear(&total[j]);
    cursor c;
    cursor_seek(&c, m, REST, RANK, 0);
    NOT_UNROLLED for (index done = 0; done < m->depth; done += size_of(m, KEPT) * HEIGHT) {
        line l;
        add_offsets(l.offset, top->offset, c.offset);
        NOT_UNROLLED for (index n = 0; n < size_of(m, KEPT); n++, move(l.offset, m, KEPT, 1))
            take_in_column(total, o, &l, i, active);
        if (REST < RANK)
            cursor_advance(&c, m, REST < RANK ? REST : 0, RANK, 1);
    }

    partial outcome[LINES];
    UNROLLED for (int j = 0; j < LINES; j++)
        outcome[j] = total[j];
    line l = *top, ahead = *top;
    move(l.offset, m, 1, first);
    move(ahead.offset, m, 1, 2 * LINES);
    NOT_UNROLLED for (int j = first; j < LINES; j++) {
        prefetch_inputs(o, ahead.offset, i, 0, 1);
        compute_rows(o, &l, i, active, 0, 0);
        compute_rows(o, &l, i, active, &outcome[j], 1);
        move(l.offset, m, 1, 1);
        move(ahead.offset, m, 1, 1);
    }
}

/* The last band of lines, like the last vector of a line, starts early so that it is whole. */
INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    const index first = o->group * m->chunk, columns = size_of(m, 0);
    cursor c;
    cursor_seek(&c, m, 1, KEPT, first);
    for (index n = first; n < lesser(first + m->chunk, m->count); n++) {
        const index start = lesser(c.at[1] * LINES, m->extent[1] - LINES);
        line top;
        top.part = 0;
        copy_offsets(top.offset, c.offset);
        move(top.offset, m, 1, start - c.at[1]); /* the cursor has counted a band as one line */
        NOT_UNROLLED for (index at = 0; at < columns; at += WIDTH) {
            span active;
            const index i = cover(&active, at, lesser(at + WIDTH, columns), columns);
            active.count = IS_NARROW ? columns & (WIDTH - 1) : WIDTH;
            reduce_vectors(o, &top, c.at[1] * LINES - start, i, active);
        }
        cursor_advance(&c, m, 1, KEPT, 1);
    }
}

$include loops/common/entry.cl
