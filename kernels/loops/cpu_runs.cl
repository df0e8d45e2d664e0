/* The CPU-shaped loop for a stage without reductions. A work-item takes a stretch of the index
 * space and cuts it into runs along dimension 0. That serves contiguous operands and scalar, row
 * and column broadcasts at full speed, and any other strides by gathering.
 *
 * Short or odd lines would waste their vectors' lanes, so the plan may fold the first FOLDED
 * dimensions into the run. An input that does not go straight through them is then written out, as
 * the run will read it, to a buffer that stays in the first-level cache. A pattern that repeats,
 * such as one weight for each of 3 channels, is written once. So is a strided line that many runs
 * share. */

INLINE void look_ahead(const operands *o, const line *l, index i)
{
    prefetch_inputs(o, l->offset, i, AHEAD_BYTES, 1);
#if RANK > 1 && !BUFFERS
    line later = *l;
    move(later.offset, o->m, 1, l->lines_ahead);
    prefetch_by_index(o, &later, i, ALL_LANES);
#endif
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    index unit = 1; /* the points in the folded dimensions */
    UNROLLED for (int d = 0; d < FOLDED; d++)
        unit *= size_of(m, d);
#if BUFFERS
    index filled_from[OPERANDS] = {0}, filled_units[OPERANDS] = {0};
#endif

    const index first = o->group * m->chunk;
    cursor c;
    cursor_seek(&c, m, FOLDED, RANK, first);
    for (index left = lesser(m->chunk, m->count - first); left > 0;) {
        const index units = lesser(lesser(left, m->batch), size_of(m, FOLDED) - c.at[FOLDED]);
        line l;
        copy_offsets(l.offset, c.offset);
#if RANK > 1
        l.lines_ahead = FOLDED ? 0 : lesser(size_of(m, 1) - 1 - c.at[1], 1 + 256 / size_of(m, 0));
#endif
#if BUFFERS
        l.buffered = 0;
        fill_buffers(o, &l, units, filled_from, filled_units);
#endif
        run(o, &l, units * unit);
        cursor_advance(&c, m, FOLDED, RANK, units);
        left -= units;
    }
}
