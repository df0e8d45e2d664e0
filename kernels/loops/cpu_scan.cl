/* The CPU-shaped loop for rows that are walked in order: scans, and stores that accumulate.
 * A work-item walks whole rows, and `compute` carries each scan's total from one vector to the
 * next. If vectors lie along a row, `compute` first scans their lanes. If they lie across the rows,
 * each lane has a row of its own, and a unit of work is a batch of up to COLUMNS of them. */

INLINE void compute_vector(const operands *o, const line *l, index i, index length, partial *total,
                           partial *lost)
{
    const int count = lesser(length - i, LANES);
    prefetch_inputs(o, l->offset, i, AHEAD_BYTES, 1);
    if (count == LANES)
        compute(o, l, i, ALL_LANES, total, lost);
    else
        compute(o, l, i, (lanes){count, 0, count}, total, lost);
}

INLINE void walk_row(const operands *o, const line *l)
{
    partial total, lost;
    clear(&total);
    clear(&lost);
    for (index i = 0; i < size_of(o->m, KEPT); i += LANES)
        compute_vector(o, l, i, size_of(o->m, KEPT), &total, &lost);
}

INLINE void walk_columns(const operands *o, line *l, index columns)
{
    partial total[COLUMNS / LANES], lost[COLUMNS / LANES];
    for (int v = 0; v < COLUMNS / LANES && v * LANES < columns; v++) {
        clear(&total[v]);
        clear(&lost[v]);
    }
    for (index down = 0; down < size_of(o->m, KEPT); down++) {
        for (int v = 0; v < COLUMNS / LANES && v * LANES < columns; v++)
            compute_vector(o, l, v * LANES, columns, &total[v], &lost[v]);
        move(l->offset, o->m, KEPT, 1);
    }
}

/* Walks at most `most` units from this one on, as far as dimension 0 goes, and says how many. */
INLINE index walk_units(const operands *o, index unit, index most)
{
    const metadata *m = o->m;
    const index batch = LANE_DIM ? 1 : m->batch;
    const index units_in_line = (size_of(m, 0) + batch - 1) / batch;
    const index first = unit % units_in_line, last = lesser(first + most, units_in_line);
    line start = {{0}};
    index rest = unit / units_in_line;
    UNROLLED for (int d = 1; d < KEPT; d++) {
        move(start.offset, m, d, rest % size_of(m, d));
        rest /= size_of(m, d);
    }
    for (index row = first * batch; row < last * batch; row += batch) {
        line l = start;
        move(l.offset, m, 0, row);
        if (LANE_DIM)
            walk_row(o, &l);
        else
            walk_columns(o, &l, lesser(size_of(m, 0) - row, batch));
    }
    return last - first;
}

INLINE void loop(const operands *o)
{
    const index first = o->group * o->m->chunk;
    const index last = lesser(first + o->m->chunk, o->m->count);
    for (index unit = first; unit < last;)
        unit += walk_units(o, unit, last - unit);
}
