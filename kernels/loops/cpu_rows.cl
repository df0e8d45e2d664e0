/* The CPU-shaped loop for reductions whose vectors lie along the rows: row sums, softmax, a layer
 * norm. A work-item takes a batch of up to WIDTH rows. Each sweep reduces every row of the batch to
 * a vector, and then combines the elements of all those at once, so that the steps between the
 * sweeps have a row in each element. A batch that is swept again is small enough to stay in the
 * cache. */

$include loops/common/cpu.cl

/* The costly values that one sweep keeps for the next. */
typedef struct {
    $each kept_value:
        $type t$n[BUFFER_LENGTH] ON_CACHE_LINE;
    char none;
} scratch;

$include loops/common/reduce.cl
$include loops/common/cpu_line.cl

/* Memory would idle during the later sweeps, so they ask for the next batch. */
INLINE void fetch_for_sweep(const operands *o, const line *l, index i, int sweep)
{
    if (sweep == 0 && (!SHORT_LINES || IS_ALL_MASKED))
        prefetch_inputs(o, l->offset, i, AHEAD_BYTES, 1);
    if (sweep == 1) {
        index next[OPERANDS];
        copy_offsets(next, l->offset);
        move(next, o->m, 0, o->m->batch);
        prefetch_inputs(o, next, i, 0, 2);
    }
}

INLINE void look_ahead(const operands *o, const line *l, index i)
{
    fetch_for_sweep(o, l, i, REDUCING_SWEEPS);
}

INLINE void whole_terms(partial *terms, const operands *o, const line *l, index i, int sweep)
{
    fetch_for_sweep(o, l, i, sweep);
    compute_terms(terms, o, l, i, WHOLE_VECTOR, sweep);
}

/* Reduces points [first, last) of a line. */
INLINE void reduce_stretch(partial *sum, const operands *o, const line *l, index first, index last,
                           index length, int sweep)
{
    partial a, b;
    clear(sum);
    index i = first;
    /* Two vectors at a time, so that the loop is not held up by the latency of `combine`. */
    for (; IS_LIGHT(sweep) && i + 2 * WIDTH <= last; i += 2 * WIDTH) {
        whole_terms(&a, o, l, i, sweep);
        whole_terms(&b, o, l, i + WIDTH, sweep);
        combine(&a, &b, sweep);
        combine(sum, &a, sweep);
    }
    for (; i + WIDTH <= last; i += WIDTH) {
        whole_terms(&a, o, l, i, sweep);
        combine(sum, &a, sweep);
    }
    if (i < last) {
        span active;
        i = cover(&active, i, last, length);
        compute_terms(&a, o, l, i, active, sweep);
        combine(sum, &a, sweep);
    }
}

INLINE void reduce_short_row(partial *total, const operands *o, const line *l, int sweep)
{
    const index length = size_of(o->m, KEPT);
    partial sum, terms;
    clear(&sum);
    for (index i = 0; i < whole_part(length); i += WIDTH) {
        whole_terms(&terms, o, l, i, sweep);
        combine(&sum, &terms, sweep);
    }
    span active;
    const index i = cover_end(&active, length);
    if (i >= 0) {
        fetch_for_sweep(o, l, i, sweep);
        compute_terms(&terms, o, l, i, active, sweep);
        combine(&sum, &terms, sweep);
    }
    *total = sum;
}

INLINE index padded(index length)
{
    return (length + WIDTH - 1) & -(index)WIDTH;
}

/* Takes in the next whole lines of a row that has many short ones, as many as may be added plainly,
 * and returns how many points those are. */
INLINE index reduce_lines(partial *sum, const operands *o, const line *start, cursor *c, index left)
{
    const metadata *m = o->m;
    const int next = RANK > KEPT + 1 ? KEPT + 1 : KEPT;
    const index length = size_of(m, KEPT);
    index lines = lesser(PLAIN_LINES, size_of(m, next) - c->at[next]);
    lines = lines * length > left ? left / length : lines;
    line l = *start;
    add_offsets(l.offset, start->offset, c->offset);
    clear(sum);
    NOT_UNROLLED for (index n = 0; n < lines; n++, move(l.offset, m, next, 1)) {
        partial one;
        reduce_short_row(&one, o, &l, 0);
        combine(sum, &one, 0);
    }
    cursor_advance(c, m, next, RANK, lines);
    return lines * length;
}

/* One sweep along one part of the row that starts at `start`. The row may be several lines.
 * PLAIN_VECTORS are added plainly before their sum joins the compensated total. */
