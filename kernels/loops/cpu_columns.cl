/* The CPU-shaped reduction whose vectors lie along the first kept dimension: column sums, sums over
 * channels, matrix products. Each lane is an output of its own. A work-item sweeps a band of a few
 * rows at a time across its columns, whose totals stay in the first-level cache. */

/* Rows that are added plainly before their sum joins the compensated total. */
#define BAND 4

/* Combines `rows` vectors, one below another, i columns on from `first`. */
INLINE partial reduce_band(const operands *o, const metadata *m, const index *first, index i,
                           index columns, index rows)
{
    partial sum = NOTHING;
    for (index row = 0; row < rows; row++) {
        index offset[OPERANDS];
        UNROLLED for (int k = 0; k < OPERANDS; k++)
            offset[k] = first[k] + row * STRIDE(k, KEPT);
        sum = COMBINE(sum, terms(o, m, offset, i, columns));
    }
    return sum;
}

/* The last vector steps back to end with the columns, if there are enough of them. No output is an
 * input here, so computing some twice is harmless. */
INLINE index step_back(index i, index columns)
{
    return columns < LANES ? 0 : lesser(i, columns - LANES);
}

INLINE void put(const operands *o, const metadata *m, index at, index i, index columns, partial x,
                bool stream)
{
    if (columns < LANES)
        STORE_SOME(o, m, at, FINISH(x), 0, columns);
    else
        STORE(o, m, at + i * STRIDE(OUTPUT, 0), FINISH(x), stream);
}

INLINE void reduce_columns(const operands *o, const metadata *m, const index *first, index columns,
                           index split)
{
    const index at = first[OUTPUT] + split * WORK(split_stride);
#if BRIEF
    const index rows = PERIOD ? PERIOD : SIZE(KEPT);
    const bool stream = WORK(stream) && TO_ALIGNMENT(JOIN(o->p, OUTPUT_NUMBER) + at) == 0;
    index i = 0;
    for (; i + LANES <= columns; i += LANES)
        put(o, m, at, i, LANES, reduce_band(o, m, first, i, LANES, rows), stream);
    if (i < columns) {
        i = step_back(i, columns);
        put(o, m, at, i, columns, reduce_band(o, m, first, i, columns, rows), false);
    }
#else
    total totals[COLUMNS / LANES];
    for (index i = 0; i < columns; i += LANES)
        totals[i / LANES] = total_start();

    const index top = split * WORK(span);
    cursor c;
    cursor_seek(&c, m, KEPT, RANK, top);
    for (index left = lesser(WORK(span), WORK(depth) - top); left > 0;) {
        const index rows = lesser(BAND, lesser(left, SIZE(KEPT) - c.at[KEPT]));
        index offset[OPERANDS];
        UNROLLED for (int k = 0; k < OPERANDS; k++)
            offset[k] = first[k] + c.offset[k];
        index i = 0;
        if (LIGHT && rows == BAND)
            for (; i + LANES <= columns; i += LANES)
                total_add(&totals[i / LANES], reduce_band(o, m, offset, i, LANES, BAND));
        for (; i < columns; i += LANES)
            total_add(&totals[i / LANES],
                      reduce_band(o, m, offset, step_back(i, columns), columns, rows));
        cursor_advance(&c, m, KEPT, RANK, rows);
        left -= rows;
    }
    for (index i = 0; i < columns; i += LANES)
        put(o, m, at, step_back(i, columns), columns, total_value(&totals[i / LANES]), false);
#endif
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void stage(PARAMETERS)
{
    TAKE_PARAMETERS
    const index items = get_global_size(0) / WORK(splits);
    const index split = get_global_id(0) / items;
    const index first = get_global_id(0) % items * WORK(chunk);
    cursor c;
    cursor_seek(&c, m, 0, KEPT, first);
    for (index left = lesser(WORK(chunk), WORK(count) - first); left > 0;) {
        const index columns = lesser(BRIEF ? left : lesser(left, COLUMNS), SIZE(0) - c.at[0]);
        reduce_columns(o, m, c.offset, columns, split);
        cursor_advance(&c, m, 0, KEPT, columns);
        left -= columns;
    }
}
