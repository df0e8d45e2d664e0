/* The CPU-shaped loop for a stage without reductions. A work-item takes a stretch of the index
 * space and cuts it into runs along dimension 0. That serves contiguous operands and scalar, row
 * and column broadcasts at full speed, and any other strides by gathering.
 *
 * SHORT_LINES are taken whole, one after another. Where that would waste elements, the plan folds
 * the first FOLDED dimensions into the run. An input that does not go straight through them is then
 * written out, as the run will read it, to a buffer that stays in the first-level cache. A pattern
 * that repeats, such as one weight for each of 3 channels, is written once. So is a strided line
 * that many runs share. */

$include loops/common/cpu.cl

typedef struct {
    $each buffered_input:
        $type x$k[BUFFER_LENGTH + WIDTH] ON_CACHE_LINE;
    char none;
} scratch;

$include loops/common/operands.cl
$include loops/common/steps.cl
$include loops/common/cpu_line.cl

/* The dimensions that a unit of work spans. */
#define WHOLE (SHORT_LINES ? 1 : FOLDED)

/* A line that an index finds, as in an embedding, may lie anywhere. To ask for it in good time,
 * this runs only the steps that lead to the indices. */
INLINE void prefetch_by_index(const operands *o, const line *l, index i, span active)
{
    values all, *v = &all;
    $index_steps
    $each indexed_input:
        fetch_$dtype($address, $stride, 0, 1);
}

INLINE void look_ahead(const operands *o, const line *l, index i)
{
    /* Otherwise it would only slow the reading of the cache. */
    if (!IS_LIGHT(0) || IS_ALL_MASKED || o->m->bypass)
        prefetch_inputs(o, l->offset, i, AHEAD_BYTES, 1);
#if RANK > 1 && !BUFFER_LENGTH
    line later = *l;
    move(later.offset, o->m, 1, l->lines_ahead);
    prefetch_by_index(o, &later, i, WHOLE_VECTOR);
#endif
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    const index unit = points_in(m, WHOLE);
#if BUFFER_LENGTH
    index filled_from[OPERANDS] = {0}, filled_units[OPERANDS] = {0};
#endif

    const index first = o->group * m->chunk;
    cursor c;
    cursor_seek(&c, m, WHOLE, RANK, first);
    for (index left = lesser(m->chunk, m->count - first); left > 0;) {
        const index units = lesser(lesser(left, m->batch), size_of(m, WHOLE) - c.at[WHOLE]);
        line l;
        copy_offsets(l.offset, c.offset);
#if BUFFER_LENGTH
        l.buffered = 0;
        $each buffered_input:
            unfold_$dtype(o->scratch->x$k, o->x$k, l.offset[$k], $stride, m, $k,
                          SHORT_LINES ? unit : units, filled_from, filled_units);
#endif
        for (index n = 0; n < (SHORT_LINES ? units : 1); n++) {
#if RANK > 1 && !BUFFER_LENGTH
            l.lines_ahead =
                FOLDED ? 0 : lesser(size_of(m, 1) - 1 - c.at[1] - n, 1 + 256 / size_of(m, 0));
#endif
            run(o, &l, SHORT_LINES ? unit : units * unit);
            move(l.offset, m, WHOLE, 1);
        }
        cursor_advance(&c, m, WHOLE, RANK, units);
        left -= units;
    }
}

$include loops/common/entry.cl
