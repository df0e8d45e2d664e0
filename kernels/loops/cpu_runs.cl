/* The CPU-shaped loop for a stage without reductions. A work-item takes a stretch of the index
 * space and cuts it into runs along dimension 0. That serves contiguous operands and scalar, row
 * and column broadcasts at full speed, and any other strides by gathering.
 *
 * BRIEF lines are taken whole, one after another. Where that would waste lanes, the plan folds the
 * first FOLDED dimensions into the run. An input that does not go straight through them is then
 * written out, as the run will read it, to a buffer that stays in the first-level cache. A pattern
 * that repeats, such as one weight for each of 3 channels, is written once. So is a strided line
 * that many runs share. */

/* The dimensions that a unit of work spans. */
#define WHOLE (BRIEF ? 1 : FOLDED)

INLINE void look_ahead(const operands *o, const line *l, index i)
{
    if (!is_light(0) || o->m->bypass) /* or it would only slow the reading of the cache */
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
    const index unit = points_in(m, WHOLE);
#if BUFFERS
    index filled_from[OPERANDS] = {0}, filled_units[OPERANDS] = {0};
#endif

    const index first = o->group * m->chunk;
    cursor c;
    cursor_seek(&c, m, WHOLE, RANK, first);
    for (index left = lesser(m->chunk, m->count - first); left > 0;) {
        const index units = lesser(lesser(left, m->batch), size_of(m, WHOLE) - c.at[WHOLE]);
        line l;
        copy_offsets(l.offset, c.offset);
#if BUFFERS
        l.buffered = 0;
        fill_buffers(o, &l, BRIEF ? unit : units, filled_from, filled_units);
#endif
        for (index n = 0; n < (BRIEF ? units : 1); n++) {
#if RANK > 1 && !BUFFERS
            l.lines_ahead =
                FOLDED ? 0 : lesser(size_of(m, 1) - 1 - c.at[1] - n, 1 + 256 / size_of(m, 0));
#endif
            run(o, &l, BRIEF ? unit : units * unit);
            move(l.offset, m, WHOLE, 1);
        }
        cursor_advance(&c, m, WHOLE, RANK, units);
        left -= units;
    }
}