INLINE void sweep_row(partial *total, const operands *o, const line *start, int sweep)
{
    const metadata *m = o->m;
    if (SHORT_LINES && sweep == REDUCING_SWEEPS) {
        run(o, start, size_of(m, KEPT));
    } else if (SHORT_LINES) {
        reduce_short_row(total, o, start, sweep);
    } else {
        partial lost, sum;
        clear(total);
        clear(&lost);
        line l = *start;
        cursor c;
        const index first = start->part * m->part_depth;
        cursor_seek(&c, m, KEPT, RANK, first);
        for (index left = lesser(m->part_depth, m->depth - first); left > 0;) {
            if (PLAIN_LINES && c.at[KEPT] == 0 && left >= size_of(m, KEPT)) {
                left -= reduce_lines(&sum, o, start, &c, left);
                accumulate(total, &lost, &sum, sweep);
                continue;
            }
            const index length = lesser(left, size_of(m, KEPT) - c.at[KEPT]);
            add_offsets(l.offset, start->offset, c.offset);
            if (sweep == REDUCING_SWEEPS)
                run(o, &l, length);
            for (index i = 0; sweep < REDUCING_SWEEPS && i < length; i += PLAIN_VECTORS * WIDTH) {
                const index last = lesser(i + PLAIN_VECTORS * WIDTH, length);
                reduce_stretch(&sum, o, &l, i, last, length, sweep);
                accumulate(total, &lost, &sum, sweep);
            }
            l.buffered += padded(length);
            cursor_advance(&c, m, KEPT, RANK, length);
            left -= length;
        }
        restore_lost(total, &lost, sweep);
    }
}

/* The start of row j of a batch, with that row's values in every element. */
INLINE void start_row(line *l, const metadata *m, const line *batch, int j)
{
    copy_offsets(l->offset, batch->offset);
    move(l->offset, m, 0, j);
    l->buffered =
        j * (RANK > KEPT + 1 ? m->depth / size_of(m, KEPT) : 1) * padded(size_of(m, KEPT));
    l->part = batch->part;
    broadcast_row(&l->row, &batch->row, j);
}

/* Short rows go side by side, which shares the loop's overhead and hides the latency of
 * `combine`. */
INLINE void reduce_side_by_side(partial *totals, const operands *o, const line *batch)
{
    UNROLLED for (int j = 0; j < WIDTH; j++)
        clear(&totals[j]);
    for (index i = 0; i < size_of(o->m, KEPT); i += WIDTH) {
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            line l;
            partial terms;
            start_row(&l, o->m, batch, j);
            compute_terms(&terms, o, &l, i, WHOLE_VECTOR, 0);
            combine(&totals[j], &terms, 0);
        }
    }
}

/* combine_elements in a loop, which suits a few long rows. It uses up the totals. */
INLINE void combine_elements_of_few(partial *result, partial *totals, int rows, int sweep)
{
    NOT_UNROLLED for (int width = WIDTH; width > 1; width /= 2, rows = (rows + 1) / 2)
        NOT_UNROLLED for (int j = 0; 2 * j < rows; j++)
            combine_pairs(&totals[j], &totals[2 * j], &totals[lesser(2 * j + 1, rows - 1)], sweep);
    *result = totals[0];
}

INLINE void sweep_batch(const operands *o, line *batch, int rows, int sweep)
{
    partial results;
    if (SWEEPS == 1 && SHORT_LINES && IS_LIGHT(0) && rows == WIDTH &&
        size_of(o->m, KEPT) % WIDTH == 0) {
        partial totals[WIDTH];
        reduce_side_by_side(totals, o, batch);
        combine_elements(&results, totals, sweep);
    } else {
        partial totals[WIDTH];
        NOT_UNROLLED for (int j = 0; j < rows; j++) {
            line l;
            start_row(&l, o->m, batch, j);
            sweep_row(&totals[j], o, &l, sweep);
        }
        for (int j = rows; SHORT_LINES && j < WIDTH; j++)
            clear(&totals[j]);
        if (SHORT_LINES)
            combine_elements(&results, totals, sweep);
        else
            combine_elements_of_few(&results, totals, rows, sweep);
    }
    if (sweep < REDUCING_SWEEPS)
        compute_rows(o, batch, 0, (span){rows, 0, rows}, &results, sweep + 1);
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    const index first = o->group / m->parts * m->chunk;
    cursor c;
    cursor_seek(&c, m, 0, KEPT, first);
    for (index left = lesser(m->chunk, m->count - first); left > 0;) {
        const int rows = lesser(lesser(left, m->batch), size_of(m, 0) - c.at[0]);
        line batch;
        copy_offsets(batch.offset, c.offset);
        batch.part = o->group % m->parts;
        compute_rows(o, &batch, 0, (span){rows, 0, rows}, 0, 0);
        $each sweep:
            sweep_batch(o, &batch, rows, $n);
        cursor_advance(&c, m, 0, KEPT, rows);
        left -= rows;
    }
}

$include loops/common/entry.cl
