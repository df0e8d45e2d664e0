/* The CPU-shaped reduction whose vectors lie along the first reduced dimension: row sums, and full
 * reductions. A work-item reduces LANES rows to a vector each, and then combines the lanes of all
 * those at once, into one vector of outputs. */

/* Vectors that are added plainly before their sum joins the compensated total. */
#define BLOCK_VECTORS 32

/* Combines elements [first, last) of a run that is `length` long. */
INLINE partial reduce_block(const operands *o, const metadata *m, const index *offset, index first,
                            index last, index length)
{
    partial sum = NOTHING;
    index i = first;
#if LIGHT && !BRIEF
    /* Four at a time, so that the loop is not held up by the latency of COMBINE. */
    for (; i + 4 * LANES <= last; i += 4 * LANES)
        sum = COMBINE(sum, COMBINE(COMBINE(terms(o, m, offset, i, LANES),
                                           terms(o, m, offset, i + LANES, LANES)),
                                   COMBINE(terms(o, m, offset, i + 2 * LANES, LANES),
                                           terms(o, m, offset, i + 3 * LANES, LANES))));
#endif
    for (; i + LANES <= last; i += LANES)
        sum = COMBINE(sum, terms(o, m, offset, i, LANES));
    if (i < last) {
        /* The last vector steps back to end with the run, if the run is long enough. */
        const index back = length >= LANES ? LANES - (last - i) : 0;
        const partial rest = terms(o, m, offset, i - back, length);
        sum = COMBINE(sum, only_lanes(rest, back, back + (last - i)));
    }
    return sum;
}

/* Reduces one split of the output whose operands start at `row`. */
INLINE partial reduce_row(const operands *o, const metadata *m, const index *row, index split)
{
#if BRIEF
    return reduce_block(o, m, row, 0, SIZE(KEPT), SIZE(KEPT));
#else
    const index first = split * WORK(span);
    total t = total_start();
    cursor c;
    cursor_seek(&c, m, KEPT, RANK, first);
    for (index left = lesser(WORK(span), WORK(depth) - first); left > 0;) {
        const index length = lesser(left, SIZE(KEPT) - c.at[KEPT]);
        index offset[OPERANDS];
        UNROLLED for (int k = 0; k < OPERANDS; k++)
            offset[k] = row[k] + c.offset[k];
        for (index i = 0; i < length; i += BLOCK_VECTORS * LANES)
            total_add(&t, reduce_block(o, m, offset, i, lesser(i + BLOCK_VECTORS * LANES, length),
                                       length));
        cursor_advance(&c, m, KEPT, RANK, length);
        left -= length;
    }
    return total_value(&t);
#endif
}

/* Short rows go side by side, which shares the loop's overhead and hides COMBINE's latency. */
INLINE void reduce_side_by_side(partial *rows, const operands *o, const metadata *m,
                                const index *first)
{
    UNROLLED for (int j = 0; j < LANES; j++)
        rows[j] = NOTHING;
    for (index i = 0; i < SIZE(KEPT); i += LANES) {
        UNROLLED for (int j = 0; j < LANES; j++) {
            index offset[OPERANDS];
            UNROLLED for (int k = 0; k < OPERANDS; k++)
                offset[k] = first[k] + j * STRIDE(k, 0);
            rows[j] = COMBINE(rows[j], terms(o, m, offset, i, LANES));
        }
    }
}

/* Lane j of the result is all the lanes of rows[j], combined. */
INLINE partial combine_lanes(const partial *rows)
{
    partial tree[LANES / 2];
    UNROLLED for (int j = 0; j < LANES / 2; j++)
        tree[j] = combine_pairs(rows[2 * j], rows[2 * j + 1]);
    UNROLLED for (int width = LANES / 4; width > 0; width /= 2) {
        UNROLLED for (int j = 0; j < LANES / 4; j++)
            if (j < width)
                tree[j] = combine_pairs(tree[2 * j], tree[2 * j + 1]);
    }
    return tree[0];
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void stage(PARAMETERS)
{
    TAKE_PARAMETERS
    const index split = get_global_id(0) % WORK(splits);
    const index first = get_global_id(0) / WORK(splits) * WORK(chunk);
    cursor c;
    cursor_seek(&c, m, 0, KEPT, first);
    for (index left = lesser(WORK(chunk), WORK(count) - first); left > 0;) {
        const index n = lesser(LANES, lesser(left, SIZE(0) - c.at[0]));
        const index at = c.offset[OUTPUT] + split * WORK(split_stride);
        if (BRIEF && LIGHT && n == LANES && SIZE(KEPT) % LANES == 0) {
            partial rows[LANES];
            reduce_side_by_side(rows, o, m, c.offset);
            STORE(o, m, at, FINISH(combine_lanes(rows)), false);
            cursor_advance(&c, m, 0, KEPT, LANES);
        } else {
            partial rows[LANES];
            _Pragma("unroll 1") for (int j = 0; j < n; j++) {
                rows[j] = reduce_row(o, m, c.offset, split);
                cursor_advance(&c, m, 0, KEPT, 1);
            }
            for (int j = n; j < LANES; j++)
                rows[j] = NOTHING;
            if (n == LANES)
                STORE(o, m, at, FINISH(combine_lanes(rows)), false);
            else
                STORE_SOME(o, m, at, FINISH(combine_lanes(rows)), 0, n);
        }
        left -= n;
    }
}
